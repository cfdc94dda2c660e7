"""Runs of commreplay that a test then harms, and what must hold once they have ended."""

import json
import os
import secrets
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import LENIENT_MPIRUN, PROGRAM
from document_schemas import check_document

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2")
MPIRUN += ("--mca", "btl", "self,vader", "--mca", "pml", "ob1")
ENDLESS = 1_000_000
# Far longer than any of these runs may take. Reaching it means a hang.
PATIENCE = 90
MARK = "FAULT_TEST_RUN"


def wait_until(holds, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := holds()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return found


def on_rank(number, command):
    """An mpirun whose rank `number` alone is started through `command`."""
    script = f'[ $OMPI_COMM_WORLD_RANK = {number} ] && exec {command} "$@"; exec "$@"'
    return (*MPIRUN, "sh", "-c", script, "-")


def has_second_pass(log):
    """Whether it goes on after an instalment of each of two ranks."""
    with log.open("rb") as file:
        for _ in range(2):
            file.seek(int(file.readline() or 0), os.SEEK_CUR)
        return file.read(1)


class Victim:
    """One command in a session of its own, with its results in `out`."""

    def __init__(self, folder, *args, before=(), env=None, out=None):
        self.out = out or folder / "out"
        self._mark = secrets.token_hex(8)
        self._streams = [folder / f"{name}-{self._mark}" for name in ("stdout", "stderr")]
        variables = {**os.environ, **LENIENT_MPIRUN, "OMPI_MCA_mpi_yield_when_idle": "1"}
        with self._streams[0].open("w") as output, self._streams[1].open("w") as errors:
            self.process = subprocess.Popen(
                [*before, PROGRAM, *map(str, args), "-o", self.out, "--verbose"],
                cwd=folder,
                env={**variables, **(env or {}), MARK: self._mark},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
                # A test runner in the background ignores it.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def stdout(self):
        return self._streams[0].read_text()

    @property
    def stderr(self):
        return self._streams[1].read_text()

    def processes(self):
        """The environment of each live process that the command started, by its id."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                variables = path.read_bytes().decode(errors="replace").split("\0")
                if f"{MARK}={self._mark}" in variables:
                    found[int(path.parent.name)] = variables
        return found

    def rank(self, number):
        def find():
            assert self.process.poll() is None, self.stderr
            wanted = f"OMPI_COMM_WORLD_RANK={number}"
            return [each for each, variables in self.processes().items() if wanted in variables]

        return wait_until(find, f"rank {number}")[0]

    def await_iteration(self):
        """Returns once rank 0 holds a whole iteration."""

        def has_one():
            assert self.process.poll() is None, self.stderr
            # Started bare, the ranks are not verbose, and rank 0 keeps a log.
            logs = self.out.glob(".commreplay-*/passes")
            return "first timed pass" in self.stderr or any(has_second_pass(log) for log in logs)

        wait_until(has_one, "an iteration")

    def signal_all(self, number):
        for process in self.processes():
            with suppress(ProcessLookupError):
                os.kill(process, number)

    def messages(self):
        """Ours, each with its indented lines, less those of --verbose."""
        messages = []
        for line in self.stderr.splitlines():
            if line.startswith("commreplay: ") and not line.startswith("commreplay: ["):
                messages.append(line)
            elif line.startswith("  ") and messages:
                messages[-1] += "\n" + line
        return messages

    def ended(self, exit=(3,)):
        """Waits for the end, checks that nothing is left behind, and returns the one message."""
        assert self.process.wait(PATIENCE) in exit, self.stderr
        wait_until(lambda: not self.processes(), "all processes to end")
        assert not list(self.out.glob(".*"))
        assert len(self.messages()) == 1, self.stderr
        return self.messages()[0]

    def partial(self):
        """The stored result, which must be marked in every way."""
        result = json.loads((self.out / "result.json").read_text())
        check_document(result)
        finished = result["partial"]["iterations"]
        assert 1 <= finished == result["settings"]["iterations"] < result["partial"]["requested"]
        assert result["notes"][0]["kind"] == "partial"
        assert f"Partial result: {finished} of" in (self.out / "report.html").read_text()
        assert f"a partial result, {finished} of" in self.stderr
        if result["document"] == "replay":
            assert all(len(rank["samples"]) == finished for rank in result["ranks"])
        return result


@pytest.fixture
def start(tmp_path, request):
    """A function that starts a Victim. Import it into the test's module.

    `how` is a back end and "bare" or "joined", with a dash between.
    """
    started = []

    def start_one(how, *args, before=MPIRUN, env=None, out=None):
        backend, launch = how.split("-")
        mocks = request.getfixturevalue("on_mocks") if backend == "nccl" else {}
        started.append(
            Victim(
                tmp_path,
                *args,
                *("--backend", backend),
                before=before if launch == "joined" else (),
                env={**mocks, **(env or {})},
                out=out,
            )
        )
        return started[-1]

    yield start_one
    for victim in started:
        victim.signal_all(signal.SIGKILL)
        victim.process.wait()


@pytest.fixture
def endless(sample):
    """A replay that takes little CPU, and does not end by itself. Import it too."""
    return ("replay", sample, "--scale-bytes", "0.001", "--iterations", ENDLESS)
