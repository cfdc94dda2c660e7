"""The command that runs a job's script and records it. It leaves importing PyTorch to the job."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from . import _imports, _log, _script
from ._plan import Request
from ._steps import STEPS_TO_LEARN

if TYPE_CHECKING:
    from ._automatic import AutomaticRecording

# torch.distributed.launch and DeepSpeed put this before all other arguments, for the script.
_LOCAL_RANK = re.compile(r"--local[-_]rank=\d+")


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more, not {text}")
        return int(text)

    return number


def _parser(module: str) -> argparse.ArgumentParser:
    """torchrun refuses a flag, even after the script, that abbreviates two of its own."""
    parser = argparse.ArgumentParser(
        prog=module,
        usage=f"torchrun ... -m {module} -o FOLDER [options] (SCRIPT | -m MODULE) [ARGS ...]",
        description="Runs a training script as it is, and records a few of its steps for "
        "commreplay. A step ends when the optimizer has updated the model. Whatever goes wrong "
        "with the recording is reported, and the job goes on.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER", help="where each rank writes its files")
    add(
        "--skip",
        type=_at_least(STEPS_TO_LEARN + 1),
        default=Request.skip,
        metavar="N",
        help="let this many steps go by before the profile (default: %(default)s)",
    )
    add(
        "--steps",
        type=_at_least(1),
        default=Request.steps,
        metavar="N",
        help="profile this many steps (default: %(default)s)",
    )
    add(
        "--cycle",
        type=_at_least(1),
        default=1,
        metavar="N",
        help="record whole cycles of this many steps, if the steps differ in a fixed pattern",
    )
    add("--stacks", action="store_true", help="record each call's module and source file too")
    add("--no-execution-trace", action="store_true", help="record the profile alone")
    add("-m", "--module", action="store_true", help="run a module, as python -m does")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _parse(module: str, arguments: list[str]) -> argparse.Namespace:
    for_script = arguments[:1] if arguments and _LOCAL_RANK.fullmatch(arguments[0]) else []
    parser = _parser(module)
    options = parser.parse_args(arguments[len(for_script) :])
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        parser.error("name the script to run, or a module with -m")
    options.target, options.arguments = command[0], [*for_script, *command[1:]]
    return options


class _Job:
    """Has a recording from the moment at which the script has imported PyTorch."""

    def __init__(self, options: argparse.Namespace) -> None:
        # The script may change its folder.
        self._folder = Path(options.output).absolute()
        self._options = options
        self._process = os.getpid()
        self._has_torch = False
        self._recording: AutomaticRecording | None = None

    def watch(self) -> None:
        self._has_torch = True
        if os.getpid() != self._process:
            return
        with _log.or_warn("nothing is recorded"):
            from ._automatic import AutomaticRecording

            options = self._options
            request = Request(
                options.skip, options.steps, not options.no_execution_trace, options.stacks
            )
            self._recording = AutomaticRecording(self._folder, request, options.cycle)

    def end(self, failed: bool) -> None:
        # A child that the script has forked may get here too.
        if os.getpid() != self._process:
            return
        if self._recording is not None:
            self._recording.end(failed)
        elif not self._has_torch and not failed:
            _log.warn("nothing is recorded: this process never imported PyTorch")


def main(module: str) -> None:
    """`module` is the name by which the user has started this."""
    options = _parse(module, sys.argv[1:])
    _log.print_messages()
    job = _Job(options)
    _imports.after_import("torch", job.watch)
    failed = True
    try:
        _script.run(options.target, options.arguments, options.module)
        failed = False
    except SystemExit as end:
        failed = end.code not in (None, 0)
        raise
    finally:
        job.end(failed)
