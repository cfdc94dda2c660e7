"""Stored trials stand only while the files that steered them are as they were."""

import json

import pytest

QUICK = ("--pace", "asap", "--scale-bytes", 0.001, "--warmup", 0, "--iterations", 1, "-o", "out")
MPIRUN = "mpirun -n {n} --oversubscribe"
RULES = "OMPI_MCA_coll_tuned_dynamic_rules_filename"


@pytest.fixture
def regress(commreplay, sample, tmp_path):
    def run(*more, backend="mpi", env=None, rounds=1, exit=0):
        words = ("regress", sample, *QUICK, "--rounds", rounds, "--backend", backend)
        words += ("--no-reproducer",)
        env = {"HOME": str(tmp_path), **(env or {})}
        return commreplay.run(*words, "--candidate", "A=1", *more, env=env, exit=exit).stderr

    return run


def test_an_edit_to_any_named_file_is_refused(regress, on_mocks, tmp_path):
    named = {
        "given.xml": "given.xml",
        "of variant.csv": "of variant.csv",
        "inherited.xml": "inherited.xml",
        "listed.txt": "listed.txt",
        "exported.txt": "exported.txt",
        "in-conf.txt": "in-conf.txt",
        "in-mca.txt": "in-mca.txt",
        "lib/libnccl-profiler-own.so": "libnccl-profiler-own.so",
        "private.txt": "file 1 of MY_FILE",
        "own.conf": "own.conf",
        "tuned.conf": "tuned.conf",
        "aggregate.conf": "aggregate.conf",
        ".openmpi/mca-params.conf": "mca-params.conf",
    }
    for name in named:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# 1\n")
    (tmp_path / "own.conf").write_text("NCCL_OFI_TABLE=in-conf.txt\n")
    (tmp_path / ".openmpi/mca-params.conf").write_text(
        "coll_tuned_dynamic_rules_filename = in-mca.txt\n"
    )
    flags = ("--env", "NCCL_TOPO_FILE=given.xml", "--env", "MY_FILE=private.txt")
    flags += ("--candidate", "NCCL_TUNER_CONFIG_FILE=of variant.csv")
    flags += ("--env", "NCCL_OFI_TABLES=absent:listed.txt", "--env", "NCCL_PROFILER_PLUGIN=own")
    launcher = f"{MPIRUN} -x UCX_TABLE=exported.txt --tune tuned.conf -am aggregate.conf"
    flags += ("--launcher", launcher)
    env = {"NCCL_GRAPH_FILE": "inherited.xml", "NCCL_CONF_FILE": "own.conf"}
    env["LD_LIBRARY_PATH"] = f"{on_mocks['LD_LIBRARY_PATH']}:{tmp_path}/lib"

    regress(*flags, backend="nccl", env=env)
    stored = (tmp_path / "out/trials.jsonl").read_text()
    for name, label in named.items():
        before = (tmp_path / name).read_text()
        (tmp_path / name).write_text(before + "# 2\n")
        assert f"{label} has changed" in regress(*flags, backend="nccl", env=env, exit=2)
        (tmp_path / name).write_text(before)
    # The contents count, and not the time at which they were written.
    assert "resuming with 2 trials" in regress(*flags, backend="nccl", env=env)
    assert (tmp_path / "out/trials.jsonl").read_text() == stored
    assert "private.txt" not in stored


def test_a_file_that_comes_or_goes_is_refused(regress, on_mocks, tmp_path):
    (tmp_path / "rules").write_text("0\n")
    options = {"backend": "nccl", "env": {**on_mocks, RULES: "rules"}}
    regress(**options)
    (tmp_path / ".nccl.conf").write_text("NCCL_ALGO=Tree\n")
    assert ".nccl.conf has appeared" in regress(**options, exit=2)
    (tmp_path / ".nccl.conf").unlink()
    (tmp_path / "rules").unlink()
    assert "rules has gone" in regress(**options, exit=2)


def test_files_that_launches_write_are_no_obstacle(regress, tmp_path):
    (tmp_path / "launch").write_text('#!/bin/sh\necho $$ | tee -a log dump own\nexec "$@"\n')
    flags = ("--env", "NCCL_DEBUG_FILE=log", "--env", "NCCL_TOPO_DUMP_FILE=dump")
    flags += ("--env", "MY_PLUGIN_FILE=own", "--launcher", f"sh launch {MPIRUN}")
    regress(*flags)
    for name in ("log", "dump", "own"):
        (tmp_path / name).unlink()
    assert "resuming with 2 trials" in regress(*flags)


def test_an_edit_during_a_trial_ends_the_experiment(regress, tmp_path):
    (tmp_path / "rules").write_text("0\n")
    (tmp_path / "launch").write_text('echo >>rules\nexec "$@"\n')
    flags = ("--env", f"{RULES}=rules", "--launcher", f"sh launch {MPIRUN}")
    assert "rules has changed" in regress(*flags, exit=2)
    assert len((tmp_path / "out/trials.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("launch", "change", "said"),
    [
        (3, "echo >>x.cfg", "has changed"),
        (4, "echo >>x.cfg", "has changed"),
        (3, "rm x.cfg", "has gone"),
    ],
)
def test_a_file_that_launches_left_untouched_must_stay(regress, tmp_path, launch, change, said):
    """One of launches 3 and 4 is the baseline's, which does not name the file."""
    (tmp_path / "x.cfg").write_text("0\n")
    script = f'echo >>n; [ `wc -l <n` = {launch} ] && {change}\nexec "$@"\n'
    (tmp_path / "launch").write_text(script)
    flags = ("--candidate", "MY_CFG=x.cfg", "--launcher", f"sh launch {MPIRUN}")
    assert f"file 1 of MY_CFG {said}" in regress(*flags, rounds=3, exit=2)
    assert '"written"' not in (tmp_path / "out/trials.jsonl").read_text()


def test_an_edit_during_the_first_trial_after_resuming_is_refused(regress, tmp_path):
    (tmp_path / "x.cfg").write_text("0\n")
    (tmp_path / "launch").write_text('[ -e edit ] && rm edit && echo >>x.cfg\nexec "$@"\n')
    flags = ("--env", "MY_CFG=x.cfg", "--launcher", f"sh launch {MPIRUN}")
    regress(*flags)
    (tmp_path / "edit").touch()
    assert "file 1 of MY_CFG has changed" in regress(*flags, rounds=2, exit=2)


def test_one_side_may_keep_writing_a_file_that_it_made(regress, tmp_path):
    is_candidate = 'tail -1 out/trials.log | grep -q "variant A=1"'
    (tmp_path / "launch").write_text(f'{is_candidate} && echo >>own\nexec "$@"\n')
    regress("--env", "MY_FILE=own", "--launcher", f"sh launch {MPIRUN}", rounds=3)
    assert (tmp_path / "own").read_text() == "\n" * 3


def test_a_new_allocation_may_have_another_hostfile(regress, tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).write_text(f"localhost slots=2 # {name}\n")
        said = regress(env={"OMPI_MCA_orte_default_hostfile": name})
    assert "resuming with 2 trials" in said


def test_trials_that_were_stored_without_their_files_stand(regress, tmp_path):
    (tmp_path / "rules").write_text("0\n")
    regress("--env", f"{RULES}=rules")
    journal = tmp_path / "out/trials.jsonl"
    heading, *trials = map(json.loads, journal.read_text().splitlines())
    assert all("rules" in trial.pop("files") for trial in trials)
    journal.write_text("".join(json.dumps(line) + "\n" for line in (heading, *trials)))
    assert "resuming with 2 trials" in regress("--env", f"{RULES}=rules")


def test_tune_checks_the_files_of_its_space(commreplay, sample, tmp_path):
    (tmp_path / "table").write_text("1")
    words = ("tune", sample, *QUICK, "--backend", "mpi", "--vary", "UCX_TABLE=table")
    words += ("--search", "grid", "--repeats", 1, "--threshold", 99)
    commreplay.run(*words)
    (tmp_path / "table").write_text("2")
    assert "table has changed" in commreplay.run(*words, exit=2).stderr
