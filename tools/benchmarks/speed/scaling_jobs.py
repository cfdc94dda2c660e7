"""Jobs of several shapes, each of which can be written at any size."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

Entry = Mapping[str, object]
# Writes a job of the given size into a folder.
Writer = Callable[[Path, int], None]

BATCH: Entry = {"comms": "batch_isend_irecv"}


def write_list(path: Path, entries: Iterable[Entry], before: str = "", after: str = "") -> None:
    # One entry at a time, since this process's memory counts towards its children's peaks.
    with path.open("w") as out:
        out.write(f"{before}[")
        out.writelines(f"{',' * bool(i)}{json.dumps(entry)}\n" for i, entry in enumerate(entries))
        out.write(f"]{after}")


def write_param(folder: Path, ranks: int, entries_of: Callable[[int], Iterable[Entry]]) -> None:
    for rank in range(ranks):
        write_list(folder / f"{rank}.json", entries_of(rank))


def call(name: str, ranks: int, elements: int = 4, **fields: object) -> Entry:
    sizes = {"in_msg_size": elements, "out_msg_size": elements, "dtype": "float32"}
    return {"comms": name, "world_size": ranks, **sizes, **fields}


def write_ring(folder: Path, ranks: int, rounds: int, elements: int = 4) -> None:
    """Each round is a batch of one send and one receive, and then an all-reduce."""

    def entries_of(rank: int) -> Iterator[Entry]:
        ahead, behind = (rank + 1) % ranks, (rank - 1) % ranks
        for _ in range(rounds):
            yield call("isend", ranks, elements, src_rank=rank, dst_rank=ahead, use_batch=True)
            yield call("irecv", ranks, elements, src_rank=behind, dst_rank=rank, use_batch=True)
            yield BATCH
            yield call("all_reduce", ranks, elements)

    write_param(folder, ranks, entries_of)


def write_chain(folder: Path, ranks: int) -> None:
    """Each rank passes what it receives on to the next."""

    def entries_of(rank: int) -> Iterator[Entry]:
        for _ in range(4):
            if rank > 0:
                yield call("recv", ranks, src_rank=rank - 1, dst_rank=rank)
            if rank < ranks - 1:
                yield call("send", ranks, src_rank=rank, dst_rank=rank + 1)

    write_param(folder, ranks, entries_of)


def write_groups(folder: Path, groups: int) -> None:
    """Two ranks make one call on each of many groups."""

    def entries_of(_rank: int) -> Iterator[Entry]:
        for group in range(groups):
            yield call("all_reduce", 2, pg_id=group, global_ranks=[0, 1], req=group)
            yield {"comms": "wait", "req": group}

    write_param(folder, 2, entries_of)


def profile_events(calls: int, kernels_per_call: int) -> Iterator[Entry]:
    all_reduce = {
        "Collective name": "allreduce",
        "dtype": "Float",
        "In msg nelems": 4096,
        "Out msg nelems": 4096,
        "Group size": 2,
        "Process Group Name": "0",
        "Process Group Ranks": "[0, 1]",
    }
    for number in range(1, calls * kernels_per_call + 1):
        communicates = number % kernels_per_call == 0
        stream = 20 if communicates else 7
        ids = {"External id": number, "correlation": number}
        start = 1e6 + 20 * number
        operator = "record_param_comms" if communicates else "aten::add"
        kernel = "ncclDevKernel_AllReduce_Sum_f32_RING_LL" if communicates else "add_kernel"
        for category, name, thread, delay, length, args in (
            ("cpu_op", operator, 100, 0, 10, all_reduce if communicates else {}),
            ("cuda_runtime", "cudaLaunchKernel", 100, 2, 4, {}),
            ("kernel", kernel, stream, 8, 10, {"device": 0, "stream": stream}),
        ):
            place = {"pid": 0 if category == "kernel" else 100, "tid": thread}
            span = {"ts": start + delay, "dur": length}
            yield {"ph": "X", "cat": category, "name": name, **place, **span, "args": ids | args}


def write_profiles(folder: Path, calls: int, kernels_per_call: int) -> None:
    """Kineto traces of two ranks."""
    for rank in range(2):
        job = json.dumps({"backend": "nccl", "rank": rank, "world_size": 2})
        before = f'{{"schemaVersion": 1, "distributedInfo": {job}, "traceEvents": '
        write_list(folder / f"{rank}.json", profile_events(calls, kernels_per_call), before, "}")
