#!/usr/bin/env python3
"""Writes generated-ddp-2/: profiler traces of an imagined data-parallel job on two GPUs.

No job ran. The times follow from the constants below, and are no measurement of any hardware.
"""

import json
from pathlib import Path

RANKS = 2
STEPS = 3
BUCKET_ELEMENTS = (65_536, 262_144, 1_048_576)
FORWARD_US = 2_000
# Rank 1 is the slower one, so rank 0 waits for it in every call.
BACKWARD_US_BY_RANK = (1_200, 1_350)
OPTIMIZER_US = 400
LATENCY_US = 15
BYTES_PER_US = 5_000
COMPUTE_STREAM = 7
NCCL_STREAM = 20
HOST_US_PER_LAUNCH = 50

Event = dict[str, object]


class Rank:
    """Records the events of one rank while keeping its host's and streams' clocks."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.events: list[Event] = []
        self.host_us = 1_000 + 300 * number
        self.free_us = {COMPUTE_STREAM: 0, NCCL_STREAM: 0}

    def host(self, category: str, name: str, start: int, end: int, args: Event) -> None:
        place = {"pid": 4000 + self.number, "tid": 1, "ts": start, "dur": end - start}
        self.events.append({"ph": "X", "cat": category, "name": name, **place, "args": args})

    def ready_us(self, *streams: int) -> int:
        """When a kernel launched now could start, after the work on these streams."""
        return max(self.host_us + 20, *(self.free_us[stream] for stream in streams))

    def kernel(self, name: str, stream: int, start: int, end: int) -> None:
        link: Event = {"correlation": len(self.events)}
        self.host("cuda_runtime", "cudaLaunchKernel", self.host_us + 10, self.host_us + 15, link)
        place = {"pid": 0, "tid": stream, "ts": start, "dur": end - start}
        args = {**link, "device": 0, "stream": stream}
        self.events.append({"ph": "X", "cat": "kernel", "name": name, **place, "args": args})
        self.free_us[stream] = end
        self.host_us += HOST_US_PER_LAUNCH

    def compute(self, name: str, duration_us: int, *after: int) -> None:
        start = self.ready_us(COMPUTE_STREAM, *after)
        self.kernel(name, COMPUTE_STREAM, start, start + duration_us)

    def synchronize(self) -> None:
        end = max(self.free_us.values()) + 5
        self.host("cuda_runtime", "cudaDeviceSynchronize", self.host_us, end, {})
        self.host_us = end + 100

    def document(self) -> str:
        group = {"pg_name": "0", "pg_desc": "default_pg", "ranks": list(range(RANKS))}
        job = {"backend": "nccl", "rank": self.number, "world_size": RANKS, "pg_config": [group]}
        head = {"generated_by": "sample_traces/generate_ddp.py", "distributedInfo": job}
        lines = ",\n".join(json.dumps(event) for event in self.events)
        return f'{json.dumps(head)[:-1]}, "traceEvents": [\n{lines}\n]}}\n'


def all_reduce(ranks: list[Rank], elements: int) -> None:
    starts = [rank.ready_us(COMPUTE_STREAM, NCCL_STREAM) for rank in ranks]
    end = max(starts) + LATENCY_US + 4 * elements // BYTES_PER_US
    args: Event = {
        "Collective name": "allreduce",
        "dtype": "Float",
        "In msg nelems": elements,
        "Out msg nelems": elements,
        "Group size": RANKS,
        "Process Group Name": "0",
    }
    for rank, start in zip(ranks, starts):
        rank.host("cpu_op", "record_param_comms", rank.host_us, rank.host_us + 20, args)
        rank.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", NCCL_STREAM, start, end)


def step(ranks: list[Rank], number: int) -> None:
    starts = [rank.host_us for rank in ranks]
    for rank in ranks:
        rank.compute("forward", FORWARD_US)
    for elements in BUCKET_ELEMENTS:
        for rank in ranks:
            rank.compute("backward", BACKWARD_US_BY_RANK[rank.number])
        all_reduce(ranks, elements)
    for rank, start in zip(ranks, starts):
        rank.compute("optimizer", OPTIMIZER_US, NCCL_STREAM)
        rank.synchronize()
        rank.host("user_annotation", f"ProfilerStep#{number}", start, rank.host_us, {})


def main() -> None:
    ranks = [Rank(number) for number in range(RANKS)]
    for number in range(1, STEPS + 1):
        step(ranks, number)
    folder = Path(__file__).parent / "generated-ddp-2"
    folder.mkdir(exist_ok=True)
    for rank in ranks:
        (folder / f"rank-{rank.number}.json").write_text(rank.document())


if __name__ == "__main__":
    main()
