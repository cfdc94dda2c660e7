"""The `commreplay` command, and `python -m commreplay`."""

from __future__ import annotations

import os
import sys

from . import _program

_START_RANKS = {"replay", "bench", "doctor", "regress", "tune"}


def main() -> None:
    arguments = sys.argv[1:]
    if "TORCHELASTIC_RUN_ID" in os.environ and _START_RANKS.intersection(arguments[:1]):
        from . import _torchrun

        _torchrun.main(arguments)
    _program.become(arguments, _program.environment())


if __name__ == "__main__":
    main()
