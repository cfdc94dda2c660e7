"""Runs PARAM's replay on gloo, and reads its figures."""

from __future__ import annotations

import re
import socket
from pathlib import Path

from .launches import mpirun
from .workbench import BenchmarkFailed, Param, Usage, Workbench

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def replay(bench: Workbench, param: Param, trace: Path) -> Usage:
    """One pass to warm up, and one timed."""
    # Its figures are in its log, on standard error.
    python = ("sh", "-c", 'exec "$@" 2>&1', "sh", param.python)
    program = ("-m", "et_replay.tools.comm_replay", "--backend", "gloo", "--device", "cpu")
    meeting = ("--master-ip", LOOPBACK, "--master-port", free_port())
    work = ("--trace-path", trace, "--warmup-iter", 1, "--num-replays", 1)
    env = {"PYTHONPATH": str(param.checkout), "GLOO_SOCKET_IFNAME": "lo"}
    usage = mpirun(bench, *python, *program, *meeting, *work, env=env)
    # It also ends well when it has replayed nothing.
    if not re.search(r"Replayed [1-9]\d* all_reduce", usage.output):
        raise BenchmarkFailed(f"PARAM replayed no all-reduce:\n{usage.output[-2000:]}")
    return usage


def outside_calls_us(log: str) -> float:
    """The pass, less the time in all-reduces and waits, where gloo's own stalls fall."""
    whole = re.search(r"([\d.]+) per iter in avg", log)
    totals = re.findall(r"Replayed \d+ (?:all_reduce|wait) .*?p95\n[^\n]*\]: +([\d.]+)", log, re.S)
    if not whole or len(totals) != 2:
        raise BenchmarkFailed(f"PARAM's log lacks the times of its pass:\n{log[-2000:]}")
    return float(whole[1]) - sum(map(float, totals))
