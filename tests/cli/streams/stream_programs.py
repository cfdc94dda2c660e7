"""Seeded random programs for the simulator of CUDA streams.

A step is a list of (method of stream_simulator.Rank, arguments). It mixes what training code does
with records and waits that follow no pattern. Times are microseconds.
"""

import math
import random
from dataclasses import dataclass

MAIN = 7
SIDE_STREAMS = (24, 28, 32)
# Passes waits on, and runs no work.
RELAY = 36
MAIN_THREAD, BACKWARD_THREAD = 1000, 1001
DRIVER_QUEUE_DEPTH = 1022


@dataclass
class Program:
    seed: int
    groups: list  # of lists of ranks; the first holds all
    step: list
    step_count: int
    queue_depths: list  # by rank
    blocking_wait: bool  # as with TORCH_NCCL_BLOCKING_WAIT=1
    caches_events: bool  # as with TORCH_NCCL_CUDA_EVENT_CACHE=1
    poll_sleep: float = 15
    polls_after_record: bool = False  # as NCCL2 does


class _Writer:
    """Writes a step as blocks. A block may leave a part of itself for after a later one."""

    def __init__(self, dice, world_size, groups):
        self.dice, self.world_size, self.groups = dice, world_size, groups
        self.sides = SIDE_STREAMS[: dice.randint(1, 3)]
        self.host_pace = self.between(8, 120)
        self.reuses_events = dice.random() < 0.4
        self.blocks = [[] for _ in range(dice.randint(8, 20))]
        self.afterwards = [[] for _ in self.blocks]
        self.at = self.names = 0

    def between(self, low, high):
        return math.exp(self.dice.uniform(math.log(low), math.log(high)))

    def name(self):
        self.names += 1
        return self.names

    def add(self, *op):
        self.blocks[self.at].append(op)

    def later(self, *op):
        """What is left over at the step's end is mostly done there, and else in the next step."""
        at = self.at + self.dice.randint(0, 4)
        if at >= len(self.blocks):
            at = at - len(self.blocks) if self.dice.random() < 0.3 else len(self.blocks) - 1
        self.afterwards[at].append(op)

    def kernels(self, stream, most=4, ranks=None):
        for _ in range(self.dice.randint(1, most)):
            self.add("kernel", stream, self.between(30, 1500), self.host_pace, ranks)

    def call(self, stream, work=None):
        self.add(
            "call", stream, self.dice.randrange(len(self.groups)), self.between(80, 2500), work
        )

    def record(self, stream):
        event = self.name()
        self.add("record", stream, event, self.reuses_events)
        return event

    def compute(self):
        self.kernels(MAIN, 6)

    def uneven_compute(self):
        self.kernels(MAIN, ranks=self.dice.sample(range(self.world_size), 1))

    def small_kernels(self):
        count = (
            self.dice.randint(400, 700) if self.dice.random() < 0.05 else self.dice.randint(10, 40)
        )
        for _ in range(count):
            self.add("kernel", MAIN, self.between(3, 60), 4, None)

    def host_work(self):
        self.add("work", self.between(100, 4000))

    def synchronous_call(self):
        self.kernels(MAIN, 2)
        self.call(MAIN)

    def asynchronous_call(self):
        work = self.name()
        self.kernels(MAIN, 2)
        self.call(MAIN, work)
        self.later("wait_work", MAIN, work, True)

    def gradient_buckets(self):
        """DDP waits through futures, which leave no record."""
        works = [self.name() for _ in range(self.dice.randint(2, 4))]
        for work in works:
            self.kernels(MAIN, 3)
            self.call(MAIN, work)
        for work in works:
            self.add("wait_work", MAIN, work, False)
            self.kernels(MAIN, 1)

    def side_work(self):
        side = self.dice.choice(self.sides)
        self.add("wait_stream", side, MAIN)
        kind = self.dice.choice(["kernels", "call", "both", "asynchronous"])
        if kind != "call":
            self.kernels(side, 2)
        if kind == "asynchronous":
            work = self.name()
            self.call(side, work)
            self.add("wait_work", side, work, True)
            self.kernels(side, 1)
        elif kind != "kernels":
            self.call(side)
        if self.dice.random() < 0.5:
            self.later("wait_event", MAIN, self.record(side))
        else:
            self.later("wait_stream", MAIN, side)

    def prefetch(self):
        """FSDP2 gathers the next layer's weights on a side stream while this layer runs."""
        gathered = None
        for _ in range(self.dice.randint(2, 4)):
            if gathered:
                self.add("wait_event", MAIN, gathered)
                self.kernels(MAIN, 1)
            self.add("wait_stream", self.sides[0], MAIN)
            self.kernels(self.sides[0], 1)
            if len(self.sides) > 1:
                self.add("wait_stream", self.sides[-1], self.sides[0])
            self.call(self.sides[-1])
            gathered = self.record(self.sides[-1])
            self.kernels(MAIN)
        self.add("wait_event", MAIN, gathered)

    def any_wait(self):
        source, waiter = self.dice.sample([MAIN, *self.sides], 2)
        event = self.dice.choice(["a", "b"])
        self.add("record", source, event, True)
        self.later("wait_event", waiter, event)
        self.kernels(self.dice.choice([source, waiter]), 2)

    def relayed_wait(self):
        side = self.dice.choice(self.sides)
        self.call(side)
        self.add("wait_stream", RELAY, side)
        self.later("wait_stream", MAIN, RELAY)

    def host_sync(self):
        kind = self.dice.choice(["device", "stream", "event", "item", "poll"])
        stream = self.dice.choice([MAIN, MAIN, *self.sides])
        if kind == "device":
            self.add("sync_device")
        elif kind == "stream":
            self.add("sync_stream", stream)
        elif kind == "event":
            self.later("sync_event", self.record(stream))
        elif kind == "item":
            self.add("item", MAIN)
        else:
            # No profile can tell a loop that ends at its first query from a single query.
            self.add("kernel", stream, self.between(600, 1500), self.host_pace, None)
            self.add("poll_event", self.record(stream))

    def unawaited_event(self):
        """A timer, or the allocator, which asks once whether a block is free."""
        self.later("query_event", self.record(self.dice.choice([MAIN, *self.sides])))

    def write(self):
        usual = [self.compute, self.compute, self.asynchronous_call]
        others = [
            self.uneven_compute, self.small_kernels, self.host_work, self.synchronous_call,
            self.gradient_buckets, self.side_work, self.prefetch, self.any_wait, self.relayed_wait,
            self.host_sync, self.unawaited_event,
        ]  # fmt: skip
        kinds = usual + self.dice.sample(others, self.dice.randint(3, len(others)))
        backward = sorted(self.dice.sample(range(len(self.blocks)), 2))
        for at in range(len(self.blocks)):
            self.at = at
            if self.at in backward:
                self.add("hand_over", BACKWARD_THREAD if self.at == backward[0] else MAIN_THREAD)
            (self.synchronous_call if self.at == 0 else self.dice.choice(kinds))()
        step = [op for parts in zip(self.blocks, self.afterwards) for part in parts for op in part]
        step.append(("kernel", MAIN, self.between(100, 1500), self.host_pace, None))
        return step + [("sync_device",)] * (self.dice.random() < 0.3)


def random_program(seed):
    dice = random.Random(seed)
    world_size = dice.randint(2, 3)
    everyone = list(range(world_size))
    groups = [everyone] + [sorted(dice.sample(everyone, 2)) for _ in range(dice.randint(0, 2))]
    depth = dice.choice([DRIVER_QUEUE_DEPTH] * 3 + [dice.randint(4, 48)])
    return Program(
        seed,
        groups,
        _Writer(dice, world_size, groups).write(),
        step_count=3,
        queue_depths=[depth] * world_size,
        blocking_wait=dice.random() < 0.15,
        caches_events=dice.random() < 0.5,
    )
