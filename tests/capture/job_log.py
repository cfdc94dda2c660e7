"""Collects the standard error of all ranks in the file `log` of the job's folder."""

import os
import sys


def logged(body):
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, sys.stderr.fileno())
    body()
