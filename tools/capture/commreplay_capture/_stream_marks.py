"""Says which event and stream each wait between streams is for, as annotations.

    ## comm:stream op=record event=5 stream=2 ##   around the call to CUDA, as are the next three
    ## comm:stream op=wait event=5 stream=1 ##
    ## comm:stream op=sync event=5 ##              the host waits for an event, or for a stream
    ## comm:stream op=name stream=2 ##             the stream waits for itself
    ## comm:stream op=call stream=1 ##             inside a c10d operator: the current stream

From CUDA 12.9, many releases of the profiler no longer say this. They still name the stream that
waits, but by a number that PyTorch does not know. So each stream waits for itself once, which
orders nothing and shows that number.

`torch.Event` and `torch.Stream` are C types that cannot be patched. A wait for an event of that
type is marked only if a `torch.cuda.Stream` has recorded it.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._log import or_warn, warn

_active: _StreamMarker | None = None


class _ThreadState(threading.local):
    # The methods of streams and events call each other.
    inside_mark = False


class _StreamMarker:
    def __init__(self, cuda: Any) -> None:
        # Whatever is private is looked up here, so that its absence shows before any call.
        self._enter = torch.autograd._record_function_with_args_enter
        self._exit = torch.autograd._record_function_with_args_exit
        self._is_compiling = torch.compiler.is_compiling
        self._cuda = cuda
        self._numbers = itertools.count(1)
        self._streams: dict[tuple[int, int], int] = {}
        self._foreign_events: set[int] = set()
        self._thread = _ThreadState()
        self._failed = False

    def marked(
        self, method: Callable[..., Any], op: str, arguments: Callable[..., tuple[Any, Any]]
    ) -> Callable[..., Any]:
        """`arguments` takes those of `method`, and gives the event and the stream."""

        @functools.wraps(method)
        def marked_method(*args: Any, **kwargs: Any) -> Any:
            if self._is_compiling() or self._thread.inside_mark:
                return method(*args, **kwargs)
            with self.mark(op, lambda: arguments(*args, **kwargs)):
                return method(*args, **kwargs)

        return marked_method

    @contextlib.contextmanager
    def mark(self, op: str, arguments: Callable[[], tuple[Any, Any]]) -> Iterator[None]:
        handle = None
        with self._guard():
            self._thread.inside_mark = True
            facts = None if self._failed else self._facts(op, *arguments())
            if facts is not None:
                handle = self._enter(f"## comm:stream op={op} {facts}##")
        self._thread.inside_mark = handle is not None
        try:
            yield
        finally:
            self._thread.inside_mark = False
            if handle is not None:
                with self._guard():
                    self._exit(handle)

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failed = True
            warn(f"later waits between streams are not marked ({type(error).__name__}: {error})")

    def _facts(self, op: str, event: Any, stream: Any) -> str | None:
        # The stream makes an event, and calls its `record`.
        if op == "record" and event is None:
            return None
        facts = ""
        if event is not None and not isinstance(event, self._cuda.Event) and op == "record":
            self._foreign_events.add(id(event))
        if isinstance(event, self._cuda.Event) or id(event) in self._foreign_events:
            # A later event with this address is recorded before anything waits for it.
            facts += f"event={id(event)} "
        if op != "sync" or event is None:
            facts += f"stream={self._number_of(stream)} "
        return facts

    def _number_of(self, stream: Any) -> int:
        if stream is None:
            stream = self._cuda.current_stream()
        key = stream.device_index, stream.stream_id
        if key not in self._streams:
            self._streams[key] = next(self._numbers)
            handle = self._enter(f"## comm:stream op=name stream={self._streams[key]} ##")
            try:
                event = self._cuda.Event()
                event.record(stream)
                event.wait(stream)
            finally:
                self._exit(handle)
        return self._streams[key]


def mark_current_stream() -> None:
    """Call this inside a c10d operator. It does nothing unless streams are being marked."""
    marker = _active
    if marker is not None:
        with marker.mark("call", lambda: (None, None)):
            pass


def _patch(stack: contextlib.ExitStack, cuda: Any, marker: _StreamMarker) -> None:
    methods: list[tuple[type, str, str, Callable[..., tuple[Any, Any]]]] = [
        (cuda.Event, "record", "record", lambda self, stream=None: (self, stream)),
        (cuda.Event, "wait", "wait", lambda self, stream=None: (self, stream)),
        (cuda.Event, "synchronize", "sync", lambda self: (self, None)),
        (cuda.Stream, "record_event", "record", lambda self, event=None: (event, self)),
        (cuda.Stream, "wait_event", "wait", lambda self, event: (event, self)),
        (cuda.Stream, "synchronize", "sync", lambda self: (None, self)),
    ]
    for owner, name, op, arguments in methods:
        original = vars(owner)[name]
        setattr(owner, name, marker.marked(original, op, arguments))
        stack.callback(setattr, owner, name, original)


@contextlib.contextmanager
def marking_streams(cuda: Any = torch.cuda) -> Iterator[None]:
    """Enter it once the profiler has started. It never raises, and never initialises CUDA."""
    global _active
    with contextlib.ExitStack() as patches:
        with or_warn("waits between streams are not marked"), contextlib.ExitStack() as attempt:
            if cuda.is_initialized():
                marker = _StreamMarker(cuda)
                _patch(attempt, cuda, marker)
                patches.push(attempt.pop_all())
                _active = marker
        try:
            yield
        finally:
            _active = None
