"""Decides which of a rank's updates end its training steps."""

from __future__ import annotations

import collections
import enum
from collections.abc import Hashable

# Only the end of the second step shows that the first had no more updates to come.
STEPS_TO_LEARN = 2
# After this many updates of one kind in a step, the kind that should end it is taken to be gone.
_PATIENCE = 32


class Outcome(enum.Enum):
    WITHIN_STEP = enum.auto()
    ENDS_STEP = enum.auto()
    # The steps so far were not the job's, and this update ends step 0.
    STARTS_OVER = enum.auto()


class Steps:
    """A step ends with the kind of update that was the last to appear.

    That is the last of several optimizers, the outermost of nested ones, and the rarest where one
    updates more often than another. So ranks count alike even if they have different optimizers.
    """

    def __init__(self) -> None:
        self.count = 0
        self._closing: Hashable = None
        self._within_step: collections.Counter[Hashable] = collections.Counter()

    def see(self, kind: Hashable, is_new: bool, may_start_over: bool) -> Outcome:
        if kind == self._closing:
            self.count += 1
            self._within_step.clear()
            return Outcome.ENDS_STEP
        if not may_start_over:
            return Outcome.WITHIN_STEP
        self._within_step[kind] += 1
        if not is_new and self._within_step[kind] <= _PATIENCE:
            return Outcome.WITHIN_STEP
        self.count, self._closing = 1, kind
        self._within_step.clear()
        return Outcome.STARTS_OVER
