"""Imports the package as a notebook does. A test module imports the fixture `api`."""

import importlib
import os
import subprocess
import sys
import tempfile

import pytest

QUICK = {"backend": "mpi", "warmup": 0, "iterations": 1}


@pytest.fixture
def api(site_packages, tmp_path, tmp_path_factory, monkeypatch):
    """The package, in an empty working folder. A temporary file that is left fails the test."""
    scratch = tmp_path_factory.mktemp("tmp")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.syspath_prepend(site_packages)
    monkeypatch.chdir(tmp_path)
    yield importlib.import_module("commreplay")
    assert list(scratch.iterdir()) == []


def start_python(code, site_packages, folder, *flags, **options):
    return subprocess.Popen(
        [sys.executable, *flags, "-c", code],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(site_packages)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def run_python(code, site_packages, folder, *flags):
    """What the code prints."""
    process = start_python(code, site_packages, folder, *flags)
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return output
