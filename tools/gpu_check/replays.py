"""Replays a job once on the host's GPUs, with its data verified."""

from __future__ import annotations

import json
from pathlib import Path

from .host import PROGRAM, Document, Host

ONE_PASS = ("--verify", "--warmup", 0, "--iterations", 1)


def replay(host: Host, trace: Path, *flags: object) -> Document:
    ranks = json.loads(host.run([PROGRAM, "inspect", trace, "--json"]))["world_size"]
    return host.result("replay", trace, *ONE_PASS, *flags, ranks=ranks)


def verified(result: Document) -> str:
    return f"{result['summary']['matched_ops']} calls verified on {result['world_size']} ranks"
