"""Input past a limit on a job is refused within 512 MiB and 10 seconds of CPU."""

import gzip

import pytest
from conftest import SANITIZER_REPORTS

# A sanitizer maps terabytes, and is slow.
CAPPED = () if SANITIZER_REPORTS else ("prlimit", f"--data={512 << 20}", "--cpu=10")


def with_world_size(commreplay, sample, size):
    text = (sample / "rank-0.json").read_text()
    assert '"world_size": 2' in text
    path = commreplay.folder / "rank-0.json"
    path.write_text(text.replace('"world_size": 2', f'"world_size": {size}'))
    return path


def test_too_many_ranks(commreplay, sample):
    trace = with_world_size(commreplay, sample, 2**20 + 1)
    assert "1048576" in commreplay.refusal("check", trace, before=CAPPED)
    assert "1048576" in commreplay.refusal("check", sample, "--world-size", 2**31, before=CAPPED)


def test_too_many_calls_of_ranks_that_all_differ(commreplay):
    experts = ("--expert-parallel", 2, "--expert-skew", 1)
    commreplay.run("synth", "--data-parallel", 2, "--layers", 2000, *experts)
    larger = ("--world-size", 2**14, "--dimension", "data,expert")
    assert "134217728" in commreplay.refusal("check", "job.workload", *larger, before=CAPPED)


def test_too_many_calls_to_replay(commreplay):
    commreplay.run("synth", "--data-parallel", 2**16, "--layers", 4000)
    assert commreplay.json("check", "job.workload")["matched_ops"] == 4001
    refusal = commreplay.refusal("replay", "job.workload", "--launcher", "false", before=CAPPED)
    assert "134217728" in refusal


@pytest.mark.parametrize(
    "command", [("replay",), ("regress", "--baseline", "default", "--candidate", "A=1"), ("tune",)]
)
def test_too_many_ranks_for_one_host_are_refused_before_they_are_made(commreplay, sample, command):
    small = () if SANITIZER_REPORTS else ("prlimit", f"--data={128 << 20}")
    refusal = commreplay.refusal(*command, sample, "--world-size", 1_000_000, before=small)
    assert "limit of 256" in refusal


def test_a_large_job_has_the_figures_of_all_its_ranks(commreplay):
    mesh = ("--layers", 2, "--tensor-parallel", 8, "--pipeline-parallel", 2)
    commreplay.run("synth", *mesh, "--data-parallel", 2)
    large = ("job.workload", "--world-size", 16_000)
    # Each of 2,000 tensor groups makes 4 calls, 8,000 pipelines 2, 16 data groups 1, the world 1.
    calls = 2000 * 4 + 8000 * 2 + 16 + 1
    assert commreplay.json("check", *large)["matched_ops"] == calls
    prediction = commreplay.json("predict", *large, "--cluster", "h100-sxm")
    assert prediction["summary"]["matched_ops"] == calls
    assert sum(group["calls"] for group in prediction["groups"]) == calls
    assert sum(group["transfer_us"] for group in prediction["groups"]) == pytest.approx(
        prediction["summary"]["predicted"]["transfer_us"]
    )
    inspection = commreplay.json("inspect", *large)
    assert [rank["ops"]["all_reduce"]["count"] for rank in inspection["ranks"]] == [6] * 16_000
    assert all(group["calls"] > 0 for group in inspection["groups"])


def test_a_record_too_long_for_a_workload_file(commreplay):
    length_of_64_mib = b"\x80\x80\x80\x20"
    contents = b"commreplay workload 1\n" + length_of_64_mib + bytes(64 << 20)
    (commreplay.folder / "job").write_bytes(gzip.compress(contents, 1))
    assert "limit" in commreplay.refusal("check", "job", before=CAPPED)


def test_a_resized_job_says_what_is_copied_and_what_grows(commreplay, root):
    experts = (root / "sample_traces/experts-4", "--world-size", 2**19)
    text = " ".join(commreplay.run("inspect", *experts).stdout.split())
    assert "524288 ranks recorded or copied" in text and "times as large" in text
    for ranks in (64, 8192):
        larger = ("sample:ddp-2", "--world-size", ranks, "--cluster", "h100-sxm", "--overwrite")
        notes = commreplay.json("predict", *larger, "-o", "out")["notes"]
        messages = {note["code"]: note["message"] for note in notes}
        assert f"has {ranks // 2 - 1} ranks modelled" in messages["stragglers_copied"]
        assert "keep their sizes" in messages["job_resized"]
