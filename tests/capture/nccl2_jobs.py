"""Records jobs on PyTorch's NCCL back end in every way. Run it on the simulated GPU.

nccl2_jobs.py FOLDER [JOB...] writes FOLDER/JOB/MODE/, the truth as FOLDER/JOB/calls-RANK.json,
and the ranks' output as FOLDER/JOB/log.
"""

import functools
import json
import os
import sys
import warnings
from pathlib import Path

import commreplay_capture
import issued_jobs
import stand_in_bindings
import torch
import torch.distributed as dist
from commreplay_capture import _command
from gpu_check import torch_job
from job_log import logged
from local_job import run_job
from logged_calls import SIZE, LoggedCalls, empty
from torch import profiler
from torch.cuda import _graph_annotations
from torch.profiler import _chrome_trace_export

STEPS = 2


def record_profile(step, folder, shapes):
    Path(folder).mkdir(exist_ok=True)
    with profiler.profile(
        schedule=profiler.schedule(wait=0, warmup=1, active=STEPS, repeat=1),
        record_shapes=shapes,
        on_trace_ready=lambda p: p.export_chrome_trace(f"{folder}/rank-{dist.get_rank()}.json"),
    ) as profile:
        for _ in range(1 + STEPS):
            step()
            profile.step()


def record_execution_trace(step, folder):
    Path(folder).mkdir(exist_ok=True)
    observer = profiler.ExecutionTraceObserver()
    observer.register_callback(f"{folder}/rank-{dist.get_rank()}.json")
    observer.start()
    for _ in range(STEPS):
        step()
    observer.unregister_callback()


def record_with_capture(step, folder):
    with commreplay_capture.record(folder, skip=2, steps=STEPS) as recording:
        for _ in range(2 + STEPS):
            step()
            recording.step()


def dump_as_documented(folder):
    manual = (Path(__file__).parents[2] / "docs/recording.md").read_text()
    section = manual.split("## Record without a profiler\n")[1]
    recipe = section.split("```python\n")[1].split("```")[0]
    exec(recipe.replace("traces", folder), {})


def every_call():
    job = LoggedCalls()
    for _ in range(STEPS):
        job.step()
    Path(f"calls-{job.rank}.json").write_text(json.dumps(job.calls, indent=1))
    dump_as_documented("dump")
    record_with_capture(job.step, "capture")
    record_execution_trace(job.step, "execution-trace")
    record_profile(job.step, "profile", shapes=True)
    record_profile(job.step, "profile-without-shapes", shapes=False)


def calls_to_nccl():
    step = issued_jobs.every_call_step()
    step()
    issued_jobs.log_one_step(step)
    record_with_capture(step, "capture")


def single_messages():
    step = issued_jobs.pipeline_step
    issued_jobs.log_one_step(step)
    dump_as_documented("dump")


def fsdp():
    """Without the capture, which would record the reduce ops."""
    step = issued_jobs.fsdp_step()
    issued_jobs.log_one_step(step)
    dump_as_documented("dump")
    record_execution_trace(step, "execution-trace")
    record_profile(step, "profile", shapes=False)


def without_hooks():
    """As releases without hooks are captured."""
    del dist.ProcessGroup.register_pre_hook
    job = LoggedCalls()
    record_with_capture(job.step, "capture")
    Path(f"calls-{job.rank}.json").write_text(json.dumps(job.calls, indent=1))


def gpu_check_recipes():
    """The recipes of tools/gpu_check."""
    rank = dist.get_rank()
    torch_job.keep_dumps_and_logs(Path.cwd(), rank)
    torch_job.record_with_pytorch_alone(torch_job.every_call("cuda"), Path.cwd(), rank)


def capture_graph(size=1000, **options):
    """Returns a step that replays two calls, and makes a third itself."""
    data, gathered = empty(size), empty(2 * size)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, **options):
        data.add_(1)
        dist.all_reduce(data)
        data.add_(1)
        dist.all_gather_single(gathered, data, async_op=True).wait()

    def step():
        graph.replay()
        dist.broadcast(data, src=1)
        torch.cuda.synchronize()

    return step


def graphs():
    stand_in_bindings.install()
    dist.barrier()
    record_with_capture(capture_graph(), "annotated")
    commreplay_capture.annotate_graphs(False)
    record_with_capture(capture_graph(), "turned-off")
    record_with_capture(capture_graph(enable_annotations=True), "asked-by-the-job")
    # Without annotations, the calls are known only from the pass that captures the graph.
    for folder, sizes in (("capture-pass", [1000]), ("two-passes", [4000, 1000])):
        with commreplay_capture.record(folder, skip=0, steps=1 + STEPS) as recording:
            steps = [capture_graph(size) for size in sizes]
            recording.step()
            for _ in range(STEPS):
                steps[-1]()
                recording.step()


def graphs_that_cannot_be_annotated(obstacle):
    warnings.simplefilter("error")
    obstacle()
    dist.barrier()
    record_with_capture(capture_graph(), "capture")


def old_driver():
    stand_in_bindings.install(has_tools_ids=False)


def no_bindings():
    _graph_annotations._HAS_CUDA_BINDINGS = False


def failing_export():
    stand_in_bindings.install()
    _chrome_trace_export._annotation_args = None


UNEDITED = """
import torch

weight = torch.ones(1000, device="cuda")
weight.grad = torch.empty_like(weight)
optimizer = torch.optim.SGD([weight])
for _ in range(12):
    torch.distributed.all_reduce(weight.grad)
    optimizer.step()
"""


def unedited():
    Path(script := f"train-{dist.get_rank()}.py").write_text(UNEDITED)
    sys.argv = ["capture", "-o", "capture", script]
    _command.main("commreplay_capture")


# With their back ends and sizes.
JOBS = {
    "nccl": (every_call, "nccl", SIZE),
    "nccl-lazy": (every_call, "nccl-lazy", SIZE),
    "issued-nccl": (calls_to_nccl, "nccl", SIZE),
    "issued-nccl-lazy": (calls_to_nccl, "nccl-lazy", SIZE),
    "messages-nccl": (single_messages, "nccl", SIZE),
    "messages-nccl-lazy": (single_messages, "nccl-lazy", SIZE),
    "fsdp": (fsdp, "nccl", 4),
    "without_hooks": (without_hooks, "nccl", SIZE),
    "gpu_check": (gpu_check_recipes, "nccl", 3),
    "unedited": (unedited, "nccl", 2),
    "graphs": (graphs, "nccl", 2),
    **{
        obstacle.__name__: (functools.partial(graphs_that_cannot_be_annotated, obstacle), "nccl", 2)
        for obstacle in (old_driver, no_bindings, failing_export)
    },
}

if __name__ == "__main__":
    os.environ["TORCH_NCCL_ENABLE_TIMING"] = "1"
    root = Path(sys.argv[1]).resolve()
    for name in sys.argv[2:] or JOBS:
        body, backend, size = JOBS[name]
        (root / name).mkdir(parents=True)
        os.chdir(root / name)
        run_job(size, functools.partial(logged, body), backend)
