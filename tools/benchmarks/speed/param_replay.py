"""Runs PARAM's replay on gloo, and the plain PyTorch loop that is its own baseline."""

from __future__ import annotations

import re
import socket
from pathlib import Path

from .call_traces import FLOAT_BYTES, Series
from .launches import mpirun
from .workbench import BenchmarkFailed, Param, Usage, Workbench

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def python_ranks(bench: Workbench, param: Param, *arguments: object) -> Usage:
    env = {"PYTHONPATH": str(param.checkout), "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    # Its figures are in its log, on standard error.
    merged = ("sh", "-c", 'exec "$@" 2>&1', "sh")
    return mpirun(bench, *merged, param.python, *arguments, env=env)


def replay(bench: Workbench, param: Param, trace: Path) -> Usage:
    """One pass to warm up, and one timed."""
    program = ("-m", "et_replay.tools.comm_replay", "--backend", "gloo", "--device", "cpu")
    meeting = ("--master-ip", LOOPBACK, "--master-port", free_port())
    passes = ("--warmup-iter", 1, "--num-replays", 1)
    usage = python_ranks(bench, param, *program, *meeting, *passes, "--trace-path", trace)
    # It also ends well when it has replayed nothing.
    if not re.search(r"Replayed [1-9]\d* all_reduce", usage.output):
        raise BenchmarkFailed(f"PARAM replayed no all-reduce:\n{usage.output[-2000:]}")
    return usage


def pass_us(replayed: Usage) -> float:
    found = re.search(r"([\d.]+) per iter in avg", replayed.output)
    if not found:
        raise BenchmarkFailed(f"PARAM printed no time for its pass:\n{replayed.output[-2000:]}")
    return float(found[1])


def gloo_loop_us(bench: Workbench, param: Param, series: Series) -> float:
    script = Path(__file__).parents[1] / "overhead" / "gloo_loop.py"
    meeting = f"tcp://{LOOPBACK}:{free_port()}"
    usage = python_ranks(bench, param, script, meeting, series.size // FLOAT_BYTES, series.calls)
    found = re.search(r"([\d.]+) us a call", usage.output)
    if not found:
        raise BenchmarkFailed(f"{script} printed no time:\n{usage.output[-2000:]}")
    return float(found[1])
