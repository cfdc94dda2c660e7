"""The capture in real gloo jobs. COMMREPLAY_TORCH lists releases for install-torch, or Pythons."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PACKAGE = HERE.parents[1] / "tools" / "capture"


def names_of_secrets():
    """One for each word by which the program tells a secret."""
    source = (HERE.parents[1] / "replay/backends/settings/requests.cc").read_text()
    signs = re.findall(r'"(\w+)"', source.partition("kSigns")[2].partition(";")[0])
    assert "TOKEN" in signs
    return [f"NCCL_NET_{sign.strip('_')}" for sign in signs]


@pytest.fixture(scope="module")
def job(torch_python, tmp_path_factory):
    """Runs all scenarios in one go, since importing PyTorch takes longer than any of them."""
    folder = tmp_path_factory.mktemp("capture")
    environment = {**os.environ, "PYTHONPATH": f"{PACKAGE}:{PACKAGE / 'examples'}"}
    environment |= {"NCCL_ALGO": "Ring", "NCCL_TOPO_FILE": "/canary/a.xml"}
    environment |= dict.fromkeys(["HF_TOKEN", "OTHER", *names_of_secrets()], "canary")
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
@pytest.mark.parametrize("name", ["groups_and_batches", "groups_and_batches_without_hooks"])
def test_subgroups_sends_and_batches(job, commreplay, name, files):
    traces = sorted(job(name).glob(files))
    groups = commreplay.json("inspect", *traces)["groups"]
    assert sorted(group["ranks"] for group in groups) == [[0, 1, 2], [1, 2]]
    replay = commreplay.replay(*traces)
    # In each step: the all-reduce, the message, and the ring as one.
    steps = 1 if files == "*.execution-trace.json" else 2
    assert replay["summary"]["matched_ops"] == 3 * steps
    assert "assumed" not in [note["kind"] for note in replay["notes"]]


def test_a_group_that_is_made_while_recording_is_known(job, commreplay):
    groups = commreplay.json("inspect", job("group_made_while_recording"))["groups"]
    assert sorted((group["ranks"], group["calls"]) for group in groups) == [
        ([0, 1, 2], 1),
        ([1, 2], 2),
    ]


def test_recordings_begin_and_end_while_another_thread_makes_calls(job, commreplay):
    assert counts(commreplay, job("another_thread_makes_calls"))["all_reduce"] == 2


@pytest.mark.parametrize("name", ["every_collective", "every_collective_without_hooks"])
def test_every_collective(job, commreplay, name):
    traces = job(name)
    once = ["broadcast", "reduce", "reduce_scatter", "gather", "scatter", "all_to_all"]
    assert counts(commreplay, traces) == {**dict.fromkeys(once, 2), "all_gather": 4, "barrier": 4}
    assert "profile_of_other_steps" not in [n["code"] for n in commreplay.replay(traces)["notes"]]


@pytest.mark.parametrize(
    "name", ["data_parallel", "profile_alone", "whole_body", "documented_without_capture"]
)
def test_the_folder_replays_with_its_times(job, commreplay, name):
    assert commreplay.replay(job(name))["summary"]["recorded"]["step_us"] > 0


@pytest.mark.parametrize("name", ["compiled", "call_in_flight_at_the_end"])
def test_only_the_chosen_steps_are_recorded(job, commreplay, name):
    assert counts(commreplay, job(name)) == {"all_reduce": 2}


def test_a_call_in_flight_at_the_end_has_its_time(job, commreplay):
    notes = commreplay.json("check", job("call_in_flight_at_the_end"))["notes"]
    assert "kernels_missing" not in [note["code"] for note in notes]
    profile = json.loads((job("call_in_flight_at_the_end") / "rank-0.profile.json").read_text())
    spans = [event for event in profile["traceEvents"] if event.get("name") == "gloo:all_reduce"]
    assert [span["args"].get("finished", True) for span in spans] == [True, True]


def test_a_job_that_fails_keeps_its_exception_and_what_was_recorded(job, commreplay):
    traces = job("body_raises", "ends after 1 of 2 steps: the job failed")
    assert counts(commreplay, traces) == {"all_reduce": 1}


def test_the_hooks_need_no_private_kernels(job, commreplay):
    if job("only_hooks_work", "are not added").with_name("no-hooks").exists():
        pytest.skip("this release has no hooks")
    traces = job("only_hooks_work", "reduce ops and splits are not added")
    assert [group["calls"] for group in commreplay.json("inspect", traces)["groups"]] == [2, 2]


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


def header(traces, rank=0):
    with (traces / f"rank-{rank}.profile.json").open() as file:
        return json.load(file)["commreplay_capture"]


def seen(traces, rank=0):
    return json.loads((traces.parent / f"seen-{rank}.json").read_text())


def step_range(entry):
    return range(entry["first"], entry["first"] + entry["count"])


@pytest.mark.parametrize(
    ("name", "cycle", "trace", "profile", "timed", "calls"),
    [
        ("long_job", 1, range(4, 5), range(5, 8), range(9, 49), 12),
        ("short_loop", 1, range(4, 5), range(5, 8), range(2, 4), 12),
        ("accumulates_2", 2, range(8, 10), range(10, 14), range(16, 56), 2),
        ("accumulates_4", 4, range(8, 12), range(12, 20), range(24, 64), 2),
        ("accumulates_12_from_the_middle", 12, range(46, 58), range(58, 82), range(94, 142), 2),
        ("accumulates_within_a_step", 1, range(4, 5), range(5, 8), range(9, 49), 3),
        ("accumulates_without_an_optimizer", 3, range(9, 12), range(12, 18), range(21, 63), 2),
        ("accumulates_as_given", 5, range(10, 15), range(15, 25), range(30, 70), 10),
        ("loss_scaler_skips_updates", 1, range(8, 9), range(9, 12), range(13, 53), 3),
    ],
)
def test_each_recorder_and_the_clock_have_their_own_steps(
    job, commreplay, name, cycle, trace, profile, timed, calls
):
    traces = job(name)
    assert len(list(traces.iterdir())) == 4
    assert counts(commreplay, traces) == {"all_reduce": calls}
    for rank in range(2):
        facts, steps = header(traces, rank), seen(traces, rank)
        assert step_range(facts["execution_trace"]) == trace
        assert step_range(facts["profile"]) == profile
        timing = facts["timed_steps"]
        assert timing["cycle"] == cycle
        assert len(timing["host_us"]) == timed.stop - timing["first_step"]
        # On a busy host, an early step can be taken for warm-up.
        assert timing["first_step"] == timed.start or name == "short_loop"
        for number, length in enumerate(timing["host_us"], timing["first_step"]):
            step = steps[number]
            assert not step["hooked"]
            assert step["end"] - step["start"] - 100 <= 1000 * length
            assert 1000 * length <= step["resumed"] - steps[number - 1]["end"] + 100


def test_the_timed_steps_reach_a_replay_from_an_archive(job, commreplay, tmp_path):
    traces = job("mostly_computes")
    archive = shutil.make_archive(tmp_path / "traces", "gztar", traces)
    own = commreplay.replay(archive)["summary"]["job"]
    assert own["basis"] == "measured"
    lengths = [us for rank in range(2) for us in header(traces, rank)["timed_steps"]["host_us"]]
    assert min(lengths) <= own["stated_step_us"] <= sum(lengths) / len(lengths) + 0.01


def test_the_header_has_nccls_settings_and_no_secret(job):
    environment = header(job("compiled_optimizer"))["environment"]
    assert environment["NCCL_ALGO"] == "Ring"
    assert re.fullmatch(r"\(hidden:\w{4}\)", environment["NCCL_TOPO_FILE"])
    assert environment["PyTorch"].startswith("2.") and "canary" not in str(environment)


def test_stacks_give_a_call_its_function(job, commreplay):
    analysis = commreplay.json("inspect", job("with_stacks"))["analysis"]["recorded"]
    (origin,) = analysis["breakdown"]["origins"]
    assert re.search(r"scenarios\.py\(\d+\): reduce_once$", origin["name"])


def test_a_compiled_optimizer_is_compiled_once(job):
    assert header(job("compiled_optimizer"))["timed_steps"]["cycle"] == 1


def test_the_files_are_there_after_the_last_profiled_step(job):
    assert [step["files"] for step in seen(job("long_job"))[6:9]] == [0, 2, 2]


def test_steps_that_still_warm_up_are_not_timed(job):
    assert header(job("slow_warm_up"))["timed_steps"] is None


def test_a_short_loop_that_accumulates_gets_a_whole_cycle(job, commreplay):
    traces = job("accumulates_in_a_short_loop", "accumulates gradients over 4 steps")
    assert step_range(header(traces)["profile"]) == range(4, 8)
    assert counts(commreplay, traces)["all_reduce"] == 1
    commreplay.replay(traces)


def test_sizes_are_those_of_the_profiled_steps(job, commreplay):
    traces = job("sizes_change")
    for rank in commreplay.json("inspect", traces)["ranks"]:
        inputs = json.loads((traces.parent / f"inputs-{rank['rank']}.json").read_text())
        assert rank["ops"]["all_to_all"]["in_elements"] == sum(inputs[5 * 5 :])
    notes = commreplay.replay(traces)["notes"]
    assert not {note["kind"] for note in notes} & {"assumed", "trimmed", "not_replayed"}


def test_the_device_is_timed_without_waiting_for_it(job):
    job("device_timing")


def test_a_kill_leaves_the_old_recording_the_new_or_a_refusal(job, commreplay):
    outcomes = []
    for folder in sorted(job("replaces_an_earlier_recording").parent.glob("kill-*")):
        with (folder / "rank-0.execution-trace.json").open() as file:
            trace = json.load(file)["commreplay_capture"]
        if trace["recording"] == header(folder)["recording"]:
            outcomes.append(counts(commreplay, folder)["all_reduce"])
        else:
            assert "two jobs or recordings are mixed" in commreplay.refusal("inspect", folder)
            assert counts(commreplay, folder / ".commreplay-earlier") == {"all_reduce": 2}
            outcomes.append("refused")
    assert list(dict.fromkeys(outcomes)) == [2, "refused", 3]


def test_ranks_of_two_recordings_are_refused(job, commreplay, tmp_path):
    traces = job("recorded_twice")
    assert len(list(traces.iterdir())) == 4
    for file in [*traces.glob("rank-0.*"), *traces.parent.glob("first/rank-1.*")]:
        shutil.copy(file, tmp_path)
    assert "not written by the same capture" in commreplay.refusal("inspect", tmp_path)


def test_failed_attempts_leave_the_earlier_recording(job, commreplay):
    traces = job("failed_attempts", "the earlier recording is kept")
    assert counts(commreplay, traces) == {"all_reduce": 2}
    assert counts(commreplay, traces / ".commreplay-cut-short") == {"all_reduce": 1}


def test_a_job_that_fails_while_accumulating_leaves_the_earlier_recording(job, commreplay):
    traces = job("fails_while_accumulating", "the earlier recording is kept")
    assert counts(commreplay, traces) == {"all_reduce": 2}


def test_a_profile_of_part_of_a_cycle_is_doubted(job, commreplay):
    traces = job("ends_inside_a_cycle", "accumulates gradients over 8 steps")
    assert "partial_cycle" in {note["code"] for note in commreplay.json("inspect", traces)["notes"]}


def test_a_job_that_never_steps_its_optimizer_gets_its_files_in_time(job):
    assert [step["files"] for step in seen(job("never_updates"))[6:9]] == [0, 2, 2]
