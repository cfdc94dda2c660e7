"""What the nodes say to each other through torchrun's store.

Anyone who can reach the store can write to it. So all that is read here is checked, and none of it
names a program, a file or an address to connect to.
"""

from __future__ import annotations

import itertools
import json
import os
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from torch import distributed

# Importing PyTorch from a cold network file system can take minutes.
SECONDS_TO_JOIN = 300
SECONDS_BETWEEN_BEATS = 1
SECONDS_OF_SILENCE = 30
SECONDS_TO_LEAVE = 8

_ORDER = re.compile(rb"beat|start ([ -~]{1,512})|end (\d{1,3})")
_LEFT = b"left"
_MOST_WORKERS = 4096


class LinkLost(Exception):
    """A node, or the store, is gone."""


@dataclass
class Node:
    host: str
    workers: int
    installation: str
    fault: str
    # Only to tell which of the first node's interfaces faces the others.
    first_node_address: str = ""


@contextmanager
def _using_store() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise LinkLost(f"lost torchrun's store on {os.environ['MASTER_ADDR']} ({cause})") from None


def _connect(index: int, connections: int) -> list[Any]:
    """Each does one thing at a time. Their keys are those of this command alone."""
    stores = [
        distributed.TCPStore(
            os.environ["MASTER_ADDR"],
            int(os.environ["MASTER_PORT"]),
            is_master=index == 0 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True",
            timeout=timedelta(seconds=SECONDS_TO_JOIN + SECONDS_OF_SILENCE),
            wait_for_workers=False,
        )
        for _ in range(connections)
    ]
    attempt = f"commreplay/{os.environ['TORCHELASTIC_RESTART_COUNT']}"
    # A script under torchrun may run one command after another.
    command = stores[0].add(f"{attempt}/commands/{index}", 1)
    return [distributed.PrefixStore(f"{attempt}/{command}", store) for store in stores]


def _parse_node(text: bytes) -> Node:
    with suppress(ValueError, TypeError):
        node = Node(**json.loads(text))
        texts = (node.host, node.installation, node.fault, node.first_node_address)
        is_count = type(node.workers) is int and 0 < node.workers <= _MOST_WORKERS
        if is_count and "\0" not in "".join(texts):
            return node
    raise LinkLost("torchrun's store holds a description of a node that no node wrote")


class FirstNodeLink:
    """Sends each of the other nodes numbered orders, and watches how many it has seen."""

    def __init__(self, count: int) -> None:
        self._sent = dict.fromkeys(range(1, count), 0)
        self._hosts: dict[int, str] = {}
        # For each node, its last answer and when that was new.
        self._answers: dict[int, tuple[bytes, float]] = {}
        self._last_beat = 0.0
        with _using_store():
            (self._store,) = _connect(0, connections=1)

    def other_nodes(self) -> list[Node]:
        deadline = time.monotonic() + SECONDS_TO_JOIN
        with _using_store():
            for index in self._sent:
                while not self._store.check([f"node/{index}"]):
                    if time.monotonic() > deadline:
                        raise LinkLost(
                            f"torchrun's node {index} did not start commreplay within "
                            f"{SECONDS_TO_JOIN} s; see what its torchrun printed"
                        )
                    time.sleep(0.05)
            nodes = {index: _parse_node(self._store.get(f"node/{index}")) for index in self._sent}
            self._store.set_timeout(timedelta(seconds=SECONDS_OF_SILENCE))
        self._hosts = {index: ascii(node.host)[1:-1] for index, node in nodes.items()}
        self._answers = dict.fromkeys(nodes, (b"", time.monotonic()))
        return list(nodes.values())

    def ask_for_daemon(self, index: int, request: str) -> None:
        with _using_store():
            self._send(index, f"start {request}")

    def keep_alive(self) -> None:
        """Call it often. Raises LinkLost for a node that has left or no longer answers."""
        now = time.monotonic()
        if now - self._last_beat < SECONDS_BETWEEN_BEATS:
            return
        self._last_beat = now
        with _using_store():
            for index, answer in self._read_answers().items():
                if answer == _LEFT:
                    raise LinkLost(f"torchrun's node {index}, {self._hosts[index]}, was ended")
                if answer != self._answers[index][0]:
                    self._answers[index] = (answer, now)
                if now - self._answers[index][1] > SECONDS_OF_SILENCE:
                    raise LinkLost(
                        f"torchrun's node {index}, {self._hosts[index]}, was lost: it has not "
                        f"answered for {SECONDS_OF_SILENCE} s"
                    )
                self._send(index, "beat")

    def end(self, status: int) -> None:
        """Waits a little for the others to leave, since the store ends with this node."""
        deadline = time.monotonic() + SECONDS_TO_LEAVE
        with suppress(RuntimeError):
            for index in self._sent:
                self._send(index, f"end {status}")
            for index in self._sent:
                key = f"answer/{index}"
                while time.monotonic() < deadline and not self._has_left(key):
                    time.sleep(0.05)

    def _has_left(self, key: str) -> bool:
        # One that never came has no answer to wait for.
        return not self._store.check([key]) or self._store.get(key) == _LEFT

    def _send(self, index: int, order: str) -> None:
        self._store.set(f"order/{index}/{self._sent[index]}", order)
        self._sent[index] += 1

    def _read_answers(self) -> dict[int, bytes]:
        answers = self._store.multi_get([f"answer/{index}" for index in self._sent])
        return dict(zip(self._sent, answers))


class OtherNodeLink:
    """Takes the orders for one node. It waits without polling, so as not to disturb a replay."""

    def __init__(self, index: int, node: Node) -> None:
        self._index = index
        self._seen = 0
        self._torchrun = os.getppid()
        # A signal handler may use this kind of queue.
        self._orders: queue.SimpleQueue[bytes | int | LinkLost] = queue.SimpleQueue()
        with _using_store():
            self._store, for_orders = _connect(index, connections=2)
            self._store.set(f"answer/{index}", "0")
            self._store.set(f"node/{index}", json.dumps(asdict(node)))
        threading.Thread(target=self._receive, args=(for_orders,), daemon=True).start()

    def next_order(self) -> str | int:
        """The request for a daemon, the status to end with, or minus the signal that came."""
        while True:
            patience = SECONDS_OF_SILENCE + (0 if self._seen else SECONDS_TO_JOIN)
            try:
                order = self._orders.get(timeout=patience)
            except queue.Empty:
                raise LinkLost(
                    f"torchrun's first node was lost: it has been silent for {patience} s"
                ) from None
            if os.getppid() != self._torchrun:
                raise LinkLost("this node's torchrun was killed")
            if isinstance(order, LinkLost):
                raise order
            if isinstance(order, int):
                return order
            understood = _ORDER.fullmatch(order)
            if not understood:
                raise LinkLost("torchrun's store holds an order that no node wrote")
            self._seen += 1
            with _using_store():
                self._store.set(f"answer/{self._index}", str(self._seen))
            if understood[1] or understood[2]:
                return understood[1].decode() if understood[1] else int(understood[2])

    def interrupt(self, signal: int) -> None:
        self._orders.put(-signal)

    def leave(self) -> None:
        with suppress(RuntimeError):
            self._store.set(f"answer/{self._index}", _LEFT)

    def _receive(self, store: Any) -> None:
        try:
            with _using_store():
                for number in itertools.count():
                    key = f"order/{self._index}/{number}"
                    self._orders.put(order := store.get(key))
                    if order.startswith(b"end"):
                        return
                    # A day of beats would fill the store.
                    store.delete_key(key)
        except LinkLost as lost:
            self._orders.put(lost)
