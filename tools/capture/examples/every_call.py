"""A step that makes each of torch.distributed's calls once, each with a size of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional

Ones = Callable[..., Any]


def _whole_tensors(ones: Ones, rank: int, size: int) -> None:
    dist.all_reduce(ones(1000))
    dist.all_reduce(ones(1001, torch.bfloat16), op=dist.ReduceOp.MAX, async_op=True).wait()
    dist.broadcast(ones(1002, torch.int64), src=size - 1)
    dist.reduce(ones(1003, torch.float16), dst=size - 1)
    dist.all_gather_into_tensor(ones(1004 * size), ones(1004))
    dist.reduce_scatter_tensor(ones(1005), ones(1005 * size), op=dist.ReduceOp.AVG)
    dist.all_to_all_single(ones(1006 * size), ones(1006 * size))
    sent = [100 * rank + 7 * peer for peer in range(size)]
    received = [100 * peer + 7 * rank for peer in range(size)]
    dist.all_to_all_single(ones(sum(received)), ones(sum(sent)), received, sent)


def _lists(ones: Ones, rank: int, size: int) -> None:
    def shares(count: int) -> list[Any]:
        return [ones(count) for _ in range(size)]

    dist.all_gather(shares(2000), ones(2000))
    dist.reduce_scatter(ones(2001), shares(2001))
    dist.all_to_all(shares(2002), shares(2002))
    dist.gather(ones(2003), shares(2003) if rank == 1 else None, dst=1)
    dist.scatter(ones(2004), shares(2004) if rank == 1 else None, src=1)


def _messages(ones: Ones, rank: int, size: int) -> None:
    if rank == 0:
        dist.send(ones(3000), size - 1)
    if rank == size - 1:
        dist.recv(ones(3000), 0)
    ring = [
        dist.P2POp(dist.isend, ones(3001), (rank + 1) % size),
        dist.P2POp(dist.irecv, ones(3001), (rank - 1) % size),
    ]
    for work in dist.batch_isend_irecv(ring):
        work.wait()


def every_call(device: Any) -> Callable[[], None]:
    rank, size = dist.get_rank(), dist.get_world_size()
    last_two = dist.new_group([size - 2, size - 1])

    def ones(count: int, dtype: Any = torch.float32) -> Any:
        return torch.ones(count, dtype=dtype, device=device)

    def step() -> None:
        _whole_tensors(ones, rank, size)
        _lists(ones, rank, size)
        _messages(ones, rank, size)
        with dist._coalescing_manager():
            dist.all_reduce(ones(4000))
            dist.all_reduce(ones(4001))
        functional.all_reduce(ones(4002), "sum", dist.group.WORLD).add_(1)
        if rank >= size - 2:
            dist.broadcast(ones(4003), src=size - 1, group=last_two)
        dist.barrier()

    return step
