"""Calls become command lines, and what the program prints becomes results and errors."""

import json
import os
import pickle
import re
import shutil
from pathlib import Path

import pytest
from document_schemas import check_document
from python_api import QUICK, api, run_python  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("error", r"ignore:\[\w+\] ")


def test_importing_the_package_imports_nothing_else(site_packages, tmp_path):
    code = "import sys; had = {*sys.modules}; import commreplay; print(*{*sys.modules} - had)"
    assert run_python(code, site_packages, tmp_path, "-S").split() == ["commreplay"]


def test_each_command_has_a_function_and_each_flag_a_type(api, commreplay):
    from commreplay._flags import FLAGS_OF, Switch

    listing = commreplay.run("--help").stdout.lower().split("subcommands:")[1]
    commands = re.findall(r"^  (\w+)  ", listing, re.MULTILINE)
    assert sorted(FLAGS_OF) == sorted(commands)
    assert set(commands) < {name for name in dir(api) if callable(getattr(api, name))}
    for command in commands:
        text = commreplay.run(command, "--help").stdout
        typed = dict(FLAGS_OF[command])
        # Recent releases of CLI11 indent further, and put spaces between the spellings.
        for spellings, value in re.findall(r"^ {2,10}(-(?:, *|[\w-])+)( \S)?", text, re.MULTILINE):
            names = {each.strip(" -").replace("-", "_") for each in spellings.split(",")}
            if not names & {"help", "json", "all"}:
                assert names & typed.keys(), f"_flags.py lacks {spellings} of {command}"
                kind = typed.pop(min(names & typed.keys()))
                assert (kind == Switch) == (not value), spellings
        assert typed == {}, command


def test_a_result_is_the_programs_document(api, commreplay, sample):
    result = api.inspect(sample, steps="1-2")
    assert result == commreplay.json("inspect", sample, "--steps", "1-2")
    assert (result.exit_status, result.path) == (0, None)
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"verify": True, "salvage": False, "timeout": None}, ["--verify"]),
        ({"cuda_graph": False}, ["--no-cuda-graph"]),
        ({"world_size": 4, "scale_bytes": 0.5}, ["--world-size", "4", "--scale-bytes", "0.5"]),
        ({"ranks": range(3), "kinds": ["send"]}, ["--ranks", "0,1,2", "--kinds", "send"]),
        ({"env": ["A=1", "B=2"]}, ["--env", "A=1", "--env", "B=2"]),
        ({"env": {"A": "x,y", "B": True}}, ["--env", "A=x,y", "--env", "B=1"]),
        ({"env": {"A": Path("/x"), "B": ""}}, ["--env", "A=/x", "--env", "B="]),
        ({"vary": {"A": ["Ring,Tree", 2]}}, ["--vary", r"A=Ring\,Tree,2"]),
        ({"space": ["~/a", Path("b")]}, ["--space", os.path.expanduser("~/a"), "--space", "b"]),
    ],
)
def test_keywords_become_flags(api, flags, words):
    from commreplay._arguments import command_words

    assert command_words("tune", ["x"], flags) == ["tune", *words, "--json", "--", "x"]


@pytest.mark.parametrize(
    "flags", [{"output": False}, {"choices": True}, {"json": False}, {"env": {"A": None}}]
)
def test_a_value_that_would_mean_something_else_is_refused(api, sample, flags):
    with pytest.raises(TypeError):
        api.replay(sample, **flags)
    assert os.listdir() == []


def test_paths_that_look_like_flags_stay_paths(api, sample, tmp_path):
    shutil.copytree(sample, "--verbose")
    for name in ("-q", "a b"):
        result = api.predict("--verbose", output=name)
        assert result.path == tmp_path / name / "result.json"
        assert api.load(name) == result


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"iteratons": 3}, "did you mean --iterations?"),
        ({"iteratons": 3}, "--iteratons=3"),
        ({"verfy": False}, "did you mean --verify?"),
        ({"steps": [1, 3]}, "--steps 1,3: "),
        ({"kinds": []}, "expected a list"),
        ({"output": ""}, "expected some text"),
        ({"memory_limit": "1K"}, "--memory-limit"),
    ],
)
def test_bad_input_raises_the_programs_message_and_leaves_nothing(api, sample, flags, message):
    with pytest.raises(api.InputError, match=re.escape(message)) as raised:
        api.replay(sample, **flags)
    assert (raised.value.code, raised.value.exit_status) == ("bad_input", 2)
    assert os.listdir() == []


def test_a_failed_run_raises_with_its_code(api, sample):
    with pytest.raises(api.RunError) as raised:
        api.replay(sample, launcher="sh -c 'exit 7'", **QUICK)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.code, copy.exit_status) == (api.RunError, "rank_lost", 3)
    assert "status 7" in str(copy) == copy.message


def test_a_program_that_is_killed_raises(api, sample):
    with pytest.raises(api.RunError, match="replay was killed by signal 9") as raised:
        api.replay(sample, launcher="sh -c 'kill -KILL $PPID'", **QUICK)
    assert raised.value.exit_status == -9


def test_a_failed_verdict_is_returned(api, sample, capsys):
    result = api.regress(
        sample, candidate={"A": 1}, rounds=1, fail_on="inconclusive", pace="asap", **QUICK
    )
    check_document(result)
    assert (result["verdict"], result.exit_status) == ("inconclusive", 1)
    assert "regress ended with exit status 1" in capsys.readouterr().err
    assert "verdict inconclusive, exit status 1" in repr(result)
    assert api.load(result).table("trials")["variant"].nunique() == 2


def test_a_closed_pipe_on_standard_error_does_not_end_the_run(site_packages, tmp_path, sample):
    code = f"""
import os, commreplay
reading, writing = os.pipe()
os.close(reading)
kept = os.dup(2)
os.dup2(writing, 2)
print(commreplay.check({str(sample)!r}, verbose=True)["matched_ops"])
os.dup2(kept, 2)
"""
    assert run_python(code, site_packages, tmp_path) == "9\n"


def test_warnings_name_the_callers_line_each_time(site_packages, tmp_path, sample):
    code = f"""
import sys, commreplay
sys.stderr = sys.stdout
for _ in range(2):
    commreplay.check({str(sample)!r}, steps=1, quiet=True)
"""
    shown = run_python(code, site_packages, tmp_path)
    assert shown.count("<string>:5: ResultWarning: [steps_selected] Only the calls of step 1") == 2


def test_only_commands_that_store_a_result_leave_files(api, sample, tmp_path):
    api.check(sample)
    assert "commreplay report" in api.inspect(sample).html()
    assert api.doctor(backend="mpi").table("findings")["topic"].size > 0
    assert api.tune(sample, vary={"A": [1, 2]}, dry_run=True)["space"]["points"] == 3
    assert os.listdir() == []
    paths = [api.predict(sample).path for _ in range(2)]
    assert paths == [tmp_path / f"commreplay-out/run-{run}/result.json" for run in (1, 2)]
    assert sorted(os.listdir(paths[0].parent)) == ["report.html", "result.json"]


def test_a_default_folder_that_cannot_be_made_is_bad_input(api, sample):
    Path("commreplay-out").touch()
    with pytest.raises(api.InputError, match="choose another with output"):
        api.predict(sample)


def test_commands_that_write_files_name_them(api):
    made = api.synth(data_parallel=2, layers=1, output="made.workload")
    converted = api.convert(made["path"], world_size=4, output="four.workload")
    files = api.report(api.predict(converted["path"], cluster="h100-sxm"), format=["perfetto"])
    assert files["files"] == [os.path.abspath("commreplay-out/run-1/timeline.pftrace")]
    assert files._repr_html_() is None
    assert repr(files) == repr(dict(files))
