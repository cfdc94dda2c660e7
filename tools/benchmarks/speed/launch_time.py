"""The shortest replay, from the start of the command to its report."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median

from . import param_replay
from .call_traces import Series, write_execution_traces
from .launches import MPI_SETTINGS, PROGRAMS, RANKS, in_turn, mpirun, replay_command
from .rows import Row
from .workbench import Workbench

MOST_TIMES = 1.5


def one_call(bench: Workbench) -> Iterator[Row]:
    trace = write_execution_traces(bench.folder / "one-call", [Series(8, 1)], RANKS)
    command = replay_command(trace, "--backend", "mpi")
    bare, joined, empty = in_turn(
        bench,
        21,
        lambda: bench.run(*command, env=MPI_SETTINGS).wall_seconds,
        lambda: mpirun(bench, *command).wall_seconds,
        lambda: mpirun(bench, PROGRAMS / "empty_mpi_program").wall_seconds,
    )
    for work, seconds in (
        (f"A one-call trace on {RANKS} ranks, start to finish", bare),
        ("The same, started by `mpirun`", joined),
    ):
        ratio = median(ours / least for ours, least in zip(seconds, empty))
        yield Row(
            work,
            f"{median(seconds):.3f} s",
            f"`mpirun` of an empty program: {median(empty):.3f} s",
            f"{ratio:.2f} times",
            f"at most {MOST_TIMES} times",
            ratio <= MOST_TIMES,
        )
    if param := bench.param:
        (theirs,) = in_turn(bench, 3, lambda: param_replay.replay(bench, param, trace).wall_seconds)
        yield Row(
            "The same, beside PARAM",
            f"{median(joined):.3f} s",
            f"PARAM: {median(theirs):.2f} s",
            f"{median(joined) / median(theirs):.2f} times",
        )
