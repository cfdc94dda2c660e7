"""Calls inside CUDA graphs. The truth comes from running each graph's own edges again."""

import random
from dataclasses import dataclass

import pytest
from profiles import STREAM, note_codes, record_args, totals_of, write_job

KERNELS = {"all_reduce": "AllReduce_Sum_f32_RING_LL", "all_gather": "AllGather_RING_LL"}


@dataclass
class Node:
    stream: int
    length: float
    # Earlier nodes on other streams.
    after: tuple = ()
    kind: str | None = None
    elements: int = 1000

    def record(self):
        whole = self.elements * (2 if self.kind == "all_gather" else 1)
        return record_args(self.kind, self.elements, whole)


def chain(*kinds, elements=1000):
    nodes = [[Node(STREAM, 300), Node(STREAM, 100, (), kind, elements)] for kind in kinds]
    return sum(nodes, [])


def launch_graph(profile, nodes, annotated=False, graph=None, scale=1, lanes=False):
    ids = profile.runtime("cudaGraphLaunch")
    profile.host += 10
    begin, ends, free = max(profile.device + 1, profile.host), [], {}
    for number, node in enumerate(nodes):
        start = 1 + max([free.get(node.stream, begin), *(ends[i] for i in node.after)])
        length = node.length * (scale if node.kind else 1)
        ends.append(start + length)
        free[node.stream] = ends[-1]
        args = ids | {"stream": node.stream}
        if lanes:
            args |= {"stream": 99, "original_stream": node.stream}
        if graph is not None:
            args |= {"graph id": graph, "graph node id": graph << 32 | number}
        if annotated and node.kind:
            facts = node.record() | {"Seq": 900 + number, "Rank": profile.rank}
            args |= {key: str(value) for key, value in facts.items()}
        name = f"ncclDevKernel_{KERNELS[node.kind]}" if node.kind else "gemm"
        profile.event("kernel", name, start, length, **args)
    profile.device = max(ends)


def capture(profile, nodes, marked=True):
    if marked:
        profile.runtime("cudaStreamBeginCapture")
    profile.host += 2
    for node in nodes:
        with profile.inside(*(["record_param_comms"] if node.kind else ["aten::mm"]),
                            **node.record() if node.kind else {}):  # fmt: skip
            profile.runtime("cudaLaunchKernel")
    if marked:
        profile.runtime("cudaStreamEndCapture")
    profile.host += 2


def test_annotated_kernels_are_calls(commreplay, reported):
    summary = commreplay.json("predict", reported("cuda-graph"), "--transfer-scale", 0.5)["summary"]
    assert summary["matched_ops"] == 10
    assert summary["predicted"]["step_us"] == pytest.approx(6175, rel=0.005)


@pytest.mark.parametrize(("flags", "as_graph"), [((), True), (("--no-cuda-graph",), False)])
def test_they_replay_as_a_graph_by_default(commreplay, reported, on_mocks, flags, as_graph):
    commreplay.run("convert", reported("cuda-graph"), "-o", "job.workload")
    result = commreplay.replay("job.workload", "--backend", "nccl", *flags, env=on_mocks)
    assert result["settings"]["cuda_graph"] is as_graph
    assert ("gaps_in_graph" in note_codes(result)) is as_graph


def test_they_replay_on_mpi(commreplay, reported):
    assert commreplay.replay(reported("cuda-graph"))["settings"]["cuda_graph"] is False


@pytest.mark.parametrize("marked", [True, False])
def test_kernels_are_paired_with_the_capture_pass(commreplay, tmp_path, marked):
    def job(profile):
        nodes = chain("all_reduce", "all_gather")
        profile.all_reduce(50)
        capture(profile, nodes, marked)
        for _ in range(3):
            launch_graph(profile, nodes)

    folder = write_job(tmp_path / "job", job)
    inspection = commreplay.json("inspect", folder)
    assert totals_of(inspection) == {"all_reduce": (4, 4096 + 12000), "all_gather": (3, 12000)}
    assert inspection["recorded"]["transfer_us"] == 650
    assert inspection["not_replayed"] is None
    assert commreplay.replay(folder)["summary"]["matched_ops"] == 7


def test_the_step_that_captures_is_none_of_the_jobs(commreplay, tmp_path):
    def job(profile):
        with profile.inside("ProfilerStep#0", "user_annotation"):
            profile.operator(50_000)
            capture(profile, chain("all_reduce"))
        for step in (1, 2):
            with profile.inside(f"ProfilerStep#{step}", "user_annotation"):
                launch_graph(profile, chain("all_reduce"))
                profile.synchronise()

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert inspection["steps"] == 2
    assert inspection["recorded"]["step_us"] == pytest.approx(415, abs=5)


def two_graphs(first, second, launched, numbered):
    def job(profile):
        capture(profile, first)
        capture(profile, second)
        for index in launched:
            launch_graph(profile, (first, second)[index], graph=2 + 3 * index if numbered else None)

    return job


SMALL, LARGE = chain("all_reduce", elements=10), chain("all_reduce", elements=1000)


@pytest.mark.parametrize(
    ("job", "totals"),
    [
        (two_graphs(SMALL, LARGE, [1, 0, 0], True), {"all_reduce": (3, 4080)}),
        (two_graphs(chain("all_gather"), LARGE, [0], False), {"all_gather": (1, 4000)}),
        (two_graphs(SMALL, SMALL, [1], False), {"all_reduce": (1, 40)}),
        # Nothing shows which of the two ran.
        (two_graphs(SMALL, LARGE, [0], True), {}),
        (two_graphs(SMALL, LARGE, [0, 1], False), {}),
    ],
)
def test_of_several_passes_only_a_sure_one_is_used(commreplay, tmp_path, job, totals):
    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert totals_of(inspection) == totals
    assert (inspection["not_replayed"] is None) == bool(totals)


def test_a_receive_has_its_size_in_its_output(commreplay, tmp_path):
    def job(profile):
        facts = record_args(*(("send", 9, 0), ("recv", 0, 9))[profile.rank])
        args = {key: str(value) for key, value in (facts | {"Rank": 1 - profile.rank}).items()}
        ids = profile.runtime("cudaGraphLaunch")
        profile.event("kernel", "ncclDevKernel_SendRecv", 10, 90, stream=STREAM, **ids, **args)

    assert commreplay.replay(write_job(tmp_path / "job", job))["summary"]["matched_ops"] == 1


def server_all_reduce(profile, kernel=None, shapes=True):
    args = {"Input type": ["float", ""], "Input Dims": [[64], []]} if shapes else {}
    with profile.inside("vllm::all_reduce", **args):
        if kernel:
            profile.launch(50, kernel)


@pytest.mark.parametrize(
    ("kernel", "shapes"), [("ncclDevKernel_AllReduce", False), ("vllm::cross_device_reduce", True)]
)
def test_calls_that_ran_are_no_capture_pass(commreplay, tmp_path, kernel, shapes):
    def job(profile):
        server_all_reduce(profile, kernel, shapes)
        launch_graph(profile, chain("all_reduce"))

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert totals_of(inspection) == {}
    assert inspection["not_replayed"]["calls"] == 2


@pytest.mark.parametrize(("kind", "is_paired"), [("all_reduce", True), ("all_gather", False)])
def test_a_pass_that_is_not_marked_needs_the_kernels_names(commreplay, tmp_path, kind, is_paired):
    def job(profile):
        capture(profile, chain("all_reduce"), marked=False)
        launch_graph(profile, chain(kind))

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert ("capture_pass_assumed" in note_codes(inspection)) is is_paired
    assert (inspection["not_replayed"] is None) is is_paired


def test_a_servers_pass_may_have_custom_all_reduces(commreplay, tmp_path):
    def job(profile):
        profile.runtime("cudaStreamBeginCapture")
        server_all_reduce(profile)
        with profile.inside("record_param_comms", **record_args("all_gather", 1000, 2000)):
            pass
        profile.runtime("cudaStreamEndCapture")
        profile.host += 2
        launch_graph(profile, chain("all_gather"))
        profile.events[-2]["name"] = "vllm::cross_device_reduce_1stage"

    inspection = commreplay.json("inspect", write_job(tmp_path / "job", job))
    assert totals_of(inspection) == {"all_gather": (1, 4000)}
    assert inspection["not_replayed"]["calls"] == 1


def test_a_graph_that_ran_before_the_pass_is_another(commreplay, tmp_path):
    def job(profile):
        launch_graph(profile, SMALL, graph=2)
        capture(profile, LARGE)
        launch_graph(profile, SMALL, graph=2)

    assert totals_of(commreplay.json("inspect", write_job(tmp_path / "job", job))) == {}


def test_annotations_show_uneven_shares_and_the_root_of_a_gather(commreplay, tmp_path):
    def job(profile):
        ids = profile.runtime("cudaGraphLaunch") | {"stream": STREAM}
        calls = [
            ("all_gather", 10 * (profile.rank + 1), 60),
            ("gather", 5, 15 * (profile.rank == 2)),
        ]
        for number, call in enumerate(calls):
            facts = record_args(*call, size=3) | {"Seq": number, "Rank": profile.rank}
            args = {key: str(value) for key, value in facts.items()}
            profile.event("kernel", "ncclDevKernel_Generic", 10 + 100 * number, 90, **ids, **args)

    result = commreplay.replay(write_job(tmp_path / "job", job, range(3), 3))
    assert result["summary"]["matched_ops"] == 2
    assert "root_assumed" not in note_codes(result)


def test_kernels_without_either_are_counted(commreplay, tmp_path):
    folder = write_job(tmp_path / "job", lambda p: launch_graph(p, chain(*["all_reduce"] * 3)))
    assert commreplay.json("inspect", folder)["not_replayed"]["calls"] == 3
    assert "CUDA graphs" in commreplay.refusal("check", folder)


def random_graph(seed):
    """Each call runs on another stream. The compute waits for it, or only the graph's end does."""
    dice, nodes = random.Random(seed), [Node(STREAM, 200)]
    for _ in range(6):
        before = len(nodes) - 1
        stream = dice.choice([STREAM, 21, 22])
        nodes.append(Node(stream, dice.uniform(300, 900), (before,), "all_reduce"))
        if stream != STREAM:
            nodes.append(Node(STREAM, dice.uniform(50, 250)))
        nodes.append(Node(STREAM, dice.uniform(200, 800), (before + 1,)))
    return [*nodes, Node(23, 500, (len(nodes) - 1,), "all_reduce"), Node(STREAM, 900)]


@pytest.mark.parametrize("seed", range(6))
def test_a_prediction_follows_the_edges_between_streams(commreplay, tmp_path, seed):
    def job(scale):
        def run(profile):
            for _ in range(2):
                profile.kernel(400, 20)
                launch_graph(profile, random_graph(seed), True, scale=scale, lanes=seed % 2)
            profile.kernel(400, 20)
            profile.synchronise()

        return write_job(tmp_path / f"job-{scale}", run)

    recorded = job(1)
    for scale in (0.25, 4):
        truth = commreplay.json("inspect", job(scale))["recorded"]["step_us"]
        options = ("--transfer-scale", scale, "--overwrite", "-o", "out")
        summary = commreplay.json("predict", recorded, *options)["summary"]
        assert summary["predicted"]["step_us"] == pytest.approx(truth, rel=0.01)


def test_a_call_that_nothing_is_seen_to_wait_for_is_a_warning(commreplay, tmp_path):
    nodes = [Node(STREAM, 100), Node(21, 300, (0,), "all_reduce"), Node(STREAM, 900)]
    nodes.append(Node(STREAM, 900, (1,)))
    folder = write_job(tmp_path / "job", lambda p: launch_graph(p, nodes, annotated=True))
    assert "stream_waits_unknown" in note_codes(commreplay.json("check", folder))
