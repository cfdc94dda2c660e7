"""The lists of a long profile are bit-packed, unlike those of a short one. No answer shows it."""

import json

import pytest
from profiles import Profile, write_job

# Two steps stay below the 1,024 items from which a list is packed, and below a full launch queue.
SHORT, LONG = 2, 100


def training(steps):
    def program(profile):
        for number in range(1, steps + 1):
            start = profile.host
            for host_us in (80, 11):
                for kernel in range(90):
                    profile.kernel(20 + kernel * 7 % 31, host_us + kernel % 5)
                profile.all_reduce(1000)
            profile.synchronise()
            profile.annotate(f"ProfilerStep#{number}", start)

    return program


def test_many_equal_steps_are_predicted_as_two_are(commreplay, tmp_path):
    jobs = [write_job(tmp_path / str(steps), training(steps)) for steps in (SHORT, LONG)]
    short, long = (
        commreplay.json("predict", job, "--transfer-scale", 3)["summary"] for job in jobs
    )
    assert short["predicted"]["step_us"] > short["recorded"]["step_us"] + 1000
    for figure in ("recorded", "predicted"):
        assert long[figure]["step_us"] == pytest.approx(short[figure]["step_us"])


def test_the_order_of_the_events_and_the_base_time_change_nothing(commreplay):
    profile = Profile(0)
    training(LONG)(profile)
    plain = profile.document()
    base_us = 1_000_000
    shifted = [event | {"ts": event["ts"] + base_us} for event in profile.events]
    documents = (
        plain | {"traceEvents": shifted},
        plain | {"traceEvents": profile.events[::-1], "baseTimeNanoseconds": base_us * 1000},
    )
    for number, document in enumerate(documents):
        (commreplay.folder / "rank-0.json").write_text(json.dumps(document))
        commreplay.run("convert", "rank-0.json", "-o", f"{number}.workload")
    first, second = (commreplay.folder / f"{number}.workload" for number in range(2))
    assert first.read_bytes() == second.read_bytes()
