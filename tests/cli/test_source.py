"""Faults that no compiler reports."""

import re
from collections import defaultdict

import pytest
from conftest import ROOT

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


# A folder includes only those before it. A subfolder that is not listed is part of its parent.
FLOW = """
    trace_schema/model trace_schema/io trace_schema/workload_file trace_schema/readers
    trace_schema/link trace_schema/transform trace_schema/writers
    replay/plan replay/backends replay/settings replay/backends/mpi
    replay/backends/nccl/runtime replay/backends/nccl/calls replay/backends/nccl replay/engine
    replay/analysis replay/analysis/comparison replay/simulate replay/sweep
    replay/experiment replay/experiment/trials replay/experiment/regress replay/experiment/tune
    replay/report replay/doctor tools
"""
LIBRARY_HOMES = {r"mpi\.h": "replay/backends/mpi/", r"(cuda|nccl)\w*\.h": "replay/backends/nccl/"}


@pytest.fixture(scope="module")
def sources():
    """The text of each file of the product, by its path."""
    return {
        str(path.relative_to(ROOT)): path.read_text()
        for folder in ("trace_schema", "replay", "tools")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".h", ".cc", ".js")
    }


def test_includes_go_one_way(sources):
    flow = FLOW.split()

    def place(path):
        return flow.index(max((each for each in flow if path.startswith(f"{each}/")), key=len))

    def is_breach(path, header):
        crosses = path.startswith("replay/backends/nccl") and "/backends/mpi/" in header
        return crosses or place(header) > place(path)

    includes = [
        (path, header)
        for path, text in sources.items()
        for header in re.findall(r'#include "((?:trace_schema|replay|tools)/.*)"', text)
    ]
    assert len(includes) > len(sources)
    assert [pair for pair in includes if is_breach(*pair)] == []


@pytest.mark.parametrize(("header", "home"), LIBRARY_HOMES.items())
def test_only_its_back_end_includes_a_library(sources, header, home):
    users = [
        path
        for path, text in sources.items()
        if not path.startswith("tools/") and re.search(f'#include [<"]{header}', text)
    ]
    assert users
    assert [path for path in users if not path.startswith(home)] == []


@pytest.mark.parametrize(
    ("phrase", "writer", "reader"),
    [
        ("There is no recorded time to compare with for", "analysis/figures", "circumstances"),
        ("The recorded transfer time of", "analysis/figures", "circumstances"),
        ("are mocks", "analysis/caveats", "run_replay"),
        ("mock", "analysis/caveats", "experiments_comparison"),
        ("another was asked for", "circumstances", "experiments_regress"),
        ("applies only to groups", "nccl_conditions", "nccl_space"),
        ("silently runs them on Ring", "nccl_selection_checks", "nccl_space"),
        ("has no effect", "nccl_settings", "scoreboard"),
        ("is not a valid value", "mca_settings", "scoreboard"),
        (" (no effect)", "comparison/environment", "tune/subject"),
        (" copies of ", "library_path", "variant_library"),
    ],
)
def test_words_that_another_file_looks_for_are_still_written(sources, phrase, writer, reader):
    """Stored results have only a note's text, so some are told by it. Reword both ends or none."""
    for name in (writer, reader):
        (text,) = [text for path, text in sources.items() if re.search(rf"/{name}\.(cc|js)$", path)]
        assert phrase in re.sub(r'"\s+"', "", text), name
