"""Runs a program as CUDA, NCCL and PyTorch would. It shares nothing with commreplay's graph.

A stream is a queue of commands, and event records and waits are commands like any other. A rank's
host is a generator, which yields while it needs the end of a command that is not known yet.
"""

import random
from collections import defaultdict, deque
from contextlib import contextmanager
from dataclasses import dataclass, field

from stream_programs import MAIN_THREAD

FIRST_NCCL_STREAM, FIRST_INTERNAL_STREAM = 50, 60


@dataclass(eq=False)
class Command:
    stream: int
    arrives: float
    # The time that the device needs between the end of what it follows and its start.
    delay: float = 0
    length: float = 0
    awaits: "Command | None" = None
    # Of a collective: its group's size, and its members' commands as they start.
    size: int = 0
    started: "list | None" = None
    start: "float | None" = None
    end: "float | None" = None


@dataclass(eq=False)
class Event:
    number: int = 0
    record: "Command | None" = None
    record_call: "Entry | None" = None


@dataclass(eq=False)
class Entry:
    """What a profiler may see of the host: an operator, a runtime call, or a call from Python."""

    kind: str
    name: str
    thread: int
    start: float
    end: float = 0
    facts: dict = field(default_factory=dict)


class Rank:
    def __init__(self, job, rank):
        self.job, self.program, self.rank = job, job.program, rank
        self.dice = random.Random(f"{self.program.seed}/{rank}")
        self.now = self.dice.uniform(0, 300)
        self.slowness = self.dice.uniform(0.85, 1.15)
        self.thread = MAIN_THREAD
        self.queues, self.free_at = defaultdict(deque), defaultdict(float)
        self.last, self.launched = {}, defaultdict(list)
        self.events, self.event_count, self.works = defaultdict(Event), 0, {}
        self.sequences = defaultdict(int)
        self.log, self.steps, self.step_work = [], [], []
        self.queue_was_full = False

    def run(self):
        for number in range(self.program.step_count):
            self.step_work = []
            with self.entry("step", f"ProfilerStep#{number}") as step:
                for name, *arguments in self.program.step:
                    yield from getattr(self, name)(*arguments) or ()
            self.steps.append((step, self.step_work))

    def step_lengths(self):
        """A step ends with the last work that it launched, and starts after the one before."""
        lengths, previous_end = [], 0
        for step, work in self.steps:
            end = max([step.end, previous_end, *(command.end for command in work)])
            lengths.append(end - max(step.start, previous_end))
            previous_end = end
        return lengths

    def advance_device(self):
        moved = False
        for stream, queue in self.queues.items():
            while queue:
                head = queue[0]
                if head.start is None and (head.awaits is None or head.awaits.end is not None):
                    after = max(self.free_at[stream], head.awaits.end + 1 if head.awaits else 0)
                    head.start = max(head.arrives, after + head.delay)
                    self.job.begin(head)
                    moved = True
                if head.end is None:
                    break
                self.free_at[stream] = queue.popleft().end
                moved = True
        return moved

    # The CUDA runtime.

    @contextmanager
    def entry(self, kind, name, **facts):
        self.now += 1 + (self.job.recording_cost if kind != "python" else 0)
        entry = Entry(kind, name, self.thread, self.now, facts=facts)
        self.log.append(entry)
        self.now += self.dice.uniform(0.5, 2) if name != "cudaEventQuery" else 1
        yield entry
        entry.end = self.now = self.now + 0.5

    def enqueue(self, command):
        self.queues[command.stream].append(command)
        self.last[command.stream] = command
        return command

    def sleep_until(self, command):
        while command and command.end is None:
            yield
        if command and command.end > self.now:
            self.now = command.end + 3

    def launch(self, stream, name, length, api="cudaLaunchKernel", **collective):
        launched, depth = self.launched[stream], self.program.queue_depths[self.rank]
        with self.entry("runtime", api, kernel=name) as entry:
            asked = self.now
            yield from self.sleep_until(launched[-depth] if len(launched) >= depth else None)
            if self.now > asked:
                entry.facts["full"], self.queue_was_full = (asked, self.now), True
            self.now += self.dice.uniform(2, 5)
            arrives, delay = self.now + self.dice.uniform(1, 3), self.dice.uniform(1, 2)
            command = self.enqueue(Command(stream, arrives, delay, length, **collective))
            entry.facts["command"] = command
            if api == "cudaMemcpyAsync":
                yield from self.sleep_until(command)
        launched.append(command)
        self.step_work.append(command)

    def cuda_record(self, stream, event):
        with self.entry("runtime", "cudaEventRecordWithFlags", stream=stream) as entry:
            self.event_count += not event.number
            event.number = event.number or self.event_count
            event.record, event.record_call = self.enqueue(Command(stream, self.now)), entry

    def on_event(self, name, event, **facts):
        return self.entry(
            "runtime",
            name,
            event=event.number,
            record=event.record,
            record_call=event.record_call,
            **facts,
        )

    def cuda_wait(self, stream, event):
        with self.on_event("cudaStreamWaitEvent", event, stream=stream):
            self.enqueue(Command(stream, self.now, awaits=event.record))

    def cuda_poll(self, event):
        while event.record.end is None:
            yield
        while True:
            with self.on_event("cudaEventQuery", event):
                is_over = event.record.end <= self.now
            if is_over:
                return
            self.now += self.program.poll_sleep

    # What a program does.

    def work(self, length):
        self.now += length * self.slowness * self.dice.uniform(0.9, 1.1)

    def hand_over(self, thread):
        self.thread = thread
        self.work(40)

    def kernel(self, stream, length, host_work, ranks):
        if ranks is None or self.rank in ranks:
            with self.entry("operator", "aten::mm"):
                self.work(host_work)
                length *= self.slowness * self.dice.uniform(0.9, 1.1)
                yield from self.launch(stream, "gemm_kernel", length)

    def item(self, stream):
        with self.entry("operator", "aten::_local_scalar_dense"):
            name = "Memcpy DtoH (Device -> Pageable)"
            yield from self.launch(stream, name, 2, api="cudaMemcpyAsync")
            with self.entry("runtime", "cudaStreamSynchronize", stream=stream):
                pass

    def record(self, stream, name, reuse):
        if not reuse:
            self.events[name] = Event()
        with self.entry("python", "record", event=self.events[name], stream=stream):
            self.cuda_record(stream, self.events[name])

    def wait_event(self, stream, name):
        if self.events[name].record:
            with self.entry("python", "wait", event=self.events[name], stream=stream):
                self.cuda_wait(stream, self.events[name])

    def wait_stream(self, stream, other):
        self.record(other, "temporary", reuse=False)
        self.wait_event(stream, "temporary")

    def sync_device(self):
        with self.entry("runtime", "cudaDeviceSynchronize"):
            while any(command.end is None for command in self.last.values()):
                yield
            yield from self.sleep_until(max(self.last.values(), key=lambda command: command.end))

    def sync_stream(self, stream):
        with self.entry("python", "sync", stream=stream):  # noqa: SIM117
            with self.entry("runtime", "cudaStreamSynchronize", stream=stream):
                yield from self.sleep_until(self.last.get(stream))

    def sync_event(self, name):
        event = self.events[name]
        if event.record:
            with (
                self.entry("python", "sync", event=event),
                self.on_event("cudaEventSynchronize", event),
            ):
                yield from self.sleep_until(event.record)

    def poll_event(self, name):
        yield from self.cuda_poll(self.events[name])

    def query_event(self, name):
        if self.events[name].record:
            with (
                self.entry("operator", "aten::clone"),
                self.on_event("cudaEventQuery", self.events[name]),
            ):
                pass

    def call(self, caller, group, transfer, work):
        """An all-reduce. Without `work` it is synchronous, and runs on the caller's stream."""
        members = self.program.groups[group]
        if self.rank not in members:
            return
        self.sequences[group] += 1
        facts = {"group": group, "sequence": self.sequences[group], "asynchronous": bool(work)}
        stream = FIRST_NCCL_STREAM + group if work else caller
        internal = FIRST_INTERNAL_STREAM + group
        end = self.events["end", work] if self.program.caches_events else Event()
        future = Event()
        with self.entry("operator", "c10d::allreduce_"):
            with self.entry("python", "call", stream=caller):
                pass
            with self.entry("record", "allreduce", **facts):
                if work:
                    self.cuda_record(caller, self.events["caller", group])
                    self.cuda_wait(stream, self.events["caller", group])
                with self.entry("annotation", "nccl:all_reduce"):
                    self.work(20)
                    # NCCL orders a communicator's kernels through a stream of its own.
                    self.cuda_record(internal, self.events["internal", group])
                    self.cuda_wait(stream, self.events["internal", group])
                    started = self.job.collectives[group, self.sequences[group]]
                    yield from self.launch(
                        stream, "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                        transfer * self.job.transfer_scale, "cuLaunchKernelEx",
                        size=len(members), started=started,
                    )  # fmt: skip
                    self.cuda_record(stream, self.events["internal", group])
                    self.cuda_wait(internal, self.events["internal", group])
                    self.cuda_record(stream, end)
                    self.cuda_record(stream, future)
            self.work(10)
        self.works[work] = (end, future, facts)

    def wait_work(self, stream, work, leaves_record):
        if work not in self.works:
            return
        end, future, facts = self.works.pop(work)
        if not leaves_record:
            self.cuda_wait(stream, future)
            return
        with self.entry("record", "wait", **facts):
            self.cuda_wait(stream, end)
            if self.program.blocking_wait and not self.program.polls_after_record:
                yield from self.cuda_poll(end)
        if self.program.blocking_wait and self.program.polls_after_record:
            yield from self.cuda_poll(end)


class Job:
    """One run of a program. `recording_cost` is what a profiler adds to each event of the host."""

    def __init__(self, program, transfer_scale=1, recording_cost=0):
        self.program, self.transfer_scale = program, transfer_scale
        self.recording_cost = recording_cost
        self.collectives = defaultdict(list)
        self.ranks = [Rank(self, rank) for rank in program.groups[0]]
        hosts = [rank.run() for rank in self.ranks]
        while hosts:
            logged = sum(len(rank.log) for rank in self.ranks), len(hosts)
            hosts = [host for host in hosts if next(host, "finished") is None]
            moved = False
            while any([rank.advance_device() for rank in self.ranks]):
                moved = True
            assert moved or logged != (sum(len(rank.log) for rank in self.ranks), len(hosts)), (
                "deadlock"
            )

    @staticmethod
    def begin(command):
        if command.started is None:
            command.end = command.start + command.length
            return
        command.started.append(command)
        if len(command.started) == command.size:
            end = max(member.start for member in command.started) + command.length
            for member in command.started:
                member.end = end

    def steps(self):
        """The length of each step, as the mean over the ranks."""
        by_step = zip(*(rank.step_lengths() for rank in self.ranks))
        return [sum(lengths) / len(lengths) for lengths in by_step]
