"""Which way the data went, as the NCCL mock logs it, and what each command makes of a slow one."""

import json
import shlex
import subprocess

import pytest
from mock_cluster import CLUSTER_MOCKS, sandbox
from test_doctor import said
from test_nccl_library import choices, codes, notes, posing
from test_tuner_plugin import rules  # noqa: F401

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
QUICK = ("--backend", "nccl", "--warmup", 0, "--iterations", 1)
SMALL = (*QUICK, "--pace", "isolated", "--scale-bytes", 0.05)
SLOW = {"nvlink_unused", "rdma_unused", "gpudirect_unused", "peer_gpus_hidden"}


def launcher(ranks, *assignments):
    """Flags that start the ranks with these variables, in which $r is the rank."""
    script = f'r=$OMPI_COMM_WORLD_RANK; export {" ".join(assignments)}; exec "$@"'
    return ("--launcher", shlex.join([*MPIRUN, "-n", str(ranks), "sh", "-c", script, "-"]))


TWO_HOSTS = launcher(2, "NCCL_HOSTID=host$r")
TWO_BY_TWO = launcher(4, "NCCL_HOSTID=host$((r / 2))")


def shapes(document):
    return {
        (len(each["ranks"]), each["hosts"], each["nodes"], each["nvlink_clique"])
        + (*each["within_hosts"], "|", *each["between_hosts"])
        for each in document["communicators"]
    }


def message(document, code):
    (only,) = (note["message"] for note in document["notes"] if note["code"] == code)
    return only


@pytest.fixture
def mocks(on_mocks):
    """With the mock of NVML, by which the GPUs have NVLink."""
    if not CLUSTER_MOCKS.is_dir():
        pytest.skip("this build has no mock of NVML")
    folders = f"{on_mocks['LD_LIBRARY_PATH']}:{CLUSTER_MOCKS}"
    return {"LD_LIBRARY_PATH": folders, "MOCK_GPU_COUNT": "4"}


@pytest.fixture
def with_rdma():
    words = sandbox(rdma_device=True)
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("cannot make namespaces")
    return words


@pytest.fixture
def four_ranks(root):
    """Pairs for tensor parallelism, which are neighbours, and for data parallelism."""
    return root / "sample_traces" / "tensor-data-4"


def test_each_communicator_has_its_nodes_and_transports(commreplay, four_ranks, mocks):
    env = {**mocks, "NCCL_NET": "IB"}
    printed = commreplay.run("replay", four_ranks, *QUICK, *TWO_BY_TWO, "-o", "out", env=env).stdout
    document = json.loads((commreplay.folder / "out" / "result.json").read_text())
    assert shapes(document) == {
        (2, 1, 1, None, "P2P/CUMEM", "|"),
        (2, 2, 2, None, "|", "NET/IB/GDRDMA"),
        (4, 2, 2, None, "P2P/CUMEM", "|", "NET/IB/GDRDMA"),
    }
    assert not codes(document) & SLOW
    assert "0 1 4 2 2 P2P/CUMEM NET/IB/GDRDMA" in " ".join(printed.split())
    commreplay.run("report", "out", "--format", "html", "-o", "again")
    page = (commreplay.folder / "again" / "report.html").read_text()
    assert '["0","1","4","2","2","-","P2P/CUMEM","NET/IB/GDRDMA"]' in page


def test_hosts_that_nvlink_joins_are_one_node_to_a_tuner(commreplay, sample, mocks, rules):  # noqa: F811
    env = mocks | rules("allreduce,0,-1,tree,ll,3,1,2", "allreduce,0,-1,ring,ll,5,2,2")
    apart = commreplay.json("replay", sample, *QUICK, *TWO_HOSTS, env=env)
    assert choices(apart) == {("Ring", "LL", 5)}
    env["MOCK_NCCL_CLIQUE"] = "rack"
    joined = commreplay.json("replay", sample, *QUICK, *TWO_HOSTS, env=env)
    assert shapes(joined) == {(2, 2, 1, 2, "|", "P2P/MNNVL")}
    assert choices(joined) == {("Tree", "LL", 3)}


FAULTS = {
    "nvlink_unused": (("--env", "NCCL_P2P_DISABLE=1"), "run without NCCL_P2P_DISABLE=1"),
    "rdma_unused": (TWO_HOSTS, "libibverbs"),
    "gpudirect_unused": (
        (*TWO_HOSTS, "--env", "NCCL_NET=IB", "--env", "NCCL_NET_GDR_LEVEL=LOC"),
        "run without NCCL_NET_GDR_LEVEL=LOC",
    ),
    "peer_gpus_hidden": (launcher(2, "CUDA_VISIBLE_DEVICES=$r"), "--gpus-per-node"),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_slow_way_is_a_warning_and_a_problem(commreplay, sample, mocks, with_rdma, code):
    flags, remedy = FAULTS[code]
    options = {"env": {**mocks, "MOCK_GPU_COUNT": "2"}, "before": with_rdma}
    replay = commreplay.json("replay", sample, *QUICK, *flags, **options)
    sweep = ("--collective", "all_reduce", "-b", "1K", "-e", "1K", "--world-size", 2)
    bench = commreplay.json("bench", *sweep, "--backend", "nccl", *flags, **options)
    for document in (replay, bench):
        assert codes(document) & SLOW == {code}
        assert message(document, code).startswith("On ranks 0-1, ")
        assert remedy in message(document, code)
    doctor = commreplay.json("doctor", *flags, exit=1, **options)
    (problem,) = (each for each in doctor["findings"] if each["status"] == "problem")
    assert problem["topic"] == "transport"
    assert remedy in problem["remedy"]


def test_a_remedy_blames_only_a_setting_that_turns_the_fast_way_off(commreplay, sample, mocks):
    env = {**mocks, "NCCL_P2P_DISABLE": "0", "NCCL_P2P_LEVEL": "LOC"}
    document = commreplay.json("replay", sample, *QUICK, env=env)
    assert "run without NCCL_P2P_LEVEL=LOC, unless" in message(document, "nvlink_unused")


@pytest.mark.parametrize(("nvlink", "code"), [("1", "nvlink_unused"), ("0", "rdma_unused")])
def test_containers_of_one_machine_are_neighbours(
    commreplay, sample, mocks, with_rdma, nvlink, code
):
    """Each has a GPU and a host name of its own, so NCCL takes them for two hosts."""
    script = "export CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK; hostname pod$CUDA_VISIBLE_DEVICES"
    pods = shlex.join([*MPIRUN, "unshare", "--uts", "sh", "-c", script + '; exec "$@"', "-"])
    flags = (*QUICK, "--launcher", pods)
    env = {**mocks, "MOCK_NVLINK": nvlink}
    document = commreplay.json("replay", sample, *flags, env=env, before=with_rdma)
    assert shapes(document) == {(2, 2, 2, None, "|", "NET/Socket")}
    assert codes(document) & SLOW == {code, "peer_gpus_hidden"}


def test_the_best_way_that_the_hardware_has_is_no_fault(commreplay, sample, mocks):
    without_nvlink = {**mocks, "MOCK_NVLINK": "0", "NCCL_P2P_DISABLE": "1"}
    document = commreplay.json("replay", sample, *QUICK, env=without_nvlink)
    assert shapes(document) == {(2, 1, 1, None, "SHM", "|")}
    assert not codes(document) & SLOW
    doctor = commreplay.json("doctor", *TWO_BY_TWO, env={**mocks, "NCCL_NET": "IB"})
    expected = "2 nodes, P2P/CUMEM within hosts, NET/IB/GDRDMA between hosts"
    assert expected in said(doctor, "ok", "transport")


def test_regress_says_which_side_took_the_slow_way(commreplay, sample, mocks):
    args = ("regress", sample, *SMALL, "--rounds", 1, "--candidate", "NCCL_P2P_DISABLE=1")
    document = commreplay.json(*args, env=mocks)
    assert message(document, "nvlink_unused").startswith("Only the candidate: ")
    assert "P2P/CUMEM for the baseline, and SHM for the candidate" in notes(document)
    name = "transport within hosts (2 ranks on 1 host)"
    change = {"name": name, "baseline": "P2P/CUMEM", "candidate": "SHM"}
    assert change in document["comparisons"][0]["environment"]


def test_compare_tells_transports_apart(commreplay, sample, mocks):
    sweep = ("bench", "--collective", "all_reduce", "-b", "1K", "-e", "1K", "--backend", "nccl")
    for name, network in (("a", "IB"), ("b", "Socket")):
        commreplay.run(*sweep, *TWO_HOSTS, "--env", f"NCCL_NET={network}", "-o", name, env=mocks)
    # On a busy host one run of the mock can take ten times another, which would be a regression.
    first, second = (commreplay.folder / name / "result.json" for name in "ab")
    same_times = {"rows": json.loads(first.read_text())["rows"]}
    second.write_text(json.dumps(json.loads(second.read_text()) | same_times))
    document = commreplay.json("compare", "a", "b")
    assert "and NET/Socket for the candidate" in message(document, "transports_differ")


def test_tune_warns_of_the_default_and_of_each_variant(commreplay, sample, mocks):
    args = ("tune", sample, *SMALL, "--threshold", 99, "--search", "grid", "--repeats", 1)
    env = {**mocks, "MOCK_NCCL_WARNING": "NET/OFI Unable to find a provider"}
    document = commreplay.json(*args, "--vary", "NCCL_P2P_DISABLE=1", env=env)
    assert message(document, "nvlink_unused").startswith("variant NCCL_P2P_DISABLE=1: ")
    assert message(document, "library_warning").startswith("NCCL warned on ranks 0-1: NET/OFI")


@pytest.mark.parametrize(
    ("release", "log"),
    [
        ("2.7.8", {}),
        ("2.21.5", {"NCCL_DEBUG": "WARN"}),
        ("2.21.5", {"NCCL_DEBUG": "INFO"}),
        ("2.28.9", {"NCCL_DEBUG": "WARN", "NCCL_DEBUG_FILE": "%p.log"}),
        ("2.28.9", {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": "%p.log"}),
        ("2.28.9", {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": "all.log"}),
        ("2.28.9", {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": "absent/%p.log"}),
    ],
)
def test_a_users_own_log_hides_nothing_and_loses_nothing(commreplay, sample, mocks, release, log):
    env = {**mocks, **posing(release), **log, "NCCL_P2P_DISABLE": "1"}
    env["MOCK_NCCL_WARNING"] = "A plugin \x1b[2J\n\ncomplains"
    done = commreplay.run("replay", sample, *QUICK, "--json", "-o", "out", env=env)
    document = json.loads(done.stdout)
    assert "nvlink_unused" in codes(document)
    assert message(document, "library_warning").endswith("A plugin \\x1b[2J complains")
    files = "".join(path.read_text() for path in commreplay.folder.glob("*.log"))
    written = files if log.get("NCCL_DEBUG_FILE") in ("%p.log", "all.log") else done.stderr
    assert ("NCCL WARN A plugin" in written) == ("\ncomplains" in written) == bool(log)
    assert ("Using network" in written) == (log.get("NCCL_DEBUG") == "INFO")
    # The mock logs this as a communicator ends, which is long after the start.
    assert ("Destroy COMPLETE" in written) == (log.get("NCCL_DEBUG") == "INFO")


def test_warnings_reach_doctor_and_a_failed_start(commreplay, sample, mocks):
    env = {**mocks, "MOCK_GPU_COUNT": "2", "MOCK_NCCL_WARNING": "NET/IB : port 1 is down"}
    doctor = commreplay.run("doctor", env=env).stdout
    assert "NCCL warned on ranks 0-1: NET/IB : port 1 is down" in doctor
    rows = [line for line in doctor.splitlines() if line.startswith("warning ")]
    listed = doctor.partition("Warnings\n")[2].partition("\n\n")[0].count("  - ")
    assert doctor.endswith(f"No problems, {len(rows) + listed} warnings.\n")
    env["MOCK_NCCL_FAULT"] = "shm"
    failed = commreplay.run("replay", sample, *QUICK, env=env, exit=3).stderr
    assert "/dev/shm is too small" in failed
    assert "NCCL also warned: NET/IB : port 1 is down" in failed


def test_a_crash_does_not_take_the_warnings_with_it(commreplay, sample, mocks):
    env = {**mocks, "MOCK_NCCL_FAULT": "crash"}
    failed = commreplay.run("replay", sample, *QUICK, env=env, exit=3).stderr
    assert "failed to extend /dev/shm" in failed
    assert "NCCL INFO" not in failed
