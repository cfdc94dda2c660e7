"""Profiles of vLLM and SGLang: their own NCCL bindings, and merged files."""

import json

import pytest
from profiles import Profile, note_codes, record_args, totals_of, write_job


def through_binding(profile, name, *arguments, kernel="ncclDevKernel_Generic"):
    """An argument is a tensor's shape or a number. The group's name is not recorded."""
    is_tensor = [isinstance(argument, list) for argument in arguments]
    args = {
        "Input type": ["c10::BFloat16" if tensor else "Scalar" for tensor in is_tensor] + [""],
        "Input Dims": [each if tensor else [] for each, tensor in zip(arguments, is_tensor)] + [[]],
        "Concrete Inputs": ["" if t else str(each) for each, t in zip(arguments, is_tensor)] + [""],
    }
    with profile.inside(name, **args if arguments else {}):
        profile.launch(100, kernel)


def test_vllm_sample(commreplay, reported):
    job = reported("vllm-own-binding")
    expected = {"all_reduce": (4, 4 * 16 * 4096 * 2), "all_gather": (1, 4000)}
    assert totals_of(commreplay.json("inspect", job)) == expected
    assert commreplay.replay(job)["summary"]["matched_ops"] == 5


def test_each_operator_of_both_servers(commreplay, tmp_path):
    def job(profile):
        through_binding(profile, "vllm::all_reduce", [4, 8])
        through_binding(profile, "vllm::all_gather", [4, 8], 0, 2)
        through_binding(profile, "vllm::reduce_scatter", [4, 8], 0, 2)
        through_binding(profile, "sglang::inplace_all_reduce", [100])
        through_binding(profile, "sglang::outplace_all_reduce", [100])
        through_binding(profile, "sglang::reg_all_gather_into_tensor", [200], [100])
        through_binding(profile, "sglang::reg_reduce_scatter_tensor", [100], [200])
        through_binding(profile, "sglang::reg_all_to_all_single", [200], [200])

    folder = write_job(tmp_path / "job", job)
    assert totals_of(commreplay.json("inspect", folder)) == {
        "all_reduce": (3, 464),
        "all_gather": (2, 264),
        "reduce_scatter": (2, 464),
        "all_to_all": (1, 400),
    }
    result = commreplay.replay(folder)
    assert result["summary"]["recorded"]["transfer_us"] == 800
    assert not note_codes(result) & {"reduce_op_assumed", "splits_estimated"}


@pytest.mark.parametrize("gathers", [False, True])
def test_the_group_is_the_tensor_parallel_one(commreplay, tmp_path, gathers):
    def job(profile):
        stage, place = divmod(profile.rank, 2)
        tensor = str(3 + 2 * stage)
        profile.groups |= {"1": [0, 1, 2, 3], tensor: [2 * stage, 2 * stage + 1]}
        profile.groups[str(7 + 2 * place)] = [place, place + 2]
        through_binding(profile, "vllm::all_reduce", [64])
        if gathers:
            record = record_args("_allgather_base", 8, 16, group=tensor)
            with profile.inside("vllm::all_gather"), profile.inside("record_param_comms", **record):
                profile.launch(10, "ncclDevKernel_AllGather")

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job, range(4), 4))
    used = {tuple(group["ranks"]) for group in inspection["groups"] if group["calls"]}
    assert used == {(0, 1), (2, 3)}
    assert inspection["problem"] is None
    assert ("operator_group_doubtful" in note_codes(inspection)) is not gathers


@pytest.mark.parametrize(
    ("arguments", "kernel"),
    [
        ((), "ncclDevKernel_AllReduce"),
        (([64],), "void vllm::cross_device_reduce_1stage<float, 2>(x)"),
        (([64],), "a_kernel_of_next_year"),
    ],
)
def test_without_sizes_or_nccl_it_is_counted(commreplay, tmp_path, arguments, kernel):
    def job(profile):
        through_binding(profile, "vllm::all_reduce", *arguments, kernel=kernel)
        profile.all_reduce(10)

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert totals_of(inspection) == {"all_reduce": (1, 4096)}
    assert inspection["not_replayed"] == {"calls": 1, "time_us": 100, "rank": 0}
    assert inspection["problem"] is None


def test_a_merged_profile_is_several_ranks(commreplay, reported):
    inspection = commreplay.json("inspect", reported("merged-profile"))
    assert [totals_of(inspection, rank) for rank in (0, 1)] == [{"all_reduce": (3, 28672)}] * 2
    assert commreplay.replay(reported("merged-profile"))["summary"]["matched_ops"] == 3


def merge(path, pid_of, world_size=4):
    """Rank r has a kernel of DeepEP that takes 100 + r us."""
    profiles = [Profile(rank, world_size) for rank in range(world_size)]
    for profile in profiles:
        profile.all_reduce(100)
        profile.launch(100 + profile.rank, "deep_ep::dispatch")
        for event in profile.events:
            is_gpu = event["cat"] == "kernel"
            event["pid"] = pid_of(profile.rank, profile.rank if is_gpu else 500 + profile.rank)
    events = [event for profile in reversed(profiles) for event in profile.events]
    path.write_text(json.dumps(profiles[0].document() | {"traceEvents": events}))
    return path


@pytest.mark.parametrize(
    "pid_of",
    [
        lambda rank, pid: f"[TP{rank % 2:02d}-PP{rank // 2:02d}] {pid}",
        lambda rank, pid: f"rank {rank}: {pid}",
        lambda rank, pid: pid,
    ],
)
def test_each_process_gets_its_rank_and_its_gpu(commreplay, tmp_path, pid_of):
    inspection = commreplay.json("inspect", merge(tmp_path / "merged.json", pid_of))
    assert [totals_of(inspection, rank) for rank in range(4)] == [{"all_reduce": (1, 4096)}] * 4
    assert inspection["not_replayed"] == {"calls": 1, "time_us": 103, "rank": 3}
    assert inspection["recorded"]["transfer_us"] == 100


def test_later_stages_of_a_merged_profile_have_groups_like_the_first(commreplay, tmp_path):
    profiles = [Profile(rank, 4) for rank in range(4)]
    profiles[0].groups |= {"1": [0, 1, 2, 3], "3": [0, 1], "7": [0, 2]}
    for profile in profiles:
        through_binding(profile, "sglang::inplace_all_reduce", [64])
        for event in profile.events:
            event["pid"] = f"[TP0{profile.rank % 2}-PP0{profile.rank // 2}] 1"
    events = [event for profile in profiles for event in profile.events]
    (tmp_path / "all.json").write_text(json.dumps(profiles[0].document() | {"traceEvents": events}))
    groups = commreplay.json("inspect", "all.json")["groups"]
    assert [group["ranks"] for group in groups if group["calls"]] == [[0, 1], [2, 3]]


def test_merged_replicas_are_refused(commreplay, tmp_path):
    merged = merge(tmp_path / "merged.json", lambda r, pid: f"[TP0{r % 2}-DP0{r // 2}] {pid}")
    assert "two processes of rank" in commreplay.refusal("inspect", merged)
