"""What a job under mpirun costs each rank, and rank 0 above all. One host shows it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .probed_ranks import ProbedRank, probing, read_probes, write_padded_sample
from .rows import Row
from .workbench import PROGRAM, Workbench

# What CMake must build first.
TARGETS = ("commreplay", "rank_probe")

MPIRUN = (
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "orte_allowed_exit_without_sync", "1", "--mca", "mpi_yield_when_idle", "1"),
    *("--mca", "pml", "ob1"),
)
SHARED_MEMORY = ("--mca", "btl", "self,vader")
LOOPBACK = ("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")


@dataclass(frozen=True)
class Job:
    """Pairs of ranks that share each layer, and make four small calls for it."""

    ranks: int
    layers: int
    iterations: int = 1

    def write(self, bench: Workbench) -> Path:
        folder = bench.folder / f"job-{self.ranks}-{self.layers}"
        if not folder.exists():
            shape = ("--layers", self.layers, "--hidden", 2, "--tokens", 2)
            layout = ("--tensor-parallel", 2, "--data-parallel", self.ranks // 2)
            bench.run(PROGRAM, "synth", *shape, *layout, "--format", "pytorch", "-o", folder)
        return folder

    def replay(self, bench: Workbench) -> ProbedRank:
        return replay(bench, self.write(bench), self.ranks, self.iterations)[0]


def replay(
    bench: Workbench,
    traces: Path,
    ranks: int,
    iterations: int = 1,
    transport: Sequence[str] = SHARED_MEMORY,
    variables: Sequence[str] = (),
) -> list[ProbedRank]:
    probes = bench.folder / "probes"
    bench.run(
        *(*MPIRUN, *transport, "-n", ranks, *probing(probes, *variables)),
        *(PROGRAM, "replay", traces, "--backend", "mpi", "--pace", "asap", "--warmup", 0),
        *("--iterations", iterations, "-o", "out", "--overwrite"),
    )
    return read_probes(probes, ranks)


def ratio_row(work: str, measured: float, baseline: float, unit: str, most: float) -> Row:
    digits = 1 if unit == "MiB" else 3
    ours, base = (f"{value:.{digits}f} {unit}" for value in (measured, baseline))
    ratio = measured / baseline
    return Row(work, ours, base, f"{ratio:.2f} times", f"at most {most:g} times", ratio <= most)


def others_files(bench: Workbench) -> Iterator[Row]:
    size = 10**4 if bench.quick else 10**7
    folder = bench.folder / "padded"
    folder.mkdir()
    runs = []
    for others in (size, 10 * size):
        for rank in range(4):
            write_padded_sample(folder, rank, others if rank % 2 else size)
        total = sum(file.stat().st_size for file in folder.iterdir())
        runs.append((replay(bench, folder, 4), total))
    (small, small_total), (large, large_total) = runs
    read = sum(after.bytes_read - before.bytes_read for before, after in zip(small, large))
    work = "Bytes that 4 ranks read from a folder that all see, against the files'"
    yield ratio_row(work, read / 2**20, (large_total - small_total) / 2**20, "MiB", 1.01)
    for rank in (0, 2):
        work = f"Peak memory of rank {rank}, with the files of ranks 1 and 3 ten times as large"
        yield ratio_row(work, large[rank].peak_mib, small[rank].peak_mib, "MiB", 1.1)


def rank_zero(bench: Workbench) -> Iterator[Row]:
    base = Job(ranks=4, layers=2, iterations=1) if bench.quick else Job(6, 100, 5)
    grown = {
        "ranks": replace(base, ranks=10 * base.ranks),
        "calls": replace(base, layers=10 * base.layers),
        "iterations": replace(base, iterations=10 * base.iterations),
    }
    before = base.replay(bench)
    for what in ["iterations"] if bench.quick else grown:
        after = grown[what].replay(bench)
        # It is mostly waiting for other ranks to get a core, so no target applies.
        ours, base_time = (f"{1000 * run.gather_seconds:.1f} ms" for run in (after, before))
        ratio = f"{after.gather_seconds / before.gather_seconds:.2f} times"
        work = f"Rank 0's time to gather the timings, ten times the {what}"
        yield Row(work, ours, base_time, ratio)
        for work, figure, unit in (
            ("peak memory once it has them", "run_peak_mib", "MiB"),
            ("time to analyse and report", "report_seconds", "s"),
            ("peak memory in all", "peak_mib", "MiB"),
        ):
            figures = getattr(after, figure), getattr(before, figure)
            yield ratio_row(f"Rank 0's {work}, ten times the {what}", *figures, unit, 12)


def many_ranks(bench: Workbench) -> Iterator[Row]:
    job = Job(ranks=4 if bench.quick else 64, layers=1)
    first, *others = replay(bench, job.write(bench), job.ranks, 1, LOOPBACK, ["RANK_PROBE_QUEUE=1"])
    most = max(rank.sockets for rank in others)
    work = f"Rank 0's sockets with {job.ranks} ranks on TCP, against the most of any other"
    yield Row(work, str(first.sockets), str(most), f"{first.sockets / most:.2f} times")
    work = "Ranks whose messages wait for rank 0 at once, against all others"
    share = first.most_waiting / len(others)
    yield Row(work, str(first.most_waiting), str(len(others)), f"{share:.2f} times")


def measure(bench: Workbench) -> Iterator[Row]:
    yield from others_files(bench)
    yield from rank_zero(bench)
    yield from many_ranks(bench)
