"""Which steps each recorder takes. It depends only on what is equal on all ranks."""

from __future__ import annotations

from dataclasses import dataclass, replace

# The first cycle allocates and compiles, and DDP rebuilds its buckets in the second.
WARM_UP_CYCLES = 2
# Enough to know the mean within 2% where steps vary by 10%.
_TIMED_STEPS = 40
_LEAST_TIMED_CYCLES = 4


@dataclass(frozen=True)
class Request:
    skip: int = 5
    steps: int = 3
    execution_trace: bool = True
    stacks: bool = False


@dataclass(frozen=True)
class Plan:
    cycle: int
    profile: range
    # Of the execution trace: none, the cycle before the profile, or the profile's own.
    trace: range

    @property
    def start(self) -> int:
        """The first step with any recorder. The profiler warms up for a step."""
        return min([self.profile.start - 1, *self.trace[:1]])


def _cycles_in(steps: int, cycle: int) -> int:
    return -(-steps // cycle)


def _profile_length(request: Request, cycle: int) -> int:
    # Ranks begin the first cycle at different times, so it may not count.
    return cycle * max(_cycles_in(request.steps, cycle), 2 if cycle > 1 else 1)


def in_whole_cycles(request: Request, cycle: int) -> Request:
    """The nearest request whose first plan is final, and records nothing while the job warms up."""
    skip = cycle * max(_cycles_in(request.skip, cycle), WARM_UP_CYCLES + 1)
    return replace(request, skip=skip, steps=_profile_length(request, cycle))


def first_plan(request: Request, cycle: int, now: int) -> Plan:
    """The best that ends with step `skip + steps`, where the job's loop may end too."""
    end = request.skip + request.steps
    start = end - cycle * _cycles_in(request.steps, cycle)
    profile = range(start if start >= max(now, min(cycle, request.skip)) else request.skip, end)
    trace = range(profile.start - cycle, profile.start)
    # The first cycle is unlike the others, and so cannot stand for them.
    if trace.start < max(now, cycle):
        trace = profile
    return Plan(cycle, profile, trace if request.execution_trace else range(0))


def later_plan(request: Request, cycle: int, start: int) -> Plan:
    """For a job that goes on, from the cycle that begins with step `start`."""
    profile = range(start + cycle, start + cycle + _profile_length(request, cycle))
    return Plan(cycle, profile, range(start, profile.start if request.execution_trace else start))


def is_final(plan: Plan, request: Request, cycle: int, next_cycle_start: int) -> bool:
    """Whether `plan`, just carried out, is as good as a later one would be."""
    shares_needlessly = plan.trace == plan.profile and (cycle > 1 or request.skip > 1)
    return (
        plan.cycle == cycle
        and plan.profile.start >= request.skip
        and plan.profile.stop == next_cycle_start
        and len(plan.profile) == _profile_length(request, cycle)
        and not shares_needlessly
    )


def timed_length(cycle: int) -> int:
    return cycle * max(_cycles_in(_TIMED_STEPS, cycle), _LEAST_TIMED_CYCLES)


def timed_before(request: Request, cycle: int, stop: int) -> range:
    """Whole cycles that end at `stop`, from the later half of the skipped steps."""
    first = max(WARM_UP_CYCLES * cycle, request.skip // 2, stop - timed_length(cycle))
    return range(stop - max(stop - first, 0) // cycle * cycle, stop)


def timed_after(cycle: int, now: int) -> range:
    """Leaves out a cycle, which waits for the ranks that are still writing their files."""
    first = max(now + cycle, WARM_UP_CYCLES * cycle)
    return range(first, first + timed_length(cycle))
