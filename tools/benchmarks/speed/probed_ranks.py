"""What rank_probe.cc sees of each rank of a replay, and traces to try it on."""

from __future__ import annotations

import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path

from .workbench import BUILD, ROOT

LIBRARY = BUILD / "tools" / "benchmarks" / "librank_probe.so"
# Four ranks in five groups, each with an execution trace and a profile.
SAMPLE = ROOT / "sample_traces" / "tensor-data-4"


@dataclass(frozen=True)
class ProbedRank:
    # From any file, MPI's own included.
    bytes_read: int
    # Open at the end of the run.
    sockets: int
    # Up to the end of the run, and up to the exit, after rank 0's report.
    run_peak_mib: float
    peak_mib: float
    # From receives to the next barrier, once groups exist; true of jobs without sends.
    gather_seconds: float
    report_seconds: float
    # With RANK_PROBE_QUEUE set: the most ranks whose messages waited at once for rank 0.
    most_waiting: int
    # The members of each communicator that the rank made with those members alone.
    groups: list[list[int]]
    # Those for which all ranks of a parent had to come together.
    other_communicators: int
    # The receiver, for each time that the rank sent the text in RANK_PROBE_MARK.
    marks_sent_to: list[int]


def probing(folder: Path, *variables: str) -> list[str]:
    """The words between a launcher and the program. The ranks report to `folder`."""
    folder.mkdir(exist_ok=True)
    return ["env", f"LD_PRELOAD={LIBRARY}", f"RANK_PROBE_FOLDER={folder}", *variables]


def read_probes(folder: Path, ranks: int) -> list[ProbedRank]:
    texts = [(folder / f"{rank}.json").read_text() for rank in range(ranks)]
    return [ProbedRank(**json.loads(text)) for text in texts]


def write_padded_sample(folder: Path, rank: int, size: int) -> None:
    """Writes the files of one rank of SAMPLE, each with `size` bytes of more operators."""
    for packed in SAMPLE.glob(f"rank-{rank}.*"):
        text = gzip.decompress(packed.read_bytes()).decode()
        if "profile" in packed.name:
            events = json.loads(text)["traceEvents"]
            model = next(event for event in events if event.get("cat") == "cpu_op")
            args = {"Input Dims": [[64, 256], [256]], "Input type": ["float", "float"]}
            filler = json.dumps({**model, "name": "aten::filler", "dur": 0, "args": args}) + ",\n"
            fillers = filler * (size // len(filler))
        else:
            empty: dict[str, list[str]] = {"values": [], "shapes": [], "types": [], "strides": []}
            node = {"name": "aten::filler", "ctrl_deps": 2, "inputs": empty, "outputs": empty}
            rest = json.dumps({**node, "attrs": []})[1:] + ",\n"
            count = size // (len(rest) + 16)
            fillers = "".join(f'{{"id": {10**6 + index}, {rest}' for index in range(count))
        head, key, tail = re.split(r'("(?:traceEvents|nodes)": \[)', text, maxsplit=1)
        (folder / packed.stem).write_text(head + key + fillers + tail)
