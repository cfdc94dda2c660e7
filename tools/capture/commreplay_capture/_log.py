"""Problems are logged, never raised or warned: a job may have made warnings into errors."""

from __future__ import annotations

import contextlib
import logging
import sys
from collections.abc import Iterator

_LOGGER = logging.getLogger("commreplay_capture")
_prints = False


def print_messages() -> None:
    """For a script that knows nothing of this package, and may have turned other loggers off."""
    global _prints
    _prints = True


def say(message: str) -> None:
    # The job may have closed or replaced the stream. One write keeps the ranks' lines apart.
    with contextlib.suppress(Exception):
        sys.stderr.write(f"commreplay_capture: {message}\n")


def warn(message: str) -> None:
    if _prints:
        say(message)
    else:
        _LOGGER.warning("commreplay_capture: %s", message)


@contextlib.contextmanager
def or_warn(consequence: str) -> Iterator[None]:
    """Turns an error into a warning that says what follows from it."""
    try:
        yield
    except Exception as error:
        warn(f"{consequence} ({type(error).__name__}: {error})")
