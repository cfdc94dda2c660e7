"""A process has one profiler. If the job starts its own, ours must be gone by then."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch


@contextlib.contextmanager
def patched(owner: object, name: str, replacement: object) -> Iterator[None]:
    # Through getattr, a method that is written in C++ may come back as a plain function.
    original = vars(owner)[name]
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextlib.contextmanager
def yielding_to_other_profilers(make_way: Callable[[object], None]) -> Iterator[None]:
    """Calls `make_way(profiler)` before any profiler is set up or started."""
    profile = torch.autograd.profiler.profile
    prepare, start = profile._prepare_trace, profile._start_trace

    def prepare_trace(profiler: Any) -> Any:
        make_way(profiler)
        return prepare(profiler)

    def start_trace(profiler: Any) -> Any:
        make_way(profiler)
        # It was set up before this context, and ours may have undone that since.
        if profile._start_trace is not start_trace:
            prepare(profiler)
        return start(profiler)

    with patched(profile, "_prepare_trace", prepare_trace):  # noqa: SIM117
        with patched(profile, "_start_trace", start_trace):
            yield
