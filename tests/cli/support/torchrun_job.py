"""A real torchrun on each of some hosts, which have no remote shell and share no scratch files."""

import json
import os
import signal
import subprocess
from pathlib import Path

from document_schemas import check_document
from running_jobs import PATIENCE, count_times, wait_until

MASTER = ("10.77.0.1", 29500)


class TorchrunJob:
    """`torchrun -m commreplay ARGS`, started in the folder where each host has its own disk."""

    def __init__(self, hosts, python, *args, workers=1, env=None, entry=None, flags=None):
        """`workers` and `env` may be lists by host. `flags(index)` replaces torchrun's own."""
        self.hosts = hosts
        self.agents = []
        for index, host in enumerate(hosts.names):
            own = [each[index] if isinstance(each, list) else each for each in (workers, env or {})]
            (hosts.disk(host) / "tmp").mkdir(exist_ok=True)
            sizes = ("--nnodes", len(hosts.names), "--nproc-per-node", own[0])
            static = ("--node-rank", index, "--master-addr", MASTER[0], "--master-port", MASTER[1])
            words = [
                *(*hosts.enter(host), "env", "-C", hosts.local, f"TMPDIR={hosts.local}/tmp"),
                *(python, "-m", "torch.distributed.run"),
                *(flags(index) if flags else (*sizes, *static)),
                *(*(entry or ("-m", "commreplay")), *args),
            ]
            with self._log(index, "out").open("w") as out, self._log(index, "err").open("w") as err:
                self.agents.append(
                    subprocess.Popen(
                        list(map(str, words)),
                        env={**os.environ, "OMPI_MCA_mpi_yield_when_idle": "1", **own[1]},
                        stdin=subprocess.DEVNULL,
                        stdout=out,
                        stderr=err,
                        # A test runner in the background ignores it.
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                    )
                )

    def _log(self, index, stream):
        return self.hosts.folder / f"{stream}-{index}"

    def errors(self, index=0):
        return self._log(index, "err").read_text()

    def _without_torchruns_trace(self, index):
        return self.errors(index).rsplit("Traceback", 1)[0]

    def out(self, name=""):
        """A path in the output folder `out`, on the first host's disk."""
        return self.hosts.disk(self.hosts.names[0]) / "out" / name

    def document(self):
        """The one document that all the hosts together printed."""
        printed = [self._log(index, "out").read_text() for index in range(len(self.agents))]
        document = json.loads("".join(printed))
        check_document(document)
        return document

    def await_file(self, name, holds=Path.exists):
        def is_there():
            assert self.agents[0].poll() is None, self.errors()
            return holds(self.out(name))

        wait_until(is_there, name)

    def await_iteration(self):
        self.await_file("iterations.log", lambda log: count_times(log) > 2)

    def processes_on(self, index):
        """The command of each process on that host, by its id."""
        found = {}
        for process in self.hosts.processes(self.hosts.names[index]):
            try:
                found[process] = Path(f"/proc/{process}/cmdline").read_text().replace("\0", " ")
            except OSError:
                continue
        return found

    def ended(self, *statuses):
        """Waits for the end, and checks that nothing is left running.

        `statuses` are those of each host's worker, which torchrun prints, or None for any.
        """
        for index, (agent, status) in enumerate(zip(self.agents, statuses)):
            failed = agent.wait(PATIENCE) != 0
            said = "\n".join(map(self._without_torchruns_trace, range(len(self.agents))))
            assert status is None or failed == (status != 0), said
            assert not status or f"(exitcode: {status})" in self.errors(index), said
        wait_until(lambda: not self.hosts.processes(), "all processes to end", period=0.1)
        for host in self.hosts.names:
            assert not list(self.hosts.disk(host).rglob(".commreplay-*"))
        return self
