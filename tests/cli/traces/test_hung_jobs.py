"""Flight recorder dumps with unfinished calls, and the ranks that they blame."""

import pytest
from dumps import write_dumps

BACK_ENDS = ["nccl", "nccl2", "gloo"]


@pytest.fixture
def hung(commreplay, tmp_path):
    """Dumps a job that starts with a barrier, and gives the message that refuses it."""

    def refusal(program, size, *args, **options):
        def after_barrier(dump):
            dump.call("barrier", [], [])
            program(dump)

        folder = write_dumps(tmp_path / "job", after_barrier, size, *args, **options)
        message = commreplay.refusal("check", folder)
        assert commreplay.json("inspect", folder)["problem"] in message
        return message

    return refusal


def codes(document):
    return {note["code"] for note in document["notes"]}


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_waits_are_followed_across_groups_and_messages(hung, back_end):
    def program(dump):
        if dump.rank == 0:
            dump.call(group="a", done=False)
        elif dump.rank == 1:
            dump.recv(2, done=False)
        elif dump.rank == 2:
            dump.call(group="b", done=False)

    message = hung(program, 4, {"a": [0, 1], "b": [2, 3]}, back_end)
    assert "Rank 3 never arrived" in message
    assert message.count("never arrived") == 1
    assert "rank 0 waits in all_reduce of 8 float32 on group a" in message
    assert "for rank 1, which waits in recv" in message


def test_a_call_that_all_have_issued_waits_for_a_rank_with_an_older_one(hung):
    def program(dump):
        if dump.rank == 1:
            dump.call(group="b", done=False)
        if dump.rank < 2:
            dump.call(group="a", done=False)

    message = hung(program, 3, {"a": [0, 1], "b": [1, 2]})
    assert "Rank 2 never arrived" in message
    assert "no rank is seen to be late" not in message


def test_a_receive_that_was_posted_early_hides_no_cause(hung):
    def program(dump):
        if dump.rank == 0:
            dump.call(group="a", done=False)
        elif dump.rank == 1:
            dump.recv(0, done=False)
            dump.call(group="b", done=False)

    message = hung(program, 3, {"a": [0, 1], "b": [1, 2]})
    assert "Rank 2 never arrived" in message
    assert "each other" not in message


@pytest.mark.parametrize("only_unfinished", [False, True])
def test_a_rank_with_older_unfinished_calls_is_behind(hung, only_unfinished):
    def program(dump):
        dump.call(done=dump.rank != 1)
        dump.call(done=False)
        if only_unfinished:
            dump.keep_unfinished()

    message = hung(program, 3)
    assert "Rank 1 is behind the others" in message
    assert "seq 2, which rank 0 has finished" in message
    assert ("--salvage" in message) != only_unfinished


@pytest.mark.parametrize("late", [None, 1])
def test_a_member_without_a_dump_is_named(hung, late):
    message = hung(lambda dump: dump.rank == late or dump.call(done=False), 4, without=[2])
    assert "no dump of rank 2," in message
    assert ("Rank 1 never arrived" in message) == (late == 1)


def test_a_rank_without_a_dump_that_nobody_needs_is_not_named(hung):
    def program(dump):
        if dump.rank == 0:
            dump.call(group="a", done=False)

    assert "no dump" not in hung(program, 3, {"a": [0, 1]}, without=[2])


def test_only_the_ranks_of_a_cycle_are_named(hung):
    def program(dump):
        dump.call(group="abcd"[dump.rank], done=False)

    message = hung(program, 4, {"a": [0, 1], "b": [1, 2], "c": [2, 3], "d": [1, 3]})
    assert "Ranks 1-3 wait for each other" in message


@pytest.mark.parametrize(("back_end", "is_cycle"), [("nccl", True), ("nccl2", False)])
def test_crossed_sends_are_a_cycle_only_if_they_are_no_batch(hung, back_end, is_cycle):
    def program(dump):
        dump.send(1 - dump.rank, done=False)
        dump.recv(1 - dump.rank, done=False)

    assert ("wait for each other" in hung(program, 2, back_end=back_end)) == is_cycle


def test_members_that_hang_in_different_calls_disagree(hung):
    message = hung(lambda dump: dump.call(inputs=[8 + dump.rank], done=False), 2)
    assert "disagree on the size" in message


def test_a_batch_that_the_host_never_ended_is_unfinished(hung):
    def program(dump):
        if dump.rank == 0:
            dump.send(1, done=False)
            dump.recv(1, joins_batch=True, done=False)

    assert "Rank 1 never arrived" in hung(program, 2)


def test_a_batch_that_only_seems_finished_passes_the_blame_on(hung):
    def program(dump):
        if dump.rank == 0:
            dump.call(group="a", done=False)
        elif dump.rank == 1:
            dump.recv(2)

    assert "Rank 2 never arrived" in hung(program, 3, {"a": [0, 1]}, "nccl2")


@pytest.mark.parametrize(("finished", "cause"), [(2, "Rank 1 never"), (1, "Ranks 1-2 never")])
def test_the_status_shows_that_a_batch_of_one_has_finished(hung, finished, cause):
    def program(dump):
        if dump.rank == 0:
            dump.send(1, "a", done=False)
            dump.recv(1, "a", joins_batch=True, done=False)
            dump.entry("coalesced", [], [], "a")
            dump.send(2, "a", done=False)
            dump.entry("coalesced", [], [], "a")
            dump.call(group="b", done=False)
            status = {"last_enqueued_collective": "2", "last_completed_collective": str(finished)}
            dump.status = {"1": status}
        dump.keep_unfinished()

    assert cause in hung(program, 3, {"a": [0, 1, 2], "b": [0, 1]})


def test_a_hang_in_a_call_that_is_not_replayed_is_not_ok(commreplay, tmp_path):
    def program(dump):
        dump.call()
        dump.call("all_shuffle", done=False)

    job = write_dumps(tmp_path / "job", program, 2, back_end="nccl2")
    assert "hung" in commreplay.refusal("check", job)


@pytest.fixture
def stopped(tmp_path):
    """Rank 1 has not finished a broadcast. All have finished two other calls, and a message."""

    def program(dump):
        dump.call()
        dump.call("broadcast", group="a", done=dump.rank != 1)
        dump.call()
        for done in (True, False):
            if dump.rank < 2:
                (dump.recv if dump.rank else dump.send)(1 - dump.rank, done=done)
        dump.call("reduce", done=False)

    return write_dumps(tmp_path / "job", program, 3, {"a": [0, 1, 2]})


def test_no_command_passes_a_hung_job(commreplay, stopped):
    for command in (["check"], ["check", "--kinds", "all_reduce"], ["replay"]):
        assert "--salvage" in commreplay.refusal(*command, stopped)
    for flags in ([], ["--salvage"]):
        assert "commreplay replay" not in commreplay.run("inspect", stopped, *flags).stdout
    assert "OK" not in commreplay.run("check", stopped, "--salvage").stdout
    commreplay.run("convert", stopped, "-o", "job.workload")
    assert "hung" in commreplay.refusal("check", "job.workload")


def test_the_finished_part_replays_with_a_warning(commreplay, stopped):
    document = commreplay.replay(stopped, "--salvage")
    assert document["summary"]["matched_ops"] == 3
    assert "job_hung" in codes(document)


@pytest.mark.parametrize(
    ("folder", "cause", "sequence"),
    [("hung-16", "are behind", 44791), ("flight-recorder-16", "never arrived", 45265)],
)
def test_real_hangs_of_megatron(commreplay, corpus, folder, cause, sequence):
    message = commreplay.refusal("check", corpus / "public" / folder)
    assert f"Ranks 9, 14 {cause}" in message
    assert f"group 72 (ranks 8-15), seq {sequence}" in message
    assert "each other" not in message


def test_a_real_hang_on_pytorch_2_16(commreplay, root):
    message = commreplay.refusal("check", root / "tests/fixtures/dumps-of-pytorch-2.16/hung")
    assert "Rank 2 never arrived" in message
    assert "rank 0 waits in recv of 3 float32 from rank 1" in message


def test_a_message_that_may_share_a_stuck_batch_is_no_second_cause(hung):
    def program(dump):
        if dump.rank == 0:
            dump.recv(2, done=False)
            dump.send(1, done=False)
        elif dump.rank == 1:
            dump.recv(0, done=False)

    message = hung(program, 3, back_end="nccl2")
    assert "Rank 2 never arrived" in message
    assert "no rank is seen to be late" not in message


def refusal_of_renamed_dumps(commreplay, folder, names):
    """Rank 1 of 4 wrote no dump, and the others wait for it."""

    def program(dump):
        dump.call()
        dump.call(done=False)

    write_dumps(folder, program, 4, without=[1])
    for rank, name in zip((0, 2, 3), names, strict=True):
        (folder / f"trace_rank_{rank}").rename(folder / name)
    return commreplay.refusal("check", folder)


@pytest.mark.parametrize("name", ["nccl_dump{}", "nccl_dump{}.json", "resnet18-1-dump{}"])
def test_a_rank_may_be_glued_to_the_prefix_of_a_dump(commreplay, tmp_path, name):
    message = refusal_of_renamed_dumps(commreplay, tmp_path / "job", map(name.format, (0, 2, 3)))
    assert "no dump of rank 1" in message
    assert "numbered in order" not in message


def test_ranks_that_were_dealt_out_are_blamed_with_a_caveat(commreplay, tmp_path):
    assert "numbered in order" in refusal_of_renamed_dumps(commreplay, tmp_path / "job", "abc")
