"""Writes small profiles of GPU jobs, with one thread and one stream a rank. Times are in us."""

import json
from contextlib import contextmanager

STREAM = 7
LAUNCH_LATENCY = 5


class Profile:
    def __init__(self, rank, world_size=2, start=0):
        self.rank, self.world_size = rank, world_size
        self.host = start
        self.device = start
        self.events = []
        # The members of each, by name.
        self.groups = {"0": [*range(world_size)]}

    def event(self, category, name, start, duration, **args):
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1}
            | {"ts": 1000 + start, "dur": duration, "args": args}
        )

    def annotate(self, name, since):
        self.event("user_annotation", name, since, self.host - since)

    def operator(self, duration, name="aten::mm"):
        self.event("cpu_op", name, self.host, duration)
        self.host += duration

    @contextmanager
    def inside(self, name, category="cpu_op", **args):
        start = self.host
        self.host += 1
        yield
        self.host += 2
        self.event(category, name, start, self.host - start, **args)
        self.host += 1

    def runtime(self, name):
        """Gives the arguments that tie the device's work to the call."""
        ids = {"correlation": len(self.events) + 1}
        self.event("cuda_runtime", name, self.host, 1, **ids)
        return ids

    def launch(self, duration, name="gemm"):
        is_copy = name.startswith("Memcpy")
        ids = self.runtime("cudaMemcpyAsync" if is_copy else "cudaLaunchKernel")
        start = max(self.device, self.host + LAUNCH_LATENCY)
        self.event(
            "gpu_memcpy" if is_copy else "kernel", name, start, duration, stream=STREAM, **ids
        )
        self.device = start + duration

    def kernel(self, duration, host_time):
        self.launch(duration)
        self.operator(host_time)

    def all_reduce(self, duration):
        call = {"Collective name": "allreduce", "dtype": "Float", "Is asynchronized op": False}
        sizes = {"In msg nelems": 1024, "Out msg nelems": 1024, "Group size": self.world_size}
        group = {"Process Group Name": "0"}
        self.event("cpu_op", "record_param_comms", self.host, 10, **call, **sizes, **group)
        self.launch(duration, "ncclDevKernel_AllReduce")
        self.host += 10

    def synchronise(self):
        duration = max(self.device - self.host, 1)
        self.event("cuda_runtime", "cudaDeviceSynchronize", self.host, duration)
        self.host += duration

    def document(self):
        groups = [
            {"pg_name": name, "backend_config": "cuda:nccl", "ranks": members}
            for name, members in self.groups.items()
        ]
        job = {"backend": "nccl", "rank": self.rank, "world_size": self.world_size}
        job["pg_config"] = groups
        return {"distributedInfo": job, "traceEvents": self.events, "host_name": "node"}

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        (folder / f"rank-{self.rank}.json").write_text(json.dumps(self.document()))


def record_args(name, inputs, outputs, size=2, group="0", dtype="Float"):
    """Those of a record of the classic back end."""
    sizes = {"In msg nelems": inputs, "Out msg nelems": outputs, "Group size": size}
    return {"Collective name": name, "dtype": dtype, "Process Group Name": group} | sizes


def note_codes(document):
    return {note["code"] for note in document["notes"]}


def totals_of(document, rank=0):
    """From `inspect`: for each kind, the count of calls and the bytes of their inputs."""
    ops = next(each for each in document["ranks"] if each["rank"] == rank)["ops"]
    return {kind: (op["count"], op["in_bytes"]) for kind, op in ops.items()}


def write_job(folder, program, ranks=(0, 1), world_size=2, start=lambda rank: 0):
    """Runs `program(profile)` for each rank."""
    for rank in ranks:
        profile = Profile(rank, world_size, start(rank))
        program(profile)
        profile.write(folder)
    return folder
