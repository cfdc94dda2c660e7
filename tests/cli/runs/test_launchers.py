"""What reaches the ranks through a launcher that commreplay starts, and how long that may take."""

import shlex
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hosts import make_hosts, write_script  # noqa: F401

SMALL = ("--pace", "asap", "--scale-bytes", "0.001")
QUICK = (*SMALL, "--backend", "mpi", "--warmup", "0", "--iterations", "1")
# The search for other transports takes longer than the replay.
TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp"}
AWKWARD = "a 'b' \"c\" $(touch ran) `touch ran` \\ *\n"


@pytest.fixture
def hosts(make_hosts):  # noqa: F811
    made = make_hosts(3)
    made.clear_environment_at_login()
    return made


def through(hosts, *words):
    """The first host is the login host, and the others have a rank each."""
    return ("--launcher", shlex.join([*hosts.around([0, 1, 1]), *map(str, words)]))


def environments(commreplay, hosts, *args, env, words=()):
    """Those with which the ranks' program is started, and the command lines that start it."""
    spy = commreplay.folder / "spy"
    write_script(
        spy,
        '#!/bin/sh\necho "$@" > "words-$(hostname)"\nshell=$1 script=$2\nshift 2\n'
        'exec "$shell" "$script" sh -c \'env -0 > "env-$(hostname)"; exec "$@"\' - "$@"\n',
    )
    commreplay.run(*args, *through(hosts, *words, spy), env={**TCP, **env})
    texts = [(commreplay.folder / f"env-{host}").read_text() for host in hosts.names[1:]]
    return [dict(entry.split("=", 1) for entry in text.split("\0")[:-1]) for text in texts]


def test_the_libraries_variables_travel_and_nothing_else(commreplay, hosts, sample):
    names = "NCCL_SOCKET_IFNAME RCCL_MSCCL_ENABLE OFI_NCCL_PROTOCOL FI_PROVIDER UCX_TLS HSA_XNACK"
    travel = dict.fromkeys([*names.split(), "CUDA_DEVICE_ORDER", "HIP_FORCE_DEV_KERNARG"], AWKWARD)
    travel["NCCL_EMPTY"] = ""
    stay = "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES NCCL_HOSTID NCCL_API_TOKEN OTHER NCCL_A;B"
    stay = dict.fromkeys(stay.split(), "hunter2")
    words = ("replay", sample, *QUICK, "-o", "out")
    for found in environments(commreplay, hosts, *words, env={**travel, **stay}):
        assert travel.items() <= found.items()
        assert not stay.keys() & found.keys()
    assert not (commreplay.folder / "ran").exists()
    assert "touch ran" not in (commreplay.folder / "words-node1").read_text()


def test_they_are_defaults(commreplay, hosts, sample):
    own = dict.fromkeys(["FI_OWN", "FI_OF_HOST", "FI_OF_LAUNCHER", "FI_OF_FLAG"], "shell")
    on_node2 = '[ "$(hostname)" = node1 ] || export FI_OF_HOST=host; exec "$@"'
    launcher = through(hosts, "-x", "FI_OF_LAUNCHER=launcher", "sh", "-c", on_node2, "-")
    document = commreplay.replay(
        sample, *SMALL, *launcher, "--env", "FI_OF_FLAG=flag", env={**TCP, **own}
    )
    assert [[rank["variables"][name] for name in own] for rank in document["ranks"]] == [
        ["shell", "shell", "launcher", "flag"],
        ["shell", "host", "launcher", "flag"],
    ]


def test_the_loaders_path_follows_the_ranks_own_from_the_first_exec(commreplay, hosts, sample):
    words = ("replay", sample, *QUICK)
    own = ("-x", "LD_LIBRARY_PATH=/own:/both")
    for found in environments(
        commreplay, hosts, *words, env={"LD_LIBRARY_PATH": "/a b::/both:/c*"}, words=own
    ):
        assert found["LD_LIBRARY_PATH"].endswith("/own:/both:/a b:/c*")


def test_other_hosts_load_the_users_nccl(commreplay, hosts, on_mocks):
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        words = ("doctor", "--env", f"MOCK_NCCL_SOCKET_FOLDER={sockets}")
        words += through(hosts)
        document = commreplay.json(*words, env={**TCP, **on_mocks, "NCCL_BUFFSIZE": "1048576"})
    assert document["working_backends"] == ["mpi", "nccl"]
    (settings,) = [each for each in document["findings"] if each["topic"] == "settings"]
    assert "NCCL_BUFFSIZE=1048576" in settings["message"]


def test_a_variant_overrides_them_and_the_baseline_has_them(commreplay, hosts, sample):
    words = ("regress", sample, *QUICK, "--candidate", "FI_A=variant", "--rounds", 1)
    document = commreplay.json(*words, *through(hosts), env={**TCP, "FI_A": "shell"})
    values = {t["variant"]: t["measurement"]["environment"]["FI_A"] for t in document["trials"]}
    assert values == {"default": "shell", "FI_A=variant": "variant"}


def test_a_host_that_lacks_the_output_folder_is_told_of(commreplay, hosts, sample):
    words = ("replay", sample, *QUICK, *through(hosts), "-o", hosts.local / "out")
    assert "every host sees" in commreplay.run(*words, env=TCP, exit=3).stderr


def test_a_launch_that_keeps_moving_is_no_stall(commreplay, sample):
    """Each takes 21 s to start. The supervisor allows 20 s, and a rank in MPI_Init 15 s."""
    mpirun = ("{mpirun}", "-n", "{n}", "--oversubscribe", "--bind-to", "none")
    talking = ("sh", "-c", 'for step in 1 2 3; do sleep 7; echo busy >&2; done; exec "$@"', "-")
    in_turn = ("sh", "-c", 'sleep $((7 * (3 - OMPI_COMM_WORLD_RANK))); exec "$@"', "-")

    def ranks_under(launcher):
        flags = ("--world-size", 4, "--timeout", 5, "--launcher", shlex.join(launcher))
        return len(commreplay.replay(sample, *SMALL, *flags, env=TCP)["ranks"])

    with ThreadPoolExecutor() as together:
        assert list(together.map(ranks_under, [talking + mpirun, mpirun + in_turn])) == [4, 4]


@pytest.mark.parametrize("command", ["replay", "doctor", "regress", "tune"])
def test_a_failed_launch_is_quoted_without_escaped_line_ends(commreplay, sample, command):
    launcher = ("--launcher", r"""sh -c 'printf "first\nsecond\033[2J\n" >&2; exit 1'""")
    job = () if command == "doctor" else (sample, *QUICK)
    variant = ("--candidate", "A=1") if command == "regress" else ()
    done = commreplay.run(command, *job, *variant, *launcher, exit=3)
    said = done.stdout + done.stderr
    assert r"second\x1b[2J" in said
    assert r"\x0a" not in said


def test_several_refused_settings_are_one_line(commreplay, sample, on_mocks):
    wrong = {"NCCL_ALGO": "Rnig", "NCCL_PROTO": "Smiple"}
    message = commreplay.refusal("replay", sample, "--backend", "nccl", env={**on_mocks, **wrong})
    assert "Rnig" in message and "Smiple" in message and r"\x0a" not in message


def test_the_srun_that_inspect_suggests_has_pmix(commreplay):
    commreplay.run("synth", "--layers", 1, "--data-parallel", 16, "-o", "job.workload")
    assert "srun --mpi=pmix " in commreplay.run("inspect", "job.workload").stdout


def test_an_allocation_without_srun_is_noted(commreplay, sample, tmp_path):
    # Open MPI does not start without an ssh to be found.
    (tmp_path / "ssh").symlink_to(shutil.which("false"))
    job = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "2", "PATH": str(tmp_path)}
    for words in (
        ("replay", sample, *QUICK),
        ("bench", "-b", 8, "-e", 8, "--backend", "mpi"),
        ("doctor", "--backend", "mpi"),
        ("regress", sample, *QUICK, "--candidate", "A=1", "--rounds", 1),
    ):
        notes = commreplay.json(*words, env=job)["notes"]
        assert "allocation_unused" in [note["code"] for note in notes]
