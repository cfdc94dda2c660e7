"""Starts a replay, or a baseline in just the same way, and repeats them in turn."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from .workbench import BUILD, PROGRAM, Usage, Workbench

PROGRAMS = BUILD / "tools" / "benchmarks" / "overhead"
RANKS = 2
# What a bare start sets on a host without a network fabric. Both sides get them, on any host.
MPI_SETTINGS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_orte_allowed_exit_without_sync": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}

Document = dict[str, Any]
Figure = TypeVar("Figure")


def mpirun(
    bench: Workbench, *command: object, ranks: int = RANKS, env: Mapping[str, str] | None = None
) -> Usage:
    launcher = shutil.which("mpirun.openmpi") or "mpirun"
    placing = ("-n", ranks, "--host", f"localhost:{ranks}", "--oversubscribe", "--bind-to", "none")
    return bench.run(launcher, *placing, *command, env={**MPI_SETTINGS, **(env or {})})


def replay_command(trace: Path, *flags: object) -> Sequence[object]:
    return (PROGRAM, "replay", trace, "-o", "replayed", "--overwrite", *flags)


def replay(
    bench: Workbench, trace: Path, *flags: object, env: Mapping[str, str] | None = None
) -> Document:
    command = replay_command(trace, "--json", *flags)
    document: Document = json.loads(bench.run(*command, env={**MPI_SETTINGS, **(env or {})}).output)
    return document


def in_turn(bench: Workbench, rounds: int, *sides: Callable[[], Figure]) -> list[list[Figure]]:
    """Each side's figures. The order turns each round, so that a busy spell falls on all alike."""
    figures: list[list[Figure]] = [[] for _ in sides]
    for number in range(1 if bench.quick else rounds):
        for place in range(len(sides)):
            side = (number + place) % len(sides)
            figures[side].append(sides[side]())
    return figures


def call_spans(document: Document) -> list[list[tuple[int, int]]]:
    """For each iteration of each rank, the start and end of each call in nanoseconds."""
    samples = [sample["calls_ns"] for rank in document["ranks"] for sample in rank["samples"]]
    return [list(zip(times[::2], times[1::2])) for times in samples]
