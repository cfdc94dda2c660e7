"""What every benchmark needs: the programs, a scratch folder, and timed processes."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("COMMREPLAY_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "commreplay"


class BenchmarkFailed(Exception):
    """A measured command failed, so its rows have no figures."""


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    # Of the largest process among the command and the descendants that it waited for.
    peak_mib: float
    output: str


@dataclass(frozen=True)
class Param:
    """A checkout of PARAM, and a Python that has what it imports."""

    checkout: Path
    python: Path


@dataclass(frozen=True)
class Workbench:
    folder: Path
    # Tiny inputs and single runs, which show that the benchmarks work and nothing else.
    quick: bool
    param: Param | None
    # Real JSON traces, plain or gzipped, whose reading is timed too.
    traces: Sequence[Path] = ()

    def run(self, *command: object, env: Mapping[str, str] | None = None) -> Usage:
        words: Sequence[str] = [str(word) for word in command]
        # A child starts with its parent's peak of memory, so a small parent must take the figure.
        peak_file = self.folder / "peak-kib"
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.monotonic()
            child = subprocess.Popen(
                ["time", "--format=%M", f"--output={peak_file}", *words],
                cwd=self.folder,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.monotonic() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if child.returncode != 0:
                raise BenchmarkFailed(f"{shlex.join(words)}:\n{errors.read()[-2000:]}")
            cpu = usage.ru_utime + usage.ru_stime
            return Usage(wall, cpu, int(peak_file.read_text()) / 1024, output.read())
