"""The arithmetic of the fidelity lab."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

lab = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[3] / "tools/benchmarks/fidelity_table.py"))
)


def case(real, replayed):
    return lab.Case("job", 1000, real, {"Replay": replayed})


def test_the_error_is_against_the_median_run():
    assert case([90, 100, 500], 104).error("Replay") == pytest.approx(0.04)
    assert "| 100 (90 to 500) | 104 (+4.0%) |" in lab.table([case([90, 100, 500], 104)])


def test_only_runs_that_do_not_overlap_have_an_order():
    cases = [case([100, 110], 108), case([105, 115], 104), case([116, 120], 106)]
    assert lab.ordering(cases, "Replay") == (1, 2)


@pytest.mark.parametrize(
    ("replayed", "met"),
    [
        ((100, 103, 327), True),
        ((100, 103, 333), False),  # One case is beyond 10%.
        ((100, 109, 321), False),  # The median is beyond 5%.
        ((102, 101, 300), False),  # Two have changed places.
    ],
)
def test_each_target_counts(replayed, met):
    cases = [case([real], ms) for real, ms in zip((100, 102, 300), replayed)]
    assert lab.meets_targets(cases) is met
