"""Runs training_jobs.py with and without the command: run_training_jobs.py FOLDER [CASE...]

A case is a job's name and the command's options. Its two runs are in FOLDER/CASE/plain and
FOLDER/CASE/recorded. The ranks are forked, since importing PyTorch takes longer than any job.
"""

import functools
import os
import runpy
import sys
from pathlib import Path

import torch.distributed.optim  # noqa: F401 (once, and not in each rank)
from job_log import logged
from local_job import run_job

SCRIPT = str(Path(__file__).with_name("training_jobs.py"))


def plain(name, options):
    sys.argv = [SCRIPT, name]
    runpy.run_path(SCRIPT, run_name="__main__")


def recorded(name, options):
    from commreplay_capture._command import main

    sys.argv = ["capture", "-o", "traces", *options, SCRIPT, name]
    main("commreplay_capture")


def run(way, name, options):
    """A failure would have the other rank killed before it has saved anything."""
    try:
        way(name, options)
    except ZeroDivisionError:
        Path("raised").touch()


for case in sys.argv[2:]:
    name, *options = case.split()
    for way in (plain, recorded):
        folder = Path(sys.argv[1], case.replace("/", "_"), way.__name__)
        folder.mkdir(parents=True)
        os.chdir(folder)
        try:
            run_job(2, functools.partial(logged, functools.partial(run, way, name, options)))
            Path("passed").touch()
        except RuntimeError as error:
            print(f"{case}: {error}", file=sys.stderr)
