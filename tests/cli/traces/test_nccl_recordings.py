"""Real recordings of PyTorch on NCCL. What they hold follows from the example every_call.py."""

import pytest

RANKS = 3


@pytest.fixture
def recordings(root):
    return root / "tests/fixtures/recorded-on-nccl"


def calls_of_a_step(rank):
    """For each kind, the count of calls and the bytes of their inputs."""
    uneven = sum(100 * rank + 7 * peer for peer in range(RANKS))
    return {
        "all_reduce": (4, 4 * 1000 + 2 * 1001 + 4 * (4000 + 4001) + 4 * 4002),
        "broadcast": (1, 8 * 1002) if rank == 0 else (2, 8 * 1002 + 4 * 4003),
        "reduce": (1, 2 * 1003),
        "all_gather": (2, 4 * (1004 + 2000)),
        "reduce_scatter": (2, 4 * RANKS * (1005 + 2001)),
        "all_to_all": (3, 4 * (RANKS * 1006 + uneven + RANKS * 2002)),
        "gather": (1, 4 * 2003),
        "scatter": (1, 4 * RANKS * 2004 if rank == 1 else 0),
        "send": (2, 4 * (3000 + 3001)) if rank == 0 else (1, 4 * 3001),
        "recv": (2 if rank == RANKS - 1 else 1, 0),
        "barrier": (1, 0),
    }


def totals(document, rank):
    ops = document["ranks"][rank]["ops"]
    return {kind: (op["count"], op["in_bytes"]) for kind, op in ops.items()}


def times(steps, calls):
    return {kind: (steps * count, steps * size) for kind, (count, size) in calls.items()}


@pytest.mark.parametrize("files", ["*", "*.profile.*", "*.execution-trace.*"])
def test_either_trace_gives_every_call(commreplay, recordings, files):
    document = commreplay.json("inspect", *recordings.glob(f"every-call-3/traces/{files}"))
    assert [group["ranks"] for group in document["groups"]] == [[0, 1, 2], [1, 2]]
    for rank in range(RANKS):
        assert totals(document, rank) == times(2, calls_of_a_step(rank))


@pytest.mark.parametrize(
    ("part", "shown_otherwise"),
    [
        ("dumps", {"barrier"}),
        # NCCL sees PyTorch's gather and scatter as messages, and its barrier as an all-reduce.
        ("logs", {"barrier", "scatter", "gather", "send", "recv", "all_reduce"}),
    ],
)
def test_dumps_and_logs_agree_with_the_traces(commreplay, recordings, part, shown_otherwise):
    document = commreplay.json("inspect", recordings / "every-call-3" / part)
    for rank in range(RANKS):
        found = totals(document, rank)
        for kind, expected in times(4, calls_of_a_step(rank)).items():
            assert kind in shown_otherwise or found[kind] == expected, kind


@pytest.mark.parametrize("part", ["traces", "dumps", "logs"])
def test_each_replays_with_the_right_data(commreplay, recordings, on_mocks, part):
    flags = ("--backend", "nccl", "--pace", "asap")
    commreplay.replay(recordings / "every-call-3" / part, *flags, env=on_mocks)


@pytest.mark.parametrize("job", ["ddp-1", "every-call-3/traces"])
def test_the_graph_gives_back_the_recorded_step(commreplay, recordings, job):
    summary = commreplay.json("predict", recordings / job)["summary"]
    assert summary["predicted"]["step_us"] == pytest.approx(
        summary["recorded"]["step_us"], rel=0.02
    )


def test_the_hosts_wait_at_the_barrier_is_no_host_work(commreplay, recordings):
    traces = recordings / "every-call-3/traces"
    summary = commreplay.json("predict", traces, "--transfer-scale", 0.25)["summary"]
    assert summary["predicted"]["step_us"] < 0.4 * summary["recorded"]["step_us"]
