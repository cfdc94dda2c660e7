"""The fidelity lab's jobs: a transformer, trained with AdamW under four kinds of parallelism.

Each function sets one rank up and returns its step. The sizes make computation and communication
take times of the same order at 500 Mbit/s.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, ScheduleInterleaved1F1B

Step = Callable[[], None]

# DDP exchanges its gradients in one step of this many.
ACCUMULATION = 4
_VOCABULARY = 256
_SEQUENCE = 32
_HEADS = 4


def _feed_forward(width: int) -> Any:
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))


class _Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, feed_forward: Callable[[int], Any] = _feed_forward) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.project_in = nn.Linear(width, 3 * width)
        self.project_out = nn.Linear(width, width)
        self.feed_forward = feed_forward(width)

    def forward(self, x: Any) -> Any:
        heads = self.project_in(self.norms[0](x)).unflatten(2, (3, _HEADS, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.project_out(attended.transpose(1, 2).flatten(2))
        return x + self.feed_forward(self.norms[1](x))


class _Exchange(torch.autograd.Function):  # type: ignore[misc]
    """An all-to-all of rows, whose gradients go back the way that they came."""

    @staticmethod
    def forward(context: Any, rows: Any, received: list[int], sent: list[int]) -> Any:
        context.way_back = sent, received
        output = rows.new_empty(sum(received), rows.shape[1])
        dist.all_to_all_single(output, rows.contiguous(), received, sent)
        return output

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return _Exchange.apply(gradient, *context.way_back), None, None


class _Experts(nn.Module):  # type: ignore[misc]
    """Two experts on each rank. A router sends each token to two of all the ranks' experts."""

    LOCAL = 2
    CHOSEN = 2

    def __init__(self, width: int) -> None:
        super().__init__()
        self.router = nn.Linear(width, self.LOCAL * dist.get_world_size())
        self.experts = nn.ModuleList(_feed_forward(width) for _ in range(self.LOCAL))

    def forward(self, x: Any) -> Any:
        tokens = x.flatten(0, 1)
        weights, choices = self.router(tokens).softmax(1).topk(self.CHOSEN)
        order = choices.flatten().argsort()
        sent = choices.flatten().bincount(minlength=self.router.out_features).view(-1, self.LOCAL)
        received = torch.empty_like(sent)
        dist.all_to_all_single(received, sent)
        out, back = sent.sum(1).tolist(), received.sum(1).tolist()
        inputs = _Exchange.apply(tokens[order // self.CHOSEN], back, out)
        parts = inputs.split(received.flatten().tolist())
        outputs = [expert(part) for expert, part in zip(itertools.cycle(self.experts), parts)]
        results = _Exchange.apply(torch.cat(outputs), out, back)[order.argsort()]
        return (results.unflatten(0, (-1, self.CHOSEN)) * weights[..., None]).sum(1).view_as(x)


def _transformer(width: int, blocks: list[Any]) -> Any:
    head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _VOCABULARY))
    return nn.Sequential(nn.Embedding(_VOCABULARY, width), *blocks, head)


def _batch(sequences: int) -> tuple[Any, Any]:
    text = torch.randint(_VOCABULARY, (sequences, _SEQUENCE + 1))
    return text[:, :-1].contiguous(), text[:, 1:].contiguous()


def _loss(logits: Any, targets: Any) -> Any:
    return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def _updater(parameters: Any) -> Step:
    # The rate is low, so that the experts' routes stay alike throughout a run.
    optimizer = torch.optim.AdamW(parameters, lr=1e-6)

    def update() -> None:
        optimizer.step()
        optimizer.zero_grad()

    return update


def ddp() -> Step:
    """Twelve layers. A step is one microbatch, so most steps make no call."""
    layers = _transformer(96, [_Block(96) for _ in range(12)])
    model = nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=1)
    update, (inputs, targets) = _updater(model.parameters()), _batch(2)
    numbers = itertools.count(1)

    def step() -> None:
        updates = next(numbers) % ACCUMULATION == 0
        with contextlib.nullcontext() if updates else model.no_sync():
            _loss(model(inputs), targets).backward()
        if updates:
            update()

    return step


def fsdp() -> Step:
    """Four layers, each sharded by itself with FSDP2."""
    blocks = [_Block(96) for _ in range(4)]
    model = _transformer(96, blocks)
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    for module in (*blocks, model):
        fully_shard(module, mesh=mesh)
    update, (inputs, targets) = _updater(model.parameters()), _batch(4)

    def step() -> None:
        _loss(model(inputs), targets).backward()
        update()

    return step


def pipeline() -> Step:
    """Two stages of a layer on each rank, and four microbatches in the interleaved schedule."""
    rank, size = dist.get_rank(), dist.get_world_size()
    count = 2 * size
    model = _transformer(64, [_Block(64) for _ in range(count)])
    edges = [0, *range(2, count + 1), count + 2]
    stages = [
        PipelineStage(model[edges[index] : edges[index + 1]], index, count, torch.device("cpu"))
        for index in (rank, rank + size)
    ]
    schedule = ScheduleInterleaved1F1B(stages, 4, loss_fn=_loss)
    update = _updater([p for stage in stages for p in stage.submod.parameters()])
    inputs, targets = _batch(128)

    def step() -> None:
        schedule.step(
            *([inputs] if rank == 0 else []), target=targets if rank == size - 1 else None
        )
        update()

    return step


def experts() -> Step:
    """Four layers of experts. The other parameters are data parallel."""
    model = _transformer(96, [_Block(96, _Experts) for _ in range(4)])
    shared = [p for name, p in model.named_parameters() if ".experts." not in name]
    for parameter in shared:
        dist.broadcast(parameter.detach(), 0)
    update, (inputs, targets) = _updater(model.parameters()), _batch(16)

    def step() -> None:
        _loss(model(inputs), targets).backward()
        gradients = torch.cat([parameter.grad.flatten() for parameter in shared])
        dist.all_reduce(gradients)
        for parameter, total in zip(shared, gradients.split([p.numel() for p in shared])):
            parameter.grad = total.view_as(parameter) / dist.get_world_size()
        update()

    return step


JOBS: dict[str, Callable[[], Step]] = {
    "ddp": ddp,
    "fsdp": fsdp,
    "pipeline": pipeline,
    "experts": experts,
}
