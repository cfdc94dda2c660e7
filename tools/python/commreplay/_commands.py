"""One function for each command of the program."""

from __future__ import annotations

import gzip
import itertools
import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _flags, _process
from ._arguments import path_text
from ._errors import ResultWarning, bad_input
from ._flags import StrPath
from ._result import PAGE_NAME, REPORTABLE, RESULT_NAME, Result, scratch_folder

if TYPE_CHECKING:
    from typing_extensions import Unpack


def inspect(*traces: StrPath, **flags: Unpack[_flags.InspectFlags]) -> Result:
    """Says what traces or the output of nccl-tests hold, and whether that is normal."""
    return _call("inspect", traces, flags)


def check(*traces: StrPath, **flags: Unpack[_flags.CheckFlags]) -> Result:
    """Finds mismatched calls, deadlocks and the memory needed, without running."""
    return _call("check", traces, flags)


def replay(*traces: StrPath, **flags: Unpack[_flags.ReplayFlags]) -> Result:
    """Runs the job's communication again, and compares it with the recording."""
    return _call("replay", traces, flags)


def predict(*traces: StrPath, **flags: Unpack[_flags.PredictFlags]) -> Result:
    """Evaluates the job in virtual time, with no ranks and no GPU."""
    return _call("predict", traces, flags)


def regress(*traces: StrPath, **flags: Unpack[_flags.RegressFlags]) -> Result:
    """Tells whether a library release or a setting slows the job."""
    return _call("regress", traces, flags)


def tune(*traces: StrPath, **flags: Unpack[_flags.TuneFlags]) -> Result:
    """Finds the library settings that give the shortest step."""
    return _call("tune", traces, flags)


def compare(*results: StrPath, **flags: Unpack[_flags.CompareFlags]) -> Result:
    """Says what changed between two results, recordings or runs of nccl-tests."""
    return _call("compare", results, flags)


def bench(**flags: Unpack[_flags.BenchFlags]) -> Result:
    """Times a collective over a range of sizes."""
    return _call("bench", (), flags)


def convert(*traces: StrPath, **flags: Unpack[_flags.ConvertFlags]) -> Result:
    """Writes the job as one workload file, or as Chakra traces."""
    return _call("convert", traces, flags)


def synth(**flags: Unpack[_flags.SynthFlags]) -> Result:
    """Generates the workload of a transformer from its sizes and parallelism."""
    return _call("synth", (), flags)


def report(result: StrPath, **flags: Unpack[_flags.ReportFlags]) -> Result:
    """Writes a stored result's page, Perfetto timeline and CSV tables."""
    return _call("report", [result], flags)


def doctor(**flags: Unpack[_flags.DoctorFlags]) -> Result:
    """Says what works on these hosts, and how to mend the rest."""
    return _call("doctor", (), flags)


def load(result: StrPath) -> Result:
    """Opens a stored result, or what a failed run has left of one, and changes no file."""
    with scratch_folder() as folder:
        # `report` finds the file, checks it, and makes a result of a log.
        export = _process.run("report", [result], {"format": "html", "output": folder}).document
        path = Path(export["result"]).absolute()
        source = path.read_bytes()
        page = Path(folder, PAGE_NAME).read_text("utf-8")
    try:
        document = json.loads(gzip.decompress(source) if source[:2] == b"\x1f\x8b" else source)
    except ValueError:
        raise bad_input(f"{path} is neither plain JSON nor gzip; unpack it first") from None
    # These have codes even where the file, of an early release, has none.
    _warn(export["notes"])
    stored = path if path.exists() else None
    return Result(document, source, exit_status=None, path=stored, page=page)


def _call(command: str, operands: Sequence[StrPath], flags: Mapping[str, Any]) -> Result:
    with _output_for(command, flags.get("output")) as output:
        outcome = _process.run(command, operands, {**flags, "output": output})
        path = page = None
        if output is not None:
            folder = Path(path_text(output)).absolute()
            if outcome.document["document"] in REPORTABLE:
                path = folder / RESULT_NAME
            elif command in ("inspect", "doctor"):
                # A page that cannot be made is no error of the command's.
                with suppress(FileNotFoundError):
                    page = (folder / PAGE_NAME).read_text("utf-8")
    _warn(outcome.document["notes"])
    if outcome.exit_status and not flags.get("quiet"):
        # Otherwise wrong data would go unseen in a cell that only assigns the result.
        print(
            f"commreplay: {command} ended with exit status {outcome.exit_status};"
            " its result says why",
            file=sys.stderr,
        )
    return Result(
        outcome.document, outcome.printed, exit_status=outcome.exit_status, path=path, page=page
    )


def _output_for(command: str, given: StrPath | None) -> AbstractContextManager[StrPath | None]:
    if given is None and command in ("inspect", "doctor"):
        # Their page cannot be made later, from the document.
        return scratch_folder()
    if given is None and command in ("replay", "predict", "bench", "regress", "tune"):
        return _next_run_folder()
    return nullcontext(given)


@contextmanager
def _next_run_folder() -> Iterator[Path]:
    """The program's default folder. It is chosen here, because no document names it."""
    for number in itertools.count(1):
        folder = Path("commreplay-out", f"run-{number}")
        if os.path.lexists(folder):
            continue
        try:
            os.makedirs(folder)
            break
        except OSError as error:
            # Another run may have been quicker.
            if not os.path.lexists(folder):
                raise bad_input(
                    f"cannot make the folder {folder}: {error.strerror}; choose another with output"
                ) from None
    try:
        yield folder
    finally:
        # Only empty folders go, as after bad input.
        with suppress(OSError):
            os.removedirs(folder)


def _warn(notes: Sequence[Mapping[str, str]]) -> None:
    caller = sys._getframe()
    while caller.f_back and caller.f_globals is globals():
        caller = caller.f_back
    for note in notes:
        if note["severity"] == "warning":
            # Unlike warnings.warn, this shows the warning again when a cell is run again.
            warnings.warn_explicit(
                ResultWarning(note["message"], note["code"]),
                ResultWarning,
                caller.f_code.co_filename,
                caller.f_lineno,
                caller.f_globals.get("__name__"),
            )
