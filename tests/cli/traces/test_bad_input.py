import shutil

import pytest


def edited(commreplay, sample, old, new, ranks=(0, 1)):
    folder = shutil.copytree(sample, commreplay.folder / "traces")
    for rank in ranks:
        path = folder / f"rank-{rank}.json"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return folder


@pytest.mark.parametrize("command", ["inspect", "check", "replay"])
@pytest.mark.parametrize("contents", [None, b"", b'{"a": 1}', b"\x00\xff" * 50, b"[1, 2"])
def test_what_is_no_trace_is_named(commreplay, command, contents):
    if contents is not None:
        (commreplay.folder / "my file").write_bytes(contents)
    assert "my file" in commreplay.refusal(command, "my file")
    assert not (commreplay.folder / "commreplay-out").exists()


def test_two_jobs_mixed(commreplay, sample):
    other = edited(commreplay, sample, "65536", "4096")
    message = commreplay.refusal("replay", sample, other)
    assert str(sample) in message and str(other) in message


def test_no_communication(commreplay, sample):
    folder = edited(commreplay, sample, "record_param_comms", "aten::add")
    for path in folder.iterdir():
        path.write_text(path.read_text().replace("ncclDevKernel", "other"))
    assert "no communication" in commreplay.refusal("replay", folder)
    assert "no communication" in commreplay.json("inspect", folder)["problem"]


def test_sizes_that_overflow(commreplay, sample):
    folder = edited(commreplay, sample, "65536", str(2**62))
    assert "overflow" in commreplay.refusal("replay", folder)


def test_a_mismatch_is_found_before_the_launch(commreplay, sample):
    folder = edited(commreplay, sample, "262144", "262145", ranks=[1])
    message = commreplay.refusal("replay", folder, "--launcher", "false")
    assert "rank-1.json) has all_reduce of 262145" in message
    assert commreplay.json("inspect", folder)["problem"] in message


def test_the_memory_limit(commreplay, sample):
    assert commreplay.json("check", sample, "--memory-limit", "4M")["memory_bytes"] == 4 << 20
    assert "4.00 MiB" in commreplay.refusal("check", sample, "--memory-limit", "4MB")


@pytest.mark.parametrize(
    "flags",
    [
        ["--bogus"],
        ["--pace", "slow"],
        ["--iterations", "0"],
        ["--warmup", "x"],
        ["--timeout", "nan"],
        ["--env", "NOVALUE"],
        ["--memory-limit", "3 parsecs"],
        ["--library", "libnccl.so.2", "--backend", "mpi"],
    ],
)
def test_bad_flags_are_named(commreplay, sample, flags):
    assert flags[0] in commreplay.refusal("replay", sample, *flags)


def test_with_json_an_error_is_one_document(commreplay):
    document = commreplay.json("check", "nowhere", exit=2)
    assert document["code"] == "bad_input" and "nowhere" in document["error"]


def test_a_missing_nccl_is_never_a_run_on_mpi(commreplay, sample, on_mocks):
    done = commreplay.run("replay", sample, "--library", "/no/libnccl.so", env=on_mocks, exit=2)
    assert "/no/libnccl.so" in done.stderr
