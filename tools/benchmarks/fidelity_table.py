"""The figures of the fidelity lab, and what they add up to."""

from __future__ import annotations

import itertools
import statistics
from dataclasses import dataclass, field

MEDIAN_TARGET = 0.03
WORST_TARGET = 0.08


@dataclass
class Case:
    """One job at one speed. Each list has a step's time, in milliseconds, for each round."""

    job: str
    mbit_per_second: int
    real: list[float] = field(default_factory=list)
    # By method.
    estimates: dict[str, list[float]] = field(default_factory=dict)

    def errors(self, method: str) -> list[float]:
        """Each capture is compared with the steps that ran beside it."""
        return [ms / real - 1 for ms, real in zip(self.estimates[method], self.real, strict=True)]

    def error(self, method: str) -> float:
        return statistics.median(self.errors(method))


def ranking(cases: list[Case], method: str) -> tuple[int, int]:
    """Of the pairs that every round ranks the same way: how many the method ranks so, and all."""
    pairs = [
        (a.estimates[method], b.estimates[method])
        for a, b in itertools.permutations(cases, 2)
        if all(faster < slower for faster, slower in zip(a.real, b.real))
    ]
    return sum(statistics.median(a) < statistics.median(b) for a, b in pairs), len(pairs)


def meets_targets(cases: list[Case], method: str) -> bool:
    errors = [abs(case.error(method)) for case in cases]
    kept, pairs = ranking(cases, method)
    is_close = statistics.median(errors) <= MEDIAN_TARGET and max(errors) <= WORST_TARGET
    return is_close and kept == pairs


def _markdown(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _case_row(case: Case) -> list[str]:
    real = f"{statistics.median(case.real):.0f} ({min(case.real):.0f} to {max(case.real):.0f})"
    errors = [f"{case.error(method):+.1%}" for method in case.estimates]
    return [case.job, str(case.mbit_per_second), real, *errors]


def _method_row(cases: list[Case], method: str) -> list[str]:
    of_cases = [abs(case.error(method)) for case in cases]
    of_rounds = [abs(error) for case in cases for error in case.errors(method)]
    return [
        method,
        f"{statistics.median(of_cases):.1%}",
        f"{max(of_cases):.1%}",
        "{} of {}".format(*ranking(cases, method)),
        f"{statistics.median(of_rounds):.1%}, {max(of_rounds):.1%}",
        "met" if meets_targets(cases, method) else "missed",
    ]


def report(cases: list[Case]) -> str:
    methods = list(cases[0].estimates)
    by_case = [["Job", "Mbit/s", "Real step, ms (range)", *methods], *map(_case_row, cases)]
    by_method = [
        ["Method", "Median", "Worst", "Rankings kept", "Single rounds: median, worst", "Targets"],
        *(_method_row(cases, method) for method in methods),
    ]
    return f"{_markdown(by_case)}\n\n{_markdown(by_method)}"
