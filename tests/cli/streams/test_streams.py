"""Predictions for other networks, against the simulator of CUDA streams."""

import json

import pytest
from conftest import PROGRAM
from stream_check import SCALES, errors_of, predicted_steps
from stream_profile import MODES, write_profiles
from stream_programs import BACKWARD_THREAD, DRIVER_QUEUE_DEPTH, MAIN, MAIN_THREAD, RELAY, Program
from stream_simulator import Job

SIDE = 24


def kernel(length, stream=MAIN, host_work=10):
    return ("kernel", stream, length, host_work, None)


def call(transfer, stream=MAIN, work=None):
    return ("call", stream, 0, transfer, work)


def job_of(step, depth=DRIVER_QUEUE_DEPTH, blocking_wait=False, **options):
    return Job(Program(0, [[0, 1]], step, 3, [depth] * 2, blocking_wait, False, **options))


def prefetch(layer):
    return [
        ("wait_event", MAIN, layer),
        kernel(50),
        ("wait_stream", SIDE, MAIN),
        call(600, SIDE),
        ("record", SIDE, (layer + 1) % 3, False),
        kernel(1500),
    ]


def bucket(work):
    return [kernel(1000), call(500, work=work)]


PATTERNS = {
    "full_queue": dict(step=[kernel(2000), call(2000), kernel(2000)] * 2, depth=4),
    "full_queue_before_a_side_stream": dict(
        step=[call(3000), *[kernel(50)] * 12, kernel(6000, SIDE), ("sync_device",)], depth=8
    ),
    "queue_that_only_a_slow_network_fills": dict(
        step=[call(8000), *[kernel(5, host_work=2)] * 1200, kernel(20000, SIDE), ("sync_device",)]
    ),
    "blocking_wait": dict(
        step=[kernel(500), call(3000, work=1), ("wait_work", MAIN, 1, True), ("work", 2000)],
        blocking_wait=True,
    ),
    "blocking_wait_that_never_had_to": dict(
        step=[call(1500, work=1), ("work", 2000), ("wait_work", MAIN, 1, True), ("work", 3000)],
        blocking_wait=True,
    ),
    "polls_after_the_wait_record": dict(
        step=[call(3000, work=1), ("wait_work", MAIN, 1, True), call(1500, work=2), ("work", 2000),
              ("wait_work", MAIN, 2, True), ("work", 3000)],
        blocking_wait=True, polls_after_record=True,
    ),
    "single_queries_are_no_wait": dict(
        step=[call(1000), ("record", MAIN, 1, False), *[("work", 600), ("query_event", 1)] * 5,
              ("work", 3000)]
    ),
    "sync_on_a_thread_that_launches_nothing": dict(
        step=[call(8000), ("hand_over", BACKWARD_THREAD), ("sync_device",),
              ("hand_over", MAIN_THREAD), ("work", 3000)]
    ),
    "polled_event": dict(
        step=[call(3000), ("record", MAIN, 1, False), ("poll_event", 1), ("work", 3000)]
    ),
    "prefetch": dict(step=prefetch(0) + prefetch(1) + prefetch(2)),
    "gradient_buckets": dict(
        step=[*bucket(1), *bucket(2), kernel(1000), ("wait_work", MAIN, 1, False), kernel(1000),
              ("wait_work", MAIN, 2, False), kernel(2000)]
    ),
    "wait_on_another_thread": dict(
        step=[kernel(100), ("hand_over", BACKWARD_THREAD), *bucket(1), kernel(1000),
              ("wait_work", MAIN, 1, True), ("hand_over", MAIN_THREAD), kernel(3000)]
    ),
    "wait_through_an_idle_stream": dict(
        step=[kernel(100), ("wait_stream", SIDE, MAIN), call(1000, SIDE),
              ("wait_stream", RELAY, SIDE), kernel(2000), ("wait_stream", MAIN, RELAY),
              kernel(3000)]
    ),
}  # fmt: skip


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_common_pattern_is_right_whatever_the_profile_names(pattern, tmp_path):
    job = job_of(**PATTERNS[pattern])
    truths = {scale: Job(job.program, scale).steps() for scale in SCALES}
    for mode in MODES:
        write_profiles(job, mode, tmp_path / mode)
        for scale, truth in truths.items():
            steps = predicted_steps(PROGRAM, tmp_path / mode, scale)
            assert steps == pytest.approx(truth, rel=0.01), f"{mode} at {scale}"


def without_overhead(events):
    return [event for event in events if event["cat"] != "overhead"]


def without_queries(events):
    return [event for event in events if event["name"] != "cudaEventQuery"]


def without_source_streams(events):
    """The Cuspy collector names the record of an event, but not its stream."""
    for event in events:
        if "wait_on_stream" in event["args"]:
            event["args"]["wait_on_stream"] = -1
    return events


@pytest.mark.parametrize(
    ("pattern", "edit"),
    [
        ("full_queue", without_overhead),
        ("blocking_wait", without_queries),
        ("prefetch", without_source_streams),
        ("gradient_buckets", without_source_streams),
    ],
)
def test_a_profiler_that_writes_less(pattern, edit, tmp_path):
    job = job_of(**PATTERNS[pattern])
    write_profiles(job, "dropped", tmp_path / "traces")
    for file in (tmp_path / "traces").iterdir():
        profile = json.loads(file.read_text())
        file.write_text(json.dumps({**profile, "traceEvents": edit(profile["traceEvents"])}))
    for scale in SCALES:
        steps = predicted_steps(PROGRAM, tmp_path / "traces", scale)
        assert steps == pytest.approx(Job(job.program, scale).steps(), rel=0.01)


@pytest.mark.parametrize("after_record", [False, True])
def test_a_wait_that_sleeps_is_right_to_within_one_sleep(after_record, tmp_path):
    job = job_of(**PATTERNS["blocking_wait"], poll_sleep=1000, polls_after_record=after_record)
    write_profiles(job, "none", tmp_path / "traces")
    for scale in SCALES:
        steps = predicted_steps(PROGRAM, tmp_path / "traces", scale)
        assert steps == pytest.approx(Job(job.program, scale).steps(), abs=1000)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_is_right_where_its_waits_are_named(seed):
    errors = errors_of(PROGRAM, ["resolved", "marked"], seed)
    assert errors == pytest.approx({"resolved": 0, "marked": 0}, abs=0.01)


@pytest.mark.parametrize(
    ("step", "mode", "notes"),
    [
        (PATTERNS["prefetch"]["step"], "resolved", {}),
        (PATTERNS["prefetch"]["step"], "marked", {}),
        (PATTERNS["prefetch"]["step"], "unnamed", {"stream_waits_unknown": "warning"}),
        (
            [*bucket(1), ("wait_work", MAIN, 1, False), kernel(500)],
            "unnamed",
            {"stream_waits_inferred": "info"},
        ),
    ],
)
def test_only_a_guess_that_no_stall_confirms_is_a_warning(commreplay, tmp_path, step, mode, notes):
    write_profiles(job_of(step), mode, tmp_path / "traces")
    said = commreplay.json("check", tmp_path / "traces")["notes"]
    assert {n["code"]: n["severity"] for n in said if n["code"].startswith("stream_")} == notes
