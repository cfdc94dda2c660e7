"""The published schemas. Every document that any other test gets is checked in conftest.py."""

import json

import pytest
from document_schemas import SCHEMAS, check_document, published, strict_validator
from jsonschema import Draft202012Validator
from referencing import Registry, Resource
from released import RELEASED, RESULTS, released

FILES = sorted(path.name for path in SCHEMAS.glob("*.schema.json"))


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


@pytest.mark.parametrize("name", RESULTS)
def test_released_results_are_valid(name):
    assert errors_in(released(name)) == []
    check_document(released(name))


@pytest.mark.parametrize("name", ["regress", "tune"])
def test_each_line_of_a_released_journal_is_valid(name):
    journal = (RELEASED / name / "trials.jsonl").read_text()
    lines = [json.loads(line) for line in journal.splitlines()]
    assert not any(errors_in(line, "trials") for line in lines)
    del lines[1]["definition"]
    assert errors_in(lines[1], "trials")


def test_what_an_experiment_stores_is_described(commreplay, sample):
    quick = ("--backend", "mpi", "--warmup", 0, "--iterations", 1, "--rounds", 1)
    commreplay.json("regress", sample, *quick, "--candidate", "A=1", "-o", "out")
    check_document(json.loads((commreplay.folder / "out/result.json").read_text()))
    lines = (commreplay.folder / "out/trials.jsonl").read_text().splitlines()
    assert len(lines) == 3
    for line in lines:
        check_document(json.loads(line), "trials")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("replay", ["later"]),
        ("replay", ["calls", 0, "recorded", "later"]),
        ("bench", ["ranks", 1, "device_backend", "later"]),
        ("tune", ["confirmations", 0, "comparison", "step", "later"]),
    ],
)
def test_a_new_key_suits_a_reader_but_fails_these_tests(name, path):
    document = released(name)
    holder(document, path)[path[-1]] = 1
    assert errors_in(document) == []
    with pytest.raises(AssertionError, match="'later' was unexpected"):
        check_document(document)


ABSENT = object()


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("replay", ["format_version"], 2),
        ("replay", ["notes"], ABSENT),
        ("replay", ["notes", 0, "severity"], "fatal"),
        ("replay", ["notes", 0, "code"], "without_a_severity"),
        ("replay", ["ranks", 0, "streams"], ABSENT),
        ("replay", ["calls", 0, "kind"], "allreduce"),
        ("replay", ["calls", 0, "bytes"], -1),
        ("replay", ["ranks", 0, "samples", 0, "calls_ns", 0], 0.5),
        ("bench", ["rows", 0, "p50_us"], None),
        ("regress", ["verdict"], "better"),
        ("regress", ["comparisons", 0, "step", "low"], ABSENT),
        ("tune", ["trials", 0, "measurement", "step_us"], "12"),
        ("tune", ["ranking", 0, "variables", "NCCL_ALGO"], 1),
    ],
)
def test_a_broken_document_is_refused(name, path, value):
    document = released(name)
    if value is ABSENT:
        del holder(document, path)[path[-1]]
    else:
        holder(document, path)[path[-1]] = value
    assert errors_in(document)
    with pytest.raises(AssertionError, match="schema.json"):
        check_document(document)
