"""What a worker of torchrun does: it lends its node to the program's mpirun.

One worker of each node stays. On the first node it runs the program, and on the others it starts
Open MPI's daemon when asked. See docs/architecture.md#under-torchrun.
"""

from __future__ import annotations

import os
import re
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import NoReturn

from . import _program
from ._torchrun_store import FirstNodeLink, LinkLost, Node, OtherNodeLink

RUN_FAILED = 3
# For a daemon to end its ranks.
SECONDS_TO_WIND_UP = 5
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# What srun or mpirun may have told this torchrun. With those, the program would take itself for a
# rank, and its mpirun would join the outer job or use the scheduler's hosts.
OUTER_LAUNCH = re.compile(
    r"TORCHELASTIC_|SLURM_|PBS_|LSB_|PMI_|PMIX_(?!MCA_|.*PREFIX)|PRTE_(LAUNCHED|MCA_ess)"
    r"|OMPI_(?!MCA_|ALLOW_)|OMPI_MCA_(ess|orte_(?!tmpdir_base|keep_fqdn)|pmix|initial_wdir)"
)


def main(arguments: list[str]) -> NoReturn:
    # mpirun starts the ranks that the other workers stand for.
    if os.environ["LOCAL_RANK"] != "0":
        sys.exit(0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    variables = {
        name: value
        for name, value in _program.environment().items()
        if not OUTER_LAUNCH.match(name)
    }
    variables["COMMREPLAY_TORCHRUN_FOLDER"] = os.getcwd()
    index, count = int(os.environ["GROUP_RANK"]), int(os.environ["GROUP_WORLD_SIZE"])
    if count == 1:
        variables["COMMREPLAY_TORCHRUN_WORKERS"] = os.environ["LOCAL_WORLD_SIZE"]
        _program.become(arguments, variables)
    try:
        status = _lead(arguments, variables, count) if index == 0 else _serve(variables, index)
    except LinkLost as lost:
        _say(f"error: {lost}")
        status = RUN_FAILED
    # A thread may still be waiting for the store.
    os._exit(status)


def _say(text: str) -> None:
    # One write, and nothing to flush.
    with suppress(OSError):
        os.write(2, f"commreplay: {text}\n".encode())


def _describe_node(variables: dict[str, str]) -> Node:
    asked = subprocess.run(
        [_program.PROGRAM, "--internal-installation"], env=variables, capture_output=True, text=True
    )
    return Node(
        host=socket.gethostname(),
        workers=int(os.environ["LOCAL_WORLD_SIZE"]),
        installation=asked.stdout,
        fault=asked.stderr.removeprefix("commreplay: error:").strip() if asked.returncode else "",
    )


def _fault_among(nodes: list[Node]) -> str:
    """In the form that the program reads, or empty."""
    for node in nodes:
        if node.fault:
            return f"unfit on {node.host}: {node.fault}"
        if node.installation != nodes[0].installation:
            return (
                f"unfit {nodes[0].host} has {nodes[0].installation}, but {node.host} has "
                f"{node.installation}; give every node the same installation at the same path"
            )
    hosts = [node.host for node in nodes]
    if repeated := [host for host in hosts if hosts.count(host) > 1]:
        return (
            f"unfit several nodes are called {repeated[0]}, and Open MPI tells hosts by name; "
            "run one torchrun on each host, or give each container a host name of its own"
        )
    return ""


def _start(words: list[str], variables: dict[str, str]) -> subprocess.Popen[bytes]:
    # In a session of its own it gets each signal once, from this process.
    return subprocess.Popen(
        [_program.PROGRAM, *words], env=variables, stdin=subprocess.DEVNULL, start_new_session=True
    )


def _lead(arguments: list[str], variables: dict[str, str], count: int) -> int:
    # The program tells of every fault, in the form that --json asks for.
    faults = os.memfd_create("faults")
    requests, for_requests = os.pipe()
    variables["COMMREPLAY_TORCHRUN_FAULT"] = f"/proc/{os.getpid()}/fd/{faults}"
    variables["COMMREPLAY_TORCHRUN_REQUESTS"] = f"/proc/{os.getpid()}/fd/{for_requests}"
    link = FirstNodeLink(count)
    try:
        nodes = [_describe_node(variables), *link.other_nodes()]
        variables["COMMREPLAY_TORCHRUN_WORKERS"] = ",".join(str(node.workers) for node in nodes)
        # This host's own name may stand for its loopback address here.
        variables["COMMREPLAY_TORCHRUN_ADDRESS"] = nodes[1].first_node_address
        fault = _fault_among(nodes)
    except LinkLost as lost:
        fault = f"lost {lost}"
    os.write(faults, fault.encode(errors="replace"))
    program = _start(arguments, variables)
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda number, _: program.send_signal(number))
    try:
        if not fault:
            _relay(requests, link, program)
    except LinkLost as lost:
        os.write(faults, f"lost {lost}".encode())
    program.wait()
    status = program.returncode if program.returncode >= 0 else RUN_FAILED
    link.end(status)
    return status


def _relay(requests: int, link: FirstNodeLink, program: subprocess.Popen[bytes]) -> None:
    """Passes each line of the pipe to the node that it names, until the program has ended."""
    unread = b""
    while program.poll() is None:
        if select.select([requests], [], [], 0.25)[0]:
            *lines, unread = (unread + os.read(requests, 1 << 16)).split(b"\n")
            for line in lines:
                link.ask_for_daemon(int(line.split()[0]), line.decode())
        link.keep_alive()


def _serve(variables: dict[str, str], index: int) -> int:
    node = _describe_node(variables)
    try:
        # It sends nothing. The daemon gets this address, and never one from the store.
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
            route.connect((os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])))
            variables["COMMREPLAY_TORCHRUN_ADDRESS"] = route.getsockname()[0]
            node.first_node_address = route.getpeername()[0]
    except OSError as error:
        node.fault = f"Open MPI needs IPv4 to reach {os.environ['MASTER_ADDR']} ({error})"
    link = OtherNodeLink(index, node)
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda number, _: link.interrupt(number))
    daemon = None
    try:
        while isinstance(order := link.next_order(), str):
            _end_daemon(daemon)
            daemon = _start(["--internal-daemon", node.first_node_address, order], variables)
    finally:
        # First, so that the first node learns why its ranks here are gone.
        link.leave()
        _end_daemon(daemon)
    if order < 0:
        _say(f"error: interrupted by {signal.Signals(-order).name}")
        return RUN_FAILED
    if order > 0:
        _say(f"the command ended with status {order}; its output is on {os.environ['MASTER_ADDR']}")
    return order


def _end_daemon(daemon: subprocess.Popen[bytes] | None) -> None:
    if daemon is None:
        return
    daemon.terminate()
    try:
        daemon.wait(SECONDS_TO_WIND_UP)
    except subprocess.TimeoutExpired:
        # Its ranks end with it.
        daemon.kill()
        daemon.wait()
