"""What a replay adds to its calls, its gaps and its launch."""

from __future__ import annotations

from collections.abc import Iterator

from . import call_costs, gap_lengths, launch_time
from .rows import Row
from .workbench import Workbench

# What CMake must build first.
TARGETS = ("commreplay", "overhead_programs")


def measure(bench: Workbench) -> Iterator[Row]:
    yield from call_costs.small_calls(bench)
    yield from call_costs.large_calls(bench)
    yield from call_costs.nccl_calls(bench)
    yield from launch_time.one_call(bench)
    yield from gap_lengths.gaps(bench)
