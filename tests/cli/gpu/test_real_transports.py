"""What the program makes of the transports that a real NCCL takes, on sound and faulty clusters."""

import pytest
from mock_cluster import real_nccl  # noqa: F401
from test_nccl_library import codes
from test_real_nccl import ALL_REDUCE, ONCE
from test_transports import SLOW, message, shapes

# ruff: noqa: F811

# NVLS would leave no connection to log, and releases differ in when they take CUMEM for IPC.
RING = {"NCCL_ALGO": "Ring", "NCCL_CUMEM_ENABLE": "1"}


def test_each_communicator_of_two_nodes(real_nccl, commreplay):
    mesh = ("--tensor-parallel", 8, "--data-parallel", 2, "--layers", 1)
    commreplay.run("synth", *mesh, "-o", "job.workload")
    document = real_nccl(nodes=2).json("replay", "job.workload", *ONCE, env=RING)
    assert shapes(document) >= {
        (8, 1, 1, None, "NVLS", "P2P/CUMEM", "|"),
        (2, 2, 2, None, "|", "NET/Mock/GDRDMA"),
    }
    assert not codes(document) & {*SLOW, "library_warning"}


@pytest.mark.parametrize(
    ("hardware", "env", "shape", "warnings"),
    [
        (
            {"nodes": 2, "one_clique": True},
            {},
            (4, 2, 1, 4, "NVLS", "P2P/MNNVL", "|", "P2P/MNNVL"),
            set(),
        ),
        ({"nvlink": False}, {}, (2, 1, 1, None, "SHM", "|"), set()),
        ({}, {"NCCL_P2P_DISABLE": "1"}, (2, 1, 1, None, "SHM", "|"), {"nvlink_unused"}),
        ({"peers": "hidden"}, {}, (2, 1, 1, None, "P2P/CUMEM", "|"), {"peer_gpus_hidden"}),
        (
            {"nodes": 2, "gpudirect": False},
            {},
            (4, 2, 2, None, "P2P/CUMEM", "|", "NET/Mock"),
            {"gpudirect_unused"},
        ),
        (
            {"nodes": 2, "network": "sockets", "rdma_devices": True},
            {},
            (4, 2, 2, None, "P2P/CUMEM", "|", "NET/Socket"),
            {"rdma_unused"},
        ),
        (
            {"nodes": 2, "network": "sockets"},
            {},
            (4, 2, 2, None, "P2P/CUMEM", "|", "NET/Socket"),
            set(),
        ),
    ],
)
def test_transports_and_their_warnings(real_nccl, hardware, env, shape, warnings):
    document = real_nccl(gpus=2, **hardware).json(*ALL_REDUCE, env=RING | env)
    assert shapes(document) == {shape}
    assert codes(document) & SLOW == warnings


def test_gpus_in_cgroups_of_their_own(real_nccl):
    document = real_nccl(gpus=2, peers="confined").json(*ALL_REDUCE, env=RING)
    assert "--gpus-per-node" in message(document, "peer_gpus_hidden")


@pytest.mark.parametrize("log", [{}, {"NCCL_DEBUG": "WARN"}])
def test_a_network_plugins_warning_is_passed_on(real_nccl, log):
    env = {"MOCK_NET_WARNING": "NET/Mock : no LL here", **log}
    done = real_nccl(gpus=2).run(*ALL_REDUCE, env=env)
    assert "NCCL warned on ranks 0-1: NET/Mock : no LL here" in done.stdout
    assert ("NCCL WARN NET/Mock" in done.stdout + done.stderr) == bool(log)


def test_the_cause_is_shown_even_if_nccl_crashes_over_it(real_nccl):
    """NCCL 2.22 does, when /dev/shm holds a communicator but not its connections."""
    cluster = real_nccl(gpus=2, nvlink=False, shm_size="64m")
    failed = cluster.run(*ALL_REDUCE, env={"NCCL_CUMEM_HOST_ENABLE": "0"}, exit=3)
    assert "/dev/shm" in failed.stderr
