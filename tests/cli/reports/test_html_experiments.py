"""The pages of regress, compare and tune, from stored results, in Chromium."""

import copy
import json
import subprocess

import pytest
from browser import open_report  # noqa: F401
from released import released

HOSTILE = "</script><img src=x onerror=alert(1)>'\"$(touch hit)`touch hit`\n\x1b[2J\u202e"
MOST_BYTES = 5_000_000


def bisection():
    """The released regress, as if its candidate had been three releases."""
    document = released("regress")
    (unclear,) = document["comparisons"]
    unclear.update(
        candidate="ring", environment=[{"name": "A", "baseline": None, "candidate": "1"}]
    )
    unclear["classes"] = [{**unclear["classes"][0], "bytes": 1 << power} for power in (20, 22, 18)]
    broken = {**unclear, "candidate": "broken", "error": "broken: hung", "step": None}
    slower = copy.deepcopy({**unclear, "candidate": "tcp", "verdict": "slower", "advice": None})
    slower["step"].update(ratio=2.0, low=1.5, high=2.5)
    slower["environment"][0]["candidate"] = "2"
    names = ["ring", "broken", "tcp"]
    first = document["trials"][0]
    baseline = document["baseline"]["name"]

    def rounds(stage, name, count, **outcome):
        sides = ({"variant": baseline}, {"variant": name, **outcome})
        return [
            {**first, "stage": stage, "round": n, **side} for n in range(count) for side in sides
        ]

    tried = {"contents": "all of step 5", "pace": "asap", "calls": 4, "comparison": slower}
    return document | {
        "verdict": "slower",
        "candidates": [{**document["baseline"], "name": name} for name in names],
        "comparisons": [unclear, broken, slower],
        "bisection": {"answer": "One of three.", "first_slow": None, "suspects": names},
        "reproducer": {"answer": "Send it.", "file": "r", "command": "run r", "tries": [tried]},
        "trials": rounds("bisect-3", "tcp", 7)
        + rounds("bisect-2", "broken", 3, error="hung", measurement=None)
        + rounds("bisect-1", "ring", 9)
        + rounds("reproduce-asap", "tcp", 7),
    }


def tuned():
    """The released tune, as if its confirmation had been clear."""
    document = released("tune")
    (best,) = document["confirmations"]
    best["comparison"]["verdict"] = "faster"
    best["comparison"]["step"].update(ratio=0.8, low=0.7, high=0.9)
    settings = {key: best[key] for key in ("name", "variables", "register")}
    return document | {
        "beats_default": True,
        "answer": "These settings beat the default.",
        "advice": None,
        "settings": {**settings, "conditions": ["A was set before."]},
        "left_out": [{"settings": "B=1", "reason": "B is never read", "points": 1}],
    }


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


@pytest.mark.parametrize("name", ["regress", "compare"])
def test_a_comparison_opens_with_the_terminals_answer(show, name):
    document = released(name)
    document["command"] = ["commreplay", document["document"], "my traces"]
    page = show(document, "dark")
    assert page.inner_text("h1") == document.get("comparisons", [document])[0]["answer"]
    assert len(column(page, "calls", "Size")) == 1
    for note in document["notes"]:
        assert note["message"] in page.inner_text("main")
    assert page.inner_text("#reproduce pre").endswith(" 'my traces'")


def test_one_round_has_advice_and_no_interval(show):
    document = released("regress")
    (only,) = document["comparisons"]
    for estimate in (only["step"], only["transfer"], *only["classes"]):
        estimate.update(low=None, high=None)
    page = show(document)
    assert page.locator("#verdict .estimate").count() == 1
    assert page.locator(".interval").count() == 0
    assert only["advice"] in page.inner_text("#verdict")
    assert set(column(page, "calls", "Finding")) == {"too few launches"}


def test_both_modes_and_the_hangs_have_their_rates(show):
    document = released("regress")
    (only,) = document["comparisons"]
    steady = {"tried": 20, "hung": 0, "failed": 0, "compared": 19, "slow": 0}
    steady |= {"usual_us": 100, "slow_us": None, "mean_us": 100}
    only["launches"] = {
        "baseline": steady,
        "candidate": steady | {"hung": 1, "slow": 2, "slow_us": 300, "mean_us": 121},
        "usual": only["step"],
        "mean": only["step"],
        "highest_slow_rate": 0.4,
    }
    page = show(document)
    assert column(page, "launches", "Slow") == ["0 of 19 (0.0%)", "2 of 19 (10.5%)"]
    assert column(page, "launches", "Hung") == ["0 of 20 (0.0%)", "1 of 20 (5.0%)"]


def test_a_bisection_shows_its_releases_failures_and_reproducer(show):
    document = bisection()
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
    page = show(bisection())

    def points_by_chart():
        return [each.locator(".marker").count() for each in page.locator("#launches .chart").all()]

    # The reproducer's launches are of another workload, and are not among them.
    assert points_by_chart() == [14, 14]
    assert column(page, "what-differs", "Candidate") == ["2"]
    page.select_option("#launches select", label="ring")
    assert points_by_chart() == [14, 18]
    assert column(page, "what-differs", "Candidate") == ["1"]
    page.select_option("#launches select", label="broken")
    assert page.locator(".failure-mark").count() == 3


def test_calls_show_a_change_of_algorithm_and_sort_by_size(show):
    document = bisection()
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
    document = bisection()
    next(trial for trial in document["trials"] if trial["error"])["wrong_data"] = True
    mocks = {"kind": "environment", "code": "mock_libraries", "message": "Not a GPU."}
    document["notes"] = [mocks]
    page = show(document)
    text = page.inner_text("main")
    above = text[: text.index(page.inner_text("h1"))]
    assert "Not a GPU." in above and "broken gave wrong results" in above


def test_tune_gives_the_confirmed_gain_and_not_the_searchs(show):
    page = show(tuned())
    assert page.inner_text("h1") == "These settings beat the default."
    assert "−20.0%" in page.inner_text(".tiles")
    assert "export OMPI_MCA_coll_libnbc_iallreduce_algorithm=1" in page.inner_text("pre")
    assert "was set before" in page.inner_text("main")
    assert "Chance flatters" in page.inner_text("#ranking")
    assert column(page, "ranking", "Remark")[0] == "confirmed"
    assert "B is never read" in page.inner_text("#left-out")


def test_without_a_winner_there_is_nothing_to_copy(show):
    document = released("tune")
    rules = ["allreduce,0,-1,tree,ll,1,1,1"]
    document["tuner_rules"] = {"status": "rejected", "rules": rules, "confirmation": None}
    page = show(document)
    assert page.inner_text("h1") == document["answer"]
    assert document["advice"] in page.inner_text("main")
    assert "not recommended" in page.inner_text("#rules-by-size")
    assert page.locator("pre:visible").all_inner_texts() == [page.inner_text("#reproduce pre")]


def test_copied_settings_give_a_shell_their_values_and_run_nothing(show, tmp_path):
    document = tuned()
    quoted = "it's $(touch hit)"
    document["settings"]["variables"] = {"NCCL_A": HOSTILE, "NCCL_B": quoted, HOSTILE: "1"}
    hidden = {"C": "private", "NCCL_D": "http://me:private@host"}
    document["settings"]["variables"] |= hidden
    lines = show(document).inner_text("pre")
    for name in hidden:
        assert f"# The value of {name} is hidden here; exports.sh has it." in lines.splitlines()
    script = lines + '\nprintf %s "$NCCL_A$NCCL_B${C+set}${NCCL_D+set}"'
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.decode() == HOSTILE + quoted
    assert not (tmp_path / "hit").exists()


def with_hostile_text(value, key=""):
    if isinstance(value, dict):
        return {name: with_hostile_text(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_hostile_text(each, key) for each in value]
    words = {
        "document",
        "verdict",
        "method",
        "ending",
        "kind",
        "pace",
        "register",
        "cause",
        "status",
    }
    return value + HOSTILE if isinstance(value, str) and key not in words else value


@pytest.mark.parametrize("make", [bisection, tuned, lambda: released("compare")])
def test_text_stays_text(show, make):
    page = show(with_hostile_text(make()))
    text = page.text_content("main")
    assert "<img src=x" in text
    assert not {"\x1b", "\u202e"} & set(text)
    assert page.locator("img").count() == 0


def test_thousands_of_trials_stay_small(show):
    document = tuned()
    names = [f"NCCL_BUFFSIZE={point} NCCL_ALGO=Tree" for point in range(4096)]
    document["ranking"] += [{**document["ranking"][1], "name": name} for name in names]
    document["trials"] += [{**document["trials"][0], "variant": name} for name in names]
    assert "200 of 4,099 points are shown" in show(document).inner_text("#ranking")


def test_the_one_slower_candidate_among_very_many_is_kept(show):
    document = bisection()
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
