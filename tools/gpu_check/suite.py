"""The checks of behaviour. Each returns what it found, or raises Failed or Skipped."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial

from . import recordings
from .host import PROGRAM, ROOT, Host, Skipped, require
from .replays import ONE_PASS, replay, verified

Check = Callable[[Host], str]

SAMPLES = ROOT / "sample_traces"
# Its calls overlap gaps on the GPU, so every way of running has work to do.
GPU_SAMPLE = SAMPLES / "generated-ddp-2"


def doctor(host: Host) -> str:
    command = [PROGRAM, "doctor", *host.backend_flags(), *(["--world-size", 1] * host.quick)]
    nccl = json.loads(host.run([*command, "--json"], statuses=(0, 1, 3))).get("nccl")
    if nccl:
        host.nccl_version = tuple(int(part) for part in nccl["version"].split("."))
    # Again, for the verdict and for findings that a reader of the log can follow.
    host.run(command)
    require(nccl, "it found no NCCL")
    return f"NCCL {nccl['version']} at {nccl['path']}"


def _sweep(host: Host, *flags: object, ranks: int = 0, largest_share: int = 4 << 20) -> str:
    ranks = ranks or host.ranks
    # Large enough for each of NCCL's protocols, and divisible among the ranks.
    shares = [1096] if host.quick else [8, 1096, 64 << 10, largest_share]
    sizes = ",".join(str(ranks * share) for share in shares)
    sweep = ("bench", "--world-size", ranks, "--sizes", sizes, "-n", 1, "-w", 0)
    result = host.result(*sweep, *ONE_PASS, *flags, ranks=ranks)
    return f"{len(result['rows'])} rows verified on {ranks} ranks"


def every_kind(host: Host) -> str:
    return _sweep(host, "--collective", "all", "--root", 1)


def every_dtype_and_op(host: Host) -> str:
    return _sweep(host, "--data-type", "all", "--op", "all", largest_share=256 << 10)


def in_place(host: Host) -> str:
    kinds = "all_reduce,all_gather,reduce_scatter,broadcast,reduce"
    return _sweep(host, "--collective", kinds, "--in-place", "-z", 1)


def uneven_splits(host: Host) -> str:
    kinds = "all_to_all,all_gather,reduce_scatter"
    return _sweep(host, "--collective", kinds, "--splits", "5,0,2", ranks=3)


def parallel_groups(host: Host) -> str:
    return _sweep(host, "--collective", "all_reduce,sendrecv", "--parallel-groups", 2, ranks=4)


def sample(name: str, host: Host) -> str:
    return verified(replay(host, SAMPLES / name))


def generated(name: str, parallelism: str, host: Host) -> str:
    workload = host.folder / f"{name}.workload"
    model = ("--layers", 2, "--hidden", 256, "--tokens", 128, "--microbatches", 2)
    host.run([PROGRAM, "synth", *model, *parallelism.split(), "-o", workload])
    return verified(replay(host, workload))


def option(flags: str, needs: tuple[int, ...], host: Host) -> str:
    host.need_nccl(*needs)
    if "window" in flags and host.gpus.count < 2:
        raise Skipped("windows need a GPU for each rank")
    result = replay(host, GPU_SAMPLE, *flags.split())
    # A run says so where a flag did less than was asked.
    codes = ("option_ineffective", "option_overridden", "no_symmetric_kernel", "registered_locally")
    remarks = [note["message"] for note in result["notes"] if note["code"] in codes]
    return "; ".join([verified(result), *remarks])


def cupti(host: Host) -> str:
    backend = replay(host, GPU_SAMPLE)["ranks"][0]["device_backend"]
    if backend["call_timer"] != "cupti":
        raise Skipped("CUPTI cannot be used here, so calls are timed by events")
    return option("--call-timing cupti", (), host)


def choices(host: Host) -> str:
    sweep = ("bench", "--world-size", host.ranks, "--sizes", "1M", "-n", 1, "-w", 0)
    result = host.result(*sweep, "--iterations", 1, ranks=host.ranks)
    host.need_nccl(2, 20, 3)
    learnt = result["rows"][0]["choices"]
    require(learnt, "NCCL's algorithm and protocol were not learnt")
    return f"an all-reduce of 1 MiB took {learnt[0]['algorithm']}/{learnt[0]['protocol']}"


def behaviour_checks(quick: bool) -> dict[str, Check]:
    checks: dict[str, Check] = {
        "doctor": doctor,
        "every kind": every_kind,
        "every dtype and op": every_dtype_and_op,
        "in place": in_place,
        "uneven splits": uneven_splits,
        "parallel groups": parallel_groups,
    }
    samples = sorted(path.name for path in SAMPLES.iterdir() if any(path.glob("rank-0*")))
    for name in samples[: 1 if quick else None]:
        checks[f"sample {name}"] = partial(sample, name)
    jobs = {
        "sharded": "--data-parallel 2 --fully-sharded",
        "tensor-pipeline": "--tensor-parallel 2 --pipeline-parallel 2",
        "experts": "--data-parallel 2 --expert-parallel 2 --expert-skew 1",
    }
    for name in list(jobs)[: 1 if quick else None]:
        checks[f"synth {name}"] = partial(generated, name, jobs[name])
    # With the oldest NCCL that each works on.
    options: dict[str, tuple[int, ...]] = {
        "--register local": (2, 19),
        "--register window": (2, 27),
        "--cuda-graph": (2, 9, 6),
        "--gaps load": (),
        "--stream-priority high": (),
        "--comm maxCTAs=2": (2, 17),
        "--call-timing events": (),
        "--call-timing off": (),
    }
    if not quick:
        options |= {f"--pace {pace}": () for pace in ("asap", "isolated", "timestamps")}
        checks["NCCL's choices"] = choices
    for flags, needs in options.items():
        checks[flags] = partial(option, flags, needs)
    checks["--call-timing cupti"] = cupti
    for job in list(recordings.TRAINING_JOBS)[: 1 if quick else None]:
        checks[f"PyTorch {job}"] = partial(recordings.training_job, job)
    if not quick:
        checks["PyTorch, every call"] = recordings.every_call
    return checks
