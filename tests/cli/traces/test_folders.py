"""Folders as people have them: several cycles, a server's other files, and other tools' output."""

import gzip
import json
import shutil
import sqlite3

import pytest
from profiles import Profile
from running_jobs import MPIRUN

CALL_BYTES = 4096


def profile(rank, calls, start=0, first_step=None, pid=500):
    """The text of a profile with a step for each call."""
    recorded = Profile(rank, start=start)
    for call in range(calls):
        since = recorded.host
        recorded.kernel(100, 30)
        recorded.all_reduce(200)
        recorded.synchronise()
        if first_step is not None:
            recorded.annotate(f"ProfilerStep#{first_step + call}", since)
    group = {"pg_name": "0", "backend_config": "cuda:nccl", "ranks": [0, 1]}
    job = {"backend": "nccl", "rank": rank, "world_size": 2, "pg_config": [group]}
    events = [event | {"pid": pid + rank} for event in recorded.events]
    return json.dumps({"schemaVersion": 1, "distributedInfo": job, "traceEvents": events})


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = contents.encode() if isinstance(contents, str) else contents
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_cycles(folder, name, cycles=3):
    """Cycle k has k calls. Returns the last file."""
    for cycle in range(1, cycles + 1):
        for rank in (0, 1):
            last = write(folder / name(cycle, rank), profile(rank, cycle, start=cycle * 10**6))
    return last


def calls_of(document):
    return [rank["ops"]["all_reduce"]["count"] for rank in document["ranks"]]


def noted(document, code):
    return " ".join(note["message"] for note in document["notes"] if note["code"] == code)


STAGES = {1: "9.5-TP-{}-EXTEND", 2: "9.5-TP-{}-DECODE", 3: "10.5-TP-{}-DP-0-PP-0-EP-0"}
NAMES = {
    "tensorboard": lambda cycle, rank: f"host_{500 + rank}.17000000{cycle}{rank}.pt.trace.json",
    "torchtitan": lambda cycle, rank: f"iteration_{cycle * 5}/rank{rank}_trace.json",
    "sglang": lambda cycle, rank: STAGES[cycle].format(rank) + ".trace.json.gz",
}


@pytest.mark.parametrize("tool", NAMES)
def test_the_last_cycle_is_used_unless_another_is_chosen(commreplay, tmp_path, tool):
    write_cycles(tmp_path / "traces", NAMES[tool])
    last = commreplay.json("inspect", "traces")
    assert calls_of(last) == [3, 3]
    assert "3 profiler cycles" in noted(last, "cycle_chosen")
    second = commreplay.json("inspect", "traces", "--cycle", 2)
    assert calls_of(second) == [2, 2]
    assert "--cycle" not in noted(second, "cycle_chosen")
    assert "replay traces --cycle 2" in commreplay.run("inspect", "traces", "--cycle", 2).stdout
    assert "3 profiler cycles" in commreplay.refusal("check", "traces", "--cycle", 4)
    assert commreplay.replay("traces")["summary"]["matched_ops"] == 3


@pytest.mark.parametrize("tool", ["tensorboard", "sglang"])
@pytest.mark.parametrize("kept", [None, 0, 0.01, 0.08, 0.7])
def test_a_last_cycle_with_a_missing_or_cut_file_is_passed_over(commreplay, tmp_path, tool, kept):
    last = write_cycles(tmp_path / "traces", NAMES[tool])
    if kept is None:
        last.unlink()
    else:
        last.write_bytes(last.read_bytes()[: int(last.stat().st_size * kept)])
    assert calls_of(commreplay.json("inspect", "traces")) == [2, 2]
    assert calls_of(commreplay.json("inspect", "traces", "--salvage")) == [2, 2]


def test_a_cut_file_of_the_chosen_cycle_is_an_error(commreplay, tmp_path):
    last = write_cycles(tmp_path / "traces", NAMES["torchtitan"])
    last.write_bytes(last.read_bytes()[:-50])
    message = commreplay.refusal("inspect", "traces", "--cycle", 3)
    assert "iteration_15/rank1_trace.json" in message
    assert "--salvage" in message
    assert calls_of(commreplay.json("inspect", "traces", "--cycle", 3, "--salvage")) == [3, 3]
    shutil.make_archive(tmp_path / "packed", "gztar", tmp_path / "traces")
    assert calls_of(commreplay.json("inspect", "packed.tar.gz")) == [2, 2]


def test_a_cycle_in_which_the_loop_ended_is_passed_over(commreplay, tmp_path):
    for rank in (0, 1):
        write(tmp_path / f"traces/a{rank}.json", profile(rank, 3, first_step=5))
        ended = json.loads(profile(rank, 2, start=10**6, first_step=15))
        marker = ended["traceEvents"][-1]
        empty = {"name": "ProfilerStep#17", "ts": marker["ts"] + marker["dur"], "dur": 5}
        ended["traceEvents"].append(marker | empty)
        write(tmp_path / f"traces/b{rank}.json", json.dumps(ended))
    assert calls_of(commreplay.json("inspect", "traces")) == [3, 3]


def write_restarts(folder, seconds_by_rank, hosts):
    """Each profile starts at step 0, and the k-th of a rank has k calls."""
    for rank, seconds in enumerate(seconds_by_rank):
        for index, second in enumerate(seconds):
            document = json.loads(profile(rank, index + 1, second * 10**6, first_step=0))
            write(
                folder / f"{index}_rank{rank}.json",
                json.dumps(document | {"host_name": hosts[rank]}),
            )


@pytest.mark.parametrize(
    ("seconds", "hosts", "cycles", "calls"),
    [
        ([(0, 10), (0, 1000)], "aa", 3, 1),
        ([(0, 10), (0, 10)], "aa", 2, 2),
        ([(0, 10), (500, 510)], "ab", 2, 2),
        ([(0, 10), (2, 1002)], "ab", 3, 1),
        ([(0, 10, 30), (500, 510)], "ab", 3, 2),
    ],
)
def test_cycles_whose_steps_restart_go_by_time(commreplay, tmp_path, seconds, hosts, cycles, calls):
    write_restarts(tmp_path / "traces", seconds, hosts)
    inspection = commreplay.json("inspect", "traces")
    assert f"{cycles} profiler cycles" in noted(inspection, "cycle_chosen")
    assert calls_of(inspection) == [calls, calls]


def test_files_of_different_steps_are_no_bug_in_the_job(commreplay, tmp_path):
    def refusal(first_step):
        write(tmp_path / "traces/a.json", profile(0, 2, first_step=2))
        other = profile(1, 2, first_step=first_step).replace('nelems": 1024', 'nelems": 64')
        write(tmp_path / "traces/b.json", other)
        return commreplay.refusal("check", "traces")

    assert "different steps: rank 0 has steps 2 to 3, and rank 1 has steps 6 to 7" in refusal(6)
    assert "bug in the job" not in refusal(6)
    assert "bug in the job" in refusal(2)


def test_two_jobs_are_not_taken_for_cycles(commreplay, tmp_path):
    write_cycles(tmp_path / "traces", NAMES["torchtitan"])
    for rank in (0, 1):
        write(tmp_path / f"traces/again/rank{rank}.json", profile(rank, 3, 10**7, pid=900))
    assert "two jobs" in commreplay.refusal("inspect", "traces")


def test_launched_ranks_choose_the_same_cycle(commreplay, tmp_path):
    last = write_cycles(tmp_path / "traces", NAMES["tensorboard"])
    last.write_bytes(last.read_bytes()[:-50])
    result = commreplay.replay("traces", before=MPIRUN)
    assert result["summary"]["matched_ops"] == 2
    assert "3 profiler cycles" in noted(result, "cycle_chosen")
    assert commreplay.replay("traces", "--cycle", 1, before=MPIRUN)["summary"]["matched_ops"] == 1
    assert last.name in commreplay.refusal("replay", "traces", "--cycle", 3, before=MPIRUN)


def test_the_front_end_of_vllm_is_no_rank(commreplay, tmp_path):
    folder = tmp_path / "traces"
    for rank in (0, 1):
        name = f"dp0_pp0_tp{rank}_dcp0_ep{rank}_rank{rank}.17700000{rank}.pt.trace.json.gz"
        write(folder / name, profile(rank, 3))
        write(folder / f"profiler_out_{rank}.txt", "Name  Self CPU %\nnccl:all_reduce  1.0%\n")
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::empty", "pid": 9, "ts": 1000, "dur": 3}
    front_end = json.dumps({"schemaVersion": 1, "traceEvents": [event]})
    write(folder / "vllm-worker-1_9.async_llm.177000009.pt.trace.json.gz", front_end)
    inspection = commreplay.json("inspect", folder)
    assert calls_of(inspection) == [3, 3]
    assert inspection["ranks"][1]["ops"]["all_reduce"]["in_bytes"] == 3 * CALL_BYTES
    assert "async_llm" in noted(inspection, "file_skipped")
    assert commreplay.replay(folder)["summary"]["matched_ops"] == 3


@pytest.mark.parametrize("name", ["dp{0}_pp0_tp{1}_rank{1}.17.pt", "17.5-TP-{1}-DP-{0}"])
def test_of_a_servers_independent_replicas_the_first_is_used(commreplay, tmp_path, name):
    for replica in (0, 1):
        for rank in (0, 1):
            text = profile(rank, 2 + replica, pid=500 + 10 * replica)
            write(tmp_path / "traces" / f"{name.format(replica, rank)}.trace.json.gz", text)
    inspection = commreplay.json("inspect", "traces")
    assert calls_of(inspection) == [2, 2]
    assert name.format(1, 0) in noted(inspection, "file_skipped")


def database(table):
    connection = sqlite3.connect(":memory:")
    connection.execute(f"CREATE TABLE {table} (id INTEGER)")
    return connection.serialize()


INSPECTOR = {"header": {"rank": 0}, "metadata": {"inspector_output_format_version": "v4.0"}}
# A name that says nothing shows that the contents are enough.
UNREAD = [
    ("Nsight Systems", "report", b"NVIDIA Tegra Profiler Report 2026@4@1v0.\n\x0b"),
    ("Nsight Systems", "report.qdrep", b"\0\1\2"),
    ("Nsight Systems", "export", database("StringIds")),
    ("Nsight Systems", "events.json", '{"Type":79,"CudaEvent":{"startNs":"1"}}\n' * 2),
    ("Nsight Systems", "trace.csv", "Start (ns),Duration (ns),CorrId,GrdX,Name\n1,2,3,1,gemm\n"),
    ("Nsight Systems", "sums.csv", "Time (%),Total Time (ns),Instances,Name\n100,2,1,gemm\n"),
    ("NCCL Inspector", "n0-pid100.log", (json.dumps(INSPECTOR) + "\n") * 3),
    ("rocprof", "results.json", '{"rocprofiler-sdk-tool": [{"metadata": {}}]}'),
    ("rocprof", "results.db", database("rocpd_string")),
    ("rocprof", "kernels", '"Kind","Agent_Id","Queue_Id"\n"KERNEL_DISPATCH",1,1\n'),
    ("rocprof", "results.csv", '"Index","KernelName","gpu-id"\n0,"gemm",1\n'),
    ("XPlane", "host.pb", b"\x0a\x11\x08\x01\x12\x0d/device:GPU:0"),
    ("NCCL_TOPO_FILE", "a.xml", '<system version="1">\n  <cpu numaid="0"/>\n</system>\n'),
    ("NCCL_GRAPH_FILE", "b.xml", '<graphs version="1">\n  <graph id="0"/>\n</graphs>\n'),
]


@pytest.mark.parametrize(("words", "name", "contents"), UNREAD, ids=[each[1] for each in UNREAD])
def test_another_tools_file_is_named(commreplay, tmp_path, words, name, contents):
    path = write(tmp_path / "traces" / name, contents)
    for given in (path, path.parent):
        message = commreplay.refusal("inspect", given)
        assert name in message
        assert words in message
    write_cycles(path.parent, NAMES["tensorboard"], cycles=1)
    inspection = commreplay.json("inspect", path.parent)
    assert calls_of(inspection) == [1, 1]
    assert name in noted(inspection, "format_not_read")


def test_launched_ranks_name_another_tools_file_too(commreplay, tmp_path):
    write(tmp_path / "traces" / "n0-pid100.log", json.dumps(INSPECTOR))
    assert "NCCL Inspector" in commreplay.refusal("replay", "traces", before=MPIRUN)


def test_a_trace_is_read_whatever_its_name(commreplay, tmp_path):
    for rank in (0, 1):
        write(tmp_path / "traces" / f"{rank}.nsys-rep", profile(rank, 1))
    assert calls_of(commreplay.json("inspect", "traces")) == [1, 1]
