"""Problems are logged, never raised or warned: a job may have made warnings into errors."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator

_LOGGER = logging.getLogger("commreplay_capture")


def warn(message: str) -> None:
    _LOGGER.warning("commreplay_capture: %s", message)


@contextlib.contextmanager
def or_warn(consequence: str) -> Iterator[None]:
    """Turns an error into a warning that says what follows from it."""
    try:
        yield
    except Exception as error:
        warn(f"{consequence} ({type(error).__name__}: {error})")
