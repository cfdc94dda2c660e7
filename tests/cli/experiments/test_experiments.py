"""What regress and tune share: variants, stored trials and resuming."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM
from released import RELEASED, released

QUICK = ("--pace", "asap", "--scale-bytes", "0.001", "--iterations", "1", "--no-reproducer")
YIELD = "OMPI_MCA_mpi_yield_when_idle"
# Another Open MPI than the one that commreplay was built with.
OTHER_MPI = os.environ.get("COMMREPLAY_OTHER_MPI")


@pytest.fixture
def regress(sample):
    """A command that is too short for a verdict, and so always ends with status 0."""

    def words(*more, rounds=1, backend="mpi"):
        fixed = ("--backend", backend, "--rounds", str(rounds), "-o", "out")
        fixed += ("--env", f"{YIELD}=1")
        return ("regress", str(sample), *QUICK, *fixed, *more)

    return words


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "out" / "trials.jsonl"


def trials(journal):
    return [json.loads(line) for line in journal.read_text().splitlines()[1:]]


def measured(journal):
    return {trial["variant"]: trial["measurement"] for trial in trials(journal)}


def test_a_variant_overrides_the_environment_and_env(commreplay, regress, journal):
    limit = "OMPI_MCA_coll_basic_crossover"
    words = regress("--env", f"{limit}=2", "--candidate", f"{limit}=3")
    done = commreplay.run(*words, "--candidate", "NCCL_ALGO=Ring", env={limit: "1"})
    values = {name: m["environment"][limit] for name, m in measured(journal).items()}
    assert values == {"default": "2", f"NCCL_ALGO=Ring {limit}=3": "3"}
    assert "NCCL_ALGO" in done.stderr
    outcomes = measured(journal)[f"NCCL_ALGO=Ring {limit}=3"]["settings"]
    assert (outcomes[limit], outcomes["NCCL_ALGO"]) == ("effective", "ignored")


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
def test_an_experiment_resumes_and_extends(commreplay, regress, journal, tmp_path, end):
    variant = ("--candidate", "A=1")
    with subprocess.Popen(
        [PROGRAM, *regress(*variant, rounds=50)],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        while not journal.exists() or journal.read_text().count("\n") < 2:
            assert running.poll() is None, running.stderr.read()
            time.sleep(0.01)
        running.send_signal(end)
        said = running.stderr.read()
    assert running.returncode == (3 if end == signal.SIGINT else -end)
    assert ("run the same command with -o out" in said) == (end == signal.SIGINT)

    before = trials(journal)
    rounds = len(before) // 2 + 1
    assert "resuming with" in commreplay.run(*regress(*variant, rounds=rounds)).stderr
    assert trials(journal)[: len(before)] == before
    assert len(trials(journal)) == 2 * rounds
    assert not list(journal.parent.glob(".commreplay-*"))

    first = (journal.parent / "result.json").read_text()
    commreplay.run(*regress(*variant, rounds=rounds + 1))
    assert len(trials(journal)) == 2 * rounds + 2
    assert (journal.parent / "result.1.json").read_text() == first


@pytest.mark.parametrize(
    "words",
    [
        "regress --candidate default --max-rounds 7",
        "tune --vary OMPI_MCA_coll_libnbc_iallreduce_algorithm=1,2 --max-trials 6"
        " --confirm-rounds 7",
    ],
)
def test_released_trials_of_one_step_give_the_released_figures(commreplay, journal, words):
    command, *flags = words.split()
    job = (RELEASED / "job.workload", "--steps", 5, "--pace", "asap", "--backend", "mpi")
    # Its digests of the job and the variants must hold anywhere. That of Open MPI is its host's.
    commreplay.run("regress", *job, "--candidate", "default", "--rounds", 1, "-o", "here")
    libraries = trials(commreplay.folder / "here/trials.jsonl")[0]["libraries"]
    heading, *lines = map(
        json.loads, (RELEASED / command / "trials.jsonl").read_text().splitlines()
    )
    # The median of one step is its mean.
    heading["identity"]["the definition of a step"] = "mean"
    lines = [heading, *({**line, "libraries": libraries} for line in lines)]
    journal.parent.mkdir()
    journal.write_text(stored := "".join(json.dumps(line) + "\n" for line in lines))

    document = commreplay.json(command, *job, *flags, "--iterations", 2, "-o", "out")
    assert journal.read_text() == stored
    then = released(command)
    said = [note["message"] for note in document["notes"]]
    assert len(said) == len(set(said))
    if command == "regress":
        (now,), (before,) = document["comparisons"], then["comparisons"]
        assert (now["verdict"], now["environment"]) == (before["verdict"], before["environment"])
        # The intervals are made in another way now.
        for key in before["step"].keys() - {"low", "high"}:
            assert now["step"][key] == before["step"][key]
        assert now["step"]["low"] < before["step"]["ratio"] < now["step"]["high"]
    else:
        assert document["answer"] == then["answer"]
        interval = re.compile(r"\S+% to \S+%")
        assert interval.sub("", document["advice"]) == interval.sub("", then["advice"])
        assert document["library"] == then["library"]
        for now, before in zip(document["ranking"], then["ranking"], strict=True):
            assert before.items() <= now.items()


def test_trials_that_failed_with_the_hosts_are_run_again(commreplay, regress, journal, tmp_path):
    launcher = tmp_path / "launch"
    launcher.write_text(
        '#!/bin/sh\n[ -e down ] && exit 1\nshift\nexec mpirun -n 2 --oversubscribe "$@"\n'
    )
    launcher.chmod(0o755)
    more = ("--candidate", "A=1", "--launcher", "./launch API_TOKEN=hunter2")
    commreplay.run(*regress(*more))
    (tmp_path / "down").touch()
    commreplay.run(*regress(*more, rounds=9), exit=3)
    assert [bool(trial["error"]) for trial in trials(journal)] == [False] * 2 + [True] * 6

    (tmp_path / "down").unlink()
    assert "without the 6 failures" in commreplay.run(*regress(*more, rounds=2)).stderr
    assert [trial["error"] for trial in trials(journal)] == [None] * 4
    assert [path.name for path in journal.parent.iterdir() if b"hunter2" in path.read_bytes()] == []


def test_another_experiment_does_not_take_the_folder(commreplay, regress, journal):
    words = regress("--candidate", "A=1", "--seed", "1")
    commreplay.run(*words)
    stored = journal.read_text()
    assert "differs in --warmup" in commreplay.refusal(*words, "--warmup", 2)
    assert "differs in --seed" in commreplay.refusal(*words, "--seed", 2)
    assert "differs in the job" in commreplay.refusal(*words, "--scale-bytes", 0.002)
    assert "its variants" in commreplay.refusal(*words, "--candidate", "B=1")
    assert "differs in UCX_TLS" in commreplay.refusal(*words, env={"UCX_TLS": "tcp"})
    assert journal.read_text() == stored
    commreplay.run(*words, "--candidate", "B=1", "--overwrite")
    assert set(measured(journal)) == {"default", "A=1 B=1"}


def test_bad_libraries_are_refused_before_any_trial(commreplay, regress, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "libnccl.so.2").write_text("ncclGetVersion")
    for path, cause in [
        ("absent", "does not exist"),
        ("empty", "holds no library"),
        ("libnccl.so.2", "is not NCCL"),
    ]:
        assert cause in commreplay.refusal(*regress("--candidate", f"library={path}"))
    assert not (tmp_path / "out").exists()


def test_nccl_variants_are_vetted(commreplay, regress, on_mocks, tmp_path):
    def refusal(*settings, backend="nccl"):
        flags = [word for setting in settings for word in ("--candidate", setting)]
        return commreplay.refusal(*regress(*flags, backend=backend), env=on_mocks)

    assert "NCCL_ALGO=Rnig " in refusal("NCCL_ALGO=Rnig")
    assert "needs NCCL 2.27.3" in refusal("MOCK_NCCL_VERSION=2.20.3", "register=window")
    assert "on MPI alone" in refusal("CUDA_VISIBLE_DEVICES=", backend="auto")
    assert "is for GPUs" in refusal("library=" + on_mocks["LD_LIBRARY_PATH"], backend="mpi")
    assert not (tmp_path / "out").exists()


def test_trials_of_a_changed_library_are_not_reused(
    commreplay, regress, on_mocks, journal, tmp_path
):
    copy = tmp_path / "new" / "lib" / "libnccl.so.2"
    copy.parent.mkdir(parents=True)
    shutil.copy(Path(on_mocks["LD_LIBRARY_PATH"]) / copy.name, copy)
    words = regress("--candidate", "library=new", backend="nccl")
    commreplay.run(*words, env=on_mocks)
    assert measured(journal)["library=new"]["library_path"] == str(copy.resolve())
    with copy.open("ab") as file:
        file.write(b"rebuilt")
    assert "is not the library" in commreplay.run(*words, env=on_mocks, exit=2).stderr


def test_a_task_of_srun_is_refused(commreplay, regress):
    step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"}
    assert "without srun" in commreplay.refusal(*regress("--candidate", "A=1"), env=step)


def test_an_open_mpi_is_launched_by_its_own_mpirun(commreplay, regress, journal):
    prefix = OTHER_MPI or Path(shutil.which("mpirun")).parents[1]
    words = regress("--candidate", f"library={prefix}")
    assert "write {mpirun}" in commreplay.refusal(*words, "--launcher", "mpirun")
    commreplay.run(*words, "--launcher", "{mpirun} --oversubscribe")
    loaded = {name: m["library_path"] for name, m in measured(journal).items()}
    assert Path(loaded[f"library={prefix}"]).is_relative_to(Path(prefix).resolve())
    assert len(set(loaded.values())) == (2 if OTHER_MPI else 1)


def test_released_trials_are_reported_and_not_pooled(commreplay, journal):
    journal.parent.mkdir()
    journal.write_text(stored := (RELEASED / "regress/trials.jsonl").read_text())
    job = (RELEASED / "job.workload", "--steps", 5, "--pace", "asap", "--backend", "mpi")
    flags = ("--candidate", "default", "--max-rounds", 7, "--iterations", 2, "-o", "out")
    assert "median" in commreplay.refusal("regress", *job, *flags)
    commreplay.run("report", "out")
    assert journal.read_text() == stored
    rows = csv.DictReader((journal.parent / "trials.csv").read_text().splitlines())
    steps = [trial["measurement"]["step_us"] for trial in trials(journal)]
    assert [float(row["step_us"]) for row in rows] == steps
