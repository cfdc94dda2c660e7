"""The search for tuner rules, on the NCCL mock with planted costs and on the real NCCL."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import SANITIZER_REPORTS
from mock_cluster import real_nccl  # noqa: F401
from test_nccl_library import codes, posing
from test_transports import TWO_BY_TWO, TWO_HOSTS, launcher, mocks  # noqa: F401
from test_tuner_plugin import PLUGIN

# The search of variables is kept to one value, which loses where costs are planted.
ONE_VALUE = ("--vary", "LOSES=1", "--rules", "on", "--max-trials", 2)
QUICK = ("--backend", "nccl", "--warmup", 0, "--iterations", 1, *ONE_VALUE)
NO_WINNER = ("--threshold", 99, "--confirm-rounds", 7)
ONE_STEP = ("--steps", 3, "--pace", "isolated", "--scale-bytes", 0.05)
TENSOR, DATA = 128 << 10, 48 << 10


@pytest.fixture
def job(commreplay):
    """Tensor groups of ranks 0-1 and 2-3, with data groups across them."""
    sizes = ("--layers", 1, "--hidden", 64, "--tokens", 1024)
    commreplay.run("synth", *sizes, "--tensor-parallel", 2, "--data-parallel", 2, "-o", "job")
    return "job"


@pytest.fixture
def planted(tmp_path):
    def plant(*lines):
        (tmp_path / "costs").write_text("\n".join([*lines, "50000 LOSES=1"]))
        return {"MOCK_NCCL_COSTS": str(tmp_path / "costs")}

    return plant


def words(choice):
    return choice["algorithm"], choice["protocol"], choice["channels"]


def explored(document):
    return {calls["bytes"]: calls for calls in document["explorations"][0]["calls"]}


def ran(calls):
    return {words(each["asked"]) for each in calls["tried"] if each["ratio"] is not None}


@pytest.mark.skipif(bool(SANITIZER_REPORTS), reason="a sanitizer's own time hides the planted gain")
def test_it_finds_the_planted_best_and_the_job_gets_it(commreplay, job, mocks, planted):  # noqa: F811
    # The gain from the channels must stand out among four ranks on two busy cores.
    env = mocks | planted(
        f"36000 bytes={TENSOR}",
        f"-16000 bytes={TENSOR} algorithm=TREE protocol=LL128",
        f"-19500 bytes={TENSOR} algorithm=TREE protocol=LL128 channels=4",
        f"12000 bytes={DATA}",
        f"-11500 bytes={DATA} algorithm=RING protocol=SIMPLE",
    )
    document = commreplay.json("tune", job, *QUICK, *TWO_BY_TWO, "-o", "out", env=env)
    assert document["explorations"][0]["launches"] == 3
    calls = explored(document)
    assert (calls[TENSOR]["nodes"], calls[DATA]["nodes"]) == (1, 2)
    assert document["beats_default"]
    assert document["confirmations"][-1]["verified"]
    assert document["tuner_rules"]["status"] == "confirmed"

    out = commreplay.folder / "out"
    assert not list(out.glob(".*"))
    script = f". {out}/exports.sh && env -0"
    shell = subprocess.run(["sh", "-c", script], env={}, capture_output=True, text=True, check=True)
    exported = dict(each.split("=", 1) for each in shell.stdout.split("\0") if "NCCL_" in each)
    assert exported.keys() == {"NCCL_TUNER_PLUGIN", "NCCL_TUNER_CONFIG_FILE"}
    result = commreplay.replay(job, "--backend", "nccl", *TWO_BY_TWO, env=mocks | exported)
    chosen = {each["bytes"]: words(each["choices"][0]) for each in result["classes"]}
    assert chosen[TENSOR] == ("Tree", "LL128", 4)
    assert chosen[DATA][:2] == ("Ring", "Simple")

    again = commreplay.json("tune", job, *QUICK, *TWO_BY_TWO, "-o", "out", env=env)
    assert again["trials"] == document["trials"]

    # A job may still be reading the rules when another search in their folder finds none.
    rules = Path(exported["NCCL_TUNER_CONFIG_FILE"])
    assert list(out.glob("tuner-rules-*")) == [rules]
    written = rules.read_text()
    rules.write_text(edited := written.replace("ll128", "simple"))
    done = commreplay.run("tune", job, *QUICK, *TWO_BY_TWO, "-o", "out", env=env, exit=2)
    assert f"{rules.name} has changed" in done.stderr
    assert rules.read_text() == edited
    rules.write_text(written)
    anew = ("--rules", "off", "-o", "out", "--overwrite")
    commreplay.run("tune", job, *QUICK, *TWO_BY_TWO, *anew, env=env)
    assert not (out / "exports.sh").exists()
    assert rules.read_text().splitlines()[1:] == document["tuner_rules"]["rules"]


def test_a_gain_from_nvls_is_tried_with_average(commreplay, sample, mocks, planted):  # noqa: F811
    # The winner keeps a cost, or a busy host's delays would make some of its launches slow ones.
    env = mocks | planted("32000", "-20000 algorithm=NVLS") | {"MOCK_NCCL_NVLS": "1"}
    args = ("tune", sample, *QUICK, *ONE_STEP, "--threshold", 20)
    document = commreplay.json(*args, env=env)
    assert all(",nvls,simple,-1," in rule for rule in document["tuner_rules"]["rules"])
    assert "only if the job sums" in document["settings"]["conditions"][0]


@pytest.mark.parametrize("more", [(), ("--cuda-graph", "--choices", "off", "--call-timing", "off")])
def test_rules_keep_to_the_protocols_of_the_site(commreplay, sample, mocks, planted, more):  # noqa: F811
    env = mocks | planted() | posing("2.31.2") | {"NCCL_PROTO": "Simple"}
    document = commreplay.json("tune", sample, *QUICK, *ONE_STEP, *NO_WINNER, *more, env=env)
    assert explored(document)
    for calls in explored(document).values():
        assert {choice[:2] for choice in ran(calls)} == {("Ring", "Simple"), ("Tree", "Simple")}
        assert ("Tree", "Simple", 2) in ran(calls)


@pytest.mark.parametrize(("clique", "nodes"), [({}, 2), ({"MOCK_NCCL_CLIQUE": "rack"}, 1)])
def test_rules_have_nccls_count_of_nodes(commreplay, sample, mocks, planted, clique, nodes):  # noqa: F811
    env = mocks | clique | planted("8000", "-7900 algorithm=TREE protocol=LL128")
    # The time is spent after the first launch of rules, which then go on to the confirmation.
    args = ("tune", sample, *QUICK, *ONE_STEP, *NO_WINNER, *TWO_HOSTS, "--max-time", 0.01)
    document = commreplay.json(*args, env=env, exit=3)
    assert "the time was spent" in document["no_answer"]
    rules = document["tuner_rules"]["rules"]
    assert {tuple(rule.split(",")[3:8]) for rule in rules} == {
        ("tree", "ll128", "-1", str(nodes), "2")
    }
    for each in document["confirmations"][0]["comparison"]["classes"]:
        assert words(each["candidate_choices"][0])[:2] == ("Tree", "LL128")


def test_a_clique_is_tuned_under_choices_off(commreplay, sample, mocks, planted):  # noqa: F811
    env = mocks | planted() | {"MOCK_NCCL_CLIQUE": "rack"}
    args = ("tune", sample, *QUICK, *ONE_STEP, *NO_WINNER, *TWO_HOSTS, "--choices", "off")
    assert {calls["nodes"] for calls in explored(commreplay.json(*args, env=env)).values()} == {1}


def test_a_host_without_the_plugin_hangs_nothing(commreplay, sample, mocks, planted):  # noqa: F811
    script = f'[ "$r" = 1 ] && mount --bind /dev/null {PLUGIN}; exec "$@"'
    hide = subprocess.run(["unshare", "--map-root-user", "--mount", "true"], capture_output=True)
    if hide.returncode:
        pytest.skip("cannot make namespaces")
    (commreplay.folder / "door").write_text(script)
    flag, start = launcher(2, "r")
    flags = (flag, f"{start} unshare --mount sh door")
    before = ("unshare", "--map-root-user")
    args = ("tune", sample, *QUICK, *ONE_STEP, *NO_WINNER, *flags, "--json")
    document = json.loads(
        commreplay.run(*args, env=mocks | planted(), before=before, exit=3).stdout
    )
    assert "the tuner plugin does not load" in document["no_answer"]


@pytest.mark.parametrize(("more", "gaps"), [((), "load"), (("--gaps", "delay"), "delay")])
def test_gaps_beside_calls_are_loads(commreplay, sample, mocks, planted, more, gaps):  # noqa: F811
    args = ("tune", sample, *QUICK, "--steps", 3, "--scale-bytes", 0.05, *more)
    document = commreplay.json(*args, "--rules", "off", env=mocks | planted())
    searched = [trial for trial in document["trials"] if trial["stage"] != "survey"]
    assert {trial["measurement"]["environment"]["gaps"] for trial in searched} == {gaps}
    assert ("gaps_as_loads" in codes(document)) == (gaps == "load")


@pytest.mark.parametrize(
    ("env", "protocols"), [({}, {"LL", "LL128", "Simple"}), ({"NCCL_PROTO": "Simple"}, {"Simple"})]
)
def test_the_real_nccl_runs_each_choice_that_it_can(real_nccl, job, env, protocols):  # noqa: F811
    args = ("tune", job, "--warmup", 0, "--iterations", 1, *ONE_VALUE, *NO_WINNER, "--json")
    # No data moves, so whatever chance makes a candidate fails its verification.
    document = json.loads(real_nccl(nodes=2, gpus=2).run(*args, env=env, exit=(0, 1)).stdout)
    calls = explored(document)
    assert (calls[TENSOR]["nodes"], calls[DATA]["nodes"]) == (1, 2)
    pairs = {(way, protocol) for way in ("Ring", "Tree") for protocol in protocols}
    for each in (calls[TENSOR], calls[DATA]):
        assert {choice[:2] for choice in ran(each)} - {("NVLS", "Simple")} == pairs
        declined = [tried for tried in each["tried"] if tried["ratio"] is None]
        assert len(declined) >= 6 - len(pairs)
        assert all(tried["logged"] == each["own"] for tried in declined)
