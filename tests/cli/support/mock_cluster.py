"""Clusters of H100s for a real NCCL, made of the mocks in tests/mocks/cluster.

NCCL's host code runs, with its bootstrap, topology search, tuning, checks, plugins and log. No
kernel does, so no data moves, --verify cannot pass, and no time means anything.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import nccl_probe
import pytest
from conftest import BUILD, LENIENT_MPIRUN, ROOT, Program
from document_schemas import check_document
from hosts import IP, write_script

CLUSTER_MOCKS = BUILD / "tests" / "mocks" / "cluster" / "lib"

# Runs its arguments as a rank, on the node that its number gives. Each has its own topology.xml.
DOOR = """#!/bin/sh
rank=$OMPI_COMM_WORLD_RANK
{choose_gpu}
export LD_PRELOAD="$LD_PRELOAD {mocks}/libpatient-sockets.so"
exec unshare --uts --mount sh -c \\
  'hostname $0 && mount --bind {folder}/$0.xml {folder}/topology.xml && exec "$@"' \\
  node$((rank / {gpus})) "$@"
"""
# A PCIe switch with a GPU and its NIC. NCCL asks the mocks for the rest.
SWITCH = """
<pci busid="0fff:{switch:02x}:00.0" class="0x060400" {link}>
  <pci busid="0fff:{gpu:02x}:00.0" class="0x030200" {link}><gpu>{nvlink}</gpu></pci>
  <pci busid="0fff:{nic:02x}:00.0" class="0x020700" {link}><nic><net name="{name}"/></nic></pci>
</pci>"""
PCIE_5 = 'link_speed="32.0 GT/s PCIe" link_width="16"'
TO_NVSWITCHES = '<nvlink target="0fff:f0:00.0" count="18" tclass="0x068000"/>'
XEON = 'affinity="ffffffff" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143"'
# Shell commands for a mount namespace, after which the host lists no RDMA device, or one.
HIDE_DEVICES = "mount -t tmpfs none /sys/class"
PORT = "/sys/class/infiniband/mlx5_0/ports/1"
ADD_RDMA_DEVICE = f"{HIDE_DEVICES} && mkdir -p {PORT} && echo 4: ACTIVE >{PORT}/state"


def sandbox(shm_size="50%", rdma_device=False):
    """The words that run a command with only a loopback device, and a /dev/shm of its own.

    All of its processes end with it. A run that is killed would leave NCCL's files behind.
    """
    spaces = ("--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child")
    script = f"{IP} link set lo up && mount -t tmpfs -o size={shm_size} shm /dev/shm"
    # Open MPI names its folders by process id, which every sandbox counts from 1.
    script += " && mount -t tmpfs none /run && export TMPDIR=/run"
    devices = ADD_RDMA_DEVICE if rdma_device else HIDE_DEVICES
    return ["unshare", *spaces, "sh", "-c", f'{script} && {devices} && "$@"', "-"]


@dataclass(frozen=True)
class Hardware:
    nodes: int = 1
    # In each node, with a rank on each.
    gpus: int = 8
    # "plugin" gives each GPU a NIC, on a network named Mock. "sockets" leaves NCCL its own.
    network: str = "plugin"
    # The hosts list an RDMA device, which NCCL cannot open.
    rdma_devices: bool = False
    nic_gbps: int = 400
    gpudirect: bool = True
    nvlink: bool = True
    # NVLink joins the GPUs of all nodes.
    one_clique: bool = False
    # What a rank sees of its neighbours' GPUs. They are "visible", "hidden" from CUDA as by
    # CUDA_VISIBLE_DEVICES, or "confined" away from NVML too, as by a cgroup.
    peers: str = "visible"
    # Of /dev/shm, which the nodes share.
    shm_size: str = "50%"

    def topology(self, node):
        """A node with two sockets, for NCCL_TOPO_FILE."""
        sockets = ["", ""]
        for index in range(self.gpus):
            buses = {"switch": 4 * index, "gpu": 4 * index + 1, "nic": 4 * index + 2}
            nvlink = TO_NVSWITCHES if self.nvlink else ""
            switch = SWITCH.format(link=PCIE_5, nvlink=nvlink, name=f"mlx5_{index}", **buses)
            sockets[index // 4 % 2] += switch
        # In a clique, NCCL 2.22 tells the nodes' devices apart by the hash.
        cpus = [
            f'<cpu host_hash="{node + 1:x}" numaid="{number}" {XEON}>{switches}\n</cpu>\n'
            for number, switches in enumerate(sockets)
            if switches
        ]
        return f'<system version="1">\n{"".join(cpus)}</system>\n'

    def variables(self):
        plugins = {"plugin": CLUSTER_MOCKS / "libnccl-net-mock.so", "sockets": "none"}
        confined = {"visible": 0, "hidden": 0, "confined": 1}
        return {
            "MOCK_GPU_COUNT": self.gpus,
            "MOCK_GPU_MEMORY": 80 << 30,
            "MOCK_GPU_CONFINED": confined[self.peers],
            "MOCK_GPUDIRECT": int(self.gpudirect),
            "MOCK_NIC_SPEED": self.nic_gbps * 1000,
            "MOCK_NVLINK": int(self.nvlink),
            "MOCK_NVLINK_FABRIC": int(self.one_clique),
            "NCCL_NET_PLUGIN": plugins[self.network],
        }


class Cluster:
    """Runs commreplay with a rank on each GPU. The nodes are named node0, node1 and so on."""

    def __init__(self, library, hardware, folder, program):
        self.library = library
        self.ranks = hardware.nodes * hardware.gpus
        self._program = program
        self._folder = folder
        self._box = sandbox(hardware.shm_size, hardware.rdma_devices)
        (folder / "topology.xml").touch()
        for node in range(hardware.nodes):
            (folder / f"node{node}.xml").write_text(hardware.topology(node))
        own_gpu = f"export CUDA_VISIBLE_DEVICES=$((rank % {hardware.gpus}))"
        choose_gpu = "" if hardware.peers == "visible" else own_gpu
        places = {"mocks": CLUSTER_MOCKS, "folder": folder}
        door = DOOR.format(choose_gpu=choose_gpu, gpus=hardware.gpus, **places)
        write_script(folder / "door", door)
        variables = {
            **hardware.variables(),
            "LD_LIBRARY_PATH": CLUSTER_MOCKS,
            "NCCL_TOPO_FILE": folder / "topology.xml",
            "NCCL_SOCKET_IFNAME": "lo",
            # A network namespace does not hide the host's RDMA devices.
            "NCCL_IB_DISABLE": 1,
            # It keeps work from NCCL's proxy threads; see tests/mocks/cluster/runtime_functions.cc.
            "CUDA_LAUNCH_BLOCKING": 1,
        }
        self._variables = {name: str(value) for name, value in variables.items()}

    @cached_property
    def release(self):
        """Such as (2, 22, 3)."""
        code = json.loads(self.probe("version").stdout)
        return code // 10000, code // 100 % 100, code % 100

    def probe(self, question, env=None, library=None):
        """Runs nccl_probe.py on the first GPU."""
        asking = [sys.executable, nccl_probe.__file__, library or self.library, question]
        variables = {**os.environ, **self._variables, "OMPI_COMM_WORLD_RANK": "0", **(env or {})}
        words = [*self._box, self._folder / "door", *asking]
        return subprocess.run(words, env=variables, capture_output=True, text=True, timeout=60)

    def _launcher(self):
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        mpirun += ["--mca", "mpi_yield_when_idle", "1", "-n", str(self.ranks)]
        return [*mpirun, str(self._folder / "door")]

    def launch(self, program):
        """Runs another program than commreplay as the ranks, and returns what it prints."""
        words = [*self._box, *self._launcher(), program]
        variables = {**os.environ, **LENIENT_MPIRUN, **self._variables}
        done = subprocess.run(words, env=variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, command, *args, env=None, **options):
        """As Program.run, for a command that starts ranks."""
        launcher = shlex.join(self._launcher())
        flags = ["--backend", "nccl", "--library", self.library, "--launcher", launcher]
        if command == "bench" and "--world-size" not in args:
            flags += ["--world-size", self.ranks]
        variables = {**self._variables, **(env or {})}
        return self._program.run(command, *args, *flags, env=variables, before=self._box, **options)

    def json(self, *args, **options):
        document = json.loads(self.run(*args, "--json", **options).stdout)
        check_document(document)
        return document

    def logged(self, *args, subsystems="INIT,ENV", env=None, **options):
        """The command's document, and the logs that NCCL itself writes, one for each process."""
        for old in self._folder.glob("*.log"):
            old.unlink()
        log = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": subsystems}
        log["NCCL_DEBUG_FILE"] = f"{self._folder}/%h.%p.log"
        document = self.json(*args, env={**log, **(env or {})}, **options)
        return document, [path.read_text() for path in sorted(self._folder.glob("*.log"))]


@cache
def find_library(named):
    """The named library or else Debian's, as (path, None), or as (None, why it cannot be used)."""
    if named:
        headers = subprocess.run(["readelf", "--dynamic", named], capture_output=True, text=True)
        assert headers.returncode == 0, f"COMMREPLAY_REAL_NCCL: {headers.stderr}"
        runtime = re.search(r"\[(libcudart\.so[.\d]*)\]", headers.stdout)
        if runtime is None:
            return None, f"{named} has the CUDA runtime linked in, so no mock can take its place"
        if not (CLUSTER_MOCKS / runtime[1]).exists():
            return None, f"{named} needs {runtime[1]}, and the mock poses only as CUDA 12 and 13"
        return Path(named).resolve(), None
    done = subprocess.run([ROOT / "tools" / "fetch-real-nccl"], capture_output=True, text=True)
    if done.returncode != 0:
        return None, f"cannot get a real NCCL: {' '.join(done.stderr.splitlines()[-3:])}"
    return Path(done.stdout.strip()).resolve(), None


@pytest.fixture
def real_nccl(tmp_path, tmp_path_factory):
    """A function from the fields of Hardware to a Cluster. Import it into the test's module."""
    if not (CLUSTER_MOCKS / "libcuda.so.1").exists():
        pytest.skip("this build has no NCCL back end, or its CUDA headers are older than 12.3")
    if IP is None:
        pytest.skip("needs ip, from iproute2")
    if (tried := subprocess.run([*sandbox(), "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"cannot make namespaces: {tried.stderr.strip()}")
    library, why_not = find_library(os.environ.get("COMMREPLAY_REAL_NCCL"))
    if library is None:
        pytest.skip(why_not)

    def make(**fields):
        folder = tmp_path_factory.mktemp("cluster")
        return Cluster(library, Hardware(**fields), folder, Program(tmp_path))

    return make
