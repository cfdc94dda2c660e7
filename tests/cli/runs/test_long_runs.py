"""Replays of more iterations than a result keeps, and what is left when memory runs out."""

# Fixtures are imported, and then named again as arguments.
# ruff: noqa: F401, F811

import csv
import json
import resource
from pathlib import Path

import pytest
from browser import open_report
from conftest import Program, limits_memory
from document_schemas import check_document
from running_jobs import ENDLESS, start

ITERATIONS = 1200
QUICK = ("--pace", "asap", "--warmup", 0)


def generated(commreplay, layers):
    shape = ("--layers", layers, "--hidden", 2, "--tokens", 2, "--tensor-parallel", 2)
    commreplay.run("synth", *shape, "-o", "job.workload")
    return commreplay.folder / "job.workload"


def codes(document):
    return [note["code"] for note in document["notes"]]


@pytest.fixture(scope="module")
def soak(tmp_path_factory):
    """The folder of a long replay, which no test changes."""
    commreplay = Program(tmp_path_factory.mktemp("soak"))
    words = ("replay", generated(commreplay, 1), *QUICK, "--backend", "mpi", "--verify")
    text = commreplay.run(*words, "--iterations", ITERATIONS, "-o", "out").stdout
    (commreplay.folder / "out/printed.txt").write_text(text)
    return commreplay.folder / "out"


@pytest.fixture
def stored(soak):
    return json.loads((soak / "result.json").read_text())


def test_a_long_replay_keeps_a_sample_and_says_so(soak, stored):
    check_document(stored)
    assert "iterations_sampled" in codes(stored)
    assert stored["summary"]["verified"] is True
    series = stored["series"]
    assert stored["settings"]["iterations"] == series["iterations"] == ITERATIONS
    assert sum(window["iterations"] for window in series["windows"]) == ITERATIONS
    assert stored["summary"]["replayed"]["step_us"] == series["median_us"]
    lists = [stored["sampled_iterations"], stored["iterations"], stored["ranks"][1]["samples"]]
    lists += [stored["calls"][0]["samples_us"], stored["steps"][0]["samples_us"]]
    assert {len(each) for each in lists} == {1000}
    # The windows' steps were worked out during the run, and those of the sample after it.
    for number, totals in zip(stored["sampled_iterations"], stored["iterations"]):
        window = series["windows"][(number - 1) // 12]
        assert window["min_us"] <= totals["step_us"] <= window["max_us"]
    printed = (soak / "printed.txt").read_text()
    assert f" {series['slowest'][0]['iteration']} " in printed and "1189-1200" in printed


def test_a_sampled_result_is_exported_and_compared(commreplay, soak, stored):
    commreplay.run("report", soak, "-o", "exports")
    for name, key in (("series", "windows"), ("slowest", "slowest")):
        with (commreplay.folder / f"exports/{name}.csv").open() as file:
            rows = list(csv.DictReader(file))
        times = [each["unix_time_s"] for each in stored["series"][key]]
        assert [float(row["unix_time_s"]) for row in rows] == times
    steps = sorted(zip((each["step_us"] for each in stored["iterations"]), range(1000)))
    title = f"iteration {stored['sampled_iterations'][steps[499][1]]} of {ITERATIONS}"
    assert title.encode() in (commreplay.folder / "exports/timeline.pftrace").read_bytes()
    step = commreplay.json("compare", soak, soak)["step"]
    assert step["baseline_us"] == stored["series"]["median_us"]


def test_the_change_of_a_sampled_step_is_of_all_iterations(commreplay, soak, stored):
    stored["summary"]["replayed"]["step_us"] *= 1.02
    stored["series"]["median_us"] *= 1.02
    stored["iterations"][0]["step_us"] *= 1.02
    (commreplay.folder / "result.json").write_text(json.dumps(stored))
    assert commreplay.json("compare", soak, "result.json")["step"]["ratio"] == pytest.approx(1.02)


def test_the_page_shows_the_step_over_time(soak, stored, open_report):
    page = open_report(soak / "report.html")
    drift, stalls = page.locator("#over-time figure").all()
    assert drift.locator(".chart .marker").count() == 100
    assert stalls.locator(".chart .marker").count() == 10
    slowest = page.locator("#over-time tbody td").first.inner_text()
    assert slowest.replace(",", "") == str(stored["series"]["slowest"][0]["iteration"])


def test_a_page_draws_only_the_ranks_whose_calls_are_kept(commreplay, stored, open_report):
    stored["sampled_ranks"] = [1]
    stored["ranks"][0].update(calls=[], streams=[], stream_names=[], recorded_ns=[])
    for sample in stored["ranks"][0]["samples"]:
        sample["calls_ns"] = []
    (commreplay.folder / "result.json").write_text(json.dumps(stored))
    commreplay.run("report", "result.json")
    page = open_report(commreplay.folder / "report.html")
    assert "1 of 2 ranks" in page.inner_text("#timeline")
    assert page.locator("#waiting canvas, #waiting svg").count() == 0


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("sampled_iterations", lambda result: result["sampled_iterations"].pop()),
        ("sampled_iterations", lambda result: result.update(series=None)),
        ("sampled_ranks", lambda result: result.update(sampled_ranks=[2])),
        ("windows", lambda result: result["series"].update(windows=[])),
        ("unix_time_s", lambda result: result["series"]["windows"][0].update(unix_time_s=1e30)),
        ("call", lambda result: result["series"]["slowest"][0].update(delayed={"call": 99})),
    ],
)
def test_a_damaged_series_is_refused(commreplay, stored, key, damage):
    damage(stored)
    (commreplay.folder / "result.json").write_text(json.dumps(stored))
    assert f'{key}"' in commreplay.refusal("report", "result.json")


def data_size(process):
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith("VmData:"))


@limits_memory
@pytest.mark.parametrize("how", ["mpi-bare", "mpi-mpirun"])
def test_a_result_that_does_not_fit_in_memory_keeps_its_iterations(commreplay, start, how):
    words = ("replay", generated(commreplay, 2000), *QUICK, "--iterations", 400, "--json")
    run = start(how, *words)
    run.await_iteration()
    reporter = run.process.pid if how == "mpi-bare" else run.rank(0)
    # The whole result needs some 400 MiB.
    limit = data_size(reporter) + (64 << 20)
    resource.prlimit(reporter, resource.RLIMIT_DATA, (limit, limit))
    assert f"commreplay report {run.out}" in run.ended()
    assert run.code() == "out_of_memory"
    smaller = json.loads((run.out / "result.json").read_text())
    assert smaller["partial"]["iterations"] == smaller["series"]["iterations"] == 400
    assert "iterations_sampled" in codes(smaller)
    assert run.log.exists()


@limits_memory
@pytest.mark.parametrize(("how", "rank"), [("mpi-bare", 0), ("mpi-bare", 1), ("mpi-mpirun", 1)])
def test_a_rank_that_runs_out_of_memory_in_mid_run(commreplay, start, how, rank):
    # The times of each iteration need memory, which these settings give back at once.
    thrifty = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_TRIM_THRESHOLD_": "65536"}
    words = ("replay", generated(commreplay, 5000), *QUICK, "--iterations", ENDLESS)
    run = start(how, *words, env=thrifty)
    run.await_iteration()
    resource.prlimit(run.rank(rank), resource.RLIMIT_DATA, (1, 1))
    message = run.ended(messages=[1, 2])
    assert f"rank {rank} on " in message and "out of memory" in message
    kept = run.partial() if how == "mpi-bare" else run.recovered()
    assert kept["partial"]["iterations"] >= 1
