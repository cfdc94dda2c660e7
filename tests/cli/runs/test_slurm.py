"""Every command that starts ranks, on a real Slurm of two nodes."""

import json
import shlex
import tempfile

import pytest
from conftest import ROOT
from running_jobs import ENDLESS, count_times, wait_until
from slurm_cluster import NODES, slurm  # noqa: F401

FOUR_RANKS = ROOT / "sample_traces" / "tensor-data-4"
TWO_ON_EACH = ["node1", "node1", "node2", "node2"]
FOUR_TASKS = "-N2 --ntasks-per-node=2"
SMALL = ("--pace", "asap", "--scale-bytes", "0.001")
QUICK = (*SMALL, "--warmup", "0", "--iterations", "1")
BENCH = ("bench", "-b", "16", "-e", "16", "-n", "1", "-w", "0", "--iterations", "1")
REGRESS = (*QUICK, "--backend", "mpi", "--candidate", "A=1", "--no-reproducer", "-o", "out")
TUNE = (*QUICK, "--backend", "mpi", "--search", "grid", "--repeats", "1", "-o", "out")
TUNE += ("--vary", "OMPI_MCA_coll_basic_crossover=2", "--threshold", "99")


class Jobs:
    """The cluster, as a user in the test's folder sees it."""

    def __init__(self, cluster, folder):
        self.cluster = cluster
        self.folder = folder

    def inside(self, allocation, *step, **variables):
        """The words that run the command after them in the shell of salloc, on the login host."""
        salloc = ("salloc", "--quiet", *allocation.split())
        return (*self.cluster.enter(self.folder, **variables), *salloc, *step)

    def submit(self, *words, **variables):
        return self.cluster.run(
            "sbatch --parsable -o said", *words, folder=self.folder, **variables
        )

    def submit_command(self, allocation, *words):
        command = shlex.join(["commreplay", *map(str, words)])
        return self.submit(*allocation.split(), "--open-mode=append", "--wrap", command)

    def state(self, job):
        return self.cluster.run("squeue -h -t all -o %T -j", job)

    def wait(self, job, holds, what):
        """Waits for something that the running job does."""

        def has_happened():
            over = self.state(job) not in ("PENDING", "RUNNING", "COMPLETING")
            assert (found := holds()) or not over, self.said()
            return found

        wait_until(has_happened, what, period=0.1)

    def ended(self, job):
        """The job's last state."""
        self.cluster.await_idle()
        wait_until(lambda: not self.cluster.run("squeue -h"), "the job's end", period=0.2)
        return self.state(job)

    def said(self):
        return (self.folder / "said").read_text()


@pytest.fixture
def jobs(slurm, tmp_path):  # noqa: F811
    """Afterwards nothing may be left: no process on any host, and no folder of a launch."""
    yield Jobs(slurm, tmp_path)
    queued = slurm.run("squeue -h -t pending,running")
    slurm.run("scancel --user root")
    slurm.await_idle()
    assert queued == ""
    wait_until(lambda: not slurm.processes(), "all processes to end", period=0.2)
    assert not list(tmp_path.rglob(".commreplay-*"))


@pytest.fixture
def gpus(on_mocks):
    """The variables that let the mocks run across the nodes."""
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        yield {**on_mocks, "MOCK_NCCL_SOCKET_FOLDER": sockets}


def hosts_of(document):
    return [rank["host"] for rank in document["ranks"]]


def variable(document, name):
    return [rank["variables"].get(name) for rank in document["ranks"]]


def trials_in(folder):
    journal = folder / "out" / "trials.jsonl"
    lines = journal.read_text().splitlines(keepends=True) if journal.exists() else []
    return [json.loads(line) for line in lines[1:] if line.endswith("\n")]


def test_each_task_of_srun_is_a_rank(commreplay, jobs):
    srun = jobs.inside(FOUR_TASKS, "srun", "--mpi=pmix")
    assert hosts_of(commreplay.replay(FOUR_RANKS, *SMALL, before=srun)) == TWO_ON_EACH
    document = commreplay.json("doctor", "--backend", "mpi", before=srun, exit=(0, 1))
    # The links are timed, and on a busy host one may well be slow.
    assert {each["topic"] for each in document["findings"] if each["status"] == "problem"} <= {
        "links"
    }
    assert (hosts_of(document), document["working_backends"]) == (TWO_ON_EACH, ["mpi"])


@pytest.mark.parametrize(
    "allocation",
    [
        FOUR_TASKS,
        # Fewer CPUs than ranks.
        "-N2",
    ],
)
def test_a_bare_replay_uses_the_allocation(commreplay, jobs, allocation):
    before = jobs.inside(allocation)
    assert hosts_of(commreplay.replay(FOUR_RANKS, *SMALL, before=before)) == TWO_ON_EACH


@pytest.mark.parametrize("mpi", [(), ("--mpi=pmix",)])
def test_a_step_of_one_node_stays_there_and_says_so(commreplay, jobs, mpi):
    before = jobs.inside(FOUR_TASKS, "srun", "-N1", "-n1", *mpi, "-w", "node2")
    document = commreplay.json(*BENCH, before=before)
    assert hosts_of(document) == ["node2"] * 2
    assert "allocation_unused" in [note["code"] for note in document["notes"]]


@pytest.mark.parametrize(
    ("shell", "hosts"), [((), ["node2"] * 2), (("sh", "-c", '"$@"; exit', "-"), TWO_ON_EACH)]
)
def test_a_terminal_alone_does_not_make_a_step_a_shell(jobs, tmp_path, shell, hosts):
    step = ("srun", "-N1", "-n1", "-w", "node2", "--pty", *shell, "commreplay", *BENCH, "-o", "out")
    typed = shlex.join(["salloc", *FOUR_TASKS.split(), *step])
    jobs.cluster.run("script -qe /dev/null -c", typed, folder=tmp_path)
    assert hosts_of(json.loads((tmp_path / "out" / "result.json").read_text())) == hosts


def test_an_uneven_allocation_keeps_its_shape(commreplay, jobs):
    document = commreplay.replay(FOUR_RANKS, *SMALL, before=jobs.inside("-N2 -n4"))
    assert hosts_of(document) == ["node1", "node1", "node1", "node2"]


def test_an_uneven_allocation_that_leaves_a_rank_no_gpu_says_what_to_ask(commreplay, jobs, gpus):
    before = jobs.inside("-N2 -n4 --gpus-per-node=2", **gpus)
    said = commreplay.run(*BENCH, "--backend", "nccl", exit=2, before=before).stderr
    assert "the nodes have unequal shares of CPUs" in said
    assert "fewer ranks on the host (ask Slurm for --ntasks-per-node)" in said


def test_a_bare_replay_on_the_only_node_starts_mpirun(commreplay, jobs, sample):
    before = jobs.inside("-N1", "srun", "--mpi=pmix")
    done = commreplay.run("replay", sample, *QUICK, "--json", before=before)
    assert hosts_of(json.loads(done.stdout)) == ["node1", "node1"]
    assert "srun" not in done.stderr


def test_a_bare_bench_uses_the_allocation(commreplay, jobs):
    document = commreplay.json(*BENCH, before=jobs.inside(FOUR_TASKS))
    assert hosts_of(document) == TWO_ON_EACH


def test_bench_says_when_it_cannot_count_the_gpus(commreplay, jobs):
    done = commreplay.run(*BENCH, before=jobs.inside("-N2 --gres=gpu:2"))
    assert "To use every GPU, give --world-size" in done.stderr


def test_a_bare_doctor_has_a_rank_for_each_gpu_of_the_allocation(commreplay, jobs, gpus):
    document = commreplay.json("doctor", before=jobs.inside("-N2 -c2 --gpus-per-node=2", **gpus))
    assert (hosts_of(document), document["working_backends"]) == (TWO_ON_EACH, ["mpi", "nccl"])


@pytest.mark.parametrize("allocation", [f"{FOUR_TASKS} --gpus-per-task=1", "-N2 --gpus-per-node=2"])
def test_mpirun_can_be_named_in_place_of_srun(commreplay, jobs, allocation):
    before = jobs.inside(allocation)
    launcher = ("--launcher", "{mpirun} --bind-to none --oversubscribe --map-by ppr:2:node")
    document = commreplay.replay(FOUR_RANKS, *SMALL, *launcher, before=before)
    assert hosts_of(document) == TWO_ON_EACH
    assert variable(document, "CUDA_VISIBLE_DEVICES") == ["0,1"] * 4


def test_steps_from_an_interactive_shell(jobs, tmp_path, sample):
    """In the shell a command is bare, and under a further srun it is a rank."""
    replay = shlex.join(["commreplay", "replay", str(sample), *QUICK])
    typed = f"{replay} -o bare && srun --overlap --mpi=pmix {replay} -o ranks"
    shell = shlex.join(["srun", "-N2", "--pty", "sh", "-c", f"[ -t 0 ] || exit 0; {typed}"])
    said = jobs.cluster.run("script -qe /dev/null -c", shell, folder=tmp_path)
    assert said.count("launching in this Slurm allocation") == 1, said
    for folder in ("bare", "ranks"):
        assert hosts_of(json.loads((tmp_path / folder / "result.json").read_text())) == NODES


@pytest.mark.parametrize(
    "allocation",
    [
        "-N2 --ntasks-per-node=2 --gpus-per-task=1",
        "-N2 --ntasks-per-node=2 --gpus-per-node=2 --gpu-bind=single:1",
        "-N2 --gpus=4 --ntasks-per-gpu=1",
        # As for torchrun.
        "-N2 --ntasks=2 --gpus-per-task=2",
        "-N2 --ntasks-per-node=1 --cpus-per-task=4 --gpus-per-task=2",
    ],
)
def test_every_rank_sees_all_gpus_of_its_node(commreplay, jobs, gpus, allocation):
    before = jobs.inside(allocation, **gpus)
    document = commreplay.replay(FOUR_RANKS, *SMALL, "--backend", "nccl", before=before)
    assert hosts_of(document) == TWO_ON_EACH
    assert variable(document, "CUDA_VISIBLE_DEVICES") == ["0,1"] * 4


def test_a_job_may_be_smaller_than_the_allocation(commreplay, jobs, sample):
    before = jobs.inside("-N2 --ntasks-per-node=2 --gpus=4")
    document = commreplay.replay(sample, *SMALL, before=before)
    assert hosts_of(document) == ["node1"] * 2
    assert variable(document, "CUDA_VISIBLE_DEVICES") == ["0,1"] * 2


def test_the_environment_passes_an_srun_that_exports_none(commreplay, jobs, sample, gpus):
    own = {"NCCL_BUFFSIZE": "1048576", "CUDA_VISIBLE_DEVICES": "7", **gpus}
    flags = ("--backend", "nccl", "--launcher", "srun --mpi=pmix --export=NONE")
    flags += ("--env", f"MOCK_NCCL_SOCKET_FOLDER={gpus['MOCK_NCCL_SOCKET_FOLDER']}")
    before = jobs.inside("-N2 --gpus-per-node=1", **own)
    document = commreplay.replay(sample, *SMALL, *flags, before=before)
    assert variable(document, "NCCL_BUFFSIZE") == ["1048576"] * 2
    assert variable(document, "OMPI_MCA_pml") == ["ob1"] * 2
    assert variable(document, "CUDA_VISIBLE_DEVICES") == ["0"] * 2


@pytest.mark.parametrize("srun", ["srun", "srun --mpi=pmi2"])
def test_an_srun_without_pmix_is_refused_once(commreplay, jobs, sample, srun):
    in_front = jobs.inside("-N2", *srun.split(), "--kill-on-bad-exit=1")
    for words in (("replay", sample), ("doctor",)):
        assert "srun --mpi=pmix" in commreplay.refusal(*words, before=in_front)


def test_a_launcher_without_pmix_ends_an_experiment_at_once(commreplay, jobs, sample, tmp_path):
    words = ("regress", sample, *REGRESS, "--launcher", "srun")
    assert "srun --mpi=pmix" in commreplay.refusal(*words, before=jobs.inside("-N2"))
    assert trials_in(tmp_path) == []


def test_a_step_that_slurm_refuses_is_quoted_in_lines(commreplay, jobs, sample):
    launcher = ("--launcher", "srun --mpi=pmix --gpus-per-node=1")
    done = commreplay.run("replay", sample, *launcher, exit=3, before=jobs.inside("-N2"))
    assert "\n  srun: error: Unable to create step" in done.stderr


def test_an_srun_that_waits_for_its_step_is_no_stall(commreplay, jobs, sample):
    """Another step holds the CPUs for longer than the timeout and the launcher's 15 s."""
    hold = 'srun sh -c "touch held; sleep 19" & until [ -e held ]; do sleep 0.1; done; exec "$@"'
    before = jobs.inside("-N2", "sh", "-c", hold, "-")
    done = commreplay.run("replay", sample, *QUICK, "--timeout", 2, before=before)
    assert "waiting for srun to start the ranks (srun: " in done.stderr


def test_regress_and_tune_make_a_step_of_each_trial(commreplay, jobs, sample, tmp_path):
    inside = jobs.inside("-N2")
    for command, *flags in (("regress", *REGRESS, "--rounds", 1), ("tune", *TUNE)):
        commreplay.json(command, sample, *flags, "--overwrite", before=inside)
        spans = [trial["measurement"]["classes"][0]["group_hosts"] for trial in trials_in(tmp_path)]
        assert len(spans) >= 2 and set(spans) == {2}


def submit_example(jobs, sample, gpus, *flags):
    sizes = ("--ntasks-per-node=2", "--gpus-per-node=2")
    return jobs.submit(*sizes, ROOT / "examples/slurm/replay.sbatch", sample, *flags, **gpus)


def test_the_example_batch_script_replays_on_nccl(jobs, gpus, tmp_path):
    job = submit_example(jobs, FOUR_RANKS, gpus, *QUICK)
    assert jobs.ended(job) == "COMPLETED", jobs.said()
    result = json.loads((tmp_path / f"commreplay-{job}/result.json").read_text())
    assert (hosts_of(result), result["summary"]["verified"]) == (TWO_ON_EACH, True)
    assert variable(result, "CUDA_VISIBLE_DEVICES") == ["0,1"] * 4
    assert "NCCL" in jobs.said()


def cancel_after_an_iteration(jobs, job, out):
    jobs.wait(job, lambda: count_times(out / "iterations.log") > 4, "an iteration")
    jobs.cluster.run("scancel", job)
    assert jobs.ended(job) == "CANCELLED"
    assert (out / "result.json").exists(), jobs.said()
    partial = json.loads((out / "result.json").read_text())["partial"]
    assert 1 <= partial["iterations"] < partial["requested"]
    assert "SIGTERM" in partial["cause"]


def test_scancel_leaves_a_partial_result_of_a_bare_replay(jobs, sample, tmp_path):
    job = jobs.submit_command("-N2", "replay", sample, *SMALL, "--iterations", ENDLESS, "-o", "out")
    cancel_after_an_iteration(jobs, job, tmp_path / "out")


def test_scancel_leaves_a_partial_result_of_the_example(jobs, gpus, tmp_path):
    job = submit_example(jobs, FOUR_RANKS, gpus, *SMALL, "--iterations", ENDLESS)
    cancel_after_an_iteration(jobs, job, tmp_path / f"commreplay-{job}")


def test_a_requeued_experiment_resumes(jobs, sample, tmp_path):
    long_trials = ("--pace", "recorded", "--iterations", 50, "--rounds", 3)
    job = jobs.submit_command("-N2 --requeue", "regress", sample, *REGRESS, *long_trials)
    jobs.wait(job, lambda: trials_in(tmp_path), "a trial")
    # Slurm takes half a minute to end a step that is still in MPI_Init.
    logs = "out/.commreplay-*/iterations"
    jobs.wait(job, lambda: any(map(count_times, tmp_path.glob(logs))), "an iteration")
    jobs.cluster.run("scontrol requeue", job)
    wait_until(lambda: jobs.state(job) == "PENDING", "the requeue", period=0.2)
    before = trials_in(tmp_path)
    assert 1 <= len(before) < 6

    assert jobs.ended(job) == "COMPLETED", jobs.said()
    assert f"resuming with {len(before)} trial" in jobs.said()
    after = trials_in(tmp_path)
    assert after[: len(before)] == before
    assert [trial["error"] for trial in after] == [None] * 6
