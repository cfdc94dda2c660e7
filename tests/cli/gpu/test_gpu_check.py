import importlib
import os
import re
import subprocess

import pytest


@pytest.fixture
def gpu_check(root, tmp_path, on_mocks):
    def run(*args, exit, **variables):
        done = subprocess.run(
            [root / "tools/gpu-check", "--no-build", "--quick", *args],
            cwd=tmp_path,
            env=os.environ | on_mocks | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == exit, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def names(table, status):
    return set(re.findall(rf"^{status} +(.+?)  ", table, re.MULTILINE))


def test_it_passes_on_one_mock_and_judges_no_time(gpu_check, tmp_path):
    table = gpu_check(exit=0, MOCK_GPU_COUNT="1")
    assert {"doctor", "every kind", "parallel groups", "--cuda-graph"} <= names(table, "passed")
    assert {"delay kernel", "overhead", "PyTorch ddp"} <= names(table, "skipped")
    assert "no hardware result" in table
    (log,) = tmp_path.glob("commreplay-out/gpu-check-*/gpu-check.log")
    assert "NCCL_HOSTID" in log.read_text()
    assert "no hardware result" in log.read_text()


def test_a_failing_library_fails_its_check(gpu_check):
    table = gpu_check("--only", "every kind", exit=1, MOCK_NCCL_FAILING_INIT="1")
    assert names(table, "FAILED") == {"every kind"}


def test_no_gpu_is_a_failure(gpu_check):
    table = gpu_check(exit=1, MOCK_GPU_COUNT="0")
    assert names(table, "FAILED") == {"GPUs"}
    assert "No GPU" in table


def test_a_missing_build_is_not_blamed_on_the_gpus(gpu_check, tmp_path):
    assert "leave out --no-build" in gpu_check(exit=2, COMMREPLAY_BUILD=str(tmp_path))


def test_times_are_judged_by_the_larger_tolerance(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "tools")
    timing = importlib.import_module("gpu_check.timing")
    failed = importlib.import_module("gpu_check.host").Failed
    close = {"small": (11.9, 10), "large": (1099, 1000)}
    assert "small: 11.9 us against 10.0" in timing.judge(close, (2, 0.1), "")
    for far in ((12.1, 10), (1101, 1000), (899, 1000)):
        with pytest.raises(failed):
            timing.judge(close | {"far": far}, (2, 0.1), "")
