"""Communication that is no call of PyTorch's on an NCCL kernel."""

import pytest
from profiles import note_codes, record_args, totals_of, write_job

COMMUNICATING = {
    "void deep_ep::internode_ll::dispatch<true, 7168>(void*)": "DeepEP",
    "void dpsk::ep::internode::cached_notify<false>(int)": "DeepEP",
    "void hybrid_ep::dispatch_kernel<unsigned short>(x)": "HybridEP",
    "nvshmemi_signal_wait_until_on_stream_kernel(unsigned long*)": "NVSHMEM",
    "void barrier_on_stream_kernel_threadgroup<1>(int)": "NVSHMEM",
    "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(x)": "symmetric",
    "void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<float>(x)": "symmetric",
    "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*)": "vLLM",
    "void sglang::cross_device_reduce_2stage<__half, 4>(x)": "SGLang",
    "void tensorrt_llm::kernels::ar_fusion::allreduce_fusion_kernel_oneshot_lamport<0>": "TensorRT",
    "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(x)": "TensorRT-LLM",
    "void flashinfer::trtllm_mnnvl_allreduce::twoshotAllreduceKernel<4>(x)": "FlashInfer",
    "_ZN5aiter26cross_device_reduce_2stageIDF16bLi8EEEvPNS_8RankDataE": "AITER",
    "void quickreduce::allreduce_prototype_twoshot<x>(x)": "QuickReduce",
    "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(x)": "NCCL kernels",
}
COMPUTING = [
    "void vllm::rms_norm_kernel<c10::BFloat16>(x)",
    "void flashinfer::BatchDecodeWithPagedKVCacheKernel<1>(x)",
    "void aiter::add_rmsnorm_quant_kernel<x>(x)",
    "void tensorrt_llm::kernels::cutlass_kernels::finalizeMoeRoutingKernel<x>(x)",
    "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(x)",
    "triton_poi_fused_add_one_shot_all_reduce_0",
    "void at::native::reduce_kernel<512, 1>(x)",
]


def with_kernels(names, duration=300):
    def job(profile):
        profile.all_reduce(200)
        for name in names:
            profile.operator(10)
            profile.launch(duration * (1 + profile.rank), name)

    return job


def note_on_it(document):
    (note,) = (note for note in document["notes"] if note["kind"] == "not_replayed")
    return note


@pytest.mark.parametrize(("name", "family"), COMMUNICATING.items())
def test_each_family_is_counted_on_the_rank_with_most(commreplay, tmp_path, name, family):
    job = write_job(tmp_path / "job", with_kernels([name] * 3))
    inspection = commreplay.json("inspect", job)
    assert inspection["not_replayed"] == {"calls": 3, "time_us": 1800, "rank": 1}
    note = note_on_it(inspection)
    assert note["severity"] == "warning"
    assert "90%" in note["message"]
    assert family in note["message"]


def test_compute_of_the_same_libraries_is_not(commreplay, tmp_path):
    job = write_job(tmp_path / "job", with_kernels(COMPUTING))
    assert commreplay.json("inspect", job)["not_replayed"] is None


@pytest.mark.parametrize(("duration", "severity"), [(5, "info"), (5.5, "warning")])
def test_above_a_twentieth_it_is_a_warning(commreplay, tmp_path, duration, severity):
    job = write_job(tmp_path / "job", with_kernels(["hybrid_ep::combine_kernel"], duration))
    assert note_on_it(commreplay.json("check", job))["severity"] == severity


def test_every_command_gives_it_for_the_chosen_steps(commreplay, tmp_path):
    def steps(profile):
        for step in (1, 2):
            with profile.inside(f"ProfilerStep#{step}", "user_annotation"):
                with_kernels(["hybrid_ep::combine_kernel"] * step)(profile)
                profile.synchronise()

    commreplay.run("convert", write_job(tmp_path / "job", steps), "-o", "job.workload")
    assert commreplay.replay("job.workload", "-o", "out")["not_replayed"]["calls"] == 3
    prediction = commreplay.json("predict", "job.workload", "--steps", 2)
    assert prediction["not_replayed"] == {"calls": 2, "time_us": 1200, "rank": 1}
    assert "2 calls" in note_on_it(prediction)["message"]


def test_a_trace_with_nothing_else_says_so(commreplay, tmp_path):
    job = write_job(tmp_path / "job", lambda p: p.launch(100, "deep_ep::intranode::dispatch"))
    message = commreplay.refusal("check", job)
    assert "DeepEP" in message
    assert "no communication" not in message


def test_an_operator_that_only_copies_counts_once(commreplay, tmp_path):
    def job(profile):
        profile.all_reduce(200)
        with profile.inside("symm_mem::fused_all_gather_matmul"):
            for name in ["Memcpy PtoP (Device -> Device)", "gemm"] * 2:
                profile.launch(70, name)
                profile.host += 2

    omitted = commreplay.json("inspect", write_job(tmp_path / "job", job))["not_replayed"]
    assert (omitted["calls"], omitted["time_us"]) == (1, 140)


def test_real_multimem_all_reduces(commreplay, corpus):
    inspection = commreplay.json("inspect", corpus / "public/kineto-b200")
    assert inspection["not_replayed"]["calls"] == 73
    assert inspection["not_replayed"]["time_us"] == pytest.approx(2119.5, abs=0.1)
    assert "99%" in note_on_it(inspection)["message"]


@pytest.mark.parametrize(("kernel", "transfer_us"), [(False, 120), (True, 25)])
def test_copy_engines_are_timed_by_their_copies(commreplay, tmp_path, kernel, transfer_us):
    def job(profile):
        with profile.inside("record_param_comms", **record_args("allgather", 100, 200)):
            for _ in range(3):
                profile.launch(40, "Memcpy PtoP (Device -> Device)")
                profile.host += 2
            if kernel:
                profile.launch(25, "ncclDevKernel_AllGather_RING_LL")
            with profile.inside("aten::copy_"):
                profile.launch(500, "Memcpy DtoD (Device -> Device)")

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert inspection["recorded"]["transfer_us"] == transfer_us
    assert "kernels_missing" not in note_codes(inspection)


def test_a_kernel_at_time_zero_was_not_timed(commreplay, tmp_path):
    def job(profile):
        for _ in range(3):
            profile.all_reduce(200)
        if profile.rank == 1:
            [event for event in profile.events if event["cat"] == "kernel"][1].update(ts=0, dur=0)

    folder = write_job(tmp_path / "job", job)
    inspection = commreplay.json("inspect", folder)
    assert totals_of(inspection, 1) == {"all_reduce": (3, 3 * 4096)}
    assert inspection["recorded"]["transfer_us"] == 600
    assert inspection["recorded"]["step_us"] < 700
    assert commreplay.replay(folder)["summary"]["matched_ops"] == 3
