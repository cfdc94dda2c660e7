"""The capture in real gloo jobs. COMMREPLAY_TORCH names the releases, as install-torch does."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PACKAGE = HERE.parents[1] / "tools" / "capture"


@pytest.fixture(scope="module", params=os.environ.get("COMMREPLAY_TORCH", "newest").split())
def torch_python(request):
    install = [PACKAGE / "install-torch", request.param]
    return subprocess.run(install, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@pytest.fixture(scope="module")
def job(torch_python, tmp_path_factory):
    """Runs all scenarios in one go, since importing PyTorch takes longer than any of them."""
    folder = tmp_path_factory.mktemp("capture")
    environment = {**os.environ, "PYTHONPATH": f"{PACKAGE}:{PACKAGE / 'examples'}"}
    subprocess.run(
        [torch_python, HERE / "scenarios.py", folder], env=environment, check=True, timeout=900
    )

    def outcome(name, warning=None):
        """The traces of a scenario that ran to its end, with this warning or with none."""
        log = (folder / name / "log").read_text()
        assert (folder / name / "passed").exists(), log
        assert warning in log if warning else "commreplay_capture:" not in log, log
        return folder / name / "traces"

    return outcome


def counts(commreplay, traces, rank=0):
    ops = commreplay.json("inspect", traces)["ranks"][rank]["ops"]
    return {kind: totals["count"] for kind, totals in ops.items()}


@pytest.mark.parametrize("files", ["*", "*.profile.json", "*.execution-trace.json"])
def test_subgroups_sends_and_batches(job, commreplay, files):
    traces = sorted(job("groups_and_batches").glob(files))
    groups = commreplay.json("inspect", *traces)["groups"]
    assert sorted(group["ranks"] for group in groups) == [[0, 1, 2], [1, 2]]
    replay = commreplay.replay(*traces)
    # In each of two steps: the all-reduce, the message, and the ring as one.
    assert replay["summary"]["matched_ops"] == 6
    assert "assumed" not in [note["kind"] for note in replay["notes"]]


def test_every_collective(job, commreplay):
    traces = job("every_collective")
    once = ["broadcast", "reduce", "reduce_scatter", "gather", "scatter", "all_to_all"]
    assert counts(commreplay, traces) == {**dict.fromkeys(once, 2), "all_gather": 4, "barrier": 4}
    commreplay.replay(traces)


@pytest.mark.parametrize(
    "name", ["data_parallel", "profile_alone", "whole_body", "documented_without_capture"]
)
def test_the_folder_replays_with_its_times(job, commreplay, name):
    assert commreplay.replay(job(name))["summary"]["recorded"]["step_us"] > 0


@pytest.mark.parametrize("name", ["compiled", "call_in_flight_at_the_end"])
def test_only_the_chosen_steps_are_recorded(job, commreplay, name):
    assert counts(commreplay, job(name)) == {"all_reduce": 2}


def test_a_job_that_fails_keeps_its_exception_and_what_was_recorded(job, commreplay):
    traces = job("body_raises", "ends after 1 of 2 steps: the job failed")
    assert counts(commreplay, traces) == {"all_reduce": 1}


@pytest.mark.parametrize("name", ["private_api_gone", "private_api_changed"])
def test_records_without_the_extras(job, commreplay, name):
    traces = job(name, "groups, reduce ops, waits and batches are not added")
    assert counts(commreplay, traces) == {"all_reduce": 2}
    commreplay.replay(traces)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("unwritable_folder", "nothing is recorded (NotADirectoryError"),
        ("disk_full", "nothing is recorded"),
        ("too_few_steps", "nothing is recorded: the job left the context in step 1"),
        ("profiler_running", "another profiler is running"),
    ],
)
def test_the_job_goes_on_and_no_broken_file_is_left(job, name, warning):
    assert list(job(name, warning).glob("*")) == []


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("profiler_starts_meanwhile", "ends after 1 of 3 steps: another profiler started"),
        # Releases differ in when they let this be noticed.
        ("profiler_warming_up", "profiler"),
        ("execution_trace_running", "another execution trace is being recorded"),
    ],
)
def test_the_jobs_own_recorders_come_first(job, name, warning):
    job(name, warning)
