"""What PyTorch's NCCL back end and recorders write on a simulated GPU, against the job's log."""

import collections
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from nccl_calls import calls_in, replayed_calls
from test_capture import HERE, PACKAGE, header

STEPS = 2
BACKENDS = ["nccl", "nccl-lazy"]
MESSAGES = ("send", "recv")
# With their files, and the steps that those hold.
MODES = {
    "capture": ("capture/*", STEPS),
    "capture's profile": ("capture/*.profile.json", STEPS),
    "capture's execution trace": ("capture/*.execution-trace.json", 1),
    "execution trace": ("execution-trace/*", STEPS),
    "profile": ("profile/*", STEPS),
    "profile without shapes": ("profile-without-shapes/*", STEPS),
    "dump": ("dump/*", STEPS),
}


def build_simulated_gpu(python, folder):
    """Against the headers that come with PyTorch, since CUPTI's records change with its release."""
    asks = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    torch = Path(subprocess.check_output([python, "-c", asks], text=True).strip())
    if not (torch / "include/torch/csrc/distributed/c10d/nccl2").is_dir():
        pytest.skip("needs a CUDA build of PyTorch 2.16 or later")
    headers = ["nvidia/cu13", "nvidia/nccl", "triton/backends/nvidia"]
    library = folder / "libcuda.so.1"
    command = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
    command += [f"-isystem{torch.parent / package}/include" for package in headers]
    subprocess.run([*command, "-o", library, *HERE.glob("simulated_gpu/*.c")], check=True)
    return library


@pytest.fixture(scope="module")
def job(torch_python, tmp_path_factory):  # noqa: F811
    """Runs all jobs in one go, since importing PyTorch takes longer than any of them."""
    folder = tmp_path_factory.mktemp("nccl2")
    environment = {
        **os.environ,
        "PYTHONPATH": f"{PACKAGE}:{PACKAGE / 'examples'}:{PACKAGE.parent}",
        "LD_PRELOAD": str(build_simulated_gpu(torch_python, folder)),
    }
    command = [torch_python, HERE / "nccl2_jobs.py", folder]
    done = subprocess.run(command, env=environment, timeout=900)
    assert done.returncode == 0, "".join(log.read_text() for log in folder.glob("*/log"))

    def outcome(name, warning=None):
        """The folder of a job that logged this warning, or none."""
        log = (folder / name / "log").read_text()
        assert warning in log if warning else "commreplay_capture:" not in log, log
        return folder / name

    return outcome


def logged_calls(folder):
    """One step of each rank."""
    return [json.loads(file.read_text()) for file in sorted(folder.glob("calls-*.json"))]


def totals(calls):
    """As `inspect` gives them: a coalesced call counts once, and each message of a batch once."""
    by_kind = collections.defaultdict(collections.Counter)
    for call in calls:
        for index, op in enumerate(call["ops"]):
            counts = index == 0 or op["kind"] in MESSAGES
            by_kind[op["kind"]].update(
                count=int(counts), in_elements=op["in_elements"], in_bytes=op["in_bytes"]
            )
    return {kind: dict(sums) for kind, sums in by_kind.items()}


def matched_calls(ranks):
    """Rank 1 is in every group, and the sizes of messages tell which belong together."""
    collectives = [call for call in ranks[1] if call["ops"][0]["kind"] not in MESSAGES]
    exchanges = {
        frozenset(op["in_elements"] + op["out_elements"] for op in call["ops"])
        for calls in ranks
        for call in calls
        if call["ops"][0]["kind"] in MESSAGES
    }
    return len(collectives) + len(exchanges)


def events(file):
    spans = [event for event in json.loads(file.read_text())["traceEvents"] if event["ph"] == "X"]
    return sorted(spans, key=lambda event: event["ts"])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("backend", BACKENDS)
def test_each_rank_has_the_calls_that_it_logged(job, commreplay, backend, mode):
    files, steps = MODES[mode]
    inspection = commreplay.json("inspect", *job(backend).glob(files))
    assert sorted(group["ranks"] for group in inspection["groups"]) == [[0, 1, 2], [1, 2]]
    for rank, calls in zip(inspection["ranks"], logged_calls(job(backend)), strict=True):
        # A step ends in a barrier, and the manual's recipe for a dump begins with one.
        assert rank["ops"] == totals(steps * calls + (calls[-1:] if mode == "dump" else []))


# A profile without shapes lacks the peers of batches and the splits of all_to_all_single.
@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "profile without shapes"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_job_is_sound_and_replays(job, commreplay, backend, mode):
    files, steps = MODES[mode]
    traces = sorted(job(backend).glob(files))
    check = commreplay.json("check", *traces)
    # A dump does not show batches.
    if mode != "dump":
        assert check["matched_ops"] == steps * matched_calls(logged_calls(job(backend)))
    notes = commreplay.replay(*traces)["notes"]
    if mode.startswith("capture"):
        assert [note for note in notes if note["kind"] in ("assumed", "not_replayed")] == []


@pytest.mark.parametrize(("part", "steps"), [("traces", 2), ("dumps", 4)])
def test_what_the_gpu_check_records_replays(job, commreplay, part, steps):
    folder = job("gpu_check") / part
    assert commreplay.json("inspect", folder)["ranks"][0]["ops"]["scatter"]["count"] == steps
    commreplay.replay(folder)


def as_nccl_runs_them(calls):
    """NCCL expands an all-to-all itself, and averages floats as a pre-multiplied sum."""
    plain = []
    for call in calls:
        if call.function != "AlltoAll":
            plain.append(call._replace(op=call.op.replace("premul_sum", "avg")))
            continue
        for peer in range(call.size):
            plain += [call._replace(function=end, root_or_peer=peer) for end in ("Send", "Recv")]
    return plain


def assert_same_calls_to_nccl(commreplay, on_mocks, folder, traces, ends_with=()):
    logs = sorted(folder.glob("nccl-*.log"))
    ranks = replayed_calls(commreplay, on_mocks, len(logs), folder / traces)
    for log, calls in zip(logs, ranks, strict=True):
        truth = as_nccl_runs_them(calls_in(log.read_text()))
        replayed = as_nccl_runs_them(calls)
        last_step = replayed[-len(truth) - len(ends_with) :][: len(truth)]
        assert last_step == truth
        assert [call.function for call in replayed[len(replayed) - len(ends_with) :]] == [
            *ends_with
        ]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_replay_makes_the_calls_to_nccl_that_pytorch_made(job, commreplay, on_mocks, backend):
    assert_same_calls_to_nccl(commreplay, on_mocks, job(f"issued-{backend}"), "capture")


@pytest.mark.parametrize("traces", ["profile", "execution-trace", "dump"])
def test_fsdp_is_replayed_with_its_reduce_ops(job, commreplay, on_mocks, traces):
    # The manual's recipe for a dump adds a barrier.
    barrier = ["AllReduce"] if traces == "dump" else []
    assert_same_calls_to_nccl(commreplay, on_mocks, job("fsdp"), traces, ends_with=barrier)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_dump_shows_the_communicator_of_single_messages(job, commreplay, on_mocks, backend):
    folder = job(f"messages-{backend}")
    assert_same_calls_to_nccl(commreplay, on_mocks, folder, "dump", ends_with=["AllReduce"])
    notes = commreplay.json("check", folder / "dump")["notes"]
    assert [note["code"] for note in notes if note["code"] == "batches_unrecorded"] == []


def marks(profile, sort):
    found = [event for event in profile if event["name"].startswith(f"## comm:{sort} ")]
    spans = [event for event in found if event["cat"] == "user_annotation"]
    return [(dict(fact.split("=") for fact in e["name"].split()[2:-1]), e) for e in spans]


def facts_of(call, rank, first_id):
    """Of each issue mark that the call should have, apart from its id and the group's name."""
    op = call["ops"][0]
    facts = {"rank": call["group"].index(rank), "size": len(call["group"])}
    facts["async"] = int(call["async"])
    if "reduce_op" in op:
        facts["op"] = op["reduce_op"]
    for side in ("in", "out"):
        if op["kind"] == "all_to_all" or f"{side}_splits" in op:
            facts[side] = ",".join(map(str, op.get(f"{side}_splits", [])))
    if op["kind"] in ("scatter", *MESSAGES):
        facts["type"] = op["dtype"]
    if op["kind"] in MESSAGES:
        facts["batch"] = first_id if call["batch"] else 0
    count = len(call["ops"]) if op["kind"] in MESSAGES else 1
    return count * [{key: str(value) for key, value in facts.items()}]


@pytest.mark.parametrize("name", [*BACKENDS, "without_hooks"])
def test_the_marks_say_what_the_job_logged(job, name):
    for rank, calls in enumerate(logged_calls(job(name))):
        profile = events(job(name) / f"capture/rank-{rank}.profile.json")
        issues = marks(profile, "issue")
        operators = [event for event in profile if event["name"].startswith("c10d::")]
        for (_, mark), operator in zip(issues, operators, strict=True):
            assert operator["ts"] <= mark["ts"] <= operator["ts"] + operator["dur"]
        unread, waited = [facts for facts, _ in issues], []
        for call in STEPS * calls:
            first_id = unread[0]["id"]
            for expected in facts_of(call, rank, first_id):
                facts = unread.pop(0)
                group = "0" if len(call["group"]) == 3 else "1"
                assert facts == {**expected, "id": facts["id"], "group": group}
            if call["waited_in"] == "python":
                waited.append(first_id)
        assert unread == []
        assert sorted((facts["id"] for facts, _ in marks(profile, "wait")), key=int) == waited


def test_the_job_has_a_wait_that_only_its_mark_shows(job):
    profile = events(job("nccl") / "capture/rank-0.profile.json")
    ended = marks(profile, "issue")[2][0]["id"]
    wait = next(mark for facts, mark in marks(profile, "wait") if facts["id"] == ended)
    records = [event["ts"] for event in profile if event["name"] == "record_param_comms"]
    assert not any(wait["ts"] <= time <= wait["ts"] + wait["dur"] for time in records)


def calls_in_graphs(traces):
    """What the annotations of each replayed NCCL kernel say."""
    kernels = [e for e in events(traces / "rank-0.profile.json") if e["cat"] == "kernel"]
    replayed = [e["args"] for e in kernels if e["args"].get("graph id") and "nccl" in e["name"]]
    return [(args.get("Collective name"), args.get("Out msg nelems")) for args in replayed]


@pytest.mark.parametrize("traces", ["annotated", "asked-by-the-job"])
def test_a_graph_captured_before_the_recording_is_annotated(job, traces):
    expected = [("all_reduce", "1000"), ("all_gather", "2000")]
    assert calls_in_graphs(job("graphs") / traces) == STEPS * expected
    profile = json.loads((job("graphs") / traces / "rank-1.profile.json").read_text())
    assert profile["cudaGraphInlineAnnotated"] is True
    # PyTorch has another exporter for annotations, which must lose nothing that we need.
    assert profile["distributedInfo"]["rank"] == profile["commreplay_capture"]["rank"] == 1
    assert profile["host_name"] == socket.gethostname()


@pytest.mark.parametrize(
    ("name", "traces", "warning"),
    [
        ("graphs", "turned-off", None),
        ("old_driver", "capture", None),
        ("no_bindings", "capture", None),
        ("failing_export", "capture", "the profile lacks the calls in CUDA graphs"),
    ],
)
def test_the_rest_is_recorded_without_annotations(job, commreplay, name, traces, warning):
    folder = job(name, warning) / traces
    assert calls_in_graphs(folder) == STEPS * 2 * [(None, None)]
    assert commreplay.json("inspect", folder)["ranks"][0]["ops"]["broadcast"]["count"] == STEPS


@pytest.mark.parametrize("traces", ["annotated", "capture-pass"])
def test_the_calls_of_a_graph_replay(job, commreplay, traces):
    each = {"count": STEPS, "in_elements": STEPS * 1000, "in_bytes": STEPS * 4000}
    for rank in commreplay.json("inspect", job("graphs") / traces)["ranks"]:
        assert rank["ops"] == dict.fromkeys(["all_reduce", "all_gather", "broadcast"], each)
    assert commreplay.replay(job("graphs") / traces)["summary"]["matched_ops"] == 3 * STEPS


def test_calls_that_were_only_captured_are_not_replayed(job, commreplay):
    """Nothing shows which of the two graphs was launched, and the execution trace has both."""
    inspection = commreplay.json("inspect", job("graphs") / "two-passes")
    assert list(inspection["ranks"][0]["ops"]) == ["broadcast"]
    assert inspection["not_replayed"]["calls"] == 2 * STEPS
    prediction = commreplay.json("predict", job("graphs") / "two-passes")
    assert not any("commreplay_capture" in note["message"] for note in prediction["notes"])


def test_an_unedited_job_is_recorded_and_timed_on_the_device(job, commreplay):
    traces = job("unedited", "is finished") / "capture"
    for rank in commreplay.json("inspect", traces)["ranks"]:
        assert rank["ops"]["all_reduce"]["count"] == 3
        assert len(header(traces, rank["rank"])["timed_steps"]["device_us"]) >= 2
    assert commreplay.replay(traces)["summary"]["recorded"]["step_us"] > 0
