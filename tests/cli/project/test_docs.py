"""The manual stays small, its links lead somewhere, and its tutorial works as written."""

import os
import re
import subprocess

from conftest import LENIENT_MPIRUN, PROGRAM, ROOT

PAGES = sorted(ROOT.glob("docs/*.md"))
SOURCE_FOLDERS = [
    ".ci",
    "cmake",
    "examples",
    "replay",
    "sample_traces",
    "schemas",
    "tests",
    "tools",
    "trace_schema",
]
# The commands whose output does not depend on the machine.
REPEATABLE = {"inspect", "check", "predict"}


def files_of_the_project():
    below = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    found = [*ROOT.iterdir(), *PAGES, *below]
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def exists(link, page, folder):
    path, _, anchor = link.partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


def test_there_are_at_most_sixteen_pages_and_the_readme_lists_each():
    assert 0 < len(PAGES) <= 16
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if f"](docs/{page.name}) |" not in readme] == []


def test_links():
    links = [
        (page, link)
        for page in files_of_the_project()
        if page.suffix == ".md"
        for link in re.findall(r"\]\(((?!https?:)[^)\s]+)\)", prose(page))
    ]
    assert links
    assert [(page, link) for page, link in links if not exists(link, page, page.parent)] == []


def test_pages_that_sources_and_messages_name():
    mentions = [
        (file, link)
        for file in files_of_the_project()
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text(errors="replace"))
    ]
    assert mentions
    assert [(file, link) for file, link in mentions if not exists(link, file, ROOT)] == []


def test_the_tutorial(tmp_path):
    (tmp_path / "sample_traces").symlink_to(ROOT / "sample_traces")
    env = {**os.environ, **LENIENT_MPIRUN, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    steps = re.findall(r"```sh\n(commreplay (\w+)[^`]*)```\n+```text\n([^`]*)```", tutorial)
    assert len(steps) == tutorial.count("\ncommreplay ") > 0

    for command, name, shown in steps:
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )
        # Which verdict the machine gives is not the manual's affair.
        assert done.returncode in ({0, 1} if name == "regress" else {0}), done.stdout + done.stderr
        for line in shown.splitlines():
            if line.startswith("Wrote ") or (name in REPEATABLE and line != "..."):
                assert line in done.stdout.splitlines(), done.stdout
    assert (tmp_path / "replayed/report.html").exists()
