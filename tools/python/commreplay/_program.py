"""The program that is installed inside this package."""

from __future__ import annotations

import os
import signal
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

# The package's folder is laid out as an installed tree.
PREFIX = Path(__file__).parent
PROGRAM = PREFIX / "bin" / "commreplay"
SAMPLES = PREFIX / "share" / "commreplay" / "sample_traces"


def environment() -> dict[str, str]:
    """The variables to run the program with. They name the PyTorch whose NCCL is the default."""
    variables = dict(os.environ)
    torch = find_spec("torch")
    if torch and torch.origin:
        variables["COMMREPLAY_PYTORCH"] = str(Path(torch.origin).resolve().parent)
    return variables


def become(arguments: Sequence[str], variables: dict[str, str]) -> NoReturn:
    """Runs the program in this process, so that signals and launchers deal with it directly."""
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, [str(PROGRAM), *arguments], variables)
