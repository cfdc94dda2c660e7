"""A row of the table: a figure, its baseline from the same run, and a target."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    baseline: str
    # Such as "0.61 times" or "+0.12 us".
    against_baseline: str
    target: str = ""
    # None for a row that has no target, or was not measured.
    met: bool | None = None


HEADER = "| Work | commreplay | Baseline | Against it | Target | Met |\n|---|--:|--:|--:|---|---|"


def markdown(row: Row) -> str:
    met = {True: "yes", False: "**no**", None: ""}[row.met]
    cells = (row.work, row.measured, row.baseline, row.against_baseline, row.target, met)
    return f"| {' | '.join(cells)} |"
