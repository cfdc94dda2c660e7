"""Decides at which steps the recorders start and stop."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from ._log import or_warn, warn
from ._recorders import Recorders
from ._rivals import yielding_to_other_profilers


class Recording:
    """A recording in progress. `record` makes one."""

    def __init__(self, folder: Path, skip: int, steps: int, execution_trace: bool) -> None:
        self.files: list[Path] = []
        """This rank's files, once they are written. It stays empty if recording failed."""
        self._folder = folder
        self._first = skip
        self._end = skip + steps
        self._execution_trace = execution_trace
        self._step = 0
        self._active = False
        self._recorders: Recorders | None = None
        self._patches = contextlib.ExitStack()

    def __enter__(self) -> Recording:
        self._step = 0
        self._active = True
        with or_warn("starting another profiler during this recording will not be noticed"):
            self._patches.enter_context(yielding_to_other_profilers(self._yield))
        self._guard(self._begin_step)
        return self

    def step(self) -> None:
        """Call this after each training step, on the thread that entered the context."""
        self._step += 1
        self._guard(self._begin_step)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # A single step may be the whole body, with no call of step().
        is_whole_body = error is None and self._step == 0 and self._end == 1
        if is_whole_body:
            self._guard(self._finish)
        else:
            self._cut_short("the job left the context" if error is None else "the job failed")

    def _guard(self, action: Callable[[], None]) -> None:
        if not self._active:
            return
        succeeded = False
        try:
            with or_warn("nothing is recorded"):
                action()
                succeeded = True
        finally:
            if not succeeded:
                self._close()

    def _begin_step(self) -> None:
        if self._step == self._end:
            self._finish()
            return
        # The step before the first warms the profiler up.
        if self._recorders is None and self._step >= self._first - 1:
            self._recorders = Recorders(self._folder)
            self._recorders.prepare(self._execution_trace)
        if self._recorders is not None and self._step >= self._first:
            if self._step == self._first:
                self._recorders.start()
            self._recorders.mark_step(self._step)

    def _yield(self, profiler: object) -> None:
        if self._recorders is None or not self._recorders.owns(profiler):
            self._cut_short("another profiler started")

    def _cut_short(self, reason: str) -> None:
        if not self._active:
            return
        if self._step < self._first:
            warn(f"nothing is recorded: {reason} in step {self._step}, before step {self._first}")
            self._close()
            return
        done = self._step - self._first
        warn(f"the recording ends after {done} of {self._end - self._first} steps: {reason}")
        self._guard(self._finish)

    def _finish(self) -> None:
        if self._recorders is not None:
            self.files = self._recorders.save()
        self._close()

    def _close(self) -> None:
        self._active = False
        self._patches.close()
        if self._recorders is not None:
            self._recorders.close()
            self._recorders = None


def record(
    folder: str | os.PathLike[str], *, skip: int = 5, steps: int = 3, execution_trace: bool = True
) -> Recording:
    """Returns a context manager that records this rank. Enter it on every rank.

    It lets `skip` steps pass, records the next `steps`, writes them into `folder`, and then does
    nothing more. Whatever goes wrong is logged, and the job goes on.

    `execution_trace=False` records the profile alone. That slows the job less, but does not show
    where a call's output is first used, which is how DDP's waits are found.
    """
    if skip < 0 or steps < 1:
        raise ValueError(f"skip must be 0 or more and steps 1 or more, not {skip} and {steps}")
    return Recording(Path(folder).absolute(), skip, steps, execution_trace)
