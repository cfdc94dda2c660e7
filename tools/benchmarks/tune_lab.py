"""Counts the launches of `tune` on the NCCL mock with planted costs; see docs/validation.md.

python3 tools/benchmarks/tune_lab.py [--program OTHER_BUILD/bin/commreplay] [--variable-gains]
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
SIZES = ("--layers", 1, "--hidden", 64, "--tokens", 1024)
PARALLELISM = ("--tensor-parallel", 2, "--data-parallel", 2, "--fully-sharded")
TWO_NODES = 'export NCCL_HOSTID=node$((OMPI_COMM_WORLD_RANK / 2)); exec "$@"'
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "4")
LAUNCHER = shlex.join([*MPIRUN, "--mca", "mpi_yield_when_idle", "1", "sh", "-c", TWO_NODES, "-"])
COLLECTIVES = {"all_reduce": "AllReduce", "all_gather": "AllGather"}
COLLECTIVES["reduce_scatter"] = "ReduceScatter"
GAINING_VARIABLE = "NCCL_BUFFSIZE=8388608"
CHANNELS_GAIN_US, VARIABLE_GAIN_US = 1500, 1000


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # For each kind and size, the cost of each algorithm and protocol, and the best channels.
        self.planted: dict[tuple[str, int], tuple[dict[tuple[str, str], int], int]] = {}
        self.variables = dict(os.environ, MOCK_GPU_COUNT="4", MOCK_NCCL_COSTS=f"{folder}/costs")
        self.variables["LD_LIBRARY_PATH"] = str(BUILD / "tests/mocks/lib")
        self.run(BUILD / "bin/commreplay", "synth", *SIZES, *PARALLELISM, "-o", "job")

    def run(self, *words: object) -> Any:
        command = [*map(str, words), "--json"]
        done = subprocess.run(
            command, env=self.variables, cwd=self.folder, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)

    def launch(self, program: Path, command: str, *args: object) -> Any:
        return self.run(program, command, "job", "--backend", "nccl", "--launcher", LAUNCHER, *args)

    def replay(self, variables: dict[str, str], iterations: int = 61) -> Any:
        flags = [f"--env={name}={value}" for name, value in variables.items()]
        return self.launch(BUILD / "bin/commreplay", "replay", "--iterations", iterations, *flags)

    def plant(self, seed: int, variable_gains: bool) -> dict[str, str]:
        """Draws a cost for every choice, and returns the variables that give the cheapest."""
        draw = random.Random(seed)
        costs, rules = [], []
        classes = self.replay({}, iterations=1)["classes"]
        own = {(each["kind"], each["bytes"]): each["choices"][0] for each in classes}
        for (kind, size), choice in sorted(own.items()):
            if size < 1024:
                continue
            calls = f"collective={COLLECTIVES[kind]} bytes={size}"
            algorithms = ("RING", "TREE") if kind == "all_reduce" else ("RING",)
            pairs = [(way, how) for way in algorithms for how in ("LL", "LL128", "SIMPLE")]
            by_pair = {pair: draw.randrange(6000, 16000) for pair in pairs}
            channels = draw.choice((2, 4, 8, 16, 32))
            self.planted[kind, size] = by_pair, channels
            for (way, how), micros in by_pair.items():
                costs.append(f"{micros} {calls} algorithm={way} protocol={how}")
            # A window, which no variable makes, neither gains nor loses.
            as_own = by_pair[choice["algorithm"].upper(), choice["protocol"].upper()]
            costs.append(f"{as_own} {calls} algorithm=SYMMETRIC")
            costs.append(f"-{CHANNELS_GAIN_US} {calls} channels={channels}")
            if variable_gains:
                costs.append(f"-{VARIABLE_GAIN_US} {calls} {GAINING_VARIABLE}")
            way, how = min(by_pair, key=by_pair.__getitem__)
            rules.append(f"{COLLECTIVES[kind]},{size},{size},{way},{how},{channels},-1,-1")
        (self.folder / "costs").write_text("\n".join(costs))
        (self.folder / "best.csv").write_text("\n".join(rules))
        best = {"NCCL_TUNER_PLUGIN": str(BUILD / "lib/libnccl-tuner-commreplay.so")}
        best["NCCL_TUNER_CONFIG_FILE"] = str(self.folder / "best.csv")
        return best | (dict([GAINING_VARIABLE.split("=")]) if variable_gains else {})

    def cost_us(self, replay: Any, has_variable: bool) -> int:
        """The planted costs of the choices that a replay logged. Unlike its step, it is exact."""
        total = 0
        for each in replay["classes"]:
            if (each["kind"], each["bytes"]) not in self.planted:
                continue
            by_pair, channels = self.planted[each["kind"], each["bytes"]]
            (choice,) = each["choices"]
            micros = by_pair[choice["algorithm"].upper(), choice["protocol"].upper()]
            micros -= CHANNELS_GAIN_US * (choice["channels"] == channels)
            total += each["count"] * (micros - VARIABLE_GAIN_US * has_variable)
        return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=BUILD / "bin/commreplay")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--variable-gains", action="store_true", help=GAINING_VARIABLE)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        best = lab.plant(options.seed, options.variable_gains)
        tuning = lab.launch(options.program.resolve(), "tune")
        stages = [trial["stage"] for trial in tuning["trials"]]
        confirming = sum(stage.startswith(("verify", "confirm", "average")) for stage in stages)
        print(f"{len(stages) - confirming} launches, and {confirming} to confirm")
        found = (tuning["settings"] or {}).get("variables", {})
        print("the advice sets", *found)
        name, value = GAINING_VARIABLE.split("=")
        steps, costs = [], []
        for variables in (best, {}, found):
            replay = lab.replay(variables)
            steps.append(replay["summary"]["replayed"]["step_us"])
            costs.append(
                lab.cost_us(replay, options.variable_gains and variables.get(name) == value)
            )
        for what, (least, default, advice) in {"step": steps, "planted cost": costs}.items():
            print(f"over the best {what}: default {default / least:.3f}", end=", ")
            print(f"advice {advice / least:.3f}")


if __name__ == "__main__":
    main()
