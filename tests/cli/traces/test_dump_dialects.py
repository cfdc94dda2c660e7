"""Dumps that PyTorch's operator hook and torchcomms write, and sizes that few members record."""

import pytest
from dumps import Dump, write_dumps
from profiles import write_job

RANKS = 3


def totals(document, rank):
    ops = document["ranks"][rank]["ops"]
    return {kind: (op["count"], op["in_bytes"]) for kind, op in ops.items()}


def codes(document):
    return {note["code"] for note in document["notes"]}


def every_call(dump):
    """In the layouts of PyTorch 2.16's hook. Rank 1 gathers, and rank 2 scatters."""
    rank, uneven = dump.rank, [10, 0, 30]
    dump.call("split", [], [])
    dump.call("allreduce_coalesced", [1, 2], [1, 2])
    dump.call("broadcast", [5], [5], dtype="Float4_e2m1fn_x2")
    dump.call("all_gather", [4], [4] * RANKS)
    dump.call("all_gather", [uneven[rank]], uneven)
    dump.call("_all_gather_base", [4], [4 * RANKS])
    dump.call("all_gather_into_tensor_coalesced", [1, 2], [RANKS, 2 * RANKS])
    dump.call("allgather_coalesced", [1, 2], [1, 2] * RANKS)
    dump.call("reduce_scatter", uneven, [uneven[rank]])
    dump.call("_reduce_scatter_base", [3 * RANKS], [3])
    dump.call("reduce_scatter_tensor_coalesced", [RANKS, 2 * RANKS], [1, 2])
    dump.call("all_to_all", [1, 2, 3], [rank + 1] * RANKS)
    dump.call("all_to_all_single", [6], [6])
    dump.call("gather", [7], [7] * RANKS if rank == 1 else [])
    dump.call("gather", [11], [11 * RANKS if rank == 1 else 0])
    dump.call("scatter", [9] * RANKS if rank == 2 else [], [9])
    # A batch, which nothing marks as one.
    dump.send((rank + 1) % RANKS)
    dump.recv((rank - 1) % RANKS)
    # Work that cannot report its end is only retired.
    dump.call("barrier", [], [], state="scheduled")


@pytest.mark.parametrize("back_end", ["nccl2", "nccl-lazy", "gloo"])
def test_every_call_of_the_hook(commreplay, tmp_path, back_end):
    job = write_dumps(tmp_path / "job", every_call, RANKS, back_end=back_end)
    document = commreplay.json("inspect", job)
    for rank in range(RANKS):
        assert totals(document, rank) == {
            "all_reduce": (1, 4 * 3),
            "broadcast": (1, 5),
            "all_gather": (5, 4 * (4 + [10, 0, 30][rank] + 4 + 3 + 3)),
            "reduce_scatter": (3, 4 * (40 + 9 + 9)),
            "all_to_all": (2, 4 * 12),
            "gather": (2, 4 * 18),
            "scatter": (1, 4 * 27 if rank == 2 else 0),
            "send": (1, 16),
            "recv": (1, 0),
            "barrier": (1, 0),
        }
    assert "unknown_calls" not in codes(document)
    assert commreplay.replay(job)["summary"]["matched_ops"] == 16 + RANKS


def test_the_group_of_a_lazy_pair_is_its_parent(commreplay, tmp_path):
    def program(dump):
        dump.call()
        pair = {"process_group": ["0/p2p-1-2-0", ""], "pg_id": 7}
        if dump.rank == 1:
            dump.entry("recv 0<-1", [], [4], **pair)
        elif dump.rank == 2:
            dump.entry("send 1->0", [4], [], **pair)

    job = write_dumps(tmp_path / "job", program, RANKS, back_end="nccl-lazy")
    assert [group["ranks"] for group in commreplay.json("inspect", job)["groups"]] == [[0, 1, 2]]
    assert commreplay.json("check", job)["matched_ops"] == 2


class TorchcommsDump(Dump):
    def description(self, group):
        return self.back_end

    def entry(self, *args, **fields):
        issued = {"state": "scheduled", "duration_ms": 0.01, "p2p_seq_id": 0}
        super().entry(*args, **fields, **issued, collective_seq_id=self.next_record)


@pytest.mark.parametrize("first_record", [0, 5000])
def test_torchcomms_numbers_the_calls_of_all_groups_together(commreplay, tmp_path, first_record):
    def program(dump):
        rank, uneven = dump.rank, [1, 2, 3]
        dump.next_record = first_record
        for _ in range(2):
            if rank > 0:
                dump.call("all_gather_single", [4], [8], "pair")
                dump.entry(*(("send", [5], [5]) if rank == 1 else ("recv", [], [5])), "pair")
            dump.call("all_gather_v", [uneven[rank]], uneven)
            dump.call("reduce_scatter_v", uneven, [uneven[rank]])
            dump.call("all_to_all_v_single", [6], [6])
            dump.call("scatter", [9] * RANKS if rank == 1 else [], [9])
            dump.call("batch_op_issue", [], [])

    job = write_dumps(tmp_path / "job", program, RANKS, {"pair": [1, 2]}, dump_type=TorchcommsDump)
    document = commreplay.replay(job)
    assert document["summary"]["matched_ops"] == 12
    assert document["summary"]["recorded"] is None
    assert "coalesced_members_missing" in codes(document)
    assert "unknown_calls" not in codes(document)


def test_an_unknown_layout_is_not_called_damage(commreplay, tmp_path):
    job = write_dumps(tmp_path / "job", lambda dump: dump.call("all_reduce", [], []), 2)
    message = commreplay.refusal("check", job)
    assert "layout" in message
    assert "damaged" not in message


def uneven_call(name, leg, shares):
    """As the older NCCL back end profiles it: with the rank's own share times the group's size."""

    def program(profile):
        own = shares[profile.rank]
        sizes = (own, own * RANKS) if name == "all_gather" else (own * RANKS, own)
        call = {"Collective name": name, "dtype": "Float", "Process Group Name": "0"}
        call |= {"In msg nelems": sizes[0], "Out msg nelems": sizes[1], "Group size": RANKS}
        profile.event("cpu_op", "record_param_comms", 0, 50, **call)
        for index, annotation in enumerate([leg] * RANKS + ["coalesced"] if leg else [name]):
            profile.event("user_annotation", f"nccl:{annotation}", 5 + 10 * index, 5)
        profile.host = 40
        profile.launch(100, "ncclDevKernel_Broadcast")

    return program


@pytest.mark.parametrize(
    ("name", "leg", "inputs"),
    [
        ("all_gather", "_broadcast_oop", [100, 300, 20]),
        ("reduce_scatter", "_reduce_oop", [420] * 3),
    ],
)
def test_uneven_shares_follow_from_the_members(commreplay, tmp_path, name, leg, inputs):
    program = uneven_call(name, leg, [100, 300, 20])
    job = write_job(tmp_path / "job", program, range(RANKS), RANKS)
    document = commreplay.json("inspect", job)
    assert [rank["ops"][name]["in_elements"] for rank in document["ranks"]] == inputs
    assert "shares_from_members" in codes(commreplay.replay(job))
    part = write_job(tmp_path / "part", program, (0, 1), RANKS)
    assert "splits_estimated" in codes(commreplay.json("check", part))


def test_even_calls_of_different_sizes_still_disagree(commreplay, tmp_path):
    job = write_job(tmp_path / "job", uneven_call("all_gather", None, [1, 3, 2]), range(3), RANKS)
    assert "disagree on the size" in commreplay.refusal("check", job)


def test_real_objects_that_gloo_scattered(commreplay, root):
    job = root / "tests/fixtures/scatter-objects"
    document = commreplay.json("inspect", job)
    assert "size_from_root" in codes(document)
    assert [totals(document, rank)["scatter"] for rank in range(RANKS)] == [
        (6, 3 * RANKS * (8 + 115)),
        (6, 0),
        (6, 0),
    ]
    commreplay.replay(job)


def test_real_dumps_of_pytorch_2_16(commreplay, root):
    job = root / "tests/fixtures/dumps-of-pytorch-2.16/finished"
    document = commreplay.json("inspect", job)
    for rank in range(RANKS):
        found = totals(document, rank)
        assert found["reduce_scatter"] == (1, 4 * 2 * RANKS)
        assert found["scatter"] == (1, 4 * 9 * RANKS if rank == 2 else 0)
        assert found["send"] == (1, 40)
    commreplay.replay(job)


def test_a_dump_of_the_unused_recorder_says_what_it_is(commreplay, tmp_path):
    empty = '{"nccl_comm_state":{},"pg_config":{},"pg_status":{},"version":"2.10"}'
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps" / "rank-0.json").write_text(empty)
    assert "_dump_nccl_trace()" in commreplay.refusal("check", "dumps")
