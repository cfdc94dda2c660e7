"""Runs clang-tidy on the given files, many at a time in one translation unit.

Nearly all of clang-tidy's time goes into library headers, which a bundle reads once. A bundle only
ever passes files: those that it finds fault with are checked alone, for the verdict and messages.
"""

from __future__ import annotations

import bisect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# A name declared at the left margin of an unnamed namespace, which no other file may repeat.
PRIVATE_NAME = re.compile(
    r"^(?:(?:class|struct|enum class|enum|using) (\w+)\b(?!::)"
    r"|\w[^(={\n]*?\b(\w+)(?:\[\])? ?[(={])",
    re.MULTILINE,
)


@dataclass
class Bundle:
    unit: Path
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def compile_commands() -> list[dict[str, str]]:
    return list(json.loads((ROOT / "build/compile_commands.json").read_text()))


def compiler_flags() -> list[str]:
    """One set for all files. The build keeps the layers apart, so the linter need not."""
    flags = {f"-I{ROOT}": None}
    for entry in compile_commands():
        for word in shlex.split(entry["command"].replace("-isystem ", "-isystem")):
            if word.startswith(("-D", "-I", "-isystem", "-std=c++")) and "/layers/" not in word:
                flags[word] = None
    return list(flags)


def private_names(path: Path) -> set[str]:
    sections = re.findall(r"^namespace \{$(.*?)^\}  // namespace$", path.read_text(), re.M | re.S)
    names = {a or b for section in sections for a, b in PRIVATE_NAME.findall(section)}
    if re.search(r"^int main\(|LLVMFuzzerTestOneInput", path.read_text(), re.M):
        names.add("main")
    return {name for name in names if not name.isupper()}


def make_bundles(files: list[Path]) -> list[list[Path]]:
    """Files go together as they do in the build, and those that it compiles alone go by folder."""
    units = {
        Path(name): unit
        for unit in (Path(entry["file"]) for entry in compile_commands())
        if unit.parent.name == "Unity"
        for name in re.findall(r'#include "(.*)"', unit.read_text())
    }
    bundles: list[Bundle] = []
    for path in files:
        unit, names = units.get(path, path.parent), set() if path in units else private_names(path)
        bundle = next((b for b in bundles if b.unit == unit and not b.names & names), None)
        if bundle is None:
            bundles.append(bundle := Bundle(unit))
        bundle.files.append(path)
        bundle.names |= names
    return sorted((bundle.files for bundle in bundles), key=len, reverse=True)


def findings(files: list[Path], flags: list[str]) -> str:
    texts = [path.read_text() for path in files]
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.write("".join(texts))
        joined.flush()
        source = str(files[0]) if len(files) == 1 else joined.name
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", source]
        done = subprocess.run([*command, "--", "-xc++", *flags], capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    if len(files) == 1:
        return done.stdout + done.stderr
    lines = re.findall(rf"^{re.escape(source)}:(\d+):\d+: error", done.stdout, re.MULTILINE)
    if not lines:
        return done.stdout + done.stderr  # The fault is in a header.
    ends = list(itertools.accumulate(text.count("\n") for text in texts))
    suspects = {files[bisect.bisect_left(ends, int(line))] for line in lines}
    text = "".join(findings([path], flags) for path in sorted(suspects))
    # An error can hide others, and may have come from bundling alone.
    rest = [path for path in files if path not in suspects]
    return text + (findings(rest, flags) if rest else "")


def main() -> int:
    files = [Path(name).resolve() for name in sys.argv[1:]]
    # A header is checked with a source that includes it, if there is one.
    sources = "".join(path.read_text() for path in files if path.suffix == ".cc")
    files = [path for path in files if f'#include "{path.relative_to(ROOT)}"' not in sources]
    flags = compiler_flags()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        text = "".join(pool.map(lambda bundle: findings(bundle, flags), make_bundles(files)))
    print(text or f"clang-tidy: no findings in {len(sys.argv) - 1} files")
    return 1 if text else 0


if __name__ == "__main__":
    sys.exit(main())
