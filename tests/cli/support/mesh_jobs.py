"""Writes the profiles of a GPU job on a mesh, whose calls wait for their last member."""

import json
from contextlib import ExitStack, contextmanager

from profiles import LAUNCH_LATENCY, Profile, record_args

MIB = 1 << 20


class MeshJob:
    """`inner` neighbours form a group of the first dimension. Times are in us."""

    def __init__(self, inner=2, outer=2, names=("mesh_tp", "mesh_dp"), per_host=None, device=""):
        size = inner * outer
        self.ranks = [Profile(rank, size) for rank in range(size)]
        self.per_host, self.device, self.header = per_host or size, device, {}
        self.dimensions = {
            names[0]: [[*range(first, first + inner)] for first in range(0, size, inner)],
            names[1]: [[*range(first, size, inner)] for first in range(inner)],
        }
        self.groups = [("default_pg", [*range(size)])] + [
            (name, members) for name, groups in self.dimensions.items() for members in groups
        ]
        self.steps = 0

    def compute(self, duration):
        """A number, or a function of the rank."""
        for profile in self.ranks:
            profile.kernel(duration(profile.rank) if callable(duration) else duration, 2)

    def all_reduce(self, dimension, size, transfer):
        """`transfer` is a number, or a function of the members."""
        for members in self.dimensions[dimension]:
            name = str(self.groups.index((dimension, members)))
            args = record_args("allreduce", size // 4, size // 4, len(members), name)
            own = [self.ranks[rank] for rank in members]
            starts = [max(each.device, each.host + LAUNCH_LATENCY) for each in own]
            end = max(starts) + (transfer(members) if callable(transfer) else transfer)
            for profile, start in zip(own, starts):
                profile.event(
                    *("cpu_op", "record_param_comms", profile.host, 2),
                    **args | {"Is asynchronized op": False},
                )
                profile.launch(end - start, "ncclDevKernel_AllReduce")
                profile.host += 2

    @contextmanager
    def inside(self, name, category="user_annotation"):
        with ExitStack() as stack:
            for profile in self.ranks:
                stack.enter_context(profile.inside(name, category))
            yield

    @contextmanager
    def step(self):
        starts = [profile.host for profile in self.ranks]
        yield
        self.steps += 1
        for profile, start in zip(self.ranks, starts):
            profile.synchronise()
            profile.annotate(f"ProfilerStep#{self.steps}", start)

    def write(self, folder, ranks=None):
        folder.mkdir()
        for profile in self.ranks if ranks is None else [self.ranks[rank] for rank in ranks]:
            document = profile.document() | self.header
            document["host_name"] = f"node{profile.rank // self.per_host}"
            document["deviceProperties"] = [{"name": self.device}]
            document["distributedInfo"]["pg_config"] = [
                {"pg_name": str(index), "pg_desc": name, "ranks": members}
                | {"backend_config": "cuda:nccl"}
                for index, (name, members) in enumerate(self.groups)
                if profile.rank in members
            ]
            (folder / f"rank-{profile.rank}.json").write_text(json.dumps(document))
        return folder


def training(compute=10_000, tensor=1000, data=3000, data_size=64 * MIB, steps=3, **mesh):
    """Each step has two layers with a tensor-parallel call each, and then a data-parallel one."""
    job = MeshJob(**mesh)
    inner, outer = job.dimensions
    for _ in range(steps):
        with job.step():
            for layer in range(2):
                job.compute(compute)
                with job.inside(f"FSDP::all_gather (model.layers.{layer})"):
                    job.all_reduce(inner, 16 * MIB, tensor)
            job.all_reduce(outer, data_size, data)
    return job


def by_name(rows):
    return {row["name"]: row for row in rows}
