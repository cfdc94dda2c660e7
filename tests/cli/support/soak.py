"""Checks and replays random workloads, and requires `check` to refuse broken copies of them.

Run it as tools/soak. docs/architecture.md#the-soak says what a seed covers.
"""

import argparse
import json
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from conftest import BUILD, MOCKS, PROGRAM, Program

VALID = "valid.workload"
# No time is looked at, and on a busy host a spinning rank holds up the one that it waits for.
YIELDING = {"OMPI_MCA_mpi_yield_when_idle": "1"}
# Each takes another way through the NCCL back end; see docs/nccl.md.
RELEASES = ("2.9.9", "2.19.3", "2.24.3", "2.27.7", "2.28.9", "2.28.9", "2.28.9")


@dataclass
class Job:
    """What write_soak_jobs says of the files that it wrote."""

    calls: list = field(default_factory=list)
    features: set = field(default_factory=set)
    faults: list = field(default_factory=list)


@dataclass
class Run:
    """The flags and variables of one replay."""

    flags: dict
    env: dict

    def arguments(self):
        return [word for item in self.flags.items() for word in item if word is not None]


def write_jobs(seed, folder):
    command = [BUILD / "tests" / "write_soak_jobs", str(seed)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    job = Job()
    for topic, *values in (line.split("\t") for line in done.stdout.splitlines()):
        if topic == "calls":
            job.calls.append(int(values[0]))
        elif topic == "feature":
            job.features.add(values[0])
        else:
            job.faults.append(values)
    return job


def common_flags(backend, job, dice):
    with_times = ["recorded", "recorded", "timestamps"] if "timed" in job.features else []
    return {
        "--backend": backend,
        "--pace": dice.choice(["asap", "isolated", *with_times]),
        "--warmup": dice.choice(["0", "1"]),
        "--iterations": dice.choice(["1", "2"]),
    }


def mpi_run(job, dice):
    run = Run(common_flags("mpi", job, dice), {})
    if dice.random() < 0.2:
        run.flags["--call-timing"] = "off"
    if dice.random() < 0.25:
        run.env["COMMREPLAY_MPI_COUNT_LIMIT"] = dice.choice(["301", "1000"])
    return run


def gpu_run(job, dice):
    """Any combination that the manual does not rule out."""
    is_amd = dice.random() < 0.15
    release = RELEASES[-1] if is_amd else dice.choice(RELEASES)
    minor = int(release.split(".")[1])
    flags = common_flags("rccl" if is_amd else "nccl", job, dice)
    env = {"LD_LIBRARY_PATH": str(MOCKS), "MOCK_NCCL_VERSION": release}
    timers = ["auto", "events", "off"]
    if "GPU and CPU groups" not in job.features and not is_amd and dice.random() < 0.35:
        flags["--cuda-graph"] = None
    elif not is_amd and dice.random() < 0.5:
        env["CUDA_HOME"] = str(MOCKS.parent / "cupti")
        # One rank launches no kernel, so CUPTI cannot be insisted on.
        timers = ["auto", "auto" if "one rank" in job.features else "cupti"]
    flags["--call-timing"] = dice.choice(timers)
    flags["--register"] = dice.choice(
        ["none", "local", "window"][: 1 + (minor >= 19) + (minor >= 27)]
    )
    flags["--stream-priority"] = dice.choice(["normal", "high"])
    flags["--choices"] = dice.choice(["on", "off"])
    flags["--gaps"] = dice.choice(["delay", "load"] if flags["--pace"] == "recorded" else ["delay"])
    return Run(flags, env)


def replay(program, job, run, matched_ops):
    arguments = ["replay", VALID, "--verify", "--timeout", "100", *run.arguments(), "--json"]
    variables = [f"{name}={value}" for name, value in run.env.items()]
    with (program.folder / "commands").open("a") as log:
        print(shlex.join([*variables, str(PROGRAM), *arguments]), file=log)
    document = json.loads(program.run(*arguments, env={**YIELDING, **run.env}).stdout)
    assert document["summary"]["verified"] is True, document["wrong_outputs"]
    assert document["summary"]["matched_ops"] == matched_ops, "check matched other calls"
    replayed = [len(rank["calls"]) for rank in document["ranks"]]
    assert replayed == job.calls, f"the ranks made {replayed} calls, not {job.calls}"


def require_refusal(program, fault, culprit, diagnosis):
    try:
        message = program.refusal("check", f"{fault}.workload")
    except AssertionError as error:
        raise AssertionError(f"check does not refuse {fault}.workload: {error}") from error
    assert re.search(diagnosis, message), f"{fault}.workload is misread: {message}"
    assert re.search(rf"\brank {culprit}\b", message), f"rank {culprit} is at fault: {message}"


def soak(seed, folder, replays=True):
    """Returns what the seed covered. Raises AssertionError at the first thing that is wrong."""
    program = Program(folder)
    job = write_jobs(seed, folder)
    covered = Counter(f"workload: {feature}" for feature in job.features)
    matched_ops = json.loads(program.run("check", VALID, "--json").stdout)["matched_ops"]
    for fault, culprit, diagnosis in job.faults:
        require_refusal(program, fault, culprit, diagnosis)
        covered[f"fault: {fault}"] += 1
    dice = random.Random(seed)
    runs = [mpi_run(job, dice), *([gpu_run(job, dice)] if MOCKS.is_dir() else [])]
    for run in runs if replays else []:
        replay(program, job, run, matched_ops)
        covered.update(f"replay: {flag} {value or ''}".strip() for flag, value in run.flags.items())
        covered["calls verified"] += sum(job.calls)
    return covered


def seed_range(text):
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise argparse.ArgumentTypeError(f"{text} is not a seed or a rising range, such as 0-999")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def main():
    parser = argparse.ArgumentParser(prog="tools/soak", description=__doc__.splitlines()[0])
    parser.add_argument("seeds", type=seed_range, help="one seed, or a range such as 0-999")
    parser.add_argument("--check-only", action="store_true", help="leave out the replays")
    options = parser.parse_args()
    if not MOCKS.is_dir():
        print("This build has no NCCL back end, so only MPI replays.")
    covered = Counter()
    failed = []
    for seed in options.seeds:
        folder = Path(tempfile.mkdtemp(prefix=f"commreplay-soak-{seed}-"))
        try:
            covered += soak(seed, folder, replays=not options.check_only)
            shutil.rmtree(folder)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            failed.append(seed)
            print(f"Seed {seed} failed: {str(error).strip()[-1500:]}")
            print(f"  Repeat it with: tools/soak {seed}")
            print(f"  Its workloads and replay commands are in {folder}", flush=True)
    for name, count in sorted(covered.items()):
        print(f"{count:8} {name}")
    print(f"{len(options.seeds) - len(failed)} of {len(options.seeds)} seeds passed.")
    if failed:
        print("Failed:", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
