"""Who is slow: from a job's own groups, and from doctor's pairs."""

import random

import pytest
from hosts import TC, make_hosts  # noqa: F401
from mesh_jobs import training


def slow_parts(commreplay, job, folder):
    like = commreplay.json("inspect", job.write(folder))["analysis"]["recorded"]["like_groups"]
    return [(part["what"], part["hosts"], part["ranks"]) for part in like["slow"]]


def slowed(usual, is_slow, noise=0.05):
    dice = random.Random(0)
    return lambda members: usual * dice.uniform(1, 1 + noise) / (0.7 if is_slow(members) else 1)


def having(*ranks):
    return lambda members: not set(ranks).isdisjoint(members)


NONE = having()


# Four hosts of two ranks. The inner groups lie on one host, or cross two.
@pytest.mark.parametrize(
    ("inner", "slow_inner", "slow_outer", "named"),
    [
        (2, NONE, NONE, []),
        (2, having(4, 5), NONE, [("host", ["node2"], [4, 5])]),
        (4, having(5), having(5), [("rank", ["node2"], [5])]),
        (4, having(4, 5), having(4, 5), [("host", ["node2"], [4, 5])]),
        (2, having(0, 6), NONE, [("host", ["node0"], [0, 1]), ("host", ["node3"], [6, 7])]),
        # One ring is slow, and any of its adapters may be the cause.
        (2, NONE, having(3), [("undecided", [f"node{n}" for n in range(4)], [1, 3, 5, 7])]),
        # Every ring crosses the slow host.
        (2, NONE, having(2, 3), []),
    ],
)
def test_what_the_slow_groups_share(commreplay, tmp_path, inner, slow_inner, slow_outer, named):
    times = {"tensor": slowed(1000, slow_inner), "data": slowed(3000, slow_outer)}
    job = training(inner=inner, outer=8 // inner, per_host=2, **times)
    assert slow_parts(commreplay, job, tmp_path / "traces") == named


def test_a_host_is_named_though_a_rank_is_missing(commreplay, tmp_path):
    job = training(outer=4, per_host=2, tensor=slowed(1000, having(4)))
    document = commreplay.json("inspect", job.write(tmp_path / "traces", range(7)))
    (part,) = document["analysis"]["recorded"]["like_groups"]["slow"]
    assert (part["what"], part["hosts"]) == ("host", ["node2"])


def test_a_rank_without_a_host_hides_no_slow_group(commreplay, tmp_path):
    traces = training(outer=4, per_host=2, tensor=slowed(1000, having(4))).write(tmp_path / "t")
    path = traces / "rank-5.json"
    path.write_text(path.read_text().replace("host_name", "other"))
    (part,) = commreplay.json("inspect", traces)["analysis"]["recorded"]["like_groups"]["slow"]
    assert part["ranks"] == [4, 5]


def test_a_slow_link(commreplay, tmp_path):
    job = training(inner=4, outer=2, per_host=1, data=slowed(3000, having(1)))
    assert slow_parts(commreplay, job, tmp_path / "traces") == [
        ("link", ["node1", "node5"], [1, 5])
    ]
    assert "The link between node1 and node5" in commreplay.run("inspect", "traces").stdout


def test_a_little_slowness_elsewhere_does_not_blur_a_very_slow_link(commreplay, tmp_path):
    job = training(
        per_host=1,
        tensor=lambda members: 5000 if members == [0, 1] else 1000,
        data=lambda members: 3000 * 1.18 if 0 in members else 3000,
    )
    assert slow_parts(commreplay, job, tmp_path / "traces") == [
        ("link", ["node0", "node1"], [0, 1])
    ]


def test_noise_and_late_ranks_name_nobody(commreplay, tmp_path):
    times = {"tensor": slowed(1000, NONE, noise=1), "data": slowed(3000, NONE, noise=1)}
    job = training(compute=lambda rank: 10_000 * (1 + (rank == 3)), outer=8, per_host=2, **times)
    assert slow_parts(commreplay, job, tmp_path / "traces") == []


# Times are set by the shaper, and a fifth of the speed leaves room for any load on the machine.
@pytest.mark.skipif(TC is None, reason="needs tc, from iproute2")
@pytest.mark.parametrize("slow", [["node2"], ["node0", "node3"]])
def test_doctor_names_a_host_or_a_link(commreplay, make_hosts, slow):  # noqa: F811
    hosts = make_hosts(4)
    hosts.shape(lambda *ends: 120 if set(slow) <= set(ends) else 600)
    is_link = len(slow) == 2
    way = ("--launcher", hosts.launcher()) if is_link else ()
    before = () if is_link else hosts.around()
    document = commreplay.json("doctor", "--backend", "mpi", *way, before=before, exit=1)
    assert (document["pairs"]["rounds"], document["pairs"]["compared"]) == (3, 6)
    first = document["pairs"]["slow"][0]
    assert (first["what"], first["hosts"]) == ("link" if is_link else "host", slow)
    assert ("links", "problem") in {
        (each["topic"], each["status"]) for each in document["findings"]
    }


def test_doctor_runs_its_pairs_on_the_gpus(commreplay, make_hosts, on_mocks, tmp_path):  # noqa: F811
    hosts = make_hosts(3)
    env = on_mocks | {"MOCK_NCCL_SOCKET_FOLDER": str(hosts.folder)}
    pairs = commreplay.json("doctor", before=hosts.around(), env=env, exit=(0, 1))["pairs"]
    assert (pairs["library"], pairs["compared"], pairs["slow"]) == ("NCCL", 3, [])
