#!/usr/bin/env python3
"""Times `check` and `predict` on a generated job of 16,384 ranks, and on a tenth as many."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = str(Path(__file__).resolve().parents[2] / "build/bin/commreplay")
TENSOR = 8
STAGES = 4
REPLICAS = (51, 512)
MODEL = (
    *("--layers", "72", "--hidden", "8192", "--tokens", "8192", "--microbatches", "8"),
    *("--tensor-parallel", str(TENSOR), "--pipeline-parallel", str(STAGES), "--fully-sharded"),
)
CLUSTER = {
    "nodes": 2048,
    "gpus_per_node": 8,
    "within_node": {"latency_us": 1, "gigabytes_per_second": 400},
    "between_nodes": {"latency_us": 5, "gigabytes_per_second": 50},
}


def measure(folder: str, *args: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB."""
    start = time.monotonic()
    child = subprocess.Popen([PROGRAM, *args], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"commreplay {' '.join(args)} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print("| Command | Ranks | Wall, s | CPU, s | Peak MiB | CPU ratio | Memory ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cluster.json").write_text(json.dumps(CLUSTER))
        for replicas in REPLICAS:
            measure(folder, "synth", *MODEL, "--data-parallel", str(replicas), "-o", str(replicas))
        for command in (("check",), ("predict", "--cluster", "cluster.json")):
            runs = [measure(folder, *command, str(replicas)) for replicas in REPLICAS]
            for replicas, (wall, cpu, peak) in zip(REPLICAS, runs):
                print(
                    f"| `{command[0]}` | {replicas * TENSOR * STAGES:,} | {wall:.1f} | {cpu:.1f} "
                    f"| {peak:,.0f} | {cpu / runs[0][1]:.1f} | {peak / runs[0][2]:.1f} |"
                )


if __name__ == "__main__":
    main()
