"""Wherever memory runs out, a command says so with status 3, and blames no file."""

import json
import shlex
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT, limits_memory

pytestmark = limits_memory

MIB = 1 << 20
RELEASED = ROOT / "tests" / "fixtures" / "released"
# Several files of several windows, so that both kinds of reader thread start.
TRACES = ROOT / "sample_traces" / "fsdp-2"
PADDING = [[0]] * 500_000


@pytest.fixture(scope="module")
def least_limit():
    """Below it the loader fails, before any code of ours has run."""
    for limit in range(8 * MIB, 512 * MIB, MIB):
        words = ["prlimit", f"--as={limit}", PROGRAM, "--version"]
        if subprocess.run(words, capture_output=True).returncode == 0:
            return limit
    pytest.fail("the program does not start under any limit")


@pytest.fixture
def raise_limit_until_done(commreplay, least_limit):
    def run(*words, step=2 * MIB):
        for limit in range(least_limit, least_limit + 1024 * MIB, step):
            shutil.rmtree(commreplay.folder / "out", ignore_errors=True)
            capped = ("prlimit", f"--as={limit}")
            done = commreplay.run(*words, "-o", "out/", "--json", before=capped, exit=(0, 3))
            assert not list(commreplay.folder.rglob(".*"))
            if done.returncode == 0:
                assert limit > least_limit, "memory never ran out"
                return json.loads(done.stdout)
            assert json.loads(done.stdout)["code"] == "out_of_memory", done.stderr
            assert "out of memory" in done.stderr
            assert f"ulimit -v allows each process {limit // MIB} MiB" in done.stderr
        pytest.fail("no limit was enough")

    return run


def padded(text, **more):
    return json.dumps({**json.loads(text), "padding": PADDING, **more})


@pytest.mark.parametrize("command", ["report", "compare"])
@pytest.mark.parametrize("more", [{}, {"secrets_hidden": True}], ids=["released", "current"])
def test_a_stored_result(raise_limit_until_done, tmp_path, command, more):
    result = tmp_path / "result.json"
    result.write_text(padded((RELEASED / "replay" / "result.json").read_text(), **more))
    raise_limit_until_done(command, *[result] * (2 if command == "compare" else 1), step=8 * MIB)


def test_the_last_trial_of_a_journal_is_not_taken_for_a_torn_write(
    raise_limit_until_done, tmp_path
):
    *lines, last = (RELEASED / "regress" / "trials.jsonl").read_text().splitlines()
    (tmp_path / "trials.jsonl").write_text("\n".join([*lines, padded(last), ""]))
    raise_limit_until_done("report", "trials.jsonl", step=8 * MIB)
    assert len((tmp_path / "out" / "trials.csv").read_text().splitlines()) == len(lines) + 1


def test_traces_that_threads_read(raise_limit_until_done, commreplay):
    whole = commreplay.json("inspect", TRACES)
    capped = raise_limit_until_done("inspect", TRACES)
    assert (capped["ranks"], capped["notes"]) == (whole["ranks"], whole["notes"])


def test_a_large_window_of_zstd(raise_limit_until_done, sample, tmp_path):
    if not shutil.which("zstd"):
        pytest.skip("needs the program zstd")
    text = (sample / "rank-0.json").read_bytes()
    packed = subprocess.run(["zstd", "--long=25"], input=text, capture_output=True, check=True)
    (tmp_path / "rank-0.json.zst").write_bytes(packed.stdout)
    raise_limit_until_done("inspect", "rank-0.json.zst")


def test_writing_a_workload_file(raise_limit_until_done):
    raise_limit_until_done("synth", "--data-parallel", 64, "--layers", 400, step=MIB)


def test_open_mpi_that_does_not_fit(commreplay, sample, least_limit):
    words = ("bench", "-b", 8, "-e", 8, "--backend", "mpi", "-o", "out")
    capped = ("prlimit", f"--as={least_limit + MIB}")
    assert commreplay.json(*words, before=capped, exit=3)["code"] == "out_of_memory"
    assert not list(commreplay.folder.rglob(".*"))


def test_the_launcher_has_ended_before_its_folder_is_removed(commreplay, sample):
    # What it writes to standard error is read whole. The launch folder is the last argument.
    script = """for last; do :; done; trap 'mkdir -p $last; touch ended; exit' TERM
        truncate -s 1G /proc/self/fd/2; sleep 100 & wait"""
    launcher = ("--launcher", shlex.join(["sh", "-c", script, "-"]))
    capped = ("prlimit", f"--data={200 * MIB}")
    error = commreplay.json("replay", sample, *launcher, "-o", "out", before=capped, exit=3)
    assert error["code"] == "out_of_memory"
    assert (commreplay.folder / "ended").exists()
    assert not list(commreplay.folder.rglob(".*"))
