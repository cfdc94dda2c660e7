"""What many ranks and many iterations cost the process that makes a replay's result."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .hosts import ratio_row
from .rows import Row
from .workbench import BUILD, PROGRAM, Workbench

# What CMake must build first.
TARGETS = ("commreplay", "rank_zero_benchmark")

RANK_ZERO = BUILD / "bin" / "rank_zero_benchmark"
MOST_MIB = 1024


def generate(bench: Workbench, name: str, *shape: object) -> Path:
    path = bench.folder / f"{name}.workload"
    bench.run(PROGRAM, "synth", *shape, "-o", path)
    return path


def rank_zero(bench: Workbench, job: Path, iterations: int, *flags: str) -> dict[str, int]:
    output = bench.run(RANK_ZERO, job, iterations, "rank-zero", *flags).output
    return {name: int(value) for name, value in map(str.split, output.splitlines())}


def many_ranks(bench: Workbench) -> Iterator[Row]:
    """The ranks are not started, and their times are made up. See rank_zero_benchmark.cc."""
    replicas, layers = (2, 1) if bench.quick else (128, 32)
    shape = ("--layers", layers, "--microbatches", 39, "--tensor-parallel", 8)
    job = generate(bench, "wide", *shape, "--data-parallel", replicas)
    for graphs, flags in (("one graph", ()), ("a graph each", ("--own-graphs",))):
        ours, whole = (rank_zero(bench, job, 5, *flags, *more) for more in ((), ("--whole",)))
        peak, baseline = ours["reported_mib"], whole["reported_mib"]
        yield Row(
            f"Rank 0's peak memory for {8 * replicas:,} ranks of {ours['rank_calls']:,} calls "
            f"with {graphs}, against holding all plans and times",
            f"{peak} MiB",
            f"{baseline} MiB",
            f"{peak / baseline:.2f} times",
            f"at most {MOST_MIB} MiB",
            peak <= MOST_MIB,
        )


def growth(what: str, before: tuple[float, float], after: tuple[float, float]) -> Iterator[Row]:
    for index, figure in enumerate(("Peak memory", "The result")):
        yield ratio_row(f"{figure}, {what}", after[index], before[index], "MiB", 2)


def many_iterations(bench: Workbench) -> Iterator[Row]:
    layers, fewer = (1, 10) if bench.quick else (100, 1000)
    shape = ("--layers", layers, "--hidden", 2, "--tokens", 2, "--tensor-parallel", 2)
    job = generate(bench, "long", *shape)

    def replayed(iterations: int) -> tuple[float, float]:
        usage = bench.run(
            *(PROGRAM, "replay", job, "--backend", "mpi", "--pace", "asap"),
            *("--iterations", iterations, "-o", "out", "--overwrite"),
        )
        return usage.peak_mib, (bench.folder / "out" / "result.json").stat().st_size / 2**20

    def made_up(iterations: int) -> tuple[float, float]:
        figures = rank_zero(bench, job, iterations)
        return figures["reported_mib"], figures["result_bytes"] / 2**20

    what = f"of a replay of {10 * fewer:,} iterations against {fewer:,}"
    yield from growth(what, replayed(fewer), replayed(10 * fewer))
    what = f"of {1000 * fewer:,} iterations of made-up times against {100 * fewer:,}"
    yield from growth(what, made_up(100 * fewer), made_up(1000 * fewer))


def measure(bench: Workbench) -> Iterator[Row]:
    yield from many_ranks(bench)
    yield from many_iterations(bench)
