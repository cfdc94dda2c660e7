"""Adds what PyTorch's traces lack, as annotations that both recorders see.

    ## comm:issue id=7 group=1 rank=0 size=2 op=max ##    inside the c10d operator
    ## comm:issue id=9 group=1 rank=0 size=2 batch=8 ##   a send or receive; 0 is no batch
    ## comm:wait id=7 ##                                  around Work.wait()
    ## comm:issue id=8 group=1 rank=0 size=2 in=3,5 out=3,4 ##   the members' shares

The facts are in the name because a profile drops an annotation's text arguments. Each c10d
operator gets a Python kernel in front of its own, which also sees callers in C++, such as DDP.
All of this rests on private parts of PyTorch.
"""

from __future__ import annotations

import contextlib
import itertools
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any
from urllib.parse import quote

import torch
import torch.distributed as dist

from ._log import warn
from ._rivals import patched
from ._stream_marks import mark_current_stream

_POINT_TO_POINT = {"c10d::send", "c10d::recv_", "c10d::recv_any_source_"}
# How far up the stack the function of torch.distributed that led to a kernel may be.
_CALLER_DEPTH = 8
# A call that takes longer may be waiting for this very rank to go on.
_MAX_DRAIN_SECONDS = 3


class _ThreadState(threading.local):
    # Kept alive so that the Python caller is handed this very object, whose id is known.
    latest_work: object = None
    batch = 0
    batch_frame = 0
    batch_remaining = 0


class _Marker:
    def __init__(self) -> None:
        # Whatever is private is looked up here, so that its absence shows before any call.
        self._enter = torch.autograd._record_function_with_args_enter
        self._exit = torch.autograd._record_function_with_args_exit
        self._unbox_group = dist.ProcessGroup.unbox
        self._unbox_work = dist.Work.unbox
        self._reduce_ops: dict[int, str] = {
            int(op): name.lower() for name, op in dist.ReduceOp.RedOpType.__members__.items()
        }
        self._key = torch._C.DispatchKey.BackendSelect
        self._below_key = torch._C._dispatch_keyset_full_after(self._key)
        self._ids = itertools.count(1)
        self._id_of_work: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._thread = _ThreadState()
        self._in_flight: dict[int, Any] = {}
        self._failed = False
        self._exit(self._enter("## comm:probe ##"))

    def intercept(self, library: Any, op: Any) -> None:
        """Puts a kernel that marks the call in front of `op`."""
        positions = {argument.name: i for i, argument in enumerate(op._schema.arguments)}
        name = op._schema.name
        redispatch = op.redispatch

        def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
            call = next(self._ids)
            if "process_group" in positions:
                self._attempt(self._mark_issue, call, name, args, positions)
            result = redispatch(keys & self._below_key, *args, **kwargs)
            if "process_group" in positions:
                self._attempt(self._remember_work, call, result)
                if name not in _POINT_TO_POINT:
                    self._attempt(self._follow_host_work, call, keys)
            return result

        library.impl(op, _uncompiled(kernel), self._key.name, with_keyset=True)

    def marked(self, wait: Callable[..., Any]) -> Callable[..., Any]:
        def marked_wait(work: Any, *args: Any, **kwargs: Any) -> Any:
            call = self._id_of_work.get(work)
            if call is None:
                return wait(work, *args, **kwargs)
            handle = self._enter(f"## comm:wait id={call} ##")
            try:
                return wait(work, *args, **kwargs)
            finally:
                self._exit(handle)
                # Some of gloo's work, such as a reduce-scatter's, never says that it is complete.
                self._in_flight.pop(call, None)

        return _uncompiled(marked_wait)

    def drain(self) -> None:
        """Waits for gloo's collectives, for a while.

        One that ends after the profiler has no time, and in older releases writes to freed memory.
        """
        deadline = time.monotonic() + _MAX_DRAIN_SECONDS
        while self._has_work_in_flight() and time.monotonic() < deadline:
            time.sleep(0.001)

    def _has_work_in_flight(self) -> bool:
        for call, work in list(self._in_flight.items()):
            if work.is_completed():
                self._in_flight.pop(call, None)
        return bool(self._in_flight)

    def _follow_host_work(self, call: int, keys: Any) -> None:
        # Asking NCCL's work would add event queries to the profile.
        if self._thread.latest_work is not None and keys.has(torch._C.DispatchKey.CPU):
            self._has_work_in_flight()
            self._in_flight[call] = self._thread.latest_work

    def _attempt(self, action: Callable[..., None], *args: Any) -> None:
        try:
            action(*args)
        except Exception as error:
            if not self._failed:
                warn(f"some calls lack their group or wait ({type(error).__name__}: {error})")
            self._failed = True

    def _mark_issue(
        self, call: int, name: str, args: tuple[Any, ...], positions: dict[str, int]
    ) -> None:
        group = self._unbox_group(args[positions["process_group"]])
        group_name = quote(group.group_name, safe="")
        facts = f"id={call} group={group_name} rank={group.rank()} size={group.size()}"
        if "reduce_op" in positions:
            facts += f" op={self._name_of(args[positions['reduce_op']])}"
        for side, shares in _shares(name, args, positions).items():
            facts += f" {side}={','.join(map(str, shares))}"
        # In a profile of gloo, nothing else shows it off the root.
        if name == "c10d::scatter_":
            facts += f" type={str(args[0][0].dtype).removeprefix('torch.')}"
        if name in _POINT_TO_POINT:
            facts += f" batch={self._batch_of(call)}"
        # Closed before the call: gloo's threads would confuse the parents of later nodes.
        self._exit(self._enter(f"## comm:issue {facts} ##"))
        mark_current_stream()

    def _name_of(self, reduce_op: Any) -> str:
        if hasattr(reduce_op, "op"):
            return self._reduce_ops[reduce_op.op()]
        # Older releases hide it from a kernel, but a caller in Python has it as an argument.
        frame = _caller(lambda code: code.co_filename.endswith("distributed_c10d.py"))
        op = frame.f_locals.get("op") if frame is not None else None
        return str(getattr(getattr(op, "op", op), "name", "unknown")).lower()

    def _batch_of(self, call: int) -> int:
        """The id of the first call in this one's batch, or 0."""
        # Patching the function would miss a job that imported it by name.
        frame = _caller(lambda code: code.co_name == "batch_isend_irecv")
        if frame is None:
            return 0
        thread = self._thread
        if thread.batch_remaining == 0 or thread.batch_frame != id(frame):
            thread.batch, thread.batch_frame = call, id(frame)
            thread.batch_remaining = len(frame.f_locals[frame.f_code.co_varnames[0]])
        thread.batch_remaining -= 1
        return thread.batch

    def _remember_work(self, call: int, result: Any) -> None:
        boxed = result[-1] if isinstance(result, tuple) else result
        work = self._thread.latest_work = None if boxed is None else self._unbox_work(boxed)
        if work is not None:
            self._id_of_work[work] = call


def _shares(name: str, args: tuple[Any, ...], positions: dict[str, int]) -> dict[str, list[int]]:
    """A profile leaves out long and nested lists, and the execution trace is of other steps."""
    if name == "c10d::alltoall_base_":
        return {side: args[positions[f"{side}put_split_sizes"]] for side in ("in", "out")}
    if name == "c10d::alltoall_":
        return {side: _sizes(args[positions[f"{side}put_tensors"]]) for side in ("in", "out")}
    if side := {"c10d::allgather_": "out", "c10d::reduce_scatter_": "in"}.get(name):
        sizes = _sizes(args[positions[f"{side}put_tensors"]][0])
        return {side: sizes} if len(set(sizes)) > 1 else {}
    return {}


def _sizes(tensors: list[Any]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def _caller(fits: Callable[[CodeType], bool]) -> FrameType | None:
    frame: FrameType | None = sys._getframe(3)
    for _ in range(_CALLER_DEPTH):
        if frame is None or fits(frame.f_code):
            return frame
        frame = frame.f_back
    return None


def _uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hides `function` from torch.compile, if the job has loaded that."""
    if "torch._dynamo" not in sys.modules:
        return function
    hidden: Callable[..., Any] = torch.compiler.disable(function)
    return hidden


def _rehearse(marker: _Marker) -> None:
    """Intercepts an operator of our own, so that a change in PyTorch cannot fail a real call."""
    with torch.library._scoped_library("commreplay_capture", "DEF") as library:
        library.define("probe(Tensor[] tensors) -> int")
        library.impl("probe", len, "CPU")
        op = torch.ops.commreplay_capture.probe.default
        marker.intercept(library, op)
        if op([torch.empty(0, device="cpu")]) != 1:
            raise RuntimeError("an intercepted operator gave a wrong result")


@contextlib.contextmanager
def marking_calls() -> Iterator[Callable[[], None]]:
    """Marks every call and wait while it is entered. If entering fails, nothing is changed.

    It gives a function that waits for the calls in flight.
    """
    marker = _Marker()
    _rehearse(marker)
    with torch.library._scoped_library("c10d", "IMPL") as library:
        for name in torch._C._dispatch_get_all_op_names():
            namespace, _, full_name = name.partition("::")
            if namespace != "c10d":
                continue
            short_name, _, overload = full_name.partition(".")
            op = getattr(getattr(torch.ops.c10d, short_name), overload or "default")
            if any(argument.name == "process_group" for argument in op._schema.arguments):
                marker.intercept(library, op)
        with patched(dist.Work, "wait", marker.marked(dist.Work.wait)):
            yield marker.drain
