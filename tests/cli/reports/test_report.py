"""What a stored result holds, its page, and `report`."""

import gzip
import json

import pytest
from released import RELEASED, RESULTS, released
from test_predict import CLUSTER, MIXED, notes, written


@pytest.fixture
def out(commreplay, sample):
    """The folder of a prediction."""
    commreplay.run("predict", sample, "-o", "out")
    return commreplay.folder / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_replay_stores_its_command_without_secrets(commreplay, sample):
    hidden = ("--env", "HF_TOKEN=hunter2 x", "--env=MY_API_KEY=hunter2", "--env", "PLAIN=1")
    document = commreplay.replay(sample, *hidden, "-o", "runs/tokens=8")
    assert document["command"][1:10] == [
        *("replay", str(sample), "--env", "HF_TOKEN=(hidden)", "--env=MY_API_KEY=(hidden)"),
        *("--env", "PLAIN=1", "-o", "runs/tokens=8"),
    ]
    stored = contents(commreplay.folder / "runs/tokens=8")
    assert stored.keys() == {"result.json", "report.html"}
    assert not any(b"hunter2" in each for each in stored.values())


@pytest.mark.parametrize("secret", ["-x A_TOKEN=", "--auth-token ", "--mca my_secret "])
def test_a_secret_inside_a_word_is_hidden(commreplay, sample, secret):
    document = commreplay.json("predict", sample, "-o", f"mpirun {secret}hunter2")
    assert f"mpirun {secret}(hidden)" in document["command"]


def test_a_prediction_has_calls_in_the_shape_of_a_replay(commreplay, sample):
    replay, prediction = commreplay.replay(sample), commreplay.json("predict", sample)
    for key in ("calls", "classes"):
        assert replay[key][0].keys() ^ prediction[key][0].keys() == {"replayed", "predicted"}
    for replayed, predicted in zip(replay["ranks"], prediction["ranks"]):
        for key in ("calls", "streams", "stream_names", "recorded_ns", "recorded_steps_ns"):
            assert replayed[key] == predicted[key]
        assert predicted["streams"] == [0] * 9
        # With the recorded transfer times, the recording comes back.
        (only,) = predicted["samples"]
        assert only["calls_ns"] == pytest.approx(predicted["recorded_ns"], abs=1000)
        assert only["steps_ns"] == pytest.approx(predicted["recorded_steps_ns"], rel=0.01)


def test_a_predictions_calls_add_up_to_its_groups(commreplay):
    commreplay.run("synth", *MIXED, "-o", "job.workload")
    document = commreplay.json("predict", "job.workload", "--cluster", written(commreplay, CLUSTER))
    for index, group in enumerate(document["groups"]):
        own = [call["predicted"] for call in document["calls"] if call["group"] == index]
        assert len(own) == group["calls"]
        assert sum(call["transfer_us"] for call in own) == pytest.approx(group["transfer_us"])
    assert document["all_to_all"]
    for matrix in document["all_to_all"]:
        own = [call for call in document["calls"] if call["group"] == matrix["group"]]
        assert matrix["calls"] == sum(call["kind"] == "all_to_all" for call in own)
        assert len(matrix["bytes"]) == len(document["groups"][matrix["group"]]["ranks"])


def all_to_all_job(commreplay, inputs):
    """One call, in which rank r sends inputs[r][peer] floats."""
    (commreplay.folder / "job").mkdir()
    ranks = list(range(len(inputs)))
    for rank, sent in enumerate(inputs):
        received = [row[rank] for row in inputs]
        args = {"Collective name": "all_to_allv", "dtype": "Float", "Process Group Name": "0"}
        args |= {"In msg nelems": sum(sent), "Out msg nelems": sum(received)}
        args |= {"In split size": str(sent), "Out split size": str(received)}
        event = {"ph": "X", "cat": "cpu_op", "name": "record_param_comms", "pid": 1, "tid": 1}
        info = {"backend": "nccl", "rank": rank, "world_size": len(ranks)}
        info["pg_config"] = [{"pg_name": "0", "ranks": ranks}]
        events = [{**event, "ts": 10, "dur": 5, "args": {**args, "Group size": len(ranks)}}]
        trace = json.dumps({"distributedInfo": info, "traceEvents": events})
        (commreplay.folder / f"job/rank-{rank}.json").write_text(trace)
    cluster = written(commreplay, {**CLUSTER, "nodes": 9})
    return commreplay.json("predict", "job", "--cluster", cluster)["all_to_all"]


def test_the_all_to_all_matrix_has_senders_by_row(commreplay):
    matrices = all_to_all_job(commreplay, [[1, 2], [30, 0]])
    assert matrices == [{"group": 0, "calls": 1, "block": 1, "bytes": [[4, 8], [120, 0]]}]


def test_members_of_a_large_group_share_cells(commreplay):
    (matrix,) = all_to_all_job(commreplay, [[rank + 1] * 65 for rank in range(65)])
    assert (matrix["block"], len(matrix["bytes"])) == (2, 33)
    assert matrix["bytes"][0] == [4 * (1 + 2) * 2] * 32 + [4 * (1 + 2)]
    assert matrix["bytes"][32][32] == 4 * 65


def test_a_very_large_prediction_keeps_only_its_summary(commreplay, sample):
    cluster = written(commreplay, {**CLUSTER, "nodes": 1024})
    args = ("--world-size", 4104, "--cluster", cluster, "-o", "out")
    document = commreplay.json("predict", sample, *args)
    assert [document[key] for key in ("calls", "classes", "ranks", "all_to_all")] == [None] * 4
    assert "prediction_without_calls" in notes(document)
    assert "no_timeline" in notes(commreplay.json("report", "out"))
    assert "no timeline" in commreplay.refusal("report", "out", "--format", "perfetto")


def test_report_writes_the_same_page_again(commreplay, out):
    page = (out / "report.html").read_bytes()
    document = commreplay.json("report", "out/result.json", "--format", "html", "-o", "new/place")
    assert document["files"] == ["new/place/report.html"]
    assert contents(commreplay.folder / "new/place") == {"report.html": page}


def test_a_replays_page_is_that_of_its_result_in_any_layout(commreplay, sample):
    commreplay.run("replay", sample, "--backend", "mpi", "--iterations", 3, "-o", "out")
    result = commreplay.folder / "out/result.json"
    result.write_text(json.dumps(json.loads(result.read_text()), indent=1, sort_keys=True))
    commreplay.run("report", "out", "--format", "html", "-o", "again")
    page = (commreplay.folder / "out/report.html").read_bytes()
    assert contents(commreplay.folder / "again") == {"report.html": page}


def test_a_sweep_of_every_kind_reads_back_as_it_was_written(commreplay):
    once = ("--sizes", 1024, "-n", 1, "-w", 0, "--iterations", 1, "--world-size", 3)
    commreplay.run("bench", "--backend", "mpi", "--collective", "all", *once, "-o", "out")
    commreplay.run("report", "out", "--format", "html", "-o", "again")
    page = (commreplay.folder / "out/report.html").read_bytes()
    assert contents(commreplay.folder / "again") == {"report.html": page}


@pytest.mark.parametrize("folder", RESULTS)
def test_a_released_result_gives_a_page_and_exports(commreplay, folder):
    document = commreplay.json("report", RELEASED / folder, "-o", "out")
    files = contents(commreplay.folder / "out")
    assert sorted(document["files"]) == sorted(f"out/{name}" for name in files)
    assert ("timeline.pftrace" in files) == ("calls" in released(folder))
    assert files["report.html"].startswith(b"<!DOCTYPE html>")
    assert files.pop("notes.csv").count(b"\n") == 1 + len(released(folder)["notes"])
    assert any(text.count(b"\n") > 1 for name, text in files.items() if name.endswith(".csv"))


def test_the_fixtures_are_the_released_files(corpus):
    for path in (corpus / "released").rglob("*.*"):
        copy = RELEASED / path.relative_to(corpus / "released")
        assert copy.read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "words", ["inspect", "check", "predict", "replay --backend mpi --iterations 1", "convert"]
)
def test_warnings_stand_above_the_figures_and_other_notes_below(commreplay, sample, words):
    command, *flags = words.split()
    args = (command, sample, *flags, "--steps", 2)
    found = (
        commreplay.json(*args, "-o", "other") if command == "convert" else commreplay.json(*args)
    )
    severity = {note["code"]: note["severity"] for note in found["notes"]}
    assert (severity["steps_selected"], severity["generated_job"]) == ("warning", "info")
    above, below = (
        " ".join(part.split()) for part in commreplay.run(*args).stdout.split("\n\n", 1)
    )
    assert above.startswith("Warnings")
    assert notes(found)["steps_selected"] in above
    assert notes(found)["generated_job"] in below


def test_report_replaces_nothing_unasked(commreplay, out):
    (out / "steps.csv").write_text("mine")
    before = contents(out)
    assert "steps.csv exists" in commreplay.refusal("report", "out")
    assert contents(out) == before
    commreplay.run("report", "out", "--overwrite")
    after = contents(out)
    assert after["steps.csv"].startswith(b"step,")
    commreplay.run("report", "out")
    assert contents(out) == after


def test_a_result_as_an_editor_saves_it_reads_the_same(commreplay, out):
    text = (out / "result.json").read_bytes()
    (commreplay.folder / "saved").write_bytes(b"\xef\xbb\xbf\r\n" + text.replace(b"\n", b" \r\n"))
    (commreplay.folder / "packed").write_bytes(gzip.compress(text))
    for index, name in enumerate(("out", "saved", "packed")):
        commreplay.run("report", name, "-o", index)
        assert contents(commreplay.folder / str(index)) == contents(commreplay.folder / "0")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:2000], "cut short"),
        (lambda text: "", "no result"),
        (lambda text: '{"traceEvents": []}', "no result"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "later"),
        (lambda text: text.replace('"document": "predict"', '"document": "check"'), "`check`"),
        (lambda text: text.replace('"group":0', '"group":7'), "damaged"),
        (lambda text: text.replace('"calls":[0,', '"calls":[-1,'), "damaged"),
        (lambda text: '{"format_version": 1, "document": "replay"}', "damaged"),
    ],
)
def test_a_bad_result_is_refused(commreplay, out, damage, words):
    (commreplay.folder / "bad.json").write_text(damage((out / "result.json").read_text()))
    message = commreplay.refusal("report", "bad.json", "--format", "perfetto,csv", "-o", "new")
    assert "bad.json" in message
    assert words in message
    assert not (commreplay.folder / "new").exists()


def test_other_bad_arguments_are_refused(commreplay, out):
    with (commreplay.folder / "huge.json").open("w") as sparse:
        sparse.write('{"format_version": 1,')
        sparse.truncate(2**30 + 1)
    assert "1 GiB" in commreplay.refusal("report", "huge.json")
    assert "holds no result.json" in commreplay.refusal("report", ".")
    assert "absent: No such file or directory; give a result" in commreplay.refusal(
        "report", "absent"
    )
    assert "one result" in commreplay.refusal("report", "out", "out")
    assert "html, perfetto or csv" in commreplay.refusal("report", "out", "--format", "pdf")


@pytest.mark.parametrize("command", ["replay", "predict", "regress", "tune", "bench", "compare"])
@pytest.mark.parametrize("name", ["result.json", "report.html"])
def test_no_command_replaces_a_file_unasked(commreplay, sample, command, name):
    stored = RELEASED / "replay"
    args = {
        "predict": (sample,),
        "regress": (sample, "--candidate", "default", "--backend", "mpi"),
        "bench": ("--backend", "mpi"),
        "compare": (stored, stored),
    }.get(command, (sample, "--backend", "mpi"))
    (commreplay.folder / "out").mkdir()
    (commreplay.folder / "out" / name).write_text("mine")
    assert f"{name} exists" in commreplay.refusal(command, *args, "-o", "out")
    assert contents(commreplay.folder / "out") == {name: b"mine"}


def test_a_page_that_cannot_be_written_does_not_lose_the_result(commreplay, sample):
    (commreplay.folder / "out/report.html/mine").mkdir(parents=True)
    done = commreplay.run("predict", sample, "-o", "out", "--overwrite")
    assert "report.html is not" in done.stderr
    assert "report.html" not in done.stdout
    assert json.loads((commreplay.folder / "out/result.json").read_text())["calls"]


def test_a_resumed_experiment_keeps_its_earlier_result_and_page(commreplay, sample):
    args = ("regress", sample, "--candidate", "default", "--backend", "mpi", "--pace", "asap")
    args += ("--warmup", 0, "--iterations", 1, "--scale-bytes", 0.01, "-o", "out")
    commreplay.run(*args, "--rounds", 1)
    first = contents(commreplay.folder / "out")
    commreplay.run(*args, "--rounds", 1, "--all")
    assert contents(commreplay.folder / "out").keys() == first.keys()
    commreplay.run(*args, "--rounds", 2)
    second = contents(commreplay.folder / "out")
    assert second["result.1.json"] == first["result.json"]
    assert second["report.1.html"] == first["report.html"] != second["report.html"]


def test_exports_of_an_earlier_result_are_warned_of(commreplay, sample):
    assert commreplay.run("predict", sample, "-o", "out").stderr == ""
    commreplay.run("report", "out")
    again = commreplay.run("predict", sample, "--transfer-scale", 2, "-o", "out", "--overwrite")
    assert "commreplay report out --overwrite" in again.stderr
