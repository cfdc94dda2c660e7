"""Checks the price of a straggler against real jobs with a rank slowed; see docs/validation.md.

"$(tools/capture/install-torch)" tools/benchmarks/straggler_lab.py -o DIR
"""

from __future__ import annotations

import argparse
import functools
import gc
import json
import statistics
import subprocess
import time
from pathlib import Path

from shaped_link import ShapedLink

ROOT = Path(__file__).resolve().parents[2]
# A pipeline's stages have no peers on two ranks.
JOBS = ("ddp", "fsdp", "experts")
# Before each step, as a slow data loader does; or in each layer, as a slow processor does.
FAULTS = ("loader", "layers")
DELAY_S = {"loader": 0.02, "layers": 0.001}
SLOW_RANK = 1
TURNS = 5
# A cycle of DDP's gradient accumulation.
STEPS_IN_TURN = 4


def run_rank(job: str, fault: str, folder: Path) -> None:
    import commreplay_capture
    import torch
    from fidelity_models import JOBS as MODELS

    is_slow = torch.distributed.get_rank() == SLOW_RANK

    def delay(where: str) -> None:
        end = time.perf_counter() + DELAY_S[where]
        while is_slow and where == fault and time.perf_counter() < end:
            pass

    def before_module(module: object, _inputs: object) -> None:
        if isinstance(module, torch.nn.LayerNorm):
            delay("layers")

    def step() -> None:
        delay("loader")
        sound_step()

    gc.freeze()
    sound_step = MODELS[job]()
    torch.nn.modules.module.register_module_forward_pre_hook(before_module)
    with commreplay_capture.record(folder / "traces") as recording:
        while not recording.done:
            step()
            recording.step()
    # The machine's speed drifts, so slowed and sound steps take turns.
    blocks_ms = []
    for block in range(2 * TURNS):
        is_slow = torch.distributed.get_rank() == SLOW_RANK and block % 2 == 0
        torch.distributed.barrier()
        start = time.perf_counter()
        for _ in range(STEPS_IN_TURN):
            step()
        torch.distributed.barrier()
        blocks_ms.append(1000 * (time.perf_counter() - start) / STEPS_IN_TURN)
    if torch.distributed.get_rank() == 0:
        (folder / "real.json").write_text(json.dumps(blocks_ms))


def score(program: Path, folder: Path) -> tuple[float, float, float]:
    """The slowed job's step in ms, and the part of it that is left really and by the price."""
    command = [program, "predict", folder / "traces", "-o", folder / "out", "--overwrite", "--json"]
    document = json.loads(
        subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
    )
    prices = (each for each in document["stragglers"] if each["ranks"] == [SLOW_RANK])
    saving = next((each["saving"]["high"] for each in prices), 0)
    blocks_ms = json.loads((folder / "real.json").read_text())
    slowed_ms, sound_ms = statistics.fmean(blocks_ms[::2]), statistics.fmean(blocks_ms[1::2])
    return slowed_ms, sound_ms / slowed_ms, 1 - saving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="rounds in it are kept")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/commreplay")
    parser.add_argument("--speed", type=int, default=2000, help="of the link, in Mbit/s")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    link = ShapedLink()
    link.limit_bursts()
    link.set_speed(options.speed)
    # PyTorch starts threads, so it is loaded only once the namespace exists.
    from fidelity_jobs import RANKS
    from local_job import run_job

    print("| Job | Fault | Slowed step, ms | Real saving | Priced | Error (range) |")
    for job in JOBS:
        for fault in FAULTS:
            folders = [options.output / f"{job}-{fault}-{n}" for n in range(options.rounds)]
            for folder in (each for each in folders if not (each / "real.json").exists()):
                run_job(RANKS, functools.partial(run_rank, job, fault, folder))
            rounds = [score(options.program, folder) for folder in folders]
            slowed_ms, real, priced = map(statistics.median, zip(*rounds))
            errors = sorted(priced / real - 1 for _, real, priced in rounds)
            error = f"{statistics.median(errors):+.1%} ({errors[0]:+.1%} to {errors[-1]:+.1%})"
            cells = [job, fault, f"{slowed_ms:.0f}", f"{1 - real:.1%}", f"{1 - priced:.1%}", error]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
