"""One round of the fidelity lab: a job is captured at one speed, and timed at the others."""

from __future__ import annotations

import functools
import gc
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

CAPTURE = Path(__file__).resolve().parents[1] / "capture"
sys.path[:0] = [str(CAPTURE), str(CAPTURE / "examples")]

import commreplay_capture  # noqa: E402
import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
from fidelity_models import ACCUMULATION, JOBS, Step  # noqa: E402
from local_job import run_job  # noqa: E402

RANKS = 2
# A whole cycle of gradient accumulation.
BLOCK_STEPS = ACCUMULATION
# Until the capture's last profile ends, by whether the job accumulates gradients.
STEPS_TO_PROFILE = {False: 8, True: 5 * ACCUMULATION}
# The capture times steps after its profile for as long as the job goes on, up to 40. The host's
# speed drifts within seconds, so the job soon turns to the steps that they are compared with.
STEPS_AFTER_PROFILE = 3 * ACCUMULATION


def _mean_step_ms(step: Step) -> float:
    # The first step brings the ranks, which a barrier has lined up, to their usual distance.
    step()
    start = time.perf_counter()
    for _ in range(BLOCK_STEPS):
        step()
    total = torch.tensor(1000 * (time.perf_counter() - start))
    dist.all_reduce(total)
    return float(total) / RANKS / BLOCK_STEPS


def _capture(step: Step, folder: Path, steps: int) -> None:
    with commreplay_capture.record(folder) as recording:
        for _ in range(steps):
            step()
            recording.step()
    if not recording.files:
        raise RuntimeError("the capture wrote nothing")


def _run_rank(
    job: str, set_speed: Callable[[int], None], recorded: int, others: Sequence[int], folder: Path
) -> None:
    def change_speed(speed: int) -> None:
        dist.barrier()
        if dist.get_rank() == 0:
            set_speed(speed)
        dist.barrier()

    # Python would otherwise spend 0.3 s of some step on collecting what the imports left.
    gc.freeze()
    step = JOBS[job]()
    change_speed(recorded)
    _capture(step, folder / "traces", STEPS_TO_PROFILE[job == "ddp"] + STEPS_AFTER_PROFILE)
    real = {}
    for speed in others:
        change_speed(speed)
        real[speed] = _mean_step_ms(step)
    if dist.get_rank() == 0:
        (folder / "real.json").write_text(json.dumps({"recorded_at": recorded, "step_ms": real}))


def run_round(
    job: str, set_speed: Callable[[int], None], recorded: int, others: Sequence[int], folder: Path
) -> None:
    """Leaves `traces` and `real.json` in `folder`. Speeds are in Mbit/s."""
    folder.mkdir(parents=True)
    run_job(RANKS, functools.partial(_run_rank, job, set_speed, recorded, others, folder))
