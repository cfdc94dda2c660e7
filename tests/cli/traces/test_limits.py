"""Input past a limit on a job is refused within 512 MiB and 10 seconds of CPU."""

import gzip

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


def test_too_many_calls(commreplay):
    commreplay.run("synth", "--data-parallel", 2, "--layers", 200)
    larger = ("--world-size", 2**20)
    assert "134217728" in commreplay.refusal("check", "job.workload", *larger, before=CAPPED)


def test_a_record_too_long_for_a_workload_file(commreplay):
    length_of_64_mib = b"\x80\x80\x80\x20"
    contents = b"commreplay workload 1\n" + length_of_64_mib + bytes(64 << 20)
    (commreplay.folder / "job").write_bytes(gzip.compress(contents, 1))
    assert "limit" in commreplay.refusal("check", "job", before=CAPPED)
