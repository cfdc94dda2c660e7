"""A script under `-m commreplay.capture` sees what it sees under Python. These need no PyTorch."""

import os
import py_compile
import signal
import subprocess
import sys
import zipfile

import pytest

NO_TORCH = "commreplay_capture: nothing is recorded: this process never imported PyTorch\n"
LOOKS_AROUND = """
import __main__, sys

def annotated(value: int): ...

print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name)
print(sorted(globals()), vars(__main__) is globals(), type(__loader__), type(__builtins__))
print(annotated.__annotations__, annotated.__code__.co_filename, "torch" in sys.modules)
"""
OUTLIVES_ITSELF = """
import atexit, multiprocessing, os, pickle, sys, threading

class Sample:
    def __repr__(self):
        return f"Sample {sys.argv[1:]}"

def copy(when):
    print(when, pickle.loads(pickle.dumps(Sample())), flush=True)

if __name__ == "__main__":
    if os.fork() == 0:
        sys.exit()
    os.wait()
    for method in ("spawn", "forkserver", "fork"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(repr, [Sample()]), flush=True)
    atexit.register(copy, "at exit")
    threading.Thread(target=lambda: (threading.main_thread().join(), copy("on a thread"))).start()
"""
# Flags of the command, of Python and abbreviations of both, which all belong to the script.
ARGUMENTS = ["--steps", "9", "-o", "x", "-m", "--", "--sk", "-h", "two words", ""]


@pytest.fixture
def python(tmp_path, site_packages):
    """Gives the exit status, the output and the errors of Python with these arguments."""

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(site_packages)},
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.fixture
def both_ways(python):
    """Runs a command with and without the capture, and gives what must be the same."""

    def run(*command, module="commreplay.capture"):
        status, output, errors = python("-m", module, "-o", "traces", *command)
        assert errors.count(NO_TORCH) == (status == 0)
        outcome = status, output, errors.replace(NO_TORCH, "")
        assert outcome == python(*command)
        return outcome

    return run


@pytest.mark.parametrize(
    "target",
    ["app/train.py", "./link.py", "train.pyc", "app", "app.zip", "-m app.train", "-m app"],
)
def test_the_script_sees_the_same(both_ways, tmp_path, target):
    (tmp_path / "app").mkdir()
    for name in ("train.py", "__main__.py"):
        (tmp_path / "app" / name).write_text(LOOKS_AROUND)
    (tmp_path / "link.py").symlink_to("app/train.py")
    py_compile.compile(tmp_path / "app/train.py", tmp_path / "train.pyc")
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("__main__.py", LOOKS_AROUND)
    status, output, _ = both_ways(*target.split(), *ARGUMENTS)
    assert status == 0 and str(ARGUMENTS)[1:] in output


@pytest.mark.parametrize("target", ["train.py", "-m train"])
def test_children_threads_and_exit_handlers_find_the_scripts_classes(both_ways, tmp_path, target):
    (tmp_path / "train.py").write_text(OUTLIVES_ITSELF)
    _, output, _ = both_ways(*target.split(), "a", module="commreplay_capture")
    assert output.count("Sample ['a']") == 5


@pytest.mark.parametrize("target", ["train.py", "-m train"])
@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("raise SystemExit(7)", 7),
        ("raise SystemExit('no data')", 1),
        ("def f():\n  try: 1 / 0\n  except Exception as e: raise OSError from e\nf()", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("def f(:", 1),
        ("import sys, traceback\nsys.excepthook = lambda *e: traceback.print_tb(e[2])\n1 / 0", 1),
    ],
)
def test_a_failure_has_the_same_status_and_traceback(both_ways, tmp_path, target, source, status):
    (tmp_path / "train.py").write_text(source)
    assert both_ways(*target.split())[0] == status


def test_a_missing_script_or_module_is_reported_as_by_python(both_ways):
    assert "can't open file" in both_ways("train.py")[2]
    assert "No module named train" in both_ways("-m", "train")[2]


def test_the_local_rank_of_older_launchers_reaches_the_script(python, tmp_path):
    (tmp_path / "train.py").write_text("import sys; print(*sys.argv)")
    done = python("-m", "commreplay.capture", "--local-rank=3", "-o", "traces", "train.py", "a")
    assert done[:2] == (0, "train.py --local-rank=3 a\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train.py", "required: -o/--output"),
        ("-o traces", "name the script to run"),
        ("-o traces --skip 2 train.py", "--skip: must be 3 or more, not 2"),
        ("-o traces --steps 0 train.py", "--steps: must be 1 or more, not 0"),
        ("-o traces --cycle x train.py", "--cycle: invalid number value: 'x'"),
        ("-o traces --stack train.py", "unrecognized arguments: --stack"),
    ],
)
def test_a_wrong_command_is_refused_before_the_job_starts(python, tmp_path, arguments, message):
    (tmp_path / "train.py").write_text("print('started')")
    status, output, errors = python("-m", "commreplay.capture", *arguments.split())
    assert (status, output) == (2, "") and message in errors
