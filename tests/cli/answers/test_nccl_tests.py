"""The output of nccl-tests, as people paste it."""

import json
import random
import re
import shutil

import pytest
from profiles import note_codes
from pytest import approx

H100 = "NVIDIA H100 80GB HBM3"
TIMES = {1 << 10: 20.5, 1 << 20: 31.25, 1 << 28: 1181.43}
SECRET = "hf_do-not-keep"
FACTORS = {"all_reduce": 2, "broadcast": 0, "reduce": 0, "sendrecv": 0}


def figures(kind, ranks, times):
    """For each size: the count, the op, the root, the time and both bandwidths."""
    trips = FACTORS.get(kind, 1)
    op = "sum" if "reduce" in kind or kind == "sendrecv" else "none"
    root = 0 if kind in ("broadcast", "reduce", "gather", "scatter") else -1
    for size, time in times.items():
        rate = size / time / 1e3
        count = size // 4 // (1 if kind in FACTORS else ranks)
        yield size, count, op, root, time, rate, rate * (trips * (ranks - 1) / ranks or 1)


def output(kind="all_reduce", ranks=4, times=TIMES, gpu=H100, per_host=8, wrong=0):
    lines = [
        "# nccl-tests version 2.18.3 nccl-headers=22902 nccl-library=22902",
        f"# Collective test starting: {kind}_perf",
        "# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 2(factor) warmup iters: 5 "
        "iters: 50 agg iters: 1 validation: 1 graph: 0",
        "#\n# Using devices",
        *(
            f"#  Rank {rank:2} Group  0 Pid  {700 + rank} on 0de{rank // per_host} device  "
            f"{rank % per_host} [0000:41:00] {gpu}"
            for rank in range(ranks)
        ),
        "#                                   out-of-place                  in-place",
        "#   size   count   type   redop   root" + "   time   algbw   busbw  #wrong" * 2,
        "#    (B)   (elements)   (us)  (GB/s)  (GB/s)   (us)  (GB/s)  (GB/s)",
    ]
    for size, count, op, root, time, rate, bus in figures(kind, ranks, times):
        half = f"  {time:7.2f}  {rate:6.2f}  {bus:6.2f}"
        in_place = "N/A" if kind in ("alltoall", "sendrecv") else 0
        lines.append(
            f"{size:12} {count:12}  float  {op:>6}  {root:6}{half}  {wrong}{half}  {in_place}"
        )
    lines += ["# Out of bounds values : 0 OK", "# Avg bus bandwidth    : 124.806"]
    return "\n".join([*lines, f"# Collective test concluded: {kind}_perf", ""])


def json_output(ranks=4):
    def result(size, count, op, root, time, rate, bus):
        half = {"time": time, "alg_bw": rate, "bus_bw": bus, "nwrong": 0.0}
        row = {"size": size, "count": count, "type": "float", "redop": op, "root": f"{root:6}"}
        return row | {"out_of_place": half, "in_place": half | {"nwrong": None, "time": "nan"}}

    devices = [{"rank": rank, "hostname": "0de0", "device_info": H100} for rank in range(ranks)]
    return json.dumps(
        {"version": 1, "start_time": "2026-01-01 10:00:00"}
        | {"args": ["./build/all_reduce_perf", "-J", SECRET], "nccl_version": 22902}
        | {"env": [f"HF_TOKEN={SECRET}", f"NCCL_X={SECRET}", "LONG=" + "x" * 100_000]}
        | {"config": {"iterations": 50, "devices": devices}}
        | {"results": [result(*row) for row in figures("all_reduce", ranks, TIMES)]}
    )


def inspected(commreplay, text, name="pasted.txt"):
    (commreplay.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return commreplay.json("inspect", name)


def without(pattern, text):
    return "".join(line for line in text.splitlines(True) if not re.search(pattern, line))


def each_line(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(True))


def in_rows(pattern, new):
    return lambda text: re.sub(rf"(?m)^(.* float {pattern})", new, text)


def old_layout(text):
    text = without("starting|concluded", text).replace("Group  0 ", "").replace("   root", "")
    text = re.sub(r"(\.\d\d)  0\b", r"\1  2e-07", text.replace("#wrong", "error"))
    return text.replace("sum      -1", "sum")


def with_more_columns(text):
    text = text.replace("  #wrong", "  #wrong  i_min  i_max  i_p99  i_cv%")
    text = re.sub(r"(\.\d\d  0)\b", r"\1  1.0  2.0  3.0  4.5", text)
    return in_rows(".*", r"\1  2026-01-01 10:00:00")(text)


LOG = "0de0:700:711 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n"
PASTES = {
    "plain": str,
    "mpirun": each_line("[1,0]<stdout>:"),
    "mpirun in a row": in_rows(".*-1", r"\1[1,0]<stdout>:"),
    "srun": each_line(" 0: "),
    "kubectl": each_line("2026-01-01T10:00:00.1Z [pod/launcher] "),
    "quoted": lambda text: f"I ran\n```\n{each_line('> ')(text)}```\nIs this normal?",
    "command": lambda text: f"$ mpirun -x HF_TOKEN={SECRET} ./all_reduce_perf -b 8\n{text}",
    "another test named": lambda text: "all_gather_perf is fine, but\n" + without("_perf", text),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "web": lambda text: re.sub(" +", "\xa0", text),
    "tabs": lambda text: re.sub("  +", "\t", text),
    "colours": in_rows(".*", "\x1b[1;32m\\1\x1b[0m"),
    "log between rows": in_rows(".*\n", r"\g<1>" + LOG),
    "log after the root": in_rows(".*-1", r"\g<1>" + LOG + LOG),
    "log between the halves": in_rows(r".*?\.\d\d  0", r"\g<1>" + LOG),
    "long log first": lambda text: LOG * 2000 + text,
    "no end": lambda text: text[: text.index("# Out of")].rstrip(),
    "no heading": lambda text: without("size|out-of-place|starting", text),
    "exponent": lambda text: text.replace("1181.43", "1.18143e+03"),
    "old": old_layout,
    "more columns": with_more_columns,
    "json": lambda text: json_output(),
    "quoted json": lambda text: f"I got\n```json\n{json_output()}\n```\n",
    "json after a command": lambda text: "mpirun -np ${N} ...\n" + json_output(),
    "text and cut json": lambda text: text + json_output()[:200],
    "other logs first": lambda text: '{"level": "info"}\n\0\0\n' + text,
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_paste_reads_as_the_clean_output(commreplay, paste):
    document = inspected(commreplay, PASTES[paste](output()))
    (run,) = document["nccl_tests"]
    assert (run["collective"], run["ranks"], run["device"]) == ("all_reduce", 4, H100)
    assert (run["library_version"], run["options"]["iterations"]) == ("2.29.2", "50")
    assert {row["bytes"]: row["time_us"] for row in run["rows"]} == TIMES
    assert run["rows"][-1]["busbw_gbps"] == approx(340.82, 1e-4)
    assert run["rows"][-1]["expected"] == {"busbw_gbps": approx(340, 0.03), "far_below": False}
    assert document["notes"] == [] and SECRET not in json.dumps(document)


@pytest.mark.parametrize("kind", [*FACTORS, "all_gather", "reduce_scatter", "alltoall", "gather"])
def test_a_collective_that_is_not_named_is_told_by_its_rows(commreplay, kind):
    document = inspected(commreplay, without("_perf", output(kind)))
    (run,) = document["nccl_tests"]
    assert (run["collective"].replace("_to_", "to"), run["ranks"]) == (kind, 4)
    assert ("collective_assumed" in note_codes(document)) == (kind == "gather")


def test_the_name_of_the_file_settles_a_doubt(commreplay):
    document = inspected(commreplay, without("_perf", output("scatter")), "Scatter-4gpus.log")
    assert (document["nccl_tests"][0]["collective"], document["notes"]) == ("scatter", [])


@pytest.mark.parametrize("kind", ["all_reduce", "all_gather"])
def test_devices_that_were_left_out(commreplay, kind):
    text = without(r"Rank +([2-9]|\d\d) ", output(kind, 64))
    (run,) = inspected(commreplay, text)["nccl_tests"]
    assert (run["ranks"], run["hosts"], run["machine"]["network_gbit"]) == (64, None, 400)


def test_a_row_that_is_cut_or_garbled_is_left_out(commreplay):
    for text in (output().partition("1181.43")[0] + "11", output().replace("1181.43", "11.43")):
        document = inspected(commreplay, text)
        assert len(document["nccl_tests"][0]["rows"]) == 2
        assert note_codes(document) == {"rows_skipped"}
    (commreplay.folder / "cut.json").write_text(json_output()[:-40])
    refusal = commreplay.refusal("inspect", "cut.json")
    assert "cut short" in refusal and SECRET not in refusal


def test_what_is_far_below_is_flagged_but_not_latency(commreplay):
    document = inspected(commreplay, output(times={size: 3 * t for size, t in TIMES.items()}))
    flags = [row["expected"]["far_below"] for row in document["nccl_tests"][0]["rows"]]
    assert flags == [False, False, True] and note_codes(document) == {"far_below_expected"}
    assert commreplay.run("inspect", "pasted.txt").stdout.count("far below, 3") == 1
    document = inspected(commreplay, output(times={size: 20 * t for size, t in TIMES.items()}))
    assert all(row["expected"]["far_below"] for row in document["nccl_tests"][0]["rows"])


def test_latencies_alone_are_of_an_all_reduce(commreplay):
    text = without("_perf", output(ranks=8, times={8: 20, 32: 21}))
    assert inspected(commreplay, text)["nccl_tests"][0]["collective"] == "all_reduce"


@pytest.mark.parametrize(
    "text",
    [
        output(wrong="2.68435e+08"),
        without("size|_perf", output(wrong="2.68435e+08")),
        old_layout(output()).replace("0 OK", "16 FAILED"),
    ],
    ids=["many", "no heading", "old"],
)
def test_wrong_data_is_seen(commreplay, text):
    assert "wrong_rows" in note_codes(inspected(commreplay, text))
    assert "wrong data" in commreplay.refusal("compare", "pasted.txt", "pasted.txt")


def test_the_hosts_that_are_listed_show_the_nodes(commreplay):
    slow = {1 << 28: 4500}
    cut = without(r"Rank +[2-6] ", output(ranks=8, per_host=4, times=slow))
    blanked = output(ranks=16, times=slow).replace("0de1", "0de0")
    for text in (cut, blanked):
        document = inspected(commreplay, text)
        assert document["nccl_tests"][0]["machine"]["network_gbit"] == 400
    assert note_codes(inspected(commreplay, cut)) == {"placement_assumed"}
    assert inspected(commreplay, output(ranks=10, per_host=10))["nccl_tests"][0]["machine"] is None


def test_the_user_names_the_machine_and_the_network(commreplay):
    text = without("Rank", output(ranks=16, times={1 << 28: 8000}))
    assert inspected(commreplay, text)["nccl_tests"][0]["machine"] is None
    assert "--cluster" in commreplay.run("inspect", "pasted.txt").stdout
    for gbit, far_below in ((400, True), (100, False)):
        args = ("--cluster", "h100-sxm", "--network-gbit", gbit)
        (run,) = commreplay.json("inspect", "pasted.txt", *args)["nccl_tests"]
        assert run["rows"][0]["expected"]["far_below"] == far_below
    assert "h100-sxm" in commreplay.refusal("inspect", "pasted.txt", "--cluster", "h101")
    assert "--calibration" in commreplay.refusal("predict", "pasted.txt")


def test_a_log_beside_traces_hides_no_fault_of_theirs(commreplay, sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "traces")
    (folder / "preflight.log").write_text(output())
    assert not commreplay.json("inspect", folder)["nccl_tests"]
    assert "--steps" in commreplay.refusal("inspect", folder, "--steps", 99)
    for path in folder.glob("*.json"):
        path.write_text(path.read_text()[:3000])
        assert "cut short" in commreplay.refusal("inspect", folder)
        assert "cut short" in commreplay.refusal("compare", folder, folder)


def test_small_sizes_do_not_hide_a_collapse_at_large_ones(commreplay, tmp_path):
    times = {8 << n: 20 + (8 << n) / 2e5 for n in range(31)}
    (tmp_path / "a").write_text(output(times=times))
    for name, slow in (("large", range(1 << 30, 1 << 34)), ("small", range(128))):
        changed = {size: time * (4 if size in slow else 1) for size, time in times.items()}
        (tmp_path / name).write_text(output(times=changed))
    large = commreplay.json("compare", "a", "large", "-o", "out", exit=1)
    assert large["verdict"] == "slower" and "8.00 GiB by +300.0%" in large["answer"]
    commreplay.run("report", "out")
    assert commreplay.json("compare", "a", "small")["verdict"] == "inconclusive"
    mixed = {
        size: t * (0.5 if size > 1 << 26 else 2 if size >= 1 << 24 else 1)
        for size, t in times.items()
    }
    (tmp_path / "mixed").write_text(output(times=mixed))
    assert commreplay.json("compare", "a", "mixed")["verdict"] == "inconclusive"


def test_more_launches_see_a_collapse_too(commreplay, tmp_path):
    dice = random.Random(0)
    for name, factor in (("a", 1), ("b", 2)):
        times = {8 << n: (20 + (8 << n) / 2e5) * (factor if n > 27 else 1) for n in range(31)}
        noises = [dice.uniform(1, 1.1) for _ in range(8)]
        runs = (output(times={size: t * noise for size, t in times.items()}) for noise in noises)
        (tmp_path / name).write_text("".join(runs))
    assert commreplay.json("compare", "a", "b", exit=1)["method"] == "rank_sum"


def test_a_row_that_claims_a_million_ranks(commreplay, tmp_path):
    for name, time in (("a", 1000), ("b", 4000)):
        rate = f"{(1 << 22) / time / 1e3:.2f}"
        (tmp_path / name).write_text(f"4194304 1 float none -1 {f'{time} {rate} {rate} 0 ' * 2}\n")
    assert commreplay.json("inspect", "a")["nccl_tests"][0]["ranks"] is None
    assert commreplay.json("compare", "a", "b", exit=1)["step"]["ratio"] == approx(4)


def test_compare(commreplay, tmp_path):
    def runs(factor, count):
        scaled = ({s: t * (factor + n / 500) for s, t in TIMES.items()} for n in range(count))
        return "".join(output(times=each) + output("all_gather", times=each) for each in scaled)

    files = {"a": runs(1, 4), "b": runs(1.1, 4), "c": runs(1.1, 1), "d.json": json_output()}
    files |= {"two": output(ranks=2), "wrong": output(wrong=3), "other": output("broadcast")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    slower = commreplay.json("compare", "a", "b", exit=1)
    assert (slower["verdict"], slower["method"]) == ("slower", "rank_sum")
    assert slower["step"]["ratio"] == approx(1.1, 0.01) and len(slower["classes"]) == 6
    once = commreplay.json("compare", "d.json", "c", "-o", "out")
    assert once["verdict"] == "inconclusive" and "rows_skipped" in note_codes(once)
    assert not any(SECRET in path.read_text() for path in (tmp_path / "out").iterdir())
    for name, cause in (("two", "2 ranks"), ("wrong", "wrong data"), ("other", "share no row")):
        assert cause in commreplay.refusal("compare", "a", name)


def test_calibration(commreplay, sample, tmp_path):
    (tmp_path / "runs").mkdir()
    times = {1 << 18: 10, 1 << 22: 160}
    (tmp_path / "runs/a.txt").write_text(output(ranks=2, times=times))
    (tmp_path / "runs/b.txt").write_text(output("all_gather", 2))
    for path in ("runs", "runs/a.txt"):
        summary = commreplay.json("predict", sample, "--calibration", path)["summary"]
        assert summary["predicted"]["transfer_us"] == approx(3 * (10 + 40 + 160))
    (tmp_path / "wrong").write_text(output(wrong=3))
    assert "wrong data" in commreplay.refusal("predict", sample, "--calibration", "wrong")


def test_real_outputs(commreplay, corpus):
    runs = commreplay.json("inspect", *(corpus / "public").glob("nccl-tests-*"))["nccl_tests"]
    found = {(run["collective"], run["ranks"], len(set(run["hosts"] or ()))) for run in runs}
    assert found == {
        *((kind, 4, 1) for kind in ("all_reduce", "all_gather", "reduce_scatter")),
        *(
            ("all_reduce", ranks, hosts)
            for ranks, hosts in ((2, 1), (4, 0), (8, 1), (16, 2), (64, 8))
        ),
    }
