"""Measures each speed target beside its baseline, and prints a Markdown table."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from . import hosts, large_jobs, long_runs, overhead, reading, scaling
from .rows import HEADER, markdown
from .workbench import BUILD, BenchmarkFailed, Param, Workbench

PARTS = {
    "reading": reading,
    "overhead": overhead,
    "scaling": scaling,
    "large-jobs": large_jobs,
    "hosts": hosts,
    "long-runs": long_runs,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmarks/run", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part")
    parser.add_argument("--param", type=Path, metavar="DIR", help="a checkout of PARAM to measure")
    parser.add_argument(
        "--param-python",
        type=Path,
        default=sys.executable,
        metavar="PATH",
        help="a Python that has PyTorch and the rest of what PARAM imports",
    )
    parser.add_argument(
        "--trace",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="time the reading of this JSON trace too; it may be gzipped",
    )
    parser.add_argument("--quick", action="store_true", help="tiny inputs; judges no target")
    parser.add_argument("--no-build", action="store_true", help="use the build as it is")
    args = parser.parse_args()
    if args.param and not (args.param / "et_replay").is_dir():
        parser.error(f"{args.param} is no checkout of PARAM: it has no et_replay folder")
    if not (BUILD / "build.ninja").exists():
        parser.error(f"{BUILD} holds no build; run tools/setup --dev and cmake --preset dev")
    return args


def main() -> int:
    args = parse_arguments()
    parts = [PARTS[name] for name in args.only or PARTS]
    if not args.no_build:
        targets = [target for part in parts for target in part.TARGETS]
        jobs = str(len(os.sched_getaffinity(0)))
        build = ["cmake", "--build", str(BUILD), "--parallel", jobs, "--target", *targets]
        if subprocess.run(build, stdout=sys.stderr).returncode != 0:
            return 2
    param = args.param and Param(args.param.resolve(), args.param_python.absolute())
    traces = [trace.resolve() for trace in args.trace]
    load = os.getloadavg()[0]
    status = 0
    print(HEADER)
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="commreplay-speed-") as folder:
            try:
                for row in part.measure(Workbench(Path(folder), args.quick, param, traces)):
                    print(markdown(replace(row, met=None) if args.quick else row), flush=True)
            except (BenchmarkFailed, OSError) as failure:
                print(f"benchmarks: {failure}", file=sys.stderr)
                status = 3
    cores = len(os.sched_getaffinity(0))
    print(f"\nMeasured on {cores} cores, from a load average of {load:.2f}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
