"""Real gloo jobs that use the capture. Run with PyTorch's Python: scenarios.py FOLDER [NAME...]

Each scenario records into FOLDER/NAME/traces, logs into FOLDER/NAME/log, and leaves
FOLDER/NAME/passed if its job ran to the end and its own assertions held.
"""

import concurrent.futures
import contextlib
import functools
import itertools
import json
import os
import resource
import shutil
import signal
import sys
import threading
import time
import traceback
import warnings
from pathlib import Path
from unittest import mock

import stand_in_cuda
import torch
import torch.distributed as dist
from commreplay_capture import record
from job_log import logged
from local_job import run_job
from torch.distributed import P2POp, batch_isend_irecv, irecv, isend
from workloads import ddp, experts

SCENARIOS = {}
ORIGINAL_WAIT = dist.Work.wait


def scenario(ranks):
    return lambda body: SCENARIOS.setdefault(body.__name__, (ranks, body))


def reduce_once():
    values = torch.ones(64)
    dist.all_reduce(values)
    assert values.eq(dist.get_world_size()).all()


def train(step=reduce_once, folder="traces", count=5, **options):
    with record(folder, **{"skip": 2, "steps": 2, **options}) as recording:
        for _ in range(count):
            step()
            recording.step()
    assert dist.Work.wait is ORIGINAL_WAIT
    return recording


def profile():
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])


def assert_saw_all_reduce(profiler):
    assert any(event.name == "c10d::allreduce_" for event in profiler.events())


@scenario(3)
def groups_and_batches():
    rank = dist.get_rank()
    pair = dist.new_group([1, 2])

    def step():
        if rank > 0:
            values = torch.full([10], float(rank))
            dist.all_reduce(values, op=dist.ReduceOp.MAX, group=pair)
            assert values.eq(2).all()
            (dist.send if rank == 1 else dist.recv)(values, 3 - rank, group=pair)
        sent, received = torch.full([7], rank), torch.empty(7, dtype=torch.int64)
        ring = [P2POp(isend, sent, (rank + 1) % 3), P2POp(irecv, received, (rank - 1) % 3)]
        for work in batch_isend_irecv(ring):
            work.wait()
        assert received.eq((rank - 1) % 3).all()

    assert len(train(step).files) == 2


@scenario(2)
def every_collective():
    def step():
        one, two = torch.ones(4), torch.ones(8)
        halves = list(torch.ones(2, 4))
        is_root = dist.get_rank() == 1
        dist.broadcast(one, 1)
        dist.reduce(one, 1, op=dist.ReduceOp.MIN)
        dist.all_gather(halves, one)
        dist.all_gather_into_tensor(two, one)
        dist.reduce_scatter_tensor(one, two)
        dist.gather(one, halves if is_root else None, 1)
        dist.scatter(one, halves if is_root else None, 1)
        dist.all_to_all_single(torch.empty(8), two)
        dist.monitored_barrier()
        dist.barrier()

    train(step)


@scenario(2)
def data_parallel():
    train(ddp(64, 8))


@scenario(2)
def profile_alone():
    assert len(train(execution_trace=False).files) == 1


@scenario(2)
def whole_body():
    with record("traces", skip=0, steps=1):
        reduce_once()


@scenario(2)
def compiled():
    @torch.compile(backend="eager")
    def step():
        values = torch.ones(64) * 2
        dist.all_reduce(values, async_op=True).wait()
        return values + 1

    train(step)
    assert step().eq(5).all()


@scenario(2)
def call_in_flight_at_the_end():
    works = []

    def step():
        if len(works) == 3 and dist.get_rank() == 1:
            time.sleep(1)
        works.append(dist.all_reduce(torch.ones(64), async_op=True))

    train(step, count=4)
    for work in works:
        work.wait()


@scenario(2)
def body_raises():
    calls = iter([reduce_once] * 3)
    try:
        train(lambda: next(calls)())
    except StopIteration:
        reduce_once()
    else:
        raise AssertionError("the job's exception was swallowed")


def hide_hooks():
    """As in releases before 2.16."""
    with contextlib.suppress(AttributeError):
        del dist.ProcessGroup.register_pre_hook


@scenario(3)
def groups_and_batches_without_hooks():
    hide_hooks()
    groups_and_batches[1]()


@scenario(2)
def every_collective_without_hooks():
    hide_hooks()
    every_collective[1]()


@scenario(3)
def group_made_while_recording():
    with record("traces", skip=0, steps=1):
        pair = dist.new_group([1, 2])
        if dist.get_rank() > 0:
            dist.all_reduce(torch.ones(4), group=pair)
            dist.monitored_barrier(pair)
        reduce_once()


@scenario(1)
def another_thread_makes_calls():
    """As an asynchronous checkpoint does, while recordings begin and end."""
    group, stop = dist.new_group(), threading.Event()

    def keep_calling():
        while not stop.is_set():
            dist.broadcast(torch.ones(4), 0, group=group)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        calling = pool.submit(keep_calling)
        try:
            for _ in range(10):
                assert train(execution_trace=False).files
        finally:
            stop.set()
        calling.result()


@scenario(2)
def only_hooks_work():
    if not hasattr(dist.ProcessGroup, "register_pre_hook"):
        Path("no-hooks").touch()
    del torch._C._dispatch_keyset_full_after
    pair = dist.new_group()
    train(lambda: (reduce_once(), dist.barrier(pair)))


@scenario(2)
def private_api_gone():
    hide_hooks()
    del torch._C._dispatch_keyset_full_after
    train()


@scenario(2)
def private_api_changed():
    hide_hooks()
    torch._ops.OpOverload.redispatch = lambda self: None
    train()


@scenario(1)
def unwritable_folder():
    warnings.simplefilter("error")
    Path("file").touch()
    assert train(folder="file/traces").files == []


@scenario(1)
def disk_full():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    assert train(lambda: [reduce_once() for _ in range(50)]).files == []


@scenario(1)
def too_few_steps():
    assert train(count=1).files == []


@scenario(1)
def profiler_running():
    with profile() as theirs:
        assert train().files == []
    assert_saw_all_reduce(theirs)


@scenario(1)
def profiler_starts_meanwhile():
    with record("traces", skip=0, steps=3) as recording:
        reduce_once()
        recording.step()
        with profile() as theirs:
            reduce_once()
        recording.step()
    assert_saw_all_reduce(theirs)
    assert len(recording.files) == 2


@scenario(1)
def profiler_warming_up():
    with torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=3, active=9)) as p:
        train(lambda: (reduce_once(), p.step()))
    assert_saw_all_reduce(p)


@scenario(1)
def execution_trace_running():
    theirs = torch.profiler.ExecutionTraceObserver()
    theirs.register_callback("theirs.json")
    theirs.start()
    assert len(train().files) == 1
    reduce_once()
    theirs.stop()
    theirs.unregister_callback()
    assert Path("theirs.json").read_text().count('"name": "c10d::allreduce_"') == 6


@scenario(2)
def documented_without_capture():
    manual = (Path(__file__).parents[2] / "docs/recording.md").read_text()
    section = manual.split("## Record with PyTorch alone\n")[1]
    snippet = section.split("```python\n")[1].split("```")[0]
    step = ddp(64, 8)
    exec(snippet, {"batches": range(20), "train": lambda batch: step()})


def observed(step, count=None, **options):
    """Runs `count` steps, or until the capture is done, and writes down what the job saw."""
    seen = []
    with record("traces", **options) as recording:
        while len(seen) != count and (count or not recording.done):
            start = time.perf_counter_ns()
            step()
            hooked = torch.autograd._profiler_enabled() or dist.Work.wait is not ORIGINAL_WAIT
            seen.append({"start": start, "hooked": hooked, "end": time.perf_counter_ns()})
            recording.step()
            seen[-1].update(resumed=time.perf_counter_ns(), files=len(recording.files))
    Path(f"seen-{dist.get_rank()}.json").write_text(json.dumps(seen))


def accumulating(cycle, first=0):
    """A micro-batch of DDP, of which each `cycle`th ends in one all-reduce and an update."""
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    numbers = itertools.count(first + 1)

    def step():
        updates = next(numbers) % cycle == 0
        with contextlib.nullcontext() if updates else model.no_sync():
            model(torch.ones(2, 8)).sum().backward()
        if updates:
            optimizer.step()
            optimizer.zero_grad()

    return step


@scenario(2)
def long_job():
    observed(ddp(64, 8))


@scenario(2)
def short_loop():
    step = ddp(64, 8)
    observed(lambda: (time.sleep(0.02), step()), count=8)


@scenario(2)
def mostly_computes():
    """So that its graph gives back its recording on a busy host too."""
    observed(lambda: (time.sleep(0.25), reduce_once()), count=6, skip=2, steps=1)


@scenario(1)
def slow_warm_up():
    pauses = iter([0, 0, 0.5, 0.5])
    observed(lambda: (time.sleep(next(pauses, 0)), reduce_once()), count=8)


@scenario(2)
def accumulates_2():
    observed(accumulating(2))


@scenario(2)
def accumulates_4():
    observed(accumulating(4))


@scenario(2)
def accumulates_12_from_the_middle():
    observed(accumulating(12, first=2))


@scenario(2)
def accumulates_within_a_step():
    step = accumulating(3)
    observed(lambda: [step() for _ in range(3)])


@scenario(2)
def accumulates_without_an_optimizer():
    numbers = itertools.count(1)
    observed(lambda: reduce_once() if next(numbers) % 3 == 0 else torch.ones(4).sum())


@scenario(2)
def accumulates_as_given():
    observed(reduce_once, cycle=5)


@scenario(2)
def accumulates_in_a_short_loop():
    observed(accumulating(4), count=8)


@scenario(2)
def loss_scaler_skips_updates():
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=0.1)
    numbers = itertools.count()
    observed(lambda: (reduce_once(), next(numbers) in (0, 1, 2, 6) or optimizer.step()))


@scenario(1)
def compiled_optimizer():
    weight = torch.ones(4, requires_grad=True)
    weight.grad = torch.ones(4)
    graphs = []
    optimizer = torch.optim.SGD([weight], lr=0.1)
    update = torch.compile(optimizer.step, backend=lambda graph, _: graphs.append(graph) or graph)
    observed(lambda: (reduce_once(), update()))
    assert len(graphs) == 1


@scenario(2)
def with_stacks():
    with record("traces", stacks=True) as recording:
        for _ in range(8):
            reduce_once()
            recording.step()


@scenario(3)
def sizes_change():
    step = experts(8, 64)
    inputs = []

    def noting(output, sent, *splits, exchange=dist.all_to_all_single):
        inputs.append(sent.numel())
        exchange(output, sent, *splits)

    with mock.patch.object(dist, "all_to_all_single", noting):
        observed(step, count=8)
    Path(f"inputs-{dist.get_rank()}.json").write_text(json.dumps(inputs))


@scenario(1)
def device_timing():
    stand_in_cuda.check_clock()


@scenario(1)
def replaces_an_earlier_recording():
    """Copies the folder before each change to it, as a kill would leave it."""
    train()
    for name in ("rank-1.profile.json", "rank-1.execution-trace.json"):
        shutil.copy("traces/rank-0.profile.json", f"traces/{name}")
    train(steps=3, execution_trace=False)
    assert os.listdir("traces") == ["rank-0.profile.json"]
    train()
    numbers = itertools.count()

    def copying(change):
        def copy_and_change(*args, **kwargs):
            shutil.copytree("traces", f"kill-{next(numbers):02}")
            return change(*args, **kwargs)

        return copy_and_change

    changes = {name: copying(getattr(Path, name)) for name in ("replace", "unlink")}
    with mock.patch.multiple(Path, **changes):
        train(steps=3, count=12)


@scenario(2)
def recorded_twice():
    train(folder="traces")
    dist.barrier()
    if dist.get_rank() == 0:
        shutil.copytree("traces", "first")
    dist.barrier()
    train(folder="traces")


@scenario(1)
def fails_while_accumulating():
    train()
    steps = iter([accumulating(4)] * 10)
    with contextlib.suppress(StopIteration):
        observed(lambda: next(steps)())


@scenario(1)
def ends_inside_a_cycle():
    observed(accumulating(8), count=16)


@scenario(1)
def never_updates():
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=0.1)
    observed(lambda: (optimizer, reduce_once()), count=9)


@scenario(1)
def failed_attempts():
    train()
    train(count=1)
    calls = iter([reduce_once] * 3)
    with contextlib.suppress(StopIteration):
        train(lambda: next(calls)())
    disk_full[1]()


def main():
    for name, (ranks, body) in SCENARIOS.items():
        if sys.argv[2:] and name not in sys.argv[2:]:
            continue
        folder = Path(sys.argv[1]) / name
        folder.mkdir()
        os.chdir(folder)
        try:
            run_job(ranks, functools.partial(logged, body))
            Path("passed").touch()
        except RuntimeError:
            with open("log", "a") as log:
                traceback.print_exc(file=log)


if __name__ == "__main__":
    main()
