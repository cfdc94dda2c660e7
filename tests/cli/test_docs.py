"""The manual's links lead somewhere, and its first guide works as written."""

import re
import shlex


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links(root):
    broken = []
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for link in re.findall(r"\]\(((?!https?:)[^)\s]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_guide_to_replaying(commreplay, root, tmp_path):
    (tmp_path / "sample_traces").symlink_to(root / "sample_traces")
    guide = (root / "docs/replaying.md").read_text()
    commands = re.findall(r"^ {4,}commreplay (.*)", guide, re.MULTILINE)
    assert len(commands) == 5
    for command in commands:
        commreplay.run(*shlex.split(command))
    assert (tmp_path / "replayed/report.html").exists()
