"""regress as a user runs it. Verdicts need many launches, so their times are scripted."""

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
    text = commreplay.run(*args, "--max-rounds", 1).stdout
    first = json.loads(stored(commreplay, "result.json"))
    advice = first["comparisons"][0]["advice"]
    assert "--max-rounds" in advice and advice in " ".join(text.split())

    document = commreplay.json(*args, "--max-rounds", 2)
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


def script_last_stage(commreplay, rounds):
    """Repeats the stage's one stored round, with made-up times that the candidate doubles."""
    *earlier, first, second = map(json.loads, stored(commreplay, "trials.jsonl").splitlines())
    for trial in (first, second):
        time = 100 if trial["variant"] == "default" else 200
        trial["wall_s"] = 0
        trial["measurement"].update(step_us=time, step_samples_us=[time])
        for each in trial["measurement"]["classes"]:
            each["transfer_us"] = time
    lines = earlier + [{**trial, "round": n} for n in range(rounds) for trial in (first, second)]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    (commreplay.folder / "out/trials.jsonl").write_text(text)


def test_slower_is_exit_1_with_a_reproducer_whose_command_runs(commreplay, sample):
    launcher = ("--launcher", "env API_TOKEN=hunter2 mpirun -n {n} --oversubscribe")
    args = ("regress", sample, "--candidate", "A=1", *ON_MPI, *launcher)
    commreplay.run(*args, "--max-rounds", 1)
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
    assert command[-2:] == ["--launcher", "env API_TOKEN=(hidden)"]
    again = commreplay.json(*command[1:-2], "--max-rounds", 1)
    assert again["comparisons"][0]["rounds"] == 1


def test_a_release_that_cannot_run_is_reported_with_exit_3(commreplay, sample, on_mocks):
    (commreplay.folder / "releases.toml").write_text(
        '["2.27"]\nMOCK_NCCL_VERSION = "2.27.3"\n["2.28"]\nMOCK_NCCL_FAILING_INIT = 1\n'
    )
    args = ("regress", sample, "--bisect", "--variants", "releases.toml", "--max-rounds", 1)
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
    args = ("--candidate", "default", "--max-rounds", 1, *ON_MPI)
    refusal = commreplay.refusal("regress", "out/reproducer.workload", *args, "--overwrite")
    assert "which is being replayed" in refusal
    (out / "junit.xml").write_text("of another tool")
    assert "junit.xml exists" in commreplay.refusal("regress", sample, *args)
    assert sorted(path.name for path in out.iterdir()) == ["junit.xml", "reproducer.workload"]


def test_warns_when_the_candidate_is_the_baselines_library(commreplay, sample, on_mocks):
    library = f"library={on_mocks['LD_LIBRARY_PATH']}/libnccl.so.2"
    args = ("regress", sample, "--candidate", library, "--max-rounds", 1, "--backend", "nccl")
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
    ],
)
def test_bad_input_is_refused_before_any_trial(commreplay, sample, args, words):
    (commreplay.folder / "one.toml").write_text("[baseline]\n")
    assert words in commreplay.refusal("regress", sample, *args, *ON_MPI)
    assert not (commreplay.folder / "out").exists()
