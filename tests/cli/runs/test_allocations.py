"""Nothing is allocated while an iteration is played, where it would be timed."""

import os
import subprocess

import pytest
from conftest import BUILD, LENIENT_MPIRUN

PROGRAMS = BUILD / "tools" / "benchmarks" / "overhead"
AS_ANY_USER = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
SHARED_MEMORY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1"}


@pytest.mark.parametrize("backend", ["mpi", "nccl", "nccl-graph"])
@pytest.mark.parametrize(("trace", "ranks"), [("generated-ddp-2", 2), ("pipeline-3", 3)])
def test_an_iteration_allocates_nothing(root, backend, trace, ranks):
    if backend != "mpi" and not (PROGRAMS / "libnccl.so.2").exists():
        pytest.skip("this build has no NCCL back end")
    program = [PROGRAMS / "count_allocations", backend, root / "sample_traces" / trace]
    libraries = os.pathsep.join(filter(None, [str(PROGRAMS), os.environ.get("LD_LIBRARY_PATH")]))
    settings = {**LENIENT_MPIRUN, **AS_ANY_USER, **SHARED_MEMORY, "LD_LIBRARY_PATH": libraries}
    done = subprocess.run(
        ["mpirun", "-n", str(ranks), "--oversubscribe", *program],
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    lines = [line.split() for line in done.stdout.splitlines()]
    assert len(lines) == 4 * ranks
    for pace, calls, in_preparing, in_iterations in lines:
        # The first two show that there was something to count, and a counter that counts.
        assert int(calls) > 0
        assert int(in_preparing) > 0
        assert int(in_iterations) == 0, pace
