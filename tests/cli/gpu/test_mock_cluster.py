"""The mocks, judged by a real NCCL: the clusters that they pose as, and the mock NCCL's answers."""

import json
import re
import shutil
import subprocess

import pytest
from conftest import MOCKS
from hosts import write_script
from mock_cluster import find_library, real_nccl  # noqa: F401
from nccl_probe import QUESTIONS
from test_real_nccl import ALL_REDUCE, communicators

# ruff: noqa: F811

BROKEN_RULE = 70


@pytest.mark.parametrize(
    ("hardware", "nodes", "transports"),
    [
        ({"nodes": 2}, 2, {"P2P", "NET/Mock/GDRDMA"}),
        ({"nodes": 2, "gpudirect": False}, 2, {"P2P", "NET/Mock"}),
        ({"nodes": 2, "network": "sockets"}, 2, {"P2P", "NET/Socket"}),
        ({"nodes": 2, "one_clique": True}, 1, {"P2P/MNNVL"}),
        ({"nvlink": False}, 1, {"SHM"}),
    ],
)
def test_nccl_takes_the_transports_that_the_hardware_has(real_nccl, hardware, nodes, transports):
    _, logs = real_nccl(gpus=2, **hardware).logged(*ALL_REDUCE)
    assert {spans for log in logs for _, _, spans in communicators(log)} == {nodes}
    taken = re.findall(r" via (NET/[A-Za-z]+|P2P|SHM)(?:\S*(/GDRDMA|/MNNVL))?", "".join(logs))
    assert {"".join(parts) for parts in taken} == transports


@pytest.mark.parametrize(
    ("peers", "numbers"),
    [("visible", ("1", "1")), ("hidden", ("0", "1")), ("confined", ("0", "0"))],
)
def test_the_second_gpu_as_cuda_and_nvml_number_it(real_nccl, peers, numbers):
    _, logs = real_nccl(gpus=2, peers=peers).logged(*ALL_REDUCE)
    line = r"rank 1 nranks 2 cudaDev (\d) nvmlDev (\d) busId fff05000"
    assert set(re.findall(line, "".join(logs))) == {numbers}


@pytest.mark.parametrize(
    ("question", "env"),
    [
        *((question, {}) for question in QUESTIONS),
        *(
            (question, {variable: "0"})
            for question in ("register", "window")
            for variable in ("NCCL_LOCAL_REGISTER", "NCCL_WIN_ENABLE")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "".join(value),
)
def test_the_mock_nccl_answers_as_the_real_one(real_nccl, on_mocks, question, env):
    """Where NCCL returns an error, the mock may end the process instead."""
    cluster = real_nccl(gpus=1)
    posing = {**on_mocks, **env, "MOCK_NCCL_VERSION": ".".join(map(str, cluster.release))}
    real = cluster.probe(question, env)
    mock = cluster.probe(question, posing, library=MOCKS / "libnccl.so.2")
    if "undefined symbol: nccl" in real.stderr:
        assert "does not exist before" in mock.stderr
        return
    assert real.returncode == 0, real.stderr
    if mock.returncode == BROKEN_RULE:
        assert json.loads(real.stdout) in range(1, 7), mock.stderr
    else:
        assert mock.stdout == real.stdout, mock.stderr


def test_a_library_without_a_dynamic_runtime_is_left_alone(on_mocks):
    library, why_not = find_library(str(MOCKS / "libnccl.so.2"))
    assert library is None
    assert "has the CUDA runtime linked in" in why_not


def test_fetching_says_why_it_fails_and_leaves_no_library(root, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(root / "tools" / "toolchain.sh", tmp_path / "tools")
    script = shutil.copy(root / "tools" / "fetch-real-nccl", tmp_path / "tools")
    write_script(tmp_path / "apt-get", "#!/bin/sh\necho 'noble main file:/another/distribution'\n")
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    done = subprocess.run([script], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "none of apt's sources is a Debian mirror" in done.stderr
    assert [path.name for path in tmp_path.glob(".cache/*/*")] == ["lock"]
