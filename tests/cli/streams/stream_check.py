"""Compares `commreplay predict --transfer-scale` with a simulation of CUDA streams.

python3 tests/cli/streams/stream_check.py --programs 1000
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from stream_profile import MODES, write_profiles
from stream_programs import DRIVER_QUEUE_DEPTH, random_program
from stream_simulator import Job

SCALES = (0.25, 4)


def recorded(seed, recording_cost):
    program = random_program(seed)
    job = Job(program, recording_cost=recording_cost)
    # A queue that never fills leaves no sign of its depth, so it has the real driver's.
    for rank in job.ranks:
        if not rank.queue_was_full:
            program.queue_depths[rank.rank] = DRIVER_QUEUE_DEPTH
    return job


def predicted_steps(commreplay, traces, scale, *options):
    command = [commreplay, "predict", traces, "--transfer-scale", str(scale), "--json", *options]
    done = subprocess.run([*command, "-o", f"{traces}-out", "--overwrite"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return [step["predicted_us"] for step in json.loads(done.stdout)["steps"]]


def errors_of(commreplay, modes, seed, recording_cost=0):
    """For each mode, the largest relative error of any step at any scale."""
    job = recorded(seed, recording_cost)
    truths = {scale: Job(job.program, scale).steps() for scale in SCALES}
    options = []
    if recording_cost:
        options = ["--step-time", f"{statistics.mean(Job(job.program).steps()):.1f}us"]
    errors = dict.fromkeys(modes, 0.0)
    with tempfile.TemporaryDirectory() as scratch:
        for mode in modes:
            write_profiles(job, mode, Path(scratch, mode))
            for scale, truth in truths.items():
                steps = predicted_steps(commreplay, Path(scratch, mode), scale, *options)
                assert len(steps) == len(truth), f"program {seed}"
                for step, true_step in zip(steps, truth):
                    errors[mode] = max(errors[mode], step / true_step - 1, key=abs)
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first program's seed")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    slower = "slow each recorded host event by this, and give --step-time"
    parser.add_argument("--recording-cost", type=float, default=0, metavar="US", help=slower)
    parser.add_argument("--jobs", type=int, help="processes to use (default: one for each core)")
    parser.add_argument("--commreplay", default=Path(__file__).parents[3] / "build/bin/commreplay")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.programs)
    check = partial(errors_of, args.commreplay, args.modes, recording_cost=args.recording_cost)
    with ProcessPoolExecutor(args.jobs) as pool:
        errors = dict(zip(seeds, pool.map(check, seeds)))
    print(f"{'mode':10}{'within 1%':>10}{'within 2%':>10}{'median':>8}  the worst programs")
    for mode in args.modes:
        sizes = [abs(errors[seed][mode]) for seed in seeds]
        shares = "".join(
            f"{sum(size <= most for size in sizes) / len(sizes):10.1%}" for most in (0.01, 0.02)
        )
        worst = sorted(seeds, key=lambda seed, mode=mode: -abs(errors[seed][mode]))[:5]
        listed = ", ".join(f"{seed}: {errors[seed][mode]:+.1%}" for seed in worst)
        print(f"{mode:10}{shares}{statistics.median(sizes):8.2%}  {listed}")
    return any(abs(each.get("resolved", 0)) > 0.01 for each in errors.values())


if __name__ == "__main__":
    sys.exit(main())
