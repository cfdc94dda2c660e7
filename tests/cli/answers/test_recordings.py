"""compare says what changed between two recordings."""

import subprocess
from xml.etree import ElementTree

from conftest import PROGRAM
from mesh_jobs import MIB, training
from profiles import note_codes
from pytest import approx


def test_the_change_is_split_and_the_calls_are_matched(commreplay, tmp_path):
    before = training()
    after = training(compute=lambda rank: 10_000 + 2000 * (rank == 3), tensor=2000, data_size=MIB)
    before.header, after.header = {"cuda_driver_version": 12080}, {"cuda_driver_version": 13000}
    sides = before.write(tmp_path / "before"), after.write(tmp_path / "after")
    result = commreplay.json("compare", *sides, "-o", "out", exit=1)
    assert result["verdict"] == "slower" and "few_steps" in note_codes(result)
    assert result["step"]["ratio"] == approx(31 / 25, 0.01)
    assert result["recordings"]["change"] == approx(
        {"step_us": 6000, "compute_us": 1000, "exposed_transfer_us": 2000, "wait_us": 3000}
        | {"idle_us": 0},
        abs=20,
    )
    calls = {(each["dimension"], each["bytes"]): each for each in result["recordings"]["calls"]}
    assert {key: (each["status"], round(each["change_us"])) for key, each in calls.items()} == {
        ("mesh_tp", 16 * MIB): ("matched", 2000),
        ("mesh_dp", 64 * MIB): ("went", -3000),
        ("mesh_dp", MIB): ("came", 3000),
    }
    assert result["environment"] == [
        {"name": "CUDA driver", "baseline": "12080", "candidate": "13000"}
    ]
    text = commreplay.run("compare", *sides, exit=1).stdout
    assert "Calls that came" in text and "Calls that went" in text
    assert ElementTree.parse(tmp_path / "out/junit.xml").find(".//failure") is not None
    commreplay.run("report", "out")
    assert '"came"' in (tmp_path / "out/recorded_calls.csv").read_text()


def test_a_few_steps_prove_little(commreplay, tmp_path):
    def compared(compute, *flags, steps=3, exit=0):
        sides = [
            training(compute=each, steps=steps).write(tmp_path / f"{len([*tmp_path.iterdir()])}")
            for each in (10_000, compute)
        ]
        return commreplay.json("compare", *sides, *flags, exit=exit)["verdict"]

    assert compared(10_700) == "inconclusive"
    assert compared(10_700, "--launch-noise", 1, exit=1) == "slower"
    assert compared(8000) == "faster"
    assert compared(8000, steps=1) == "inconclusive"
    assert compared(10_000) == "same"


def test_traces_without_times_have_only_their_calls_compared(commreplay):
    for layers in (2, 4):
        shape = ("--layers", layers, "--data-parallel", 2)
        commreplay.run("synth", *shape, "--format", "pytorch", "-o", layers)
    result = commreplay.json("compare", 2, 4)
    assert (result["verdict"], result["step"]) == ("inconclusive", None)
    largest = max(result["recordings"]["calls"], key=lambda each: each["bytes"])
    assert (largest["baseline"]["calls"], largest["candidate"]["calls"]) == approx((2, 4))


def test_a_recording_is_not_compared_with_a_result(commreplay, sample):
    commreplay.replay(sample, "-o", "out")
    assert "holds no result" in commreplay.refusal("compare", sample, "out")


def test_a_real_job_that_moved_its_calls_into_the_backward_pass(commreplay, corpus):
    folder = corpus / "public/nanogpt-before-after"
    result = commreplay.json("compare", folder / "before", folder / "after")
    # Its authors measured a gain of 0.5%.
    assert result["verdict"] == "inconclusive"
    assert result["step"]["low"] < 0.995 < result["step"]["high"]
    assert result["recordings"]["change"]["exposed_transfer_us"] < 0
    moved = {
        (each["kind"], each["candidate"]["origin"])
        for each in result["recordings"]["calls"]
        if each["baseline"]["origin"] != each["candidate"]["origin"]
    }
    assert moved == {("reduce_scatter", "backward (AccumulateGrad)")}


def test_one_slow_group_shows_in_its_calls(commreplay, tmp_path):
    training(outer=4, per_host=2).write(tmp_path / "before")
    slow = training(outer=4, per_host=2, tensor=lambda members: 2000 if 4 in members else 1000)
    document = commreplay.json("compare", "before", slow.write(tmp_path / "after"), exit=(0, 1))
    assert document["recordings"]["calls"][0]["change_us"] == approx(2 * 1000 / 4)
    assert "recorded_part_slow" in note_codes(document)


def test_one_rank_against_all_shows_no_change_of_transfer(commreplay, tmp_path):
    job = training(inner=1, outer=2, compute=lambda rank: 10_000 + 2000 * rank)
    document = commreplay.json("compare", job.write(tmp_path / "a"), job.write(tmp_path / "b", [0]))
    sides = [document["recordings"][side]["dimensions"][0] for side in ("baseline", "candidate")]
    # Rank 0 waits 4 ms, and the mean rank half of that.
    assert [(side["exposed_us"], side["wait_us"]) for side in sides] == [
        (approx(5000, 0.01), None),
        (approx(7000, 0.01), None),
    ]
    (call,) = document["recordings"]["calls"]
    assert call["candidate"]["upper_bound"] and call["change_us"] is None


def test_what_other_commands_wrote_may_lie_beside_the_traces(commreplay, tmp_path):
    for name in "ab":
        commreplay.run("predict", training().write(tmp_path / name), "-o", f"{name}/predicted")
    commreplay.run("compare", "a", "b", "-o", "b/compared")
    assert commreplay.json("compare", "a", "b")["recordings"]


def test_results_still_come_through_pipes(commreplay, sample, tmp_path):
    commreplay.replay(sample, "-o", "out")
    result = "<(cat out/result.json)"
    for words in (f"compare {result} {result}", f"predict {sample} --calibration {result}"):
        subprocess.run(["bash", "-c", f"{PROGRAM} {words}"], cwd=tmp_path, check=True, timeout=60)
