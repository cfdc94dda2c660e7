"""The marks of waits between streams, as far as they can be tried without a GPU."""

import json
import os
import subprocess

from test_capture import HERE, PACKAGE


def test_each_record_and_wait_is_marked_once_and_nothing_breaks_the_job(torch_python):  # noqa: F811
    done = subprocess.run(
        [torch_python, HERE / "stream_scenario.py"],
        env={**os.environ, "PYTHONPATH": str(PACKAGE)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        "op=name stream=1, cuda record 0, cuda wait 0",
        "op=record event stream=1, cuda record 0",
        "op=name stream=2, cuda record 35, cuda wait 35",
        "op=wait event stream=2, cuda wait 35",
        "op=record event stream=2, cuda record 35",
        "op=wait event stream=1, cuda wait 0",
        "op=wait stream=1, cuda wait 0",
        "op=call stream=1",
        "op=sync stream=2, cuda sync 35",
        "op=sync event",
        "cuda raised",
        "cuda record 9",
        "cuda wait 0",
    ]
    assert done.stderr.count("commreplay_capture:") == 1
