"""The pages of regress, compare, tune and bench, from stored results, in Chromium."""

import json
import subprocess

import pytest
from browser import open_report  # noqa: F401
from conftest import ROOT

HOSTILE = "</script><img src=x onerror=alert(1)>'\"$(touch hit)`touch hit`\n\x1b[2J\u202e"
BISECTION = "regress-bisect-v1.json"
MOST_BYTES = 5_000_000


def stored(name):
    return json.loads((ROOT / "tests/fixtures" / name).read_text())


@pytest.fixture
def show(commreplay, open_report):  # noqa: F811
    def page_of(document, scheme="light"):
        (commreplay.folder / "result.json").write_text(json.dumps(document))
        commreplay.run("report", "result.json", "--format", "html", "--overwrite")
        path = commreplay.folder / "report.html"
        assert path.stat().st_size < MOST_BYTES
        page = open_report(path, scheme)
        for slip in ("NaN", "undefined", "Infinity", "[object"):
            assert slip not in page.inner_html("main")
        return page

    return page_of


def column(page, section, title):
    table = page.locator(f"#{section} table").first
    place = table.locator("th").all_text_contents().index(title) + 1
    return table.locator(f"td:nth-child({place})").all_text_contents()


@pytest.mark.parametrize("name", ["regress-v1.json", "compare-v1.json"])
def test_a_comparison_opens_with_the_terminals_answer(show, name):
    document = stored(name)
    document["command"] = ["commreplay", document["document"], "my traces"]
    page = show(document, "dark")
    assert page.inner_text("h1") == document.get("comparisons", [document])[0]["answer"]
    assert len(column(page, "calls", "Size")) == 3
    for note in document["notes"]:
        assert note["message"] in page.inner_text("#notes")
    assert page.inner_text("#reproduce pre").endswith(" 'my traces'")


def test_one_round_has_advice_and_no_interval(show):
    page = show(stored("regress-v1.json"))
    assert page.locator("#verdict .estimate").count() == 1
    assert page.locator(".interval").count() == 0
    assert "Raise --max-rounds" in page.inner_text("#verdict")
    assert set(column(page, "calls", "Finding")) == {"too few launches"}


def test_a_bisection_shows_its_releases_failures_and_reproducer(show):
    document = stored(BISECTION)
    page = show(document)
    assert page.inner_text("h1") == document["bisection"]["answer"]
    assert column(page, "verdicts", "Verdict") == ["inconclusive", "failed", "slower"]
    assert column(page, "verdicts", "Bisection") == ["may be the first"] * 3
    assert page.inner_text("#for-a-bug-report pre") == document["reproducer"]["command"]
    assert column(page, "failed-trials", "Variant") == ["broken"]

    band = page.locator(".threshold-band").bounding_box()
    unclear, slower = (each.bounding_box() for each in page.locator("#verdicts .interval").all())
    assert unclear["x"] < band["x"] and band["x"] + band["width"] < slower["x"]


def test_each_candidate_has_its_own_launches(show):
    page = show(stored(BISECTION))

    def points_by_chart():
        return [each.locator(".marker").count() for each in page.locator("#launches .chart").all()]

    # The reproducer's launches are of another workload, and are not among them.
    assert points_by_chart() == [20, 20]
    assert "self,tcp" in column(page, "what-differs", "Candidate")
    page.select_option("#launches select", label="ring")
    assert points_by_chart() == [26, 26]
    assert column(page, "what-differs", "Candidate") == ["ring (no effect)"]
    page.select_option("#launches select", label="broken")
    assert page.locator(".failure-mark").count() == 3


def test_calls_show_a_change_of_algorithm_and_sort_by_size(show):
    document = stored(BISECTION)
    document["comparisons"][-1]["classes"][0].update(
        baseline_choices=[{"algorithm": "Ring", "protocol": "LL", "channels": 2}],
        candidate_choices=[{"algorithm": "Tree", "protocol": "Simple", "channels": None}],
    )
    page = show(document)
    assert column(page, "calls", "Algorithm")[0] == "Ring/LL/2 → Tree/Simple"
    for _ in range(2):
        page.click("#calls th:has-text('Size') button")
    assert column(page, "calls", "Size") == ["256 KiB", "1 MiB", "4 MiB"]


def test_wrong_data_and_mocks_are_said_before_any_figure(show):
    document = stored(BISECTION)
    next(trial for trial in document["trials"] if trial["error"])["wrong_data"] = True
    document["trials"][0]["measurement"]["environment"]["test doubles"] = "yes"
    document["trials"][1]["measurement"]["environment"]["test doubles"] = "yes"
    wrong, mock = show(document).locator("main > .banner").all_inner_texts()
    assert "broken gave wrong results" in wrong
    assert "Mock" in mock


def test_a_partial_result_says_so_before_anything_else(show):
    document = stored("bench-v1.json")
    document["notes"].insert(0, {"kind": "partial", "message": "Partial result: 3 of 9."})
    assert show(document).inner_text("main").startswith("Partial result. 3 of 9.")


def test_tune_gives_the_confirmed_gain_and_not_the_searchs(show):
    page = show(stored("tune-v1.json"))
    assert page.inner_text("h1") == "These settings beat the default."
    assert "−75.3%" in page.inner_text(".tiles")
    assert "export OMPI_MCA_coll_tuned_allreduce_algorithm=ring\n" in page.inner_text("pre")
    assert "was set before" in page.inner_text("main")
    assert "Chance flatters" in page.inner_text("#ranking")
    assert column(page, "ranking", "Remark") == ["confirmed", "default"]
    assert "no non-blocking allreduce" in page.inner_text("#left-out")


@pytest.mark.parametrize(
    ("more", "answer"),
    [
        ({"answer": "Nothing beats it.", "advice": "Try more."}, "Nothing beats it."),
        ({"confirmations": []}, "No setting was shown to beat the default."),
        ({"no_answer": "all failed"}, "There is no answer: all failed."),
    ],
)
def test_without_a_winner_there_is_nothing_to_copy(show, more, answer):
    document = stored("tune-v1.json")
    comparison = document["confirmations"][0]["comparison"]
    comparison["verdict"] = "inconclusive"
    comparison["step"].update(low=0.5, ratio=1.0, high=1.1)
    rules = {"status": "rejected", "rules": ["allreduce,0,-1,tree,ll,1,1,1"], "confirmation": None}
    document.update(beats_default=False, settings=None, step=None, tuner_rules=rules, **more)
    page = show(document)
    assert page.inner_text("h1") == answer
    assert more.get("advice", "") in page.inner_text("main")
    assert page.locator("pre:visible").count() == 0


def test_copied_settings_give_a_shell_their_values_and_run_nothing(show, tmp_path):
    document = stored("tune-v1.json")
    quoted = "it's $(touch hit)"
    document["settings"]["variables"] = {"A": HOSTILE, "B": quoted, HOSTILE: "1"}
    script = show(document).inner_text("pre") + '\nprintf %s "$A$B"'
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.decode() == HOSTILE + quoted
    assert not (tmp_path / "hit").exists()


def with_hostile_text(value, key=""):
    if isinstance(value, dict):
        return {name: with_hostile_text(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_hostile_text(each, key) for each in value]
    return value + HOSTILE if isinstance(value, str) and key != "document" else value


@pytest.mark.parametrize("name", [BISECTION, "compare-v1.json", "tune-v1.json", "bench-v1.json"])
def test_text_stays_text(show, name):
    page = show(with_hostile_text(stored(name)))
    text = page.text_content("main")
    assert "<img src=x" in text
    assert not {"\x1b", "\u202e"} & set(text)
    assert page.locator("img").count() == 0


def test_a_sweep_has_its_peak_charts_and_a_sortable_table(show):
    document = stored("bench-v1.json")
    nothing = {"dtype": None, "op": None, "bytes": 0, "algbw_gbps": None, "busbw_gbps": None}
    document["rows"].append({**document["rows"][0], "collective": "barrier", **nothing})
    page = show(document)
    assert "2.26 GB/s, with all_reduce of 1 MiB" in page.inner_text("h1")
    latency, bandwidth = page.locator("#against-size .chart").all()
    assert (latency.locator(".marker").count(), bandwidth.locator(".marker").count()) == (4, 2)
    for _ in range(2):
        page.click("#figures th:has-text('busbw') button")
    assert column(page, "figures", "busbw GB/s") == ["0.70", "2.26", "–"]
    page.select_option("#against-size select", label="barrier")
    assert latency.locator(".marker").count() == 2


def test_a_sweep_with_wrong_data_or_on_mocks_claims_no_bandwidth(show):
    document = stored("bench-v1.json")
    document["ranks"][0]["device_backend"]["is_double"] = True
    assert "mock" in show(document).inner_text("h1")
    document.update(verified=False, wrong_outputs=["rank 1 differs"])
    page = show(document)
    assert "wrong data" in page.inner_text("h1")
    assert "rank 1 differs" in page.inner_text(".banner.bad")


def test_the_largest_sweep_stays_small_and_knows_its_peak(show):
    document = stored("bench-v1.json")
    document["rows"] = [
        {**document["rows"][0], "bytes": 1024 * row, "busbw_gbps": row / 100}
        for row in range(1, 10_001)
    ]
    document["ranks"] = [
        {**document["ranks"][0], "rank": rank, "variables": {"NCCL_HOSTID": f"node-{rank}"}}
        for rank in range(1024)
    ]
    page = show(document)
    assert "100 GB/s" in page.inner_text("h1")
    assert "of 10,000 rows are shown" in page.inner_text("#figures")


def test_thousands_of_trials_stay_small(show):
    document = stored("tune-v1.json")
    names = [f"NCCL_BUFFSIZE={point} NCCL_ALGO=Tree" for point in range(4096)]
    document["ranking"] += [{**document["ranking"][1], "name": name} for name in names]
    document["trials"] += [{**document["trials"][0], "variant": name} for name in names]
    assert "200 of 4,098 points are shown" in show(document).inner_text("#ranking")


def test_the_one_slower_candidate_among_very_many_is_kept(show):
    document = stored(BISECTION)
    slower, unclear = (
        next(
            each for each in document["comparisons"] if each["verdict"] == verdict and each["step"]
        )
        for verdict in ("slower", "inconclusive")
    )
    many = [
        {**unclear, "candidate": f"v{n}", "classes": unclear["classes"] * 30} for n in range(150)
    ]
    document.update(bisection=None, comparisons=[*many, slower])
    page = show(document)
    assert "1 candidate is slower, 150 candidates are inconclusive" in page.inner_text("h1")
    assert column(page, "verdicts", "Verdict")[0] == "slower"
