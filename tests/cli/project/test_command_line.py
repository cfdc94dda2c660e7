"""Help, suggestions, colour and verbosity."""

import os
import pty
import re
import shlex
import subprocess

import pytest
from conftest import BUILD, PROGRAM

COMMANDS = "inspect check replay predict regress tune compare bench convert synth report doctor"
COMPLETION = BUILD / "share/bash-completion/completions/commreplay"


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help_has_an_example_whose_flags_exist_and_the_man_page_has_them(commreplay, command):
    flags, example = commreplay.run(command, "--help").stdout.split("Example: ")
    # Recent releases of CLI11 wrap it.
    example = " ".join(example.split())
    words = shlex.split(example[example.index("commreplay") :])
    assert words[:2] == ["commreplay", command]
    known = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", flags))
    assert {word for word in words if word.startswith("-")} <= known
    page = (BUILD / "share/man/man1/commreplay.1").read_text().replace("\\-", "-")
    assert example.replace("'", "\\(aq") in page.split(f".SS {command} ")[1].split(".SS")[0]


def test_help_as_a_word(commreplay):
    assert commreplay.run("help", "replay").stdout == commreplay.run("replay", "--help").stdout


def test_version(commreplay):
    assert re.fullmatch(r"commreplay \d+\.\d+\.\d+\n", commreplay.run("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        ("replay x --iteratons 3", "did you mean --iterations?"),
        ("replay x --iter=3", "did you mean --iterations?"),
        ("replay x --world_size 2", "did you mean --world-size?"),
        ("replay --verfy", "did you mean --verify?"),
        ("replay x -verify", "did you mean --verify?"),
        ("replay x --transfer-scale 2", "--transfer-scale is a flag of predict"),
        ("repaly x", "did you mean replay?"),
        ("replay x --frobnicate", "see commreplay replay --help"),
        ("check x -q -v", "contradict"),
    ],
)
def test_a_slip_gets_a_suggestion(commreplay, arguments, suggestion):
    assert suggestion in commreplay.refusal(*arguments.split())


def on_a_terminal(folder, *arguments, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs, cwd=folder, env=env):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # How Linux says that the terminal's other end has closed.
            os.close(ours)
    return shown.decode()


def test_colour_only_on_a_terminal(commreplay, sample, tmp_path):
    coloured = on_a_terminal(tmp_path, "inspect", sample)
    plain = on_a_terminal(tmp_path, "inspect", sample, NO_COLOR="1")
    assert "\x1b[1m" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    assert plain.replace("\r\n", "\n") == commreplay.run("inspect", sample).stdout
    assert "\x1b" not in on_a_terminal(tmp_path, "inspect", sample, "--json")
    assert "\x1b" not in on_a_terminal(tmp_path, "inspect", sample, TERM="dumb")
    assert "\x1b[1;31merror:" in on_a_terminal(tmp_path, "inspect", "absent")


def test_quiet_and_verbose(commreplay, sample):
    quick = ("--backend", "mpi", "--pace", "asap", "--scale-bytes", 0.001, "--iterations", 1)
    regress = ("regress", sample, *quick, "--candidate", "NCCL_ALGO=Ring", "--rounds", 1)
    assert "note:" in commreplay.run(*regress).stderr
    quiet = commreplay.run(*regress, "--quiet")
    assert quiet.stderr == ""
    assert "inconclusive" in quiet.stdout
    said = commreplay.run("replay", sample, *quick, "--verbose").stderr
    assert re.search(r"\[\d+\.\d+ s\] matched 9 calls", said)
    assert re.search(r"launching \S*mpirun\S* -n 2", said)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("re", "replay regress report"), ("replay --ver", "--verify --verbose"), ("replay tr", "")],
)
def test_bash_completion(typed, offered):
    script = (
        f"source '{COMPLETION}'; COMP_WORDS=(commreplay {typed}); COMP_CWORD={len(typed.split())};"
        'eval "$(complete -p commreplay | cut -d" " -f5)"; echo "${COMPREPLY[*]}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered
