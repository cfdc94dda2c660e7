"""Times steps on the host and on the device, without making either wait for the other."""

from __future__ import annotations

import gc
import time
from dataclasses import dataclass
from typing import Any

import torch

from ._log import or_warn


@dataclass(frozen=True)
class Timing:
    """The lengths of consecutive steps, which make whole cycles."""

    first_step: int
    cycle: int
    host_us: list[float]
    # Empty for a job without a GPU.
    device_us: list[float]

    @property
    def lengths(self) -> list[float]:
        return self.device_us or self.host_us

    def is_better_than(self, earlier: Timing) -> bool:
        """This one was taken after the profile, and `earlier` before it."""
        if len(self.lengths) < max(len(earlier.lengths), 1):
            return False
        # CUPTI can go on slowing launches after the profiler has stopped.
        before, after = earlier._device_cycles(), self._device_cycles()
        return len(before) < 2 or max(before) >= min(after, default=0)

    def _device_cycles(self) -> list[float]:
        starts = range(0, len(self.device_us), self.cycle)
        return [sum(self.device_us[start : start + self.cycle]) for start in starts]

    def without_warm_up(self, longest_step_us: float) -> Timing:
        """Drops the cycles at the start whose mean step is longer than that."""
        first = 0
        while sum(self.lengths[first : first + self.cycle]) > self.cycle * longest_step_us:
            first += self.cycle
        return Timing(
            self.first_step + first, self.cycle, self.host_us[first:], self.device_us[first:]
        )


@dataclass(frozen=True)
class _Reading:
    host_ns: int
    # One for each stream.
    events: list[Any]


class StepClock:
    """Takes a reading at the start of a step, which is the end of the one before.

    An event passes once its stream has done all that was launched on it, and never before the host
    records it. So the last of a reading's events marks the end of the step's host and device work.
    """

    def __init__(self) -> None:
        self._readings: dict[int, _Reading] = {}
        self._streams: set[Any] = set()
        self._device: int | None = None

    def find_streams(self) -> None:
        """PyTorch has no list of the streams in use. This is slow, so no timed step may be near."""
        if not torch.cuda.is_initialized():
            return
        self._device = torch.cuda.current_device()
        self._streams = {torch.cuda.default_stream(self._device)}
        # Not subclasses: the owner of an external stream may destroy it.
        streams = [item for item in gc.get_objects() if type(item) is torch.cuda.Stream]
        self._streams.update(stream for stream in streams if stream.device.index == self._device)

    def read(self, step: int) -> None:
        if torch.autograd._profiler_enabled():
            return
        events = []
        if torch.cuda.is_initialized():
            # An event would become part of the graph.
            if torch.cuda.is_current_stream_capturing():
                return
            for stream in {torch.cuda.current_stream(self._device), *self._streams}:
                events.append(torch.cuda.Event(enable_timing=True))
                events[-1].record(stream)
        self._readings[step] = _Reading(time.perf_counter_ns(), events)

    def has_passed(self, step: int) -> bool:
        """Whether the device has reached the reading too."""
        reading = self._readings.get(step)
        return reading is None or all(event.query() for event in reading.events)

    def wait(self) -> None:
        """For the end of the job's loop, when there is no step left to change."""
        if self._readings:
            for event in self._readings[max(self._readings)].events:
                event.synchronize()

    def timing(self, steps: range, cycle: int) -> Timing:
        """The whole cycles at the start of `steps` that have ended."""
        host_us: list[float] = []
        device_us: list[float] = []
        with or_warn("the job's own step is not measured"):
            host_us, device_us = self._lengths(steps)
        count = len(host_us) // cycle * cycle
        return Timing(steps.start, cycle, host_us[:count], device_us[:count])

    def _lengths(self, steps: range) -> tuple[list[float], list[float]]:
        readings: list[_Reading] = []
        for step in range(steps.start, steps.stop + 1):
            if step not in self._readings or not self.has_passed(step):
                break
            readings.append(self._readings[step])
        host = [reading.host_ns / 1000 for reading in readings]
        device = []
        if readings and all(reading.events for reading in readings):
            origin = readings[0].events[0]
            device = [1000 * max(map(origin.elapsed_time, r.events)) for r in readings]
        return _differences(host), _differences(device)


def _differences(times: list[float]) -> list[float]:
    return [round(max(end - start, 0), 1) for start, end in zip(times, times[1:])]
