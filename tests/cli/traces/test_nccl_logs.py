"""NCCL logs as people have them: excerpts, containers, RCCL and Ray."""

import pytest
from running_jobs import MPIRUN

REPEATED = "\x1b[32m [repeated 11x across cluster]\x1b[0m"


class Process:
    """Makes the lines of one rank."""

    def __init__(self, rank, size=2, prefix=None, heap=None):
        self.rank, self.size = rank, size
        self.prefix = prefix or f"n0:{100 + rank}:{100 + rank} [{rank}]"
        self.heap = heap or 0x550000000000 + (rank << 32)

    def line(self, message):
        return f"{self.prefix} NCCL INFO {message}"

    def init(self, comm=0, rank=None, size=None, identity="commId 0xfeed"):
        rank = self.rank if rank is None else rank
        return self.line(
            f"ncclCommInitRankConfig comm {self.heap + comm:#x} rank {rank} nranks "
            f"{size or self.size} busId 1000 {identity} - Init COMPLETE"
        )

    def call(self, count, op_count=0, name="AllReduce", root=0, comm=0, size=None, datatype=7):
        return self.line(
            f"{name}: opCount {op_count:x} sendbuff 0x7f0000 recvbuff 0x7f1000 count {count} "
            f"datatype {datatype} op 0 root {root} comm {self.heap + comm:#x} "
            f"[nranks={size or self.size}] stream 0xaa00"
        )

    def window(self, counts, op_counts):
        return [self.call(*each) for each in zip(counts, op_counts, strict=True)]


@pytest.fixture
def log(tmp_path):
    def write(lines, name="job.log"):
        path = tmp_path / "logs" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(line + "\n" for line in lines))
        return path

    return write


def codes(document):
    return {note["code"] for note in document["notes"]}


def totals(commreplay, path, kind="all_reduce", key="in_elements"):
    return [rank["ops"][kind][key] for rank in commreplay.json("inspect", path)["ranks"]]


WINDOWS = {
    "one count a call": ([1, 2, 4], [5021, 5022, 5023], [2, 4, 8], [5022, 5023, 5024], 2),
    "equal calls": ([1] * 5, range(10, 15), [1] * 5, range(12, 17), 3),
    "one count a group": ([1, 1, 1, 1, 1], [7, 7, 8, 8, 9], [1, 1, 1, 1], [7, 8, 8, 9], 4),
    "counts stay 0": ([1, 2, 4, 8], [0] * 4, [2, 4, 8, 16], [0] * 4, 3),
    "one rank counts": ([1, 2, 4], [5, 6, 7], [2, 4, 8], [0] * 3, 2),
    "counts differ": ([1, 2, 4, 8], range(5, 9), [2, 4, 8, 16], range(4, 8), 3),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_excerpts_are_aligned(commreplay, log, name):
    *lists, common = WINDOWS[name]
    first, second = Process(0).window(*lists[:2]), Process(1).window(*lists[2:])
    checked = commreplay.json("check", log(first + second))
    assert checked["matched_ops"] == common
    assert {"log_excerpt", "calls_trimmed"} <= codes(checked)
    log([]).unlink()
    log(first, "rank0.log")
    assert commreplay.replay(log(second, "rank1.log").parent)["summary"]["matched_ops"] == common


def test_an_excerpt_hides_no_disagreement(commreplay, log):
    def refusal(*second):
        first = Process(0).window([1, 2, 1, 2, 1, 2], second[1])
        return commreplay.refusal("check", log(first + Process(1).window(*second)))

    assert "disagree on the" in refusal([1, 2, 1, 2, 1, 3], range(10, 16))
    unsure = refusal([1, 2, 1, 2, 1, 3], [0] * 6)
    assert "3 float32" in unsure
    assert "would hang" not in unsure
    lost_line = Process(0).window([1, 2, 4, 8], range(5, 9)) + Process(1).window([1, 8], [5, 8])
    assert "would hang" not in commreplay.refusal("check", log(lost_line))


CYCLE = [1, 2, 4]
FAULTS = {
    "last call": ([8] * 10 + [64], [8] * 11),
    "first call": ([64] + [8] * 10, [8] * 11),
    "early call": ([8, 8, 64] + [8] * 10, [8] * 13),
    "two calls": ([8] * 10 + [64, 8, 64, 64], [8] * 14),
    "last call of the shorter": ([8] * 10 + [64], [8] * 13),
    "extra call": ([8] * 10 + [64] + [8] * 3, [8] * 13),
    "early extra call": ([1, 64, 2, 4] + CYCLE * 4, CYCLE * 5),
    "order": ([8] * 5 + [64] + [8] * 5, [8] * 6 + [64] + [8] * 4),
    "last call after a true shift": (CYCLE * 4 + [1, 2, 64], [2, 4] + CYCLE * 4),
}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("order", [1, -1])
def test_no_shift_cuts_off_a_fault(commreplay, log, name, order):
    lists = FAULTS[name][::order]
    path = log([Process(rank).call(count) for rank in (0, 1) for count in lists[rank]])
    assert "cannot be aligned" in commreplay.refusal("check", path)


@pytest.mark.parametrize("shift", [1, 7])
def test_a_rare_call_among_equal_ones_bears_out_a_shift(commreplay, log, shift):
    job = ([8] * 19 + [64]) * 4
    lists = job[:60], job[shift : 60 + shift]
    path = log([Process(rank).call(count) for rank in (0, 1) for count in lists[rank]])
    assert commreplay.json("check", path)["matched_ops"] == 60 - shift


def test_excerpts_that_do_not_overlap_are_named(commreplay, log):
    def excerpts(counts, start):
        first = Process(0).window([8] * 10, range(100, 110))
        return log(first + Process(1).window(counts, range(start, start + 10)))

    assert "no_common_step" in codes(commreplay.json("check", excerpts([8] * 10, 150)))
    assert "no_common_step" not in codes(commreplay.json("check", excerpts([8] * 10, 102)))
    assert "do not overlap" in commreplay.refusal("check", excerpts([16] * 10, 150))


def test_a_whole_log_is_matched_by_order_whatever_its_counts(commreplay, log):
    first, second = Process(0), Process(1)
    lines = [first.init(), second.init(), *first.window([1, 2, 4], [0, 1, 2])]
    checked = commreplay.json("check", log(lines + second.window([1, 2, 4], [0, 0, 1])))
    assert checked["matched_ops"] == 3
    assert "log_excerpt" not in codes(checked)


def test_messages_at_the_ends_of_an_excerpt_are_left_out(commreplay, log):
    sends = [Process(0).call(count, 9, "Send", root=1) for count in (1, 2, 4, 8)]
    receives = [Process(1).call(count, 9, "Recv") for count in (2, 4, 8, 16)]
    assert commreplay.replay(log(sends + receives))["summary"]["matched_ops"] == 3


def test_an_excerpt_may_cut_an_all_to_all(commreplay, log):
    def all_to_alls(rank):
        return [
            Process(rank).call(number, number, name, root=peer)
            for number in range(1, 6)
            for peer in (0, 1)
            for name in ("Send", "Recv")
        ]

    path = log(all_to_alls(0)[4:-1] + all_to_alls(1)[1:-4])
    assert commreplay.replay(path)["summary"]["matched_ops"] == 3


CONTAINERS = {
    "addresses": lambda rank: {"prefix": "worker:1:1 [0]"},
    "mpirun": lambda rank: {"prefix": f"[1,{rank}]<stdout>:worker:1:1 [0]", "heap": 0x5500},
    "srun": lambda rank: {"prefix": f"{rank}: [2026-01-05 10:00:00] worker:1:1 [0]", "heap": 0x55},
    "compose": lambda rank: {"prefix": f"train-{rank}  | worker:1:1 [0]", "heap": 0x5500},
    "devices": lambda rank: {"prefix": f"worker:1:1 [{rank}]", "heap": 0x5500},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_processes_with_one_host_and_pid_are_told_apart(commreplay, log, name):
    ranks = [Process(rank, 4, **CONTAINERS[name](rank)) for rank in (2, 0, 3, 1)]
    lines = [each.init() for each in ranks]
    for each in ranks:
        split = f"parent {each.heap:#x} splitCount 1 color {each.rank % 2} key 0"
        lines.append(each.init(0x100, each.rank // 2, 2, split))
        lines.append(each.init(0x200, each.rank % 2, 2, f"commId 0xc{each.rank // 2}"))
    lines += [each.call(1) for each in ranks]
    lines += [each.call(10 + 10 * (each.rank % 2), comm=0x100, size=2) for each in ranks]
    lines += [each.call(100 + 100 * (each.rank // 2), comm=0x200, size=2) for each in ranks]
    assert totals(commreplay, log(lines)) == [111, 121, 211, 221]
    assert commreplay.replay(log(lines))["summary"]["matched_ops"] == 5


def test_processes_that_log_all_alike_are_refused(commreplay, log):
    ranks = [Process(rank, prefix="worker:1:1 [0]", heap=0x5500) for rank in (0, 1)]
    path = log([each.init() for each in ranks] + [each.call(1) for each in ranks])
    assert "--label" in commreplay.refusal("check", path)


@pytest.mark.parametrize("text", ["Epoch {}:  10% ", "[Epoch {}] ", "[{}/9] ", "({} left) "])
@pytest.mark.parametrize("calls", [1, 2])
def test_a_progress_bar_is_no_label(commreplay, log, text, calls):
    for rank in (0, 1):
        lines = []
        for comm in (0, 1):
            own = [Process(rank).call(8 << comm, count, comm=comm) for count in range(calls)]
            lines += [text.format(comm) + own[0], *own[1:]]
        folder = log(lines, f"rank{rank}.log").parent
    assert commreplay.json("check", folder)["matched_ops"] == 2 * calls


def test_a_label_must_be_on_every_line(commreplay, log):
    for rank in (0, 1):
        lines = [
            (f"{comm}: " if count == 0 else "") + Process(rank).call(8 << comm, count, comm=comm)
            for comm in (0, 1)
            for count in (0, 1)
        ]
        folder = log(lines, f"rank{rank}.log").parent
    assert commreplay.json("check", folder)["matched_ops"] == 4


def test_containers_without_init_lines_are_told_apart_with_a_warning(commreplay, log):
    pods = [Process(rank, 4, prefix="w:1:1 [0]") for rank in range(4)]
    lines = [pod.call(count + 1, count) for count in range(6) for pod in pods]
    assert totals(commreplay, log(lines), key="count") == [6] * 4
    result = commreplay.replay(log(lines))
    assert result["summary"]["matched_ops"] == 6
    assert "log_processes_doubtful" in codes(result)
    lines += [pod.call(100, comm=0x100) for pod in pods]
    assert totals(commreplay, log(lines), key="count") == [7] * 4
    three = log([pod.call(count + 1, count) for count in range(6) for pod in pods[:3]])
    assert "is ambiguous" in commreplay.run("inspect", three).stdout


def test_a_file_for_each_rank_may_have_communicators_that_look_alike(commreplay, log):
    for rank in (0, 1):
        lines = [Process(rank).call(8, count, comm=comm) for count in range(3) for comm in (0, 1)]
        folder = log(lines, f"rank{rank}.log").parent
    checked = commreplay.json("check", folder)
    assert checked["matched_ops"] == 6
    assert "log_processes_doubtful" not in codes(checked)
    assert commreplay.replay(folder, before=MPIRUN)["summary"]["matched_ops"] == 6


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\t", " \u00a0"])
def test_other_spaces_read_as_plain_ones(commreplay, log, space):
    lines = [Process(rank).call(count, count) for count in (1, 2, 4) for rank in (0, 1)]
    assert totals(commreplay, log([line.replace(" ", space) for line in lines])) == [7, 7]
    lines[2] = lines[2].replace(" opCount", space + "opCount")
    lines[5] = lines[5].replace("NCCL ", "NCCL" + space)
    assert totals(commreplay, log(lines)) == [7, 7]


def test_an_init_line_may_have_the_dash_of_a_word_processor(commreplay, log):
    lines = [Process(0).init().replace(" - ", " \u2013 "), Process(1).init()]
    lines += [Process(rank).call(8, count) for count in range(3) for rank in (0, 1)]
    assert commreplay.json("check", log(lines))["matched_ops"] == 3


def test_a_call_with_a_broken_start_is_not_lost_in_silence(commreplay, log):
    lines = [Process(rank).call(8, count) for count in range(3) for rank in (0, 1)]
    lines[-1] = lines[-1].replace("NCCL INFO", "NCCL?INFO")
    assert "damaged_part_skipped" in codes(commreplay.json("check", log(lines)))


def test_rccls_other_names_are_read(commreplay, log):
    names = ["mscclFuncAllReduce", "mscclpp_ncclAllReduce", "mscclpp_ncclAllGather"]
    names += ["mscclFuncReduceScatter", "mscclFuncAllToAll", "AllToAllPivot", "AlltoAllGda"]
    # These show no peer and no sizes.
    unknown = ["mscclFuncSend", "mscclFuncAllToAllv"]
    lines = [Process(rank).init() for rank in (0, 1)]
    for name in names + unknown:
        lines += [Process(r).call(64, name=name) + f" task 0 globalrank {r}" for r in (0, 1)]
    assert totals(commreplay, log(lines), "all_to_all") == [3 * 2 * 64] * 2
    result = commreplay.replay(log(lines))
    assert result["summary"]["matched_ops"] == len(names)
    assert "unknown_calls" in codes(result)
    assert result["not_replayed"]["calls"] == len(unknown)


def under_ray(rank):
    return Process(rank, prefix=f"\x1b[36m(Worker pid={rank})\x1b[0m n0:{rank}:{rank} [{rank}]")


def test_rays_removal_of_lines_is_named(commreplay, log):
    first, second = under_ray(0), under_ray(1)
    for lines in (
        [first.init(), second.init(), first.call(1), second.call(4) + REPEATED],
        [first.init(), second.init() + REPEATED],
        [first.init(), first.call(1), "(Worker pid=1) loading" + REPEATED],
    ):
        message = commreplay.refusal("check", log(lines).parent)
        assert "RAY_DEDUP_LOGS=0" in message
        assert "hang" not in message.replace(str(commreplay.folder), "")
    for rank in (0, 1):
        folder = log([Process(rank).init(), Process(rank).call(1)], f"worker-{rank}.out").parent
    assert commreplay.json("check", folder)["matched_ops"] == 1


def test_a_log_from_which_ray_removed_other_lines_is_read(commreplay, log):
    lines = [line for r in (0, 1) for line in (under_ray(r).init(), under_ray(r).call(1))]
    checked = commreplay.json("check", log([*lines, "(Worker pid=1) loading" + REPEATED]))
    assert "log_lines_removed" not in codes(checked)
    checked = commreplay.json("check", log([*lines, under_ray(1).line("Using IB") + REPEATED]))
    assert "log_lines_removed" in codes(checked)


def test_no_message_advises_what_the_log_shows_was_done(commreplay, log):
    one, other = Process(0, 4), Process(1, 4)

    def refusal(*lines):
        return commreplay.refusal("inspect", log(lines))

    assert "NCCL_DEBUG=INFO" not in refusal(one.init())
    assert "NCCL_DEBUG" not in refusal("+ export NCCL_DEBUG_SUBSYS=INIT,COLL", one.init())
    assert "NCCL_DEBUG" not in refusal(one.init(), one.call(1), other.call(1))
    for unknown in (
        one.call(1, datatype=40),
        one.call(1, name="PutSignal"),
        one.call(1).replace(one.prefix, "<rank 0>"),
    ):
        message = refusal(one.init(), unknown)
        assert "this release knows" in message
        assert "NCCL_DEBUG" not in message
