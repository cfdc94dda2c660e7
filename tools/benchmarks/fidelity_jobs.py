"""The real PyTorch jobs of the fidelity lab."""

from __future__ import annotations

import functools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

CAPTURE = Path(__file__).resolve().parents[1] / "capture"
sys.path[:0] = [str(CAPTURE), str(CAPTURE / "examples")]

import commreplay_capture  # noqa: E402
import torch.distributed as dist  # noqa: E402
from local_job import run_job  # noqa: E402
from workloads import WORKLOADS  # noqa: E402

RANKS = 2
WARMUP_STEPS = 3
STEPS = 5
# There is only one recording, so it is longer than a run.
RECORDED_STEPS = 9


def _record_rank(workload: str, width: int, rows: int, folder: Path) -> None:
    step = WORKLOADS[workload](width, rows)
    # The first recorded step should be like any other, which one soon after the start is not.
    skip = 2 * WARMUP_STEPS
    with commreplay_capture.record(folder, skip=skip, steps=RECORDED_STEPS) as recording:
        for _ in range(skip + RECORDED_STEPS):
            step()
            recording.step()


def _time_rank(workload: str, width: int, rows: int, folder: Path) -> None:
    step = WORKLOADS[workload](width, rows)
    lengths = []
    for _ in range(WARMUP_STEPS + STEPS):
        start = time.perf_counter()
        step()
        lengths.append(1000 * (time.perf_counter() - start))
    (folder / f"{dist.get_rank()}.json").write_text(json.dumps(lengths[WARMUP_STEPS:]))


def record(workload: str, width: int, rows: int, folder: Path) -> None:
    run_job(RANKS, functools.partial(_record_rank, workload, width, rows, folder))


def step_ms(workload: str, width: int, rows: int) -> float:
    """With no recorder. As in commreplay: the mean over ranks, then the median over steps."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_job(RANKS, functools.partial(_time_rank, workload, width, rows, folder))
        ranks = [json.loads(file.read_text()) for file in folder.iterdir()]
    return float(statistics.median(statistics.mean(step) for step in zip(*ranks)))
