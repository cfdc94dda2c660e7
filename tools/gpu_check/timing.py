"""The checks of time. Only real GPUs, one for each rank, are judged."""

from __future__ import annotations

from .host import Host, Skipped, require

# A figure may be off by the larger of a number of microseconds and a fraction.
DELAY_TOLERANCE = (1.0, 0.02)
OVERHEAD_TOLERANCE = (2.0, 0.10)


def judge(
    pairs: dict[str, tuple[float, float]], tolerance: tuple[float, float], meaningless: str
) -> str:
    """Compares each measured time with its expected one, unless a reason is given not to."""
    if meaningless:
        raise Skipped(f"it ran, but times mean nothing {meaningless}")
    figures = "; ".join(
        f"{name}: {measured:.1f} us against {expected:.1f}"
        for name, (measured, expected) in pairs.items()
    )
    micros, fraction = tolerance
    require(
        all(abs(got - want) <= max(micros, fraction * want) for got, want in pairs.values()),
        f"off by more than {micros:g} us and {fraction:.0%}: {figures}",
    )
    return figures


def _why_meaningless(host: Host, ranks: int) -> str:
    if host.gpus.are_mocks:
        return "on the mocks"
    return "where ranks share a GPU" if ranks > host.gpus.count else ""


def delay_kernel(host: Host) -> str:
    lengths = (10, 1000) if host.quick else (10, 100, 1000, 10_000, 100_000)
    pairs: dict[str, tuple[float, float]] = {}
    for mode, where in (("delays", ""), ("graph-delays", " in a graph")):
        times = host.probe(mode, *lengths)
        pairs |= {f"{us} us{where}": (float(times[str(us)]), float(us)) for us in lengths}
    return judge(pairs, DELAY_TOLERANCE, _why_meaningless(host, ranks=1))


def overhead(host: Host) -> str:
    """bench against a loop that calls NCCL directly. Neither is bound, and both start alike."""
    meaningless = _why_meaningless(host, host.ranks)
    calls = 2 if meaningless else 200
    sizes = (8, 64 << 10) if meaningless or host.quick else (8, 64 << 10, 1 << 20, 64 << 20)
    bare = host.probe("loop", host.library, calls, *sizes, before=host.launcher(host.ranks))
    sweep = ("bench", "--sizes", ",".join(map(str, sizes)), "-n", calls, "--bind", "none")
    rows = host.result(*sweep, ranks=host.ranks, under_launcher=True)["rows"]
    pairs = {f"{row['bytes']} B": (row["p50_us"], float(bare[str(row["bytes"])])) for row in rows}
    return judge(pairs, OVERHEAD_TOLERANCE, meaningless)
