"""regress as a user runs it. Verdicts need many launches, so their times are scripted."""

import copy
import json
import shlex
from xml.etree import ElementTree

import pytest
from released import released
from test_replay import key_paths

QUICK = ("--pace", "asap", "--warmup", 0, "--iterations", 1, "--scale-bytes", 0.01, "-o", "out")
ON_MPI = ("--backend", "mpi", *QUICK)


def stored(commreplay, name):
    return (commreplay.folder / "out" / name).read_text()


def test_too_few_rounds_are_inconclusive_and_can_be_added_to(commreplay, sample):
    args = ("regress", sample, "--candidate", "default", "--verify", *ON_MPI)
    text = commreplay.run(*args, "--rounds", 1).stdout
    first = json.loads(stored(commreplay, "result.json"))
    advice = first["comparisons"][0]["advice"]
    assert "Raise --rounds" in advice and advice in " ".join(text.split())

    assert "at least 6 more rounds" in advice and first["comparisons"][0]["more_rounds"] == 6

    commreplay.run(*args, "--rounds", 1, "--fail-on", "inconclusive", exit=1)
    assert ElementTree.fromstring(stored(commreplay, "junit.xml")).find(".//failure") is not None

    document = commreplay.json(*args, "--rounds", 2)
    assert document == json.loads(stored(commreplay, "result.json"))
    assert document["verdict"] == "inconclusive"
    assert document["trials"][:2] == first["trials"]
    verified = [trial["measurement"]["verified"] for trial in document["trials"]]
    assert verified == [True, True, None, None]
    (comparison,) = document["comparisons"]
    assert (comparison["rounds"], comparison["ending"]) == (2, "max_rounds")
    messages = [note["message"] for note in document["notes"]]
    assert len(messages) == len(set(messages))

    assert "**inconclusive**" in stored(commreplay, "summary.md")
    assert ElementTree.fromstring(stored(commreplay, "junit.xml")).find(".//skipped") is not None
    assert not (commreplay.folder / "out" / "reproducer.workload").exists()

    # Which settings a launch has depends on the host.
    then = {key for key in key_paths(released("regress")) if ".OMPI_" not in key}
    assert then <= key_paths(document)


def script_last_stage(commreplay, rounds, every=1):
    """Repeats the stage's one stored round. The candidate doubles the time of some rounds."""
    *earlier, first, second = map(json.loads, stored(commreplay, "trials.jsonl").splitlines())
    lines = earlier
    for n in range(rounds):
        for trial in copy.deepcopy((first, second)):
            time = 100 if trial["variant"] == "default" or n % every else 200
            trial.update(round=n, wall_s=0)
            trial["measurement"].update(step_us=time, step_samples_us=[time])
            for each in trial["measurement"]["classes"]:
                each["transfer_us"] = time
            lines.append(trial)
    text = "".join(json.dumps(line) + "\n" for line in lines)
    (commreplay.folder / "out/trials.jsonl").write_text(text)


def test_slower_is_exit_1_with_a_reproducer_whose_command_runs(commreplay, sample):
    launcher = ("--launcher", "env API_TOKEN=hunter2 mpirun -n {n} --oversubscribe")
    args = ("regress", sample, "--candidate", "A=1", *ON_MPI, *launcher)
    commreplay.run(*args, "--rounds", 1)
    script_last_stage(commreplay, 30)
    # Stored trials took no time, so the budget ends with the reproducer's first round.
    document = commreplay.json(*args, "--max-time", 0.001, exit=1)
    assert (document["verdict"], document["reproducer"]["file"]) == ("slower", None)
    assert document["comparisons"][0]["step"]["ratio"] == pytest.approx(2)
    assert all(each["changed"] for each in document["comparisons"][0]["classes"])
    assert ElementTree.fromstring(stored(commreplay, "junit.xml")).find(".//failure") is not None

    script_last_stage(commreplay, 30)
    text = " ".join(commreplay.run(*args, exit=1).stdout.split())
    assert json.loads(stored(commreplay, "result.json"))["comparisons"][0]["answer"] in text
    assert "hunter2" not in stored(commreplay, "result.json") + stored(commreplay, "summary.md")
    command = shlex.split(json.loads(stored(commreplay, "result.json"))["reproducer"]["command"])
    assert command[:3] == ["commreplay", "regress", "out/reproducer.workload"]
    assert command[-2:] == ["--launcher", "env API_TOKEN=(hidden) mpirun -n {n} --oversubscribe"]
    again = commreplay.json(*command[1:-2], "--rounds", 1)
    assert again["comparisons"][0]["rounds"] == 1


def test_one_slow_launch_in_five_is_slower(commreplay, sample):
    args = ("regress", sample, "--candidate", "A=1", "--no-reproducer", *ON_MPI)
    commreplay.run(*args, "--rounds", 1)
    script_last_stage(commreplay, 100, every=5)
    document = commreplay.json(*args, "--min-rounds", 100, exit=1)
    (comparison,) = document["comparisons"]
    assert comparison["by_mean"] and comparison["step"]["ratio"] == pytest.approx(1.2)
    slow = comparison["launches"]["candidate"]
    assert (slow["slow_rate"], slow["usual_us"], slow["slow_us"]) == (0.2, 100, 200)
    assert comparison["launches"]["baseline"]["slow_us"] is None
    assert "slow_launches" in [note["code"] for note in document["notes"]]
    assert "20/100 (20%)" in stored(commreplay, "summary.md")


def test_a_hang_is_told_from_another_failure(commreplay, sample):
    launcher = commreplay.folder / "launch"
    launcher.write_text("#!/bin/sh\n[ -e first ] && exit 1\ntouch first\nexec sleep 60\n")
    launcher.chmod(0o755)
    args = ("--candidate", "A=1", "--launcher", "./launch", "--trial-timeout", 1, "--rounds", 1)
    document = commreplay.json("regress", sample, *args, *ON_MPI, exit=3)
    assert [trial["hung"] for trial in document["trials"]] == [True, False]
    sides = [document["comparisons"][0]["launches"][side] for side in ("baseline", "candidate")]
    assert sorted((side["hang_rate"], side["failure_rate"]) for side in sides) == [(0, 1), (1, 0)]


def test_too_little_time_is_refused_after_one_round_which_is_kept(commreplay, sample):
    args = ("regress", sample, "--candidate", "default", *ON_MPI)
    assert "cannot give a verdict" in commreplay.run(*args, "--max-time", 0.01, exit=2).stderr
    journal = stored(commreplay, "trials.jsonl")
    assert len(journal.splitlines()) == 3
    assert commreplay.json(*args, "--rounds", 1)["comparisons"][0]["rounds"] == 1
    assert stored(commreplay, "trials.jsonl") == journal


def test_a_setting_that_only_the_ranks_can_judge_is_refused_after_one_round(commreplay, sample):
    args = ("regress", sample, "--candidate", "OMPI_MCA_coll_basic_crossovr=3", *ON_MPI)
    said = commreplay.run(*args, exit=2).stderr
    assert "can have no effect" in said and "coll_basic_crossover" in said
    assert len(stored(commreplay, "trials.jsonl").splitlines()) == 3


@pytest.mark.parametrize(
    ("settings", "inherited"),
    [
        (["NCCL_ALGO=Ring", "NCCL_MAX_CTA=4"], {}),
        (["NCCL_ALGO=Ring"], {"NCCL_ALGO": "Tree"}),
        (["OMPI_MCA_coll_basic_crossover=3", "A=1"], {}),
        (["NCCL_DEBUG=INFO"], {}),
    ],
)
def test_one_setting_with_an_effect_is_enough(commreplay, sample, on_mocks, settings, inherited):
    flags = [word for setting in settings for word in ("--candidate", setting)]
    # The time is looked at only when both checks of the candidate have passed.
    args = ("regress", sample, *flags, "--backend", "nccl", *QUICK, "--max-time", 0.01)
    assert "--max-time" in commreplay.run(*args, env=on_mocks | inherited, exit=2).stderr


def test_a_release_that_cannot_run_is_reported_with_exit_3(commreplay, sample, on_mocks):
    (commreplay.folder / "releases.toml").write_text(
        '["2.27"]\nMOCK_NCCL_VERSION = "2.27.3"\n["2.28"]\nMOCK_NCCL_FAILING_INIT = 1\n'
    )
    args = ("regress", sample, "--bisect", "--variants", "releases.toml", "--rounds", 1)
    document = commreplay.json(*args, "--backend", "nccl", *QUICK, env=on_mocks, exit=3)
    assert document["verdict"] == "inconclusive"
    assert document["baseline"]["name"] == "2.27"
    assert document["comparisons"][0]["ending"] == "not_measured"
    assert document["comparisons"][0]["error"].startswith("2.28: ")
    assert document["bisection"]["first_slow"] is None
    assert ElementTree.fromstring(stored(commreplay, "junit.xml")).find(".//error") is not None


def test_neither_the_input_nor_a_users_file_is_replaced(commreplay, sample):
    out = commreplay.folder / "out"
    commreplay.run("convert", sample, "-o", "out/reproducer.workload")
    args = ("--candidate", "default", "--rounds", 1, *ON_MPI)
    refusal = commreplay.refusal("regress", "out/reproducer.workload", *args, "--overwrite")
    assert "which is being replayed" in refusal
    (out / "junit.xml").write_text("of another tool")
    assert "junit.xml exists" in commreplay.refusal("regress", sample, *args)
    assert sorted(path.name for path in out.iterdir()) == ["junit.xml", "reproducer.workload"]


def test_a_candidate_without_effect_on_nccl_is_refused_at_once(commreplay, sample, on_mocks):
    for setting, inherited, cause in [
        (f"library={on_mocks['LD_LIBRARY_PATH']}", {}, "Both load the same library"),
        ("NCCL_ALGO=Ring", {"NCCL_ALGO": "Ring"}, "Both have the same NCCL_ALGO"),
        ("NCCL_MAX_CTA=4", {}, "NCCL_MAX_CTAS"),
        ("NCCL_CTA_POLICY=1", {"MOCK_NCCL_VERSION": "2.22.3"}, "NCCL_CTA_POLICY=1 has no effect"),
        ("register=none", {}, "Both have register=none"),
    ]:
        args = ("regress", sample, "--candidate", setting, "--backend", "nccl", *QUICK)
        refusal = commreplay.refusal(*args, env=on_mocks | inherited)
        assert "can have no effect" in refusal and cause in refusal
    assert not (commreplay.folder / "out").exists()


def test_rules_without_a_tuner_are_refused(commreplay, sample, on_mocks):
    (commreplay.folder / "rules.csv").write_text("allreduce,0,-1,tree,ll,-1,-1,-1\n")
    args = ("regress", sample, "--candidate", "NCCL_TUNER_CONFIG_FILE=rules.csv", *QUICK)
    done = commreplay.run(*args, "--backend", "nccl", env=on_mocks, exit=2)
    assert "needs a NCCL_TUNER_PLUGIN" in " ".join(done.stderr.split())
    tried = commreplay.json(*args, "--backend", "nccl", "--rounds", 1, env=on_mocks)
    assert tried["comparisons"][0]["rounds"] == 1


def test_warns_when_the_candidate_is_the_baselines_library(commreplay, sample, on_mocks):
    library = f"library={on_mocks['LD_LIBRARY_PATH']}/libnccl.so.2"
    args = ("regress", sample, "--candidate", library, "--rounds", 1, "--backend", "nccl")
    document = commreplay.json(*args, *QUICK, env=on_mocks)
    assert "other_library_not_loaded" in [note["code"] for note in document["notes"]]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((), "nothing to compare"),
        (("--candidate", "fast"), "expected default, library=PATH"),
        (("--candidate", "library=/no/such/libnccl.so"), "/no/such/libnccl.so"),
        (("--candidate", "default", "--bisect"), "--variants"),
        (("--variants", "one.toml", "--bisect"), "needs two"),
        (("--variants", "one.toml", "--baseline", "default"), "has a baseline already"),
        (("--candidate", "default", "--threshold", "-1"), "--threshold"),
        (("--candidate", "default", "--max-rounds", 6), "at least 7 rounds"),
        (("--variants", "one.toml", "--candidate", "A=1", "--fail-on", "same"), "inconclusive"),
        (("--variants", "three.toml", "--max-rounds", 7), "at least 8 rounds with 3 candidates"),
        (("--candidate", "default", "--min-rounds", 9, "--max-rounds", 8), "is above"),
        (("--candidate", "default", "--rounds", 9, "--max-rounds", 8), "--rounds fixes"),
        (("--candidate", "NCCL_ALGO=Tree"), "can have no effect"),
        (("--candidate", "NCCL_ALGO=Tree", "--launcher", "mpirun"), "can have no effect"),
        (("--candidate", "A=1", "--env", "A=1"), "Both have the same A"),
    ],
)
def test_bad_input_is_refused_before_any_trial(commreplay, sample, args, words):
    (commreplay.folder / "one.toml").write_text("[baseline]\n")
    (commreplay.folder / "three.toml").write_text("[a]\nA = 1\n[b]\nA = 2\n[c]\nA = 3\n")
    assert words in commreplay.refusal("regress", sample, *args, *ON_MPI)
    assert not (commreplay.folder / "out").exists()
