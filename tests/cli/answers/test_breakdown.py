"""Where a step goes, and what a change of one dimension or one rank would win."""

import gzip
import itertools
import json

import pytest
from mesh_jobs import MIB, MeshJob, by_name, training
from profiles import note_codes
from pytest import approx


def slow_rank(slow, usual=10_000, extra=2000):
    return lambda rank: usual + extra * (rank in slow)


def test_the_parts_of_a_step(commreplay, tmp_path):
    traces = training(compute=slow_rank({3})).write(tmp_path / "traces")
    inspection = commreplay.json("inspect", traces)
    analyses = commreplay.json("predict", traces)["analysis"]
    for run in (inspection["analysis"]["recorded"], analyses["recorded"], analyses["predicted"]):
        parts = run["breakdown"]["parts"]
        assert parts["compute_us"] == approx(20_000 + 4000 / 4, 1e-3)
        assert parts["exposed_transfer_us"] == approx(5000, 1e-3)
        # The three others wait for rank 3, at one call or another.
        assert parts["wait_us"] == approx(4000 * 3 / 4, 1e-3)
        assert parts["step_us"] == approx(inspection["recorded"]["step_us"], 1e-3)
        dimensions = by_name(run["breakdown"]["dimensions"])
        assert {name: row["exposed_us"] for name, row in dimensions.items()} == approx(
            {"mesh_tp": 2000, "mesh_dp": 3000}
        )
        assert (dimensions["mesh_tp"]["groups"], dimensions["mesh_tp"]["calls"]) == (2, approx(2))
        assert dimensions["mesh_dp"]["parallelism"] == "data"


def test_one_rank_cannot_tell_waiting_from_transfer(commreplay, tmp_path):
    traces = training(compute=slow_rank({1})).write(tmp_path / "traces", ranks=[0])
    breakdown = commreplay.json("inspect", traces)["analysis"]["recorded"]["breakdown"]
    assert breakdown["upper_bound"] and breakdown["parts"]["wait_us"] is None
    assert breakdown["parts"]["exposed_transfer_us"] == approx(5000 + 4000, 1e-3)


def test_a_replays_parts_add_up_to_its_step(commreplay, tmp_path):
    traces = training(data_size=MIB, steps=2).write(tmp_path / "traces")
    result = commreplay.replay(traces, "--scale-bytes", 0.01)
    parts = result["analysis"]["replayed"]["breakdown"]["parts"]
    assert parts["step_us"] == approx(result["summary"]["replayed"]["step_us"])
    assert parts["compute_us"] == approx(20_000, 0.05)


def covered(spans):
    total, reached = 0, 0
    for start, end in sorted(spans):
        total, reached = total + max(end - max(start, reached), 0), max(reached, end)
    return total


def test_a_real_job_against_its_raw_kernels(commreplay, corpus):
    (path,) = (corpus / "public/nanogpt-before-after/after").iterdir()
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    launched = {
        e["args"]["correlation"]: e["ts"] for e in events if e.get("cat", "")[:5] == "cuda_"
    }
    steps = [e for e in events if e.get("cat") == "user_annotation" and "Step#" in e["name"]]
    counted = sorted(step["ts"] for step in steps)[1:]
    work = [
        (e["name"].startswith("nccl"), (e["ts"], e["ts"] + e["dur"]))
        for e in events
        if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")
        and launched.get(e["args"]["correlation"], 0) >= counted[0]
    ]
    kernels = sorted(span for is_nccl, span in work if not is_nccl)
    # The microseconds between kernels that were queued are compute too: no network shortens them.
    kernels += [(a[1], b[0]) for a, b in itertools.pairwise(kernels) if 0 < b[0] - a[1] < 10]
    compute = covered(kernels)
    exposed = covered([*kernels, *(span for _, span in work)]) - compute
    parts = commreplay.json("inspect", path)["analysis"]["recorded"]["breakdown"]["parts"]
    assert parts["compute_us"] == approx(compute / len(counted), 0.01)
    assert parts["exposed_transfer_us"] == approx(exposed / len(counted), 0.01)


def test_tables_have_dimensions_and_no_total_beside_a_step(commreplay, tmp_path):
    traces = training(inner=1, outer=4).write(tmp_path / "traces")
    for command in ("inspect", "predict"):
        text = commreplay.run(command, traces).stdout
        assert "exposed transfer, mesh_dp" in text
        assert "mesh_tp" not in text and "default_pg" not in text
        assert "9.00 ms" not in text
    assert "unused" in commreplay.run("inspect", traces, "--all").stdout


@pytest.mark.parametrize(
    ("scales", "saved"),
    [
        (["data=0.5"], 1500),
        (["mesh_dp=0"], 3000),
        (["dp=0.5", "tensor=2"], 1500 - 2000),
        (["0.5", "tp=0"], 1500 + 2000),
        # The other group of the dimension holds up the next step's first call, but not the last.
        (["3=0.5"], 1500 / 2 / 3),
    ],
)
def test_transfer_scale_of_a_dimension(commreplay, tmp_path, scales, saved):
    traces = training().write(tmp_path / "traces")
    flags = [word for scale in scales for word in ("--transfer-scale", scale)]
    summary = commreplay.json("predict", traces, *flags)["summary"]
    assert summary["recorded"]["step_us"] - summary["predicted"]["step_us"] == approx(saved, abs=30)
    assert summary["job"]["headroom"]["high"] == approx(5000 / 25_000, 0.02)


def test_a_wrong_name_lists_the_dimensions_and_groups_warns(commreplay, tmp_path):
    traces = training().write(tmp_path / "traces")
    assert "mesh_tp, mesh_dp" in commreplay.refusal("predict", traces, "--transfer-scale", "pp=2")
    assert "number" in commreplay.refusal("predict", traces, "--transfer-scale", "dp=fast")
    assert "groups_dropped" in note_codes(commreplay.json("predict", traces, "--groups", "mesh_dp"))
    for name in ("data", "dp"):
        document = commreplay.json("inspect", traces, "--groups", name)
        assert list(by_name(document["analysis"]["recorded"]["breakdown"]["dimensions"])) == [
            "mesh_dp"
        ]
    commreplay.run("check", traces, "--groups", "tp", "--world-size", 16, "--dimension", "dp")


@pytest.mark.parametrize(
    ("job", "name", "other"),
    [
        ("ddp-2", "data", "pipeline"),
        ("fsdp-2", "data", "expert"),
        ("pipeline-3", "pipeline", "tensor"),
    ],
)
def test_the_only_group_that_could_be_a_dimension(commreplay, root, job, name, other):
    traces = root / "sample_traces" / job
    named, bare = (
        commreplay.json("predict", traces, "--transfer-scale", f"{each}0.5")
        for each in (f"{name}=", "")
    )
    assert named["summary"]["predicted"] == approx(bare["summary"]["predicted"], 1e-3)
    assert "dimension_assumed" in note_codes(named)
    assert "default_pg" in commreplay.refusal("predict", traces, "--transfer-scale", f"{other}=2")


def test_the_headroom_of_a_resized_job_is_on_its_modelled_network(commreplay, tmp_path):
    traces = training(per_host=2).write(tmp_path / "traces")
    args = ("predict", traces, "--world-size", 64, "--cluster", "h100-sxm", "--network-gbit", 25)
    summary = commreplay.json(*args)["summary"]
    saved = 1 - summary["free_communication_step_us"] / summary["predicted"]["step_us"]
    assert summary["job"]["headroom"]["high"] == approx(saved, 0.01)
    assert "unchanged network" not in commreplay.run(*args).stdout
    assert "unchanged network" in commreplay.run("predict", traces, "--transfer-scale", 9).stdout


def test_the_price_of_a_straggler_is_the_job_without_it(commreplay, tmp_path):
    sound = commreplay.json("predict", training().write(tmp_path / "sound"))
    assert sound["stragglers"] == []
    traces = training(compute=slow_rank({2}), per_host=2).write(tmp_path / "slow")
    (price,) = commreplay.json("predict", traces)["stragglers"]
    assert (price["ranks"], price["host"]) == ([2], "node1")
    assert price["extra_gpu_us"] == approx(4000, 1e-3)
    assert price["step_us"]["high"] == approx(sound["summary"]["predicted"]["step_us"], 1e-3)
    assert price["saving"]["high"] == approx(4000 / 29_000, 0.01)
    assert "13.8%" in commreplay.run("predict", traces).stdout


def test_one_straggler_hides_another(commreplay, tmp_path):
    traces = training(compute=slow_rank({0, 5}), outer=4).write(tmp_path / "traces")
    *each, together = commreplay.json("predict", traces)["stragglers"]
    assert sorted(price["ranks"] for price in each) == [[0], [5]]
    assert max(price["saving"]["high"] for price in each) < 0.02
    assert together["ranks"] == [0, 5] and together["step_us"]["high"] == approx(25_000, 0.01)


def sizes_of_groups(commreplay, *args):
    document = commreplay.json("inspect", *args)
    sizes = {group["dimension"]: len(group["ranks"]) for group in document["groups"]}
    return sizes, note_codes(document)


@pytest.mark.parametrize(
    "names",
    [("mesh_tp", "mesh_dp"), ("TENSOR_MODEL_PARALLEL_GROUP", "DATA_PARALLEL_GROUP_WITH_CP")],
)
def test_world_size_changes_the_data_parallel_dimension(commreplay, tmp_path, names):
    tensor, data = names
    traces = training(names=names).write(tmp_path / "traces")
    sizes, notes = sizes_of_groups(commreplay, traces, "--world-size", 16)
    assert sizes == {tensor: 2, data: 8} and "model_parallel_resized" not in notes
    sizes, notes = sizes_of_groups(commreplay, traces, "--world-size", 16, "--dimension", "tensor")
    assert sizes == {tensor: 8, data: 2} and "model_parallel_resized" in notes
    assert "replicas of 2 ranks" in commreplay.refusal("check", traces, "--world-size", 3)
    assert "--world-size" in commreplay.refusal("inspect", traces, "--dimension", "tensor")


def test_an_outer_tensor_dimension_stays_too(commreplay, tmp_path):
    traces = training(names=("mesh_dp", "mesh_tp")).write(tmp_path / "traces")
    assert sizes_of_groups(commreplay, traces, "--world-size", 8)[0] == {"mesh_dp": 4, "mesh_tp": 2}


@pytest.mark.parametrize("name", ["mesh_tp", "default_pg", "undefined", "mesh_dim_0"])
def test_tensor_parallelism_is_not_stretched(commreplay, tmp_path, name):
    job = MeshJob(inner=4, outer=1, names=(name, "mesh_dp"))
    with job.step():
        for _ in range(16):
            job.compute(1000)
            job.all_reduce(name, MIB, 100)
    traces = job.write(tmp_path / "traces")
    refusal = commreplay.refusal("predict", traces, "--world-size", 512, "--cluster", "h100-sxm")
    assert "--dimension data" in refusal and "synth" in refusal
    sizes, _ = sizes_of_groups(commreplay, traces, "--world-size", 8, "--dimension", "data")
    assert list(sizes.values()) == [4]


def test_buckets_of_one_size_are_data_parallel(commreplay, tmp_path):
    job = MeshJob(inner=4, outer=1, names=("default_pg", "mesh_dp"))
    with job.step():
        job.compute(8000)
        for _ in range(16):
            job.compute(1000)
            job.all_reduce("default_pg", MIB, 100)
    traces = job.write(tmp_path / "traces")
    assert sizes_of_groups(commreplay, traces, "--world-size", 64)[0] == {"default_pg": 64}


@pytest.mark.parametrize("folder", ["public/kineto-b200", "reported/vllm-folder"])
def test_a_server_is_not_stretched(commreplay, corpus, folder):
    assert "--dimension" in commreplay.refusal("check", corpus / folder, "--world-size", 512)


def test_a_pipeline_without_names_keeps_its_stages(commreplay, root):
    traces = root / "sample_traces/pipeline-3"
    assert "--dimension" in commreplay.refusal("check", traces, "--world-size", 2)
    assert "copies" in commreplay.run("check", traces, "--world-size", 6).stdout


def test_no_price_is_a_longer_step(commreplay, corpus):
    document = commreplay.json("predict", corpus / "public/nanogpt-8")
    longest = max(price["step_us"]["high"] for price in document["stragglers"])
    assert longest <= document["summary"]["predicted"]["step_us"]
