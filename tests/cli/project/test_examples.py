"""The CI examples, with a mock of NCCL. The batch script runs in test_slurm.py."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import LENIENT_MPIRUN, PROGRAM, ROOT

EXAMPLES = ROOT / "examples"
QUICK = ("--pace", "asap", "--warmup", "0", "--iterations", "1", "--scale-bytes", "0.01")


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def run(folder, *command, **env):
    """Programs in `folder` come before commreplay, and that before the host's."""
    path = f"{folder}:{PROGRAM.parent}:{os.environ['PATH']}"
    return subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **LENIENT_MPIRUN, "PATH": path, **env},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_the_workflow_compares_two_releases_and_an_open_verdict_fails_it(
    commreplay, tmp_path, sample, on_mocks
):
    shutil.copytree(EXAMPLES / "ci", tmp_path / "ci")
    commreplay.run("convert", sample, "-o", "ci/job.workload")
    for name in ("nccl-current", "nccl-new"):
        folder = tmp_path / name / "lib/python3.11/site-packages/nvidia/nccl/lib"
        folder.mkdir(parents=True)
        shutil.copy(f"{on_mocks['LD_LIBRARY_PATH']}/libnccl.so.2", folder)
    workflow = (EXAMPLES / "ci/github-workflow.yml").read_text()
    (command,) = re.findall(r"run: (ci/gate-nccl-upgrade .*)", workflow)

    command = re.sub(r"--min-rounds \d+", "--rounds 1", command)
    done = run(tmp_path, *command.split(), *QUICK, **on_mocks)
    assert done.returncode == 1, done.stderr
    assert "is inconclusive" in " ".join(done.stdout.split())
    trials = json.loads((tmp_path / "nccl-gate/result.json").read_text())["trials"]
    loaded = {trial["measurement"]["library_path"].split("/lib/")[0] for trial in trials}
    assert loaded == {str(tmp_path / "nccl-current"), str(tmp_path / "nccl-new")}
    assert (tmp_path / "nccl-gate/summary.md").exists()


@pytest.mark.parametrize("status", [0, 1, 3])
def test_the_gate_keeps_the_status_of_regress(tmp_path, status):
    write_script(tmp_path / "commreplay", f"exit {status}")
    done = run(tmp_path, EXAMPLES / "ci/gate-nccl-upgrade", "traces", "old", "new")
    assert done.returncode == status, done.stderr
