import json
import random
from xml.etree import ElementTree

import pytest
from released import RELEASED, released

HOSTILE = '<img src=x>|"&]]>\x1b[2J\x00\n# `a`\uffff'


@pytest.fixture
def store(tmp_path):
    """Writes the released result, with calls of three sizes, and its times multiplied."""

    def write(folder, ratio=1.0, edit=lambda document: None, only_bytes=None):
        document = released("replay")
        for totals in (document["summary"]["replayed"], *document["iterations"]):
            totals["step_us"] *= ratio
        for index, call in enumerate(document["calls"]):
            call["bytes"] = 1 << (18 + 2 * (index % 3))
            if only_bytes in (None, call["bytes"]):
                call["samples_us"] = [ratio * time for time in call["samples_us"]]
        edit(document)
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "result.json").write_text(json.dumps(document))
        return folder

    return write


def notes(document):
    return {note["code"]: note["message"] for note in document["notes"]}


@pytest.mark.parametrize(
    "ratio, verdict", [(2, "slower"), (0.5, "faster"), (1.05, "inconclusive"), (1, "same")]
)
def test_one_launch_a_side_shows_only_gross_changes(commreplay, store, ratio, verdict):
    exit = int(verdict == "slower")
    document = commreplay.json("compare", store("a"), store("b", ratio), exit=exit)
    assert document["verdict"] == verdict
    assert document["step"]["ratio"] == pytest.approx(ratio)
    assert ("compared_with_itself" if ratio == 1 else "launch_noise_assumed") in notes(document)
    assert not (commreplay.folder / "commreplay-out").exists()


def test_a_partial_launch_counts_only_where_no_whole_one_is(commreplay, store):
    def cut_short(document):
        document["notes"].insert(0, {"kind": "partial", "message": "Partial result: 3 of 9."})

    store("a")
    store("b/cut", 3, cut_short)
    document = commreplay.json("compare", "a", "b", exit=1)
    assert "b/cut/result.json" in notes(document)["partial_result"]
    text = commreplay.run("compare", "a", "b", "-o", "out", exit=1).stdout
    for report in (text, (commreplay.folder / "out/summary.md").read_text()):
        assert report.index("b/cut/result.json") < report.index("+200.0%")

    store("b/whole", 1.01)
    document = commreplay.json("compare", "a", "b")
    assert document["step"]["ratio"] == pytest.approx(1.01)
    assert "b/cut/result.json" in notes(document)["file_skipped"]


def test_a_slow_launch_on_one_side_is_not_the_same(commreplay, store):
    for launch in range(12):
        store(f"a/{launch}", 1 + launch / 1000)
        store(f"b/{launch}", 3 if launch == 5 else 1.0005 + launch / 1000)
    document = commreplay.json("compare", "a", "b")
    assert (document["verdict"], document["launches"]["candidate"]["slow"]) == ("inconclusive", 1)
    assert "slow_launches" in notes(document)
    commreplay.run("compare", "a", "b", "--fail-on", "inconclusive", exit=1)


def test_several_launches_give_an_interval_and_name_the_class(commreplay, store):
    noise = random.Random(1)
    for launch in range(6):
        store(f"a/{launch}", noise.uniform(1, 1.01), only_bytes=1 << 20)
        store(f"b/{launch}", noise.uniform(1.1, 1.11), only_bytes=1 << 20)
    document = commreplay.json("compare", "a", "b", exit=1)
    assert document["method"] == "rank_sum"
    assert 1.08 < document["step"]["low"] < document["step"]["high"] < 1.12
    assert [row["bytes"] for row in document["classes"] if row["changed"]] == [1 << 20]
    assert "not_interleaved" in notes(document)
    for threshold in ("20", "20%"):
        assert commreplay.json("compare", "a", "b", "--threshold", threshold)["verdict"] == "same"


def test_one_launch_names_no_class_unless_the_step_changed(commreplay, store):
    def slow_calls(document):
        for call in document["calls"]:
            call["samples_us"] = [9 * time for time in call["samples_us"]]

    document = commreplay.json("compare", store("a"), store("b", 1.01, slow_calls))
    assert [row["changed"] for row in document["classes"]] == [False] * 3


def test_copies_of_a_launch_are_no_further_evidence(commreplay, store):
    for copy in range(5):
        store(f"a/{copy}")
        store(f"b/{copy}", 1.1)
    document = commreplay.json("compare", "a", "b")
    assert document["verdict"] == "inconclusive"
    assert "launch_repeated" in notes(document)


def test_lists_what_differs_and_keeps_hostile_text_as_text(commreplay, store):
    def before(document):
        document["groups"][0]["name"] = HOSTILE

    def after(document):
        before(document)
        document["settings"].update(register="local", gaps="delay")
        document["calls"][0]["choices"] = [{"algorithm": "Tree", "protocol": "LL", "channels": 4}]
        for rank in document["ranks"]:
            rank["variables"]["NCCL_ALGO"] = HOSTILE

    sides = store("a", edit=before), store("b<&", 9, after)
    text = commreplay.run("compare", *sides, "-o", "out", exit=1).stdout
    assert "\x1b" not in text and "Tree/LL/4" in text
    out = commreplay.folder / "out"
    assert json.loads((out / "result.json").read_text())["environment"] == [
        {"name": "NCCL_ALGO", "baseline": None, "candidate": HOSTILE},
        {"name": "register", "baseline": "none", "candidate": "local"},
    ]
    markdown = (out / "summary.md").read_text()
    assert "<img" not in markdown and "\n# " not in markdown and "**slower**" in markdown
    case = ElementTree.parse(out / "junit.xml").find("testsuite/testcase")
    assert case.get("name") == "b<& against a"
    assert "slower" in case.find("failure").get("message")
    assert '<img src=x>|"&]]>\\x1b' in case.find("system-out").text
    assert "--overwrite" in commreplay.refusal("compare", *sides, "-o", "out")
    (out / "result.json").rename(out / "kept.json")
    assert "summary.md exists" in commreplay.refusal("compare", *sides, "-o", "out")
    (out / "kept.json").rename(out / "result.json")
    assert "being compared" in commreplay.refusal("compare", *sides, "-o", "a", "--overwrite")
    assert "`compare`" in commreplay.refusal("compare", "a", "out")


@pytest.mark.parametrize(
    "edit, words",
    [
        (lambda d: d["settings"].update(pace="asap"), "pace: recorded against asap"),
        (
            lambda d: d["calls"][-1].update(bytes=8),
            "4194304 bytes of float32 in group 0: 4 against 3",
        ),
        (lambda d: d["calls"].pop(), "calls"),
        (lambda d: d["calls"][0].update(dtype="int32"), "int32"),
        (lambda d: d["steps"][0].update(recorded_us=9), "recorded step"),
        (lambda d: d["summary"].update(verified=False), "wrong data"),
        (lambda d: d.update(format_version=2), "upgrade"),
        (lambda d: d.update(document="predict"), "`predict`"),
        (lambda d: d.pop("ranks"), "ranks"),
        (lambda d: d["groups"][0].update(ranks=[0, 7]), "ranks"),
        (lambda d: d["calls"][0].update(group=1), "group"),
        (lambda d: d["calls"][0].update(samples_us=[1]), "samples_us"),
        (lambda d: d["iterations"][0].update(step_us=-1), "step_us"),
        (lambda d: d["iterations"][0].update(step_us=0), "step_us"),
    ],
)
def test_refuses_what_cannot_be_compared(commreplay, store, edit, words):
    assert words in commreplay.refusal("compare", store("a"), store("b", edit=edit))


def test_refuses_bad_files_and_arguments(commreplay, store, sample):
    good = (commreplay.folder / store("a") / "result.json").read_bytes()
    (commreplay.folder / store("b/1", 2) / "../cut.json").write_bytes(good[:999])
    with open(commreplay.folder / "huge.json", "wb") as huge:
        huge.write(good)
        huge.truncate(2 << 30)
    for arguments, words in [
        (["b"], "cut short"),
        (["huge.json"], "1 GiB"),
        ([sample], "holds no result"),
        (["absent"], "absent"),
        ([], "two results"),
        (["a", "--threshold", "nan"], "percentage"),
    ]:
        assert words in commreplay.refusal("compare", "a", *arguments)


def test_a_file_saved_on_windows_reads_the_same(commreplay):
    original = RELEASED / "replay/result.json"
    saved = b"\xef\xbb\xbf" + original.read_bytes().replace(b"\n", b" \r\n") + b"\r\n"
    (commreplay.folder / "saved.json").write_bytes(saved)
    assert commreplay.json("compare", original, "saved.json")["method"] == "identical"


def test_compares_sweeps(commreplay, store):
    original, sweep = RELEASED / "bench/result.json", released("bench")
    slow = sweep["rows"][1]
    slow["samples_us"] = [9 ** len(sweep["rows"]) * time for time in slow["samples_us"]]
    (commreplay.folder / "slow.json").write_text(json.dumps(sweep))
    document = commreplay.json("compare", original, "slow.json", exit=1)
    assert document["step"]["ratio"] == pytest.approx(9)
    assert [row["bytes"] for row in document["classes"] if row["changed"]] == [slow["bytes"]]
    assert "bench against replay" in commreplay.refusal("compare", original, store("a"))


def test_reads_what_replay_writes_today(commreplay, sample, on_mocks):
    for side, algorithm in (("a", "Ring"), ("b", "Tree")):
        setting = ("--env", f"NCCL_ALGO={algorithm}")
        commreplay.replay(sample, "--backend", "nccl", *setting, "-o", side, env=on_mocks)
    # Stored times are made the same but for 1%, so that no real timing decides the outcome.
    first, second = (commreplay.folder / side / "result.json" for side in "ab")
    before, after = json.loads(first.read_text()), json.loads(second.read_text())
    for totals in (after["summary"]["replayed"], *after["iterations"]):
        totals["step_us"] = 1.01 * before["summary"]["replayed"]["step_us"]
    second.write_text(json.dumps(after))
    document = commreplay.json("compare", "a", "b")
    assert [change["name"] for change in document["environment"]] == ["NCCL_ALGO"]
    assert "mock_libraries" in notes(document)
    assert len(document["classes"]) == 3


def test_the_released_launches_compare_as_they_did(commreplay):
    document = commreplay.json("compare", RELEASED / "replay", RELEASED / "replay-again")
    then = released("compare")
    for key in ("verdict", "method", "step", "transfer", "classes", "environment"):
        assert document[key] == then[key]


def test_released_results_of_accumulation_compare_by_the_mean(commreplay, store):
    def accumulating(last_step_us):
        def edit(document):
            for call in document["calls"]:
                call["step"] = document["steps"][-1]["step"]
            for step in document["steps"]:
                time = last_step_us if step is document["steps"][-1] else 1000
                step["samples_us"] = [time] * len(step["samples_us"])
            for totals in (document["summary"]["replayed"], *document["iterations"]):
                totals["step_us"] = 1000

        return edit

    sides = store("a", edit=accumulating(1000)), store("b", 2, edit=accumulating(7000))
    document = commreplay.json("compare", *sides, exit=1)
    assert document["step"]["ratio"] == pytest.approx(3)
    assert "steps_averaged_again" in notes(document)


def test_a_released_result_compares_with_a_new_one_by_the_mean(commreplay, store):
    def as_mean(document):
        document["summary"]["steps_left_out"] = []
        for index, totals in enumerate(document["iterations"]):
            lengths = [step["samples_us"][index] for step in document["steps"]]
            totals["step_us"] = sum(lengths) / len(lengths)

    document = commreplay.json("compare", store("a"), store("b", 1.01, edit=as_mean))
    assert document["step"]["ratio"] == pytest.approx(1)


def test_refuses_replays_whose_reduce_ops_differ(commreplay, sample):
    for folder, flags in {
        "a": [],
        "b": ["--reduce-op", "sum"],
        "c": ["--reduce-op", "max"],
    }.items():
        commreplay.replay(sample, "--pace", "asap", "--scale-bytes", 0.001, *flags, "-o", folder)
    same = commreplay.json("compare", "a", "b", exit=(0, 1))
    assert "calls_not_compared" not in notes(same)
    said = commreplay.refusal("compare", "a", "c")
    assert "reduce op of all_reduce" in said and "sum against max" in said


def test_refuses_replays_whose_splits_differ(commreplay, tmp_path):
    def replay(folder, *splits):
        """Each of two ranks sends those shares in two all-to-alls, which sum to the same."""
        (tmp_path / f"{folder}.trace").mkdir()
        for rank in range(2):
            calls = [
                {"comms": "all_to_allv", "dtype": "float32", "world_size": 2, "pg_id": 0}
                | {"in_msg_size": 64, "out_msg_size": 64}
                | dict.fromkeys(("in_split", "out_split"), shares[:: 1 - 2 * rank])
                for shares in splits
            ]
            group = {"comms": "init", "pg_id": 0, "global_ranks": [0, 1], "world_size": 2}
            (tmp_path / f"{folder}.trace/rank{rank}.json").write_text(json.dumps([group, *calls]))
        commreplay.replay(f"{folder}.trace", "-o", folder)
        return folder

    uneven = replay("uneven", [16, 48], [48, 16])
    assert "even against uneven" in commreplay.refusal(
        "compare", replay("even", *[[32, 32]] * 2), uneven
    )
    assert "splits of all_to_all" in commreplay.refusal(
        "compare", replay("other", [8, 56], [56, 8]), uneven
    )
    again = commreplay.json("compare", replay("again", [16, 48], [48, 16]), uneven, exit=(0, 1))
    assert again["document"] == "compare"


def test_released_results_compare_on_what_they_hold(commreplay, store):
    def with_ops(op):
        return lambda document: [
            call.update(reduce_op=op, splits="even") for call in document["calls"]
        ]

    def with_sums(*row):
        matrix = {"group": 0, "calls": 1, "block": 1, "bytes": [row, row]}
        return lambda document: document.update(all_to_all=[matrix])

    document = commreplay.json("compare", store("old"), store("new/1", 1.01, with_ops("sum")))
    assert "old/result.json" in notes(document)["calls_not_compared"]
    store("new/2", 1.02, with_ops("max"))
    assert "sum against max" in commreplay.refusal("compare", "old", "new")
    sides = store("even", edit=with_sums(8, 8)), store("uneven", edit=with_sums(4, 12))
    assert "splits of the all-to-alls" in commreplay.refusal("compare", *sides)
