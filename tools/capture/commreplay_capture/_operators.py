"""Sees calls by putting a Python kernel in front of c10d operators, also for callers in C++.

All of this rests on private parts of PyTorch, so it is used only for what hooks do not give.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist

from ._marks import (
    Facts,
    Marker,
    caller,
    describe_group,
    enum_name,
    listed,
    tensor_facts,
    uncompiled,
)

_MESSAGES = {"send", "recv", "recv_any_source"}

# Takes an operator's name, its arguments, whether it runs on the host, and a function that runs it.
_Observer = Callable[[str, dict[str, Any], bool, Callable[[], Any]], Any]


class Settings(threading.local):
    """The reduce op or the splits of the call that this thread is making."""

    def __init__(self) -> None:
        self.facts: Facts = {}


@contextlib.contextmanager
def filling_in_for_hooks(marker: Marker, settings: Settings) -> Iterator[None]:
    """Keeps `settings` up to date for the hooks, and marks monitored_barrier, which runs none."""
    with (
        _intercepting("c10d", {"reduce_op", "input_split_sizes"}, _noting(marker, settings)),
        _intercepting("c10d", {"wait_all_ranks"}, _marking(marker)),
        _intercepting("_c10d_functional", {"peer_list"}, _batching(marker)),
    ):
        yield


@contextlib.contextmanager
def marking_in_operators(marker: Marker) -> Iterator[None]:
    """For releases whose process groups have no hooks."""
    with (
        _intercepting("c10d", {"process_group"}, _marking(marker)),
        _intercepting("_c10d_functional", {"peer_list"}, _batching(marker)),
    ):
        yield


def _noting(marker: Marker, settings: Settings) -> _Observer:
    def observe(name: str, arguments: dict[str, Any], on_host: bool, run: Callable[[], Any]) -> Any:
        with marker.guard():
            settings.facts = _settings(arguments)
        try:
            return run()
        finally:
            settings.facts = {}

    return observe


def _marking(marker: Marker) -> _Observer:
    unbox_group, unbox_work = dist.ProcessGroup.unbox, dist.Work.unbox

    def observe(name: str, arguments: dict[str, Any], on_host: bool, run: Callable[[], Any]) -> Any:
        call = None
        with marker.guard():
            group = describe_group(unbox_group(arguments["process_group"]))
            call = marker.issue(group, _facts(name, arguments), name in _MESSAGES)
        result = run()
        if call is not None:
            with marker.guard():
                boxed = result[-1] if isinstance(result, tuple) else result
                work = None if boxed is None else unbox_work(boxed)
                marker.returned(call, work, on_host and name not in _MESSAGES)
        return result

    return observe


def _batching(marker: Marker) -> _Observer:
    """Compiled code makes a batch with one operator, which opens and closes its block in C++."""

    def observe(name: str, arguments: dict[str, Any], on_host: bool, run: Callable[[], Any]) -> Any:
        with marker.as_one_batch():
            return run()

    return observe


def _facts(name: str, arguments: dict[str, Any]) -> Facts:
    is_async = name in _MESSAGES or arguments.get("async_op")
    facts: Facts = {} if is_async is None else {"async": int(is_async)}
    inputs, outputs = (_flat(arguments.get(f"{side}put_tensors", [])) for side in ("in", "out"))
    if name in _MESSAGES:
        inputs = _flat(arguments["tensors"])
    return {**facts, **_settings(arguments), **tensor_facts(name, inputs, outputs)}


def _flat(tensors: Any) -> list[Any]:
    if not isinstance(tensors, list):
        return [tensors]
    return [tensor for item in tensors for tensor in _flat(item)]


def _settings(arguments: dict[str, Any]) -> Facts:
    if "reduce_op" in arguments:
        return {"op": _name_of(arguments["reduce_op"])}
    if "input_split_sizes" in arguments:
        return {side: listed(arguments[f"{side}put_split_sizes"]) for side in ("in", "out")}
    return {}


def _name_of(reduce_op: Any) -> str:
    if hasattr(reduce_op, "op"):
        return enum_name(dist.ReduceOp.RedOpType, reduce_op.op())
    # Older releases hide it from a kernel, but a caller in Python has it as an argument.
    frame = caller(lambda code: code.co_filename.endswith("distributed_c10d.py"))
    op = frame.f_locals.get("op") if frame is not None else None
    return str(getattr(getattr(op, "op", op), "name", "unknown")).lower()


def _intercept(library: Any, op: Any, observe: _Observer) -> None:
    name = op._schema.name.partition("::")[2].removesuffix("_")
    names = [argument.name for argument in op._schema.arguments]
    # A kernel is not passed the last arguments if they have their default values.
    defaults = {argument.name: argument.default_value for argument in op._schema.arguments}
    key, host = torch._C.DispatchKey.BackendSelect, torch._C.DispatchKey.CPU
    below_key = torch._C._dispatch_keyset_full_after(key)
    redispatch = op.redispatch

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = {**defaults, **dict(zip(names, args)), **kwargs}
        return observe(
            name, arguments, keys.has(host), lambda: redispatch(keys & below_key, *args, **kwargs)
        )

    library.impl(op, uncompiled(kernel), key.name, with_keyset=True)


def _rehearse() -> None:
    """Intercepts an operator of our own, so that a change in PyTorch cannot fail a real call."""
    with torch.library._scoped_library("commreplay_capture", "DEF") as library:
        library.define("probe(Tensor[] tensors) -> int")
        library.impl("probe", len, "CPU")
        op = torch.ops.commreplay_capture.probe.default
        _intercept(library, op, lambda name, arguments, on_host, run: run())
        if op([torch.empty(0, device="cpu")]) != 1:
            raise RuntimeError("an intercepted operator gave a wrong result")


@contextlib.contextmanager
def _intercepting(namespace: str, arguments: set[str], observe: _Observer) -> Iterator[None]:
    """Covers the operators that have any of these arguments."""
    _rehearse()
    with torch.library._scoped_library(namespace, "IMPL") as library:
        for name in torch._C._dispatch_get_all_op_names():
            if not name.startswith(f"{namespace}::"):
                continue
            short_name, _, overload = name.partition("::")[2].partition(".")
            op = getattr(getattr(getattr(torch.ops, namespace), short_name), overload or "default")
            if any(argument.name in arguments for argument in op._schema.arguments):
                _intercept(library, op, observe)
        yield
