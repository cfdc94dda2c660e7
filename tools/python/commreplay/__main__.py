"""The `commreplay` command, and `python -m commreplay`."""

from __future__ import annotations

import os
import sys

from . import _program

_START_RANKS = {"replay", "bench", "doctor", "regress", "tune"}


def _is_for_all_nodes(arguments: list[str]) -> bool:
    """Not if a worker's own script, such as a training job's, merely has a trace inspected."""
    if _START_RANKS.intersection(arguments[:1]):
        return True
    try:
        with open(f"/proc/{os.getppid()}/environ", "rb") as of_parent:
            return b"TORCHELASTIC_RUN_ID=" not in of_parent.read()
    except OSError:
        return False


def main() -> None:
    arguments = sys.argv[1:]
    if "TORCHELASTIC_RUN_ID" in os.environ and _is_for_all_nodes(arguments):
        from . import _torchrun

        _torchrun.main(arguments)
    _program.become(arguments, _program.environment())


if __name__ == "__main__":
    main()
