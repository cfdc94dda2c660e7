"""Sees calls through the public hooks of process groups, which run inside the c10d operators."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist

from ._log import or_warn
from ._marks import Marker, describe_group, enum_name, tensor_facts, uncompiled
from ._operators import Settings, filling_in_for_hooks
from ._rivals import patched

_MESSAGES = {"send", "recv"}
_NO_CALLS = {"split", "new_window", "reconfigure"}


def groups_have_hooks() -> bool:
    return hasattr(dist.ProcessGroup, "register_pre_hook")


class _GroupHooks:
    """It must not refer to its group: Python cannot collect a cycle that passes through C++."""

    def __init__(self, group: str, marker: Marker, settings: Settings) -> None:
        self._op_names = torch._C._distributed_c10d.HookOpName
        self._group = group
        self._marker: Marker | None = marker
        self._settings = settings
        self._open_calls: dict[int, tuple[int, bool]] = {}
        self._threads: set[int] = set()

    def before(self, args: Any) -> None:
        marker = self._marker
        if marker is None:
            return
        with marker.guard():
            name = enum_name(self._op_names, int(args.name))
            if name in _NO_CALLS:
                return
            self._threads.add(threading.get_ident())
            inputs, outputs = args.input_tensors, args.output_tensors
            facts = {"async": int(args.async_op), **self._settings.facts}
            facts.update(tensor_facts(name, inputs, outputs))
            call = marker.issue(self._group, facts, name in _MESSAGES)
            device = (inputs or outputs)[0].device if inputs or outputs else args.device
            on_host = device is not None and device.type == "cpu"
            self._open_calls[args.op_id] = call, on_host and name not in _MESSAGES

    def after(self, args: Any) -> None:
        marker = self._marker
        if marker is None:
            return
        with marker.guard():
            if args.op_id in self._open_calls:
                call, is_host_collective = self._open_calls.pop(args.op_id)
                marker.returned(call, args.work, is_host_collective)

    def add_to(self, group: Any) -> None:
        group.register_post_hook(id(self), uncompiled(self.after))
        group.register_pre_hook(id(self), uncompiled(self.before))

    def remove_from(self, group: Any) -> None:
        self._marker = None
        # PyTorch does not lock a group's hooks, so another thread may be about to run these.
        if self._threads.isdisjoint(_other_python_threads()):
            group.unregister_pre_hook(id(self))
            group.unregister_post_hook(id(self))


def _other_python_threads() -> set[int | None]:
    """Autograd's threads are left out, since they are idle between steps."""
    started = (t for t in threading.enumerate() if not isinstance(t, threading._DummyThread))
    return {thread.ident for thread in started} - {threading.get_ident()}


@contextlib.contextmanager
def marking_in_hooks(marker: Marker) -> Iterator[None]:
    """Covers the groups that torch.distributed has made, and those that it makes meanwhile."""
    c10d = dist.distributed_c10d
    settings = Settings()
    with contextlib.ExitStack() as stack:

        def hook(group: Any) -> None:
            # A group that is written in Python may have no name, and then runs no hooks either.
            with marker.guard():
                hooks = _GroupHooks(describe_group(group), marker, settings)
                stack.callback(hooks.remove_from, group)
                hooks.add_to(group)

        def register_and_hook(name: str, group: Any) -> None:
            register(name, group)
            hook(group)

        for group in list(c10d._world.pg_names):
            hook(group)
        with or_warn("calls on groups that are made during the recording lack their group"):
            register = c10d._register_process_group
            stack.enter_context(patched(c10d, "_register_process_group", register_and_hook))
        with or_warn("reduce ops and splits are not added to the recording"):
            stack.enter_context(filling_in_for_hooks(marker, settings))
        yield
