"""Counts how often `doctor` names a slow host or link; see docs/validation.md. It needs root.

.venv/bin/python tests/cli/runs/slow_link_study.py
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(TESTS), str(TESTS / "cli/support")]

from conftest import PROGRAM  # noqa: E402
from hosts import Hosts  # noqa: E402


def named_by_doctor(hosts, slow, options):
    """`slow` holds no host, one, or the two ends of a link."""

    def mbit_between(*ends):
        return options.mbit * (options.part if slow and set(slow) <= set(ends) else 1)

    if options.mbit:
        hosts.shape(mbit_between)
    command = [*hosts.around(options.ranks), PROGRAM, "doctor", "--backend", "mpi", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=hosts.folder)
    return [(part["what"], part["hosts"]) for part in json.loads(done.stdout)["pairs"]["slow"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=8)
    parser.add_argument("--ranks", type=int, default=1, help="on each host")
    parser.add_argument("--runs", type=int, default=20, help="of each kind")
    parser.add_argument("--mbit", type=int, default=500, help="of a sound link; 0 for no limit")
    parser.add_argument("--part", type=float, default=0.7, help="of that, for a slow one")
    options = parser.parse_args()
    dice = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        hosts = Hosts(options.hosts, Path(folder))
        try:
            hosts.start()
            for count, what in enumerate(("none", "host", "link") if options.mbit else ("none",)):
                right = 0
                for _ in range(options.runs):
                    slow = sorted(dice.sample(hosts.names, count))
                    named = named_by_doctor(hosts, slow, options)
                    is_right = named == ([(what, slow)] if slow else [])
                    right += is_right
                    if not is_right:
                        print(f"slow: {slow}; named: {named}", file=sys.stderr)
                print(f"{what}: right in {right} of {options.runs} runs", flush=True)
        finally:
            hosts.stop()


if __name__ == "__main__":
    main()
