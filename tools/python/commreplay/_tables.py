"""Reads what the program wrote into pandas tables."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame, Series

# The program quotes text, and nothing else.
QUOTED = re.compile(r'"([^"]*(?:""[^"]*)*)"')
TEXT_MARK = "$"
# These stay floats where every value happens to be whole.
MEASURE = re.compile(r"(_us|_s|_gbps|ratio)$")


def from_csv(text: str) -> DataFrame:
    """An empty cell becomes `pandas.NA`, in a column that keeps its type."""
    # pandas ignores quotes when it infers types: a group named "0" would become a number, and one
    # named "NA" would be lost. So text is marked, and the types are given here.
    marked = QUOTED.sub(rf'"{TEXT_MARK}\1"', text)
    table: DataFrame = _pandas().read_csv(io.StringIO(marked), dtype="string")
    return table.assign(**{heading: _typed(heading, table[heading]) for heading in table.columns})


def _typed(heading: str, cells: Series[str]) -> Series[Any]:
    first = next(iter(cells.dropna()), "")
    if first.startswith(TEXT_MARK):
        return cells.str[1:]
    if first in ("true", "false"):
        return (cells == "true").astype("boolean")
    if not MEASURE.search(heading):
        if not first:
            return cells.astype(object)
        with suppress(ValueError):
            return cells.astype("Int64")
    return cells.astype("Float64")


def from_objects(rows: list[dict[str, Any]]) -> DataFrame:
    """Nested keys become columns such as `ops.all_reduce.count`."""
    table: DataFrame = _pandas().json_normalize(rows)
    return table


def _pandas() -> ModuleType:
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "tables need pandas: run `pip install pandas`, or read the same figures from the"
            ' document, as in result["steps"]',
            name="pandas",
        ) from error
    return pandas
