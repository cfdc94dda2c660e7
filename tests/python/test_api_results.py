"""Tables, pages and stored results."""

import gzip
import os
import pickle
import shutil
from pathlib import Path

import pandas
import pytest
from conftest import ROOT
from dumps import write_dumps
from python_api import api, run_python  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("error", r"ignore:\[\w+\] ")
RELEASED = ROOT / "tests/fixtures/released"


def test_tables_hold_the_documents_figures_exactly(api, root):
    result = api.predict(root / "sample_traces/experts-4", transfer_scale=0.7)
    for name in ("calls", "classes"):
        table = getattr(result, name)
        assert table["bytes"].tolist() == [row["bytes"] for row in result[name]]
        assert table["predicted_transfer_us"].tolist() == [
            row["predicted"]["transfer_us"] for row in result[name]
        ]
    assert result.steps["predicted_us"].tolist() == [row["predicted_us"] for row in result["steps"]]
    types = result.calls.dtypes[["kind", "bytes", "ratio", "recorded_upper_bound"]]
    assert list(map(str, types)) == ["string", "Int64", "Float64", "boolean"]


def test_what_is_missing_stays_missing_and_text_stays_text(api, tmp_path):
    names = ["007", "NA", "true", 'a "b", c', "é"]

    def program(dump):
        for name in names:
            dump.call(group=name)

    dumps = write_dumps(tmp_path / "dumps", program, 2, dict.fromkeys(names, [0, 1]))
    result = api.predict(dumps, cluster="h100-sxm")
    calls = result.calls
    assert calls["group_name"].tolist() == names
    assert calls["predicted_transfer_us"].notna().all()
    for column in ("recorded_transfer_us", "recorded_upper_bound", "recorded_last_rank", "ratio"):
        assert all(cell is pandas.NA for cell in calls[column])
    alone = api.predict(dumps, cluster="h100-sxm", groups="007")
    assert alone.classes["group_name"].tolist() == ["007"]


def test_a_document_without_exports_gives_its_lists(api, sample):
    result = api.inspect(sample)
    assert result.table("ranks")["ops.all_reduce.count"].tolist() == [9, 9]
    with pytest.raises(LookupError, match="this inspect has no table calls; it has .*groups"):
        result.table("calls")
    with pytest.raises(LookupError, match="check has no report"):
        api.check(sample).html()


def test_without_pandas_only_the_tables_fail(site_packages, tmp_path, sample):
    code = f"""
import commreplay
result = commreplay.predict({str(sample)!r})
assert "<iframe" in result._repr_html_() and "calls" in result.table_names()
try:
    result.calls
except ImportError as error:
    print(error)
"""
    # With -S, Python sees no installed package.
    assert "pip install pandas" in run_python(code, site_packages, tmp_path, "-S")


def test_a_result_outlives_its_folder_but_is_never_taken_for_its_successor(api, sample):
    first = api.predict(sample, output="out")
    page = Path("out/report.html").read_text()
    second = api.predict(sample, output="out", overwrite=True, steps=1)
    copy = pickle.loads(pickle.dumps(first))
    assert (len(copy.steps), len(second.steps)) == (3, 1)
    assert copy.html() == page
    with pytest.raises(api.InputError, match="no longer holds this result"):
        api.report(first)
    with pytest.raises(api.InputError, match="this inspect is not a stored result"):
        api.report(api.inspect(sample))


@pytest.mark.parametrize("kind", ["replay", "predict", "bench", "compare", "regress", "tune"])
def test_results_of_the_first_release_open(api, kind):
    shutil.copytree(RELEASED / kind, "old")
    before = os.listdir("old")
    result = api.load("old")
    assert (result["document"], result.exit_status) == (kind, None)
    assert all(result.table(name).columns.size > 1 for name in result.table_names())
    assert len(result.table("rows" if kind == "bench" else "classes")) > 0
    assert (os.listdir(), os.listdir("old")) == (["old"], before)


def test_loading_warns_and_reads_gzip(api, sample):
    stored = api.predict(sample, steps=1)
    Path("result.json.gz").write_bytes(gzip.compress(stored.path.read_bytes()))
    with pytest.warns(api.ResultWarning) as warnings:
        loaded = api.load("result.json.gz")
    assert "steps_selected" in [each.message.code for each in warnings]
    assert loaded == stored
    assert loaded.calls.equals(stored.calls)


def test_what_is_no_result_is_refused(api):
    Path("cut.json").write_bytes((RELEASED / "replay/result.json").read_bytes()[:500])
    for path in ("absent", ".", "cut.json", RELEASED / "tune/trials.jsonl"):
        with pytest.raises(api.InputError, match=str(path)):
            api.load(path)
