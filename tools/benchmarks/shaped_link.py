"""A link of known speed: the loopback device of a network namespace of this process's own."""

from __future__ import annotations

import ctypes
import os
import subprocess
from pathlib import Path

MPI_OVER_TCP = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000


def _run(command: str) -> None:
    subprocess.run(command.split(), check=True)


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
        _run("ip link set lo up")
        self._burst = "128kb"

    def limit_bursts(self) -> None:
        """After a pause, a burst passes at once, and so at every speed in the same time.

        This makes bursts a quarter as large. The smaller packets keep up to about 2 Gbit/s.
        """
        _run("ip link set lo mtu 9000 gso_max_size 18000")
        self._burst = "32kb"

    def set_speed(self, mbit_per_second: int) -> None:
        """Both directions share this speed."""
        bucket = f"tbf rate {mbit_per_second}mbit burst {self._burst} latency 200ms"
        _run(f"tc qdisc replace dev lo root {bucket}")

    def set_paths(self, *mbit_per_second: float) -> list[str]:
        """Makes an interface for each speed, in place of set_speed. Returns their names."""
        _run("tc qdisc replace dev lo root handle 1: htb")
        names = []
        for number, speed in enumerate(mbit_per_second, 1):
            names.append(f"path{number}")
            _run(f"ip link add name path{number} up type veth peer name end{number}")
            _run(f"ip link set end{number} up")
            _run(f"ip address add 10.{number}.0.1/24 dev path{number}")
            # Traffic to an address of this host goes through the loopback device.
            limit = f"htb rate {speed * 1000:.0f}kbit burst 128kb cburst 128kb quantum 65536"
            _run(f"tc class add dev lo parent 1: classid 1:{number} {limit}")
            match = f"u32 match ip dst 10.{number}.0.1 flowid 1:{number}"
            _run(f"tc filter add dev lo parent 1: protocol ip {match}")
        return names
