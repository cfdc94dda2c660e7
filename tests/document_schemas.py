"""Checks the program's documents against the schemas in schemas/."""

import functools
import json
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

SCHEMAS = Path(__file__).resolve().parents[1] / "schemas"
# One piece of code writes all the items of a list, and jsonschema is slow.
MOST_ITEMS = 24


@functools.cache
def published(file):
    return json.loads((SCHEMAS / file).read_text())


def flattened(schema, file):
    """`schema` with references replaced by their targets, and objects merged with their bases."""
    if isinstance(schema, list):
        return [flattened(each, file) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        assert set(schema) <= {"$ref", "description"}, schema
        target, name = schema["$ref"].split("#/$defs/")
        return flattened(published(target or file)["$defs"][name], target or file)
    flat = {key: flattened(value, file) for key, value in schema.items() if key != "$defs"}
    for base in flat.pop("allOf", []):
        flat["properties"] = {**base["properties"], **flat.get("properties", {})}
        assert flat.setdefault("type", "object") == base["type"], "a base would refuse null"
        flat["required"] = sorted({*base.get("required", []), *flat.get("required", [])})
    if "properties" in flat:
        flat["additionalProperties"] = False
    return flat


@functools.cache
def strict_validator(name):
    """Unlike the published schema, it refuses a key that is not described."""
    file = f"{name}.schema.json"
    return Draft202012Validator(flattened(published(file), file))


def thinned(value):
    """Long lists are cut to their two ends."""
    if isinstance(value, dict):
        return {key: thinned(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    if len(value) > MOST_ITEMS:
        value = value[: MOST_ITEMS // 2] + value[-MOST_ITEMS // 2 :]
    return [thinned(each) for each in value]


def check_document(document, name=None):
    name = name or document["document"]
    error = best_match(strict_validator(name).iter_errors(thinned(document)))
    assert error is None, f"schemas/{name}.schema.json: {error.json_path}: {error.message}"
