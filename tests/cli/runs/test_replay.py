import json
import os
import shutil
import subprocess

import pytest
from conftest import PROGRAM
from released import RELEASED, released

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe")


@pytest.mark.parametrize("pace", ["recorded", "asap", "isolated", "timestamps"])
@pytest.mark.parametrize("backend", ["mpi", "nccl"])
def test_every_pace_runs_on_both_back_ends(commreplay, sample, request, backend, pace):
    env = request.getfixturevalue("on_mocks") if backend == "nccl" else {}
    result = commreplay.replay(sample, "--backend", backend, "--pace", pace, env=env)
    assert result["summary"]["matched_ops"] == 9
    assert result["summary"]["recorded"]["transfer_us"] == 3 * (67 + 224 + 853)
    assert result["settings"]["pace"] == pace
    assert result["ranks"][1]["device_backend"]["name"] == backend
    assert any(note["code"] == "mock_libraries" for note in result["notes"]) == (backend == "nccl")
    if pace == "recorded":
        # No network makes a step shorter than the compute of its slower rank.
        assert result["summary"]["replayed"]["step_us"] >= 2000 + 3 * 1350 + 400


def test_the_result_keeps_samples_and_only_listed_variables(commreplay, sample):
    env = {"NCCL_DEBUG": "INFO", "MY_SECRET": "hunter2"}
    args = ("--backend", "mpi", "--iterations", 3, "--env", "NCCL_DEBUG=WARN", "-o", "a b")
    printed = commreplay.json("replay", sample, *args, env=env)
    stored = commreplay.folder / "a b" / "result.json"
    assert json.loads(stored.read_text()) == printed
    assert "hunter2" not in stored.read_text()
    assert sorted(os.listdir(stored.parent)) == ["report.html", "result.json"]
    assert printed["summary"]["verified"] is None
    assert [rank["variables"]["NCCL_DEBUG"] for rank in printed["ranks"]] == ["WARN", "WARN"]
    assert len(printed["ranks"][0]["samples"]) == 3
    for call in printed["calls"]:
        assert call["replayed"]["transfer_us"] == sorted(call["samples_us"])[1]


def key_paths(value, path=""):
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path)}
    if not isinstance(value, dict) or path.endswith("variables"):
        return {path}
    return {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}


def test_results_keep_every_key_of_format_1(commreplay):
    # Selecting a step leaves a note, which a quiet host would not.
    today = commreplay.replay(RELEASED / "job.workload", "--steps", 5)
    assert key_paths(released("replay")) <= key_paths(today)


def test_the_summary_fits_a_screen(commreplay, sample):
    lines = commreplay.run("replay", sample, "--backend", "mpi").stdout.splitlines()
    assert len(lines) <= 45
    assert sum("all_reduce" in line for line in lines) == 9
    assert lines[-2:] == [
        "Wrote commreplay-out/run-1/result.json and commreplay-out/run-1/report.html",
        "For exports: commreplay report commreplay-out/run-1",
    ]


def test_an_earlier_result_is_not_overwritten_unasked(commreplay, sample):
    stored = commreplay.folder / "result.json"
    stored.write_text("earlier")
    assert "--overwrite" in commreplay.refusal("replay", sample, "-o", ".")
    assert stored.read_text() == "earlier"
    commreplay.replay(sample, "-o", ".", "--overwrite")
    assert json.loads(stored.read_text())["format_version"] == 1


def test_it_joins_a_launched_job(commreplay, sample):
    result = commreplay.replay(sample, "-o", "out", before=(*MPIRUN, "-n", "2"))
    assert sorted(os.listdir(commreplay.folder / "out")) == ["report.html", "result.json"]
    assert result["summary"]["recorded"] == commreplay.json("inspect", sample)["recorded"]


def test_launched_ranks_may_each_see_only_some_files(commreplay, sample):
    for rank in (0, 1):
        folder = commreplay.folder / f"host{rank}" / "traces"
        folder.mkdir(parents=True)
        shutil.copy(sample / f"rank-{1 - rank}.json", folder / "trace.json")
    on_own_host = ("sh", "-c", 'cd "host$OMPI_COMM_WORLD_RANK" && exec "$@"', "sh")
    result = commreplay.replay("traces", before=(*MPIRUN, "-n", "2", *on_own_host))
    assert result["summary"]["matched_ops"] == 9
    assert result["summary"]["recorded"] == commreplay.json("inspect", sample)["recorded"]


def test_launched_ranks_refuse_bad_input_once(commreplay, sample):
    three = (*MPIRUN, "-n", "3")
    assert "2 ranks, but the launcher started 3" in commreplay.refusal(
        "replay", sample, before=three
    )
    assert "nowhere" in commreplay.refusal("replay", "nowhere", before=three)


def test_a_real_eight_rank_job(commreplay, corpus):
    summary = commreplay.replay(corpus / "public/dlrm-8")["summary"]
    assert summary["matched_ops"] == 8
    assert summary["recorded"]["transfer_us"] == 217


def test_the_corpus_gives_its_known_answers(corpus, root):
    # Its other cases are of features that are still to be written.
    words = [corpus / "check", "--binary", PROGRAM, "core/", "formats/"]
    done = subprocess.run(words, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
