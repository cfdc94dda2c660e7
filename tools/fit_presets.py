"""Fits the machines' presets to public measurements of nccl-tests; see docs/validation.md.

tools/fit_presets.py nccl_perf.csv nccl_16.log nccl_64.log > replay/analysis/machines/fitted.h

The table is aiconfigurator's nccl_perf.parquet files joined, with a column `system` for the folder.
The logs are Echo's, of all-reduce across nodes of 8 A100s. The errors go to standard error.
"""

from __future__ import annotations

import argparse
import csv
import math
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

# Bus bytes and microseconds.
Point = tuple[float, float]
# The machine, the collective and the ranks.
Series = tuple[str, str, int]

MACHINES = {"rtx_pro_6000_server": "rtx-pro-6000", "h200_sxm": "h200"}
MACHINES |= {"b200_sxm": "b200", "b300_sxm": "b300"}
KINDS = {"all_reduce": "kAllReduce", "all_gather": "kAllGather"}
KINDS |= {"reduce_scatter": "kReduceScatter", "alltoall": "kAllToAll"}
# Of the logs' cluster.
GPUS_PER_NODE = 8
NETWORK_GBPS = 25
# Where a cluster.json's stated bandwidth is taken to be reached, as the time on the link.
FULL_RATE_US = 500

HEADER = """\
// Written by tools/fit_presets.py. Do not edit.
//
// The curves are fitted to the nccl-tests measurements of NVIDIA's aiconfigurator
// (ai-dynamo/aiconfigurator 095f58a, Apache-2.0), and the network's figures to those of Echo
// (NetX-lab/Echo 15f0d12, MIT).

#ifndef COMMREPLAY_REPLAY_ANALYSIS_MACHINES_FITTED_H_
#define COMMREPLAY_REPLAY_ANALYSIS_MACHINES_FITTED_H_

#include "replay/analysis/machines/machines.h"

namespace commreplay {
"""
FOOTER = """
}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_MACHINES_FITTED_H_"""


def wire_us(size: float, gbps: float, full_us: float, exponent: float) -> float:
    """As TimeCurve::WireUs."""
    at_full_rate = size / gbps / 1e3
    return at_full_rate * math.pow(max(full_us / at_full_rate, 1), exponent)


def time_us(size: float, curve: Sequence[float]) -> float:
    return curve[0] + wire_us(size, *curve[1:])


def misfit(predicted: float, measured: float) -> float:
    """Nearly the absolute error, so that one stray run does not bend a curve."""
    return math.hypot(math.log(predicted / measured), 0.02)


def minimise(loss: Callable[[list[float]], float], start: Sequence[float]) -> list[float]:
    """Nelder and Mead's method, on logarithms, which keeps every figure positive."""

    def scored(point: list[float]) -> tuple[float, list[float]]:
        return loss([math.exp(each) for each in point]), point

    first = [math.log(each) for each in start]
    axes = range(len(first))
    simplex = [scored([first[i] + 0.3 * (i == k) for i in axes]) for k in (-1, *axes)]
    for _ in range(400):
        simplex.sort()
        worst, far = simplex[-1]
        centre = [statistics.fmean(point[i] for _, point in simplex[:-1]) for i in axes]
        reflected, expanded, contracted = (
            scored([centre[i] + step * (centre[i] - far[i]) for i in axes]) for step in (1, 2, -0.5)
        )
        if reflected[0] < simplex[-2][0]:
            simplex[-1] = min(reflected, expanded) if reflected < simplex[0] else reflected
        elif contracted[0] < worst:
            simplex[-1] = contracted
        else:
            best = simplex[0][1]
            simplex = [scored([(best[i] + point[i]) / 2 for i in axes]) for _, point in simplex]
    return [math.exp(each) for each in min(simplex)[1]]


def fit_curve(points: list[Point]) -> list[float]:
    """The latency, the bandwidth, the time from which that is reached, and the exponent."""
    largest, longest = max(points)

    def loss(curve: list[float]) -> float:
        # Beyond the largest size nothing is known, so the bandwidth must be reached by then.
        if curve[2] > largest / curve[1] / 1e3 or curve[3] > 0.8:
            return math.inf
        return sum(misfit(time_us(size, curve), time) for size, time in points)

    latency, gbps = min(time for _, time in points), largest / longest / 1e3
    fits = (minimise(loss, [latency, gbps, longest * part, 0.2]) for part in (0.03, 0.4))
    return min(fits, key=loss)


def bus_bytes(size: float, kind: str, ranks: int) -> float:
    return size * (ranks - 1) / ranks * (2 if kind == "all_reduce" else 1)


def read_sweeps(path: Path) -> dict[Series, list[Point]]:
    """In half precision, as jobs train. A reduction of bytes cannot use the NVLink switch."""
    series = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        if row["nccl_dtype"] != "half":
            continue
        machine = MACHINES.get(row["system"], row["system"].replace("_", "-"))
        kind, ranks = row["op_name"], int(row["num_gpus"])
        size = bus_bytes(2 * int(row["message_size"]), kind, ranks)
        series[machine, kind, ranks].append((size, 1e3 * float(row["latency"])))
    return dict(sorted(series.items()))


def read_log(path: Path) -> tuple[int, list[Point]]:
    text = path.read_text()
    ranks = len(re.findall(r"Rank +\d+ Pid", text))
    rows = re.findall(r"(\d+) +\d+ +float +sum +([\d.]+)", text)
    return ranks, [(bus_bytes(int(size), "all_reduce", ranks), float(time)) for size, time in rows]


def describe(errors: list[float]) -> str:
    ordered = sorted(map(abs, errors))
    median, ninth_decile = statistics.median(ordered), ordered[len(ordered) * 9 // 10]
    return f"median {median:.1%}, nine in ten within {ninth_decile:.1%}, of {len(ordered)}"


def report_held_out_sizes(series: dict[Series, list[Point]]) -> None:
    """Fits to every other size, and tests on the rest."""
    errors: dict[str, list[float]] = defaultdict(list)
    for (machine, _, _), points in series.items():
        sizes = sorted({size for size, _ in points})
        for kept in (sizes[::2], sizes[1::2]):
            curve = fit_curve([point for point in points if point[0] in kept])
            errors[machine] += [time_us(s, curve) / time - 1 for s, time in points if s not in kept]
    errors["all"] = [error for each in errors.values() for error in each]
    for machine, each in errors.items():
        print(f"held-out sizes, {machine}: {describe(each)}", file=sys.stderr)


def fit_plain_link(series: dict[Series, list[Point]]) -> list[float]:
    """The time of a launch and the exponent, for a link of 1 us a hop that is described by the bus
    bandwidth of its largest all-reduce."""
    gbps = {
        (machine, ranks): max(points)[0] / max(points)[1] / 1e3
        for (machine, kind, ranks), points in series.items()
        if kind == "all_reduce"
    }

    def ratios(launch: float, exponent: float) -> list[float]:
        found = []
        for (machine, kind, ranks), points in series.items():
            hops = {"all_reduce": 2 * (ranks - 1), "alltoall": 1}.get(kind, ranks - 1)
            curve = [launch + hops, gbps[machine, ranks], FULL_RATE_US, exponent]
            found += [time_us(size, curve) / time for size, time in points]
        return found

    fitted = minimise(lambda both: sum(misfit(each, 1) for each in ratios(*both)), [5, 0.2])
    for name, figures in (("hops and bytes alone", [0.0, 0.0]), ("fitted", fitted)):
        errors = [each - 1 for each in ratios(*figures)]
        print(f"plain links, {name}: {describe(errors)}", file=sys.stderr)
    return fitted


def fit_network(logs: dict[int, list[Point]], node: list[float], exponent: float) -> list[float]:
    """The latency of a hop, and the part of the line rate that NCCL reaches."""

    def ratios(ranks: int, figures: list[float]) -> list[float]:
        hop_us, efficiency = figures
        fixed_us = node[0] + 2 * math.ceil(math.log2(ranks / GPUS_PER_NODE)) * hop_us
        link = [NETWORK_GBPS * efficiency, FULL_RATE_US, exponent]
        return [
            (fixed_us + max(wire_us(size, *node[1:]), wire_us(size / GPUS_PER_NODE, *link))) / time
            for size, time in logs[ranks]
        ]

    def fit(counts: list[int]) -> list[float]:
        return minimise(
            lambda both: sum(misfit(each, 1) for ranks in counts for each in ratios(ranks, both)),
            [5, 0.7],
        )

    for ranks in logs:
        errors = [each - 1 for each in ratios(ranks, fit([n for n in logs if n != ranks]))]
        print(f"held-out {ranks} ranks: {describe(errors)}", file=sys.stderr)
    return fit(list(logs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", type=Path)
    parser.add_argument("logs", type=Path, nargs="+", help="two or more, of different ranks")
    options = parser.parse_args()
    series = read_sweeps(options.sweeps)
    curves = {key: fit_curve(points) for key, points in series.items()}
    report_held_out_sizes(series)
    launch_us, exponent = fit_plain_link(series)
    node = curves["a100-sxm", "all_reduce", GPUS_PER_NODE]
    hop_us, efficiency = fit_network(dict(map(read_log, options.logs)), node, exponent)

    print(HEADER)
    for name, value in (
        ("kLaunchUs", launch_us),
        ("kFullRateUs", FULL_RATE_US),
        ("kRampExponent", exponent),
        ("kNetworkHopUs", hop_us),
        ("kNetworkEfficiency", efficiency),
    ):
        print(f"inline constexpr double {name} = {value:.3g};")
    print("\n// clang-format off\ninline constexpr MeasuredCurve kMeasuredCurves[] = {")
    for (machine, kind, ranks), (latency, gbps, full_us, power) in curves.items():
        figures = f"{latency:.1f}, {gbps:.4g}, {full_us:.0f}, {power:.3f}"
        print(f'    {{"{machine}", Kind::{KINDS[kind]}, {ranks}, {{{figures}}}}},')
    print("};\n// clang-format on\n" + FOOTER)


if __name__ == "__main__":
    main()
