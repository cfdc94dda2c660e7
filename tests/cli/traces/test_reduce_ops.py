"""The job's reduce op: recorded, known of FSDP2, or given with --reduce-op."""

import json

import pytest
from dumps import write_dumps
from nccl_calls import replayed_calls
from profiles import note_codes, record_args, write_job
from test_nccl_logs import Process

FSDP = "FSDP::post_backward_reduce (layers.0)"


def reduction(profile, name, count, group="0", dtype="Float", marked=None):
    """`count` is of the output, and tells the calls apart."""
    inputs = count if name == "allreduce" else 2 * count
    with profile.inside("record_param_comms", **record_args(name, inputs, count, 2, group, dtype)):
        if marked:
            profile.event("user_annotation", f"## comm:issue id=1 op={marked} ##", profile.host, 1)
        profile.launch(10, "ncclDevKernel_AllReduce_Sum_f32_RING_LL")


def program(profile):
    profile.groups["dp"] = [0, 1]
    with profile.inside(FSDP, "user_annotation"):
        reduction(profile, "_reduce_scatter_base", 11, "dp", "BFloat16")
        reduction(profile, "allreduce", 12)
    with profile.inside(FSDP, "user_annotation"):
        reduction(profile, "_reduce_scatter_base", 13, "dp", "Half")
    reduction(profile, "_reduce_scatter_base", 14)
    reduction(profile, "allreduce", 15)
    reduction(profile, "allreduce", 16, marked="max")
    reduction(profile, "allreduce", 17, dtype="Bool")


@pytest.fixture
def job(tmp_path):
    return write_job(tmp_path / "job", program)


@pytest.fixture
def ops_of(commreplay, on_mocks):
    """Gives the reduce ops that NCCL gets, in the order of the calls' sizes."""

    def replay(*args):
        first, second = replayed_calls(commreplay, on_mocks, 2, *args)
        assert first == second
        return " ".join(op for _, op in sorted({(call.elements, call.op) for call in first}))

    return replay


def assumption(document):
    notes = [note for note in document["notes"] if note["code"] == "reduce_op_assumed"]
    return [note["message"] for note in notes]


@pytest.mark.parametrize("form", [None, "workload", "chakra"])
def test_fsdp2_averages_the_types_that_cannot_overflow(commreplay, job, ops_of, form):
    if form:
        commreplay.run("convert", job, "--format", form, "-o", "converted")
        job = "converted"
    assert ops_of(job) == "avg avg sum sum sum max max"
    [message] = assumption(commreplay.replay(job))
    assert "--reduce-op" in message
    # It stays an assumption, which the flag replaces.
    assert ops_of(job, "--reduce-op", "sum") == "sum sum sum sum sum max max"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["avg"], "avg avg avg avg avg max max"),
        (["dp=min"], "min avg min sum sum max max"),
        (["reduce_scatter=premul_sum"], "avg avg avg avg sum max max"),
        (
            ["dp=sum", "reduce_scatter=min", "max", "product"],
            "sum product sum min product max product",
        ),
    ],
)
def test_the_flag_states_what_the_trace_does_not(job, ops_of, given, expected):
    assert ops_of(job, *(f"--reduce-op={each}" for each in given)) == expected


def test_a_given_op_replaces_the_assumption_and_is_stored(commreplay, job, ops_of):
    commreplay.run("convert", job, "--reduce-op", "min", "-o", "job.workload")
    codes = note_codes(commreplay.replay("job.workload"))
    assert codes & {"reduce_op_assumed", "reduce_op_given"} == {"reduce_op_given"}
    assert ops_of("job.workload") == "min min min min min max min"
    again = commreplay.json("check", "job.workload", "--reduce-op", "sum")
    assert "option_ineffective" in note_codes(again)


@pytest.mark.parametrize("command", [["inspect"], ["predict"], ["convert", "--salvage", "-o", "w"]])
def test_commands_that_run_nothing_take_the_flag(commreplay, job, command):
    codes = note_codes(commreplay.json(*command, job, "--reduce-op", "avg"))
    assert codes & {"reduce_op_given", "option_ineffective"} == {"reduce_op_given"}


@pytest.mark.parametrize(
    ("value", "cause"),
    [("mean", "avg"), ("=avg", "before the ="), ("tp=avg", "no group tp"), ("dp=", "avg")],
)
def test_a_bad_value_is_refused(commreplay, job, value, cause):
    assert cause in commreplay.refusal("check", job, "--reduce-op", value)


@pytest.mark.parametrize(
    "command",
    [
        ("regress", "--candidate", "A=1", "--rounds", 1, "--no-reproducer"),
        ("tune", "--vary", "A=1,2", "--max-time", 1),
    ],
)
def test_an_experiment_resumes_only_with_the_same_op(commreplay, job, command):
    words = (*command, job, "--backend", "mpi", "--iterations", 1, "-o", "out")
    # A tune that is cut so short may have no answer.
    done = {"exit": (0, 3) if command[0] == "tune" else 0}
    assert "reduce_op_given" in note_codes(commreplay.json(*words, "--reduce-op", "avg", **done))
    assert "differs in the job" in commreplay.refusal(*words, "--reduce-op", "max")
    assert "differs in the job" in commreplay.refusal(*words)
    assert "resuming" in commreplay.run(*words, "--reduce-op", "avg", **done).stderr


def test_a_member_takes_the_op_from_one_that_shows_more(tmp_path, ops_of):
    def one_sided(profile):
        with profile.inside(FSDP if profile.rank == 1 else "other", "user_annotation"):
            reduction(profile, "allreduce", 11)
        with profile.inside(FSDP, "user_annotation"):
            reduction(profile, "allreduce", 12, marked="sum" if profile.rank == 0 else None)

    assert ops_of(write_job(tmp_path / "job", one_sided)) == "avg sum"


def test_members_that_recorded_different_ops_still_mismatch(commreplay, tmp_path):
    def differing(profile):
        reduction(profile, "allreduce", 11, marked=["sum", "avg"][profile.rank])

    assert "by avg" in commreplay.refusal("check", write_job(tmp_path / "job", differing))


def test_the_stack_in_a_dump_shows_fsdp2(tmp_path, ops_of):
    def calls(dump):
        for count, file in [(11, "fsdp/_fully_shard/_fsdp_collectives.py"), (12, "train.py")]:
            stack = [{"name": "all_reduce"}, {"name": "foreach_reduce", "filename": file}]
            dump.call("all_reduce", [count], [count], frames=stack)

    assert ops_of(write_dumps(tmp_path / "job", calls, 2)) == "avg sum"


def marked_premul_sum(folder):
    return write_job(folder, lambda each: reduction(each, "allreduce", 8, marked="premul_sum"))


def logged_premul_sum(path):
    """NCCL gives such an op a number that differs by communicator."""
    ranks = [Process(0), Process(1)]
    calls = [each.call(8).replace(" op 0 ", f" op {1234567 + each.rank} ") for each in ranks]
    path.write_text("\n".join([each.init() for each in ranks] + calls) + "\n")
    return path


def param_premul_sum(path):
    sizes = {"in_msg_size": 8, "out_msg_size": 8, "dtype": "Float", "world_size": 2}
    path.write_text(json.dumps([{"comms": "all_reduce", "reduction_op": "PREMUL_SUM"} | sizes]))
    return path


@pytest.mark.parametrize("write", [marked_premul_sum, logged_premul_sum, param_premul_sum])
def test_a_pre_multiplied_sum_is_an_average(commreplay, tmp_path, ops_of, write):
    trace = write(tmp_path / "trace")
    assert assumption(commreplay.json("check", trace)) == []
    assert ops_of(trace) == "avg"
