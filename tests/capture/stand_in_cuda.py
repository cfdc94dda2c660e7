"""Stands in for CUDA's streams and events, in virtual milliseconds, to test the capture's clock."""

import types
from unittest import mock

import torch
from commreplay_capture import _clock


class Host:
    now = 0.0


class Stream:
    device = types.SimpleNamespace(index=0)
    busy_until = 0.0

    def launch(self, duration):
        self.busy_until = max(self.busy_until, Host.now) + duration


class Event:
    def __init__(self, enable_timing):
        assert enable_timing

    def record(self, stream):
        self.time = max(stream.busy_until, Host.now)

    def query(self):
        return self.time <= Host.now

    def synchronize(self):
        Host.now = max(Host.now, self.time)

    def elapsed_time(self, other):
        assert self.query() and other.query()
        return other.time - self.time


def time_steps(host_ms, main_ms, side_ms):
    """The timing of four steps before the host has waited for the device, and after."""
    Host.now = 0.0
    main, side = Stream(), Stream()
    stand_ins = {
        "Stream": Stream,
        "Event": Event,
        "is_initialized": lambda: True,
        "is_current_stream_capturing": lambda: False,
        "current_device": lambda: 0,
        "current_stream": lambda device: main,
        "default_stream": lambda device: main,
    }
    virtual_time = types.SimpleNamespace(perf_counter_ns=lambda: int(Host.now * 1e6))
    with mock.patch.multiple(torch.cuda, **stand_ins):  # noqa: SIM117
        with mock.patch.object(_clock, "time", virtual_time):
            clock = _clock.StepClock()
            clock.find_streams()
            for step in range(6):
                clock.read(step)
                main.launch(main_ms)
                side.launch(side_ms)
                Host.now += host_ms
            assert Host.now == 6 * host_ms
            early = clock.timing(range(1, 5), 1)
            clock.wait()
            return early, clock.timing(range(1, 5), 1)


def check_clock():
    early, timing = time_steps(host_ms=4, main_ms=10, side_ms=1)
    assert early.device_us == [10_000]
    assert (timing.host_us, timing.device_us) == ([4000] * 4, [10_000] * 4)
    assert time_steps(host_ms=4, main_ms=1, side_ms=7)[1].lengths == [7000] * 4
    assert time_steps(host_ms=4, main_ms=1, side_ms=2)[1].lengths == [4000] * 4

    def on_device(*lengths):
        return _clock.Timing(0, 1, list(lengths), list(lengths))

    assert on_device(10, 12, 11).is_better_than(on_device(11, 10))
    assert not on_device(13, 12, 13).is_better_than(on_device(11, 10))
    assert not on_device(10).is_better_than(on_device(11, 10))
