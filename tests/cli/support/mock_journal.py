"""What the ranks of a program ask of NCCL, from the journals of the mocks (tests/mocks/journal.h).

Handles and addresses are replaced by what two programs with the same calls have in common.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from nccl_calls import NcclCall, calls_in
from running_jobs import MPIRUN

BUFFERS = re.compile(r"sendbuff (\w+) recvbuff (\w+)")


class IssuedCall(NamedTuple):
    call: NcclCall
    # The ranks of the job that it holds, in its own order.
    communicator: tuple
    # Streams and blocks of memory are numbered as the rank's calls come to use them.
    stream: int
    priority: int
    captured: bool
    # Each is a block and an offset.
    buffers: tuple
    # For each other stream, how many of its calls this one follows through events. The first
    # stream is left out, as the host has waited for its calls, which only warm up.
    follows: dict


def journaling_launcher(ranks, name):
    """Starts ranks that write the journals NAME-0, NAME-1 and so on."""
    own = f'MOCK_JOURNAL={name}-$OMPI_COMM_WORLD_RANK exec "$@"'
    launcher = [*MPIRUN, "--mca", "mpi_yield_when_idle", "1", "sh", "-c", own, "sh"]
    launcher[launcher.index("-n") + 1] = str(ranks)
    return launcher


class RankJournal:
    def __init__(self, members):
        self.entries = []
        # Of groups, on the GPU. Those of a graph are issued once and run in each iteration.
        self.runs = 0
        self._members = members
        self._sizes, self._blocks, self._priorities, self._streams = {}, {}, {}, {}
        self._events, self._clocks = {}, defaultdict(dict)
        self._group = []

    def _place(self, address):
        start = max(start for start in self._sizes if start <= address)
        return self._blocks.setdefault(start, len(self._blocks)), address - start

    def allocate(self, address, size):
        self._sizes[int(address)] = int(size)

    def stream(self, stream, priority):
        self._priorities[stream] = int(priority)

    def record(self, stream, event):
        self._events[event] = dict(self._clocks[stream])

    def wait(self, stream, event):
        clock = self._clocks[stream]
        for other, calls in self._events[event].items():
            clock[other] = max(calls, clock.get(other, 0))

    def init(self, communicator, _size, _rank, *config):
        self.entries.append(("init", self._members[communicator], *config))

    def register(self, communicator, address, size, is_window):
        place = self._place(int(address))
        self.entries.append(("register", self._members[communicator], place, size, is_window))

    def call(self, communicator, stream, captured, *words):
        line = " ".join(words)
        (call,) = calls_in(line)
        addresses = [int(each, 16) for each in BUFFERS.search(line).groups()]
        # Messages on the first stream only connect, from memory that nothing else uses.
        is_connecting = call.function in ("Send", "Recv") and self._streams.get(stream, 0) == 0
        used = [each for each in addresses if each and call.elements and not is_connecting]
        number = self._streams.setdefault(stream, len(self._streams))
        clock = self._clocks[stream]
        clock[number] = clock.get(number, 0) + 1
        self._group.append(
            IssuedCall(
                call,
                self._members[communicator],
                number,
                self._priorities[stream],
                captured == "true",
                tuple(map(self._place, used)),
                {other: calls for other, calls in clock.items() if other not in (0, number)},
            )
        )

    def end(self):
        if self._group:
            self.entries.append(("group", *self._group))
        self._group = []

    def run(self):
        self.runs += 1


def read_journals(folder, name, ranks):
    """By rank."""
    paths = [folder / f"{name}-{rank}" for rank in range(ranks)]
    of_ranks = [[line.split() for line in path.read_text().splitlines()] for path in paths]
    joined = defaultdict(dict)
    for rank, lines in enumerate(of_ranks):
        for _, communicator, _, own, *_ in (words for words in lines if words[0] == "init"):
            joined[communicator][int(own)] = rank
    members = {key: tuple(each[own] for own in sorted(each)) for key, each in joined.items()}
    journals = [RankJournal(members) for _ in of_ranks]
    for journal, lines in zip(journals, of_ranks, strict=True):
        for what, *words in lines:
            getattr(journal, what)(*words)
    return journals
