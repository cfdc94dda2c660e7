"""The arithmetic of the fidelity lab."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

lab = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[3] / "tools/benchmarks/fidelity_table.py"))
)


def case(real, replayed):
    return lab.Case("job", 1000, real, {"replay": replayed})


def test_each_capture_is_compared_with_its_own_round():
    drifting = case([100, 200, 500], [102, 190, 520])
    assert drifting.error("replay") == pytest.approx(0.02)
    text = lab.report([drifting])
    assert "| job | 1000 | 200 (100 to 500) | +2.0% |" in text
    assert "| replay | 2.0% | 2.0% | 0 of 0 | 4.0%, 5.0% | met |" in text


def test_a_ranking_is_real_if_every_round_has_it():
    cases = [case([100, 110], [108] * 2), case([105, 109], [104] * 2), case([106, 120], [106] * 2)]
    assert lab.ranking(cases, "replay") == (1, 2)


@pytest.mark.parametrize(
    ("replayed", "met"),
    [
        ((100, 103, 321), True),
        ((100, 103, 327), False),  # One case is beyond 8%.
        ((100, 106, 312), False),  # The median is beyond 3%.
        ((102, 101, 300), False),  # Two have changed places.
    ],
)
def test_each_target_counts(replayed, met):
    cases = [case([real], [ms]) for real, ms in zip((100, 102, 300), replayed)]
    assert lab.meets_targets(cases, "replay") is met
