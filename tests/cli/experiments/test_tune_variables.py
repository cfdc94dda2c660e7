"""The variables that `tune` may try: none can fail the job or corrupt its data."""

import re

import pytest
from mock_cluster import real_nccl  # noqa: F401

# ruff: noqa: F811

ONCE = ("--warmup", 0, "--iterations", 1)
QUICK = (*ONCE, "--pace", "isolated", "--scale-bytes", 0.05)
# One trial of each point, and no winner to confirm.
GRID = ("--search", "grid", "--repeats", 1, "--threshold", 99)
# What aws-ofi-nccl sets on P5, and where LL is unsafe.
AWS = {
    "NCCL_BUFFSIZE": "8388608",
    "NCCL_NVLS_CHUNKSIZE": "524288",
    "NCCL_NVLSTREE_MAX_CHUNKSIZE": "524288",
    "NCCL_PROTO": "simple",
}
ON_AWS = {"MOCK_NET_SETS": " ".join(f"{name}={value}" for name, value in AWS.items())}
MULTI_NODE = {
    "NCCL_IB_QPS_PER_CONNECTION",
    "NCCL_IB_SPLIT_DATA_ON_QPS",
    "NCCL_CROSS_NIC",
    "NCCL_PXN_DISABLE",
    "NCCL_NVLS_NCHANNELS",
    "NCCL_NVLSTREE_MAX_CHUNKSIZE",
}


def varied(document):
    factors = document["space"]["factors"]
    return {name for each in factors for level in each["values"] for name in level["variables"]}


def reasons(document):
    return "\n".join(f"{each['settings']}: {each['reason']}" for each in document["left_out"])


def notes(document, code):
    return [note["message"] for note in document["notes"] if note["code"] == code]


def data_parallel(commreplay, ranks):
    commreplay.run("synth", "--data-parallel", ranks, "--layers", 1, "-o", "job.workload")
    return "job.workload"


@pytest.mark.parametrize(
    ("release", "site"), [("2.28.9", {}), ("2.31.2", {"NCCL_PROTO": "simple"})]
)
def test_what_is_tried_runs_calls_that_the_trace_lacks(commreplay, sample, on_mocks, release, site):
    env = {**on_mocks, **site, "MOCK_NCCL_VERSION": release}
    document = commreplay.json("tune", sample, *QUICK, *GRID, "--vary", "NCCL_ALGO=Tree", env=env)
    (tried,) = (each for each in document["ranking"] if each["variables"])
    assert tried["fault"] is None
    assert tried["variables"]["NCCL_ALGO"].endswith("allreduce:Tree")
    assert f"tried with NCCL_ALGO={tried['variables']['NCCL_ALGO']} instead" in reasons(document)
    every_call = ("bench", "--collective", "all", "--sizes", "1K", "--world-size", 2, *ONCE)
    commreplay.run(*every_call, env=env | tried["variables"])
    commreplay.run(*every_call, env=env | {"NCCL_ALGO": "Tree"}, exit=2)


def test_a_list_in_a_file_holds_though_the_trace_has_no_use_for_it(
    commreplay, sample, on_mocks, tmp_path
):
    (tmp_path / "site.conf").write_text("NCCL_PROTO=broadcast:Simple\n")
    env = {**on_mocks, "NCCL_CONF_FILE": str(tmp_path / "site.conf")}
    done = commreplay.run("tune", sample, *QUICK, "--vary", "NCCL_PROTO=LL", env=env, exit=2)
    assert "allows LL for broadcast" in " ".join(done.stderr.split())


def test_regress_warns_of_an_overrun(commreplay, sample, on_mocks):
    env = {**on_mocks, "MOCK_NCCL_VERSION": "2.18.6"}
    sides = ("--candidate", "NCCL_BUFFSIZE=2097152", "--rounds", 1)
    document = commreplay.json("regress", sample, *QUICK, *sides, env=env)
    (warning,) = notes(document, "setting_unsafe")
    assert "the chunks of sends" in warning


@pytest.mark.parametrize("how", [{}, {"MOCK_NET_NEW_ENVIRON": "1"}])
def test_what_a_network_plugin_sets_is_reported_and_judged(real_nccl, sample, how):
    cluster = real_nccl(nodes=2, gpus=1)
    small = ("--env", "NCCL_BUFFSIZE=2097152")
    document, logs = cluster.logged("replay", sample, *QUICK, *small, env=ON_AWS | how)
    assert all("NCCL_PROTO set by environment to simple" in log for log in logs)
    (note,) = notes(document, "set_by_plugin")
    assert set(re.findall(r"NCCL_\w+", note)) == AWS.keys() - {"NCCL_BUFFSIZE"}
    (warning,) = notes(document, "setting_unsafe")
    assert "give NCCL_BUFFSIZE=4194304 or more" in warning


def test_a_plugins_larger_buffer_makes_room_for_a_chunk(real_nccl, sample):
    cluster = real_nccl(nodes=2, gpus=1)
    replay = ("replay", sample, *QUICK, "--env", "NCCL_NVLS_CHUNKSIZE=1048576")
    assert notes(cluster.json(*replay), "setting_unsafe")
    roomy = {"MOCK_NET_SETS": "NCCL_BUFFSIZE=8388608"}
    assert not notes(cluster.json(*replay, env=roomy), "setting_unsafe")


@pytest.mark.parametrize(
    ("point", "reason"),
    [("NCCL_PROTO=LL", "which NCCL_PROTO=simple"), ("NCCL_BUFFSIZE=2097152", "can corrupt data")],
)
def test_no_point_undoes_what_a_network_plugin_relies_on(real_nccl, sample, point, reason):
    env = {**ON_AWS, "MOCK_NET_NEW_ENVIRON": "1"}
    cluster = real_nccl(nodes=2, gpus=1)
    done = cluster.run("tune", sample, *QUICK, "--vary", point, env=env, exit=2)
    assert reason in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("hardware", "network", "expected"),
    [
        ({"nodes": 2}, "IB", MULTI_NODE),
        ({"nodes": 2}, "Libfabric", {name for name in MULTI_NODE if "_IB_" not in name}),
        ({"nodes": 2, "nvlink": False, "network": "sockets"}, "IB", set()),
        ({"nodes": 2, "one_clique": True}, "IB", set()),
    ],
)
def test_the_default_space_follows_the_transports(
    real_nccl, commreplay, hardware, network, expected
):
    job = data_parallel(commreplay, 8)
    cluster = real_nccl(gpus=4, **hardware)
    document = cluster.json("tune", job, "--dry-run", *QUICK, env={"MOCK_NET_NAME": network})
    assert varied(document) & MULTI_NODE == expected
    assert all(name in reasons(document) for name in MULTI_NODE - expected)
    assert not varied(document) & {"NCCL_ALGO", "NCCL_PROTO"}
