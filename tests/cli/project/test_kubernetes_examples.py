"""The commands of the Kubernetes examples, with a mock of NCCL on this host."""

import json
import os
import re
import shutil

import pytest
import yaml
from conftest import PROGRAM, ROOT

EXAMPLES = ROOT / "examples" / "kubernetes"


def manifest(name):
    """The job's spec, and the container of each kind of pod."""
    spec = yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())["spec"]
    (replicas,) = (value for key, value in spec.items() if key.endswith("ReplicaSpecs"))
    return spec, {
        role: each["template"]["spec"]["containers"][0] for role, each in replicas.items()
    }


@pytest.fixture
def here(tmp_path, sample):
    """Gives a command with this host's paths for the pod's. The claim is the working folder."""
    shutil.copytree(sample, tmp_path / "traces")
    return lambda words: [re.sub(r"^(/data|/etc/mpi)\b", str(tmp_path), word) for word in words]


def assert_replayed_on_nccl(folder):
    result = json.loads((folder / "commreplay-out/run-1/result.json").read_text())
    assert result["summary"]["verified"] is True
    assert "mock_libraries" in [note["code"] for note in result["notes"]]


def test_the_program_takes_the_arguments_of_the_pytorchjob(commreplay, tmp_path, here, on_mocks):
    _, pods = manifest("pytorchjob")
    command = pods["Master"]["command"]
    assert pods["Worker"]["command"] == command
    assert command[:3] == ["torchrun", "-m", "commreplay"]
    assert pods["Master"]["workingDir"] == "/data"
    commreplay.run(*here(command[3:]), env=on_mocks)
    assert_replayed_on_nccl(tmp_path)


def test_the_command_of_the_mpijob(commreplay, tmp_path, here, on_mocks):
    _, pods = manifest("mpijob")
    program, *arguments = here(pods["Launcher"]["args"])
    assert program == PROGRAM.name
    (tmp_path / "hostfile").write_text("localhost slots=2\n")
    # The ranks must find their working folder by the command alone.
    mpirun = ["env", "--chdir", os.sep, *here(pods["Launcher"]["command"])]
    commreplay.run(*arguments, before=mpirun, env=on_mocks)
    assert_replayed_on_nccl(tmp_path)


@pytest.mark.parametrize(
    ("name", "ranks_per_pod"), [("pytorchjob", "nprocPerNode"), ("mpijob", "slotsPerWorker")]
)
def test_each_rank_has_a_gpu_and_shared_memory(name, ranks_per_pod):
    spec, pods = manifest(name)
    for role in pods.keys() - {"Launcher"}:
        assert pods[role]["resources"]["limits"]["nvidia.com/gpu"] == int(spec[ranks_per_pod])
        assert "/dev/shm" in [mount["mountPath"] for mount in pods[role]["volumeMounts"]]


def test_the_workers_are_probed_on_the_port_of_the_images_ssh():
    _, pods = manifest("mpijob")
    ports = re.findall(r"Port (\d+)'", (EXAMPLES / "Dockerfile").read_text())
    assert ports == [str(pods["Worker"]["readinessProbe"]["tcpSocket"]["port"])] * 2
