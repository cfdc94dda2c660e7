"""Traces of nothing but all-reduces and gaps, for the overhead benchmarks."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

FLOAT_BYTES = 4
Json = dict[str, object]


@dataclass(frozen=True)
class Series:
    """All-reduces of one size, back to back."""

    size: int
    calls: int


class Spacing(Enum):
    """What lies between one call and the next."""

    KERNEL = "a kernel on the call's stream"
    HOST = "host work, after a wait for the call"
    # The gap then runs from one call's start to the next one's.
    LAUNCH = "host work, with no wait"


def side(*arguments: tuple[object, object, str]) -> Json:
    """The inputs or outputs of a node, each given as a value, a shape and a type."""
    values, shapes, types = ([argument[i] for argument in arguments] for i in range(3))
    return {"values": values, "shapes": shapes, "types": types}


def node(name: str, inputs: Json, outputs: Json, **attributes: object) -> Json:
    attrs = [{"name": key, "value": value} for key, value in {"tid": 1, **attributes}.items()]
    return {"name": name, "ctrl_deps": 1, "inputs": inputs, "outputs": outputs, "attrs": attrs}


def call_node(name: str, sequence: int, elements: int, rank: int, ranks: int) -> Json:
    tensor = [[5, 6, 0, elements, FLOAT_BYTES, "cuda:0"]]
    data = [(tensor, [[elements]], "GenericList[Tensor(float)]")] if elements else []
    inputs = side(
        *data,
        ([sequence, False], [[], []], "Tuple[Int,Bool]"),
        (["0", "default_pg"], [[], []], "Tuple[String,String]"),
        (rank, [], "Int"),
        (name, [], "String"),
        *[([], [], "GenericList[]")] * 2,
        *[(number, [], "Int") for number in (0, 1, ranks)],
    )
    sizes = {"in_msg_nelems": elements, "out_msg_nelems": elements, "dtype": "Float"}
    return node(
        "record_param_comms", inputs, side(*data), collective_name=name, pg_name="0", **sizes
    )


def write_execution_traces(folder: Path, all_series: Sequence[Series], ranks: int) -> Path:
    """Each call is in place and waited for. PARAM reads these too."""
    group = {"pg_name": "0", "pg_desc": "default_pg", "backend_config": "cuda:nccl", "ranks": []}
    table = json.dumps([{**group, "group_size": ranks, "group_count": 1}])
    sizes = [series.size for series in all_series for _ in range(series.calls)]
    folder.mkdir()
    for rank in range(ranks):
        nodes = [
            node("[pytorch|profiler|execution_trace|process]", side(), side()),
            node("## process_group:init ##", side((table, [], "String")), side()),
        ]
        for sequence, size in enumerate(sizes, 1):
            nodes.append(call_node("allreduce", sequence, size // FLOAT_BYTES, rank, ranks))
            nodes.append(call_node("wait", sequence, 0, rank, ranks))
        numbered = [{"id": number, **each} for number, each in enumerate(nodes, 1)]
        trace = {"schema": "1.1.0-chakra.0.0.4", "pid": 4000 + rank, "nodes": numbered}
        (folder / f"rank-{rank}.json").write_text(json.dumps(trace))
    return folder


class Profile:
    """The events of one rank, whose kernels start with no latency."""

    CALL_US = 2
    # Less than any replayed call takes, or the host would still be busy when the call ends.
    LAUNCH_US = 0.05
    STREAM = 7

    def __init__(self) -> None:
        self.events: list[Json] = []

    def add(self, category: str, name: str, start: float, length: float, args: Json) -> None:
        place = {"pid": 0, "tid": self.STREAM} if category == "kernel" else {"pid": 4000, "tid": 1}
        times = {"ts": start, "dur": length}
        self.events.append(
            {"ph": "X", "cat": category, "name": name, **place, **times, "args": args}
        )

    def kernel(self, name: str, launched: float, start: int, length: int) -> None:
        link: Json = {"correlation": len(self.events)}
        self.add("cuda_runtime", "cudaLaunchKernel", launched, 0, link)
        self.add("kernel", name, start, length, {**link, "device": 0, "stream": self.STREAM})

    def all_reduce(self, launched: float, start: int) -> None:
        args: Json = {"Collective name": "allreduce", "dtype": "Float", "Process Group Name": "0"}
        args.update({"In msg nelems": 2, "Out msg nelems": 2})
        self.add("cpu_op", "record_param_comms", launched, self.LAUNCH_US, args)
        self.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", launched, start, self.CALL_US)


def gap_profile(gaps_us: Sequence[int], spacing: Spacing) -> Profile:
    profile = Profile()
    start = 1_000
    host = float(start)
    profile.all_reduce(host, start)
    for gap in gaps_us:
        end = start + Profile.CALL_US
        start = start + gap if spacing is Spacing.LAUNCH else end + gap
        host += 2 * Profile.LAUNCH_US
        if spacing is Spacing.KERNEL:
            profile.kernel("compute", host, end, gap)
            host += Profile.LAUNCH_US
        elif spacing is Spacing.HOST:
            profile.add("cuda_runtime", "cudaDeviceSynchronize", host, end - host, {})
        if spacing is not Spacing.KERNEL:
            host = start
        profile.all_reduce(host, start)
    return profile


def write_gap_traces(folder: Path, gaps_us: Sequence[int], spacing: Spacing, ranks: int) -> Path:
    """Profiler traces of one step, with an 8-byte all-reduce on either side of each gap."""
    events = gap_profile(gaps_us, spacing).events
    group = {"pg_name": "0", "pg_desc": "default_pg", "ranks": list(range(ranks))}
    folder.mkdir()
    for rank in range(ranks):
        job = {"backend": "nccl", "rank": rank, "world_size": ranks, "pg_config": [group]}
        trace = {"distributedInfo": job, "traceEvents": events}
        (folder / f"rank-{rank}.json").write_text(json.dumps(trace))
    return folder
