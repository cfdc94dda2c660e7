"""The pages of replay, predict and bench, in a browser."""

import copy
import json
import math
import re

import pytest
from browser import open_report  # noqa: F401
from conftest import ROOT
from released import released

# ruff: noqa: F811

HOSTILE = '</script><!--<img src="x" onerror="alert(1)">\u202e\x1b@DATA@'
SHOWN = '</script><!--<img src="x" onerror="alert(1)">\\u202e\\x1b@DATA@'


@pytest.fixture
def stored():
    """A replay of two ranks and twelve calls on CPUs."""
    return released("replay")


@pytest.fixture
def report_of(commreplay):
    def write(document):
        (commreplay.folder / "result.json").write_text(json.dumps(document))
        commreplay.run("report", "result.json", "--format", "html", "--overwrite")
        return commreplay.folder / "report.html"

    return write


def column(page, section, title):
    table = page.locator(f"#{section} table").first
    place = table.locator("th").all_text_contents().index(title)
    return table.locator(f"td:nth-child({place + 1})").all_text_contents()


def picture(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(".lanes").evaluate("canvas => canvas.toDataURL()")


def grown(stored, ranks, calls, late):
    """Each call transfers for 100 us, after all have waited 50 us for the rank `late`."""
    call = stored["calls"][0]
    for side in ("recorded", "replayed"):
        call[side].update(transfer_us=100, mean_wait_us=50, last_rank=late)
    call["samples_us"] = []
    stored["steps"] = stored["steps"][:1]
    stored.update(world_size=ranks, iterations=stored["iterations"][:1])
    stored["summary"]["matched_ops"] = calls
    stored["groups"][0]["ranks"] = list(range(ranks))
    stored["calls"] = [{**call, "bytes": 1024 + index} for index in range(calls)]
    stored["classes"] = [{**entry, "count": 1} for entry in stored["calls"]]

    def rank(number):
        arrival = 50_000 if number == late else 0
        times = [200_000 * index + at for index in range(calls) for at in (arrival, 150_000)]
        sample = {"calls_ns": times, "steps_ns": [0, times[-1]]}
        own = {"calls": list(range(calls)), "recorded_ns": times, "samples": [sample]}
        own.update(streams=[0] * calls, steps=[5], recorded_steps_ns=sample["steps_ns"])
        return {**stored["ranks"][0], "rank": number, "host": f"node-{number // 8}", **own}

    stored["ranks"] = [rank(number) for number in range(ranks)]
    return stored


def test_a_released_result_gives_its_figures_and_sorts(stored, report_of, open_report):
    page = open_report(report_of(stored))
    assert page.inner_text("h1") == (
        "The replayed step takes 131 ms, 13.7% more than the recorded 115 ms; "
        "transfers take 2.06× as long."
    )
    assert stored["notes"][0]["message"] in page.inner_text("#warnings")
    assert page.locator("#comparison figure").first.locator(".chart .marker").count() == 12

    def apart(index):
        call = stored["calls"][index]
        return abs(call["replayed"]["transfer_us"] - call["recorded"]["transfer_us"])

    def first_rows(order):
        return [str(index) for index in order][:10]

    assert column(page, "calls", "Call") == first_rows(sorted(range(12), key=apart)[::-1])
    heading = page.locator("#calls").get_by_role("button", name="Call").first
    heading.click()
    assert column(page, "calls", "Call") == first_rows(reversed(range(12)))
    heading.click()
    assert column(page, "calls", "Call") == first_rows(range(12))


def test_the_timeline_zooms_and_tells_wait_from_transfer(stored, report_of, open_report):
    page = open_report(report_of(grown(stored, ranks=2, calls=3, late=1)), scheme="dark")
    status = page.locator("#timeline output")
    whole = picture(page)
    assert status.inner_text() == "550 µs in view"
    page.get_by_role("button", name="Zoom in").click()
    assert status.inner_text() == "275 µs in view"
    assert picture(page) != whole
    page.get_by_role("button", name="Reset").click()
    assert picture(page) == whole

    box = page.locator(".lanes").bounding_box()
    labels = 250
    first_row = box["y"] + 12
    page.mouse.move(box["x"] + labels + 20, first_row)
    assert "Wait 50.0 µs, transfer 100 µs" in page.inner_text(".tooltip")
    page.mouse.down()
    page.mouse.move(box["x"] + labels + 20 + (box["width"] - labels) / 5, first_row)
    page.mouse.up()
    assert status.inner_text() == "110 µs in view"

    page.locator("#calls tbody tr").nth(2).click()
    assert status.inner_text() == "300 µs in view; 0 is the start of call 2"
    # Rank 0 waits for rank 1, in each of three calls.
    cells = page.locator("#waiting .heat-map").first.locator("text").all_text_contents()
    assert cells[-4:] == ["0", "150 µs", "0", "0"]


def test_a_prediction_has_its_path_its_all_to_alls_and_its_command(commreplay, open_report):
    trace = ROOT / "sample_traces" / "experts-4"
    document = commreplay.json("predict", trace, "--transfer-scale", "0.5", "-o", "out")
    page = open_report(commreplay.folder / "out" / "report.html")
    job = document["summary"]["job"]
    low, high = (job["step_us"][end] / 1000 for end in ("low", "high"))
    assert f"the job's own takes {low:.1f} to {high:.1f} ms" in page.inner_text("h1")
    gain = math.ceil(1000 * job["headroom"]["high"]) / 1000
    assert f"no tuning can win more than {gain:.1%}" in page.inner_text("h1")
    assert "transfer" in column(page, "critical-path", "Work")
    assert page.locator("#all-to-all .heat").count() == 16
    assert "--transfer-scale 0.5" in page.inner_text("#reproduce pre")
    page.get_by_label("Show").select_option(index=2)
    assert page.inner_text("output").endswith(f"start of step {document['steps'][1]['step']}")


def test_a_replay_is_compared_with_the_jobs_own_step(commreplay, open_report):
    commreplay.replay(ROOT / "sample_traces" / "ddp-2", "--step-time", "105ms", "-o", "out")
    page = open_report(commreplay.folder / "out" / "report.html")
    assert "the job's own 105 ms" in page.inner_text("h1")


def test_a_prediction_without_calls_keeps_its_answer(commreplay, sample, report_of, open_report):
    document = commreplay.json("predict", sample)
    document.update(calls=None, classes=None, ranks=None, all_to_all=None)
    page = open_report(report_of(document))
    assert page.inner_text("h1").startswith("The predicted step takes")
    assert "no times of calls" in page.inner_text("#timeline")
    assert column(page, "waiting", "Rank waited for")[0] == str(document["late_ranks"][0]["rank"])


def test_doubts_are_marked_and_missing_figures_are_not_zero(stored, report_of, open_report):
    stored["summary"]["verified"] = False
    stored["wrong_outputs"] = ["element 7 is 3, not 4"]
    stored["calls"][0]["recorded"]["upper_bound"] = True
    stored["calls"][1]["recorded"] = None
    page = open_report(report_of(stored))
    assert "wrong data" in page.inner_text("h1")
    banners = " ".join(page.locator(".banner").all_text_contents())
    for words in ("element 7 is 3, not 4", "1 of 12 calls may include waiting"):
        assert words in banners
    page.locator("#calls").get_by_role("button", name="Call").first.dblclick()
    recorded = dict(zip(column(page, "calls", "Call"), column(page, "calls", "Recorded")))
    assert (recorded["0"], recorded["1"]) == ("≤ 6.79 ms", "–")


@pytest.mark.parametrize("folder", ["replay", "predict", "bench", "compare", "regress", "tune"])
def test_warnings_open_every_page_in_the_order_of_their_codes(folder, report_of, open_report):
    document = released(folder)
    codes = ["clocks_aligned", "sizes_scaled", "partial_result", "mock_libraries"]
    document["notes"] = [{"kind": "any", "code": code, "message": code[::-1]} for code in codes]
    page = open_report(report_of(document))
    first = page.locator("main > :first-child li")
    assert first.evaluate_all("items => items.map(item => item.dataset.code)") == [
        *("partial_result", "mock_libraries", "sizes_scaled")
    ]
    assert page.locator("#notes li span:last-child").all_text_contents() == [codes[0][::-1]]


def test_text_from_a_trace_stays_text(stored, report_of, open_report):
    stored["groups"][0].update(name=HOSTILE, description=HOSTILE)
    stored["notes"].append({"kind": "assumed", "message": HOSTILE})
    stored["command"] = ["commreplay", "replay", "it's $(here)", "a\nb"]
    for rank in stored["ranks"]:
        rank.update(host=HOSTILE, stream_names=[HOSTILE], streams=[0] * 12)
    page = open_report(report_of(stored))
    for section in ("notes", "environment", "bandwidth"):
        assert SHOWN in page.text_content(f"#{section}")
    assert page.locator("img").count() == 0
    assert not {"\u202e", "\x1b"} & set(page.text_content("main"))
    assert page.inner_text("#reproduce pre") == r"commreplay replay 'it'\''s $(here)' $'a\x0ab'"


@pytest.mark.parametrize(
    "ranks, calls, said",
    [(1024, 60, "32 of 1,024 ranks are drawn"), (2, 12_000, "merged into one bar")],
)
def test_a_large_job_is_aggregated(stored, report_of, open_report, ranks, calls, said):
    late = ranks * 2 // 3
    path = report_of(grown(stored, ranks, calls, late))
    assert path.stat().st_size < 5_000_000
    page = open_report(path)
    assert said in page.inner_text("#timeline")
    assert column(page, "waiting", "Rank waited for") == [str(late)]
    # One column of the map: that of the late rank.
    cells = page.locator("#waiting .heat-map").first.locator(".heat")
    assert len(set(cells.evaluate_all("cells => cells.map(cell => cell.x.baseVal.value)"))) == 1
    whole = picture(page)
    page.get_by_role("button", name="Zoom in").click()
    assert picture(page) != whole


def test_a_damaged_result_is_refused(commreplay, stored):
    damages = [
        lambda document: document.pop("summary"),
        lambda document: document.update(calls=7),
        lambda document: document.update(groups=[]),
        lambda document: document["ranks"].pop(0),
        lambda document: document["ranks"][0].update(calls=[-1] * 12),
        lambda document: document["ranks"][0].update(streams=[3] * 12),
        lambda document: document["ranks"][0].update(recorded_ns=[0, 1e300]),
        lambda document: document["ranks"][0].update(recorded_ns=[0]),
        lambda document: document["ranks"][0].update(samples=[]),
        lambda document: document["calls"][0]["replayed"].update(transfer_us="fast"),
    ]
    for damage in damages:
        document = copy.deepcopy(stored)
        damage(document)
        (commreplay.folder / "result.json").write_text(json.dumps(document))
        assert "damaged" in commreplay.refusal("report", "result.json", "--format", "html")
        assert not (commreplay.folder / "report.html").exists()


def test_a_sweep_has_its_peak_charts_and_a_sortable_table(report_of, open_report):
    document = released("bench")
    nothing = {"dtype": None, "op": None, "bytes": 0, "algbw_gbps": None, "busbw_gbps": None}
    document["rows"].append({**document["rows"][0], "collective": "barrier", **nothing})
    page = open_report(report_of(document))
    assert not re.search(r"NaN|undefined|Infinity|\[object", page.inner_html("main"))
    assert "3.04 GB/s, with all_reduce of 64 KiB" in page.inner_text("h1")
    latency, bandwidth = page.locator("#against-size .chart").all()
    assert (latency.locator(".marker").count(), bandwidth.locator(".marker").count()) == (6, 3)
    page.click("#figures th:has-text('busbw') button")
    assert column(page, "figures", "busbw GB/s") == ["3.04", "1.03", "0.58", "–"]
    page.click("#figures th:has-text('busbw') button")
    assert column(page, "figures", "busbw GB/s") == ["0.58", "1.03", "3.04", "–"]
    page.select_option("#against-size select", label="barrier")
    assert latency.locator(".marker").count() == 2


def test_a_sweep_with_wrong_data_or_on_mocks_claims_no_bandwidth(report_of, open_report):
    document = released("bench")
    document["ranks"][0]["device_backend"]["is_double"] = True
    assert "mock" in open_report(report_of(document)).inner_text("h1")
    document.update(verified=False, wrong_outputs=["rank 1 differs"])
    page = open_report(report_of(document))
    assert "wrong data" in page.inner_text("h1")
    assert "rank 1 differs" in page.inner_text(".banner.bad")


def test_text_in_a_sweep_stays_text(report_of, open_report):
    document = released("bench")
    # Otherwise the values of unknown variables are hidden as it is read, and never reach the page.
    document["secrets_hidden"] = True
    document.update(verified=False, wrong_outputs=[HOSTILE], command=[HOSTILE])
    document["notes"][0]["message"] = document["settings"]["library"] = HOSTILE
    document["rows"][0]["choices"] = [{"algorithm": HOSTILE, "protocol": HOSTILE, "channels": 1}]
    for rank in document["ranks"]:
        rank.update(host=HOSTILE, variables={HOSTILE: HOSTILE})
        rank["device_backend"].update(name=HOSTILE, library_version=HOSTILE, library_path=HOSTILE)
        rank["settings"][0].update(name=HOSTILE, requested=HOSTILE, source=HOSTILE)
    page = open_report(report_of(document))
    for part in ("#warnings", ".banner.bad", "#figures", "#environment"):
        assert SHOWN in page.text_content(part)
    assert page.locator("img").count() == 0
    assert not {"\u202e", "\x1b"} & set(page.text_content("main"))


def test_the_largest_sweep_stays_small_and_knows_its_peak(report_of, open_report):
    document = released("bench")
    document["rows"] = [
        {**document["rows"][0], "bytes": 1024 * row, "busbw_gbps": row / 100}
        for row in range(1, 10_001)
    ]
    document["ranks"] = [
        {**document["ranks"][0], "rank": rank, "variables": {"NCCL_HOSTID": f"node-{rank}"}}
        for rank in range(1024)
    ]
    document.update(world_size=1024, group_size=1024)
    document["groups"][0]["ranks"] = list(range(1024))
    path = report_of(document)
    assert path.stat().st_size < 5_000_000
    page = open_report(path)
    assert "100 GB/s" in page.inner_text("h1")
    assert "of 10,000 rows are shown" in page.inner_text("#figures")
