"""Measures how far `regress` and `tune` can be trusted, on real runs; see docs/validation.md.

python3 tools/benchmarks/verdict_lab.py false-alarms|slowdown|search
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from shaped_link import MPI_OVER_TCP, ShapedLink

ROOT = Path(__file__).resolve().parents[2]
JOB = (ROOT / "sample_traces/ddp-2", "--steps", 5)
SPACE = (
    *("--vary", "OMPI_MCA_coll_libnbc_iallreduce_algorithm=1,2,3,4"),
    *("--vary", "OMPI_MCA_btl_tcp_eager_limit=4096,1048576"),
    *("--vary", "OMPI_MCA_btl_tcp_flags=send"),
)


class Lab:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.variables = dict(os.environ)

    def commreplay(self, command: str, *args: object) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            words = (self.options.program, command, *args, "--backend", "mpi", "--json")
            # By default without the step's gaps, so that no steady compute hides the noise.
            words += ("--pace", self.options.pace, "--iterations", self.options.iterations)
            done = subprocess.run(
                list(map(str, words)),
                env=self.variables,
                cwd=folder,
                capture_output=True,
                text=True,
            )
        if done.returncode not in (0, 1):
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)

    def regress(self, *args: object) -> Any:
        rounds = ("--max-rounds", self.options.max_rounds) if self.options.max_rounds else ()
        return self.commreplay("regress", *args, *rounds, "--no-reproducer")["comparisons"][0]

    def repeat(self, count: int, true_ratio: float, *args: object) -> None:
        with ThreadPoolExecutor(self.options.jobs) as pool:
            outcomes = list(pool.map(lambda _: self.regress(*args), range(count)))
        steps = [outcome["step"] for outcome in outcomes]
        verdicts = Counter(outcome["verdict"] for outcome in outcomes)
        missed = sum(
            not (step["low"] or 0) <= true_ratio <= (step["high"] or math.inf) for step in steps
        )
        rounds = sorted(outcome["rounds"] for outcome in outcomes)
        sides = [each["launches"][side] for each in outcomes for side in ("baseline", "candidate")]
        ratios = sorted(step["ratio"] for step in steps)
        noise = statistics.median(
            statistics.stdev(step["baseline_samples_us"]) / step["baseline_us"] for step in steps
        )
        print(f"{count} experiments: {dict(verdicts)}; {missed} intervals missed {true_ratio}")
        print(f"ratios {ratios[0]:.3f} to {ratios[-1]:.3f}, median {statistics.median(ratios):.3f}")
        if true_ratio == 1:
            alarms = verdicts["slower"] + verdicts["faster"]
            print(f"{alarms} false alarms; {verdicts['same'] / count:.0%} reached same")
        print(f"median rounds {statistics.median(rounds)}, most {rounds[-1]}; ", end="")
        print(f"endings {dict(Counter(outcome['ending'] for outcome in outcomes))}")
        slow, compared = (sum(side[key] for side in sides) for key in ("slow", "compared"))
        print(f"{slow} of {compared} launches were slow")
        print(f"median spread of the baseline's launches {noise:.1%}")

    def false_alarms(self) -> None:
        variants = ("--baseline", "default", "--candidate", "default")
        self.repeat(self.options.count or 100, 1, *JOB, "--scale-bytes", 0.25, *variants)

    def slowdown(self) -> None:
        fast, slow = ShapedLink().set_paths(self.options.speed, self.options.speed / 1.1)
        self.variables = {**os.environ, **MPI_OVER_TCP}
        path = "OMPI_MCA_btl_tcp_if_include="
        variants = ("--baseline", path + fast, "--candidate", path + slow)
        self.repeat(self.options.count or 20, 1.1, *JOB, "--scale-bytes", 1 / 16, *variants)

    def search(self) -> None:
        ShapedLink().set_speed(self.options.speed)
        self.variables = {**os.environ, **MPI_OVER_TCP}
        tune = ("tune", *JOB, "--scale-bytes", 1 / 32, "--world-size", 3, *SPACE)
        grid = self.commreplay(*tune, "--search", "grid")
        ratios = {point["name"]: point["ratio"] for point in grid["ranking"] if point["ratio"]}
        best = min(ratios.values())
        near = sum(ratio <= 1.02 * best for ratio in ratios.values())
        print(f"grid: {len(ratios)} points in {grid['search']['trials']} trials, ", end="")
        print(f"ratios {best:.3f} to {max(ratios.values()):.3f}, {near} within 2% of the best")
        for _ in range(self.options.count or 5):
            budgeted = self.commreplay(*tune, "--max-trials", grid["search"]["trials"] // 3)
            found = budgeted["ranking"][0]["name"]
            print(f"budgeted: {budgeted['search']['trials']} trials, ", end="")
            print(f"{ratios[found] / best - 1:+.1%} from the grid's best, with {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["false-alarms", "slowdown", "search"])
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/commreplay")
    parser.add_argument("--count", type=int, help="of experiments")
    parser.add_argument("--jobs", type=int, default=1, help="experiments at a time")
    parser.add_argument("--max-rounds", type=int, help="(default: as for regress)")
    parser.add_argument("--pace", default="asap", help="recorded has the job's computation too")
    parser.add_argument("--iterations", type=int, default=3, help="in a launch")
    parser.add_argument("--speed", type=int, default=400, help="of the link, in Mbit/s")
    options = parser.parse_args()
    options.program = options.program.resolve()
    start, load = time.monotonic(), os.getloadavg()[0]
    getattr(Lab(options), options.study.replace("-", "_"))()
    print(
        f"took {time.monotonic() - start:.0f} s on {os.cpu_count()} cores; "
        f"load average {load:.1f} before and {os.getloadavg()[0]:.1f} after"
    )


if __name__ == "__main__":
    main()
