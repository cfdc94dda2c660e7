"""Finds how many steps make one cycle of gradient accumulation, by watching this rank alone."""

from __future__ import annotations

import collections
import contextlib
import gc
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch.optim.optimizer import register_optimizer_step_post_hook

# How many of the latest cycles their length is judged from.
_REMEMBERED = 16


def _gaps(steps: collections.deque[int]) -> list[int]:
    return [later - earlier for earlier, later in zip(steps, list(steps)[1:])]


def _calls_so_far() -> int | None:
    """On the default group."""
    try:
        world: Any = dist.group.WORLD
        return int(world._get_sequence_number_for_group())
    except Exception:
        return None


class Cycle:
    """A cycle ends with a step in which an optimizer updates the model, as all ranks do together.

    A job without an optimizer shows its cycle if it uses the default group at fixed intervals.
    """

    def __init__(self, given: int | None) -> None:
        self._given = given
        self._steps = 0
        self._updated = False
        self._calls: int | None = None
        self._has_optimizer: bool | None = None
        self._steps_with_update: collections.deque[int] = collections.deque(maxlen=_REMEMBERED)
        self._steps_with_calls = collections.deque([-1], maxlen=_REMEMBERED)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self._calls = _calls_so_far()
        with register_optimizer_step_post_hook(self._see_update):
            yield

    def _see_update(self, *_: object) -> None:
        # Not a count, which torch.compile would compile the optimizer again for.
        self._updated = True

    def end_step(self) -> None:
        if self._updated:
            self._steps_with_update.append(self._steps)
        elif not self._steps_with_update:
            calls = _calls_so_far()
            if calls != self._calls:
                self._steps_with_calls.append(self._steps)
            self._calls = calls
        self._updated = False
        self._steps += 1

    @property
    def length(self) -> int:
        """The best estimate so far."""
        if self._given is not None:
            return self._given
        if self._steps_with_update:
            # A loss scaler skips some updates, and an epoch may end in a short cycle.
            gaps = _gaps(self._steps_with_update) or [self._steps_with_update[0] + 1]
            counts = collections.Counter(gaps)
            return min(counts, key=lambda gap: (-counts[gap], gap))
        gaps = _gaps(self._steps_with_calls)
        is_regular = len(set(gaps)) == 1 and self._steps - self._steps_with_calls[-1] <= gaps[0]
        return gaps[0] if is_regular else 1

    def is_known(self) -> bool:
        """False while the job is in a cycle that is longer than any seen."""
        if self._given is not None or len(self._steps_with_update) > 1:
            return True
        if self._steps_with_update:
            return self._steps - self._steps_with_update[0] <= self.length
        if self._has_optimizer is None:
            kinds = set(map(type, gc.get_objects()))
            self._has_optimizer = any(issubclass(kind, torch.optim.Optimizer) for kind in kinds)
        return not self._has_optimizer

    def first_start(self, step: int) -> int:
        """The first step, from `step` on, that begins a cycle."""
        ends = self._steps_with_update
        known_start = ends[-1] + 1 if ends and self._given is None else 0
        return step + (known_start - step) % self.length
