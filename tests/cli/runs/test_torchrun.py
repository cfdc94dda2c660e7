"""Runs under a real torchrun, on hosts in namespaces that have no ssh and no shared scratch."""

import json
import os
import shutil
import signal
import subprocess
import tempfile

import pytest
import yaml
from conftest import SANITIZER_REPORTS
from hosts import make_hosts  # noqa: F401
from running_jobs import ENDLESS, MPIRUN, endless  # noqa: F401
from torchrun_job import MASTER, TorchrunJob

QUICK = ("--backend", "mpi", "--warmup", 0, "--iterations", 1, "-o", "out", "--json")
UNTIL_ENDED = ("--backend", "mpi", "-o", "out", "--json")


@pytest.fixture
def hosts(make_hosts):  # noqa: F811
    return make_hosts(2)


@pytest.fixture
def torchrun(hosts, torch_python, site_packages):
    def start(*args, env=({}, {}), **options):
        env = [{"PYTHONPATH": str(site_packages), **each} for each in env]
        return TorchrunJob(hosts, torch_python, *args, env=env, **options)

    return start


def deal_traces(sample, hosts, ranks_by_host):
    """Gives each host the files of its own ranks, as a recording leaves them."""
    for host, ranks in zip(hosts.names, ranks_by_host):
        (hosts.disk(host) / "traces").mkdir()
        for rank in ranks:
            for file in sample.glob(f"rank-{rank}.*"):
                shutil.copy(file, hosts.disk(host) / "traces")
    return "traces"


def with_limits(folder, first="", **limits):
    """What to run in place of `-m commreplay`, so as not to wait as long as it does."""
    (folder / "impatient.py").write_text(
        f"import os\n{first}\nfrom commreplay import __main__, _torchrun_store\n"
        f"vars(_torchrun_store).update({limits})\n__main__.main()\n"
    )
    return [folder / "impatient.py"]


def test_a_replay_has_each_nodes_traces_and_variables(torchrun, hosts, root, commreplay):
    sample = root / "sample_traces" / "tensor-data-4"
    traces = deal_traces(sample, hosts, [[0], [1, 2, 3]])
    # As Docker leaves one on every host. Open MPI would try to use it.
    hosts.add_network("docker0", "172.17.0.1/16", connected=False)
    # As when srun starts torchrun.
    slurm = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    env = [slurm | {"SLURM_PROCID": str(n), "CUDA_VISIBLE_DEVICES": str(n)} for n in (0, 1)]
    job = torchrun("replay", traces, "--verify", *QUICK, workers=[1, 3], env=env).ended(0, 0)
    result = job.document()
    alone = commreplay.replay(sample)
    assert result["summary"]["verified"]
    for key in ("matched_ops", "recorded"):
        assert result["summary"][key] == alone["summary"][key]
    assert [rank["host"] for rank in result["ranks"]] == ["node0", "node1", "node1", "node1"]
    visible = [rank["variables"]["CUDA_VISIBLE_DEVICES"] for rank in result["ranks"]]
    assert visible == ["0", "1", "1", "1"]
    assert job.out("report.html").exists()
    assert not (hosts.disk("node1") / "out").exists()


def test_bench_takes_its_ranks_from_an_elastic_rendezvous(torchrun):
    def flags(index):
        endpoint = ("--rdzv-backend", "c10d", "--rdzv-endpoint", "{}:{}".format(*MASTER))
        own = ("--rdzv-conf", f"is_host={int(index == 0)}", "--local-addr", f"10.77.0.{index + 1}")
        return ("--nnodes", 2, "--nproc-per-node", 2, *endpoint, *own)

    job = torchrun("bench", "--sizes", "64K", "--verify", *QUICK, flags=flags)
    result = job.ended(0, 0).document()
    assert (result["world_size"], result["verified"]) == (4, True)


def test_the_command_and_the_variables_of_the_pytorchjob(torchrun, hosts, root, sample):
    manifest = yaml.safe_load((root / "examples/kubernetes/pytorchjob.yaml").read_text())
    master = manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"][0]
    _, *words = [word.replace("/data", str(hosts.local)) for word in master["command"]]
    deal_traces(sample, hosts, [[0, 1], []])
    # As the Training Operator sets them.
    common = {"MASTER_ADDR": MASTER[0], "MASTER_PORT": "23456"}
    common |= {f"PET_{name}": value for name, value in common.items()}
    common |= {"PET_NNODES": "2", "PET_NPROC_PER_NODE": "1", "WORLD_SIZE": "2"}
    env = [common | {"PET_NODE_RANK": str(node), "RANK": str(node)} for node in (0, 1)]
    job = torchrun(*QUICK, entry=words, env=env, flags=lambda _: ()).ended(0, 0)
    assert job.document()["summary"]["verified"]


def test_a_script_runs_doctor_and_then_another_command(torchrun, torch_python, hosts):
    script = '"$0" -m commreplay doctor --backend mpi --json && "$0" -m commreplay "$@" >figures'
    # With this, mpirun refuses to export variables by name.
    env = {"OMPI_MCA_mca_base_env_list": "HOME"}
    entry = ("--no-python", "sh", "-c", script, torch_python)
    job = torchrun("bench", "--sizes", 8, *QUICK, entry=entry, env=(env, env)).ended(0, 0)
    assert "the right data to 2 ranks on 2 hosts" in json.dumps(job.document())
    assert json.loads((hosts.disk("node0") / "figures").read_text())["world_size"] == 2


def test_regress_gives_its_variants_to_every_node(torchrun, hosts, root):
    traces = deal_traces(root / "sample_traces" / "ddp-2", hosts, [[0], [1]])
    candidate = ("--candidate", "OMPI_MCA_btl_tcp_eager_limit=32768", "--rounds", 2)
    job = torchrun("regress", traces, *candidate, "--pace", "asap", "--threshold", 99, *QUICK)
    document = job.ended(0, 0).document()
    # A trial fails unless every rank reports its variant's variable.
    assert document["trials"] and not [trial for trial in document["trials"] if trial["error"]]
    assert "ranks_inferred" not in [note["code"] for note in document["notes"]]


@pytest.mark.skipif(bool(SANITIZER_REPORTS), reason="a sanitizer's own time hides the planted gain")
def test_tune_brings_its_rules_to_every_node(torchrun, hosts, commreplay, on_mocks):
    sizes = ("--layers", 1, "--hidden", 64, "--tokens", 1024)
    commreplay.run("synth", *sizes, "--tensor-parallel", 2, "-o", hosts.disk("node1") / "job")
    costs = commreplay.folder / "costs"
    costs.write_text("20000 \n-19000 algorithm=TREE protocol=LL128\n50000 LOSES=1")
    library = ("--library", on_mocks["LD_LIBRARY_PATH"])
    search = ("--vary", "LOSES=1", "--rules", "on", "--max-trials", 2, "--confirm-rounds", 7)
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        env = on_mocks | {"MOCK_NCCL_COSTS": str(costs), "MOCK_NCCL_SOCKET_FOLDER": sockets}
        job = torchrun("tune", "job", *search, *QUICK[2:], *library, env=(env, env)).ended(0, 0)
    # The mock ends a job whose ranks choose differently.
    assert job.document()["tuner_rules"]["status"] == "confirmed"
    assert job.out("tuner-rules.csv").exists()
    assert not (hosts.disk("node1") / "out").exists()


def test_inspect_reads_the_traces_of_all_nodes(torchrun, hosts, sample, commreplay):
    job = torchrun("inspect", deal_traces(sample, hosts, [[0], [1]]), "--json").ended(0, 0)
    assert job.document()["recorded"] == commreplay.json("inspect", sample)["recorded"]
    assert [rank["rank"] for rank in job.document()["ranks"]] == [0, 1]


def test_another_launcher_is_refused(commreplay):
    under_torchrun = {"COMMREPLAY_TORCHRUN_FOLDER": "."}
    for command in ("bench", "doctor"):
        said = commreplay.refusal(command, "--launcher", "{mpirun}", env=under_torchrun)
        assert "torchrun has placed the ranks" in said


def test_a_wrong_count_of_ranks_is_bad_usage(torchrun, sample):
    job = torchrun("replay", sample, *QUICK, workers=2).ended(2, 2)
    assert "job of 2 ranks, but the launcher started 4" in job.document()["error"]


def test_nodes_whose_installations_differ_are_named(torchrun, site_packages, tmp_path, sample):
    shutil.copytree(site_packages, tmp_path / "other")
    other = {"PYTHONPATH": str(tmp_path / "other")}
    job = torchrun("replay", sample, *QUICK, env=({}, other)).ended(2, 2)
    assert f"node1 has {tmp_path}/other/commreplay/bin/commreplay" in job.document()["error"]


def test_a_rank_on_another_node_that_stops_is_named(torchrun, endless):  # noqa: F811
    job = torchrun(*endless, *UNTIL_ENDED, "--timeout", 3)
    job.await_iteration()
    (rank,) = [pid for pid, words in job.processes_on(1).items() if "--internal-rank" in words]
    os.kill(rank, signal.SIGSTOP)
    document = job.ended(3, 3).document()
    assert document["code"] == "timeout"
    assert "rank 1 " in document["error"]


@pytest.mark.parametrize(("node", "number"), [(0, signal.SIGINT), (1, signal.SIGTERM)])
def test_a_signal_to_one_torchrun_ends_all(torchrun, endless, node, number):  # noqa: F811
    job = torchrun(*endless, *UNTIL_ENDED)
    job.await_iteration()
    job.agents[node].send_signal(number)
    job.ended(*((None, 3) if node == 0 else (3, None)))
    assert 1 <= json.loads(job.out("result.json").read_text())["partial"]["iterations"] < ENDLESS
    assert ("SIGINT", "node1, was ended")[node] in job.document()["error"]


@pytest.mark.parametrize("node", [0, 1])
def test_a_node_that_dies_ends_all(torchrun, endless, node):  # noqa: F811
    job = torchrun(*endless, *UNTIL_ENDED)
    job.await_iteration()
    for process, words in job.processes_on(node).items():
        # The first node's worker is killed too, and the other's is left an orphan.
        if ("python" if node == 0 else "torch.distributed.run") in words:
            os.kill(process, signal.SIGKILL)
    job.ended(*((None, 3) if node == 0 else (3, None)))
    assert json.loads(job.out("result.json").read_text())["partial"]["iterations"] >= 1


def test_a_cut_network_ends_both_sides_of_an_experiment(torchrun, hosts, sample, tmp_path):
    impatient = with_limits(tmp_path, SECONDS_OF_SILENCE=6, SECONDS_TO_LEAVE=1)
    candidate = ("--candidate", "OMPI_MCA_btl_tcp_eager_limit=32768", "--scale-bytes", 0.001)
    job = torchrun("regress", sample, *candidate, *UNTIL_ENDED, entry=impatient)
    job.await_file("trials.log", lambda log: log.exists() and log.read_text().count("==") > 1)
    hosts.cut("node1")
    job.ended(3, 3)
    document = job.document()
    assert document["code"] == "rank_lost"
    assert "node1, was lost" in document["error"]
    assert "to resume, run the same command" in document["error"]
    assert "first node was lost" in job.errors(1)


def test_a_node_that_never_comes_is_named(torchrun, sample, tmp_path):
    absent = "if os.environ['GROUP_RANK'] == '1': os._exit(1)"
    job = torchrun("replay", sample, *QUICK, entry=with_limits(tmp_path, absent, SECONDS_TO_JOIN=1))
    assert "node 1 did not start commreplay" in job.ended(3, 1).document()["error"]


def test_a_command_in_the_store_is_not_run(torchrun, hosts, torch_python, tmp_path):
    """The test's own script takes the first node's place, and writes the orders."""
    (tmp_path / "first.py").write_text(
        "import os, sys, time\n"
        "from commreplay import __main__, _torchrun_store\n"
        "if os.environ['GROUP_RANK'] != '0':\n"
        "    __main__.main()\n"
        "link = _torchrun_store.FirstNodeLink(2)\n"
        "link.other_nodes()\n"
        "link.ask_for_daemon(1, '1 7;touch${IFS}ran 1 2 5000')\n"
        "while 'no sound request' not in open(sys.argv[2]).read():\n"
        "    time.sleep(0.05)\n"
        "link.end(0)\n"
    )
    torchrun("replay", hosts.folder / "err-1", entry=[tmp_path / "first.py"]).ended(0, 0)
    assert not (hosts.disk("node1") / "ran").exists()


def test_one_node_whose_torchrun_mpirun_has_started(torch_python, site_packages, tmp_path):
    words = [torch_python, "-m", "torch.distributed.run", "--nproc-per-node", 3, "--master-port", 0]
    done = subprocess.run(
        list(
            map(
                str,
                [
                    *MPIRUN[:5],
                    "-n",
                    1,
                    *words,
                    "-m",
                    "commreplay",
                    "bench",
                    "--sizes",
                    "3K",
                    *QUICK,
                ],
            )
        ),
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site_packages)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["world_size"] == 3
