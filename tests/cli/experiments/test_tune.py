"""`tune` as a user runs it. Which settings win on this host is never asserted."""

import json

import pytest
from released import released
from test_replay import key_paths

# Small, but with calls of over 64 KiB, for which the mock of NCCL prefers Ring.
QUICK = ("--warmup", 0, "--iterations", 1, "--pace", "isolated", "--scale-bytes", 0.05)
# No candidate gains this much, so a confirmation ends as soon as it may.
NO_WINNER = ("--threshold", 99)
ALLREDUCE = "OMPI_MCA_coll_tuned_allreduce_algorithm"


def values(document):
    return [
        f"{name}={value}"
        for factor in document["space"]["factors"]
        for level in factor["values"]
        for name, value in level["variables"].items()
    ]


def test_the_default_space_follows_the_form_of_the_mpi_calls(commreplay, root):
    trace = root / "sample_traces/ddp-2"
    overlapped = values(commreplay.json("tune", trace, "--dry-run", "--iterations", 1))
    assert "OMPI_MCA_coll_libnbc_iallreduce_algorithm=ring" in overlapped
    blocking = values(commreplay.json("tune", trace, "--dry-run", *QUICK))
    assert f"{ALLREDUCE}=ring" in blocking
    assert not any("libnbc" in value for value in blocking)


def test_the_default_space_follows_the_loaded_nccl(commreplay, sample, on_mocks):
    new = commreplay.json("tune", sample, "--dry-run", *QUICK, env=on_mocks)
    assert new["search"]["exploring_launches"] == 3
    assert not [value for value in values(new) if value.startswith(("NCCL_ALGO", "NCCL_PROTO"))]
    no_rules = commreplay.json("tune", sample, "--dry-run", "--rules", "off", *QUICK, env=on_mocks)
    assert {"NCCL_ALGO=Tree", "NCCL_MAX_CTAS=8"} <= set(values(no_rules))
    old_release = {**on_mocks, "MOCK_NCCL_VERSION": "2.18.5"}
    old = commreplay.run("tune", sample, "--dry-run", *QUICK, env=old_release).stdout
    assert "NCCL_ALGO=Tree" in old
    assert new["library"]["is_double"] and "mock" in old


def test_a_search_lists_what_the_library_ignored_and_resumes(commreplay, sample, tmp_path):
    args = ("tune", sample, "--backend", "mpi", *QUICK, *NO_WINNER, "-o", "out")
    args += ("--vary", f"{ALLREDUCE}=ring,wring", "--search", "grid", "--repeats", 1)
    args += ("--vary", "OMPI_MCA_coll_libnbc_iallreduce_algorithm=ring")
    document = commreplay.json(*args)
    faults = {each["variables"].get(ALLREDUCE): each["fault"] for each in document["ranking"]}
    assert faults["ring"] is None
    assert faults["wring"]["cause"] == "no_effect"
    assert document["left_out"][0]["settings"] == "OMPI_MCA_coll_libnbc_iallreduce_algorithm=ring"
    assert document["beats_default"] is False
    assert document["settings"] is None
    assert not (tmp_path / "out/exports.sh").exists()
    then = released("tune")
    assert then.keys() <= document.keys()
    for part in ("space", "left_out", "search", "ranking"):
        assert key_paths(then[part]) <= key_paths(document[part])

    assert document["answer"] in " ".join(commreplay.run(*args).stdout.split())
    assert json.loads((tmp_path / "out/result.json").read_text())["trials"] == document["trials"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--space", "bad.toml"), "bad.toml:2:"),
        (("--space", "absent.toml"), "absent.toml"),
        (("--vary", "NCCL_MAX_CTA=8"), "write NCCL_MAX_CTAS"),
        (("--vary", "NCCL_PROTO=LL128"), "can corrupt data"),
        (("--vary", "A"), "NAME=A,B,C"),
        (("--vary", "library=/a,/b"), "compare libraries with regress"),
        (("--vary", "nccl_algo=Tree"), "a variable such as NCCL_ALGO"),
        (("--vary", "NCCL_ALGO=default"), "only the default"),
        (("--repeats", 3), "--search grid"),
        (("--search", "grid", *(f"--vary=V{n}=1,2,3" for n in range(30))), "limit of 4096"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(commreplay, sample, tmp_path, args, message):
    (tmp_path / "bad.toml").write_text("A = [1]\nB = [Ring]\n")
    assert message in commreplay.refusal("tune", sample, *args, "-o", "out")
    assert not (tmp_path / "out").exists()


def test_failed_settings_do_not_show_that_the_default_is_best(commreplay, root):
    args = ("tune", root / "sample_traces/ddp-2", "--backend", "mpi")
    document = commreplay.json(*args, *QUICK, "--vary", "OMPI_MCA_btl=absent", exit=3)
    assert document["no_answer"]
    assert document["ranking"][-1]["fault"]["cause"] == "failed"
    assert "recorded_times_missing" not in [note["code"] for note in document["notes"]]


def test_a_users_own_file_is_not_overwritten(commreplay, sample, tmp_path):
    (tmp_path / "nccl.conf").write_text("NCCL_DEBUG=WARN\n")
    assert "nccl.conf is not from tune" in commreplay.refusal("tune", sample, "-o", ".")
