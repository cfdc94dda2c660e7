"""Counts, from outside, how often any process opens the files of some folders."""

import ctypes
import os
import struct
from collections import Counter
from contextlib import contextmanager, suppress

OPEN = 0x20
# Watched only because the kernel merges equal events that follow each other.
READ_OR_CLOSE = 0x01 | 0x10
OVERFLOW = 0x4000
IS_FOLDER = 0x40000000
EVENT = struct.Struct("iIII")


@contextmanager
def counting_opens(*folders):
    """Gives a Counter of paths, which is filled when the block ends."""
    libc = ctypes.CDLL(None)
    queue = libc.inotify_init1(os.O_NONBLOCK)
    watched = {
        libc.inotify_add_watch(queue, bytes(folder), OPEN | READ_OR_CLOSE): folder
        for folder in folders
    }
    assert min(watched) >= 0
    opens = Counter()
    events = b""
    try:
        yield opens
        with suppress(BlockingIOError):
            while True:
                events += os.read(queue, 1 << 20)
    finally:
        os.close(queue)
    at = 0
    while at < len(events):
        watch, mask, _, length = EVENT.unpack_from(events, at)
        at += EVENT.size + length
        assert not mask & OVERFLOW
        if mask & OPEN and not mask & IS_FOLDER:
            opens[watched[watch] / events[at - length : at].rstrip(b"\0").decode()] += 1
