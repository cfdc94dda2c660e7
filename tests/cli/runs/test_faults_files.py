"""Full disks, and files that one rank cannot read."""

# Fixtures are imported, and then named again as arguments.
# ruff: noqa: F401, F811

import json
import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import PROGRAM
from running_jobs import endless, on_rank, start

FULL = "No space left on device"
# Without these two powers, root obeys a file's mode.
POWERS = "-dac_override,-dac_read_search"
POWERLESS = f"setpriv --bounding-set={POWERS} --inh-caps={POWERS}" if os.getuid() == 0 else ""


@pytest.fixture
def disk(tmp_path):
    """A file system of 4 MiB, mounted where only a process of the test's own sees it."""
    place = tmp_path / "disk"
    place.mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
    with subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", script, place],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("cannot mount a file system")
        yield Path(f"/proc/{holder.pid}/root{place}")


def fill(disk):
    with suppress(OSError), open(disk / "filler", "ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "words",
    [
        "convert {sample}",
        "synth --data-parallel 2",
        "synth --data-parallel 2 --format pytorch",
        "predict {sample}",
        "report {result}",
        "compare {result} {result}",
        "replay {sample} --backend mpi",
        "bench --backend mpi -b 8 -e 8",
        "regress {sample} --backend mpi --candidate A=1",
        "tune {sample} --backend mpi",
    ],
)
def test_every_command_says_that_the_disk_is_full(commreplay, sample, root, disk, words):
    fill(disk)
    result = root / "tests/fixtures/released/replay/result.json"
    args = [word.format(sample=sample, result=result) for word in words.split()]
    said = commreplay.run(*args, "-o", f"{disk}/out/", "--quiet", exit=3).stderr
    assert said.count("commreplay:") == 1 and FULL in said
    assert not [path for path in (disk / "out").rglob("*") if path.stat().st_size > 0]
    assert not list((disk / "out").glob(".*"))


def test_a_full_disk_spares_the_file_that_was_to_be_replaced(commreplay, sample, disk):
    commreplay.run("predict", sample, "-o", disk / "out")
    before = (disk / "out/result.json").read_text()
    fill(disk)
    again = ("predict", sample, "--transfer-scale", 2, "-o", disk / "out", "--overwrite")
    done = commreplay.run(*again, exit=3)
    assert FULL in done.stderr
    assert "step" in done.stdout, "the figures are printed all the same"
    assert (disk / "out/result.json").read_text() == before
    assert files_in(disk / "out") == ["report.html", "result.json"]


@pytest.mark.parametrize("how", ["mpi-bare", "nccl-mpirun"])
def test_a_disk_that_fills_up_in_mid_run(start, endless, disk, how):
    run = start(how, *endless, out=disk / "out")
    run.await_iteration()
    fill(disk)
    message = run.ended()
    assert FULL in message.splitlines()[0]
    assert run.stdout.startswith("PARTIAL RESULT") == how.endswith("bare")
    # Whether the result fits where the ranks' own files were depends on how far they came.
    if "result.json" in files_in(run.out):
        assert json.loads((run.out / "result.json").read_text())["partial"]
    else:
        assert f"commreplay report {run.out}" in message
        (disk / "filler").unlink()
        run.recovered()


def test_under_a_launcher_a_full_disk_is_found_before_the_run(start, sample, disk):
    fill(disk)
    run = start("nccl-mpirun", "replay", sample, out=disk / "out")
    assert FULL in run.ended()
    assert files_in(run.out) == []


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_standard_output_on_a_full_disk(sample, flags):
    with open("/dev/full", "w") as full:
        words = [PROGRAM, "inspect", sample, *flags]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 3
        assert done.stderr == f"commreplay: error: cannot write to standard output: {FULL}\n"
        assert subprocess.run(words, stdout=full, stderr=full).returncode == 3


def test_a_plan_that_cannot_be_read(start, sample):
    # The launch folder is the last argument.
    lock = f"""sh -c 'for last; do :; done; chmod 0 $last/plan-1; exec {POWERLESS} "$@"' -"""
    run = start("mpi-bare", "replay", sample, "--launcher", shlex.join(on_rank(0, lock)))
    message = run.ended()
    assert "plan-1: Permission denied" in message


@pytest.mark.skipif(os.getuid() != 0, reason="needs ranks with different rights")
def test_a_library_that_one_rank_cannot_read(start, sample, on_mocks, tmp_path):
    library = shutil.copy(Path(on_mocks["LD_LIBRARY_PATH"]) / "libnccl.so.2", tmp_path)
    os.chmod(library, 0)
    run = start("nccl-mpirun", "replay", sample, "--library", library, before=on_rank(1, POWERLESS))
    message = run.ended(exit=[2])
    assert "rank 1 on " in message and "Permission denied" in message
