import gzip
import shutil


def without_files(inspection):
    for rank in inspection["ranks"]:
        del rank["file"]
    return inspection


def test_every_command_takes_a_workload_file(commreplay, sample):
    commreplay.run("convert", sample, "-o", "out/job")
    assert without_files(commreplay.json("inspect", "out/job")) == without_files(
        commreplay.json("inspect", sample)
    )
    assert commreplay.json("check", "out") == commreplay.json("check", sample)
    launched = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2")
    for before in ((), launched):
        assert commreplay.replay("out/job", before=before)["summary"]["matched_ops"] == 9
    commreplay.run("convert", "out/job", "-o", "again/")
    assert (commreplay.folder / "again/job.workload").read_bytes() == (
        commreplay.folder / "out/job"
    ).read_bytes()


def test_a_file_is_not_overwritten_unasked(commreplay, sample):
    (commreplay.folder / "job.workload").write_text("earlier")
    assert "--overwrite" in commreplay.refusal("convert", sample)
    assert (commreplay.folder / "job.workload").read_text() == "earlier"


def test_a_workload_file_among_its_traces_is_skipped(commreplay, sample):
    shutil.copytree(sample, commreplay.folder / "traces")
    commreplay.run("convert", "traces", "--world-size", 4, "-o", "traces")
    assert commreplay.json("inspect", "traces")["world_size"] == 2
    assert commreplay.json("inspect", "traces/job.workload")["world_size"] == 4
    assert "just one" in commreplay.refusal("check", "traces/job.workload", sample)


def test_a_file_cut_short_is_refused(commreplay, sample):
    commreplay.run("convert", sample)
    stored = commreplay.folder / "job.workload"
    stored.write_bytes(stored.read_bytes()[:-9])
    assert "job.workload" in commreplay.refusal("check", "job.workload")


def test_chakra_export_keeps_the_calls(commreplay, sample):
    commreplay.run("convert", sample, "--format", "chakra", "-o", "chakra")
    exported = without_files(commreplay.json("inspect", "chakra"))
    assert exported["ranks"] == without_files(commreplay.json("inspect", sample))["ranks"]
    assert commreplay.replay("chakra")["summary"]["matched_ops"] == 9


def test_one_rank_is_resized_scaled_and_cut_to_a_step(commreplay, sample):
    changes = ("--world-size", 3, "--scale-bytes", 0.5, "--steps", 2, "--kinds", "all_reduce")
    result = commreplay.replay(sample / "rank-1.json", *changes)
    assert result["world_size"] == 3
    assert [call["bytes"] for call in result["calls"]] == [1 << 17, 1 << 19, 1 << 21]
    assert result["summary"]["recorded"]["transfer_us"] is None
    assert [note["kind"] for note in result["notes"]].count("transformed") == 4


def test_a_job_too_large_for_one_host_is_not_launched(commreplay, sample):
    assert "srun" in commreplay.refusal("replay", sample, "--world-size", 1000)


def test_a_real_job_shrinks_a_hundredfold(commreplay, corpus):
    traces = corpus / "public/dlrm-8"
    plain = sum(len(gzip.decompress(path.read_bytes())) for path in traces.rglob("*.gz"))
    assert commreplay.json("convert", traces)["bytes"] * 100 < plain
    stored, original = (commreplay.json("inspect", path) for path in ("job.workload", traces))
    # Origins may be private, so the file has none.
    assert original["analysis"]["recorded"]["breakdown"]["origins"]
    original["analysis"]["recorded"]["breakdown"]["origins"] = []
    assert without_files(stored) == without_files(original)
