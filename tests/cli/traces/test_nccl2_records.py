"""The records of PyTorch's second NCCL back end, and of torchcomms."""

import tarfile

import pytest
from profiles import note_codes, record_args, totals_of, write_job

MATCHED_CALLS = {
    "nccl2-alltoall": 2,
    "nccl2-batch-capture": 4,
    "nccl2-batch-subgroup": 6,
    "nccl2-coalesced": 4,
    "nccl2-finished-wait": 2,
    "nccl2-lazy-pairs": 8,
    "nccl2-single-messages": 4,
    "nccl2-uneven-allgather": 2,
    "fp4": 2,
    "torchcomms": 4,
}


@pytest.mark.parametrize(("name", "calls"), MATCHED_CALLS.items())
def test_a_healthy_job_replays(commreplay, reported, name, calls):
    result = commreplay.replay(reported(name))
    assert result["summary"]["matched_ops"] == calls
    assert result["not_replayed"] is None


@pytest.mark.parametrize(
    ("name", "rank", "totals"),
    [
        ("nccl2-alltoall", 1, {"all_to_all": (2, 2 * 1024)}),
        ("nccl2-coalesced", 0, {"all_reduce": (2, 4800), "all_gather": (2, 4800)}),
        ("nccl2-uneven-allgather", 2, {"all_gather": (2, 2 * 4 * 30)}),
        ("fp4", 0, {"all_gather": (2, 2 * 64)}),
        (
            "torchcomms",
            0,
            {"all_gather": (1, 2048)}
            | dict.fromkeys(("all_reduce", "reduce_scatter", "all_to_all"), (1, 4096)),
        ),
    ],
)
def test_sizes(commreplay, reported, name, rank, totals):
    inspection = commreplay.json("inspect", reported(name))
    assert totals_of(inspection, rank) == totals
    assert "splits_estimated" not in note_codes(inspection)


@pytest.mark.parametrize(
    ("name", "step_us"), [("nccl2-finished-wait", 6520), ("nccl2-single-messages", 9020)]
)
def test_each_wait_holds_back_what_it_did(commreplay, reported, name, step_us):
    summary = commreplay.json("predict", reported(name), "--transfer-scale", 4)["summary"]
    assert summary["predicted"]["step_us"] == pytest.approx(step_us, rel=0.005)


def test_without_its_mark_a_finished_wait_is_in_doubt(commreplay, reported, tmp_path):
    with tarfile.open(reported("nccl2-finished-wait")) as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    profiles = list(tmp_path.glob("*.json"))
    assert "stream_waits_unknown" not in note_codes(commreplay.json("check", *profiles))
    for profile in profiles:
        profile.write_text(profile.read_text().replace("## comm:", "other"))
    assert "stream_waits_unknown" in note_codes(commreplay.json("check", *profiles))


def test_a_lazy_pair_belongs_to_its_parent(commreplay, reported):
    groups = commreplay.json("inspect", reported("nccl2-lazy-pairs"))["groups"]
    assert [(group["name"], group["ranks"]) for group in groups] == [("0", [0, 1, 2, 3])]


def listed(sizes):
    """PyTorch shortens a list of over 30."""
    return str(sizes) if len(sizes) <= 30 else f"{str(sizes[:29])[:-1]}, ..., {sizes[-1]}]"


def record(profile, name, inputs, outputs, dtype="Float"):
    args = record_args(name, sum(inputs), sum(outputs), profile.world_size, dtype=dtype)
    args |= {"In split size": listed(inputs), "Out split size": listed(outputs)}
    with profile.inside("record_param_comms", **args, Rank=profile.rank):
        profile.launch(100, "ncclDevKernel_Generic")
        profile.host += 2


def batch(profile, messages, dtype="Float", shapes=True):
    """Each message is its operator, its peer and its size."""
    for name, peer, size in messages:
        args = {
            "Input type": ["TensorList", "", "Scalar", "Scalar"],
            "Input Dims": [[[size]], [], [], []],
            "Concrete Inputs": ["", "", str(peer), "0"],
        }
        with profile.inside(f"c10d::{name}", **args if shapes else {}):
            pass
    sizes = [[size for name, _, size in messages if name == side] for side in ("send", "recv_")]
    record(profile, "batch_op_issue", *sizes, dtype)


def ring(profile, count=1, **options):
    after, before = ((profile.rank + step) % profile.world_size for step in (1, -1))
    pairs = [[("recv_", before, 10 + i), ("send", after, 10 + i)] for i in range(count)]
    batch(profile, sum(pairs, []), **options)


def test_a_batch_too_long_for_its_record_takes_sizes_from_its_operators(commreplay, tmp_path):
    job = write_job(tmp_path / "job", lambda p: ring(p, 40), range(3), 3)
    expected = {"send": (40, 4 * sum(range(10, 50))), "recv": (40, 0)}
    assert totals_of(commreplay.json("inspect", job)) == expected
    assert commreplay.json("check", job)["matched_ops"] == 1


def test_a_batch_without_shapes_has_peers_only_in_a_pair(commreplay, tmp_path):
    pair = write_job(tmp_path / "pair", lambda p: ring(p, shapes=False))
    assert commreplay.json("check", pair)["matched_ops"] == 1
    three = write_job(tmp_path / "three", lambda p: ring(p, shapes=False), range(3), 3)
    assert "record_shapes=True" in commreplay.refusal("check", three)


def test_a_receive_in_a_batch_has_the_type_of_its_send(commreplay, tmp_path):
    def exchange(profile):
        peer = 1 - profile.rank
        batch(profile, [("send", peer, 8), ("recv_", peer, 8)], ("BFloat16", "Long")[profile.rank])

    job = write_job(tmp_path / "job", exchange)
    assert commreplay.replay(job)["summary"]["matched_ops"] == 1
    assert totals_of(commreplay.json("inspect", job), 1)["send"] == (1, 64)


def test_splits_that_a_profile_leaves_out_are_not_taken_for_even(commreplay, tmp_path):
    def exchange(profile):
        sent, received = ((30, 10), (10, 30))[profile.rank]
        args = {
            "Input type": ["float", "float", "", "ScalarList", "ScalarList"],
            "Input Dims": [[received], [sent], [], [], []],
            "Concrete Inputs": ["", "", "", "[]", "[]"],
        }
        with profile.inside("c10d::alltoall_base_", **args):
            record(profile, "all_to_all_v_single", [sent], [received])

    job = write_job(tmp_path / "job", exchange)
    assert "splits_estimated" in note_codes(commreplay.replay(job))


def test_a_record_that_makes_no_sense_is_not_called_damaged(commreplay, tmp_path):
    job = write_job(tmp_path / "job", lambda p: record(p, "all_to_all", [1, 2, 3], [1, 2, 3]))
    message = commreplay.refusal("check", job)
    assert "layout" in message
    assert "damaged" not in message


def test_shapes_are_not_advised_to_a_profile_that_has_them(commreplay, tmp_path):
    def unknown_type(profile):
        with profile.inside("c10d::allreduce_", **{"Input type": ["TensorList"]}):
            record(profile, "all_reduce", [8], [8], dtype="Float3")

    message = commreplay.refusal("check", write_job(tmp_path / "job", unknown_type))
    assert "no size" in message
    assert "record_shapes" not in message
