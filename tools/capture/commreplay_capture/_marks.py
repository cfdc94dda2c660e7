"""Adds what PyTorch's traces lack, as annotations that both recorders see.

    ## comm:issue id=7 group=1 rank=0 size=2 async=0 op=max ##    inside the c10d operator
    ## comm:issue id=9 group=1 rank=0 size=2 batch=8 ##           a send or receive; 0 is no batch
    ## comm:issue id=8 group=1 rank=0 size=2 in=3,5 out=3,4 ##    the members' shares
    ## comm:wait id=7 ##                                          around Work.wait()

The facts are in the name because a profile drops an annotation's text arguments.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType
from typing import Any
from urllib.parse import quote

import torch
import torch.distributed as dist

from ._log import warn
from ._rivals import patched
from ._stream_marks import mark_current_stream

Facts = dict[str, object]

# How far up the stack the function of torch.distributed that made a call may be.
_CALLER_DEPTH = 14
# A call that takes longer may be waiting for this very rank to go on.
_MAX_DRAIN_SECONDS = 3


@dataclasses.dataclass
class _Block:
    """Calls that the back end issues together, and for which it returns one piece of work."""

    calls: list[int] = dataclasses.field(default_factory=list)
    batch: int = 0


class _ThreadState(threading.local):
    def __init__(self) -> None:
        # Kept alive so that the Python caller is handed this very object, whose id is known.
        self.latest_work: object = None
        self.open_blocks: dict[str, _Block] = {}
        self.functional_batch: _Block | None = None
        self.batch = 0
        self.batch_frame = 0
        self.batch_remaining = 0


class Marker:
    """Writes the marks. Tell it of each call with `issue`, and then with `returned`."""

    def __init__(self) -> None:
        # Whatever is private is looked up here, so that its absence shows before any call.
        self._enter = torch.autograd._record_function_with_args_enter
        self._exit = torch.autograd._record_function_with_args_exit
        self._ids = itertools.count(1)
        self._calls_of_work: weakref.WeakKeyDictionary[Any, list[int]] = weakref.WeakKeyDictionary()
        self._thread = _ThreadState()
        self._in_flight: dict[int, Any] = {}
        self._failed = False
        self._exit(self._enter("## comm:probe ##"))

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """For whatever runs inside one of the job's calls."""
        try:
            yield
        except Exception as error:
            if not self._failed:
                warn(f"some calls lack their group or wait ({type(error).__name__}: {error})")
            self._failed = True

    def issue(self, group: str, facts: Facts, is_message: bool) -> int:
        """Marks a call, and returns its id. `group` comes from `describe_group`."""
        call = next(self._ids)
        block = self._thread.open_blocks.get(group, self._thread.functional_batch)
        if is_message:
            facts = {**facts, "batch": self._batch_of(call, block)}
        # The first member of a batch stands for the others.
        if block is not None and (not is_message or block.batch == call):
            block.calls.append(call)
        text = "".join(f"{key}={value} " for key, value in facts.items())
        # Closed before the call: gloo's threads would confuse the parents of later nodes.
        self._exit(self._enter(f"## comm:issue id={call} {group} {text}##"))
        mark_current_stream()
        return call

    def returned(self, call: int, work: Any, is_host_collective: bool) -> None:
        self._thread.latest_work = work
        if work is None:
            return
        self._calls_of_work[work] = [call]
        # Asking NCCL's work would add event queries to the profile.
        if is_host_collective:
            self._has_work_in_flight()
            self._in_flight[call] = work

    @contextlib.contextmanager
    def as_one_batch(self) -> Iterator[None]:
        self._thread.functional_batch = _Block()
        try:
            yield
        finally:
            self._thread.functional_batch = None

    @contextlib.contextmanager
    def marking_waits(self) -> Iterator[None]:
        """No release has hooks for waits, or for the ends of a block of coalesced calls."""
        methods = [
            (dist.Work, "wait", self._wait),
            (dist.ProcessGroup, "_start_coalescing", self._start_block),
            (dist.ProcessGroup, "_end_coalescing", self._end_block),
        ]
        with contextlib.ExitStack() as patches:
            for owner, name, wrapper in methods:
                patches.enter_context(patched(owner, name, _wrapped(getattr(owner, name), wrapper)))
            yield

    def drain(self) -> None:
        """Waits for gloo's collectives, for a while.

        One that ends after the profiler has no time, and in older releases writes to freed memory.
        """
        deadline = time.monotonic() + _MAX_DRAIN_SECONDS
        while self._has_work_in_flight() and time.monotonic() < deadline:
            time.sleep(0.001)

    def _wait(self, work: Any, wait: Callable[[], Any]) -> Any:
        calls = self._calls_of_work.get(work, [])
        handles = [self._enter(f"## comm:wait id={call} ##") for call in calls]
        try:
            return wait()
        finally:
            for handle in reversed(handles):
                self._exit(handle)
            # Some of gloo's work, such as a reduce-scatter's, never says that it is complete.
            for call in calls:
                self._in_flight.pop(call, None)

    def _start_block(self, group: Any, start: Callable[[], Any]) -> Any:
        result = start()
        with self.guard():
            self._thread.open_blocks[describe_group(group)] = _Block()
        return result

    def _end_block(self, group: Any, end: Callable[[], Any]) -> Any:
        block = None
        with self.guard():
            block = self._thread.open_blocks.pop(describe_group(group), None)
        work = end()
        if block is not None and work is not None:
            with self.guard():
                self._calls_of_work[work] = block.calls
        return work

    def _has_work_in_flight(self) -> bool:
        for call, work in list(self._in_flight.items()):
            if work.is_completed():
                self._in_flight.pop(call, None)
        return bool(self._in_flight)

    def _batch_of(self, call: int, block: _Block | None) -> int:
        """The id of the first call in this one's batch, or 0."""
        if block is not None:
            block.batch = block.batch or call
            return block.batch
        # Gloo has no blocks, and patching the function would miss a job that imported it by name.
        frame = caller(lambda code: code.co_name == "batch_isend_irecv")
        if frame is None:
            return 0
        thread = self._thread
        if thread.batch_remaining == 0 or thread.batch_frame != id(frame):
            thread.batch, thread.batch_frame = call, id(frame)
            thread.batch_remaining = len(frame.f_locals[frame.f_code.co_varnames[0]])
        thread.batch_remaining -= 1
        return thread.batch


def describe_group(group: Any) -> str:
    return f"group={quote(group.group_name, safe='')} rank={group.rank()} size={group.size()}"


@functools.cache
def enum_name(kind: Any, value: int) -> str:
    """Cached, because an enum from C++ searches all its members for the name."""
    return str(kind(value).name).lower()


def listed(counts: Iterable[int]) -> str:
    return ",".join(map(str, counts))


def tensor_facts(operator: str, inputs: list[Any], outputs: list[Any]) -> Facts:
    """A profile leaves out long and nested lists, and the execution trace is of other steps."""
    if operator in ("scatter", "send", "recv"):
        # A profile has no type off the root of gloo's scatter, and one for a whole batch on NCCL.
        return {"type": str((outputs or inputs)[0].dtype).removeprefix("torch.")}
    if operator == "alltoall":
        return {"in": listed(_sizes(inputs)), "out": listed(_sizes(outputs))}
    if operator in ("allgather", "reduce_scatter"):
        side, tensors = ("out", outputs) if operator == "allgather" else ("in", inputs)
        sizes = _sizes(tensors)
        return {side: listed(sizes)} if len(set(sizes)) > 1 else {}
    return {}


def _sizes(tensors: list[Any]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def caller(fits: Callable[[CodeType], bool]) -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_CALLER_DEPTH):
        if frame is None or fits(frame.f_code):
            return frame
        frame = frame.f_back
    return None


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hides `function` from torch.compile, if the job has loaded that."""
    if "torch._dynamo" not in sys.modules:
        return function
    hidden: Callable[..., Any] = torch.compiler.disable(function)
    return hidden


def _wrapped(
    method: Callable[..., Any], wrapper: Callable[[Any, Callable[[], Any]], Any]
) -> Callable[..., Any]:
    def wrapped_method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return wrapper(self, lambda: method(self, *args, **kwargs))

    return uncompiled(wrapped_method)
