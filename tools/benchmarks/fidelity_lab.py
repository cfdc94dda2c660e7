"""Measures how far replays and predictions are from real PyTorch jobs; see docs/validation.md.

"$(tools/capture/install-torch)" tools/benchmarks/fidelity_lab.py -o DIR
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from fidelity_table import Case, meets_targets, report
from shaped_link import MPI_OVER_TCP, ShapedLink

ROOT = Path(__file__).resolve().parents[2]
JOBS = ("ddp", "fsdp", "pipeline", "experts")
METHODS = ("replay", "predict")
# Of the recorded speed, which is not scored: the capture has measured the step at that one.
# The fastest depends most on the host's speed, so it runs first, right after the capture.
SPEED_FACTORS = (4, 2, 0.7, 0.4)


def run_jobs(options: argparse.Namespace, link: ShapedLink) -> None:
    # PyTorch starts threads, so it is loaded only once the namespace exists.
    from fidelity_jobs import run_round

    speeds = [round(options.speed * factor) for factor in SPEED_FACTORS]
    # The jobs take turns, so that a slow spell of the host falls on all alike.
    for number in range(options.rounds):
        for job in options.jobs:
            folder = options.output / job / f"round-{number:02}"
            print(f"Running {folder}", file=sys.stderr)
            run_round(job, link.set_speed, options.speed, speeds, folder)


def commreplay(program: Path, *args: object) -> Any:
    done = subprocess.run(
        [program, *map(str, args), "--overwrite", "--json"],
        env={**os.environ, **MPI_OVER_TCP},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)["summary"]


def replay_ms(program: Path, folder: Path, speed: int) -> float:
    # A replay computes nothing, so one pass varies far less than a job does.
    flags = ("--backend", "mpi", "--warmup", 0, "--iterations", 1, "-o", folder / f"replay-{speed}")
    summary = commreplay(program, "replay", folder / "traces", *flags)
    return float(summary["replayed"]["step_us"]) / 1000


def predict_ms(program: Path, folder: Path, scale: float) -> float:
    flags = ("--transfer-scale", scale, "-o", folder / f"predict-{scale:.3g}")
    summary = commreplay(program, "predict", folder / "traces", *flags)
    return float(summary["predicted"]["step_us"]) / 1000


def score(job: str, options: argparse.Namespace, link: ShapedLink) -> list[Case]:
    cases: dict[int, Case] = {}
    for file in sorted(options.output.glob(f"{job}/round-*/real.json")):
        print(f"Scoring {file.parent}", file=sys.stderr)
        real = json.loads(file.read_text())
        for name, real_ms in real["step_ms"].items():
            speed = int(name)
            case = cases.setdefault(speed, Case(job, speed))
            case.real.append(real_ms)
            for method in options.methods:
                if method == "replay":
                    link.set_speed(speed)
                    step = replay_ms(options.program, file.parent, speed)
                else:
                    step = predict_ms(options.program, file.parent, real["recorded_at"] / speed)
                case.estimates.setdefault(method, []).append(step)
    if not cases:
        raise SystemExit(f"{options.output} holds no round of {job}; leave it out of --jobs")
    return [cases[speed] for speed in sorted(cases)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for traces and results")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/commreplay")
    parser.add_argument("--speed", type=int, default=500, help="of the capture, in Mbit/s")
    parser.add_argument("--rounds", type=int, default=16, help="each has a capture of each job")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument(
        "--rescore", action="store_true", help="run no job, and score the rounds that -o holds"
    )
    options = parser.parse_args()
    if options.rounds < 1 or options.speed < 10:
        parser.error("--rounds must be 1 or more, and --speed 10 or more")
    if not options.program.is_file():
        parser.error(f"{options.program} does not exist; run tools/quickstart")
    if not options.rescore and any((options.output / job).exists() for job in options.jobs):
        parser.error(f"{options.output} holds an earlier run; give another folder, or --rescore")
    options.output, options.program = options.output.resolve(), options.program.resolve()
    return options


def main() -> int:
    options = parse_options()
    link = ShapedLink()
    link.limit_bursts()
    if not options.rescore:
        run_jobs(options, link)
    cases = [case for job in options.jobs for case in score(job, options, link)]
    text = report(cases)
    print(text)
    (options.output / "fidelity.md").write_text(text + "\n")
    samples = [dataclasses.asdict(case) for case in cases]
    (options.output / "samples.json").write_text(json.dumps(samples, indent=1))
    return 0 if all(meets_targets(cases, method) for method in options.methods) else 1


if __name__ == "__main__":
    sys.exit(main())
