"""Writes small profiles of GPU jobs, with one thread and one stream a rank. Times are in us."""

import json

STREAM = 7
LAUNCH_LATENCY = 5


class Profile:
    def __init__(self, rank, world_size=2, start=0):
        self.rank, self.world_size = rank, world_size
        self.host = start
        self.device = start
        self.events = []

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

    def launch(self, duration, name="gemm"):
        ids = {"correlation": len(self.events) + 1}
        self.event("cuda_runtime", "cudaLaunchKernel", self.host, 1, **ids)
        start = max(self.device, self.host + LAUNCH_LATENCY)
        self.event("kernel", name, start, duration, stream=STREAM, **ids)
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

    def write(self, folder):
        group = {"pg_name": "0", "backend_config": "cuda:nccl", "ranks": [*range(self.world_size)]}
        job = {"backend": "nccl", "rank": self.rank, "world_size": self.world_size}
        document = {"distributedInfo": job | {"pg_config": [group]}, "traceEvents": self.events}
        document["host_name"] = "node"
        folder.mkdir(exist_ok=True)
        (folder / f"rank-{self.rank}.json").write_text(json.dumps(document))


def write_job(folder, program, ranks=(0, 1), world_size=2, start=lambda rank: 0):
    """Runs `program(profile)` for each rank."""
    for rank in ranks:
        profile = Profile(rank, world_size, start(rank))
        program(profile)
        profile.write(folder)
    return folder
