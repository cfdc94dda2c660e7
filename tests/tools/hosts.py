"""Hosts for tests: network namespaces with names of their own, which share the file system.

They are wired to each other and to nothing else.
"""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

IP = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")

# Takes the place of ssh: HOST COMMAND. Open MPI's session folders must not be shared.
AGENT = """#!/bin/sh
host=$1
shift
export TMPDIR={folder}/$host
exec {ip} netns exec {prefix}-$host unshare --uts sh -c "hostname $host && $*"
"""


class Hosts:
    """node0, node1 and so on, joined by eth0 at 10.77.0.1, 10.77.0.2 and so on."""

    def __init__(self, count, folder):
        self.names = [f"node{index}" for index in range(count)]
        self.folder = folder
        self.agent = folder / "agent"
        self._prefix = f"commreplay-{secrets.token_hex(4)}"
        self._made = []

    def start(self):
        for name in ("switch", *self.names):
            subprocess.run([IP, "netns", "add", self._space(name)], check=True, capture_output=True)
            self._made.append(self._space(name))
            self.ip(name, "link set lo up")
            (self.folder / name).mkdir()
        self.agent.write_text(AGENT.format(ip=IP, prefix=self._prefix, folder=self.folder))
        self.agent.chmod(0o755)
        self.add_network("eth0", "10.77.0.{n}/24")
        subprocess.run([self.agent, self.names[0], "true"], check=True, capture_output=True)

    def stop(self):
        """Also ends whatever a failed test left running on the hosts."""
        for space in self._made:
            listed = subprocess.run([IP, "netns", "pids", space], capture_output=True, text=True)
            for process in listed.stdout.split():
                with suppress(ProcessLookupError):
                    os.kill(int(process), signal.SIGKILL)
            subprocess.run([IP, "netns", "delete", space], check=True)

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
        named = f'hostname {host} && TMPDIR={self.folder / host} exec "$@"'
        return [IP, "netns", "exec", self._space(host), "unshare", "--uts", "sh", "-c", named, "-"]

    def mpirun(self, ranks_per_host=1):
        """An mpirun, for the first host, that fills all of them. Its own traffic keeps to eth0."""
        return [
            *("mpirun", "--allow-run-as-root", "--bind-to", "none"),
            *("-n", str(ranks_per_host * len(self.names))),
            *("--host", ",".join(f"{name}:{ranks_per_host}" for name in self.names)),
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
