"""PyTorch's profiler and execution trace, run over the same steps of one rank."""

from __future__ import annotations

import contextlib
import socket
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from ._log import or_warn
from ._marks import marking_calls


def _new_profiler() -> Any:
    activities = [torch.profiler.ProfilerActivity.CPU]
    options = {}
    if torch.cuda.is_initialized():
        activities.append(torch.profiler.ProfilerActivity.CUDA)
        with or_warn("waits between streams are not recorded"):
            options["experimental_config"] = torch.profiler._ExperimentalConfig(
                enable_cuda_sync_events=True
            )
    return torch.profiler.profile(activities=activities, record_shapes=True, **options)


class Recorders:
    """Call prepare, start, mark_step for each step, and save. close may come at any point."""

    def __init__(self, folder: Path) -> None:
        if not (dist.is_available() and dist.is_initialized()):
            raise RuntimeError("torch.distributed is not initialised")
        self._profile_file = folder / f"rank-{dist.get_rank()}.profile.json"
        self._trace_file = folder / f"rank-{dist.get_rank()}.execution-trace.json"
        self._profiler: Any = None
        self._observer: Any = None
        self._prepared = False
        self._started = False
        self._unsaved: list[Path] = []
        self._marks = contextlib.ExitStack()
        self._step = contextlib.ExitStack()

    def owns(self, low_level_profiler: object) -> bool:
        return self._profiler is not None and self._profiler.profiler is low_level_profiler

    def prepare(self, execution_trace: bool) -> None:
        if torch.autograd._profiler_enabled():
            raise RuntimeError("another profiler is running")
        self._profile_file.parent.mkdir(parents=True, exist_ok=True)
        # A file left from an earlier recording would be taken for part of this one.
        self._trace_file.unlink(missing_ok=True)
        self._profile_file.write_bytes(b"")
        self._unsaved.append(self._profile_file)
        if execution_trace:
            with or_warn("the profile is recorded without an execution trace"):
                self._register_observer()
        with or_warn("groups, reduce ops, waits and batches are not added to the recording"):
            self._marks.enter_context(marking_calls())
        self._profiler = _new_profiler()
        self._profiler.prepare_trace()
        self._prepared = True

    def start(self) -> None:
        self._profiler.start_trace()
        self._started = True
        # Older releases leave it out, and then ranks that share a clock are not known to.
        with or_warn("the host's name is not recorded"):
            self._profiler.add_metadata("host_name", socket.gethostname())
        if self._observer is not None:
            self._observer.start()

    def mark_step(self, number: int) -> None:
        self._step.close()
        self._step.enter_context(torch.profiler.record_function(f"ProfilerStep#{number}"))

    def save(self) -> list[Path]:
        self._stop()
        # The profiler reports a failure to write only in its own log.
        self._profile_file.unlink()
        self._profiler.export_chrome_trace(str(self._profile_file))
        for file in self._unsaved:
            _check_whole(file)
        saved, self._unsaved = self._unsaved, []
        return saved

    def close(self) -> None:
        with or_warn("the recorders could not be stopped"):
            self._stop()
        # The profiler writes under a temporary name, and some releases add an empty folder.
        for file in self._unsaved:
            for leftover in (file, file.with_suffix(".json.tmp")):
                with contextlib.suppress(OSError):
                    leftover.unlink()
        with contextlib.suppress(OSError):
            self._trace_file.with_name(f"{self._trace_file.stem}_resources").rmdir()

    def _register_observer(self) -> None:
        observer = torch.profiler.ExecutionTraceObserver()
        observer.register_callback(str(self._trace_file))
        if not self._trace_file.exists():
            # PyTorch has handed us the job's own, which this object would end on deletion.
            observer._registered = False
            raise RuntimeError("another execution trace is being recorded")
        self._observer = observer
        self._unsaved.append(self._trace_file)

    def _stop(self) -> None:
        # These run last to first, and each runs even if an earlier one fails.
        with contextlib.ExitStack() as stops:
            stops.callback(self._marks.close)
            if self._observer is not None:
                stops.callback(self._observer.unregister_callback)
            if self._prepared:
                stops.callback(self._profiler.stop_trace)
                if not self._started:
                    # Nothing else releases a profiler that has been set up.
                    stops.callback(self._profiler.start_trace)
            if self._observer is not None:
                stops.callback(self._observer.stop)
            stops.callback(self._step.close)
            self._observer = None
            self._prepared = False


def _check_whole(file: Path) -> None:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 16, 0))
        if not stream.read().rstrip().endswith(b"}"):
            raise OSError(f"{file} is cut short; the disk may be full")
