"""Every command on ten times the calls, ranks or bytes."""

from __future__ import annotations

import json
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from . import scaling_jobs as jobs
from .rows import Row
from .workbench import PROGRAM, Usage, Workbench

# What CMake must build first.
TARGETS = ("commreplay",)

GROWTH = 10
MOST_GROWTH = 12
# A command is repeated this often, unless that has taken this long.
MOST_RUNS = 3
ENOUGH_SECONDS = 1.5

CLUSTER = {
    "nodes": 8192,
    "gpus_per_node": 8,
    "within_node": {"latency_us": 1, "gigabytes_per_second": 400},
    "between_nodes": {"latency_us": 5, "gigabytes_per_second": 50},
}
ON_MPI = "--backend mpi --iterations 2 --overwrite"
# No library reads the variable UNUSED, so the variants of an experiment run alike.
COMMANDS = {
    "synth": "{synth} -o job --overwrite",
    "inspect": "job",
    "check": "job",
    "convert": "job -o converted.workload --overwrite",
    "predict": "job --cluster cluster.json -o result --overwrite",
    "replay": f"job {ON_MPI} -o result",
    "report": "result --overwrite",
    "compare": "result result",
    "bench": f"{{bench}} {ON_MPI} -o bench",
    "regress": f"job {ON_MPI} -o regress --baseline default --candidate UNUSED=1 --rounds 1",
    "tune": f"job {ON_MPI} -o tune --vary UNUSED=1 --search grid --repeats 1 --confirm-rounds 7",
}
READING = ("inspect", "check", "convert")
OFFLINE = (*READING, "predict", "report")
LAUNCHING = ("replay", "report", "compare", "bench", "regress", "tune")


@dataclass(frozen=True)
class Shape:
    name: str
    axis: str
    # Of the smaller job. It is put for {0} in flags.
    size: int
    # The flags of synth, or another writer.
    source: str | jobs.Writer
    commands: tuple[str, ...] = OFFLINE
    bench_flags: str = ""


TINY = "--hidden 8 --tokens 8"
MESH = "--tensor-parallel 8 --pipeline-parallel 4 --fully-sharded --data-parallel {0}"
EXPERTS = "--layers 2 --expert-parallel 8 --expert-skew 1"
# Each pair of sizes lies on one side of the limits up to which predict stores single calls.
SHAPES = (
    Shape("many steps", "calls", 2000, f"{TINY} --layers 1 --data-parallel 2 --step-count {{0}}"),
    Shape("pipeline", "calls", 1000, "--pipeline-parallel 4 --microbatches {0}"),
    Shape("many groups", "calls", 2000, jobs.write_groups),
    Shape("execution traces", "calls", 500, "--format pytorch --data-parallel 2 --layers {0}"),
    Shape("profiles", "calls", 2000, lambda job, size: jobs.write_profiles(job, size, 2)),
    Shape("mesh", "ranks", 51, f"--layers 72 --microbatches 8 {MESH}"),
    Shape("data parallel", "ranks", 5000, "--data-parallel {0}"),
    Shape("experts", "ranks", 400, f"{EXPERTS} --data-parallel {{0}}"),
    Shape("chain", "ranks", 400, jobs.write_chain),
    Shape("execution traces", "ranks", 400, "--format pytorch --layers 2 --data-parallel {0}"),
    Shape("messages", "bytes", 4096, "--tensor-parallel 8 --microbatches 100 --tokens {0}"),
    Shape("profiles", "bytes", 100, lambda job, size: jobs.write_profiles(job, 100, size), READING),
    Shape(
        "ring",
        "calls",
        2000,
        lambda job, size: jobs.write_ring(job, 2, size),
        LAUNCHING,
        "--sizes 8,16,32,64 -z 1 -n {0}",
    ),
    Shape(
        "ring",
        "ranks",
        2,
        lambda job, size: jobs.write_ring(job, size, 20),
        LAUNCHING,
        "--sizes 8 --world-size {0}",
    ),
    Shape(
        "ring",
        "bytes",
        4_000_000,
        lambda job, size: jobs.write_ring(job, 2, 2, size // 4),
        LAUNCHING,
        "-w 0 -n 4 --sizes {0}",
    ),
)
QUICK_SHAPES = (
    replace(SHAPES[0], size=2),
    replace(SHAPES[-1], size=16, commands=("replay", "compare")),
)


@dataclass(frozen=True)
class Growth:
    shape: str
    small: Usage
    large: Usage

    @property
    def time(self) -> float:
        return self.large.cpu_seconds / self.small.cpu_seconds

    @property
    def memory(self) -> float:
        return self.large.peak_mib / self.small.peak_mib

    @property
    def worst(self) -> float:
        return max(self.time, self.memory)


def run_once(bench: Workbench, command: str, flags: str) -> Usage:
    # An experiment would take its stored trials up again.
    shutil.rmtree(bench.folder / command, ignore_errors=True)
    usage = replace(bench.run(PROGRAM, command, *flags.split()), output="")
    journal = bench.folder / command / "trials.jsonl"
    if not journal.exists():
        return usage
    # How many trials it takes is a matter of chance. The first line is none.
    with journal.open() as lines:
        return replace(usage, cpu_seconds=usage.cpu_seconds / (sum(1 for _ in lines) - 1))


def cheapest_run(bench: Workbench, command: str, flags: str) -> Usage:
    runs = [run_once(bench, command, flags)]
    while not bench.quick and len(runs) < MOST_RUNS:
        if sum(run.wall_seconds for run in runs) > ENOUGH_SECONDS:
            break
        runs.append(run_once(bench, command, flags))
    return min(runs, key=lambda run: run.cpu_seconds)


def run_commands(parent: Workbench, shape: Shape, size: int) -> dict[str, Usage]:
    bench = replace(parent, folder=parent.folder / "scaling")
    (bench.folder / "job").mkdir(parents=True)
    (bench.folder / "cluster.json").write_text(json.dumps(CLUSTER))
    commands = shape.commands
    flags = {"bench": shape.bench_flags.format(size)}
    if isinstance(shape.source, str):
        commands = ("synth", *commands)
        flags["synth"] = shape.source.format(size)
    else:
        shape.source(bench.folder / "job", size)
    usage = {name: cheapest_run(bench, name, COMMANDS[name].format(**flags)) for name in commands}
    shutil.rmtree(bench.folder)
    return usage


def row(work: str, growth: Growth) -> Row:
    def cost(usage: Usage) -> str:
        return f"{usage.cpu_seconds:.2f} s, {usage.peak_mib:,.0f} MiB"

    return Row(
        f"{work}: {growth.shape}",
        cost(growth.large),
        cost(growth.small),
        f"{growth.time:.1f} and {growth.memory:.1f} times",
        f"at most {MOST_GROWTH} times",
        growth.worst <= MOST_GROWTH,
    )


def measure(bench: Workbench) -> Iterator[Row]:
    """For each command and axis, the shape that grew most. All shapes go to standard error."""
    growths: dict[tuple[str, str], list[Growth]] = defaultdict(list)
    for shape in QUICK_SHAPES if bench.quick else SHAPES:
        small = run_commands(bench, shape, shape.size)
        large = run_commands(bench, shape, shape.size * GROWTH)
        for command, usage in small.items():
            growths[command, shape.axis].append(Growth(shape.name, usage, large[command]))
        ratios = (f"{name} {growths[name, shape.axis][-1].worst:.1f}" for name in small)
        print(f"{shape.axis} of {shape.name}: {', '.join(ratios)}", file=sys.stderr)
    for command in COMMANDS:
        for axis in ("calls", "ranks", "bytes"):
            if measured := growths[command, axis]:
                worst = max(measured, key=lambda growth: growth.worst)
                yield row(f"`{command}`, ten times the {axis}", worst)
