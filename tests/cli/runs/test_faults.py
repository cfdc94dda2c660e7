"""Ranks that die, stop or fail, and runs that are interrupted."""

# Fixtures are imported, and then named again as arguments.
# ruff: noqa: F401, F811

import contextlib
import json
import os
import random
import re
import resource
import shlex
import signal
import time
from pathlib import Path

import pytest
from conftest import has_open_mpi_5, limits_memory
from hosts import make_hosts
from running_jobs import ENDLESS, endless, on_rank, start, wait_until

# The user's mpirun takes its status from the rank whose end it sees first.
KILLED = [128 + signal.SIGKILL, 3]
SMALL_BENCH = ("bench", "-b", 8, "-e", 64, "-f", 2, "-n", 5)


def pause_at_random(request):
    """Moves the fault to some other point of an iteration, or between two."""
    time.sleep(random.Random(request.node.name).uniform(0, 0.05))


def kept(run, how):
    """Under the user's launcher it takes `report` to make the partial result."""
    return run.recovered() if how.endswith("mpirun") else run.partial()


@pytest.mark.parametrize(("how", "rank"), [("mpi-bare", 0), ("nccl-bare", 1)])
def test_a_killed_rank_is_named(start, endless, request, how, rank):
    run = start(how, *endless, "--json")
    run.await_iteration()
    pause_at_random(request)
    os.kill(run.rank(rank), signal.SIGKILL)
    message = run.ended()
    assert run.code() == "rank_lost"
    assert f"rank {rank} was lost" in message and str(run.out / "result.json") in message
    assert run.partial()["partial"]["cause"] in message


def test_rank_zero_outlives_another_and_says_how_to_get_the_result(start, endless, request):
    run = start("mpi-mpirun", *endless, "--json")
    run.await_iteration()
    pause_at_random(request)
    os.kill(run.rank(1), signal.SIGKILL)
    message = run.ended(exit=KILLED)
    assert run.code() == "interrupted"
    assert f"commreplay report {run.out}" in message
    assert run.recovered()["partial"]["cause"] in message


@pytest.mark.parametrize(("how", "command"), [("nccl-mpirun", "replay"), ("mpi-mpirun", "bench")])
def test_iterations_outlive_rank_zero(start, endless, commreplay, request, how, command):
    words = endless if command == "replay" else (*SMALL_BENCH, "--iterations", ENDLESS)
    run = start(how, *words, "--verify")
    run.await_iteration()
    assert str(run.log) in commreplay.refusal("report", run.out), "the run is still going"
    pause_at_random(request)
    os.kill(run.rank(0), signal.SIGKILL)
    # Rank 1 may find its peer gone before the launcher ends it.
    run.ended(exit=KILLED, messages=[0, 1])
    result = run.recovered()
    if command == "replay":
        recorded = commreplay.json("inspect", endless[1])["recorded"]
        assert result["summary"]["recorded"]["step_us"] == recorded["step_us"]
        assert result["summary"]["matched_ops"] == 9 and result["summary"]["verified"] is True
    else:
        assert [row["bytes"] for row in result["rows"]] == [8, 16, 32, 64]


@pytest.mark.parametrize("how", ["mpi-bare", "mpi-mpirun"])
def test_iterations_outlive_the_process_that_the_user_started(start, endless, how):
    run = start(how, *endless)
    run.await_iteration()
    run.process.kill()
    wait_until(lambda: not run.processes(), "all processes to end")
    run.recovered()


def test_a_log_is_refused_if_damaged_and_kept_by_a_rerun(start, commreplay):
    run = start("mpi-mpirun", *SMALL_BENCH, "--iterations", ENDLESS)
    run.await_iteration()
    again = (*SMALL_BENCH, "--backend", "mpi", "-o", "out")
    assert "iterations.log" in commreplay.refusal(*again), "the folder is in use"
    run.signal_all(signal.SIGKILL)
    run.ended(exit=[-signal.SIGKILL], messages=[0, 1])
    log = run.log.read_bytes()
    line = log.index(b"\n")

    def flipped(at):
        return log[:at] + bytes([log[at] ^ 1]) + log[at + 1 :]

    for spoilt, problem in [
        (flipped(line - 1), "another build"),
        (flipped(line + 50), "damaged"),
        (log[: line + 50], "no finished iteration"),
    ]:
        run.log.write_bytes(spoilt)
        assert problem in commreplay.refusal("report", "out")
        assert list(run.out.iterdir()) == [run.log] and run.log.read_bytes() == spoilt

    run.log.write_bytes(log[:-1])
    done = commreplay.run(*again)
    assert "commreplay report out/iterations.1.log" in done.stderr
    assert not run.log.exists()
    whole = (run.out / "result.json").read_text()
    commreplay.run("report", "out/iterations.1.log", "-o", "elsewhere")
    assert json.loads((commreplay.folder / "elsewhere/result.json").read_text())["partial"]
    commreplay.run("report", "out/iterations.1.log", "-o", "elsewhere")
    assert not (commreplay.folder / "elsewhere/result.1.json").exists()
    commreplay.refusal("report", "out/iterations.1.log", "-o", "out")
    commreplay.run("report", "out/iterations.1.log")
    assert json.loads((run.out / "iterations.1/result.json").read_text())["partial"]
    assert (run.out / "result.json").read_text() == whole

    # Beside a log, the result is of an earlier run.
    run.log.write_bytes(log[: line + 50])
    assert "commreplay report out" in commreplay.refusal("compare", "out", "elsewhere")
    assert commreplay.json("report", "out")["result"] == "out/result.json"

    # The exports of that result do not stand in the way of a later partial one.
    notes = (run.out / "notes.csv").read_text()
    run.log.write_bytes(log)
    assert commreplay.json("report", "out")["files"] == []
    run.partial()
    assert (run.out / "result.1.json").read_text() == whole
    assert (run.out / "notes.csv").read_text() == notes


@pytest.mark.parametrize(("how", "rank"), [("nccl-bare", 1), ("mpi-mpirun", 0), ("mpi-mpirun", 1)])
def test_a_stopped_rank_ends_the_run(start, endless, request, how, rank):
    run = start(how, *endless, "--timeout", 2, "--json")
    run.await_iteration()
    pause_at_random(request)
    os.kill(run.rank(rank), signal.SIGSTOP)
    message = run.ended(messages=[1] if how.endswith("bare") else [1, 2])
    assert f"\n  rank {1 - rank} " in message
    if how.endswith("bare"):
        assert re.search(f"\n  rank {rank} (does not answer|was suspended)", message)
    if rank != 0:
        assert run.code() == "timeout"
    kept(run, how)


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("how", ["mpi-bare", "mpi-mpirun"])
def test_a_rank_that_is_killed_as_it_starts(start, endless, how, rank):
    dying = on_rank(rank, "sh -c 'kill -KILL $$'")
    launcher = ("--launcher", shlex.join(dying)) if how.endswith("bare") else ()
    run = start(how, *endless, "--json", *launcher, before=dying)
    if launcher:
        assert f"rank {rank} " in run.ended()
        assert run.code() == "rank_lost"
    else:
        run.ended(exit=KILLED, messages=[0, 1])
    assert not list(run.out.glob("*"))


def test_a_rank_that_stops_while_files_are_read(start, tmp_path, sample):
    # Reading a pipe takes for as long as it is held open.
    os.mkfifo(tmp_path / "slow.json")
    writer = os.open(tmp_path / "slow.json", os.O_RDWR)
    run = start("mpi-mpirun", "replay", sample, "slow.json", "--timeout", 1)

    def reader():
        for rank in (0, 1):
            files = Path(f"/proc/{run.rank(rank)}/fd").iterdir()
            # A rank may close a file while it is looked at.
            with contextlib.suppress(FileNotFoundError):
                if any(os.readlink(file).endswith("slow.json") for file in files):
                    return [rank]
        return None

    rank = wait_until(reader, "a rank to open the pipe")[0]
    time.sleep(2)
    assert run.process.poll() is None, "slow reading is no fault"
    os.kill(run.rank(rank), signal.SIGSTOP)
    assert f"\n  rank {1 - rank} " in run.ended(messages=[1, 2])
    os.close(writer)


@pytest.mark.parametrize(
    ("how", "whom", "number"),
    [
        ("mpi-bare", "group", signal.SIGINT),
        ("nccl-mpirun", "group", signal.SIGINT),
        ("nccl-bare", "all", signal.SIGTERM),
        ("mpi-mpirun", "all", signal.SIGTERM),
        ("mpi-bare", "first", signal.SIGTERM),
    ],
)
def test_an_interrupted_run_keeps_its_iterations(start, endless, how, whom, number):
    run = start(how, *endless)
    run.await_iteration()
    if whom == "all":
        run.signal_all(number)
    else:
        (os.killpg if whom == "group" else os.kill)(run.process.pid, number)
    if how.endswith("mpirun"):
        # An mpirun that is signalled chooses its own status, and passes SIGTERM on. That of
        # Open MPI 5 may then drop what the ranks print.
        said = run.ended(exit=[1], messages=[0, 1] if has_open_mpi_5() else [1])
        assert "SIGTERM" in said or not said
    else:
        assert number.name in run.ended()
        assert run.stdout.startswith("PARTIAL RESULT")
    kept(run, how)


def test_ctrl_c_while_reading(start, tmp_path):
    os.mkfifo(tmp_path / "slow.json")
    run = start("mpi-bare", "replay", "slow.json", "--json")
    with open(tmp_path / "slow.json", "w"):
        os.killpg(run.process.pid, signal.SIGINT)
        assert "SIGINT" in run.ended()
    assert run.code() == "interrupted"


def test_an_asynchronous_error_keeps_exactly_the_iterations_before_it(start, endless):
    # The sample has nine calls an iteration. The error comes in the middle of a timed one.
    def finished(how, failing_group):
        run = start(how, *endless, env={"MOCK_NCCL_FAILING_GROUP": str(failing_group)})
        message = run.ended(messages=[1] if how.endswith("bare") else [1, 2])
        assert "rank " in message and "NCCL" in message
        return kept(run, how)["partial"]["iterations"]

    assert finished("nccl-bare", 50) + 2 == finished("nccl-mpirun", 50 + 2 * 9)


@pytest.mark.parametrize("how", ["nccl-bare", "nccl-mpirun"])
def test_buffers_that_the_gpu_cannot_hold(start, sample, how):
    run = start(how, "replay", sample, env={"MOCK_GPU_MEMORY": str(1 << 20)})
    assert "free" in run.ended(exit=[2])
    assert not (run.out / "result.json").exists()


@limits_memory
def test_host_buffers_that_one_rank_cannot_get(start, sample):
    limited = on_rank(1, f"prlimit --data={200 << 20}")
    run = start("mpi-mpirun", "replay", sample, "--scale-bytes", 64, before=limited)
    message = run.ended(exit=[2])
    assert "rank 1 on " in message and "allocate" in message


@limits_memory
def test_memory_that_runs_out_in_mid_run(start):
    # The times of each iteration need memory, which these settings give back at once.
    many = ("-z", 1, "-n", 20000, "--iterations", ENDLESS, "--json")
    thrifty = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_TRIM_THRESHOLD_": "65536"}
    run = start("mpi-mpirun", "bench", "-b", 8, "-e", 8, *many, env=thrifty)
    run.await_iteration()
    resource.prlimit(run.rank(0), resource.RLIMIT_DATA, (1, 1))
    assert "rank 0 on " in run.ended()
    assert run.code() == "out_of_memory"
    run.recovered()


@limits_memory
def test_a_plan_that_does_not_fit_in_memory(start, sample):
    # The launch folder is the last argument.
    swell = f"for last; do :; done; truncate -s 1G $last/plan-1; exec prlimit --data={200 << 20}"
    launcher = shlex.join(on_rank(1, f"""sh -c '{swell} "$@"' -"""))
    run = start("nccl-bare", "replay", sample, "--launcher", launcher, "--json")
    assert "rank 1 on " in run.ended()
    assert run.code() == "out_of_memory"


@pytest.mark.parametrize("how", ["mpi-bare", "nccl-mpirun"])
def test_a_cut_link(start, endless, make_hosts, how):
    hosts = make_hosts(2)
    hosts.add_network("eth1", "10.78.0.{n}/24")
    # The mock's own traffic cannot be cut, but MPI's can.
    mpirun = [*hosts.around(), "--mca", "btl_tcp_if_include", "eth1"]
    launcher = ("--launcher", shlex.join(mpirun)) if how.endswith("bare") else ()
    env = {"MOCK_NCCL_SOCKET_FOLDER": str(hosts.folder)}
    run = start(how, *endless, "--timeout", 2, "--json", *launcher, before=mpirun, env=env)
    run.await_iteration()
    hosts.cut("node1", "eth1")
    message = run.ended(messages=[1] if launcher else [1, 2])
    assert "rank 1 " in message or "ranks 0-1" in message
    assert run.code() == "timeout"
    kept(run, how)


def test_a_rank_that_is_killed_on_another_host(start, endless, make_hosts):
    # Over TCP, Open MPI itself may end rank 0 as soon as the connection breaks.
    run = start("mpi-mpirun", *endless, before=make_hosts(2).around())
    run.await_iteration()
    os.kill(run.rank(1), signal.SIGKILL)
    run.ended(exit=[*KILLED, 1, 14 if has_open_mpi_5() else 255], messages=[0, 1])
    run.recovered()


def test_a_partial_result_takes_the_place_of_no_whole_one(start, commreplay, sample):
    commreplay.run(*SMALL_BENCH, "--backend", "mpi", "-o", "out")
    whole = (commreplay.folder / "out/result.json").read_text()
    assert json.loads(whole)["partial"] is None

    run = start("mpi-bare", *SMALL_BENCH, "--iterations", ENDLESS, "--overwrite")
    run.await_iteration()
    run.process.terminate()
    assert str(run.out / "result.1.json") in run.ended()
    run.partial()
    assert (run.out / "result.1.json").read_text() == whole
    assert "partial" in commreplay.run("report", "out").stdout.lower()
    compared = commreplay.run("compare", "out/result.json", "out/result.json")
    assert "partial" in compared.stdout.lower()

    # The same command may simply be run again.
    assert commreplay.json(*SMALL_BENCH, "--backend", "mpi", "-o", "out")["partial"] is None
    assert json.loads((run.out / "result.2.json").read_text())["partial"] is not None
    # What was set aside is no further launch of the latest run.
    notes = commreplay.json("compare", "out", "out")["notes"]
    assert any("result.1.json" in note["message"] for note in notes)


def test_ctrl_c_that_also_ends_the_reader_of_the_output(start, endless):
    # The shell outlives the signal, to pass on the status.
    piped = ("bash", "-c", 'trap : INT; "$@" | cat; exit ${PIPESTATUS[0]}', "-")
    # "mpirun" only puts `before` in front: with no launcher there, the start is a bare one.
    run = start("mpi-mpirun", *endless, before=piped)
    run.await_iteration()
    os.killpg(run.process.pid, signal.SIGINT)
    assert "SIGINT" in run.ended()
    run.partial()


@pytest.mark.parametrize("command", ["regress", "tune"])
def test_an_experiment_keeps_its_finished_trials_only(start, sample, command):
    variant = ("--candidate", "A=1") if command == "regress" else ()
    run = start("mpi-bare", command, sample, "--scale-bytes", "0.001", *variant)
    journal = run.out / "trials.jsonl"
    wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 1, "a trial")
    run.rank(0)
    run.signal_all(signal.SIGTERM)
    message = run.ended()
    trials = [json.loads(line) for line in journal.read_text().splitlines()[1:]]
    assert all(trial["error"] is None for trial in trials)
    assert f" {len(trials)} finished trial" in message
    assert not (run.out / "result.json").exists()
