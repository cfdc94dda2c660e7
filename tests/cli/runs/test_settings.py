"""What a replay says of the libraries' settings: NCCL's on the mocks, Open MPI's for real."""

import json

import pytest
from conftest import BUILD, PROGRAM, has_open_mpi_5
from test_nccl_library import choices

ALLREDUCE = "OMPI_MCA_coll_tuned_allreduce_algorithm"
RULES = "OMPI_MCA_coll_tuned_use_dynamic_rules"
# Small, because the mocks move data slowly.
ON_NCCL = ("--backend", "nccl", "--scale-bytes", "0.001", "--pace", "asap")


def flags(**variables):
    return [word for name, value in variables.items() for word in ("--env", f"{name}={value}")]


def check_notes(document, **expected):
    """Each variable that has a note, with the note's code and a fact that the user needs."""
    notes = [note for note in document["notes"] if note["kind"] == "setting"]
    assert sorted(note["subject"] for note in notes) == sorted(expected)
    for note in notes:
        code, fact = expected[note["subject"]]
        assert note["code"] == code and fact in note["message"]


def settings(document, name):
    return [
        (setting["requested"], setting["effective"], setting["source"])
        for setting in document["ranks"][0]["settings"]
        if setting["name"] == name
    ]


@pytest.fixture
def gathers(root):
    return root / "sample_traces" / "fsdp-2"


def test_a_plain_run_has_nothing_to_say(commreplay, sample):
    document = commreplay.replay(sample, env={"NCCL_ALGO": "Ring", "NCCL_VERSION": "2"})
    check_notes(document)
    assert settings(document, "OMPI_MCA_btl") == settings(document, "NCCL_ALGO") == []


def test_nccl_settings_from_flags_and_files(commreplay, sample, on_mocks, tmp_path):
    conf = tmp_path / "nccl.conf"
    conf.write_text("NCCL_BUFFSIZE=65536\nNCCL_MAX_CTAS=8\nexport NCCL_PROTO=LL\n")
    (tmp_path / "libnccl-net-here.so").touch()
    given = flags(NCCL_BUFFSIZE="4M", NCCL_AGLO="Ring", NCCL_NET_PLUGIN="here,absent")
    env = {
        "NCCL_CONF_FILE": str(conf),
        "LD_LIBRARY_PATH": f"{on_mocks['LD_LIBRARY_PATH']}:{tmp_path}",
    }
    document = commreplay.replay(sample, *ON_NCCL, *given, env=env)
    assert settings(document, "NCCL_BUFFSIZE") == [("4M", "4", "--env"), ("65536", None, str(conf))]
    assert settings(document, "NCCL_MAX_CTAS") == [("8", "8", str(conf))]
    check_notes(
        document,
        NCCL_PROTO=("setting_ineffective", "line 3"),
        NCCL_AGLO=("setting_ineffective", "NCCL_ALGO"),
        NCCL_BUFFSIZE=("setting_misread", "4194304"),
        NCCL_NET_PLUGIN=("setting_misread", "libnccl-net-absent.so"),
    )


def test_a_bare_tree_is_refused_where_nccl_would_fail(commreplay, gathers, on_mocks):
    args = (gathers, *ON_NCCL, *flags(NCCL_ALGO="Tree"))
    message = commreplay.refusal("replay", *args, env=on_mocks)
    assert "all_gather" in message
    assert "allreduce:Tree" in message
    document = commreplay.replay(*args, env={**on_mocks, "MOCK_NCCL_VERSION": "2.23.4"})
    check_notes(document, NCCL_ALGO=("setting_narrowed", "Ring"))


def test_a_pair_that_fails_from_nccl_2_31_is_refused_there(commreplay, gathers, on_mocks):
    def pair(algorithms):
        return (gathers, *ON_NCCL, *flags(NCCL_ALGO=algorithms, NCCL_PROTO="Simple"))

    env = {**on_mocks, "MOCK_NCCL_VERSION": "2.31.2"}
    assert '"Ring;allgather:ring"' in commreplay.refusal("replay", *pair("allgather:ring"), env=env)
    check_notes(commreplay.replay(*pair("Ring;allgather:ring"), env=env))
    check_notes(commreplay.replay(*pair("allgather:ring"), env=on_mocks))


def test_nccl_2_32_takes_its_fields_and_our_tuner(commreplay, sample, on_mocks, tmp_path):
    fields = {"launchOrderImplicit": 1, "numRmaSig": 7, "hostCftMode": 3, "nvlsHostMode": 2}
    comm = [word for name, value in fields.items() for word in ("--comm", f"{name}={value}")]
    (tmp_path / "rules.csv").write_text("allreduce,0,-1,tree,ll128,3,-1,-1")
    env = {
        **on_mocks,
        "MOCK_NCCL_VERSION": "2.32.3",
        "NCCL_DEBUG": "INFO",
        "NCCL_TUNER_PLUGIN": str(BUILD / "lib" / "libnccl-tuner-commreplay.so"),
        "NCCL_TUNER_CONFIG_FILE": str(tmp_path / "rules.csv"),
    }
    args = (sample, *ON_NCCL, *comm, "--comm", "cgaClusterSize=2", "--iterations", 1, "--json")
    done = commreplay.run("replay", *args, env=env)
    for name, value in fields.items():
        assert f"Comm config {name} set to {value}" in done.stderr
    assert "={0..2} cgaClusterSize 2" in done.stderr
    assert choices(json.loads(done.stdout)) == {("Tree", "LL128", 3)}


def test_a_failed_start_names_doubtful_settings(commreplay, sample, on_mocks):
    env = {**on_mocks, "MOCK_NCCL_FAILING_INIT": "1", "NCCL_SOCKET_IFNAME": '"eth0"'}
    done = commreplay.run("replay", sample, *ON_NCCL, env=env, exit=3)
    assert "leave out the quotes" in done.stderr


def test_open_mpi_is_read_back(commreplay, sample, tmp_path):
    conf = tmp_path / ".openmpi" / "mca-params.conf"
    conf.parent.mkdir()
    conf.write_text("coll_tuned_use_dynamic_rules = 1\ncoll_tuned_bcast_algorithm = chian\n")
    given = flags(**{ALLREDUCE: 4}, OMPI_MCA_coll_tuned_priorty=40, NCCL_ALGO="Ring")
    document = commreplay.replay(sample, "--pace", "isolated", *given, env={"HOME": str(tmp_path)})
    assert settings(document, ALLREDUCE) == [("4", "ring", "--env")]
    # The mpirun of Open MPI 5 reads the file, and gives the ranks variables.
    source = "environment" if has_open_mpi_5() else str(conf)
    assert settings(document, RULES) == [("1", "true", source)]
    check_notes(
        document,
        NCCL_ALGO=("setting_ineffective", "MPI"),
        OMPI_MCA_coll_tuned_bcast_algorithm=("setting_ineffective", "chain"),
        OMPI_MCA_coll_tuned_priorty=("setting_ineffective", "OMPI_MCA_coll_tuned_priority"),
    )


def test_an_algorithm_needs_dynamic_rules(commreplay, sample):
    document = commreplay.replay(sample, "--pace", "isolated", *flags(**{ALLREDUCE: "ring"}))
    assert settings(document, ALLREDUCE) == [("ring", None, "--env")]
    check_notes(document, **{ALLREDUCE: ("setting_ineffective", f"{RULES}=1")})


def with_one_odd_rank(variable, *args):
    """Starts rank 0 with `variable`, and leaves rank 1 for the caller to add."""
    mpirun = ("mpirun", "--allow-run-as-root", "--oversubscribe")
    return (*mpirun, "-n", "1", "env", variable, PROGRAM, *args, ":", "-n", "1")


def test_ranks_that_differ(commreplay, sample, on_mocks):
    args = ("replay", sample, *ON_NCCL, "--iterations", "1")
    unsafe = with_one_odd_rank("NCCL_PROTO=LL", *args)
    message = commreplay.refusal(*args, env=on_mocks, before=unsafe)
    assert '"LL" on rank 0' in message
    assert "not in effect on rank 1" in message
    harmless = with_one_odd_rank("NCCL_IB_TIMEOUT=22", *args, "--json")
    document = commreplay.json(*args, env=on_mocks, before=harmless)
    check_notes(document, NCCL_IB_TIMEOUT=("setting_differs", "22"))
