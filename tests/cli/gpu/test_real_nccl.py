"""The program on a real NCCL, judged by NCCL's own log. See mock_cluster.py for what is real."""

import re
import shutil
import subprocess
from collections import Counter

import pytest
from mock_cluster import real_nccl  # noqa: F401
from nccl_calls import OPS, calls_in
from test_nccl_library import choices, codes, found
from test_tuner_plugin import rules  # noqa: F401

# ruff: noqa: F811

ONCE = ("--warmup", 0, "--iterations", 1)
ONE_CALL = ("-w", 0, "-n", 1, *ONCE)
ALL_REDUCE = ("bench", "--sizes", "1M", *ONE_CALL)

# What NCCL logged for all-reduces on real H100s: the cluster, the sizes and the lines, and the
# choices that those lines mean.
PUBLISHED = {
    # https://github.com/NVIDIA/nccl/issues/1453
    (2, 22, 3): (
        {"nodes": 3, "nic_gbps": 200},
        "2K,256K",
        [
            "2048 Bytes -> Algo 0 proto 0 time 25.495272",
            "262144 Bytes -> Algo 0 proto 1 time 54.707825",
        ],
        {("Tree", "LL", None), ("Tree", "LL128", None)},
    ),
    # The blog post "Inside NCCL's all-reduce", of 2 August 2026.
    (2, 30, 7): (
        {"nodes": 1},
        "4K,1M,2M",
        [
            "4096 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..0}",
            "1048576 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..23}",
            "2097152 Bytes -> Algo NVLS proto SIMPLE channel{Lo..Hi}={0..15}",
        ],
        {("Ring", "LL", 1), ("Ring", "LL", 24), ("NVLS", "Simple", 16)},
    ),
}
# Each field of ncclConfig_t: its first release, its name in NCCL's log, and a value. Neighbours
# differ, so that a field at the wrong offset shows.
FIELDS = {
    "cgaClusterSize": ((2, 17, 1), "CGA cluster size", 4),
    "minCTAs": ((2, 17, 1), "Min CTAs", 2),
    "maxCTAs": ((2, 17, 1), "Max CTAs", 3),
    "netName": ((2, 17, 1), "Net name", "Socket"),
    "splitShare": ((2, 18, 1), "Split share", 1),
    "trafficClass": ((2, 26, 2), "Traffic class", 5),
    "commName": ((2, 27, 3), "Comm name", "own"),
    "collnetEnable": ((2, 27, 3), "Collnet enable", 0),
    "CTAPolicy": ((2, 27, 3), "CTA policy flags", 1),
    "shrinkShare": ((2, 27, 3), "shrinkShare", 0),
    "nvlsCTAs": ((2, 27, 3), "nvlsCTAs", 6),
    "nChannelsPerNetPeer": ((2, 28, 3), "nChannelsPerNetPeer", 4),
    "nvlinkCentricSched": ((2, 28, 3), "nvlinkCentricSched", 0),
    "graphUsageMode": ((2, 29, 2), "graphUsageMode", 1),
    "numRmaCtx": ((2, 29, 2), "numRmaCtx", 3),
    "maxP2pPeers": ((2, 30, 3), "maxP2pPeers", 7),
    "graphStreamOrdering": ((2, 30, 5), "graphStreamOrdering", 1),
}


def communicators(log):
    """The rank, the size and the count of nodes of each, in the order of creation."""
    line = r"comm 0x\w+ rank (\d+) nRanks (\d+) nNodes (\d+)"
    return [tuple(map(int, numbers)) for numbers in re.findall(line, log)]


def assert_ended_cleanly(logs):
    for log in logs:
        assert "NCCL WARN" not in log
        assert log.count("Destroy COMPLETE") == len(communicators(log)) > 0


@pytest.mark.parametrize("nodes", [1, 2])
def test_every_kind_of_call(real_nccl, nodes):
    cluster = real_nccl(nodes=nodes)
    sweep = ("bench", "--collective", "all", "--sizes", "1K,16M", *ONE_CALL)
    document, logs = cluster.logged(*sweep, subsystems="INIT,COLL,DESTROY")
    assert len(logs) == 8 * nodes
    assert_ended_cleanly(logs)
    assert {communicators(log)[0] for log in logs} == {
        (rank, 8 * nodes, nodes) for rank in range(8 * nodes)
    }
    expected = {"AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce", "Send", "Recv"}
    if cluster.release >= (2, 28, 3):
        expected |= {"AlltoAll", "Gather", "Scatter"}
    assert {call.function for log in logs for call in calls_in(log)} == expected

    assert set(found(document, "host")) == {f"node{node}" for node in range(nodes)}
    assert set(found(document, "library_version")) == {".".join(map(str, cluster.release))}
    assert set(found(document, "is_double")) == {True}
    assert "mock_libraries" in codes(document)


def test_every_type_and_op(real_nccl):
    cluster = real_nccl(gpus=2)
    sweep = ("bench", "-d", "all", "--op", "all", "--sizes", "1K", *ONE_CALL)
    _, logs = cluster.logged(*sweep, subsystems="COLL")
    # ncclDataType_t from int8 to bfloat16, and later the two float8 types; ncclRedOp_t up to avg.
    types = range(12 if cluster.release >= (2, 24, 3) else 10)
    issued = {(call.datatype, call.op) for call in calls_in(logs[0])}
    assert issued == {(datatype, op) for datatype in types for op in OPS}


def last_step(log):
    """The collectives in order, and the messages, of the last step of every_call.py.

    A call that is made of messages counts as those, since releases and PyTorch differ in which
    they spell out. Left out are barriers, and what moves no data between ranks. The trace does not
    record reduce ops.
    """
    rank = communicators(log)[0][0]
    issued = [call._replace(op="sum") for call in calls_in(log) if call.elements > 1]
    start = max(index for index, call in enumerate(issued) if call.elements == 1000)
    collectives, messages = [], Counter()
    for call in issued[start:]:
        everyone, only_root = range(call.size), [call.root_or_peer]
        is_root = call.root_or_peer == rank
        peers = {
            "Send": (only_root, []),
            "Recv": ([], only_root),
            "AlltoAll": (everyone, everyone),
            "Gather": (only_root, everyone if is_root else []),
            "Scatter": (everyone if is_root else [], only_root),
        }.get(call.function)
        if peers is None:
            collectives.append(call)
        for function, partners in zip(("Send", "Recv"), peers or ()):
            # A pair's own communicator numbers its ranks anew.
            others = [peer for peer in partners if peer != rank or call.size == 2]
            messages.update(call._replace(function=function, root_or_peer=peer) for peer in others)
    return rank, collectives, messages


def test_nccl_is_given_the_calls_that_pytorch_gave_it_on_an_h100(real_nccl, root):
    if shutil.which("zstd") is None:
        pytest.skip("needs zstd")
    job = root / "tests/fixtures/recorded-on-nccl/every-call-3"
    recorded = [
        subprocess.run(["zstd", "-dc", path], capture_output=True, text=True, check=True).stdout
        for path in job.glob("logs/*")
    ]
    _, logs = real_nccl(gpus=3).logged("replay", job / "traces", *ONCE, subsystems="INIT,COLL")
    steps = sorted(map(last_step, logs))
    assert [len(collectives) for _, collectives, _ in steps] == [11, 12, 12]
    assert all(messages for _, _, messages in steps)
    assert steps == sorted(map(last_step, recorded))


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_job_of_several_groups_as_a_graph_on_registered_buffers(real_nccl, commreplay, nodes):
    mesh = ("--tensor-parallel", 4, "--data-parallel", 2, "--pipeline-parallel", nodes)
    commreplay.run("synth", *mesh, "--fully-sharded", "--layers", 2, "-o", "job.workload")
    flags = ("--cuda-graph", "--register", "local", *ONCE)
    cluster = real_nccl(nodes=nodes)
    document, logs = cluster.logged("replay", "job.workload", *flags, subsystems="INIT,DESTROY")
    assert_ended_cleanly(logs)
    assert "option_ineffective" not in codes(document)
    for log in logs:
        shapes = {(size, spans) for _, size, spans in communicators(log)}
        assert shapes >= {(4, 1), (2, 1), (2, nodes)}


def test_a_graph_is_captured_once(real_nccl, sample):
    cluster = real_nccl(nodes=2, gpus=1)

    def issued(*flags):
        _, logs = cluster.logged("replay", sample, "--warmup", 1, *flags, subsystems="COLL")
        return sum(call.elements == 1 << 20 for call in calls_in(logs[0]))

    # The job has three all-reduces of this size, and the rehearsal one.
    assert issued("--iterations", 4) == 1 + (1 + 4) * 3
    assert issued("--iterations", 4, "--cuda-graph") == 1 + 3


def test_nccl_chooses_what_it_chose_on_real_clusters(real_nccl):
    release = real_nccl().release
    if release not in PUBLISHED:
        pytest.skip(f"no real cluster's log of NCCL {release} is known")
    hardware, sizes, lines, meant = PUBLISHED[release]
    sweep = ("bench", "--sizes", sizes, *ONE_CALL)
    document, logs = real_nccl(**hardware).logged(*sweep, subsystems="TUNING")
    assert [line for line in lines if not any(line in log for log in logs)] == []
    assert choices(document) == meant


def test_nccl_reads_each_field_of_a_configuration(real_nccl):
    cluster = real_nccl(gpus=2)
    fields = {name: rest for name, (since, *rest) in FIELDS.items() if since <= cluster.release}
    flags = [f"--comm={name}={value}" for name, (_, value) in fields.items()]
    _, logs = cluster.logged(*ALL_REDUCE, *flags)
    expected = {"Blocking": "1", **{label: str(value) for label, value in fields.values()}}
    for log in logs:
        assert dict(re.findall(r"Comm config (.+) set to (\w+)", log)) == expected
        assert "Using network Socket" in log
        assert " 3 coll channels" in log


def test_a_group_has_a_configuration_of_its_own(real_nccl, root):
    job = root / "sample_traces" / "tensor-data-4"
    # NCCL refuses a least count of CTAs that comes without a greatest.
    flags = ("--comm", "minCTAs=2", "--comm", "0:maxCTAs=5", *ONCE)
    _, logs = real_nccl(gpus=4).logged("replay", job, *flags)
    for log in logs:
        channels = map(int, re.findall(r"(\d+) coll channels", log))
        shapes = [(size, count == 5) for (_, size, _), count in zip(communicators(log), channels)]
        assert sorted(shapes) == [(2, False), (2, False), (4, True)]


def test_registration_reaches_nccl_unless_it_declines(real_nccl):
    cluster = real_nccl(nodes=2, gpus=2)
    registered = re.compile(
        r"Register ptr \w+ size \w+ on \d+ net devices|register comm \w+ buffer"
    )
    sweep = (*ALL_REDUCE, "--register", "local")
    for setting, accepted in (("1", True), ("0", False)):
        env = {"NCCL_LOCAL_REGISTER": setting}
        document, logs = cluster.logged(*sweep, subsystems="INIT,REG", env=env)
        assert [bool(registered.search(log)) for log in logs] == [accepted] * 4
        assert ("option_ineffective" in codes(document)) != accepted


def test_windows_give_symmetric_kernels_or_are_refused(real_nccl):
    cluster = real_nccl(gpus=4)
    sweep = (*ALL_REDUCE, "--register", "window")
    if cluster.release < (2, 27, 3):
        assert "--register window needs NCCL 2.27.3" in cluster.run(*sweep, exit=2).stderr
    else:
        assert {choice[0] for choice in choices(cluster.json(*sweep))} == {"Symmetric"}


def test_the_log_is_read_and_not_shown(real_nccl, sample):
    cluster = real_nccl(nodes=2, gpus=1)
    settings = (
        "--env",
        "NCCL_ALGO=Tree",
        "--env",
        "NCCL_PROTO=LL",
        "--env",
        "NCCL_BUFFSIZE=1048576",
    )
    document = cluster.json("replay", sample, *settings, *ONCE)
    assert set(found(document, "network")) == {"Mock"}
    confirmed = {
        setting["name"]: setting["effective"]
        for setting in document["ranks"][0]["settings"]
        if setting["confirmed"]
    }
    assert confirmed.items() >= {("NCCL_ALGO", "Tree"), ("NCCL_BUFFSIZE", "1048576")}
    if cluster.release >= (2, 24, 3):
        assert {choice[:2] for choice in choices(document)} == {("Tree", "LL")}
    else:
        assert "choices_unknown" in codes(document)

    quiet = cluster.run("replay", sample, *ONCE)
    assert "NCCL INFO" not in quiet.stdout + quiet.stderr
    asked = cluster.run("replay", sample, *ONCE, env={"NCCL_DEBUG": "INFO"})
    assert "NCCL INFO Using network Mock" in asked.stdout + asked.stderr


@pytest.mark.parametrize(
    ("nodes", "ruled"),
    [(1, "Algo (0|TREE) proto (2|SIMPLE) "), (2, "Algo (1|RING) proto (0|LL) ")],
)
def test_a_rule_of_the_tuner_takes_effect(real_nccl, rules, nodes, ruled):
    env = rules(
        "allreduce,0,67108864,tree,simple,-1,1,8",
        "allreduce,0,67108864,ring,ll,-1,2,16",
    )
    # No rule covers the second size, for which NCCL's model gives much the same as for the first.
    sweep = ("bench", "--sizes", "64M,65M", *ONE_CALL)
    _, logs = real_nccl(nodes=nodes).logged(*sweep, subsystems="INIT,TUNING", env=env)
    assert all(f"1 for this communicator (nNodes {nodes}, nRanks {8 * nodes})" in x for x in logs)
    chosen = dict(re.findall(r"(\d+) Bytes -> (.*)", "".join(logs)))
    assert re.match(ruled, chosen[str(64 << 20)])
    assert not re.match(ruled, chosen[str(65 << 20)])


# Or Open MPI 5 would be the first to run out of it.
MPI_WITHOUT_SHM = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}


@pytest.mark.parametrize(
    ("hardware", "env", "cause", "remedy"),
    [
        ({}, {"NCCL_NET": "gIB"}, "matches NCCL_NET=gIB", "NCCL_NET_PLUGIN"),
        ({}, {"NCCL_SOCKET_IFNAME": "ib7"}, "matches NCCL_SOCKET_IFNAME=ib7", "ip -brief address"),
        (
            {"nvlink": False, "shm_size": "12m"},
            # NCCL 2.22.3 crashes if a connection fails that it has left until the first call.
            {"NCCL_CUMEM_HOST_ENABLE": "0", "NCCL_RUNTIME_CONNECT": "0", **MPI_WITHOUT_SHM},
            "/dev/shm is too small",
            "--shm-size",
        ),
    ],
)
def test_a_failed_start_gives_cause_and_remedy(real_nccl, hardware, env, cause, remedy):
    said = real_nccl(gpus=2, **hardware).run(*ALL_REDUCE, env=env, exit=3).stderr
    assert cause in said
    assert remedy in said


def test_verification_notices_that_no_data_moved(real_nccl, sample):
    document = real_nccl(gpus=2).json("replay", sample, "--verify", *ONCE, exit=1)
    assert document["summary"]["verified"] is False
