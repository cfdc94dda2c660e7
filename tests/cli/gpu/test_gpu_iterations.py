"""Graphs, priorities, loads and timers, through the whole program on the mocks."""

from pathlib import Path

import pytest


def timers(result):
    return {rank["device_backend"]["call_timer"] for rank in result["ranks"]}


def codes(result):
    return [note["code"] for note in result["notes"]]


@pytest.mark.parametrize("pace", ["recorded", "asap", "timestamps", "isolated"])
def test_every_pace_runs_as_a_graph(commreplay, sample, on_mocks, pace):
    args = ("--backend", "nccl", "--cuda-graph", "--pace", pace)
    result = commreplay.replay(sample, *args, env=on_mocks)
    assert result["summary"]["matched_ops"] == 9
    assert timers(result) == {"events"}
    if pace == "recorded":
        # No network makes a step shorter than the compute of its slower rank.
        assert result["summary"]["replayed"]["step_us"] >= 2000 + 3 * 1350 + 400


def test_everything_at_once_on_the_oldest_driver(commreplay, sample, on_mocks):
    args = ("--backend", "nccl", "--cuda-graph", "--gaps", "load", "--stream-priority", "high")
    env = {**on_mocks, "MOCK_CUDA_VERSION": "11030"}
    result = commreplay.replay(sample, *args, env=env)
    assert codes(result).count("gaps_as_loads") == 1
    assert "option_ineffective" in codes(result)


def test_sends_and_receives_run_in_a_graph(commreplay, root, on_mocks):
    args = ("--backend", "nccl", "--cuda-graph")
    result = commreplay.replay(root / "sample_traces" / "pipeline-3", *args, env=on_mocks)
    assert result["summary"]["matched_ops"] > 0


def test_cupti_is_taken_where_it_is_found(commreplay, sample, on_mocks):
    home = Path(on_mocks["LD_LIBRARY_PATH"]).parent / "cupti"
    if not home.is_dir():
        pytest.skip("the mock of CUPTI needs cupti.h")
    env = {**on_mocks, "CUDA_HOME": str(home)}
    assert timers(commreplay.replay(sample, "--backend", "nccl", env=env)) == {"cupti"}
    args = ("--backend", "nccl", "--call-timing", "events")
    assert timers(commreplay.replay(sample, *args, env=env)) == {"events"}


@pytest.mark.parametrize("how", [("mpi",), ("nccl",), ("nccl", "--cuda-graph")])
def test_untimed_calls_leave_only_the_steps(commreplay, sample, on_mocks, how):
    result = commreplay.replay(sample, "--backend", *how, "--call-timing", "off", env=on_mocks)
    replayed = result["summary"]["replayed"]
    assert replayed["transfer_us"] is None
    assert replayed["step_us"] >= 2000 + 3 * 1350 + 400
