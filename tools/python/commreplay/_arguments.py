"""Turns a call's arguments into the words of a command line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._flags import FLAGS_OF, Location, Locations, Repeated, StrPath, Switch

# They choose what is printed, and that is always the document here.
PRINTING_FLAGS = ("json", "all", "help")


def path_text(path: StrPath) -> str:
    """No shell runs, so without this `~/out` would make a folder named `~`."""
    return os.path.expanduser(os.fspath(path))


def command_words(command: str, operands: Sequence[StrPath], flags: Mapping[str, Any]) -> list[str]:
    words = [command]
    for name, value in flags.items():
        if name in PRINTING_FLAGS:
            raise TypeError(f"{command}() always returns the whole document; leave out {name}")
        if value is not None:
            words += _flag_words(name, FLAGS_OF[command].get(name), value)
    words.append("--json")
    # After this, a path that starts with a dash is no flag.
    paths = [path_text(path) for operand in operands for path in _operand_items(operand)]
    return [*words, "--", *paths] if paths else words


def _operand_items(operand: Any) -> list[Any]:
    """A list or a glob stands for its paths."""
    return [operand] if isinstance(operand, os.PathLike) else _items(operand)


def _flag_words(name: str, kind: object, value: Any) -> list[str]:
    """A name of no known `kind` is passed on, for the program to take or to correct."""
    flag = "--" + name.replace("_", "-")
    if kind == Switch:
        # Without either flag the job decides, which is not what False asks for.
        if name == "cuda_graph" and not value:
            return ["--no-cuda-graph"]
        return [flag] if value else []
    if kind is not None and isinstance(value, bool):
        raise TypeError(f"{name} takes a value and not {value}; None leaves it out")
    if kind == Location:
        texts = [path_text(value)]
    elif kind == Locations:
        texts = [path_text(each) for each in _items(value)]
    elif kind == Repeated and isinstance(value, Mapping):
        texts = [f"{key}={_setting_text(each)}" for key, each in value.items()]
    elif kind == Repeated:
        texts = [_text(each) for each in _items(value)]
    else:
        texts = [",".join(map(_text, _items(value)))]
    if kind is None:
        # One word, or an unknown flag's value would pass for the first operand.
        return [f"{flag}={texts[0]}"]
    # Two words, because the parser takes `--flag=` for a flag whose value is still to come.
    return [word for text in texts for word in (flag, text)]


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))


def _items(value: Any) -> list[Any]:
    return list(value) if _is_list(value) else [value]


def _setting_text(value: Any) -> str:
    """A list is the values for `--vary` to try, between which a comma is written `\\,`."""
    if _is_list(value):
        return ",".join(_text(each).replace(",", "\\,") for each in value)
    return _text(value)


def _text(value: object) -> str:
    if isinstance(value, (os.PathLike, bytes)):
        return os.fsdecode(value)
    if value is None or isinstance(value, Mapping):
        raise TypeError(f"expected text or a number, and got {type(value).__name__}")
    # The libraries read their variables as numbers.
    return str(int(value)) if isinstance(value, bool) else str(value)
