"""The program that is installed inside this package."""

from __future__ import annotations

import os
from pathlib import Path

# The package's folder is laid out as an installed tree.
PREFIX = Path(__file__).parent
PROGRAM = PREFIX / "bin" / "commreplay"
SAMPLES = PREFIX / "share" / "commreplay" / "sample_traces"


def environment() -> dict[str, str]:
    """The variables to run the program with."""
    return dict(os.environ)
