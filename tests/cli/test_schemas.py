"""The published schemas. Every document that any other test gets is checked in conftest.py."""

import json

import pytest
from conftest import ROOT
from document_schemas import SCHEMAS, check_document, published, strict_validator
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

FIXTURES = ROOT / "tests" / "fixtures"
FILES = sorted(path.name for path in SCHEMAS.glob("*.schema.json"))
STORED = sorted(path.name for path in FIXTURES.glob("*-v*.json"))


def stored(name):
    return json.loads((FIXTURES / name).read_text())


def errors_in(document, name=None):
    """As a user would validate: with the files as they are."""
    registry = Registry().with_resources(
        (file, Resource.from_contents(published(file))) for file in FILES
    )
    schema = published(f"{name or document['document']}.schema.json")
    return list(Draft202012Validator(schema, registry=registry).iter_errors(document))


def holder(document, path):
    for step in path[:-1]:
        document = document[step]
    return document


@pytest.mark.parametrize("file", FILES)
def test_a_schema_is_well_formed_and_its_references_resolve(file):
    Draft202012Validator.check_schema(published(file))
    assert strict_validator(file.removesuffix(".schema.json")).schema["title"]


@pytest.mark.parametrize("name", STORED)
def test_released_results_are_valid(name):
    assert errors_in(stored(name)) == []
    check_document(stored(name))


def test_each_line_of_a_released_journal_is_valid():
    lines = [json.loads(line) for line in (FIXTURES / "trials-v1.jsonl").read_text().splitlines()]
    assert [errors_in(line, "trials") for line in lines] == [[], [], []]
    del lines[1]["definition"]
    assert errors_in(lines[1], "trials")


def test_what_an_experiment_stores_is_described(commreplay, sample):
    quick = ("--backend", "mpi", "--warmup", 0, "--iterations", 1, "--max-rounds", 1)
    commreplay.json("regress", sample, *quick, "--candidate", "A=1", "-o", "out")
    check_document(json.loads((commreplay.folder / "out/result.json").read_text()))
    lines = (commreplay.folder / "out/trials.jsonl").read_text().splitlines()
    assert len(lines) == 3
    for line in lines:
        check_document(json.loads(line), "trials")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("result-v1.json", ["later"]),
        ("result-v1.json", ["calls", 0, "recorded", "later"]),
        ("bench-v1.json", ["ranks", 1, "device_backend", "later"]),
        ("tune-v1.json", ["confirmations", 0, "comparison", "step", "later"]),
    ],
)
def test_a_new_key_suits_a_reader_but_fails_these_tests(name, path):
    document = stored(name)
    holder(document, path)[path[-1]] = 1
    assert errors_in(document) == []
    with pytest.raises(AssertionError, match="'later' was unexpected"):
        check_document(document)


ABSENT = object()


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("result-v1.json", ["format_version"], 2),
        ("result-v1.json", ["notes"], ABSENT),
        ("result-v1.json", ["calls", 0, "kind"], "allreduce"),
        ("result-v1.json", ["calls", 0, "bytes"], -1),
        ("result-v1.json", ["ranks", 0, "samples", 0, "calls_ns", 0], 0.5),
        ("bench-v1.json", ["rows", 0, "p50_us"], None),
        ("regress-v1.json", ["verdict"], "better"),
        ("regress-v1.json", ["comparisons", 0, "step", "low"], ABSENT),
        ("tune-v1.json", ["trials", 0, "measurement", "step_us"], "12"),
        ("tune-v1.json", ["settings", "variables", "NCCL_ALGO"], 1),
    ],
)
def test_a_broken_document_is_refused(name, path, value):
    document = stored(name)
    if value is ABSENT:
        del holder(document, path)[path[-1]]
    else:
        holder(document, path)[path[-1]] = value
    assert errors_in(document)
    with pytest.raises(AssertionError, match="schema.json"):
        check_document(document)
