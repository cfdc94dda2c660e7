"""Sees the updates of all optimizers through PyTorch's hooks, and tells them apart."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, Protocol

import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)


class Listener(Protocol):
    def see_update(self, kind: Hashable, is_new: bool) -> None:
        """Comes on the main thread, at a point where a profiler can be started or stopped."""

    def lose_sight(self, reason: str) -> None:
        """No more updates will come."""


class _Kind:
    """Stands for the updates that are at the same place in each step."""

    is_new = True


class _Tripwire:
    """Calls `action` when it is dropped."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        # Modules may be gone by the time it is needed.
        self._is_finalizing = sys.is_finalizing

    def __del__(self) -> None:
        if not self._is_finalizing():
            self._action()


def _first_parameter(optimizer: Any) -> int:
    """DeepSpeed updates a model in parts, by giving one optimizer each part in turn."""
    groups = getattr(optimizer, "param_groups", ())
    return id(next((parameter for group in groups for parameter in group["params"]), None))


def _surround(owner: Any, name: str, before: Callable[[], Any], after: Callable[..., Any]) -> None:
    """`after` is given the function's arguments, unless that raises."""
    function = getattr(owner, name)

    @functools.wraps(function)
    def surrounded(*args: Any, **kwargs: Any) -> Any:
        before()
        result = function(*args, **kwargs)
        after(*args, **kwargs)
        return result

    setattr(owner, name, surrounded)


class Updates:
    """Reports updates until `stop`, and never raises in the job's code.

    The hooks stay even then. They cannot be removed while PyTorch runs them, and torch.compile
    would compile the optimizer again.
    """

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._is_stopped = False
        self._process = os.getpid()
        self._graph_task = torch._C._current_graph_task_id
        self._kinds: weakref.WeakKeyDictionary[Any, dict[tuple[int, int], _Kind]]
        self._kinds = weakref.WeakKeyDictionary()
        # Updates that end with none begun in between are nested, as through `super().step()`.
        self._has_begun = True
        self._level = 0
        self._latest: _Kind | None = None
        self._scaled: weakref.WeakKeyDictionary[Any, _Kind] = weakref.WeakKeyDictionary()
        self._backward: _Kind | None = None
        self._backward_has_updated = False
        self._was_captured = False
        self._on_update = self._guarded(self._see_update)
        # It sets an attribute on what it wraps, which a bound method does not allow.
        self._on_compiled_update = torch._disable_dynamo(lambda: self._see_compiled_update())
        before, after = self._guarded(self._before_scaler), self._guarded(self._after_scaler)
        _surround(torch.amp.GradScaler, "step", before, after)
        register_optimizer_step_pre_hook(self._before_update)
        # Last, so that nothing is reported if any of the above fails.
        register_optimizer_step_post_hook(self._after_update)
        self._wire: Any = _Tripwire(self._on_compiled_update)

    def stop(self) -> None:
        self._is_stopped = True

    def _guarded(self, action: Callable[..., None]) -> Callable[..., None]:
        def guarded(*args: Any, **kwargs: Any) -> None:
            if self._is_stopped or os.getpid() != self._process:
                return
            try:
                action(*args, **kwargs)
            except Exception as error:
                reason = f"following the steps failed ({type(error).__name__}: {error})"
                self._listener.lose_sight(reason)

        # Unlike torch.compiler.disable, this does not import the compiler ahead of the job.
        hidden: Callable[..., None] = torch._disable_dynamo(guarded)
        return hidden

    def _before_update(self, *_: object) -> None:
        self._has_begun = True

    def _after_update(self, optimizer: Any, *_: object) -> None:
        if torch.compiler.is_compiling():
            # A call would break the graph, and so fail a job that forbids that. Compiled code
            # repeats an assignment after its graph has run, and this one drops the tripwire.
            self._wire = optimizer
        else:
            self._on_update(optimizer)

    def _see_compiled_update(self) -> None:
        # Even after `stop`, or this would keep the optimizer and its model alive.
        optimizer, self._wire = self._wire, _Tripwire(self._on_compiled_update)
        self._on_update(optimizer)

    def _see_update(self, optimizer: Any) -> None:
        if not self._can_report():
            self._await_end_of_backward()
            return
        if self._is_captured():
            return
        self._report_backward()
        self._level = 0 if self._has_begun else self._level + 1
        self._has_begun = False
        kinds = self._kinds.setdefault(optimizer, {})
        self._report(kinds.setdefault((self._level, _first_parameter(optimizer)), _Kind()))

    def _report(self, kind: _Kind) -> None:
        is_new, kind.is_new, self._latest = kind.is_new, False, kind
        self._listener.see_update(kind, is_new)

    def _can_report(self) -> bool:
        """A profiler belongs to its thread, whose state autograd restores after each function."""
        return threading.get_ident() == threading.main_thread().ident and self._graph_task() == -1

    def _await_end_of_backward(self) -> None:
        """There is no hook for that. Only a job that updates inside the pass gets the wrapper."""
        self._backward_has_updated = True
        if self._backward is None:
            self._backward = _Kind()
            # Before the next pass too, since the wrapper comes too late for this one.
            report = self._guarded(self._report_backward)
            _surround(torch.autograd, "backward", report, report)

    def _report_backward(self, *_: object, **__: object) -> None:
        if self._backward and self._backward_has_updated and self._can_report():
            self._backward_has_updated = False
            if not self._is_captured():
                self._report(self._backward)

    def _before_scaler(self) -> None:
        self._latest = None

    def _after_scaler(self, scaler: Any, optimizer: Any, *_: object, **__: object) -> None:
        """An update that the loss scaler skips must count too, or two steps would pass for one."""
        if self._latest is not None:
            self._scaled[optimizer] = self._latest
        elif optimizer in self._scaled and self._can_report() and not self._is_captured():
            self._report(self._scaled[optimizer])

    def _is_captured(self) -> bool:
        """Replays run no hooks, so a profiler would be left running for the rest of the job."""
        if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
            return False
        if not self._was_captured:
            self._was_captured = True
            # Stopping a profiler now would spoil the capture.
            reason = "the job replayed a CUDA graph that holds its optimizer"
            give_up = self._guarded(lambda: self._listener.lose_sight(reason))
            _surround(torch.cuda.CUDAGraph, "replay", give_up, lambda *_, **__: None)
        return True
