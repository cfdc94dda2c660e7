"""The machines' presets, and the bandwidth that is expected of them."""

import csv
import json
import statistics
from collections import defaultdict

import pytest
from mesh_jobs import MIB, training
from profiles import note_codes
from pytest import approx
from test_nccl_tests import H100, output

PRESETS = ["a100-sxm", "h100-sxm", "H200", "B200", "b300", "gb200", "gb300", "L40S", "rtx-pro-6000"]


def transfer_us(commreplay, traces, *flags):
    return commreplay.json("predict", traces, *flags)["summary"]["predicted"]["transfer_us"]


def test_the_presets_give_back_the_public_sweeps(commreplay, corpus, tmp_path):
    """With the measurements in bytes, which the presets were not fitted to."""
    series = defaultdict(dict)
    for row in csv.DictReader((corpus / "public/sweeps/nccl_perf.csv").read_text().splitlines()):
        if row["nccl_dtype"] == "int8":
            key = row["device"], row["op_name"], int(row["num_gpus"])
            series[key][int(row["message_size"])] = 1e3 * float(row["latency"])
    texts = (output(kind, ranks, times, gpu) for (gpu, kind, ranks), times in series.items())
    (tmp_path / "all.txt").write_text("".join(texts))
    errors = defaultdict(list)
    for run in json.loads(commreplay.run("inspect", "all.txt", "--json").stdout)["nccl_tests"]:
        for row in run["rows"]:
            errors[run["machine"]["name"]].append(
                abs(row["busbw_gbps"] / row["expected"]["busbw_gbps"] - 1)
            )
    assert sorted(errors) == sorted(name.lower() for name in PRESETS)
    assert max(map(statistics.median, errors.values())) < 0.1


@pytest.mark.parametrize("folder", ["nccl-tests-h100", "nccl-tests-a100"])
def test_other_peoples_sound_machines_are_not_flagged(commreplay, corpus, folder):
    document = commreplay.json("inspect", corpus / "public" / folder)
    rows = [row for run in document["nccl_tests"] for row in run["rows"] if row["expected"]]
    large = [row for row in rows if row["bytes"] >= 16 * MIB]
    assert len(large) > 30 and "far_below_expected" not in note_codes(document)
    errors = [abs(row["busbw_gbps"] / row["expected"]["busbw_gbps"] - 1) for row in large]
    assert statistics.median(errors) < 0.1


def test_a_real_job_on_its_preset(commreplay, corpus):
    traces = corpus / "public/nanogpt-8"
    recorded = commreplay.json("inspect", traces)
    assert "far_below_expected" not in note_codes(recorded)
    predicted_us = transfer_us(commreplay, traces, "--cluster", "h100-sxm")
    assert predicted_us == approx(recorded["recorded"]["transfer_us"], 0.15)


@pytest.mark.parametrize("preset", PRESETS)
def test_time_rises_with_size_for_any_number_of_ranks(commreplay, preset):
    for ranks in (3, 8, 96):
        commreplay.run(
            "synth", "--layers", 1, "--data-parallel", ranks, "--fully-sharded", "-o", ranks
        )
        flags = ("--cluster", preset, "--scale-bytes")
        times = [transfer_us(commreplay, ranks, *flags, scale) for scale in (1e-3, 1, 100)]
        assert 10 < times[0] < times[1] < times[2]


def test_the_network_is_a_parameter_with_a_range(commreplay, tmp_path):
    traces = training(inner=8, outer=2, data_size=1 << 30, steps=1).write(tmp_path / "traces")

    def data_us(*flags):
        document = commreplay.json("predict", traces, "--cluster", *flags)
        dimensions = document["analysis"]["predicted"]["breakdown"]["dimensions"]
        return dimensions[0]["transfer_us"], document

    usual_us, document = data_us("h100-sxm")
    assert data_us("h100-sxm", "--network-gbit", 100)[0] == approx(4 * usual_us, 0.01)
    step_us, ends = (
        document["summary"]["predicted"]["step_us"],
        document["summary"]["network_range"],
    )
    assert step_us - ends["step_us"]["low"] == approx(usual_us - (1 << 30) / 50e3, 0.02)
    assert ends["step_us"]["high"] > step_us and "model_beyond_data" in note_codes(document)

    link = {"latency_us": 5, "gigabytes_per_second": 45}
    (tmp_path / "own.json").write_text(json.dumps({"machine": "h100-sxm", "between_nodes": link}))
    own_us, document = data_us("own.json")
    assert own_us == approx((1 << 30) / 45e3, 0.01) and document["summary"]["network_range"] is None
    assert "preset" in commreplay.refusal("predict", traces, "--network-gbit", 100)
    assert "h100-sxm" in commreplay.refusal("predict", traces, "--cluster", "h100")


def test_a_described_link_costs_small_calls_more_than_their_bytes(commreplay, tmp_path):
    """Four H100s take about 18 us for 1 MiB, and 2.3 ms for 512 MiB."""
    link = {"latency_us": 1, "gigabytes_per_second": 350}
    (tmp_path / "own.json").write_text(
        json.dumps({"nodes": 1, "gpus_per_node": 4, "within_node": link})
    )
    for size, real_us, within in ((MIB, 18, 0.45), (16 * MIB, 99, 0.2), (512 * MIB, 2300, 0.02)):
        traces = training(inner=1, outer=4, data_size=size, steps=1).write(tmp_path / str(size))
        assert transfer_us(commreplay, traces, "--cluster", "own.json") == approx(real_us, within)


@pytest.mark.parametrize(
    ("device", "data_us", "ranks", "far_below"),
    [(H100, 340, None, False), (H100, 3000, None, True), (H100, 3000, [0], False)],
)
def test_a_recording_against_its_machine(commreplay, tmp_path, device, data_us, ranks, far_below):
    traces = training(inner=1, outer=8, data=data_us, device=device).write(tmp_path / "t", ranks)
    document = commreplay.json("inspect", traces)
    check = document["analysis"]["recorded"]["bandwidth"]
    (row,) = check["rows"]
    assert check["machine"] == {"name": "h100-sxm", "network_gbit": None}
    assert row["busbw_gbps"] == approx(64 * MIB * 1.75 / data_us / 1e3)
    assert row["expected"] == {"busbw_gbps": approx(360, 0.1), "far_below": far_below}
    assert ("far_below_expected" in note_codes(document)) == far_below


@pytest.mark.parametrize(
    "device", ["", "NVIDIA H100 PCIe", "NVIDIA H200 NVL", "NVIDIA GH200 480GB"]
)
def test_an_unknown_machine_gets_no_guess(commreplay, tmp_path, device):
    traces = training(device=device).write(tmp_path / "traces")
    assert commreplay.json("inspect", traces)["analysis"]["recorded"]["bandwidth"] is None


def test_replay_and_bench_recognise_the_gpu(commreplay, sample, on_mocks):
    sweep = ("bench", "--backend", "nccl", "--sizes", "16M", "-n", 1, "-w", 0, "--iterations", 1)
    unknown = commreplay.json(*sweep, "--world-size", 2, env=on_mocks)
    assert (unknown["machine"], unknown["rows"][0]["expected"]) == (None, None)
    env = on_mocks | {"MOCK_GPU_NAME": H100}
    known = commreplay.json(*sweep, "--world-size", 2, env=env)
    assert known["rows"][0]["expected"] == {"busbw_gbps": approx(205, 0.1), "far_below": True}
    replayed = commreplay.replay(sample, "--backend", "nccl", env=env)["analysis"]["replayed"]
    assert replayed["bandwidth"]["machine"]["name"] == "h100-sxm"
    assert replayed["bandwidth"]["rows"][0]["expected"]["far_below"]


def test_a_missing_rank_leaves_the_other_hosts_known(commreplay, tmp_path):
    job = training(per_host=1, data=2200, tensor=600, device=H100)
    document = commreplay.json("inspect", job.write(tmp_path / "traces", [0, 1, 2]))
    rows = document["analysis"]["recorded"]["bandwidth"]["rows"]
    assert {row["nodes"] for row in rows} == {2} and "far_below_expected" not in note_codes(
        document
    )


def test_a_stated_machine_that_cannot_apply_is_noted(commreplay, root):
    args = ("inspect", root / "sample_traces/ddp-2", "--cluster", "h100-sxm")
    assert "setting_ineffective" in note_codes(commreplay.json(*args))
