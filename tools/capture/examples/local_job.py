"""Runs a function on several ranks of this host."""

from __future__ import annotations

import datetime
import multiprocessing
import multiprocessing.connection
import os
import tempfile
from collections.abc import Callable

import torch
import torch._dynamo  # Any optimizer imports it, which takes seconds; here that is done once.
import torch.distributed as dist


def _run_rank(rank: int, size: int, store: str, body: Callable[[], None], backend: str) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    timeout = datetime.timedelta(minutes=2)
    dist.init_process_group(backend, f"file://{store}", timeout, world_size=size, rank=rank)
    body()
    dist.barrier()


def run_job(size: int, body: Callable[[], None], backend: str = "gloo") -> None:
    """Forks the ranks, so that PyTorch is imported only once. Raises if any of them fails."""
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        ranks = [
            context.Process(target=_run_rank, args=(rank, size, f"{folder}/store", body, backend))
            for rank in range(size)
        ]
        try:
            for process in ranks:
                process.start()
            while running := [process.sentinel for process in ranks if process.exitcode is None]:
                if any(process.exitcode for process in ranks):
                    break
                multiprocessing.connection.wait(running)
            statuses = [process.exitcode for process in ranks]
        finally:
            for process in ranks:
                if process.is_alive():
                    process.kill()
    if any(status != 0 for status in statuses):
        raise RuntimeError(f"the job failed; its ranks' exit statuses are {statuses}")
