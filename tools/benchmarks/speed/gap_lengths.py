"""How closely the MPI back end keeps the recorded time between calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from .call_traces import Spacing, write_gap_traces
from .launches import RANKS, call_spans, in_turn, replay
from .rows import Row
from .workbench import Workbench

# How many gaps of each length, in microseconds, a step has.
COUNTS = {10_000: 3, 1_000: 10, 100: 100, 10: 1_000}
# The rest is left to the system's interrupts.
SHARE_ON_TIME = 0.95
TOLERANCE = "2% or 1 us"

# For each iteration of each rank, by how many microseconds each gap was too long.
Errors = list[list[float]]


def is_on_time(error_us: float, length_us: float) -> bool:
    return abs(error_us) <= max(0.02 * length_us, 1)


def replayed_errors(
    bench: Workbench, trace: Path, gaps_us: Sequence[int], spacing: Spacing
) -> Errors:
    errors = []
    for spans in call_spans(replay(bench, trace, "--backend", "mpi")):
        gap_starts = [start if spacing is Spacing.LAUNCH else end for start, end in spans]
        lengths = [(start - since) / 1e3 for since, (start, _) in zip(gap_starts, spans[1:])]
        errors.append([length - recorded for length, recorded in zip(lengths, gaps_us)])
    return errors


def of_length(errors: Errors, gaps_us: Sequence[int], length: int) -> Errors:
    return [[error for error, gap in zip(each, gaps_us) if gap == length] for each in errors]


def length_row(length: int, by_spacing: Sequence[Errors]) -> Row:
    """The worst of the spacings."""
    pooled = [[error for each in errors for error in each] for errors in by_spacing]
    error = max(map(median, pooled), key=abs)
    share = min(sum(is_on_time(each, length) for each in some) / len(some) for some in pooled)
    return Row(
        f"Gaps of {length:,} us",
        f"{length + error:,.2f} us",
        f"recorded: {length:,} us",
        f"{error:+.2f} us; {share:.1%} on time",
        f"{SHARE_ON_TIME:.0%} within {TOLERANCE}",
        share >= SHARE_ON_TIME,
    )


def drift_row(length: int, spacing: Spacing, errors: Errors) -> Row:
    count = len(errors[0])
    drift = median(map(sum, errors))
    return Row(
        f"Drift over {count:,} gaps of {length} us: {spacing.value}",
        f"{count * length + drift:,.1f} us",
        f"recorded: {count * length:,} us",
        f"{drift:+.1f} us, {drift / (count * length):+.2%}",
        f"within {TOLERANCE}",
        is_on_time(drift, count * length),
    )


def gaps(bench: Workbench) -> Iterator[Row]:
    gaps_us = [
        length for length, count in COUNTS.items() for _ in range(1 if bench.quick else count)
    ]
    sides = []
    for spacing in Spacing:
        trace = write_gap_traces(bench.folder / spacing.name.lower(), gaps_us, spacing, RANKS)
        sides.append(partial(replayed_errors, bench, trace, gaps_us, spacing))
    errors = [sum(rounds, []) for rounds in in_turn(bench, 5, *sides)]
    for length in sorted(COUNTS):
        yield length_row(length, [of_length(each, gaps_us, length) for each in errors])
    # The shortest gaps have the most calls to a step, and so the most chances to drift.
    for spacing, each in zip(Spacing, errors):
        yield drift_row(min(COUNTS), spacing, of_length(each, gaps_us, min(COUNTS)))
