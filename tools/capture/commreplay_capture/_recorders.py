"""PyTorch's profiler and execution trace, each run over its own steps of one rank."""

from __future__ import annotations

import contextlib
import os
import socket
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._folder import EXECUTION_TRACE, PROFILE, Folder
from ._graphs import export_profile
from ._hooks import groups_have_hooks, marking_in_hooks
from ._log import or_warn, warn
from ._marks import Marker
from ._operators import marking_in_operators
from ._plan import Plan
from ._stream_marks import marking_streams

_observers: weakref.WeakSet[Any] = weakref.WeakSet()


def _leave_traces_to_parent() -> None:
    """A forked child, such as a data loader's worker, would write into its parent's file."""
    for observer in _observers:
        with or_warn("a forked process may spoil the execution trace"):
            observer.stop()
            observer._registered = False


os.register_at_fork(after_in_child=_leave_traces_to_parent)


def _new_profiler(stacks: bool) -> Any:
    activities = [torch.profiler.ProfilerActivity.CPU]
    options = {}
    if torch.cuda.is_initialized():
        activities.append(torch.profiler.ProfilerActivity.CUDA)
        with or_warn("waits between streams are not recorded"):
            options["experimental_config"] = torch.profiler._ExperimentalConfig(
                enable_cuda_sync_events=True
            )
    return torch.profiler.profile(
        activities=activities, record_shapes=True, with_stack=stacks, **options
    )


@contextlib.contextmanager
def _marking_calls() -> Iterator[Marker]:
    """Marks every call and wait while it is entered. If entering fails, nothing is changed."""
    marker = Marker()
    marking_issues = marking_in_hooks if groups_have_hooks() else marking_in_operators
    with marking_issues(marker), marker.marking_waits():
        yield marker


class Recorders:
    """Carries out a plan. Call begin_step for each step, then save. close may come at any point."""

    def __init__(self, folder: Folder, plan: Plan, stacks: bool) -> None:
        if torch.autograd._profiler_enabled():
            raise RuntimeError("another profiler is running")
        self.plan = plan
        self.met_other_trace = False
        self.mean_step_us = 0.0
        """Of the profiled steps, once they are saved."""
        self._folder = folder
        self._stacks = stacks
        self._profiler: Any = None
        self._observer: Any = None
        self._prepared = False
        self._start_time: float | None = None
        self._marks = contextlib.ExitStack()
        self._drain: Callable[[], None] = lambda: None
        self._step = contextlib.ExitStack()
        with or_warn("groups, reduce ops, waits and batches are not added to the recording"):
            self._drain = self._marks.enter_context(_marking_calls()).drain

    def owns(self, low_level_profiler: object) -> bool:
        return self._profiler is not None and self._profiler.profiler is low_level_profiler

    def begin_step(self, number: int) -> None:
        self._step.close()
        profile, trace = self.plan.profile, self.plan.trace
        if number == trace.stop and self._observer is not None:
            self._stop_observer()
            self._folder.keep(EXECUTION_TRACE, trace)
        if number >= profile.start - 1 and not self._prepared:
            self._profiler = _new_profiler(self._stacks)
            self._profiler.prepare_trace()
            self._prepared = True
        if trace and number == trace.start:
            with or_warn("the profile is recorded without an execution trace"):
                self._register_observer()
        if number == profile.start:
            self._start_profiler()
        if self._observer is not None and number == trace.start:
            self._observer.start()
        if number in profile or number in trace:
            self._step.enter_context(torch.profiler.record_function(f"ProfilerStep#{number}"))

    def save(self, now: int) -> None:
        """Keeps the files, of which the steps before `now` are whole."""
        steps = range(self.plan.profile.start, now)
        is_tracing = self._observer is not None
        self._step.close()
        # The profiler would do so anyway.
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        if self._start_time is not None:
            self.mean_step_us = 1e6 * (time.perf_counter() - self._start_time) / max(len(steps), 1)
        with or_warn("calls in flight have no time"):
            self._drain()
        self._stop()
        export_profile(self._profiler, str(self._folder.scratch(PROFILE)))
        # The profiler reports a failure to write only in its own log, so keeping checks the file.
        self._folder.keep(PROFILE, steps, traced=is_tracing or self.met_other_trace)
        if is_tracing:
            self._folder.keep(EXECUTION_TRACE, steps)
        self._profiler = None

    def close(self) -> None:
        with or_warn("the recorders could not be stopped"):
            self._stop()

    def _start_profiler(self) -> None:
        self._profiler.start_trace()
        self._start_time = time.perf_counter()
        self._marks.enter_context(marking_streams())
        # Older releases leave it out, and then ranks that share a clock are not known to.
        with or_warn("the host's name is not recorded"):
            self._profiler.add_metadata("host_name", socket.gethostname())

    def _register_observer(self) -> None:
        file = self._folder.scratch(EXECUTION_TRACE)
        file.unlink(missing_ok=True)
        observer = torch.profiler.ExecutionTraceObserver()
        observer.register_callback(str(file))
        if file.exists():
            self._observer = observer
            _observers.add(observer)
            return
        # PyTorch has handed us the job's own, which this object would end on deletion.
        observer._registered = False
        self.met_other_trace = True
        warn("only the profile is recorded: another execution trace is being recorded")

    def _stop_observer(self) -> None:
        observer, self._observer = self._observer, None
        if observer is not None:
            observer.unregister_callback()

    def _stop(self) -> None:
        # These run last to first, and each runs even if an earlier one fails.
        with contextlib.ExitStack() as stops:
            stops.callback(self._marks.close)
            stops.callback(self._stop_observer)
            if self._prepared:
                stops.callback(self._profiler.stop_trace)
                if self._start_time is None:
                    # Nothing else releases a profiler that has been set up.
                    stops.callback(self._profiler.start_trace)
            if self._observer is not None:
                stops.callback(self._observer.stop)
            stops.callback(self._step.close)
            self._prepared = False
