"""Builds the C program of a bug report against the mocks, with the commands at its top."""

import os
import re
import shlex
import subprocess
from functools import cache

from conftest import BUILD, MOCKS, SANITIZER_REPORTS

STRICT = "-std=c11 -Wall -Wextra -Wpedantic -Wshadow -Werror"


@cache
def header_folders():
    """Those of CUDA and NCCL that the mocks were built with."""
    text = (BUILD / "compile_commands.json").read_text()
    command = next(line for line in text.splitlines() if "CMakeFiles/nccl_mock.dir" in line)
    return re.findall(r"-isystem (\S+)", command)


def toolkit(folder, nccl=MOCKS / "libnccl.so.2", driver=MOCKS / "libcuda.so.1"):
    """The variables that the commands need. The headers are found as the system's."""
    prefix = folder / "toolkit"
    for link, target in {"lib/libnccl.so.2": nccl, "lib64/stubs/libcuda.so": driver}.items():
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        (prefix / link).unlink(missing_ok=True)
        (prefix / link).symlink_to(target)
    return {
        **dict.fromkeys(("CUDA_HOME", "BASELINE_NCCL", "CANDIDATE_NCCL"), str(prefix)),
        "C_INCLUDE_PATH": ":".join(header_folders()),
        "LD_LIBRARY_PATH": str(driver.parent),
        **(sanitizing() if SANITIZER_REPORTS else {}),
    }


def sanitizing():
    """A sanitizer that only the mocks bring in misses their threads, and sees leaks in them."""
    (no_dlclose,) = (BUILD / "tests/sanitizers").rglob("keep_libraries_loaded.cc.o")
    flags = "-pthread -fsanitize=address,undefined -Wl,--export-dynamic-symbol=dlclose"
    return {"OMPI_CFLAGS": f"{flags} {no_dlclose}"}


def commands_at_top(source):
    """Those that build the two sides, and those that run them."""
    lines = re.findall(r"^ \*   (mpi.*)$", source, re.MULTILINE)
    assert [shlex.split(line)[0] for line in lines] == ["mpicc", "mpicc", "mpirun", "mpirun"]
    return lines[:2], lines[2:]


def shell(command, folder, env):
    variables = {**os.environ, **env}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=variables, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
