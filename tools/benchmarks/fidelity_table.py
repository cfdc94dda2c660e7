"""The figures of the fidelity lab, and what they add up to."""

from __future__ import annotations

import itertools
import statistics
from dataclasses import dataclass, field


@dataclass
class Case:
    """One workload at one speed. Times are a step's, in milliseconds."""

    workload: str
    mbit_per_second: int
    # One for each run.
    real: list[float] = field(default_factory=list)
    # Of the real step, by column.
    estimates: dict[str, float] = field(default_factory=dict)

    def error(self, estimate: str) -> float:
        return self.estimates[estimate] / statistics.median(self.real) - 1


def ordering(cases: list[Case], estimate: str) -> tuple[int, int]:
    """Of the pairs whose real runs do not overlap: how many the estimate orders alike, and all."""
    pairs = [(a, b) for a, b in itertools.permutations(cases, 2) if max(a.real) < min(b.real)]
    return sum(a.estimates[estimate] < b.estimates[estimate] for a, b in pairs), len(pairs)


def markdown(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def table(cases: list[Case]) -> str:
    names = list(cases[0].estimates)
    rows = [["Workload", "Mbit/s", "Real step, ms (range)", *names]]
    for case in cases:
        real = f"{statistics.median(case.real):.0f} ({min(case.real):.0f} to {max(case.real):.0f})"
        cells = [f"{ms:.0f} ({case.error(name):+.1%})" for name, ms in case.estimates.items()]
        rows.append([case.workload, str(case.mbit_per_second), real, *cells])
    errors = [[abs(case.error(name)) for case in cases] for name in names]
    rows.append(["Median error", "", "", *(f"{statistics.median(e):.1%}" for e in errors)])
    rows.append(["Worst error", "", "", *(f"{max(e):.1%}" for e in errors)])
    orders = ("{} of {}".format(*ordering(cases, name)) for name in names)
    rows.append(["Pairs in order", "", "", *orders])
    return markdown(rows)


def meets_targets(cases: list[Case]) -> bool:
    """The replay is within 10% in every case and 5% at the median, and keeps the order."""
    errors = [abs(case.error("Replay")) for case in cases]
    alike, pairs = ordering(cases, "Replay")
    return max(errors) <= 0.10 and statistics.median(errors) <= 0.05 and alike == pairs
