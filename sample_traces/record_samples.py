"""Records the real samples of this folder again, or those named, on this host's CPUs.

"$(tools/capture/install-torch)" sample_traces/record_samples.py [NAME...]
"""

from __future__ import annotations

import functools
import gzip
import re
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "tools/capture"), str(HERE.parent / "tools/capture/examples")]

import commreplay_capture  # noqa: E402
from local_job import run_job  # noqa: E402
from workloads import WORKLOADS  # noqa: E402

SKIP, STEPS = 5, 3
# Workload, ranks, width and rows.
SAMPLES = [
    ("ddp", 2, 1024, 256),
    ("fsdp", 2, 512, 256),
    ("tensor-data", 4, 256, 128),
    ("pipeline", 3, 256, 1024),
    ("experts", 4, 256, 1024),
]


def record(workload: str, width: int, rows: int, folder: str) -> None:
    step = WORKLOADS[workload](width, rows)
    with commreplay_capture.record(folder, skip=SKIP, steps=STEPS) as recording:
        while not recording.done:
            step()
            recording.step()
    if not recording.files:
        raise RuntimeError("nothing was recorded")


def anonymous(text: str) -> str:
    """Without the host's name and the file's own path."""
    return re.sub(r'"(host_name|traceName)": *"[^"]*"', r'"\1": "sample"', text)


def main() -> None:
    for workload, ranks, width, rows in SAMPLES:
        target = HERE / f"{workload}-{ranks}"
        if sys.argv[1:] and target.name not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as folder:
            run_job(ranks, functools.partial(record, workload, width, rows, folder))
            shutil.rmtree(target, ignore_errors=True)
            target.mkdir()
            for file in Path(folder).glob("*.json"):
                packed = gzip.compress(anonymous(file.read_text()).encode(), mtime=0)
                (target / f"{file.name}.gz").write_bytes(packed)


if __name__ == "__main__":
    main()
