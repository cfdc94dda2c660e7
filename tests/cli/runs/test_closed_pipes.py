"""A reader that has had enough, as head has, costs a command nothing."""

import json
import os
import shlex
import subprocess

import pytest
from conftest import LENIENT_MPIRUN, PROGRAM, ROOT
from running_jobs import MPIRUN, PATIENCE

SAMPLE = ROOT / "sample_traces" / "generated-ddp-2"
RELEASED = ROOT / "tests" / "fixtures" / "released"
SHORT = ("--backend", "mpi", "--warmup", 0, "--iterations", 1)
REPLAY = ("replay", SAMPLE, "--scale-bytes", "0.001", *SHORT)
RESULT = {"result.json", "report.html"}
COMMANDS = {
    "replay": (REPLAY, RESULT),
    "predict": (("predict", SAMPLE), RESULT),
    "compare": (("compare", RELEASED / "replay", RELEASED / "replay"), RESULT),
    "report": (("report", RELEASED / "replay"), {"report.html", "calls.csv"}),
    "inspect": (("inspect", SAMPLE), {"report.html"}),
    "convert": (("convert", SAMPLE), {"job.workload"}),
    "doctor": (("doctor", "--backend", "mpi"), {"report.html"}),
    "regress": (("regress", *REPLAY[1:], "--candidate", "default", "--rounds", 1), RESULT),
}


def run_unread(folder, *words, before=()):
    """The exit status and the files under -o, with both streams going to a closed pipe."""
    reading, writing = os.pipe()
    os.close(reading)
    command = [*before, PROGRAM, *map(str, words), "-o", f"{folder}/"]
    env = {**os.environ, **LENIENT_MPIRUN}
    done = subprocess.run(command, env=env, stdout=writing, stderr=writing, timeout=PATIENCE)
    os.close(writing)
    assert not list(folder.rglob(".*"))
    return done.returncode, {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "flags"), [*((name, ()) for name in COMMANDS), ("replay", ("--json",))]
)
def test_a_command_writes_its_files_and_keeps_its_status(tmp_path, name, flags):
    words, expected = COMMANDS[name]
    status, files = run_unread(tmp_path, *words, "--verbose", *flags)
    assert status == 0
    assert expected <= files


def test_bad_input_keeps_its_status(tmp_path):
    assert run_unread(tmp_path, "predict", tmp_path / "absent", "--json") == (2, set())


def test_the_mpirun_that_it_starts_never_meets_the_pipe(tmp_path):
    # Open MPI 4 ends a job after ten writes to a closed pipe.
    chatter = 'for line in $(seq 40); do echo $line; sleep 0.01; done; exec "$@"'
    launcher = shlex.join([*MPIRUN, "sh", "-c", chatter, "-"])
    assert run_unread(tmp_path, *REPLAY, "--launcher", launcher) == (0, RESULT)
    assert json.loads((tmp_path / "result.json").read_text()).get("partial") is None


def test_all_that_the_ranks_print_is_passed_on(commreplay):
    launcher = shlex.join(["sh", "-c", '"$@"; seq 100000', "-", *MPIRUN])
    lines = commreplay.run(*REPLAY, "--launcher", launcher).stderr.splitlines()
    assert [int(line) for line in lines if line.isdigit()] == list(range(1, 100001))


def test_under_the_users_mpirun(tmp_path):
    # The status is mpirun's own.
    assert run_unread(tmp_path, *REPLAY, before=MPIRUN)[1] == RESULT


def test_a_full_standard_output_is_an_error_and_the_files_come_first(tmp_path):
    with open("/dev/full", "w") as full:
        words = [PROGRAM, "predict", SAMPLE, "-o", tmp_path]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3
    assert "cannot write to standard output" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == RESULT
