"""Runs commands on this host's GPUs, and logs them."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COMMREPLAY_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "commreplay"
PROBE = BUILD / "tests" / "gpu_probe"
COMMAND_SECONDS = 900

MPIRUN = (
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "orte_allowed_exit_without_sync", "1"),
    # All ranks are on this host, so MPI need not look for a network.
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
)
# NCCL takes ranks with different host ids to be on different hosts, which may share a GPU.
ON_A_SHARED_GPU = (
    *("env", "NCCL_SOCKET_IFNAME=lo", "NCCL_NET=Socket", "NCCL_IB_DISABLE=1"),
    *("NCCL_NET_PLUGIN=none", "NCCL_NVLS_ENABLE=0", "NCCL_RAS_ENABLE=0"),
    *("sh", "-c", 'NCCL_HOSTID="rank-$OMPI_COMM_WORLD_RANK" exec "$@"', "sh"),
)

Document = dict[str, Any]


class Failed(Exception):
    """A check found something wrong."""


class Skipped(Exception):
    """A check cannot be made, or judged, here."""


@dataclass(frozen=True)
class Gpus:
    name: str
    driver: str
    count: int
    are_mocks: bool


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Failed(fault)


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    lines = [line.strip() for line in (done.stderr or done.stdout).splitlines() if line.strip()]
    own = [line for line in lines if line.startswith(("commreplay:", "gpu_probe:"))]
    return (own[:1] or lines[-1:] or ["no message"])[0]


class Host:
    def __init__(self, folder: Path, log: TextIO, library: str, python: str, quick: bool) -> None:
        self.folder = folder
        self.library = library
        self.python = python
        self.quick = quick
        self.gpus = Gpus("", "", 0, are_mocks=False)
        # Known once doctor has run.
        self.nccl_version: tuple[int, ...] | None = None
        self._log = log
        self._results = 0

    def log(self, text: str) -> None:
        print(text, file=self._log, flush=True)

    def run(self, command: Sequence[object], statuses: Sequence[int] = (0,)) -> str:
        """The command's output. It is an error if it exits with another status."""
        words = [str(word) for word in command]
        self.log(f"$ {shlex.join(words)}")
        pipe = subprocess.PIPE
        with subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, errors="replace"
        ) as process:
            try:
                output, errors = process.communicate(timeout=COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                # A launcher that is asked to stop ends its ranks; one that is killed does not.
                process.terminate()
                self.log("".join(process.communicate()))
                raise Failed(f"it did not end within {COMMAND_SECONDS} s") from None
        self.log(f"{output}{errors}[exit status {process.returncode}]")
        done = subprocess.CompletedProcess(words, process.returncode, output, errors)
        require(done.returncode in statuses, f"exit status {done.returncode}: {_cause(done)}")
        return output

    def probe(self, *args: object, before: Sequence[str] = ()) -> dict[str, str]:
        lines = self.run([*before, PROBE, *args]).splitlines()
        return {name: value for name, _, value in (line.partition(" ") for line in lines)}

    def find_gpus(self) -> str:
        facts = self.probe("facts")
        are_mocks = facts["is_mock"] == "true"
        self.gpus = Gpus(facts["name"], facts["driver"], int(facts["count"]), are_mocks)
        return f"{self.gpus.count} x {self.gpus.name}, driver {self.gpus.driver}"

    @property
    def ranks(self) -> int:
        """For a job that can have any number."""
        return 2 if self.quick else min(max(self.gpus.count, 2), 8)

    def launcher(self, ranks: int) -> list[str]:
        return [*MPIRUN, "-n", str(ranks), *(ON_A_SHARED_GPU if ranks > self.gpus.count else ())]

    def backend_flags(self) -> list[str]:
        return ["--backend", "nccl", *(["--library", self.library] if self.library else [])]

    def result(self, *args: object, ranks: int, under_launcher: bool = False) -> Document:
        """The result of a replay or a sweep on NCCL, whose data is right if it was verified."""
        self._results += 1
        folder = self.folder / f"run-{self._results}"
        command = [PROGRAM, *args, *self.backend_flags(), "-o", folder]
        if under_launcher:
            command = [*self.launcher(ranks), *command]
        elif ranks > self.gpus.count:
            command += ["--launcher", shlex.join(self.launcher(ranks))]
        self.run(command, statuses=(0, 1))
        stored = folder / "result.json"
        require(stored.exists(), "it wrote no result; see the log")
        document: Document = json.loads(stored.read_text())
        if wrong := document["wrong_outputs"]:
            raise Failed(f"wrong data: {wrong[0]}")
        if "--verify" in args:
            require(document.get("summary", document)["verified"], "nothing was verified")
        return document

    def need_nccl(self, *version: int) -> None:
        if self.nccl_version is not None and self.nccl_version < version:
            raise Skipped(f"needs NCCL {'.'.join(map(str, version))}")
