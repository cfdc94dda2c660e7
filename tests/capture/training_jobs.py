"""Training scripts that know nothing of the capture. Run on each rank: training_jobs.py NAME

A job is a function that returns its model and its step. Step N begins with a broadcast of N + 1
elements, so a recording shows which steps it holds. Each rank writes what it has computed and
counted to results-RANK.json.
"""

import contextlib
import json
import sys
import threading
import warnings
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from torch.optim import SGD, AdamW

JOBS = {}
NOTES = {}


def job(steps=12):
    return lambda make: JOBS.setdefault(make.__name__, (make, steps)) and make


def layers():
    return nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.1), nn.Linear(8, 8))


def parallel():
    return DistributedDataParallel(layers())


def loss(model):
    return model(torch.randn(4, 8)).square().mean()


def training(model, *optimizers):
    def step(number):
        loss(model).backward()
        for optimizer in optimizers:
            optimizer.step()
        model.zero_grad()

    return model, step


def plain_and(action):
    """An ordinary job, which also calls `action` at the start of each step."""
    model = parallel()
    _, step = training(model, SGD(model.parameters(), lr=0.1))
    return model, lambda number: (action(number), step(number))


class Communicates(SGD):
    """As a distributed Muon does, so that the recording shows in which step it has run."""

    def step(self):
        super().step()
        dist.all_reduce(torch.ones(2))


@job(steps=52)
def long_job():
    return plain_and(lambda number: None)


@job()
def accumulates():
    model = parallel()
    _, last = training(model, AdamW(model.parameters()))

    def step(number):
        with model.no_sync():
            for _ in range(3):
                loss(model).backward()
        last(number)

    return model, step


@job()
def two_optimizers():
    model = parallel()
    matrices, others = ([p for p in model.parameters() if p.ndim == n] for n in (2, 1))
    return training(model, getattr(torch.optim, "Muon", AdamW)(matrices), AdamW(others))


@job()
def ranks_have_different_optimizers():
    model = parallel()
    parameters = list(model.parameters())
    parts = [parameters] if dist.get_rank() == 0 else [[p] for p in parameters]
    return training(model, *(SGD(part, lr=0.1) for part in parts))


@job()
def critic_updates_more_often():
    critic, generator = parallel(), parallel()
    _, criticise = training(critic, AdamW(critic.parameters()))
    _, generate = training(generator, AdamW(generator.parameters()))

    def step(number):
        for _ in range(5):
            criticise(number)
        generate(number)

    return nn.ModuleList([critic, generator]), step


@job()
def zero_redundancy():
    model = parallel()
    return training(model, ZeroRedundancyOptimizer(model.parameters(), AdamW))


@job()
def subclass_calls_super():
    model = parallel()
    # PyTorch gives a class its hooks when the first instance is made.
    SGD(model.parameters(), lr=0.1)
    return training(model, Communicates(model.parameters(), lr=0.1))


@job()
def updates_in_parts():
    """As DeepSpeed's ZeRO does."""
    model = parallel()
    optimizer = AdamW([{"params": [parameter]} for parameter in model.parameters()])
    groups = optimizer.param_groups

    def update():
        for group in groups:
            optimizer.param_groups = [group]
            optimizer.step()
        optimizer.param_groups = groups

    return training(model, mock.Mock(step=update))


@job()
def closure():
    model = parallel()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=1)

    def evaluate():
        model.zero_grad()
        value = loss(model)
        value.backward()
        return value

    return model, lambda number: optimizer.step(evaluate)


@job()
def in_backward():
    model = layers()
    optimizers = {parameter: AdamW([parameter]) for parameter in model.parameters()}

    def update(parameter):
        dist.all_reduce(parameter.grad)
        optimizers[parameter].step()
        parameter.grad = None

    for parameter in model.parameters():
        parameter.register_post_accumulate_grad_hook(update)
    return training(model)


@job()
def in_backward_of_ddp():
    """The updates run on gloo's threads."""
    model = parallel()
    optimizer = SGD(model.parameters(), lr=0.1)

    def reduce_and_update(state, bucket):
        def update(reduced):
            for parameter, gradient in zip(bucket.parameters(), bucket.gradients()):
                parameter.grad = gradient
            optimizer.step()
            return reduced.value()[0]

        return dist.all_reduce(bucket.buffer(), async_op=True).get_future().then(update)

    model.register_comm_hook(None, reduce_and_update)
    return training(model)


class Plain(torch.optim.Optimizer):
    """Unlike PyTorch's own, it can be compiled as one graph."""

    def __init__(self, parameters):
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            parameter.sub_(parameter.grad, alpha=0.1)


def compiled_with(optimizer_class, **options):
    model = parallel()
    optimizer = optimizer_class(model.parameters())
    NOTES["graphs"] = 0

    def backend(graph, inputs):
        NOTES["graphs"] += 1
        return graph

    step = torch.compile(lambda: optimizer.step(), backend=backend, **options)
    return training(model, mock.Mock(step=step))


@job()
def compiled():
    return compiled_with(SGD)


@job()
def compiled_as_one_graph():
    return compiled_with(Plain, fullgraph=True)


@job()
def loss_scaler_skips():
    model = parallel()
    optimizer = SGD(model.parameters(), lr=0.1)
    scaler = torch.amp.GradScaler("cpu")

    def step(number):
        overflow = float("inf") if number in (4, 6) and dist.get_rank() == 0 else 1
        scaler.scale(loss(model) * overflow).backward()
        scaler.step(optimizer)
        scaler.update()
        model.zero_grad()
        NOTES["scale"] = scaler.get_scale()

    return model, step


class Busy(torch.utils.data.Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, index):
        return sum(torch.ones(1) for _ in range(100))


@job()
def forks_workers():
    loader = torch.utils.data.DataLoader(Busy(), num_workers=1)
    return plain_and(lambda number: number in (4, 6) and list(loader))


@job()
def strict_about_warnings():
    warnings.simplefilter("error")
    return plain_and(lambda number: None)


@job(steps=50)
def another_optimizer_updates_once():
    extra = SGD([torch.ones(1)], lr=0.1)
    return plain_and(lambda number: number == 3 and extra.step())


@job(steps=30)
def keeps_making_optimizers():
    def adapt(number):
        inner = SGD([torch.ones(1)], lr=0.1)
        inner.step()
        inner.step()

    return plain_and(adapt)


@job(steps=12)
def new_optimizer_each_step():
    model = parallel()
    return model, lambda number: training(model, SGD(model.parameters(), lr=0.1))[1](number)


@job()
def recorder_fails():
    """In step 6, since the recorder keeps optimizers in a dictionary."""
    model = parallel()
    unhashable = type("Unhashable", (Plain,), {"__hash__": None})(model.parameters())
    _, step = training(model, SGD(model.parameters(), lr=0.1))
    _, odd_step = training(model, unhashable)
    return model, lambda number: (odd_step if number == 6 else step)(number)


@job()
def no_optimizer():
    return training(parallel())


@job()
def on_another_thread():
    model, step = plain_and(lambda number: None)

    def step_on_thread(number):
        thread = threading.Thread(target=step, args=[number])
        thread.start()
        thread.join()

    return model, step_on_thread


@job(steps=3)
def ends_before_the_profile():
    return plain_and(lambda number: None)


@job(steps=7)
def ends_in_the_profile():
    return plain_and(lambda number: None)


@job()
def fails_in_the_profile():
    return plain_and(lambda number: 1 / (number - 6))


@job()
def own_profiler():
    profiler = torch.profiler.profile()

    def profile(number):
        if number == 6:
            profiler.start()
        if number == 8:
            profiler.stop()
            NOTES["profiled"] = [event.name for event in profiler.events()].count(
                "c10d::allreduce_"
            )

    return plain_and(profile)


@job()
def own_recording():
    import commreplay_capture

    recording = commreplay_capture.record("own", skip=2, steps=2)
    contexts = contextlib.ExitStack()

    def record(number):
        if number == 3:
            contexts.enter_context(recording)
        if number > 3:
            recording.step()
        if number == 10:
            contexts.close()

    return plain_and(record)


@job()
def optimizer_in_a_cuda_graph():
    """With stand-ins: step 6 is captured, and replayed in step 7."""
    model, step = plain_and(lambda number: None)
    torch.cuda.CUDAGraph = type("CUDAGraph", (), {"replay": lambda self: None})
    capturing = {"is_initialized": lambda: True, "is_current_stream_capturing": lambda: True}
    optimizer = mock.patch.multiple(torch.cuda, **capturing)

    def graphed(number):
        if number == 7:
            torch.cuda.CUDAGraph().replay()
            NOTES["is profiled"] = torch.autograd._profiler_enabled()
        with optimizer if number == 6 else contextlib.nullcontext():
            step(number)

    return model, graphed


def main():
    make, steps = JOBS[sys.argv[1]]
    model, step = make()
    calls = [dist.group.WORLD._get_sequence_number_for_group()]
    results = Path(f"results-{dist.get_rank()}.json")
    try:
        for number in range(steps):
            dist.broadcast(torch.ones(number + 1), 0)
            step(number)
            calls.append(dist.group.WORLD._get_sequence_number_for_group())
        dist.barrier()
    finally:
        weights = [parameter.tolist() for parameter in model.parameters()]
        results.write_text(json.dumps({"weights": weights, "calls": calls, **NOTES}))


if __name__ == "__main__":
    main()
