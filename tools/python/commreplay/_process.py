"""Runs the program, passes on its progress, and ends it when the caller is interrupted."""

from __future__ import annotations

import codecs
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from . import _program
from ._arguments import command_words
from ._errors import BAD_INPUT_STATUS, InputError, RunError
from ._flags import StrPath

PROGRESS_INTERVAL_S = 0.1


class Outcome(NamedTuple):
    document: dict[str, Any]
    printed: bytes
    exit_status: int


def run(command: str, operands: Sequence[StrPath], flags: Mapping[str, Any]) -> Outcome:
    """Raises unless the command prints a document of its own, whatever its exit status."""
    words = [str(_program.PROGRAM), *command_words(command, operands, flags)]
    # Files and not pipes, which a daemon of the launcher could hold open after the program ends.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("a+b") as errors:
        # It stays in this process group, so that it ends with a kernel that is restarted.
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env=_program.environment(),
        )
        status = _wait(process, _Progress(errors))
        output.seek(0)
        printed = output.read()
    try:
        document = json.loads(printed)
    except ValueError:
        ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        message = f"commreplay {command} {ending}, and printed no document"
        raise RunError(message, "run_failed", status) from None
    if document["document"] == "error":
        error = InputError if status == BAD_INPUT_STATUS else RunError
        raise error(document["error"], document["code"], status)
    return Outcome(document, printed, status)


class _Progress:
    """Copies a growing file to `sys.stderr`, which in a notebook is not descriptor 2."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor = file.fileno()
        self._offset = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def pass_on(self) -> None:
        unread = os.fstat(self._descriptor).st_size - self._offset
        if chunk := os.pread(self._descriptor, unread, self._offset):
            self._offset += len(chunk)
            # The run goes on without a reader.
            with suppress(BrokenPipeError):
                print(self._decoder.decode(chunk), end="", file=sys.stderr, flush=True)


def _wait(process: subprocess.Popen[bytes], progress: _Progress) -> int:
    try:
        return _follow(process, progress)
    except KeyboardInterrupt:
        # The program ends its ranks, and stores what they have measured.
        process.send_signal(signal.SIGINT)
        _follow(process, progress)
        raise
    finally:
        # It still runs after a second interrupt, or another exception. Its ranks end with it.
        process.kill()
        process.wait()


def _follow(process: subprocess.Popen[bytes], progress: _Progress) -> int:
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(PROGRESS_INTERVAL_S)
        progress.pass_on()
    progress.pass_on()
    return process.returncode
