"""The files that the first release wrote, which every later one must read."""

import json
from pathlib import Path

RELEASED = Path(__file__).resolve().parent / "fixtures" / "released"
RESULTS = sorted(path.parent.name for path in RELEASED.glob("*/result.json"))


def released(folder):
    return json.loads((RELEASED / folder / "result.json").read_text())
