"""The C program of a bug report against `replay`, both on the mocks."""

import re
import shlex
import subprocess

import pytest
from c_programs import STRICT, shell, toolkit
from conftest import BUILD, LENIENT_MPIRUN, ROOT
from mock_journal import journaling_launcher, read_journals
from soak import VALID, write_jobs

EVERY_CALL = "../tests/fixtures/recorded-on-nccl/every-call-3/traces"
SMALLER = ("--scale-bytes", 0.01)
# The options of write_c_program, as `replay` takes them.
FLAGS = {
    "local": ("--register", "local"),
    "window": ("--register", "window"),
    "graph": ("--cuda-graph",),
    "high": ("--stream-priority", "high"),
}


def write_program(folder, workload, pace, release="2.28.9", options=()):
    command = [BUILD / "tests" / "write_c_program", workload, pace, release, *options]
    source = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    (folder / "program.c").write_text(source)
    return source


def build(folder, candidate=True, flags=""):
    libraries = "$CUDA_HOME/lib/libnccl.so.2 $CUDA_HOME/lib64/stubs/libcuda.so"
    command = f"mpicc {STRICT} -DCANDIDATE={int(candidate)} program.c -o program {libraries}"
    shell(f"{command} {flags}", folder, toolkit(folder))


def compare_with_replay(commreplay, mocks, workload, pace, release, options, candidate=True):
    """Returns the program's output, and its journals."""
    folder = commreplay.folder
    ranks = commreplay.json("inspect", workload)["world_size"]
    env = {**mocks, **LENIENT_MPIRUN, "MOCK_NCCL_VERSION": release, "MOCK_NCCL_ANY_ORDER": "1"}
    flags = [word for each in options for word in FLAGS.get(each, ("--comm", each.lstrip(":")))]
    # Timed calls get further events, which are no part of the job.
    flags += ["--pace", pace, "--iterations", 1, "--backend", "nccl", "--call-timing", "off"]
    side = "candidate" if candidate else "baseline"
    launcher = journaling_launcher(ranks, f"replay-{side}")
    commreplay.run("replay", workload, *flags, env=env, before=launcher)

    build(folder, candidate)
    output = shell(shlex.join([*journaling_launcher(ranks, side), "./program"]), folder, env)
    assert output.startswith(f"{side}, NCCL {release}, {ranks} ranks: median ")
    journals = read_journals(folder, side, ranks)
    for own, replayed in zip(journals, read_journals(folder, f"replay-{side}", ranks), strict=True):
        assert own.entries == replayed.entries
        assert own.runs == replayed.runs
    return output, journals


def functions_in(journals):
    groups = [entry[1:] for each in journals for entry in each.entries if entry[0] == "group"]
    return {issued.call.function for group in groups for issued in group}


def convert(commreplay, sample, *flags):
    commreplay.run("convert", ROOT / "sample_traces" / sample, *flags, "-o", "job.workload")
    return "job.workload"


@pytest.mark.parametrize(
    ("sample", "pace", "options", "functions"),
    [
        ("pipeline-3", "recorded", ["local"], {"Send", "Recv"}),
        ("experts-4", "asap", [], {"Send", "Recv"}),
        ("tensor-data-4", "isolated", [":maxCTAs=4", "0:netName=IB"], {"AllReduce"}),
        ("fsdp-2", "timestamps", ["window", "high"], {"AllGather", "ReduceScatter"}),
        (EVERY_CALL, "asap", ["window"], {"Broadcast", "Reduce", "Send"}),
        ("generated-ddp-2", "recorded", ["graph", "high"], {"AllReduce"}),
    ],
)
def test_a_sample_issues_what_its_replay_does(
    commreplay, on_mocks, sample, pace, options, functions
):
    workload = convert(commreplay, sample, *(() if sample == EVERY_CALL else SMALLER))
    write_program(commreplay.folder, workload, pace, options=options)
    _, journals = compare_with_replay(commreplay, on_mocks, workload, pace, "2.28.9", options)
    assert functions <= functions_in(journals)


def test_each_side_has_the_calls_of_its_own_release(commreplay, on_mocks):
    workload = "job.workload"
    model = ("--layers", 1, "--hidden", 32, "--tokens", 24, "--step-count", 1)
    commreplay.run("synth", *model, "--data-parallel", 3, "--expert-parallel", 3, "-o", workload)
    write_program(commreplay.folder, workload, "asap")
    job = (commreplay, on_mocks, workload, "asap")
    _, old = compare_with_replay(*job, "2.27.7", [], candidate=False)
    _, new = compare_with_replay(*job, "2.28.9", [])
    assert functions_in(new) - functions_in(old) == {"AlltoAll"}


# Between them they have every function, folded row and registration, and several graphs.
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 15])
def test_a_random_job_issues_what_its_replay_does(commreplay, on_mocks, seed):
    features = write_jobs(seed, commreplay.folder).features
    release, options = [("2.28.9", ["window"]), ("2.9.9", []), ("2.24.3", ["local"])][seed % 3]
    if seed % 2 == 1 and "GPU and CPU groups" not in features:
        options = [*options, "graph"]
    pace = "isolated" if seed % 5 == 0 else "recorded" if "timed" in features else "asap"
    write_program(commreplay.folder, VALID, pace, release, options)
    compare_with_replay(commreplay, on_mocks, VALID, pace, release, options)


def test_its_time_has_the_jobs_gaps(commreplay, on_mocks):
    workload = convert(commreplay, "generated-ddp-2")
    free = commreplay.json("predict", workload, "--transfer-scale", 0)["summary"]["predicted"]
    write_program(commreplay.folder, workload, "recorded")
    output, _ = compare_with_replay(commreplay, on_mocks, workload, "recorded", "2.28.9", [])
    # A busy host can only add to it.
    assert float(re.search(r"least (\S+) us", output)[1]) > 0.98 * 3 * free["step_us"]


@pytest.mark.usefixtures("on_mocks")
def test_ranks_that_do_the_same_share_their_tables(commreplay):
    model = ("--layers", 4, "--hidden", 256, "--tokens", 256, "--microbatches", 2, "--overwrite")
    shape = ("--tensor-parallel", 2, "--pipeline-parallel", 2, "--fully-sharded")
    tables = []
    for replicas in (4, 64):
        parallel = ("--data-parallel", replicas, "--expert-parallel", replicas)
        commreplay.run("synth", *model, *shape, *parallel, "-o", "job.workload")
        source = write_program(commreplay.folder, "job.workload", "recorded", options=["window"])
        tables.append((source.count("static const struct step "), source.count("  CALL(")))
    assert tables[0] == tables[1]
    build(commreplay.folder, flags="-O2")
