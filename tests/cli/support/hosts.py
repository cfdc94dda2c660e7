"""Hosts for tests: network namespaces with names of their own, which share the file system.

They are wired to each other and to nothing else. Each also has a disk that no other sees.
"""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

IP, TC = (shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin") for name in ("ip", "tc"))

# Runs its arguments on one host. Open MPI's session folders must not be shared.
DOOR = """#!/bin/sh
export TMPDIR={home}
exec {ip} netns exec {space} unshare --uts {clock} sh -c \\
  'hostname {host} && mount --bind {disk} {local} && exec "$@"' - "$@"
"""
# Takes the place of ssh: HOST COMMAND.
AGENT = """#!/bin/sh
host=$1
shift
exec {login} {folder}/$host/door sh -c "$*"
"""


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


class Hosts:
    """node0, node1 and so on, joined by eth0 at 10.77.0.1, 10.77.0.2 and so on."""

    def __init__(self, count, folder):
        self.names = [f"node{index}" for index in range(count)]
        self.folder = folder
        self.agent = folder / "agent"
        # Where each host has its own disk.
        self.local = folder / "local"
        self._prefix = f"commreplay-{secrets.token_hex(4)}"
        self._made = []

    def start(self):
        self.local.mkdir()
        for name in ("switch", *self.names):
            subprocess.run([IP, "netns", "add", self._space(name)], check=True, capture_output=True)
            self._made.append(self._space(name))
            self.ip(name, "link set lo up")
        for name in self.names:
            self.disk(name).mkdir(parents=True)
            self._write_door(name)
        write_script(self.agent, AGENT.format(folder=self.folder, login=""))
        self.add_network("eth0", "10.77.0.{n}/24")
        subprocess.run([self.agent, self.names[0], "true"], check=True, capture_output=True)

    def stop(self):
        """Also ends whatever a failed test left running on the hosts."""
        for process in self.processes():
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        for space in self._made:
            subprocess.run([IP, "netns", "delete", space], check=True)

    def processes(self, host=None):
        """The ids of all processes on that host, or on any."""
        found = []
        for space in [self._space(host)] if host else self._made:
            listed = subprocess.run([IP, "netns", "pids", space], capture_output=True, text=True)
            found += map(int, listed.stdout.split())
        return found

    def disk(self, host):
        """The folder that `host` sees at `self.local`."""
        return self.folder / host / "disk"

    def set_clock_ahead(self, host, seconds):
        """Moves CLOCK_MONOTONIC for all that starts on `host` from now on."""
        clock = f"--time --monotonic {seconds} --fork"
        if subprocess.run(["unshare", *clock.split(), "true"], capture_output=True).returncode:
            pytest.skip("cannot make time namespaces")
        self._write_door(host, clock)

    def clear_environment_at_login(self):
        """From now on, mpirun's remote shell passes on none of the user's variables, like ssh."""
        names = [name for name in os.environ if name in ("PATH", "HOME") or "SAN_OPTIONS" in name]
        login = shlex.join(["env", "-i", *(f"{name}={os.environ[name]}" for name in names)])
        write_script(self.agent, AGENT.format(folder=self.folder, login=login))

    def cut(self, host, interface="eth0"):
        """The host's link stays up, but nothing crosses it any more."""
        self.ip("switch", f"link set {interface}-{self.names.index(host) + 1} nomaster")

    def shape(self, mbit_between):
        """Limits what each host sends to each other one on eth0 to `mbit_between(host, other)`."""
        for host in self.names:
            commands = ["qdisc replace dev eth0 root handle 1: htb"]
            for number, other in enumerate(self.names, 1):
                limit = f"htb rate {mbit_between(host, other):.0f}mbit burst 64kb quantum 65536"
                commands.append(f"class replace dev eth0 parent 1: classid 1:{number} {limit}")
                match = f"u32 match ip dst 10.77.0.{number} flowid 1:{number}"
                commands.append(f"filter add dev eth0 parent 1: protocol ip {match}")
            words = [TC, "-n", self._space(host)]
            subprocess.run([*words, "qdisc", "del", "dev", "eth0", "root"], capture_output=True)
            subprocess.run(
                [*words, "-batch", "-"], input="\n".join(commands), text=True, check=True
            )

    def ip(self, host, command):
        words = [IP, "-n", self._space(host), *command.split()]
        subprocess.run(words, check=True, capture_output=True)

    def add_network(self, interface, *addresses, connected=True):
        """Gives each host an interface. In an address, {n} is the host's number, from 1.

        Unless `connected`, its link is up and reaches no other host.
        """
        if connected:
            self.ip("switch", f"link add name {interface} up type bridge")
        for number, host in enumerate(self.names, 1):
            port = f"{interface}-{number}"
            peer = f"peer name {port} netns {self._space('switch')}"
            self.ip(host, f"link add name {interface} up type veth {peer}")
            self.ip("switch", f"link set {port} up" + (f" master {interface}" if connected else ""))
            for address in addresses:
                self.add_address(host, interface, address.format(n=number))

    def add_address(self, host, interface, address):
        self.ip(host, f"address add {address} dev {interface}" + " nodad" * (":" in address))

    def enter(self, host):
        """The words that run the command after them on `host`."""
        return [str(self.folder / host / "door")]

    def mpirun(self, ranks_per_host=1):
        """An mpirun, for the first host, that fills all of them. Its own traffic keeps to eth0.

        `ranks_per_host` is a number, or a list with one for each host.
        """
        is_list = isinstance(ranks_per_host, list)
        counts = ranks_per_host if is_list else [ranks_per_host] * len(self.names)
        slots = [f"{name}:{count}" for name, count in zip(self.names, counts) if count]
        return [
            *("mpirun", "--allow-run-as-root", "--bind-to", "none"),
            *("-n", str(sum(counts))),
            *("--host", ",".join(slots)),
            *("--mca", "plm_rsh_agent", str(self.agent), "--mca", "plm_rsh_no_tree_spawn", "1"),
            *("--mca", "oob_tcp_if_include", "10.77.0.0/24", "--mca", "mpi_yield_when_idle", "1"),
            # Or it asks a name server, which cannot be reached, about each host.
            *("--mca", "if_base_do_not_resolve", "1"),
        ]

    def around(self, ranks_per_host=1):
        """The words that start the command after them as a rank on each host."""
        return [*self.enter(self.names[0]), *self.mpirun(ranks_per_host)]

    def launcher(self, ranks_per_host=1):
        """The same, for --launcher."""
        return shlex.join(self.around(ranks_per_host))

    def _write_door(self, host, clock=""):
        places = {"home": self.folder / host, "disk": self.disk(host), "local": self.local}
        text = DOOR.format(ip=IP, space=self._space(host), host=host, clock=clock, **places)
        write_script(self.folder / host / "door", text)

    def _space(self, host):
        return f"{self._prefix}-{host}"


@pytest.fixture
def make_hosts(tmp_path_factory):
    """A function from a count to that many hosts. Import it into the test's module."""
    made = []

    def make(count):
        if IP is None:
            pytest.skip("needs ip, from iproute2")
        # A short path, because Open MPI puts sockets under it.
        made.append(Hosts(count, tmp_path_factory.mktemp("h")))
        try:
            made[-1].start()
        except subprocess.CalledProcessError as error:
            pytest.skip(f"cannot make network namespaces: {error.stderr.decode().strip()}")
        return made[-1]

    yield make
    for hosts in made:
        hosts.stop()
