"""Runs clang-tidy on the given sources, several at a time in one translation unit.

Nearly all of clang-tidy's time goes into library headers, which a bundle reads once. A bundle only
ever passes files: one that fails is halved until single files give the verdict and the messages.
"""

from __future__ import annotations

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
MOST_FILES_IN_A_BUNDLE = 16
# A name declared at the left margin of an unnamed namespace, which no other file may repeat.
PRIVATE_NAME = re.compile(
    r"^(?:(?:class|struct|enum class|enum|using) (\w+)\b(?!::)"
    r"|\w[^(={\n]*?\b(\w+)(?:\[\])? ?[(={])",
    re.MULTILINE,
)


@dataclass
class Bundle:
    flags: tuple[str, ...]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_by_file() -> dict[Path, tuple[str, ...]]:
    """Only the flags that change what a file means."""
    flags = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        kept = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std"))]
        flags[Path(entry["file"]).resolve()] = tuple(kept)
    return flags


def private_names(path: Path) -> set[str]:
    sections = re.findall(r"^namespace \{$(.*?)^\}  // namespace$", path.read_text(), re.M | re.S)
    names = {a or b for section in sections for a, b in PRIVATE_NAME.findall(section)}
    if re.search(r"^int main\(|LLVMFuzzerTestOneInput", path.read_text(), re.M):
        names.add("main")
    return {name for name in names if not name.isupper()}


def make_bundles(files: list[Path]) -> list[Bundle]:
    known = flags_by_file()
    bundles: list[Bundle] = []
    for path in files:
        # A file that this configuration does not build borrows the flags of its nearest neighbour.
        flags = known[max(known, key=lambda other: len(os.path.commonprefix([other, path])))]
        names = private_names(path)
        fitting = (
            bundle
            for bundle in bundles
            if bundle.flags == flags
            and len(bundle.files) < MOST_FILES_IN_A_BUNDLE
            and not bundle.names & names
        )
        bundle = next(fitting, None)
        if bundle is None:
            bundles.append(bundle := Bundle(flags))
        bundle.files.append(path)
        bundle.names |= names
    return sorted(bundles, key=lambda bundle: -len(bundle.files))


def findings(files: list[Path], flags: tuple[str, ...]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.write("".join(path.read_text() for path in files))
        joined.flush()
        source = str(files[0]) if len(files) == 1 else joined.name
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", source]
        done = subprocess.run([*command, "--", *flags], capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    if len(files) == 1:
        return done.stdout + done.stderr
    half = len(files) // 2
    return findings(files[:half], flags) + findings(files[half:], flags)


def main() -> int:
    bundles = make_bundles([Path(name).resolve() for name in sys.argv[1:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        text = "".join(pool.map(lambda bundle: findings(bundle.files, bundle.flags), bundles))
    print(text or f"clang-tidy: no findings in {len(sys.argv) - 1} files")
    return 1 if text else 0


if __name__ == "__main__":
    sys.exit(main())
