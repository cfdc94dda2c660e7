"""What a release has had, every later one has: commands, flags, JSON keys and headers.

The lists in tests/fixtures/released only grow. Before a release, add what is new with
`PYTHONPATH=tests .venv/bin/python tests/cli/project/test_promises.py`.
"""

import re
import subprocess
from collections import defaultdict

import pytest
from conftest import PROGRAM, ROOT
from document_schemas import SCHEMAS, flattened, published

RELEASED = ROOT / "tests/fixtures/released"


def flags():
    """By command. The completion is made from the declarations that the parser gets."""
    script = subprocess.check_output([PROGRAM, "--internal-completion"], text=True)
    found = re.findall(r"^ +(\w+)\) words='(.*)'", script, re.MULTILINE)
    return {command: set(words.split()) for command, words in found}


def add_keys(schema, path, found):
    for key, below in schema.get("properties", {}).items():
        found[path].add(key)
        add_keys(below, f"{path}.{key}", found)
    for below in [schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(below, dict):
            add_keys(below, f"{path}[]", found)
    for alternative in [*schema.get("anyOf", []), *schema.get("oneOf", [])]:
        add_keys(alternative, path, found)


def keys():
    """By the path of their object. Other tests hold the documents to these schemas."""
    found = defaultdict(set)
    for file in SCHEMAS.glob("*.schema.json"):
        add_keys(flattened(published(file.name), file.name), file.name.split(".")[0], found)
    return found


def headers():
    """By folder. test_install.py shows that these are installed."""
    found = defaultdict(set)
    listed = (ROOT / "cmake/PublicHeaders.cmake").read_text()
    for folder, name in re.findall(r"^ +(\S+)/(\w+\.h)\)?$", listed, re.MULTILINE):
        found[folder].add(name)
    return found


LISTS = {"flags.txt": flags, "keys.txt": keys, "headers.txt": headers}


def released(name):
    lines = [line.split() for line in (RELEASED / name).read_text().splitlines()]
    return {place: set(words) for place, *words in lines}


@pytest.mark.parametrize("name", LISTS)
def test_nothing_that_was_released_is_gone(name):
    now, before = LISTS[name](), released(name)
    gone = {place: words - now.get(place, set()) for place, words in before.items()}
    assert gone
    assert {place: words for place, words in gone.items() if words} == {}


if __name__ == "__main__":
    for name, find in LISTS.items():
        both = released(name)
        for place, words in find().items():
            both[place] = both.get(place, set()) | words
        lines = [" ".join([place, *sorted(both[place])]) + "\n" for place in sorted(both)]
        (RELEASED / name).write_text("".join(lines))
