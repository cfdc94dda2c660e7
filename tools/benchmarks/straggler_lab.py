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


def run_rank(job: str, fault: str, folder: Path) -> None:
    import torch
    from fidelity_jobs import capture, mean_step_ms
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
    capture(step, folder / "traces")
    is_slow = False
    sound_ms = statistics.median(mean_step_ms(step) for _ in range(3))
    if torch.distributed.get_rank() == 0:
        (folder / "sound.json").write_text(json.dumps(sound_ms))


def score(program: Path, folder: Path) -> tuple[float, float, float]:
    """The slowed job's step, the price's step and the sound job's, in milliseconds."""
    command = [program, "predict", folder / "traces", "-o", folder / "out", "--overwrite", "--json"]
    document = json.loads(
        subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
    )
    slowed_us = document["summary"]["predicted"]["step_us"]
    prices = (each for each in document["stragglers"] if each["ranks"] == [SLOW_RANK])
    priced_us = next((each["step_us"]["high"] for each in prices), slowed_us)
    return slowed_us / 1000, priced_us / 1000, json.loads((folder / "sound.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="rounds in it are kept")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/commreplay")
    parser.add_argument("--speed", type=int, default=2000, help="of the link, in Mbit/s")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    link = ShapedLink()
    link.limit_bursts()
    link.set_speed(options.speed)
    # PyTorch starts threads, so it is loaded only once the namespace exists.
    from fidelity_jobs import RANKS
    from local_job import run_job

    print("| Job | Fault | Slowed, ms | Priced, ms | Sound, ms | Error | Range over the rounds |")
    for job in JOBS:
        for fault in FAULTS:
            folders = [options.output / f"{job}-{fault}-{n}" for n in range(options.rounds)]
            for folder in (each for each in folders if not (each / "sound.json").exists()):
                run_job(RANKS, functools.partial(run_rank, job, fault, folder))
            rounds = [score(options.program, folder) for folder in folders]
            errors = sorted(priced / sound - 1 for _, priced, sound in rounds)
            steps = " | ".join(f"{statistics.median(column):.1f}" for column in zip(*rounds))
            spread = f"{errors[0]:+.1%} to {errors[-1]:+.1%}"
            print(f"| {job} | {fault} | {steps} | {statistics.median(errors):+.1%} | {spread} |")


if __name__ == "__main__":
    main()
