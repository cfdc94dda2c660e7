"""The checks that record real PyTorch jobs on NCCL, and replay them."""

from __future__ import annotations

import sys
from pathlib import Path

from .host import ROOT, Host, Skipped, require
from .replays import replay, verified

# With the ranks that each has.
TRAINING_JOBS = {"ddp": 2, "fsdp": 2, "tensor-data": 4, "pipeline": 3, "experts": 4}


def _record(host: Host, job: str, ranks: int) -> tuple[Path, str]:
    """The folder of the recording, and PyTorch's version."""
    if host.gpus.are_mocks:
        raise Skipped("PyTorch cannot run on the mocks")
    python = host.python or sys.executable
    asks = "import torch.distributed as d, torch; print(torch.cuda.is_available() and "
    asks += "d.is_nccl_available() and torch.__version__)"
    version = host.run([python, "-c", asks], statuses=(0, 1)).strip()
    if version in ("", "False"):
        raise Skipped(f"{python} has no PyTorch that works with CUDA; name another with --python")
    folder = host.folder / f"pytorch-{job}"
    script = Path(__file__).with_name("torch_job.py")
    packages = f"PYTHONPATH={ROOT}/tools/capture:{ROOT}/tools/capture/examples"
    host.run([*host.launcher(ranks), "env", packages, python, script, folder, job])
    return folder, version


def training_job(job: str, host: Host) -> str:
    folder, version = _record(host, job, TRAINING_JOBS[job])
    summary = (result := replay(host, folder / "traces", "--iterations", 5))["summary"]
    recorded, replayed = summary["recorded"], summary["replayed"]
    require(recorded and recorded["transfer_us"], "the recording has no times of kernels")
    return (
        f"PyTorch {version}: {verified(result)}; a step took {recorded['step_us']:.0f} us, "
        f"and {replayed['step_us']:.0f} us replayed"
    )


def every_call(host: Host) -> str:
    folder, _ = _record(host, "every-call", ranks=3)
    parts = ("traces", "dumps", "logs")
    return "; ".join(f"{part}: {verified(replay(host, folder / part))}" for part in parts)
