"""`-m commreplay.capture` on real gloo jobs, against the same jobs without it."""

import json
import os
import subprocess
import sys

import pytest
from test_capture import HERE, PACKAGE, header, step_range

# With the all-reduces in each of their steps.
ORDINARY = {
    "long_job": 1,
    "accumulates": 1,
    "two_optimizers": 1,
    "ranks_have_different_optimizers": 1,
    "critic_updates_more_often": 6,
    "zero_redundancy": 1,
    "subclass_calls_super": 2,
    "updates_in_parts": 1,
    "closure": 1,
    "in_backward": 4,
    "in_backward_of_ddp": 1,
    "compiled": 1,
    "compiled_as_one_graph": 1,
    "loss_scaler_skips": 1,
    "forks_workers": 1,
    "strict_about_warnings": 1,
}
# With the steps that are profiled.
OTHER_STEPS = {
    "long_job --skip 3 --steps 2 --stacks --no-execution-trace": range(3, 5),
    "long_job --cycle 4": range(12, 20),
    # The count starts over at that update, and again once it has been missed in 33 steps.
    "another_optimizer_updates_once": range(40, 43),
}
# With the whole steps that are saved, and why there are no more.
CUT_SHORT = {
    "ends_in_the_profile": (2, "the job ended"),
    "fails_in_the_profile": (1, "the job failed"),
    "own_profiler": (1, "another profiler started"),
    "recorder_fails": (1, "following the steps failed (TypeError"),
    "optimizer_in_a_cuda_graph": (1, "the job replayed a CUDA graph that holds its optimizer"),
}
UNRECORDED = {
    "no_optimizer": ": the job ended before a torch.optim.Optimizer made an update",
    "on_another_thread": ": the job ended before a torch.optim.Optimizer made an update",
    "ends_before_the_profile": ": the job ended in step 3, before step 5",
    "keeps_making_optimizers": ": the job keeps changing its optimizers",
    "new_optimizer_each_step": ": the job keeps changing its optimizers",
    "own_recording": ": the script began a recording of its own",
    "accumulates -o log/traces": " (NotADirectoryError",
}


def results(folder):
    return [json.loads((folder / f"results-{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture(scope="module")
def recorded(torch_python, tmp_path_factory):  # noqa: F811
    """Gives the folder of a case's recorded run, which has computed what the plain run has."""
    folder = tmp_path_factory.mktemp("unedited")
    cases = [*ORDINARY, *OTHER_STEPS, *CUT_SHORT, *UNRECORDED]
    subprocess.run(
        [torch_python, HERE / "run_training_jobs.py", folder, *cases],
        env={**os.environ, "PYTHONPATH": f"{PACKAGE}:{PACKAGE / 'examples'}"},
        check=True,
        timeout=900,
    )

    def outcome(case):
        plain, run = (folder / case.replace("/", "_") / way for way in ("plain", "recorded"))
        for way in (plain, run):
            assert (way / "passed").exists(), (way / "log").read_text()
        assert (run / "raised").exists() == (case == "fails_in_the_profile")
        assert results(run) == results(plain)
        return run

    return outcome


def messages(text):
    return [
        line.partition("commreplay_capture: ")[2]
        for line in text.splitlines()
        if "commreplay_capture: " in line
    ]


def said(run):
    return messages((run / "log").read_text())


def assert_has_calls_of(steps, ops, counted):
    """`counted` is the group's own count of its collectives at the start of each step."""
    assert sum(op["count"] for op in ops.values()) == counted[steps.stop] - counted[steps.start]


@pytest.mark.parametrize("name", ORDINARY)
def test_a_training_step_is_one_step_on_every_rank(recorded, commreplay, name):
    run = recorded(name)
    traces = run / "traces"
    assert said(run) == [
        f"the profile is written to {traces}. The job is timed until it has made 49 steps",
        f"the recording in {traces} is finished",
    ]
    for files, steps in (("*", range(5, 8)), ("*.execution-trace.json", range(4, 5))):
        ranks = commreplay.json("inspect", *traces.glob(files))["ranks"]
        for rank, own in zip(ranks, results(run), strict=True):
            assert_has_calls_of(steps, rank["ops"], own["calls"])
            assert rank["ops"]["all_reduce"]["count"] == len(steps) * ORDINARY[name]
            # ZeRO also broadcasts the model.
            model = 144 * len(steps) if name == "zero_redundancy" else 0
            assert rank["ops"]["broadcast"]["in_elements"] == sum(steps) + len(steps) + model
    commreplay.replay(traces)


def test_a_compiled_optimizer_is_freed_when_the_job_drops_it(torch_python, tmp_path):
    (tmp_path / "train.py").write_text(
        "import gc, weakref, torch\n"
        "optimizer = torch.optim.SGD(torch.nn.Linear(4, 4).parameters())\n"
        "update = torch.compile(lambda: optimizer.step(), backend='eager')\n"
        "for _ in range(60):\n"
        "    update()\n"
        "optimizer = weakref.ref(optimizer)\n"
        "torch._dynamo.reset()\n"
        "gc.collect()\n"
        "assert optimizer() is None\n"
    )
    words = [torch_python, "-m", "commreplay_capture", "-o", "traces", "train.py"]
    subprocess.run(words, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(PACKAGE)}, check=True)


def test_a_long_job_is_timed_after_its_profile(recorded):
    for rank in range(2):
        timed = header(recorded("long_job") / "traces", rank)["timed_steps"]
        assert (timed["first_step"], len(timed["host_us"])) == (9, 40)


def test_the_loss_scaler_has_skipped_two_updates(recorded):
    assert results(recorded("loss_scaler_skips"))[0]["scale"] == 2**16 / 4


def test_a_forked_worker_stays_out_of_the_execution_trace(recorded):
    file = recorded("forks_workers") / "traces/rank-0.execution-trace.json"
    names = [node["name"] for node in json.loads(file.read_text())["nodes"]]
    assert names.count("aten::ones") == 1


@pytest.mark.parametrize("case", OTHER_STEPS)
def test_other_steps_are_profiled(recorded, commreplay, case):
    traces, steps = recorded(case) / "traces", OTHER_STEPS[case]
    for rank in commreplay.json("inspect", traces)["ranks"]:
        assert rank["ops"]["broadcast"]["in_elements"] == sum(steps) + len(steps)
    commreplay.replay(traces)


def test_the_flags_for_stacks_and_the_execution_trace(recorded, commreplay):
    traces = recorded(next(iter(OTHER_STEPS))) / "traces"
    assert sorted(os.listdir(traces)) == ["rank-0.profile.json", "rank-1.profile.json"]
    origins = commreplay.json("inspect", traces)["analysis"]["recorded"]["breakdown"]["origins"]
    assert origins and all("training_jobs.py" in origin["name"] for origin in origins)


@pytest.mark.parametrize("name", CUT_SHORT)
def test_a_recording_that_is_cut_short_keeps_its_whole_steps(recorded, commreplay, name):
    run, (steps, reason) = recorded(name), CUT_SHORT[name]
    warning = f"the recording ends after {steps} of 3 steps: {reason}"
    assert [message.startswith(warning) for message in said(run)].count(True) == 2
    assert step_range(header(run / "traces")["profile"]) == range(5, 5 + steps)
    assert f"recorded for {steps} step" in commreplay.run("inspect", run / "traces").stdout
    commreplay.replay(run / "traces")


def test_the_jobs_own_profiler_and_recording_are_whole(recorded, commreplay):
    assert results(recorded("own_profiler"))[0]["profiled"] == 2
    ops = commreplay.json("inspect", recorded("own_recording") / "own")["ranks"][0]["ops"]
    assert ops["all_reduce"]["count"] == 2


@pytest.mark.parametrize("case", UNRECORDED)
def test_each_rank_says_why_nothing_is_recorded(recorded, case):
    run = recorded(case)
    warning = f"nothing is recorded{UNRECORDED[case]}"
    assert [message.startswith(warning) for message in said(run)] == [True, True]
    assert list(run.glob("traces/*")) == []


@pytest.fixture
def python(torch_python, site_packages, tmp_path):  # noqa: F811
    def run(*arguments, path=site_packages):
        variables = {"PYTHONPATH": str(path), "HF_HUB_OFFLINE": "1", "GLOO_SOCKET_IFNAME": "lo"}
        done = subprocess.run(
            [torch_python, *arguments],
            cwd=tmp_path,
            env={**os.environ, **variables, "CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_an_unchanged_hugging_face_trainer_under_torchrun(python, commreplay, tmp_path):
    finds = "import importlib.util; print(importlib.util.find_spec('transformers'))"
    if python("-c", finds).stdout == "None\n":
        pytest.skip("install-torch adds transformers only to the newest PyTorch")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    script = [HERE / "hf_trainer.py", "--steps", "14", "--accumulate", "4", "--output-dir"]
    python(*torchrun, *script, "plain")
    done = python(*torchrun, "-m", "commreplay.capture", "-o", "traces", *script, "recorded")

    plain, traces = results(tmp_path / "plain"), tmp_path / "traces"
    assert results(tmp_path / "recorded") == plain and len(set(plain[0]["losses"])) == 14
    assert messages(done.stderr)[1:] == [f"the recording in {traces} is finished"]
    for rank, own in zip(commreplay.json("inspect", traces)["ranks"], plain, strict=True):
        assert_has_calls_of(range(5, 8), rank["ops"], [0, *own["calls"]])
        # Four micro-batches, and the gradients are reduced once.
        assert rank["ops"]["all_reduce"]["in_elements"] == 3 * own["parameters"]
    profile = (traces / "rank-0.profile.json").read_text()
    assert profile.count('"DistributedDataParallel.forward"') == 3 * 4
    assert header(traces)["timed_steps"]["first_step"] == 9
    commreplay.replay(traces)


SETS_UP_PYTORCH = """
import importlib.util, os, sys

assert importlib.util.find_spec("torch").origin and "torch" not in sys.modules
os.environ["OMP_NUM_THREADS"] = "1"
import torch

class Rows(torch.utils.data.Dataset):
    def __getitem__(self, index):
        return torch.ones(2)

if __name__ == "__main__":
    assert torch.get_num_threads() == 1 and "torch._dynamo" not in sys.modules
    assert type(torch.__loader__) is type(torch.__spec__.loader) is type(__loader__)
    os.chdir("/")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0,
                                         world_size=1)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
    optimizer = torch.optim.SGD(model.parameters())
    options = {"sampler": range(7), "num_workers": 1, "multiprocessing_context": "spawn"}
    for batch in torch.utils.data.DataLoader(Rows(), **options):
        model(batch).sum().backward()
        optimizer.step()
    torch.distributed.destroy_process_group()

    from torch.distributed.run import parse_args
    flags = [word.strip(",") for word in sys.argv[1].split() if word.startswith("-")]
    assert "--stacks" in flags
    assert parse_args(["-m", "commreplay_capture", *flags]).training_script_args == flags
"""


def test_the_package_from_pip_records_a_script_that_sets_pytorch_up(python, commreplay, tmp_path):
    """It ends in the profile, with its group gone. It also has torchrun parse the flags."""
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
    subprocess.run([*pip, PACKAGE], check=True, timeout=300)
    assert (site / "commreplay_capture/py.typed").exists()
    (tmp_path / "train.py").write_text(SETS_UP_PYTORCH)
    usage = python("-m", "commreplay_capture", "--help", path=site).stdout
    done = python("-m", "commreplay_capture", "-o", "traces", "train.py", usage, path=site)
    assert messages(done.stderr)[0] == "the recording ends after 2 of 3 steps: the job ended"
    ops = commreplay.json("inspect", tmp_path / "traces")["ranks"][0]["ops"]
    assert ops["all_reduce"]["count"] == 2
