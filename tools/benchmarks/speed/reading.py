"""Reading traces: speed, threads, gzip and memory."""

from __future__ import annotations

import gzip
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .rows import Row
from .workbench import BUILD, PROGRAM, BenchmarkFailed, Param, Workbench

# What CMake must build first.
TARGETS = ("reading_benchmark", "commreplay")

DRIVER = BUILD / "bin" / "reading_benchmark"
FORMATS = {
    "execution": "execution trace",
    "kineto": "Kineto trace",
    "gpu-bound": "Kineto trace with a full launch queue",
}
MANY_FILES = 8

# What PARAM's replay does to read a rank's trace. Its imports are not timed.
PARAM_READING = """
import json, sys, time
sys.path.insert(0, sys.argv[1])
from et_replay.comm.commsTraceParser import parseTrace
from et_replay.tools.comm_replay import commsTraceReplayBench
replay = commsTraceReplayBench()
start = time.monotonic()
replay.readRawTrace(sys.argv[2], 0)
calls = parseTrace(replay.comms_trace, "et", sys.argv[2], 0, 2)
seconds = time.monotonic() - start
print(json.dumps({"seconds": seconds, "calls": sum(c.comms == "all_reduce" for c in calls)}))
"""


@dataclass(frozen=True)
class Trace:
    """A file, or a folder of one job's files."""

    path: Path
    calls: int


@dataclass(frozen=True)
class Reading:
    seconds: float
    peak_mib: float = 0


def write_trace(bench: Workbench, path: Path, *arguments: object) -> Trace:
    script = 'path=$1; shift; "$0" write "$@" 2>&1 >"$path"'
    written = bench.run("sh", "-c", script, DRIVER, path, *arguments)
    return Trace(path, json.loads(written.output)["calls"])


def write_job(bench: Workbench, folder: Path, kind: str, megabytes: int) -> Trace:
    folder.mkdir()
    each = max(1, megabytes // MANY_FILES)
    files = [
        write_trace(bench, folder / f"rank-{rank}.json", kind, each, rank, MANY_FILES)
        for rank in range(MANY_FILES)
    ]
    return Trace(folder, sum(file.calls for file in files))


def gzipped(trace: Trace) -> Trace:
    path = trace.path.with_suffix(".json.gz")
    with trace.path.open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed, 1 << 20)
    return Trace(path, trace.calls)


def whole_reading(output: str, calls: int, reader: str) -> Mapping[str, float]:
    """The figures on the last line of `output`. They count only if no call was missed."""
    figures: Mapping[str, float] = json.loads(output.splitlines()[-1])
    if figures["calls"] != calls:
        raise BenchmarkFailed(f"{reader} read {figures['calls']} calls of {calls}")
    return figures


def read(bench: Workbench, trace: Trace, threads: int) -> Reading:
    output = bench.run(DRIVER, "read", threads, trace.path).output
    figures = whole_reading(output, trace.calls, "commreplay")
    return Reading(figures["seconds"], figures["peak_mib"])


def read_twice_at_once(bench: Workbench, trace: Trace) -> Reading:
    """Two processes share nothing, so this shows what the machine's second core is worth."""
    with ThreadPoolExecutor(2) as pool:
        both = [pool.submit(read, bench, trace, 1) for _ in range(2)]
    return Reading(1 / sum(1 / one.result().seconds for one in both))


def timed(bench: Workbench, *arguments: object) -> Reading:
    return Reading(json.loads(bench.run(DRIVER, *arguments).output)["seconds"])


def read_with_param(bench: Workbench, param: Param, trace: Trace) -> Reading:
    usage = bench.run(param.python, "-B", "-c", PARAM_READING, param.checkout, trace.path)
    return Reading(whole_reading(usage.output, trace.calls, "PARAM")["seconds"], usage.peak_mib)


def best_of(rounds: int, cases: Mapping[str, Callable[[], Reading]]) -> dict[str, Reading]:
    """Takes the cases in turn, so that a slow minute hits all. Least time, and most memory."""
    runs = [{name: case() for name, case in cases.items()} for _ in range(rounds)]
    return {
        name: Reading(
            min(run[name].seconds for run in runs), max(run[name].peak_mib for run in runs)
        )
        for name in cases
    }


def speed_row(work: str, ours: Reading, base: Reading, name: str, least: float | None) -> Row:
    ratio = base.seconds / ours.seconds
    return Row(
        work,
        f"{ours.seconds * 1000:,.0f} ms",
        f"{name}: {base.seconds * 1000:,.0f} ms",
        f"{ratio:.2f} times as fast",
        "" if least is None else f"at least {least:g}",
        None if least is None else ratio >= least,
    )


def one_core_rows(what: str, best: Mapping[str, Reading]) -> Iterator[Row]:
    names = "simdjson's names"
    yield speed_row(f"Reading {what}, one core", best["one"], best["names"], names, 0.5)
    yield speed_row("Of that, validating the JSON", best["parse"], best["names"], names, None)


def gzip_row(work: str, packed: Reading, plain: Reading) -> Row:
    ratio = packed.seconds / plain.seconds
    return Row(
        work,
        f"{packed.seconds * 1000:,.0f} ms",
        f"plain: {plain.seconds * 1000:,.0f} ms",
        f"{ratio:.2f} times as long",
        "at most 1.5",
        ratio <= 1.5,
    )


def memory_row(work: str, peak_mib: float, most_mib: int, param: Reading | None = None) -> Row:
    return Row(
        f"Peak memory, {work}",
        f"{peak_mib:,.0f} MiB",
        f"PARAM: {param.peak_mib:,.0f} MiB" if param else "",
        f"{param.peak_mib / peak_mib:.0f} times less" if param else "",
        f"at most {most_mib} MiB",
        peak_mib <= most_mib,
    )


def format_rows(bench: Workbench, kind: str) -> Iterator[Row]:
    megabytes = 2 if bench.quick else 200
    folder = bench.folder / kind
    folder.mkdir()
    plain = write_trace(bench, folder / "rank-0.json", kind, megabytes)
    packed = gzipped(plain)
    job = write_job(bench, folder / "job", kind, megabytes)
    # Else the kernel writes them out during the measurements.
    if not bench.quick:
        os.sync()
    best = best_of(
        1 if bench.quick else 7,
        {
            "names": lambda: timed(bench, "names", plain.path),
            "parse": lambda: timed(bench, "parse", plain.path),
            "one": lambda: read(bench, plain, 1),
            "two": lambda: read(bench, plain, 2),
            "twice": lambda: read_twice_at_once(bench, plain),
            "job, one": lambda: read(bench, job, 1),
            "job, two": lambda: read(bench, job, 2),
            "gzip, one": lambda: read(bench, packed, 1),
            "gzip, two": lambda: read(bench, packed, 2),
        },
    )
    # PARAM reads no profiles.
    param = bench.param if kind == "execution" else None
    theirs = read_with_param(bench, param, plain) if param else None
    shutil.rmtree(folder)

    what = f"{megabytes} MB {FORMATS[kind]}"
    one = best["one"]
    yield from one_core_rows(f"a {what}", best)
    if theirs:
        yield speed_row("The same, against PARAM", one, theirs, "PARAM", 50)
    yield speed_row("The same on two cores", best["two"], one, "one core", 1.7)
    many = f"The same on two cores, in {MANY_FILES} files"
    yield speed_row(many, best["job, two"], best["job, one"], "one core", 1.7)
    twice = "What two cores can give: two processes at once, for each file read"
    yield speed_row(twice, best["twice"], one, "one core", None)
    yield gzip_row("The same gzipped, one core", best["gzip, one"], one)
    yield gzip_row("The same gzipped, two cores", best["gzip, two"], best["two"])
    yield memory_row(what, max(reading.peak_mib for reading in best.values()), 150, theirs)


def large_file_row(bench: Workbench, kind: str) -> Row:
    """Through a pipe, so that it needs no disk."""
    megabytes = 5 if bench.quick else 5000
    script = '"$0" write "$1" "$2" 2>written | "$3" check --json /dev/stdin'
    usage = bench.run("sh", "-c", script, DRIVER, kind, megabytes, PROGRAM)
    calls = json.loads((bench.folder / "written").read_text())["calls"]
    if (matched := json.loads(usage.output)["matched_ops"]) != calls:
        raise BenchmarkFailed(f"check matched {matched} calls of {calls}")
    work = f"`check` of a {megabytes:,} MB {FORMATS[kind]} of {calls:,} calls"
    return memory_row(work, usage.peak_mib, 200)


def real_trace_rows(bench: Workbench, given: Path) -> Iterator[Row]:
    """simdjson reads no gzip, so both sides get a plain copy."""
    path = bench.folder / given.name.removesuffix(".gz")
    opener = gzip.open if given.suffix == ".gz" else open
    with opener(given, "rb") as source, path.open("wb") as plain:
        shutil.copyfileobj(source, plain, 1 << 20)
    best = best_of(
        1 if bench.quick else 7,
        {
            "names": lambda: timed(bench, "names", path),
            "parse": lambda: timed(bench, "parse", path),
            "one": lambda: timed(bench, "read", 1, path),
        },
    )
    yield from one_core_rows(f"{path.name} ({path.stat().st_size / 1e6:,.0f} MB)", best)
    path.unlink()


def measure(bench: Workbench) -> Iterator[Row]:
    for kind in FORMATS:
        # A full queue matters only to the graph.
        if kind != "gpu-bound":
            yield from format_rows(bench, kind)
        yield large_file_row(bench, kind)
    for trace in bench.traces:
        yield from real_trace_rows(bench, trace)
