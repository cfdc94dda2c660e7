"""Every command on ten times the calls, ranks or bytes."""

from __future__ import annotations

from collections.abc import Iterator

from .rows import Row
from .workbench import Workbench

# What CMake must build first.
TARGETS = ("commreplay",)


def measure(bench: Workbench) -> Iterator[Row]:
    yield from ()
