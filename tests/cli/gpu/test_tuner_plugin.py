"""The tuner plugin, as the NCCL mock loads it and as a file to take to a cluster."""

import subprocess

import pytest
from conftest import BUILD
from test_doctor import said
from test_nccl_library import choices, posing, replay  # noqa: F401

PLUGIN = BUILD / "lib" / "libnccl-tuner-commreplay.so"
OWN_LOG = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "TUNING", "NCCL_DEBUG_FILE": "%p.log"}


@pytest.fixture
def rules(tmp_path):
    def write(*lines):
        path = tmp_path / "rules.csv"
        path.write_text("\n".join(lines))
        return {"NCCL_TUNER_PLUGIN": str(PLUGIN), "NCCL_TUNER_CONFIG_FILE": str(path)}

    return write


def test_a_replay_follows_the_first_rule_that_nccl_allows(replay, rules, on_mocks):  # noqa: F811
    env = rules(
        "allreduce,0,-1,ring,ll,7,-1,-1,-1,1",
        "allreduce,0,-1,tree,ll128,3,1,2",
        "allreduce,0,-1,ring,ll,5,-1,-1",
    )
    assert choices(replay(env=env)) == {("Tree", "LL128", 3)}
    assert choices(replay("--env", "NCCL_ALGO=Ring", env=env)) == {("Ring", "LL", 5)}
    assert choices(replay("--register", "local", env=env)) == {("Ring", "LL", 7)}

    by_suffix = {
        "NCCL_TUNER_PLUGIN": "commreplay",
        "LD_LIBRARY_PATH": f"{on_mocks['LD_LIBRARY_PATH']}:{PLUGIN.parent}",
    }
    # Before 2.24, choices can be read only from a log of the user's own.
    on_v3 = replay(env=env | by_suffix | OWN_LOG | posing("2.23.4"))
    assert choices(on_v3) == {("Tree", "LL128", None)}


def test_a_damaged_file_is_warned_of_and_unused(replay, rules, tmp_path):  # noqa: F811
    env = rules("allreduce,0,-1,tree,ll128,3,-1,-1", "allreduce,0,-1,tre,ll,1,1,1")
    chosen = choices(replay(env=env | OWN_LOG))
    assert chosen
    assert ("Tree", "LL128", 3) not in chosen
    warning = "rules.csv:2: algorithm is 'tre'"
    assert [warning in each.read_text() for each in tmp_path.glob("*.log")] == [True, True]


def test_rules_that_are_refused_give_a_note(replay, rules):  # noqa: F811
    notes = replay(env=rules("allreduce,0,-1,tre,ll,1,1,1"))["notes"]
    warnings = [note["message"] for note in notes if note["code"] == "tuner_warning"]
    assert any("rules.csv:1: algorithm is 'tre'" in warning for warning in warnings)


def test_regress_refuses_rules_that_would_not_be_used(commreplay, sample, rules, on_mocks):
    env = rules("allreduce,0,-1,tre,ll,1,1,1")
    flags = ("--backend", "nccl", *(f"--candidate={name}={value}" for name, value in env.items()))
    assert "rules.csv:1 is damaged" in commreplay.refusal("regress", sample, *flags, env=on_mocks)
    (commreplay.folder / "rules.csv").unlink()
    assert "cannot be read" in commreplay.refusal("regress", sample, *flags, env=on_mocks)


def test_doctor_finds_that_it_loads(commreplay, rules, on_mocks):
    env = on_mocks | rules("allreduce,0,-1,tree,ll,-1,-1,-1") | {"MOCK_GPU_COUNT": "2"}
    expected = f'tuner plugin "commreplay" loads from {PLUGIN.resolve()} and exports v3, v4'
    assert expected in said(commreplay.json("doctor", env=env), "ok", "plugins")


def test_it_exports_only_the_tuners_and_brings_its_own_runtime():
    def listing(*command):
        return subprocess.run([*command, PLUGIN], capture_output=True, text=True, check=True).stdout

    symbols = listing("nm", "--dynamic", "--defined-only").splitlines()
    assert [line.split()[-1] for line in symbols] == [
        "commreplayTunerSetRules",
        "ncclTunerPlugin_v3",
        "ncclTunerPlugin_v4",
    ]
    if "COMMREPLAY_HAS_STATIC_LIBSTDCXX:INTERNAL=1" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("the compiler has no static libstdc++")
    needed = listing("readelf", "--dynamic")
    assert "libstdc++" not in needed
    assert "libgcc_s" not in needed
