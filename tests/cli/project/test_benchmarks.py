"""That the benchmarks run, and measure the right process. No time is looked at."""

import importlib
import subprocess
import sys


def test_every_part_gives_rows(root, sample, on_mocks):
    command = [root / "tools/benchmarks/run", "--quick", "--no-build"]
    command += ["--trace", sample / "rank-0.json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    for work in (
        "Kineto trace",
        "Reading rank-0.json",
        "8-byte all-reduces",
        "`predict`",
        "Rank 0's sockets",
        "The result,",
    ):
        assert work in done.stdout
    assert "yes" not in done.stdout


def test_a_peak_of_memory_is_the_commands_own(root, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(root / "tools/benchmarks")
    bench = importlib.import_module("speed.workbench").Workbench(tmp_path, quick=True, param=None)
    ballast = b"x" * (200 << 20)
    assert bench.run("true").peak_mib < 50
    assert bench.run(sys.executable, "-c", f"b'x' * {len(ballast)}").peak_mib > 200
