"""A trace whose names and paths mean something in each language that commreplay writes."""

import json
import re
import shlex
import sys
from xml.etree import ElementTree

import pytest
from test_exports import table
from trace_processor import slices_of

NAME = "=1+1,\"a\" <b>&x;</script>]]>|`c` [d](e) $(touch ran) 'f'\x1b[2J\n#g\u202e"
SHOWN = NAME.replace("\x1b", r"\x1b").replace("\n", r"\x0a").replace("\u202e", r"\xe2\x80\xae")
FOLDER = "=in <b>&\"a\" 'f' $(touch ran);`touch ran` {n} *\x1b[2J"
QUICK = ("--backend", "mpi", "--warmup", 0, "--iterations", 1, "--scale-bytes", 0.01)


@pytest.fixture
def traces(commreplay, sample):
    folder = commreplay.folder / FOLDER
    folder.mkdir()
    for path in sample.iterdir():
        trace = json.loads(path.read_text())
        trace["host_name"] = NAME
        trace["distributedInfo"]["pg_config"][0].update(pg_name=NAME, pg_desc=NAME)
        for event in trace["traceEvents"]:
            if "Process Group Name" in event.get("args", {}):
                event["args"]["Process Group Name"] = NAME
        (folder / path.name).write_text(json.dumps(trace))
    yield FOLDER
    assert not list(commreplay.folder.rglob("ran"))


def harmless(done):
    text = done.stdout + done.stderr
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|\n#g", text), text
    return text


def test_in_the_terminal(commreplay, traces):
    for command in ("inspect", "predict"):
        assert "=1+1" in harmless(commreplay.run(command, traces, "--all"))
    harmless(commreplay.run("check", traces))
    harmless(commreplay.run("convert", traces, "-o", f"{traces}/job.workload"))
    (commreplay.folder / traces / "job.workload").unlink()
    (commreplay.folder / traces / "rank-1.json").write_text('{"traceEvents": [{"ph": ]}')
    assert r"\x1b[2J" in harmless(commreplay.run("check", traces))
    assert r"\x1b[2J" in harmless(commreplay.run("report", traces, exit=2))


def test_in_a_replay_its_launcher_and_all_that_is_made_of_it(commreplay, traces):
    (commreplay.folder / "launcher.py").write_text(
        "import json, os, sys\n"
        "open('words.json', 'w').write(json.dumps(sys.argv[1:]))\n"
        "os.execvp(sys.argv[1], sys.argv[1:])\n"
    )
    launcher = shlex.quote(sys.executable) + " launcher.py {mpirun} -n {n} --oversubscribe"
    out = commreplay.folder / f"{traces} out"
    harmless(commreplay.run("replay", traces, *QUICK, "--launcher", launcher, "-o", out))
    assert any(str(out) in word for word in json.loads((out.parent / "words.json").read_text()))
    assert json.loads((out / "result.json").read_text())["groups"][0]["name"] == NAME

    harmless(commreplay.run("report", out))
    assert "<b>&x;" not in (out / "report.html").read_text()
    for name in ("calls", "classes"):
        assert {row["group_name"] for row in table(out, name)} == {"'" + SHOWN}

    harmless(commreplay.run("compare", out, out, "--all", "-o", "compared"))
    check_markup(commreplay.folder / "compared")


def check_markup(folder):
    tags = {each.tag for each in ElementTree.parse(folder / "junit.xml").iter()}
    assert "testcase" in tags
    assert "b" not in tags
    markdown = (folder / "summary.md").read_text()
    assert "&lt;b&gt;" in markdown
    assert not re.search(r"<b>|</script>|\x1b|\n#g|(?<!\\)(`c|`touch|\[d|\$\()", markdown)


def test_in_an_experiment(commreplay, traces):
    (commreplay.folder / "variants.toml").write_text(f'[{json.dumps(SHOWN)}]\nSOME = "1"\n')
    args = ("--variants", "variants.toml", "--rounds", 1, "--pace", "asap", "--all")
    harmless(commreplay.run("regress", traces, *QUICK, *args, "-o", f"{traces} out"))
    out = commreplay.folder / f"{traces} out"
    check_markup(out)
    commreplay.run("report", out)
    assert "'" + SHOWN in {row["variant"] for row in table(out, "trials")}


def test_in_the_timeline(commreplay, traces):
    commreplay.run("predict", traces, "-o", "out")
    commreplay.run("report", "out", "--format", "perfetto")
    slices = slices_of(commreplay.folder / "out/timeline.pftrace")
    assert {each.group_name for each in slices if each.call is not None} == {SHOWN}
