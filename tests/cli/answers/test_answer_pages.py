"""Each answer is on its page, and text from a trace stays text there."""

import pytest
from browser import open_report  # noqa: F401
from mesh_jobs import MIB, training
from test_nccl_tests import H100, TIMES, output

MARKUP = "<img src=x onerror=alert(1)></script>"


@pytest.fixture
def page_of(commreplay, open_report):  # noqa: F811
    def run(*args, **options):
        commreplay.run(*args, "-o", "out", "--overwrite", **options)
        return open_report(commreplay.folder / "out/report.html")

    return run


@pytest.fixture
def traces(tmp_path):
    """Rank 3 computes slowly, and the GPUs of node2 are badly connected."""
    job = training(
        compute=lambda rank: 10_000 + 2000 * (rank == 3),
        tensor=lambda members: 400 if 4 in members else 90,
        **{"outer": 4, "per_host": 2, "device": H100, "names": ("mesh_tp", MARKUP)},
    )
    with job.step(), job.inside(MARKUP):
        job.all_reduce("mesh_tp", MIB, 20)
    return job.write(tmp_path / "traces")


@pytest.mark.parametrize("command", ["inspect", "predict"])
def test_a_recording(page_of, traces, command):
    page = page_of(command, traces)
    assert f"exposed transfer, {MARKUP}" in page.inner_text("#step")
    assert "model.layers.*" in page.inner_text("#origins") and MARKUP in page.inner_text("#origins")
    page.select_option("#origins select", index=1)
    assert "model.layers.1" in page.inner_text("#origins table")
    assert "h100-sxm" in page.inner_text("#expected")
    assert "Host node2 is slow" in page.inner_text("#like-groups")


def test_stragglers_and_the_timelines_origins(page_of, traces):
    page = page_of("predict", traces)
    assert page.inner_text("#stragglers tbody tr").split()[:2] == ["3", "node1"]
    lanes = page.locator("canvas.lanes")
    before = lanes.screenshot()
    page.get_by_label("Origin").select_option(index=1)
    assert lanes.screenshot() != before


def test_two_recordings(page_of, traces, tmp_path):
    page = page_of("compare", traces, training(outer=4).write(tmp_path / "after"), exit=(0, 1))
    assert "Change" in page.inner_text("#step")
    assert MARKUP in page.inner_text("#calls") and "mesh_dp" in page.inner_text("#calls")
    assert H100 in page.inner_text("#what-differs")


def test_nccl_tests(page_of, tmp_path):
    (tmp_path / "run.txt").write_text(output(times={size: 3 * t for size, t in TIMES.items()}))
    page = page_of("inspect", "run.txt")
    assert "1 size is far below" in page.inner_text("h1")
    assert page.locator("#runs .badge").count() == 1


def test_bench_and_doctor(page_of, on_mocks):
    sweep = ("bench", "--backend", "nccl", "--world-size", 2, "--sizes", "16M", "-n", 1, "-w", 0)
    page = page_of(*sweep, env=on_mocks | {"MOCK_GPU_NAME": H100})
    assert "far below" in page.inner_text("#figures")
    assert "MPI replays work" in page_of("doctor", "--backend", "mpi").inner_text("h1")
