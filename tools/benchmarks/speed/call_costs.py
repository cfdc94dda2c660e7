"""What a replay adds to each call, on MPI and on the NCCL back end."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from statistics import median

from . import param_replay
from .call_traces import Series, write_execution_traces
from .launches import PROGRAMS, RANKS, call_spans, in_turn, mpirun, replay
from .rows import Row
from .workbench import Param, Workbench

PASSES = 5
MOST_ADDED_ON_MPI_US = 0.08
MOST_ADDED_ON_NCCL_US = 0.25
MOST_SLOWDOWN = 1.03
# Each lasts 10 to 20 ms an iteration.
LARGE = {
    "64 KiB": Series(64 << 10, 500),
    "1 MiB": Series(1 << 20, 50),
    "16 MiB": Series(16 << 20, 3),
}


def mpi_loop(bench: Workbench, all_series: Sequence[Series]) -> list[float]:
    """Microseconds a call, for each series."""
    sizes = [number for series in all_series for number in (series.size, series.calls)]
    lines = mpirun(bench, PROGRAMS / "mpi_loop", PASSES, *sizes).output.splitlines()
    return [median(map(float, column)) / 1e3 for column in zip(*map(str.split, lines))]


def added_row(
    work: str, ours_us: Sequence[float], bare_us: Sequence[float], baseline: str, most_us: float
) -> Row:
    added = median(ours - bare for ours, bare in zip(ours_us, bare_us))
    return Row(
        work,
        f"{median(ours_us):.3f} us",
        f"{baseline}: {median(bare_us):.3f} us",
        f"{added:+.3f} us",
        f"at most +{most_us} us",
        added <= most_us,
    )


def small_calls(bench: Workbench) -> Iterator[Row]:
    series = Series(8, 10 if bench.quick else 10_000)
    trace = write_execution_traces(bench.folder / "small", [series], RANKS)

    def replayed() -> list[float]:
        document = replay(bench, trace, "--backend", "mpi", "--iterations", PASSES)
        totals = document["summary"]["replayed"]
        return [totals["step_us"] / series.calls, totals["transfer_us"] / series.calls]

    ours, bare = in_turn(bench, 15, replayed, lambda: mpi_loop(bench, [series]))
    steps, transfers = zip(*ours)
    loops = [figures[0] for figures in bare]
    work = f"{series.calls:,} 8-byte all-reduces on {RANKS} ranks, each timed: the step, a call"
    yield added_row(work, steps, loops, "MPI loop", MOST_ADDED_ON_MPI_US)
    work = "The same: a call's reported transfer time"
    yield added_row(work, transfers, loops, "MPI loop", MOST_ADDED_ON_MPI_US)
    if bench.param:
        added = median(step - loop for step, loop in zip(steps, loops))
        yield param_row(bench, bench.param, added)


def param_row(bench: Workbench, param: Param, added_us: float) -> Row:
    # Fewer calls, because gloo can take milliseconds for each where cores are few.
    series = Series(8, 10 if bench.quick else 2_000)
    trace = write_execution_traces(bench.folder / "small-for-param", [series], RANKS)
    (runs,) = in_turn(bench, 3, lambda: param_replay.replay(bench, param, trace))
    theirs = median(param_replay.outside_calls_us(run.output) for run in runs) / series.calls
    return Row(
        "The same: time added to a call, beside PARAM",
        f"{added_us:+.3f} us",
        f"PARAM, outside its calls: {theirs:+.0f} us",
        f"{added_us - theirs:+.0f} us",
    )


def large_calls(bench: Workbench) -> Iterator[Row]:
    all_series = [Series(each.size, 1) if bench.quick else each for each in LARGE.values()]
    trace = write_execution_traces(bench.folder / "large", all_series, RANKS)

    def replayed() -> list[float]:
        passes = call_spans(replay(bench, trace, "--backend", "mpi", "--iterations", PASSES))
        figures, first = [], 0
        for series in all_series:
            last = first + series.calls - 1
            taken_ns = median(spans[last][1] - spans[first][0] for spans in passes)
            figures.append(taken_ns / series.calls / 1e3)
            first = last + 1
        return figures

    ours, bare = in_turn(bench, 25, replayed, lambda: mpi_loop(bench, all_series))
    for name, ours_us, bare_us in zip(LARGE, zip(*ours), zip(*bare)):
        ratio = median(each / loop for each, loop in zip(ours_us, bare_us))
        yield Row(
            f"All-reduces of {name}, a call",
            f"{median(ours_us):,.1f} us",
            f"MPI loop: {median(bare_us):,.1f} us",
            f"{ratio - 1:+.1%}",
            f"within {MOST_SLOWDOWN - 1:.0%}",
            abs(ratio - 1) <= MOST_SLOWDOWN - 1,
        )


def nccl_calls(bench: Workbench) -> Iterator[Row]:
    work = "Host cost of a timed call on the NCCL back end"
    if not (PROGRAMS / "nccl_loop").exists():
        yield Row(work, "not measured: this build has no NCCL back end", "", "")
        return
    series = Series(8, 500 if bench.quick else 10_000)
    trace = write_execution_traces(bench.folder / "issued", [series], ranks=1)
    report = bench.folder / "intervals.txt"
    env = {"LD_LIBRARY_PATH": str(PROGRAMS), "NULL_NCCL_REPORT": str(report)}

    def interval_us(caller: Callable[[], object]) -> float:
        report.unlink(missing_ok=True)
        caller()
        return median(map(float, report.read_text().split())) / 1e3

    def replayed() -> object:
        return replay(bench, trace, "--backend", "nccl", "--iterations", PASSES, env=env)

    def direct() -> object:
        return bench.run(PROGRAMS / "nccl_loop", (PASSES + 1) * series.calls, env=env)

    ours, bare = in_turn(bench, 7, lambda: interval_us(replayed), lambda: interval_us(direct))
    yield added_row(work, ours, bare, "direct calls", MOST_ADDED_ON_NCCL_US)

    counts = mpirun(bench, PROGRAMS / "count_allocations", "nccl", trace, ranks=1, env=env).output
    allocations = sum(int(line.split()[-1]) for line in counts.splitlines())
    yield Row(
        "The same: allocations in an iteration", str(allocations), "", "", "none", allocations == 0
    )
