"""A recording that takes its steps from the job's optimizers, and needs no call from the job."""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path

import torch.distributed as dist

from ._log import or_warn, say, warn
from ._plan import Request, in_whole_cycles
from ._recording import Recording, giving_way_to_recordings
from ._steps import STEPS_TO_LEARN, Outcome, Steps
from ._updates import Updates

# Each may have started the recorders, which must not slow a job for ever.
_MAX_ATTEMPTS = 8
_ADVICE = "To say where the steps end, use commreplay_capture.record"
_CHANGING = f"nothing is recorded: the job keeps changing its optimizers. {_ADVICE}"


class AutomaticRecording(Recording):
    """Begins by itself once it knows the steps. Call `end` on the main thread."""

    def __init__(self, folder: Path, request: Request, cycle: int) -> None:
        # A step ends inside the optimizer's annotation. One that began in an execution trace must
        # not end in the next, so there must be no second plan.
        super().__init__(folder, in_whole_cycles(request, cycle), cycle)
        self._steps = Steps()
        self._attempts = 0
        self._restarts = 0
        self._is_over = False
        self._speaks = False
        self._has_announced = False
        self._updates = Updates(self)
        giving_way_to_recordings.append(
            lambda: self.lose_sight("the script began a recording of its own")
        )

    def see_update(self, kind: Hashable, is_new: bool) -> None:
        outcome = self._steps.see(kind, is_new, may_start_over=self._timed_later is None)
        if outcome is Outcome.STARTS_OVER:
            self._restarts += 1
            self._close()
            if self._attempts == _MAX_ATTEMPTS:
                self._stop()
                warn(_CHANGING)
        elif outcome is Outcome.ENDS_STEP:
            self._end_step()

    def lose_sight(self, reason: str) -> None:
        self._finish(reason, failed=False)

    def end(self, failed: bool) -> None:
        """For the end of the script."""
        reason = "the job failed" if failed else "the job ended"
        if self._steps.count == 0:
            reason += " before a torch.optim.Optimizer made an update on the script's main thread"
            reason += "" if failed else f". {_ADVICE}"
        self._finish(reason, failed)

    def _finish(self, reason: str, failed: bool) -> None:
        """Saves what there is, or says why there is nothing. It never raises."""
        if self._is_over:
            return
        self._stop()
        if self._steps.count < STEPS_TO_LEARN and self._restarts > _MAX_ATTEMPTS and not failed:
            warn(_CHANGING)
            return
        if self._steps.count < STEPS_TO_LEARN:
            where = f" in step 1, before step {self._request.skip}" if self._steps.count else ""
            warn(f"nothing is recorded: {reason}{where}")
            return
        with or_warn("the recording could not be ended"):
            self._end(reason, failed)
            self._announce()

    def _end_step(self) -> None:
        if self._steps.count == STEPS_TO_LEARN:
            self._attempts += 1
            # A line from each rank would bury the job's own output.
            self._speaks = dist.is_available() and dist.is_initialized() and dist.get_rank() == 0
            self._begin(STEPS_TO_LEARN)
        else:
            self.step()
        self._announce()
        if not self._active:
            self._stop()

    def _save(self) -> None:
        assert self._folder is not None and self._recorders is not None
        is_cut_short = self._step in self._recorders.plan.profile[1:]
        super()._save()
        # What follows the last update, such as an evaluation, would pass for a step.
        if is_cut_short:
            self._folder.unmark_step(self._step)

    def _announce(self) -> None:
        is_final = self._timed_later is not None or not self._active
        if not (self._speaks and self.files and is_final):
            return
        folder = self.files[0].parent
        if not self._active:
            say(f"the recording in {folder} is finished")
        elif not self._has_announced and self._timed_later is not None:
            self._has_announced = True
            say(
                f"the profile is written to {folder}. "
                f"The job is timed until it has made {self._timed_later.stop} steps"
            )

    def _stop(self) -> None:
        self._is_over = True
        self._updates.stop()
