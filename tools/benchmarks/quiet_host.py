"""Takes measurements while nothing else uses the host's cores."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# In cores. An idle host's own housekeeping stays below this.
_QUIET = 0.15


def _foreign_cpu_seconds() -> float:
    user, nice, system = Path("/proc/stat").read_text().split(maxsplit=4)[1:4]
    return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def _watched(action: Callable[[], T]) -> tuple[T, float]:
    """The action's result, and how many cores other processes used meanwhile."""
    start, foreign = time.monotonic(), _foreign_cpu_seconds()
    result = action()
    return result, max(_foreign_cpu_seconds() - foreign, 0) / (time.monotonic() - start)


class QuietHost:
    """Repeats a measurement that other processes disturbed, whatever its value was."""

    def __init__(self, patience_seconds: float) -> None:
        self._patience = patience_seconds
        self._load_before = os.getloadavg()[0]
        self._start = time.monotonic()
        self._repeated = 0
        self._foreign_cores: list[float] = []

    def measure(self, action: Callable[[], T]) -> T:
        while True:
            start = time.monotonic()
            result, foreign_cores = _watched(action)
            if foreign_cores <= _QUIET or self._patience <= 0:
                self._foreign_cores.append(foreign_cores)
                return result
            self._repeated += 1
            deadline = start + self._patience
            while time.monotonic() < deadline and _watched(lambda: time.sleep(1))[1] > _QUIET:
                pass
            self._patience = deadline - time.monotonic()

    def summary(self) -> str:
        kept = self._foreign_cores
        return (
            f"The lab took {time.monotonic() - self._start:.0f} s on {os.cpu_count()} cores, "
            f"from a load average of {self._load_before:.2f}. "
            f"{self._repeated} measurements were repeated because other processes ran. "
            f"During the {len(kept)} that were kept, those used "
            f"{sum(kept) / len(kept):.2f} cores on average and {max(kept):.2f} at most."
        )
