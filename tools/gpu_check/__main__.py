"""Builds commreplay, and checks it on this host's GPUs."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from . import timing
from .host import BUILD, PROBE, PROGRAM, ROOT, Failed, Host, Skipped
from .suite import Check, behaviour_checks


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/gpu-check", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer checks, ranks and sizes")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the checks with this in their name"
    )
    parser.add_argument("--library", default="", metavar="PATH", help="the NCCL to load")
    parser.add_argument("--python", default="", metavar="PATH", help="a Python that has PyTorch")
    parser.add_argument("--no-build", action="store_true", help="use the build as it is")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="commreplay-out",
        metavar="DIR",
        help="where to make the folder for the log and the results",
    )
    return parser.parse_args()


def build() -> None:
    setup = "tools/setup --dev && source tools/toolchain.sh && forget_other_toolchain"
    subprocess.run(["bash", "-c", setup], cwd=ROOT, check=True)
    in_toolchain = ["bash", "-c", 'source tools/toolchain.sh && use_toolchain && exec "$@"', "bash"]
    # A build folder that exists keeps its other settings.
    preset = ["-S", "."] if (BUILD / "build.ninja").exists() else ["--preset", "release"]
    jobs = str(len(os.sched_getaffinity(0)))
    for command in (
        ["cmake", *preset, "-B", str(BUILD), "-DCOMMREPLAY_TESTS=ON", "-DCOMMREPLAY_NCCL=ON"],
        ["cmake", "--build", str(BUILD), "--target", "commreplay", "gpu_probe", "--parallel", jobs],
    ):
        subprocess.run([*in_toolchain, *command], cwd=ROOT, check=True)


def outcome_of(check: Check, host: Host) -> tuple[str, str]:
    try:
        return "passed", check(host)
    except Skipped as reason:
        return "skipped", str(reason)
    except (Failed, OSError) as fault:
        return "FAILED", str(fault)
    except (LookupError, ValueError) as fault:
        return "FAILED", f"unexpected output ({fault!r}); see the log"


def verdict(host: Host, counts: Counter[str]) -> str:
    text = f"{counts['passed']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped."
    if host.gpus.count == 0:
        return f"{text} No GPU can be used here, so nothing else was checked."
    if host.gpus.are_mocks:
        return f"{text} This ran on mocks, and is no hardware result."
    return text


def run_checks(host: Host, checks: dict[str, Check]) -> bool:
    """Prints each row of the table as it is known. Returns whether nothing failed."""
    first: dict[str, Check] = {
        "commreplay": lambda host: host.run([PROGRAM, "--version"]).strip(),
        "GPUs": Host.find_gpus,
    }
    width = max(map(len, first | checks))
    counts: Counter[str] = Counter()
    table = []
    for name, check in (first | checks).items():
        host.log(f"\n=== {name}")
        status, detail = outcome_of(check, host)
        counts[status] += 1
        table.append(f"{status:7}  {name:{width}}  {detail}")
        print(table[-1], flush=True)
        if name in first and status != "passed":
            break
    host.log("\n".join(["\n=== Summary", *table, verdict(host, counts)]))
    print(f"\n{verdict(host, counts)}")
    return counts["FAILED"] == 0


def main() -> int:
    args = parse_arguments()
    checks = behaviour_checks(args.quick)
    checks |= {"delay kernel": timing.delay_kernel, "overhead": timing.overhead}
    chosen = {name: check for name, check in checks.items() if args.only in name}
    if not chosen:
        print(f"gpu-check: --only matches none of: {', '.join(checks)}", file=sys.stderr)
        return 2
    try:
        if not args.no_build:
            build()
        for program in (PROGRAM, PROBE):
            if not program.exists():
                raise FileNotFoundError(f"{program} has not been built; leave out --no-build")
        args.output.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="gpu-check-", dir=args.output))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"gpu-check: cannot start: {error}", file=sys.stderr)
        return 2
    with (folder / "gpu-check.log").open("w") as log:
        passed = run_checks(Host(folder, log, args.library, args.python, args.quick), chosen)
    print(f"Attach {log.name} to a report.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
