"""Measures how far replays and predictions are from real PyTorch jobs; see docs/validation.md.

"$(tools/capture/install-torch)" tools/benchmarks/fidelity_lab.py -o DIR
"""

from __future__ import annotations

import argparse
import dataclasses
import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from fidelity_table import Case, markdown, meets_targets, table
from quiet_host import QuietHost
from shaped_link import MPI_OVER_TCP, ShapedLink

ROOT = Path(__file__).resolve().parents[2]
# Width and rows. At the recorded speed, computation and communication both matter in each.
SIZES = {"ddp": (768, 512), "fsdp": (640, 512), "pipeline": (768, 2048), "experts": (768, 1536)}
# Column, pace and iterations. A replay computes nothing, so it varies far less than a job.
REPLAYS = [("Replay", "recorded", 3), ("`asap`", "asap", 1), ("`isolated`", "isolated", 1)]


class Lab:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.link = ShapedLink()
        self.host = QuietHost(options.patience)
        self.cases: list[Case] = []
        # For each workload, the recorded step and the prediction from the recorded times.
        self.recordings: dict[str, tuple[float, float]] = {}

    def commreplay(self, *args: object) -> Any:
        done = subprocess.run(
            [self.options.program, *map(str, args), "--json"],
            env={**os.environ, **MPI_OVER_TCP},
            cwd=self.options.output,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)["summary"]

    def replay_ms(self, traces: Path, pace: str, iterations: int, folder: Path) -> float:
        passes = ("--warmup", 1, "--iterations", iterations, "--overwrite")
        command = ("replay", traces, "--backend", "mpi", "--pace", pace, *passes, "-o", folder)
        summary = self.host.measure(lambda: self.commreplay(*command))
        return float(summary["replayed"]["step_us"]) / 1000

    def predict_ms(self, traces: Path, *flags: object) -> float:
        return float(self.commreplay("predict", traces, *flags)["predicted"]["step_us"]) / 1000

    def measure(self, workload: str) -> None:
        # PyTorch starts threads, so it is loaded only once the namespace exists.
        import fidelity_jobs

        recorded_speed = self.options.speed
        folder = self.options.output / workload
        traces = folder / "traces"
        shutil.rmtree(traces, ignore_errors=True)
        self.link.set_speed(recorded_speed)
        self.host.measure(lambda: fidelity_jobs.record(workload, *SIZES[workload], traces))
        recorded = self.commreplay("predict", traces)["recorded"]["step_us"] / 1000
        self.recordings[workload] = (recorded, self.predict_ms(traces))

        speeds = (recorded_speed // 2, recorded_speed, recorded_speed * 2)
        cases = [Case(workload, speed) for speed in speeds]
        real_job = functools.partial(fidelity_jobs.step_ms, workload, *SIZES[workload])
        # Runs alternate, so that a slow spell of the host falls on all alike.
        for case in cases * self.options.runs:
            self.link.set_speed(case.mbit_per_second)
            case.real.append(self.host.measure(real_job))
        for case in cases:
            self.link.set_speed(case.mbit_per_second)
            for name, pace, iterations in REPLAYS:
                results = folder / f"{pace}-{case.mbit_per_second}"
                case.estimates[name] = self.replay_ms(traces, pace, iterations, results)
            scale = recorded_speed / case.mbit_per_second
            case.estimates["Predicted, scaled"] = self.predict_ms(traces, "--transfer-scale", scale)
            calibration = folder / f"isolated-{case.mbit_per_second}" / "result.json"
            case.estimates["Predicted, calibrated"] = self.predict_ms(
                traces, "--calibration", calibration
            )
        self.cases += cases
        print(table(cases), end="\n\n", file=sys.stderr)

    def report(self) -> str:
        rows = [["Workload", "Recorded step, ms", "Predicted from the recorded times"]]
        for workload, (recorded, predicted) in self.recordings.items():
            cell = f"{predicted:.1f} ({predicted / recorded - 1:+.1%})"
            rows.append([workload, f"{recorded:.1f}", cell])
        return f"{table(self.cases)}\n\n{markdown(rows)}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for traces and results")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/commreplay")
    parser.add_argument("--speed", type=int, default=1000, help="of the recording, in Mbit/s")
    parser.add_argument("--runs", type=int, default=5, help="of each real job")
    parser.add_argument(
        "--patience", type=float, default=300, help="seconds to spend waiting for an idle host"
    )
    parser.add_argument("--workloads", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    if options.runs < 1 or options.speed < 2:
        parser.error("--runs must be 1 or more, and --speed 2 or more")
    if not options.program.is_file():
        parser.error(f"{options.program} does not exist; run tools/quickstart")
    options.output, options.program = options.output.resolve(), options.program.resolve()
    return options


def main() -> int:
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    lab = Lab(options)
    for workload in options.workloads:
        lab.measure(workload)
    met = meets_targets(lab.cases)
    verdict = f"The replay {'meets' if met else 'misses'} its targets."
    text = f"{lab.report()}\n\n{verdict} {lab.host.summary()}\n"
    print(text)
    (options.output / "fidelity.md").write_text(text)
    samples = [dataclasses.asdict(case) for case in lab.cases]
    (options.output / "samples.json").write_text(json.dumps(samples, indent=1))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
