"""doctor, and the diagnoses that it shares with a failed replay."""

import json
import shlex
import subprocess

import pytest
from conftest import BUILD, LENIENT_MPIRUN, PROGRAM, has_open_mpi_5
from hosts import make_hosts  # noqa: F401

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2")
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
PLUGIN = BUILD / "tests" / "libnccl-net-test.so"


def said(document, status, topic):
    """The messages and remedies of such findings."""
    return "\n".join(
        f"{finding['message']} {finding['remedy']}"
        for finding in document["findings"]
        if (finding["status"], finding["topic"]) == (status, topic)
    )


def on_rank_one(assignment):
    """An mpirun of two ranks, of which the second has one more variable."""
    script = f'[ $OMPI_COMM_WORLD_RANK = 1 ] && export {assignment}; exec "$@"'
    return (*MPIRUN, "sh", "-c", script, "-")


@pytest.fixture
def two_gpus(on_mocks):
    return {**on_mocks, "MOCK_GPU_COUNT": "2"}


def test_a_network_whose_plugin_is_absent(commreplay, two_gpus):
    document = commreplay.json("doctor", "--env", "NCCL_NET=gIB", env=two_gpus, exit=3)
    for part in ("NCCL_NET=gIB", "NCCL_NET_PLUGIN"):
        assert part in said(document, "problem", "exchange")
    for part in ("NCCL_NET=gIB needs a net plugin", "NCCL_NET_PLUGIN"):
        assert part in said(document, "warning", "plugins")
    assert document["working_backends"] == ["mpi"]


def test_without_a_gpu_it_says_that_mpi_works(commreplay):
    lines = commreplay.run("doctor", env=NO_GPU).stdout.splitlines()
    assert lines[-1].startswith("MPI replays work. No problems")
    assert lines[0].startswith("warning  GPUs      none")
    statuses = [line.split()[0] for line in lines[:-1] if line.startswith(("ok ", "warning "))]
    assert statuses == sorted(statuses, reverse=True), "warnings come first"
    assert list(commreplay.folder.iterdir()) == []


@pytest.mark.parametrize("how", ["bare", "launcher", "mpirun"])
def test_it_runs_the_exchange_on_gpus(commreplay, two_gpus, how):
    flags = ("--launcher", shlex.join(MPIRUN)) if how == "launcher" else ()
    document = commreplay.json(
        "doctor", *flags, env=two_gpus, before=MPIRUN if how == "mpirun" else ()
    )
    assert document["format_version"] >= 1
    assert document["nccl"]["version"] == "2.28.9"
    assert document["nccl"]["path"].startswith(str(BUILD.resolve()))
    assert document["working_backends"] == ["mpi", "nccl"]
    assert said(document, "ok", "exchange").count("2 ranks on 1 host") == 2
    assert len(said(document, "ok", "nccl").splitlines()) == 1
    assert "mock" in said(document, "warning", "gpus")


def test_bad_usage_is_refused(commreplay):
    assert "/absent/libnccl.so.2" in commreplay.refusal(
        "doctor", "--library", "/absent/libnccl.so.2"
    )
    assert "--world-size" in commreplay.refusal("doctor", "--launcher", "mpirun -n {n}")
    assert "limit of 256" in commreplay.refusal("doctor", "--world-size", 257)
    assert "--internal" not in commreplay.run("doctor", "--help").stdout


def test_asking_for_absent_gpus_is_a_problem(commreplay):
    document = commreplay.json("doctor", "--backend", "nccl", env=NO_GPU, exit=1)
    assert "--backend asks for them" in said(document, "problem", "gpus")


def test_a_launcher_that_fails_leaves_the_report_of_this_host(commreplay):
    document = commreplay.json("doctor", "--launcher", "sh -c 'echo no hosts >&2; exit 9'", exit=3)
    assert "exited with status 9\n  no hosts" in said(document, "problem", "exchange")
    assert "MPI" in said(document, "ok", "mpi")


def test_a_plugin_that_crashes_spoils_only_its_own_check(commreplay, on_mocks):
    flags = ("--env", f"NCCL_NET_PLUGIN={PLUGIN}", "--env", "NCCL_BUFFSIZE=4M")
    env = {**on_mocks, "TEST_PLUGIN_CRASHES": "1"}
    document = commreplay.json("doctor", "--backend", "mpi", *flags, env=env, exit=1)
    assert "crashed" in said(document, "problem", "plugins")
    assert "NCCL_BUFFSIZE=4M" in json.dumps(document["findings"])
    assert document["working_backends"] == ["mpi"]


def test_a_library_too_old_for_all_to_all(commreplay, two_gpus):
    document = commreplay.json("doctor", env={**two_gpus, "MOCK_NCCL_VERSION": "2.6.4"}, exit=3)
    assert document["nccl"]["version"] == "2.6.4"
    for part in ("all_to_all", "2.7", "2.6.4", "--library"):
        assert part in said(document, "problem", "exchange")


def test_another_library_on_one_rank(commreplay, two_gpus):
    launcher = on_rank_one("MOCK_NCCL_VERSION=2.21.5")
    document = commreplay.json("doctor", env=two_gpus, before=launcher, exit=3)
    assert [rank["nccl"]["version"] for rank in document["ranks"]] == ["2.28.9", "2.21.5"]
    assert "rank 1 loaded 2.21.5" in said(document, "problem", "exchange")


def test_another_setting_on_one_rank(commreplay):
    document = commreplay.json("doctor", env=NO_GPU, before=on_rank_one("NCCL_PROTO=LL"), exit=1)
    for part in ("NCCL_PROTO", "rank 1", "LL"):
        assert part in said(document, "problem", "settings")


def test_two_ranks_on_one_gpu(commreplay, on_mocks):
    env = {**on_mocks, "MOCK_GPU_COUNT": "1"}
    document = commreplay.json("doctor", "--world-size", 2, env=env, exit=3)
    assert "ranks 0 and 1 would share the GPU" in said(document, "problem", "exchange")


@pytest.mark.parametrize(
    ("command", "under_mpirun", "interface", "address", "cause"),
    [
        ("replay", False, "docker0", "172.17.0.1/16", "172.17.0.1 is the same on several hosts"),
        ("replay", True, "eth1", "10.8{n}.0.1/24", "10.81.0.0/24, which not all hosts are on"),
        ("doctor", False, "eth1", "2001:db8::{n}/64", "both IPv4 and IPv6"),
        ("doctor", True, "eth1", "10.88.0.{n}/24", "several networks"),
    ],
)
def test_an_interface_that_leads_nowhere(
    make_hosts,  # noqa: F811
    sample,
    command,
    under_mpirun,
    interface,
    address,
    cause,
):
    if interface == "eth1" and ":" not in address and has_open_mpi_5():
        pytest.skip("Open MPI 5 pairs the interfaces by their routes, and gets past this one")
    hosts = make_hosts(2)
    hosts.add_network(interface, address, connected=False)
    words = [PROGRAM, command, "--backend", "mpi", "--json"]
    words += [sample, "--iterations", "1"] if command == "replay" else []
    words = [*hosts.around(), *words] if under_mpirun else [*words, "--launcher", hosts.launcher()]

    def run(*flags):
        lenient = [f"{name}={value}" for name, value in LENIENT_MPIRUN.items()]
        return subprocess.run(
            ["env", *lenient, *words, *flags],
            cwd=hosts.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )

    failed = run("--timeout", "1")
    # With no route to its peer, Open MPI aborts the rank, and the user's mpirun passes that on.
    assert failed.returncode == (255 if under_mpirun and "not all hosts" in cause else 3)
    message = failed.stderr
    if command == "doctor":
        document = json.loads(failed.stdout)
        assert [rank["host"] for rank in document["ranks"]] == hosts.names
        message = said(document, "problem", "exchange")
    assert message.count(cause) == 1, message
    assert f"rank 1 on node1: eth0 10.77.0.2/24, {interface} {address.format(n=2)}" in message
    remedy = ("--env", "OMPI_MCA_btl_tcp_if_include=10.77.0.0/24")
    assert " ".join(remedy) in message
    cured = run(*remedy)
    assert cured.returncode == 0, cured.stdout + cured.stderr
