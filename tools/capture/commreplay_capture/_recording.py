"""Takes a rank through a recording: it times steps, records others, and times some more."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import os
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from . import _plan
from ._clock import StepClock, Timing
from ._cycle import Cycle
from ._folder import Folder
from ._log import or_warn, warn
from ._recorders import Recorders
from ._rivals import yielding_to_other_profilers

# One for the steps asked for, one for whole cycles, and one in case those were misjudged.
_MAX_PLANS = 3
# How many steps to wait for an optimizer that may never be used.
_MAX_CYCLE = 1024
# Recorders only slow a step, so one that is this much longer without them was still warming up.
_WARM_UP_FACTOR = 1.25

# Called before the job enters a recording of its own.
giving_way_to_recordings: list[Callable[[], None]] = []


class Recording:
    """A recording in progress. `record` makes one."""

    def __init__(self, folder: Path, request: _plan.Request, cycle: int | None) -> None:
        self.files: list[Path] = []
        """This rank's files, once they are written. It stays empty if recording failed."""
        self._path = folder
        self._request = request
        self._given_cycle = cycle
        self._active = False
        self._reset()

    def _reset(self) -> None:
        self._step = 0
        self._cycle = Cycle(self._given_cycle)
        self._clock = StepClock()
        self._patches = contextlib.ExitStack()
        self._folder: Folder | None = None
        self._recorders: Recorders | None = None
        self._phase: Callable[[], None] = self._skip
        self._saved: list[Recorders] = []
        self._profiled = range(0)
        self._first_recorded = 0
        self._timed_cycle = 1
        self._timed_later: range | None = None
        self._timed_earlier: Timing | None = None

    @property
    def done(self) -> bool:
        """Whether further steps would add nothing. Unless one fails, all ranks agree on this."""
        timed = self._timed_later
        return not self._active or (timed is not None and self._step >= timed.stop)

    def __enter__(self) -> Recording:
        for make_way in giving_way_to_recordings:
            make_way()
        self._begin(0)
        return self

    def _begin(self, step: int) -> None:
        self._reset()
        self._step = step
        self._active = True
        with or_warn("starting another profiler during this recording will not be noticed"):
            self._patches.enter_context(yielding_to_other_profilers(self._yield))
        if self._given_cycle is None:
            with or_warn("gradient accumulation will not be noticed"):
                self._patches.enter_context(self._cycle.watching())
        if step > 0:
            self._guard(self._clock.find_streams)
        self._guard(self._phase)

    def step(self) -> None:
        """Call this after each training step, on the thread that entered the context."""
        self._step += 1
        self._guard(self._cycle.end_step)
        self._guard(self._phase)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # A single step may be the whole body, with no call of step().
        if error is None and self._step == 0 and self._request.skip + self._request.steps == 1:
            self._cycle = Cycle(1)
            self.step()
        failed = error is not None
        self._end("the job failed" if failed else "the job left the context", failed)

    def _end(self, reason: str, failed: bool) -> None:
        if not failed and self._timed_later is not None:
            self._guard(self._clock.wait)
        self._guard(lambda: self._cut_short(reason, failed))

    def _yield(self, profiler: object) -> None:
        if self._recorders is None or not self._recorders.owns(profiler):
            self._guard(lambda: self._cut_short("another profiler started", failed=False))

    def _guard(self, action: Callable[[], None]) -> None:
        if not self._active:
            return
        succeeded = False
        is_published = self._timed_later is not None
        try:
            with or_warn("no more steps are timed" if is_published else "nothing is recorded"):
                action()
                succeeded = True
        finally:
            if not succeeded:
                self._close()

    # Each of the next four is a phase, and runs at the start of each of its steps.

    def _skip(self) -> None:
        cycle = self._cycle.length
        plan = _plan.first_plan(self._request, cycle, self._step)
        timed = _plan.timed_before(self._request, cycle, plan.start)
        if timed and self._step == timed.start - 1:
            self._clock.find_streams()
        if timed and self._step >= timed.start:
            self._clock.read(self._step)
        if self._step >= plan.start:
            self._first_recorded = self._step
            self._folder = Folder(self._path)
            self._start(plan)

    def _record(self) -> None:
        assert self._recorders is not None
        plan = self._recorders.plan
        if self._step < plan.profile.stop:
            self._recorders.begin_step(self._step)
            return
        self._save()
        cycle = self._cycle
        is_final = _plan.is_final(plan, self._request, cycle.length, cycle.first_start(self._step))
        if (is_final and cycle.is_known()) or len(self._saved) == _MAX_PLANS:
            self._publish_and_time()
        else:
            assert self._folder is not None
            # The job may never update its model, or may expect its files now.
            if not self._folder.has_earlier_recording:
                self.files = self._folder.publish(None, cycle.length, aside=False)
            self._phase = self._await_cycle
            self._phase()

    def _await_cycle(self) -> None:
        cycle = self._cycle
        if cycle.is_known() and cycle.first_start(self._step) == self._step:
            self._start(_plan.later_plan(self._request, cycle.length, self._step))
        elif self._step >= self._profiled.stop + _MAX_CYCLE:
            self._publish_and_time()

    def _time(self) -> None:
        assert self._timed_later is not None
        end = self._timed_later.stop
        if self._step <= end:
            self._clock.read(self._step)
        if self._step >= end and self._clock.has_passed(end):
            self._finish_timing()

    def _start(self, plan: _plan.Plan) -> None:
        assert self._folder is not None
        self._recorders = Recorders(self._folder, plan, self._request.stacks)
        self._phase = self._record
        self._phase()

    def _save(self) -> None:
        assert self._recorders is not None
        self._recorders.save(self._step)
        self._profiled = range(self._recorders.plan.profile.start, self._step)
        self._saved.append(self._recorders)
        self._recorders = None

    def _publish(self, aside: bool = False) -> bool:
        """With the steps that were timed so far. Returns whether any steps are worth timing."""
        assert self._folder is not None
        cycle = self._timed_cycle = self._cycle.length
        # Otherwise the mean of the profile's steps is not that of the job's.
        is_whole = len(self._profiled) > 0 and len(self._profiled) % cycle == 0
        can_time = is_whole and not any(saved.met_other_trace for saved in self._saved)
        steps = _plan.timed_before(self._request, cycle, self._first_recorded)
        timing = self._clock.timing(steps if can_time else range(0), cycle)
        timing = timing.without_warm_up(_WARM_UP_FACTOR * self._saved[-1].mean_step_us)
        self._timed_earlier = timing
        self.files = self._folder.publish(
            dataclasses.asdict(timing) if timing.lengths else None, cycle, aside
        )
        self._folder.close()
        return can_time and len(steps) < _plan.timed_length(cycle)

    def _publish_and_time(self) -> None:
        if not self._publish():
            self._close()
            return
        self._timed_later = _plan.timed_after(self._timed_cycle, self._step)
        # What the recorders allocated would bring on a full collection in a timed step.
        if gc.isenabled():
            gc.collect()
        self._clock.find_streams()
        self._phase = self._time

    def _finish_timing(self) -> None:
        assert self._folder and self._timed_earlier and self._timed_later is not None
        later = self._clock.timing(self._timed_later, self._timed_cycle)
        if later.is_better_than(self._timed_earlier):
            self._folder.replace_timing(dataclasses.asdict(later))
        self._close()

    def _cut_short(self, reason: str, failed: bool) -> None:
        if self._timed_later is not None:
            self._finish_timing()
            return
        profile = self._recorders.plan.profile if self._recorders else range(0)
        done = self._step - profile.start if self._step in profile else None
        if self._saved:
            self._settle_for_less(reason, done, failed)
        elif done is None:
            first = profile.start or self._request.skip
            warn(f"nothing is recorded: {reason} in step {self._step}, before step {first}")
        else:
            warn(f"the recording ends after {done} of {len(profile)} steps: {reason}")
            self._save()
            self._publish_cut_short(is_useless=failed or (done == 0 and profile.start > 0))
        self._close()

    def _publish_cut_short(self, is_useless: bool) -> None:
        aside = is_useless and self._folder is not None and self._folder.has_earlier_recording
        self._publish(aside)
        if aside:
            warn(f"the earlier recording is kept, and this one is in {self.files[0].parent}")

    def _settle_for_less(self, reason: str, steps_in_new_profile: int | None, failed: bool) -> None:
        """The job ends before a profile of enough cycles has replaced the first."""
        cycle = self._cycle.length
        if steps_in_new_profile and steps_in_new_profile % cycle == 0:
            self._save()
        elif self._recorders is not None:
            self._recorders.close()
        if cycle > 1:
            warn(
                f"the job accumulates gradients over {cycle} steps, and needs more of them for a "
                f"full recording: {reason} in step {self._step}. The profile has "
                f"{len(self._profiled)} steps; let the job run for longer"
            )
        self._publish_cut_short(is_useless=failed or len(self._profiled) % cycle != 0)

    def _close(self) -> None:
        self._active = False
        self._patches.close()
        if self._recorders is not None:
            self._recorders.close()
            self._recorders = None
        if self._folder is not None:
            self._folder.close()
        # Frees its CUDA events.
        self._clock = StepClock()


def record(
    folder: str | os.PathLike[str],
    *,
    skip: int = _plan.Request.skip,
    steps: int = _plan.Request.steps,
    execution_trace: bool = True,
    cycle: int | None = None,
    stacks: bool = False,
) -> Recording:
    """Returns a context manager that records this rank. Enter it on every rank.

    It lets `skip` steps pass, profiles the next `steps`, and writes the files into `folder`. The
    execution trace is of the last skipped step. Steps before and after those are timed with no
    recorder running, until `done` is true. Whatever goes wrong is logged, and the job goes on.

    If the job accumulates gradients over several steps, whole cycles are recorded, which takes
    more steps. Their length is found from the optimizer's updates, unless `cycle` gives it.

    `execution_trace=False` records the profile alone. That does not show where a call's output is
    first used, nor which calls work in place.

    `stacks=True` also records Python's stacks, which give each call its module and source file.
    """
    if skip < 0 or steps < 1:
        raise ValueError(f"skip must be 0 or more and steps 1 or more, not {skip} and {steps}")
    if cycle is not None and cycle < 1:
        raise ValueError(f"cycle must be 1 or more, not {cycle}")
    request = _plan.Request(skip, steps, execution_trace, stacks)
    return Recording(Path(folder).absolute(), request, cycle)
