"""A few seeds of the soak, which between them have every feature, fault and option."""

import subprocess
from collections import Counter

import pytest
from conftest import MOCKS, ROOT
from soak import require_refusal, soak, write_jobs

# After a change to the generator, choose seeds again until nothing below is missed.
SEEDS = (2, 3, 4, 5, 8, 9, 10, 14, 24, 47)

KINDS = "all_reduce all_gather reduce_scatter all_to_all broadcast reduce gather scatter send recv"
TYPES = """bool int8 uint8 int16 int32 uint32 int64 uint64
    float8_e4m3fn float8_e5m2 float16 bfloat16 float32 float64"""
WORKLOADS = [
    *f"{KINDS} barrier {TYPES} sum product max min avg".split(),
    *(f"{kind} in place" for kind in ("all_reduce", "all_gather", "reduce_scatter", "reduce")),
    *(f"uneven {kind}" for kind in ("all_gather", "reduce_scatter", "all_to_all")),
    *("one rank", "two ranks", "odd rank count"),
    *("group of one", "overlapping groups", "members out of order"),
    *("GPU groups only", "CPU groups only", "GPU and CPU groups"),
    *("coalesced", "batch", "lone message", "message to self", "batches unrecorded", "tag", "root"),
    *("empty", "large", "unaligned size", "unaligned buffer"),
    *("timed", "untimed", "one step", "several steps", "sequence numbers"),
    *("several streams", "stream waits", "host waits", "stream gap", "host gap"),
]
FAULTS = """size dtype root no-such-member reduce-op kind all-to-all-split uneven-share group
    dropped-operation dropped-call extra-call dropped-message peer tag
    swapped-calls both-receive-first"""
OPTIONS = [f"--pace {pace}" for pace in ("recorded", "asap", "isolated", "timestamps")]
GPU_OPTIONS = [
    *("--backend nccl", "--backend rccl", "--cuda-graph", "--stream-priority high", "--gaps load"),
    *(f"--register {how}" for how in ("none", "local", "window")),
    *(f"--call-timing {how}" for how in ("auto", "cupti", "events", "off")),
]


def test_the_quick_set_passes_and_covers_everything(tmp_path):
    covered = Counter()
    for seed in SEEDS:
        folder = tmp_path / str(seed)
        folder.mkdir()
        print(f"tools/soak {seed}")
        covered += soak(seed, folder)
    options = ["--backend mpi", *OPTIONS, *(GPU_OPTIONS if MOCKS.is_dir() else [])]
    wanted = {
        *(f"workload: {feature}" for feature in WORKLOADS),
        *(f"fault: {fault}" for fault in FAULTS.split()),
        *(f"replay: {option}" for option in options),
    }
    assert wanted - set(covered) == set()
    if not MOCKS.is_dir():
        pytest.skip("passed on MPI; this build has no NCCL back end")


def test_a_fault_must_be_refused_named_and_laid_at_the_right_rank(commreplay):
    faults = write_jobs(3, commreplay.folder).faults
    fault, culprit, diagnosis = faults[0]
    with pytest.raises(AssertionError, match="does not refuse"):
        require_refusal(commreplay, "valid", culprit, diagnosis)
    with pytest.raises(AssertionError, match="misread"):
        require_refusal(commreplay, fault, culprit, "deadlock")
    with pytest.raises(AssertionError, match="rank 99 is at fault"):
        require_refusal(commreplay, fault, 99, diagnosis)


def test_the_command_runs_a_range_and_refuses_a_falling_one():
    def run(*args):
        return subprocess.run([ROOT / "tools/soak", *args], capture_output=True, text=True)

    done = run("100-102", "--check-only")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("3 of 3 seeds passed.\n")
    assert run("5-4").returncode == 2
