"""What a notebook sees: progress, interruptions, the inline report, and the manual's examples."""

import json
import os
import re
import signal
import time
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path

import pytest
from browser import open_report  # noqa: F401
from mesh_jobs import training
from python_api import QUICK, api, start_python  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("error", r"ignore:\[\w+\] ")
MARKUP = "\"'></iframe></script><img src=x onerror=alert(1)>&amp;"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            if link.readlink() == folder:
                found.append(int(link.parent.name))
    return found


# Jupyter and a terminal signal the whole process group; other front ends only the interpreter.
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_ends_the_ranks_and_keeps_what_they_measured(
    site_packages, tmp_path, sample, send
):
    code = f"""
import signal, sys, commreplay
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.stderr = open("cell", "w")
try:
    commreplay.replay({str(sample)!r}, output="out", verbose=True, **{QUICK | {"iterations": 9999}})
except KeyboardInterrupt:
    print(commreplay.load("out")["partial"]["cause"])
"""
    process = start_python(code, site_packages, tmp_path, start_new_session=True)
    try:
        log, sizes = tmp_path / "out/iterations.log", set()
        wait_until(log.exists)
        wait_until(lambda: sizes.add(log.stat().st_size) or len(sizes) > 4)
        # Progress arrives while the program runs.
        wait_until(lambda: "mpirun" in (tmp_path / "cell").read_text())
        send(process.pid, signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert "interrupted by SIGINT" in output, errors
    assert "is kept in out/result.json" in (tmp_path / "cell").read_text()
    assert processes_in(tmp_path) == []
    assert sorted(os.listdir(tmp_path / "out")) == ["report.html", "result.json"]


def test_a_second_interrupt_kills_a_program_that_does_not_end(api, monkeypatch):
    # Stands for a program that hangs while it winds up, and interrupts the test twice.
    Path("stuck").write_text(
        "#!/bin/sh\necho $$ >pid\ntrap 'kill -INT $PPID' INT\necho started >&2\n"
        "for _ in $(seq 600); do sleep 0.1; done\n"
    )
    os.chmod("stuck", 0o755)

    class Cell:
        def write(self, text):
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as raised:
        patch.setattr("commreplay._program.PROGRAM", "./stuck")
        patch.setattr("sys.stderr", Cell())
        api.check("traces")
    signal.signal(signal.SIGINT, previous)
    assert isinstance(raised.value.__context__, KeyboardInterrupt)
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


@pytest.fixture
def with_markup(api, tmp_path):
    """A result whose group and folder have markup in their names."""
    traces = training(names=(MARKUP, "mesh_dp")).write(tmp_path / "traces")
    return api.predict(traces, output="<b>out")


def test_the_inline_report_is_the_programs_page_in_a_sandbox(with_markup):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(with_markup._repr_html_())
    assert [tag for tag, _ in tags] == ["div", "iframe", "code"]
    frame = tags[1][1]
    assert frame["sandbox"] == "allow-scripts"
    stored = with_markup.path.with_name("report.html").read_text()
    assert frame["srcdoc"].replace('<base href="about:srcdoc">', "") == stored


def test_the_inline_report_draws_and_its_links_stay_in_the_frame(with_markup, open_report):
    Path("notebook.html").write_text(f"<meta charset=utf-8>{with_markup._repr_html_()}")
    frame = open_report(Path("notebook.html")).frames[1]
    frame.click("nav a:last-child")
    frame.wait_for_function("() => location.href === 'about:srcdoc#reproduce' && scrollY > 0")
    assert MARKUP in frame.inner_text("main")
    assert frame.evaluate("origin") == "null"


def test_the_manuals_examples(api, root, sample):
    Path("traces").symlink_to(sample)
    manual = (root / "docs/reference.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    for example in examples:
        exec(example, names)
    assert names["result"]["summary"]["verified"] is True
    assert names["result"] == json.loads(Path("out/result.json").read_text())
