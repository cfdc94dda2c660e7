"""The recordings in sample_traces."""

import gzip
import re

import pytest

CALLS = {"ddp-2": 12, "fsdp-2": 27, "tensor-data-4": 33, "pipeline-3": 48, "experts-4": 15}


@pytest.mark.parametrize("name", CALLS)
def test_checks_and_replays_with_nothing_assumed(commreplay, root, name):
    sample = root / "sample_traces" / name
    commreplay.run("check", sample)
    document = commreplay.replay(sample)
    assert document["summary"]["matched_ops"] == CALLS[name]
    assert document["summary"]["recorded"]["step_us"] > 0
    assert {note["kind"] for note in document["notes"]}.isdisjoint({"assumed", "inferred"})


def test_a_gloo_reduce_scatter_runs_as_an_all_reduce_but_counts_as_itself(commreplay, root):
    sample = root / "sample_traces" / "fsdp-2"
    assert set(commreplay.json("inspect", sample)["ranks"][0]["ops"]) == {
        "all_gather",
        "reduce_scatter",
    }
    notes = commreplay.replay(sample)["notes"]
    assert any(note["code"] == "call_lowered" for note in notes)


def test_they_are_small_and_hold_no_paths(root):
    files = list((root / "sample_traces").glob("*/*.gz"))
    assert 0 < sum(file.stat().st_size for file in files) < 3_000_000
    for file in files:
        assert not re.search(rb'"/\w+/', gzip.decompress(file.read_bytes())), file
