"""Which line of the model a call comes from."""

import csv
import json
import pickle

import pytest
from mesh_jobs import MIB, MeshJob, by_name, training
from pytest import approx
from workload_files import unpacked

PYTHON = "python_function"
LAYER = "FSDP::all_gather (model.layers.{})"


def origins_of(document):
    return by_name(document["analysis"]["recorded"]["breakdown"]["origins"])


def around_one_call(folder, scopes):
    job = MeshJob()

    def nest(rest):
        if not rest:
            return job.all_reduce("mesh_dp", MIB, 100)
        with job.inside(*rest[0]):
            nest(rest[1:])

    with job.step():
        with job.inside("ended before the call"):
            job.compute(100)
        nest(scopes)
    return job.write(folder)


@pytest.mark.parametrize(
    ("scopes", "origin"),
    [
        ([], None),
        ([("## forward ##",), ("attention",), ("aten::linear", "cpu_op")], "attention"),
        ([("FSDP::pre_forward (a)", "cpu_op"), (LAYER.format(2), "cpu_op")], LAYER.format(2)),
        (
            [("autograd::engine::evaluate_function: torch::autograd::AccumulateGrad", "cpu_op")],
            "backward (AccumulateGrad)",
        ),
        (
            [
                ("train.py(9): main", PYTHON),
                ("nn.Module: Block_3", PYTHON),
                ("torch/nn/modules/module.py(1780): _call_impl", PYTHON),
                ("model.py(41): forward", PYTHON),
                ("contextlib.py(78): inner", PYTHON),
                ("torch/distributed/distributed_c10d.py(2900): all_reduce", PYTHON),
                ("<built-in method allreduce of PyCapsule object at 0x7f>", PYTHON),
            ],
            "Block_3 at model.py(41): forward",
        ),
        ([("mytorch/train.py(9): main", PYTHON)], "mytorch/train.py(9): main"),
        ([("x" * 5000,)], "x" * 200),
    ],
)
def test_the_origin_of_a_call(commreplay, tmp_path, scopes, origin):
    calls = commreplay.json("predict", around_one_call(tmp_path / "traces", scopes))["calls"]
    assert {call.get("origin") for call in calls} == {origin}


def test_an_execution_trace_has_the_origins_of_its_profile(commreplay, corpus):
    traced, profiled = (
        origins_of(commreplay.json("inspect", corpus / "public/dlrm-8" / part))
        for part in ("et", "kineto")
    )
    assert "## alltoall_fwd_single ##" in traced
    assert {name: row["calls"] for name, row in traced.items()} == approx(
        {name: row["calls"] for name, row in profiled.items()}
    )


def test_a_dump_has_the_line_of_its_stack(commreplay, root, tmp_path):
    frames = [
        {"name": "all_reduce", "filename": "/v/site-packages/torch/distributed/c10d.py", "line": 3},
        {"name": "reduce_loss", "filename": "/v/site-packages/trainer/loss.py", "line": 17},
        {"name": "main", "filename": "/home/train.py", "line": 90},
    ]
    for path in (root / "tests/fixtures/dumps-of-pytorch-2.16/finished").iterdir():
        dump = json.loads(path.read_text())
        for entry in dump["entries"]:
            entry["frames"] = frames
        (tmp_path / path.stem).write_bytes(pickle.dumps(dump))
    assert list(origins_of(commreplay.json("inspect", tmp_path))) == [
        "trainer/loss.py(17): reduce_loss"
    ]


def test_tables_and_exports_group_by_origin(commreplay, tmp_path):
    traces = training().write(tmp_path / "traces")
    origins = origins_of(commreplay.json("predict", traces, "-o", "out"))
    assert {name: row["exposed_us"] for name, row in origins.items()} == approx(
        {None: 3000, LAYER.format(0): 1000, LAYER.format(1): 1000}
    )
    assert LAYER.format("*") in commreplay.run("inspect", traces).stdout
    assert LAYER.format(1) in commreplay.run("inspect", traces, "--all").stdout
    commreplay.run("report", "out")
    for name in ("calls.csv", "origins.csv"):
        rows = csv.DictReader((tmp_path / "out" / name).read_text().splitlines())
        assert {row["origin"] for row in rows} == {"", LAYER.format(0), LAYER.format(1)}
    assert LAYER.format(1).encode() in (tmp_path / "out/timeline.pftrace").read_bytes()


def test_origins_reach_a_replay_under_a_launcher(commreplay, tmp_path):
    traces = training(inner=2, outer=1, steps=1).write(tmp_path / "traces")
    mpirun = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2")
    calls = commreplay.replay(traces, "--scale-bytes", 0.01, before=mpirun)["calls"]
    assert {call.get("origin") for call in calls} == {None, LAYER.format(0), LAYER.format(1)}


def test_files_for_others_have_no_origins(commreplay, tmp_path):
    traces = training().write(tmp_path / "traces")
    commreplay.run("convert", traces, "-o", "job.workload")
    commreplay.run("convert", traces, "--format", "chakra", "-o", "chakra")
    stored = unpacked((tmp_path / "job.workload").read_bytes())
    assert b"mesh_tp" in stored and b"layers" not in stored
    assert not any(b"layers" in path.read_bytes() for path in (tmp_path / "chakra").iterdir())


def test_the_numbered_layers_of_a_real_job_are_summed(commreplay, root):
    text = commreplay.run("inspect", root / "sample_traces/fsdp-2").stdout
    assert "FSDP::all_gather (*)" in text and "FSDP::all_gather (1)" not in text
