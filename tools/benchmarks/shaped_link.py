"""A link of known speed: the loopback device of a network namespace of this process's own."""

from __future__ import annotations

import ctypes
import os
import subprocess
from pathlib import Path

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000


class ShapedLink:
    """Moves this process, which must have one thread, and its future children off the network."""

    def __init__(self) -> None:
        user, group = os.geteuid(), os.getegid()
        flags = _CLONE_NEWNET if user == 0 else _CLONE_NEWNET | _CLONE_NEWUSER
        if ctypes.CDLL(None, use_errno=True).unshare(flags) != 0:
            reason = os.strerror(ctypes.get_errno())
            raise SystemExit(f"cannot make a network namespace ({reason}); run this as root")
        if user != 0:
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"0 {user} 1")
            Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    def set_speed(self, mbit_per_second: int) -> None:
        """Both directions share this speed."""
        bucket = f"tbf rate {mbit_per_second}mbit burst 128kb latency 200ms"
        subprocess.run(f"tc qdisc replace dev lo root {bucket}".split(), check=True)
