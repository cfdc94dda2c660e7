import json

import pytest
from released import RELEASED, released

CLUSTER = {
    "nodes": 4,
    "gpus_per_node": 8,
    "within_node": {"latency_us": 1, "gigabytes_per_second": 400},
    "between_nodes": {"latency_us": 5, "gigabytes_per_second": 50},
}
MIXED = (
    *("--layers", 2, "--hidden", 16, "--tokens", 8, "--microbatches", 3, "--step-count", 2),
    *("--data-parallel", 2, "--fully-sharded", "--tensor-parallel", 2, "--pipeline-parallel", 2),
    *("--expert-parallel", 2, "--expert-skew", 1),
)
TIMED_IN_THE_CORPUS = [
    "public/dlrm-8",
    "public/dlrm-8-linked",
    "public/kineto-args/nccl_parser_config",
    "public/kineto-args/ns_resolution_trace",
    "public/kineto-b200",
    "public/kineto-legacy/trace_diff",
    "constructed/late-rank",
    "reported/ddp-late-span",
    "reported/ddp-profile-only",
    "reported/interleaved-pipeline",
    *(f"recorded/{job}" for job in ("ddp_native", "moe", "pipeline", "tp_dp", "zoo")),
]


def written(commreplay, document):
    (commreplay.folder / "file.json").write_text(json.dumps(document))
    return "file.json"


def notes(document):
    """The messages, by code."""
    return {note["code"]: note["message"] for note in document["notes"]}


@pytest.mark.parametrize("job", TIMED_IN_THE_CORPUS)
def test_recorded_times_give_back_the_recorded_step(commreplay, corpus, job):
    summary = commreplay.json("predict", corpus / job)["summary"]
    assert summary["predicted"]["step_us"] == pytest.approx(summary["recorded"]["step_us"], 0.02)


def test_only_the_exposed_transfer_changes_the_step(commreplay, sample):
    summary = commreplay.json("predict", sample, "--transfer-scale", 2)["summary"]
    recorded = summary["recorded"]
    assert summary["predicted"]["transfer_us"] == pytest.approx(2 * recorded["transfer_us"])
    # The last all-reduce of a step takes 853 us, and the others hide behind the backward pass.
    assert summary["predicted"]["step_us"] == pytest.approx(recorded["step_us"] + 853)
    assert summary["free_communication_step_us"] == pytest.approx(recorded["step_us"] - 853)
    assert "Critical path" in commreplay.run("predict", sample).stdout


def test_a_replay_calibrates_a_prediction(commreplay, sample):
    replay = commreplay.replay(sample, "-o", "measured")
    predicted = commreplay.json("predict", sample, "--calibration", "measured/result.json")
    assert predicted["summary"]["predicted"]["transfer_us"] == pytest.approx(
        replay["summary"]["replayed"]["transfer_us"], 1e-3
    )
    assert "extrapolation" not in notes(predicted)
    larger = ("--calibration", "measured/result.json", "--world-size", 16)
    assert "9 of 9" in notes(commreplay.json("predict", sample, *larger))["extrapolation"]


def test_released_results_calibrate(commreplay):
    def predict(folder):
        stored = RELEASED / folder / "result.json"
        return commreplay.json("predict", RELEASED / "job.workload", "--calibration", stored)

    (row,) = released("replay")["classes"]
    assert predict("replay")["summary"]["predicted"]["transfer_us"] == pytest.approx(
        row["count"] * row["replayed"]["transfer_us"], 1e-3
    )
    assert "far_extrapolation" in notes(predict("bench"))


def test_the_released_job_gives_the_released_prediction(commreplay):
    now, then = commreplay.json("predict", RELEASED / "job.workload"), released("predict")
    # That release's calls lack these keys.
    then["calls"] = [call | {"reduce_op": "sum", "splits": "even"} for call in then["calls"]]
    for key in then.keys() - {"command", "commreplay_version", "summary", "notes"}:
        assert now[key] == then[key], key
    assert now["summary"]["matched_ops"] == then["summary"]["matched_ops"]
    assert list(notes(now)) == ["recording_cost_unknown"] and then["notes"] == []
    # That release's step was the median.
    mean = sum(step["predicted_us"] for step in then["steps"]) / len(then["steps"])
    assert now["summary"]["predicted"] == pytest.approx(
        then["summary"]["predicted"] | {"step_us": mean}
    )


def test_a_sweep_of_sizes_calibrates(commreplay, sample):
    rows = [{"bytes": 0, "p50_us": 0}, {"bytes": 1 << 22, "p50_us": 160}]
    sweep = written(commreplay, {"collective": "all_reduce", "world_size": 2, "rows": rows})
    predicted = commreplay.json("predict", sample, "--calibration", sweep)["summary"]["predicted"]
    assert predicted["transfer_us"] == pytest.approx(3 * (10 + 40 + 160))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"nodes": 0}, '"nodes"'),
        ({"nodez": 1}, '"nodez"'),
        ({"within_node": {"latency_us": 1}}, '"gigabytes_per_second"'),
        ({"nodes": 1, "gpus_per_node": 1}, "2 ranks"),
    ],
)
def test_a_bad_cluster_is_named(commreplay, sample, change, says):
    cluster = written(commreplay, {**CLUSTER, **change})
    message = commreplay.refusal("predict", sample, "--cluster", cluster)
    assert "file.json" in message and says in message


def test_what_is_no_calibration_is_refused(commreplay, sample):
    assert "nowhere" in commreplay.refusal("predict", sample, "--calibration", "nowhere")
    cluster = written(commreplay, CLUSTER)
    assert "no measured calls" in commreplay.refusal("predict", sample, "--calibration", cluster)


def test_a_generated_job_predicts_and_replays_in_both_forms(commreplay):
    commreplay.run("synth", *MIXED)
    commreplay.run("synth", *MIXED, "--format", "pytorch", "-o", "traces")
    forms = [commreplay.json("inspect", form) for form in ("job.workload", "traces")]
    assert [rank["ops"] for rank in forms[0]["ranks"]] == [
        rank["ops"] for rank in forms[1]["ranks"]
    ]
    for form in ("job.workload", "traces"):
        assert "generated_job" in notes(commreplay.replay(form))
    assert "--cluster" in commreplay.refusal("predict", "job.workload")
    predicted = commreplay.json(
        "predict", "job.workload", "--cluster", written(commreplay, CLUSTER)
    )
    assert predicted["summary"]["recorded"] is None
    assert {"tensor", "data", "pipeline", "expert"} <= {row["name"] for row in predicted["groups"]}


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--pipeline-parallel", 3),
        ("--data-parallel", 3, "--expert-parallel", 2),
        ("--data-parallel", 1 << 20, "--tensor-parallel", 2),
        ("--data-parallel", 2, "--layers", 1 << 20, "--microbatches", 1 << 20),
        ("--data-parallel", 2, "--hidden", 1 << 20),
    ],
)
def test_impossible_jobs_are_not_generated(commreplay, flags):
    commreplay.refusal("synth", *flags)
    assert not list(commreplay.folder.iterdir())
