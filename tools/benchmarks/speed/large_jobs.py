"""`check` and `predict` of jobs at the stated limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .rows import Row
from .workbench import PROGRAM, Usage, Workbench

# What CMake must build first.
TARGETS = ("commreplay",)

MESH = "--layers 32 --microbatches 8 --tensor-parallel 8 --pipeline-parallel 4"
RANKS_OF_A_REPLICA = 32
COMMANDS = {"check": "", "predict": "--cluster h100-sxm -o result --overwrite"}
# The baseline is the same job with so many times fewer ranks.
SHRINKING = 8


@dataclass(frozen=True)
class Job:
    name: str
    ranks: int
    seconds: int
    gib: int
    commands: tuple[str, ...] = ("check", "predict")


JOBS = (
    Job("generated", 102_400, 10, 1, ("predict",)),
    Job("generated", 1 << 20, 60, 4),
    Job("resized", 1 << 20, 60, 4),
    Job("skewed expert", 1 << 16, 60, 4),
)


def write_job(bench: Workbench, name: str, ranks: int) -> str:
    """Returns the arguments that give the job."""
    if name == "skewed expert":
        flags = f"--expert-skew 1 --expert-parallel {ranks} --data-parallel {ranks}"
    else:
        flags = f"{MESH} --data-parallel {2 if name == 'resized' else ranks // RANKS_OF_A_REPLICA}"
    bench.run(PROGRAM, "synth", *flags.split(), "-o", "job.workload", "--overwrite")
    return f"job.workload --world-size {ranks}" if name == "resized" else "job.workload"


def run_commands(bench: Workbench, job: Job, ranks: int) -> list[Usage]:
    operands = write_job(bench, job.name, ranks)
    return [
        bench.run(PROGRAM, *f"{command} {operands} {COMMANDS[command]}".split())
        for command in job.commands
    ]


def cost(usage: Usage) -> str:
    return f"{usage.wall_seconds:.1f} s, {usage.peak_mib:,.0f} MiB"


def measure(bench: Workbench) -> Iterator[Row]:
    for job in JOBS[1:] if bench.quick else JOBS:
        ranks = SHRINKING * RANKS_OF_A_REPLICA if bench.quick else job.ranks
        smaller = run_commands(bench, job, ranks // SHRINKING)
        larger = run_commands(bench, job, ranks)
        for command, small, large in zip(job.commands, smaller, larger, strict=True):
            yield Row(
                f"`{command}` of {ranks:,} {job.name} ranks, against {ranks // SHRINKING:,}",
                cost(large),
                cost(small),
                f"{large.wall_seconds / small.wall_seconds:.1f} and "
                f"{large.peak_mib / small.peak_mib:.1f} times",
                f"{job.seconds} s, {job.gib} GiB",
                large.wall_seconds <= job.seconds and large.peak_mib <= job.gib * 1024,
            )
