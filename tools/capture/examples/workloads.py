"""Small training jobs, one for each kind of parallelism.

Each function sets one rank up and returns its training step. `width` scales the model, and with it
the messages; `rows` scales the batch, and with it the computation. Call it under
`with torch.device(...)` to put the job on a GPU.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

Step = Callable[[], None]


def _device() -> Any:
    return torch.empty(0).device


def _layers(width: int, count: int) -> Any:
    blocks = (nn.Sequential(nn.Linear(width, width), nn.ReLU()) for _ in range(count))
    return nn.Sequential(*blocks)


def _training_step(model: Any, batch: Any) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def ddp(width: int, rows: int) -> Step:
    """Four layers, with a bucket of gradients for each."""
    bucket_mb = 4 * width * width / 2**20
    model = nn.parallel.DistributedDataParallel(_layers(width, 4), bucket_cap_mb=bucket_mb)
    return _training_step(model, torch.randn(rows, width))


def fsdp(width: int, rows: int) -> Step:
    """Three layers, each sharded by itself."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(_device().type, (dist.get_world_size(),))
    model = _layers(width, 3)
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return _training_step(model, torch.randn(rows, width))


def tensor_data(width: int, rows: int) -> Step:
    """Tensor parallel within pairs of ranks, data parallel across them, and a clipped gradient."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import parallel

    shape = (dist.get_world_size() // 2, 2)
    mesh = init_device_mesh(_device().type, shape, mesh_dim_names=("data", "tensor"))
    model = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    parallel.parallelize_module(model, mesh["tensor"], plan)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(rows, width)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        gradients = [parameter.grad.to_local() for parameter in model.parameters()]
        group = mesh["data"].get_group()
        for work in [dist.all_reduce(g, group=group, async_op=True) for g in gradients]:
            work.wait()
        largest = torch.stack([gradient.abs().max() for gradient in gradients]).max()
        dist.all_reduce(largest, op=dist.ReduceOp.MAX)
        for gradient in gradients:
            gradient.div_(largest.clamp(min=1))
        optimizer.step()

    return step


def pipeline(width: int, rows: int) -> Step:
    """A stage on each rank, and four microbatches in PyTorch's 1F1B schedule."""
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    rank, size = dist.get_rank(), dist.get_world_size()
    model = _layers(width, 1)
    stage = PipelineStage(model, rank, size, _device())
    schedule = Schedule1F1B(stage, 4, loss_fn=nn.functional.mse_loss)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(rows, width)

    def step() -> None:
        optimizer.zero_grad()
        schedule.step(*([batch] if rank == 0 else []), target=batch if rank == size - 1 else None)
        optimizer.step()

    return step


def experts(width: int, rows: int) -> Step:
    """An expert on each rank. Tokens go to theirs and back, and the first is the most popular."""
    size = dist.get_world_size()
    expert = _layers(width, 1)
    optimizer = torch.optim.SGD(expert.parameters(), lr=1e-3)
    tokens = torch.randn(rows, width)
    popularity = torch.linspace(1.5, 1, size)

    def exchange(sent: Any, received_rows: list[int], sent_rows: list[int]) -> Any:
        received = sent.new_empty(sum(received_rows), width)
        dist.all_to_all_single(received, sent, received_rows, sent_rows)
        return received

    def step() -> None:
        optimizer.zero_grad()
        choices = torch.multinomial(popularity, rows, replacement=True)
        sent_counts = choices.bincount(minlength=size)
        received_counts = torch.empty_like(sent_counts)
        dist.all_to_all_single(received_counts, sent_counts)
        out, back = sent_counts.tolist(), received_counts.tolist()
        inputs = exchange(tokens[choices.argsort()], back, out).requires_grad_()
        outputs = expert(inputs)
        results = exchange(outputs.detach(), out, back).requires_grad_()
        results.square().mean().backward()
        outputs.backward(exchange(results.grad, back, out))
        exchange(inputs.grad, out, back)
        optimizer.step()

    return step


WORKLOADS: dict[str, Callable[[int, int], Step]] = {
    "ddp": ddp,
    "fsdp": fsdp,
    "tensor-data": tensor_data,
    "pipeline": pipeline,
    "experts": experts,
}
