"""Faults that no compiler reports."""

import re
from collections import defaultdict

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
