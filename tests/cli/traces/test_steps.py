"""Where the steps of a trace are, and which of them make up its mean."""

import gzip
import re

import pytest
from profiles import write_job

BACKWARD = "autograd::engine::evaluate_function: MmBackward0"


def lengths(document):
    return {step["step"]: pytest.approx(step["recorded_us"], 0.01) for step in document["steps"]}


def codes(document):
    return {note["code"] for note in document["notes"]}


def accumulating(count, late_us=0):
    """Steps of 10 ms, of which every fourth adds an all-reduce of 8."""

    def program(profile):
        for number in range(1, count + 1):
            start = profile.host
            profile.kernel(9995, 10)
            if number % 4 == 0:
                profile.all_reduce(8000 + (late_us if (number, profile.rank) == (4, 0) else 0))
            profile.synchronise()
            profile.annotate(f"ProfilerStep#{number}", start)

    return program


def test_the_step_is_the_mean_of_all_even_those_without_calls(commreplay, tmp_path):
    job = write_job(tmp_path / "job", accumulating(10))
    document = commreplay.json("predict", job, "--transfer-scale", 10)
    assert list(lengths(document)) == list(range(1, 11))
    assert document["summary"]["recorded"]["step_us"] == pytest.approx(11_600)
    assert document["summary"]["predicted"]["step_us"] == pytest.approx(26_000)
    assert commreplay.json("inspect", job)["recorded"]["step_us"] == pytest.approx(11_600)
    replay = commreplay.replay(job)
    steps = [step["replayed_us"] for step in replay["steps"]]
    assert replay["summary"]["replayed"]["step_us"] == pytest.approx(sum(steps) / 10)


def test_the_remnant_of_a_step_that_the_profiler_leaves_is_none(commreplay, tmp_path):
    def program(profile):
        accumulating(4)(profile)
        start = profile.host
        profile.device += 5000
        profile.synchronise()
        profile.annotate("ProfilerStep#5", start)

    document = commreplay.json("predict", write_job(tmp_path / "job", program))
    assert list(lengths(document)) == [1, 2, 3, 4]


def test_a_first_cycle_that_waits_for_a_late_rank_is_left_out_whole(commreplay, tmp_path):
    job = write_job(tmp_path / "job", accumulating(12, 6000), start=lambda rank: 6000 * rank)
    summary = commreplay.json("predict", job)["summary"]
    assert summary["steps_left_out"] == [1, 2, 3, 4]
    assert (
        summary["recorded"]["step_us"] == summary["predicted"]["step_us"] == pytest.approx(12_000)
    )


@pytest.mark.parametrize(("steps", "reducing", "left_out"), [(8, 0, [1, 2, 3, 4]), (4, 1, [])])
def test_accumulation_counts_whole_among_other_calls(
    commreplay, tmp_path, steps, reducing, left_out
):
    def program(profile):
        for number in range(1, steps + 1):
            start = profile.host
            profile.kernel(8995, 10)
            profile.all_reduce(1000 + (1000 if (number, profile.rank) == (1, 0) else 0))
            for _ in range(8 if number % 4 == reducing else 0):
                profile.all_reduce(1000)
            profile.synchronise()
            profile.annotate(f"ProfilerStep#{number}", start)

    job = write_job(tmp_path / "job", program, start=lambda rank: 1000 * rank)
    summary = commreplay.json("predict", job)["summary"]
    assert summary["steps_left_out"] == left_out
    assert summary["predicted"]["step_us"] == pytest.approx(12_000, 0.02)


@pytest.mark.parametrize(("earlier_us", "left_out"), [(30_000, [1]), (50, [])])
def test_a_first_step_that_waits_for_earlier_work_is_left_out(
    commreplay, tmp_path, earlier_us, left_out
):
    def program(profile):
        profile.event("kernel", "gemm", -100, earlier_us + 100, stream=7, correlation=10**6)
        profile.device = earlier_us
        for number in range(1, 4):
            start = profile.host
            profile.kernel(9000, 10)
            profile.all_reduce(1000)
            profile.annotate(f"ProfilerStep#{number}", start)

    job = write_job(tmp_path / "job", program)
    summary = commreplay.json("predict", job)["summary"]
    assert summary["steps_left_out"] == left_out
    assert summary["recorded"]["step_us"] == pytest.approx(10_000, 0.005)
    # The host is far ahead, and the steps before the chosen one are no part of it.
    alone = commreplay.json("predict", job, "--steps", 3)["summary"]
    assert alone["recorded"]["step_us"] == pytest.approx(10_000)
    assert alone["predicted"]["step_us"] == pytest.approx(10_000, 0.005)


def update(profile, name, inner=None):
    start = profile.host
    profile.operator(100)
    if inner:
        update(profile, inner)
    profile.annotate(f"Optimizer.step#{name}.step", start)


@pytest.mark.parametrize("begins_late", [False, True])
def test_updates_end_steps_where_the_profiler_marked_none(commreplay, tmp_path, begins_late):
    def program(profile):
        for number in range(3):
            for _ in range(0 if begins_late and number == 0 else 20):
                profile.operator(400)
            profile.operator(690, BACKWARD)
            profile.all_reduce(1000)
            profile.synchronise()
            update(profile, "ZeroRedundancyOptimizer", inner="Adam")
            update(profile, "Muon")

    document = commreplay.json("predict", write_job(tmp_path / "job", program))
    assert lengths(document) == dict.fromkeys([1, 2] if begins_late else [1, 2, 3], 10_000)
    assert "steps_inferred" in codes(document)


@pytest.mark.parametrize("count", [1, 3])
def test_an_exchange_after_the_update_belongs_to_a_step(commreplay, tmp_path, count):
    def program(profile):
        for _ in range(count):
            profile.operator(9900, BACKWARD)
            update(profile, "Adam")
            profile.all_reduce(9995)
            profile.synchronise()

    job = write_job(tmp_path / "job", program)
    summary = commreplay.json("predict", job, "--transfer-scale", 4)["summary"]
    assert summary["predicted"]["step_us"] == pytest.approx(50_000, 0.001)


def test_ranks_that_began_an_update_apart_number_their_steps_alike(commreplay, tmp_path):
    def program(profile):
        for transfer_us in (995, 1995, 2995, 3995)[profile.rank :]:
            profile.operator(8900, BACKWARD)
            profile.all_reduce(transfer_us)
            profile.synchronise()
            update(profile, "Adam")

    job = write_job(tmp_path / "job", program, start=lambda rank: 10_000 * rank)
    assert lengths(commreplay.json("predict", job)) == {2: 11_000, 3: 12_000, 4: 13_000}


def test_updates_inside_the_backward_pass_end_no_step(commreplay, tmp_path):
    def program(profile):
        for _ in range(3):
            start = profile.host
            update(profile, "SGD")
            profile.event("cpu_op", BACKWARD, start - 1, profile.host - start + 1)
            profile.all_reduce(1000)

    document = commreplay.json("predict", write_job(tmp_path / "job", program))
    assert list(lengths(document)) == [None]
    assert "no_steps" in codes(document)


@pytest.mark.parametrize("name", ["execute_context_1(64)_generation_3(3)", "step[DECODE bs=4]"])
def test_a_servers_iterations_are_steps(commreplay, tmp_path, name):
    def program(profile):
        for _ in range(3):
            start = profile.host
            profile.all_reduce(995)
            profile.synchronise()
            profile.annotate(name, start)
            profile.operator(7000)

    document = commreplay.json("predict", write_job(tmp_path / "job", program))
    assert lengths(document) == dict.fromkeys([1, 2, 3], 1000)


@pytest.mark.parametrize("kind", ["profile", "execution-trace", "*"])
def test_the_updates_of_a_real_job_give_its_steps(commreplay, root, tmp_path, kind):
    (tmp_path / "job").mkdir()
    marked = sorted((root / "sample_traces/fsdp-2").glob(f"*.{kind}.json.gz"))
    for file in marked:
        text = re.sub(rb"ProfilerStep#", b"Iteration ", gzip.decompress(file.read_bytes()))
        (tmp_path / "job" / file.stem).write_bytes(text)
    calls = [commreplay.replay(*job, "--pace", "asap")["calls"] for job in (marked, ["job"])]
    assert [call["step"] - 4 for call in calls[0]] == [call["step"] for call in calls[1]]
