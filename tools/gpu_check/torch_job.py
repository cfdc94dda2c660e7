"""One rank of a PyTorch job on NCCL that records itself: mpirun python torch_job.py FOLDER JOB."""

from __future__ import annotations

import datetime
import os
import pickle
import sys
from pathlib import Path

import commreplay_capture
import torch
import torch.distributed as dist
from every_call import every_call
from torch import profiler
from workloads import WORKLOADS, Step

SKIPPED_STEPS = 5
RECORDED_STEPS = 3
# After those, for the capture to time.
FURTHER_STEPS = 11
# Width and rows that keep a GPU busy for longer than its host.
SIZES = {
    "ddp": (2048, 8192),
    "fsdp": (2048, 16384),
    "tensor-data": (1024, 4096),
    "pipeline": (2048, 8192),
    "experts": (1024, 8192),
}


def record_with_capture(step: Step, folder: Path) -> None:
    with commreplay_capture.record(folder, skip=SKIPPED_STEPS, steps=RECORDED_STEPS) as recording:
        for _ in range(SKIPPED_STEPS + RECORDED_STEPS + FURTHER_STEPS):
            step()
            recording.step()


def record_with_pytorch_alone(step: Step, folder: Path, rank: int) -> None:
    """The last two of four steps, and a flight recorder dump of them all."""
    observer = profiler.ExecutionTraceObserver()
    observer.register_callback(f"{folder}/traces/rank-{rank}.execution-trace.json")
    with profiler.profile(
        schedule=profiler.schedule(wait=1, warmup=1, active=2, repeat=1),
        record_shapes=True,
        execution_trace_observer=observer,
        on_trace_ready=lambda p: p.export_chrome_trace(f"{folder}/traces/rank-{rank}.profile.json"),
    ) as profile:
        for _ in range(4):
            step()
            profile.step()
    torch.cuda.synchronize()
    (folder / f"dumps/rank-{rank}.dump").write_bytes(flight_recorder_dump())


def flight_recorder_dump() -> bytes:
    c10d = torch._C._distributed_c10d
    dump: bytes = c10d._dump_nccl_trace()
    if not pickle.loads(dump).get("entries"):
        # From PyTorch 2.15, "nccl" is a back end with a recorder of its own.
        dump = c10d._dump_fr_trace(backend="nccl2")
    return dump


def keep_dumps_and_logs(folder: Path, rank: int) -> None:
    for part in ("traces", "dumps", "logs"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    os.environ.update(
        NCCL_DEBUG="INFO",
        NCCL_DEBUG_SUBSYS="INIT,COLL",
        NCCL_DEBUG_FILE=f"{folder}/logs/rank-{rank}.log",
        TORCH_FR_BUFFER_SIZE="2000",
        TORCH_NCCL_ENABLE_TIMING="1",
    )


def main(folder: Path, job: str) -> None:
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    folder.mkdir(parents=True, exist_ok=True)
    if job == "every-call":
        keep_dumps_and_logs(folder, rank)
    device = torch.device("cuda", rank % torch.cuda.device_count())
    torch.cuda.set_device(device)
    torch.manual_seed(rank)
    timeout = datetime.timedelta(minutes=2)
    dist.init_process_group("nccl", f"file://{folder}.store", timeout, world_size=size, rank=rank)
    if job == "every-call":
        record_with_pytorch_alone(every_call(device), folder, rank)
    else:
        with device:
            step = WORKLOADS[job](*SIZES[job])
        record_with_capture(step, folder / "traces")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
