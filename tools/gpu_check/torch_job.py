"""One rank of a data-parallel job that records itself: mpirun python torch_job.py FOLDER nccl."""

from __future__ import annotations

import datetime
import os
import sys
from pathlib import Path

import commreplay_capture
import torch
import torch.distributed as dist
import workloads

SKIPPED_STEPS = 5
RECORDED_STEPS = 3


def main(folder: Path, backend: str) -> None:
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    device = torch.device("cpu")
    if backend == "nccl":
        device = torch.device("cuda", rank % torch.cuda.device_count())
        torch.cuda.set_device(device)
    store = f"file://{folder.resolve()}.store"
    timeout = datetime.timedelta(minutes=2)
    dist.init_process_group(backend, store, timeout, world_size=size, rank=rank)
    with device:
        step = workloads.ddp(width=1024, rows=1024)
    with commreplay_capture.record(folder, skip=SKIPPED_STEPS, steps=RECORDED_STEPS) as recording:
        for _ in range(SKIPPED_STEPS + RECORDED_STEPS):
            step()
            recording.step()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
