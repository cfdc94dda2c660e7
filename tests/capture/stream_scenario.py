"""Runs torch.cuda's own Stream and Event code under the marks, on stand-ins for their C bases.

Prints the marks that the profiler saw, with the calls to the stand-ins inside them.
"""

import importlib
import json
import re
import sys
import tempfile
import types

import torch
from commreplay_capture._stream_marks import mark_current_stream, marking_streams


def call(name):
    with torch.profiler.record_function(f"cuda {name}"):
        pass


class StreamBase:
    device_index = 0

    def __new__(cls, priority, stream_id):
        stream = super().__new__(cls)
        stream.stream_id = stream_id
        return stream

    def synchronize(self):
        call(f"sync {self.stream_id}")


class EventBase:
    def __new__(cls, **options):
        return super().__new__(cls)

    def record(self, stream):
        call(f"record {stream.stream_id}")

    def wait(self, stream):
        call(f"wait {stream.stream_id}")

    def synchronize(self):
        raise RuntimeError("the job's own error")


def stand_in_for_cuda():
    torch._C._CudaStreamBase, torch._C._CudaEventBase = StreamBase, EventBase
    torch.backends.cuda.is_built = lambda: True
    streams = importlib.reload(torch.cuda.streams)
    main = streams.Stream(stream_id=0)
    torch.cuda.current_stream = lambda: main
    return types.SimpleNamespace(
        Stream=streams.Stream,
        Event=streams.Event,
        current_stream=lambda: main,
        is_initialized=lambda: True,
    )


def job(cuda):
    main, side = cuda.current_stream(), cuda.Stream(stream_id=35)
    side.wait_stream(main)
    event = cuda.Event()
    assert side.record_event(event) is event
    event.wait()
    foreign = EventBase()
    main.wait_event(event=foreign)
    mark_current_stream()
    side.synchronize()
    try:
        event.synchronize()
    except RuntimeError:
        call("raised")
    # A stream that the marks cannot describe.
    event.record(types.SimpleNamespace(stream_id=9))
    event.wait(main)


def main():
    with marking_streams():
        mark_current_stream()
    assert not torch.cuda.is_initialized()
    cuda = stand_in_for_cuda()
    methods = dict(vars(cuda.Event)), dict(vars(cuda.Stream))
    with torch.profiler.profile() as profiler, marking_streams(cuda):
        job(cuda)
    assert methods == (dict(vars(cuda.Event)), dict(vars(cuda.Stream)))
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/profile.json")
        with open(f"{folder}/profile.json") as file:
            events = [
                each
                for each in json.load(file)["traceEvents"]
                if each.get("cat") == "user_annotation"
            ]
    lines, end = [], 0
    for event in sorted(events, key=lambda each: each["ts"]):
        name = re.sub(r"event=\d+", "event", event["name"]).strip("# ").removeprefix("comm:stream ")
        if event["ts"] < end:
            lines[-1] += f", {name}"
        else:
            lines.append(name)
            end = event["ts"] + event["dur"]
    json.dump(lines, sys.stdout)


main()
