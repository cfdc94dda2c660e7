"""Runs the built program as a user would."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import pytest
from document_schemas import check_document

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("COMMREPLAY_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "commreplay"
MOCKS = BUILD / "tests" / "mocks" / "lib"
# Set by tools/sanitize: the folder that every process writes its report to.
SANITIZER_REPORTS = os.environ.get("COMMREPLAY_SANITIZER_REPORTS")
limits_memory = pytest.mark.skipif(
    bool(SANITIZER_REPORTS), reason="a sanitizer cannot run under a limit on memory"
)
# On a busy host, Open MPI 4's mpirun can take a finished rank for one that exited improperly.
LENIENT_MPIRUN = {"OMPI_MCA_orte_allowed_exit_without_sync": "1"}
# The fixtures of the slow tiers, and what they need.
SLOW_FIXTURES = {
    "open_report": "a browser",
    "torch_python": "PyTorch",
    "real_nccl": "Debian's static NCCL",
    "slurm": "Slurm",
}


@cache
def has_open_mpi_5():
    """As conda-forge's build has. Its mpirun ends a job otherwise than that of release 4."""
    version = subprocess.run(["mpirun", "--version"], capture_output=True, text=True).stdout
    return "(Open MPI) 5" in version


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="add the tests that need large downloads")


def pytest_collection_modifyitems(config, items):
    for item in [] if config.getoption("--all") else items:
        for fixture in SLOW_FIXTURES.keys() & item.fixturenames:
            reason = f"needs {SLOW_FIXTURES[fixture]}: use tools/run-tests --all"
            item.add_marker(pytest.mark.skip(reason=reason))


class Program:
    """commreplay, started in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *args, exit=0, env=None, before=()):
        done = subprocess.run(
            [*before, PROGRAM, *map(str, args)],
            cwd=self.folder,
            env={**os.environ, **LENIENT_MPIRUN, **(env or {})},
            capture_output=True,
            text=True,
            timeout=120,
        )
        statuses = exit if isinstance(exit, tuple) else (exit,)
        assert done.returncode in statuses, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        """The command's document, which its schema must describe in full."""
        document = json.loads(self.run(*args, "--json", **options).stdout)
        check_document(document)
        return document

    def replay(self, *args, **options):
        """The document of a short replay whose data is right."""
        quick = ("--verify", "--warmup", 0, "--iterations", 1)
        backend = () if "--backend" in args else ("--backend", "mpi")
        document = self.json("replay", *args, *quick, *backend, **options)
        assert document["summary"]["verified"] is True
        return document

    def refusal(self, *args, **options):
        """The one message with which bad input is refused."""
        done = self.run(*args, exit=2, **options)
        messages = [line for line in done.stderr.splitlines() if line.startswith("commreplay:")]
        assert len(messages) == 1, done.stderr
        assert done.stdout == ""
        return messages[0]


@pytest.fixture(autouse=bool(SANITIZER_REPORTS))
def no_sanitizer_report():
    """Fails a test in which any process reports, even a rank that is meant to fail."""
    earlier = set(Path(SANITIZER_REPORTS).iterdir())
    yield
    reports = set(Path(SANITIZER_REPORTS).iterdir()) - earlier
    assert not reports, "".join(report.read_text() for report in reports)


@pytest.fixture
def commreplay(tmp_path):
    return Program(tmp_path)


@pytest.fixture(scope="session")
def site_packages(tmp_path_factory):
    """A folder for PYTHONPATH with links to what the wheel installs, and to the built program."""
    site = tmp_path_factory.mktemp("site-packages")
    package = site / "commreplay"
    links = {
        site / "commreplay_capture": ROOT / "tools" / "capture" / "commreplay_capture",
        package / "bin" / "commreplay": PROGRAM,
        package / "share" / "commreplay" / "sample_traces": ROOT / "sample_traces",
    }
    for source in (ROOT / "tools" / "python" / "commreplay").glob("*.py"):
        links[package / source.name] = source
    for link, target in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    return site


@pytest.fixture(scope="module", params=os.environ.get("COMMREPLAY_TORCH", "newest").split())
def torch_python(request):
    if "/" in request.param:
        return request.param
    install = [ROOT / "tools" / "capture" / "install-torch", request.param]
    done = subprocess.run(install, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def sample():
    """Two ranks on NCCL, with three steps of three all-reduces."""
    return ROOT / "sample_traces" / "generated-ddp-2"


@pytest.fixture
def reported():
    """Gives the path of a small trace with known answers, by its name."""
    return lambda name: ROOT / "tests" / "fixtures" / "reported" / f"{name}.tar.gz"


@pytest.fixture
def corpus():
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("needs the trace corpus in ../shared/corpus")
    return folder


@pytest.fixture
def on_mocks():
    """The variables that put the mocks in place of the CUDA driver and NCCL."""
    if not MOCKS.is_dir():
        pytest.skip("this build has no NCCL back end")
    return {"LD_LIBRARY_PATH": str(MOCKS)}
