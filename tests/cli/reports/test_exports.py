"""The timeline, as Perfetto's trace processor reads it, and the CSV tables."""

import csv
import json
from collections import Counter

import pytest
from released import RELEASED, released
from trace_processor import slices_of


def table(folder, name):
    with (folder / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def timeline(commreplay, document):
    (commreplay.folder / "result.json").write_text(json.dumps(document))
    commreplay.run("report", ".", "--format", "perfetto")
    return slices_of(commreplay.folder / "timeline.pftrace")


def pairs(times):
    return list(zip(times[::2], times[1::2]))


def test_the_timeline_has_both_runs_to_the_nanosecond(commreplay, root):
    trace = root / "sample_traces/pipeline-3"
    document = commreplay.json("replay", trace, "--iterations", 3, "--warmup", 0)
    slices = timeline(commreplay, document)
    typical = sorted(range(3), key=lambda index: document["iterations"][index]["step_us"])[1]
    runs = {
        "recorded": [
            (each["recorded_ns"], each["recorded_steps_ns"]) for each in document["ranks"]
        ],
        "replayed": [tuple(each["samples"][typical].values()) for each in document["ranks"]],
    }
    for run, ranks in runs.items():
        zero = min(time for calls, steps in ranks for time in calls + steps)
        for rank, (calls, steps) in zip(document["ranks"], ranks):
            own = [s for s in slices if (s.rank, s.category) == (f"rank {rank['rank']}", run)]
            spans = {s.id: (zero + s.ts, zero + s.ts + s.dur) for s in own if s.depth == 0}
            found = {s.call: spans[s.id] for s in own if s.call is not None}
            assert found == dict(zip(rank["calls"], pairs(calls)))
            found = {s.name: spans[s.id] for s in own if s.track.startswith(f"{run} steps")}
            assert found == {f"step {n}": span for n, span in zip(rank["steps"], pairs(steps))}
    shown = [each.name for each in slices if each.category == "note"]
    assert shown == [note["message"] for note in document["notes"]]


def test_wait_and_transfer_are_those_of_the_figures(commreplay, sample):
    document = commreplay.json("predict", sample, "--transfer-scale", 3)
    slices = timeline(commreplay, document)
    assert {each.track for each in slices if each.category != "note"} == {
        f"{run} {track}"
        for run in ("recorded", "predicted")
        for track in ("steps", *document["ranks"][0]["stream_names"])
    }
    by_id = {each.id: each for each in slices}
    totals = Counter()
    for part in (each for each in slices if each.depth == 1):
        whole = by_id[part.parent_id]
        totals[part.category, whole.call, part.name] += part.dur / 1000
        assert (
            (part.ts == whole.ts)
            if part.name == "wait"
            else part.ts + part.dur == whole.ts + whole.dur
        )
    assert any(name == "wait" for _, _, name in totals)
    for index, call in enumerate(document["calls"]):
        for run in ("recorded", "predicted"):
            assert totals[run, index, "transfer"] / 2 == pytest.approx(call[run]["transfer_us"])
            assert totals[run, index, "wait"] / 2 == pytest.approx(call[run]["mean_wait_us"])


def test_overlapping_calls_are_neither_dropped_nor_nested(commreplay, sample):
    document = commreplay.json("predict", sample)
    spans = [(0, 10), (5, 15), (6, 7), (0, 10), (10, 10), (10, 20), (-4, 1), (20, 21), (20, 20)]
    document["ranks"][0]["recorded_ns"] = [time for span in spans for time in span]
    slices = [
        s for s in timeline(commreplay, document) if (s.rank, s.category) == ("rank 0", "recorded")
    ]
    calls = {s.call: (s.depth, s.ts - 4, s.ts + s.dur - 4) for s in slices if s.call is not None}
    assert calls == {index: (0, *span) for index, span in enumerate(spans)}


@pytest.mark.parametrize("folder", ["replay", "predict"])
def test_a_released_result_has_a_timeline(commreplay, folder):
    document = released(folder)
    calls = [each for each in timeline(commreplay, document) if each.call is not None]
    assert len(calls) == 2 * sum(len(rank["calls"]) for rank in document["ranks"])


def test_the_tables_of_a_replay_hold_its_figures(commreplay, sample):
    document = commreplay.replay(sample, "-o", "out")
    commreplay.run("report", "out", "--format", "csv")
    for key in ("calls", "classes"):
        rows = table(commreplay.folder / "out", key)
        assert len(rows) == len(document[key])
        for row, entry in zip(rows, document[key]):
            assert (row["kind"], int(row["bytes"])) == (entry["kind"], entry["bytes"])
            assert (row["group_name"], row["group_size"], row["choices"]) == ("0", "2", "")
            for run in ("recorded", "replayed"):
                for figure, value in entry[run].items():
                    assert json.loads(row[f"{run}_{figure}"]) == value
    steps = table(commreplay.folder / "out", "steps")
    assert [float(row["replayed_us"]) for row in steps] == [
        step["replayed_us"] for step in document["steps"]
    ]


def test_a_missing_figure_is_an_empty_cell(commreplay, sample):
    commreplay.replay(sample, "--scale-bytes", 0.5, "-o", "out")
    commreplay.run("report", "out")
    rows = table(commreplay.folder / "out", "calls")
    assert {(row["recorded_transfer_us"], row["ratio"]) for row in rows} == {("", "")}


@pytest.mark.parametrize(
    ("fixture", "key", "column", "path"),
    [
        ("bench", "rows", "p50_us", ["p50_us"]),
        ("regress", "comparisons", "ratio", ["step", "ratio"]),
        ("regress", "trials", "step_us", ["measurement", "step_us"]),
        ("tune", "ranking", "ratio", ["ratio"]),
        ("tune", "trials", "wall_s", ["wall_s"]),
    ],
)
def test_the_tables_of_other_results(commreplay, fixture, key, column, path):
    notes = commreplay.json("report", RELEASED / fixture, "-o", ".")["notes"]
    assert "no_timeline" in [note["code"] for note in notes]
    values = released(fixture)[key]
    for name in path:
        values = [value and value[name] for value in values]
    assert any(values)
    assert [json.loads(row[column] or "null") for row in table(commreplay.folder, key)] == values


def test_a_comparison_has_a_page_and_tables(commreplay):
    stored = RELEASED / "replay"
    document = commreplay.json("compare", stored, stored, "-o", "out")
    assert (commreplay.folder / "out/report.html").exists()
    commreplay.run("report", "out")
    (row,) = table(commreplay.folder / "out", "comparisons")
    assert (row["verdict"], row["ratio"]) == (document["verdict"], "1")
    assert len(table(commreplay.folder / "out", "classes")) == len(document["classes"])


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        (" @SUM(1)", " '@SUM(1)"),
        ("\t=1", r"\x09=1"),
        ("a;=1", "a;'=1"),
        ('a,"b"\r\n=c', r'a,"b"\x0d\x0a=c'),
        ("NCCL_ALGO=Tree é", "NCCL_ALGO=Tree é"),
    ],
)
def test_no_cell_is_a_formula(commreplay, text, cell):
    document = released("replay")
    document["groups"][0]["name"] = text
    (commreplay.folder / "result.json").write_text(json.dumps(document))
    commreplay.run("report", ".", "--format", "csv")
    assert table(commreplay.folder, "calls")[0]["group_name"] == cell
