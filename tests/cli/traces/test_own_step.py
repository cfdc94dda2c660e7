"""The job's own step. The truth is the same program, written with a host that nothing slows."""

import json

import pytest
from profiles import Profile, write_job

KERNELS, KERNEL_US, TRANSFER_US = 100, 40, 1000
TRUE_HOST_US, RECORDED_HOST_US = 45, 80


def training(host_us, transfer_us=TRANSFER_US):
    def program(profile):
        for number in range(1, 5):
            start = profile.host
            for _ in range(2):
                for _ in range(KERNELS):
                    profile.kernel(KERNEL_US, host_us)
                profile.all_reduce(transfer_us)
            profile.synchronise()
            profile.annotate(f"ProfilerStep#{number}", start)

    return program


@pytest.fixture
def recording(tmp_path):
    return write_job(tmp_path / "recording", training(RECORDED_HOST_US))


def true_step(host_us, transfer_us=TRANSFER_US):
    profile = Profile(0)
    training(host_us, transfer_us)(profile)
    return profile.host / 4


GIVEN = ("--step-time", f"{true_step(TRUE_HOST_US)}us")


def warnings(document):
    return {note["code"] for note in document["notes"] if note["severity"] == "warning"}


def test_without_the_true_step_the_answer_is_a_pair_of_bounds(commreplay, recording):
    document = commreplay.json("predict", recording)
    summary, job = document["summary"], document["summary"]["job"]
    low, high = true_step(0), true_step(RECORDED_HOST_US)
    assert job["basis"] == "bounds"
    assert job["step_us"] == pytest.approx({"low": low, "high": high}, 0.005)
    assert summary["predicted"]["step_us"] == pytest.approx(high, 0.005)
    assert job["headroom"] == pytest.approx(
        {"low": 1 - true_step(RECORDED_HOST_US, 0) / high, "high": 1 - true_step(0, 0) / low},
        abs=0.005,
    )
    assert warnings(document) == {"host_limits_recording"}
    text = commreplay.run("predict", recording).stdout
    assert "10.0 ms to 17.0 ms" in text and "--step-time" in text


def test_bounds_that_agree_are_one_figure(commreplay, tmp_path):
    recording = write_job(tmp_path / "recording", training(host_us=10))
    assert warnings(commreplay.json("predict", recording)) == set()
    assert " to 1" not in commreplay.run("predict", recording).stdout


@pytest.mark.parametrize("scale", [0.1, 0.5, 1, 4])
def test_a_given_step_predicts_the_job_on_another_network(commreplay, recording, scale):
    document = commreplay.json("predict", recording, *GIVEN, "--transfer-scale", scale)
    summary, step = document["summary"], true_step(TRUE_HOST_US)
    assert summary["predicted"]["step_us"] == pytest.approx(
        true_step(TRUE_HOST_US, scale * TRANSFER_US), 0.01
    )
    assert summary["job"]["basis"] == "given"
    assert summary["job"]["step_us"] == pytest.approx({"low": step, "high": step}, 0.001)
    assert summary["recorded"]["step_us"] == pytest.approx(true_step(RECORDED_HOST_US))
    assert warnings(document) == set()


def test_gaps_are_cut_where_the_recorded_events_lie(commreplay, tmp_path):
    def loading_data(host_us, transfer_us):
        def program(profile):
            for number in range(1, 4):
                start = profile.host
                profile.all_reduce(transfer_us)
                profile.operator(5000)
                profile.synchronise()
                for _ in range(1000):
                    profile.operator(host_us)
                profile.annotate(f"ProfilerStep#{number}", start)

        return program

    recording = write_job(tmp_path / "recording", loading_data(10, 4500))
    # The wait for data still hides a transfer of 4.5 ms, and 1 ms of one of 6.
    given = ("predict", recording, "--step-time", "9ms", "--transfer-scale")
    steps = [commreplay.json(*given, s)["summary"]["predicted"]["step_us"] for s in (0.1, 4 / 3)]
    assert steps == pytest.approx([9000, 10000], 0.005)


@pytest.mark.parametrize(("time", "taken"), [("2 ms", true_step(0)), ("1s", true_step(80))])
def test_a_step_out_of_reach_is_not_taken(commreplay, recording, time, taken):
    document = commreplay.json("predict", recording, "--step-time", time)
    assert document["summary"]["predicted"]["step_us"] == pytest.approx(taken, 0.005)
    assert warnings(document) == {"own_step_missed"}


@pytest.mark.parametrize("time", ["33.4", "0ms", "-1ms", "fast", "inf", "1000h"])
def test_a_step_time_needs_a_unit_and_a_length(commreplay, recording, time):
    assert "--step-time" in commreplay.refusal("predict", recording, f"--step-time={time}")


def test_a_step_time_needs_a_profile(commreplay, root):
    traces = (root / "sample_traces/ddp-2").glob("*.execution-trace.json.gz")
    assert "profiles" in commreplay.refusal("check", *traces, *GIVEN)


def test_the_step_is_fitted_before_the_job_is_changed(commreplay, recording):
    changed = commreplay.json("predict", recording, *GIVEN, "--world-size", 1)
    assert changed["summary"]["predicted"]["step_us"] == pytest.approx(
        true_step(TRUE_HOST_US, 0), 0.01
    )
    assert changed["summary"]["job"]["step_us"]["high"] == pytest.approx(
        true_step(TRUE_HOST_US), 0.001
    )


@pytest.mark.parametrize("flags", [(), GIVEN, (*GIVEN, "--world-size", 1), ("--steps", "2-3")])
def test_a_workload_file_keeps_the_basis(commreplay, recording, flags):
    commreplay.run("convert", recording, *flags, "-o", "job.workload")
    direct = commreplay.json("predict", recording, *flags)
    assert commreplay.json("predict", "job.workload")["summary"] == direct["summary"]


def test_a_chakra_export_has_the_gaps_of_the_job(commreplay, recording):
    for folder, flags in [("recorded", ()), ("job", GIVEN)]:
        commreplay.run("convert", recording, *flags, "--format", "chakra", "-o", folder)
    recorded, job = (
        (commreplay.folder / f / "trace.0.et").read_bytes() for f in ("recorded", "job")
    )
    assert recorded != job


def test_a_replay_runs_the_job_if_its_step_is_known_and_else_the_recording(commreplay, tmp_path):
    def program(profile):
        profile.operator(300_000)
        profile.all_reduce(100)
        profile.synchronise()
        profile.annotate("ProfilerStep#1", 0)

    recording = write_job(tmp_path / "recording", program)
    as_recorded = commreplay.replay(recording)
    job = commreplay.replay(recording, "--step-time", "1ms")
    assert as_recorded["summary"]["job"]["basis"] == "bounds"
    assert "host_limits_recording" in warnings(as_recorded)
    assert job["summary"]["job"]["step_us"]["high"] == pytest.approx(1000, 0.001)
    # A replay cannot be shorter than its gaps.
    assert (
        job["summary"]["replayed"]["step_us"]
        < 300_000
        < as_recorded["summary"]["replayed"]["step_us"]
    )

    quick = ("--backend", "mpi", "--iterations", 1, "--warmup", 0, "--rounds", 1)
    regress = commreplay.json("regress", recording, "--candidate", "A=1", *quick)
    assert all(trial["measurement"]["step_us"] < 300_000 for trial in regress["trials"])


def test_a_graph_that_misses_its_recording_gives_no_headline(commreplay, tmp_path):
    def program(profile):
        # No call can end this far apart on its members.
        profile.all_reduce(100 + 800 * profile.rank)
        profile.synchronise()
        profile.annotate("ProfilerStep#1", 0)

    recording = write_job(tmp_path / "recording", program)
    for flags in [(), ("--world-size", 4, "--cluster", "cluster.json"), ("--step-time", "0.2ms")]:
        link = {"latency_us": 1, "gigabytes_per_second": 1}
        cluster = {"nodes": 1, "gpus_per_node": 4, "within_node": link}
        (commreplay.folder / "cluster.json").write_text(json.dumps(cluster))
        document = commreplay.json("predict", recording, *flags)
        summary = document["summary"]
        assert "model_misses_recording" in warnings(document)
        assert summary["predicted"]["step_us"] is None
        assert (
            summary["job"]["step_us"] == summary["job"]["headroom"] == {"low": None, "high": None}
        )
    assert "No tuning" not in commreplay.run("predict", recording).stdout


def test_a_calibration_brings_its_warnings(commreplay, recording):
    commreplay.replay(recording, "--pace", "isolated", "-o", "measured")
    document = commreplay.json("predict", recording, "--calibration", "measured/result.json")
    assert "gpu_job_on_cpus" in warnings(document)
    assert "pace_without_compute" not in warnings(document)


def test_an_inferred_rank_is_never_late(commreplay, tmp_path):
    recording = write_job(tmp_path / "recording", training(10), ranks=[0], world_size=3)
    replay = commreplay.replay(recording)
    assert {call["replayed"]["last_rank"] for call in replay["calls"]} <= {0, None}
    prediction = commreplay.json("predict", recording)
    assert {call["predicted"]["last_rank"] for call in prediction["calls"]} == {0}
    assert {stretch["rank"] for stretch in prediction["critical_path"]} == {0}


@pytest.mark.parametrize(
    ("job", "low", "high"),
    [("nanogpt-8", 33_400, 44_000), ("nanogpt-before-after/after", 60_000, 60_800)],
)
def test_real_gpu_jobs_lie_within_their_bounds(commreplay, corpus, job, low, high):
    """`low` is from the job's own logs, and `high` its recorded step."""
    step_us = commreplay.json("predict", corpus / "public" / job)["summary"]["job"]["step_us"]
    assert step_us == pytest.approx({"low": low, "high": high}, 0.02)


@pytest.mark.parametrize("steps", ["11", "12", "13", "11-13"])
def test_some_steps_of_a_host_that_runs_ahead_give_back_their_recording(commreplay, corpus, steps):
    summary = commreplay.json("predict", corpus / "public/nanogpt-8", "--steps", steps)["summary"]
    assert summary["predicted"]["step_us"] == pytest.approx(summary["recorded"]["step_us"], 0.02)


def test_a_cpu_step_that_recording_cannot_explain_is_doubted(commreplay, root):
    sample = root / "sample_traces/ddp-2"
    assert warnings(commreplay.json("predict", sample, "--step-time", "112ms")) == set()
    for time in ("70ms", "200ms"):
        document = commreplay.json("predict", sample, "--step-time", time)
        assert warnings(document) == {"own_step_unexplained"}
    assert commreplay.json("inspect", sample, "--step-time", "112ms")["own_step_us"] == 112_000
