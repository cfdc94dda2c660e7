"""The structure of the source."""

import json
import re
import shlex
import shutil
import subprocess
from collections import defaultdict

import pytest
from conftest import BUILD, ROOT

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)


def test_no_two_types_share_a_name(root):
    """The linker would give both the same std::vector, and the same inline functions."""
    homes = defaultdict(list)
    for folder in ("trace_schema", "replay", "tools"):
        for path in [*(root / folder).rglob("*.h"), *(root / folder).rglob("*.cc")]:
            namespace = ""
            for line in UNNAMED_NAMESPACE.sub("", path.read_text()).splitlines():
                if opened := re.match(r"namespace ([\w:]+) \{", line):
                    namespace = opened[1]
                if defined := re.match(
                    r"(?:struct|class|enum class) (\w+)( final)?( :.*)? \{", line
                ):
                    homes[f"{namespace}::{defined[1]}"].append(path.name)
    assert "commreplay::Workload" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


@pytest.mark.parametrize(
    ("layer", "allowed", "refused"),
    [
        ("trace_schema/readers", "trace_schema/io/json/view.h", "trace_schema/link/load.h"),
        ("replay/engine", "replay/backends/backend.h", "replay/analysis/analyse.h"),
        ("replay/engine", "replay/plan/planner.h", "replay/backends/mpi/mpi_backend.h"),
        ("replay/analysis", "replay/result/result.h", "replay/report/result_text.h"),
    ],
)
def test_an_include_against_the_flow_does_not_compile(layer, allowed, refused):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(each["command"] for each in commands if f" -o {layer}/CMake" in each["command"])
    compiler, *words = shlex.split(command.replace("-isystem ", "-isystem"))
    paths = [word for word in words if word.startswith(("-I", "-isystem", "-std"))]

    def finds(header):
        assert (ROOT / header).exists()
        source = f'#include "{header}"'.encode()
        preprocess = [compiler, *paths, "-M", "-x", "c++", "-"]
        done = subprocess.run(preprocess, cwd=BUILD, input=source, capture_output=True)
        return done.returncode == 0

    assert finds(allowed)
    assert not finds(refused)


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs the program zstd")
def test_every_fuzzer_is_built_and_has_seeds(root, tmp_path):
    fuzz = root / "tests" / "fuzz"
    subprocess.run([fuzz / "gather-seeds", tmp_path], check=True)
    names = {path.stem.removesuffix("_fuzzer") for path in fuzz.glob("*_fuzzer.cc")}
    assert names == {seed.parent.name for seed in tmp_path.glob("*/*")}
    assert names == set(re.findall(r"fuzzer\((\w+)_fuzzer", (fuzz / "CMakeLists.txt").read_text()))
