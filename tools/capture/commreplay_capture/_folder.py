"""Writes a rank's files out of commreplay's sight, and puts them in place once they are whole."""

from __future__ import annotations

import collections
import contextlib
import json
import mmap
import os
import re
import shutil
import uuid
import zlib
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

PROFILE = "profile"
EXECUTION_TRACE = "execution-trace"

# commreplay does not search folders whose names begin with ".commreplay".
_EARLIER = ".commreplay-earlier"
_CUT_SHORT = ".commreplay-cut-short"
_FILE = re.compile(r"rank-(\d+)\.(?:profile|execution-trace)\.json")
_STAGE = re.compile(r"\.commreplay-rank-(\d+)")
_HEADER_START = b'{"commreplay_capture": '
# Traces get shared, so only the libraries' own settings are kept, and only plain values of those.
_SETTING = re.compile(r"(TORCH_)?[NR]CCL_\w+")
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CRED|COOKIE|JWT|BEARER|_PWD?(_|$)|ID$", re.I)
_PLAIN_VALUE = re.compile(r"[\w,.:;^=+-]{0,120}")

_recordings_by_folder: collections.Counter[Path] = collections.Counter()


def _shared_token(number: int) -> str:
    """The first rank to ask leaves a token in the job's store, so no rank waits for another."""
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    try:
        store = dist.distributed_c10d._get_default_store()
        key = f"commreplay_capture/{attempt}/{number}"
        return str(store.compare_set(key, "", uuid.uuid4().hex).decode())
    except Exception:
        return "unknown"


def _fingerprint(value: str) -> str:
    """Tells that a value has changed. One guess in 65,536 fits it by chance."""
    return f"(hidden:{zlib.crc32(os.fsencode(value)) & 0xFFFF:04x})"


def _environment() -> dict[str, str]:
    """What a comparison of two recordings lists if it differs."""
    settings = {
        name: value if _PLAIN_VALUE.fullmatch(value) else _fingerprint(value)
        for name, value in sorted(os.environ.items())
        if _SETTING.fullmatch(name) and not _SECRET.search(name)
    }
    return {"PyTorch": str(torch.__version__), **settings}


def _copy_with_header(source: Path, header: dict[str, Any], target: Path) -> None:
    """The header becomes the first key of the document, on a line of its own."""
    with source.open("rb") as old, target.open("wb") as new:
        start = old.read(len(_HEADER_START))
        if start == _HEADER_START:
            old.readline()
        else:
            old.seek(start.index(b"{") + 1)
        new.write(_HEADER_START + json.dumps(header).encode() + b",\n")
        shutil.copyfileobj(old, new, 1 << 20)
        new.flush()
        os.fsync(new.fileno())


def _recording_of(file: Path) -> object:
    with file.open("rb") as stream:
        if stream.read(len(_HEADER_START)) != _HEADER_START:
            return None
        return json.loads(stream.readline().rstrip(b",\n"))["recording"]


def _version(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


def _by_rank(folder: Path, pattern: re.Pattern[str]) -> list[tuple[int, Path]]:
    matches = map(pattern.fullmatch, os.listdir(folder))
    return [(int(match[1]), folder / match[0]) for match in matches if match]


class Folder:
    """One rank's part of the folder. Other ranks may share the folder, and never wait for it."""

    def __init__(self, path: Path) -> None:
        if not (dist.is_available() and dist.is_initialized()):
            raise RuntimeError("torch.distributed is not initialised")
        self._path = path
        self._rank, self._world_size = dist.get_rank(), dist.get_world_size()
        _recordings_by_folder[path] += 1
        self._token = _shared_token(_recordings_by_folder[path])
        self._stage = path / f".commreplay-rank-{self._rank}"
        self._kept: dict[str, dict[str, Any]] = {}
        self._profile_version: tuple[int, int] | None = None
        self.close()
        self._stage.mkdir(parents=True)
        self.has_earlier_recording = bool(_by_rank(path, _FILE))

    def scratch(self, kind: str) -> Path:
        """Where a recorder writes."""
        return self._stage / f"{kind}.json"

    def keep(self, kind: str, steps: range, **facts: bool) -> None:
        """Takes what the recorder wrote as the best of its kind so far."""
        file = self.scratch(kind)
        with file.open("rb") as stream:
            stream.seek(max(file.stat().st_size - 16, 0))
            if not stream.read().rstrip().endswith(b"}"):
                raise OSError(f"the {kind} is cut short; the disk may be full")
        file.replace(self._stage / f"{kind}.kept")
        self._kept[kind] = {"first": steps.start, "count": len(steps), **facts}

    def unmark_step(self, number: int) -> None:
        """Renames the step's annotations in the kept profile."""
        name = f'"ProfilerStep#{number}"'.encode()
        file = self._stage / f"{PROFILE}.kept"
        with file.open("r+b") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as text:
            start = text.find(name)
            while start >= 0:
                stream.seek(start)
                stream.write(name.replace(b"Profiler", b"Leftover"))
                start = text.find(name, start + 1)

    def publish(self, timed_steps: dict[str, Any] | None, cycle: int, aside: bool) -> list[Path]:
        """Replaces the earlier recording with the kept files, or else puts them `aside`."""
        self._kept[PROFILE]["cycle"] = cycle
        kinds = [kind for kind in (PROFILE, EXECUTION_TRACE) if kind in self._kept]
        for kind in kinds:
            header = self._header(timed_steps if kind == PROFILE else None)
            _copy_with_header(self._stage / f"{kind}.kept", header, self.scratch(kind))
        if aside:
            self._path /= _CUT_SHORT
            self._path.mkdir(exist_ok=True)
        self._back_up([self._file(PROFILE), self._file(EXECUTION_TRACE)])
        # From the first of these to the last on any rank, the headers show a mixture.
        for kind in kinds:
            self.scratch(kind).replace(self._file(kind))
        self._profile_version = _version(self._file(PROFILE))
        if EXECUTION_TRACE not in kinds:
            self._file(EXECUTION_TRACE).unlink(missing_ok=True)
        # Another rank may be doing the same.
        with contextlib.suppress(OSError, ValueError):
            self._remove_earlier_recording()
        return [self._file(kind) for kind in kinds]

    def replace_timing(self, timed_steps: dict[str, Any]) -> None:
        """In the published profile, unless the job has moved or replaced that."""
        profile = self._file(PROFILE)
        if _version(profile) == self._profile_version:
            self._stage.mkdir(exist_ok=True)
            _copy_with_header(profile, self._header(timed_steps), self.scratch(PROFILE))
            self.scratch(PROFILE).replace(profile)

    def close(self) -> None:
        shutil.rmtree(self._stage, ignore_errors=True)

    def _file(self, kind: str) -> Path:
        return self._path / f"rank-{self._rank}.{kind}.json"

    def _header(self, timed_steps: dict[str, Any] | None) -> dict[str, Any]:
        return {
            "format_version": 1,
            "recording": f"{self._token}-{self._kept[PROFILE]['first']}",
            "rank": self._rank,
            "world_size": self._world_size,
            "profile": self._kept[PROFILE],
            "execution_trace": self._kept.get(EXECUTION_TRACE),
            "timed_steps": timed_steps,
            "environment": _environment(),
        }

    def _back_up(self, files: list[Path]) -> None:
        """Another rank may yet fail to write its files. An older backup is the whole one."""
        for file in filter(Path.exists, files):
            with contextlib.suppress(OSError):
                (self._path / _EARLIER).mkdir(exist_ok=True)
                os.link(file, self._path / _EARLIER / file.name)

    def _remove_earlier_recording(self) -> None:
        """Does nothing unless this is the last of the folder's ranks to replace its files."""
        recording = self._header(None)["recording"]
        files = _by_rank(self._path, _FILE)
        if any(_recording_of(file) != recording for rank, file in files if rank < self._world_size):
            return
        for rank, file in files:
            if rank >= self._world_size:
                file.unlink(missing_ok=True)
        stages = [path for rank, path in _by_rank(self._path, _STAGE) if rank >= self._world_size]
        for folder in (*stages, self._path / _EARLIER, self._path / _CUT_SHORT):
            shutil.rmtree(folder, ignore_errors=True)
