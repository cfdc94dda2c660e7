"""A command's document, with the tables and the page that the program makes of it."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from . import _inline, _process, _tables
from ._errors import bad_input

if TYPE_CHECKING:
    from pandas import DataFrame

RESULT_NAME = "result.json"
PAGE_NAME = "report.html"
# The documents that `report` takes.
REPORTABLE = ("replay", "predict", "bench", "compare", "regress", "tune")


def scratch_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="commreplay-")


class Result(dict[str, Any]):
    """The JSON document of a command, as a dictionary. A notebook shows it as its report.

    `exit_status` is the command's, or None for a result that was loaded. `path` is the stored
    `result.json`, or None if there is none. A stored result can be given wherever a path is taken.
    """

    __module__ = "commreplay"

    def __init__(
        self,
        document: dict[str, Any],
        source: bytes,
        *,
        exit_status: int | None,
        path: Path | None,
        page: str | None = None,
    ) -> None:
        super().__init__(document)
        self.exit_status = exit_status
        self.path = path
        # Exports are made of these bytes, so they stay right when the folder is used again.
        self._source = source
        self._kind: str = document["document"]
        self._page = page
        self._csv: dict[str, str] | None = None

    @property
    def calls(self) -> DataFrame:
        """A row for each call of a replay or a prediction."""
        return self.table("calls")

    @property
    def classes(self) -> DataFrame:
        """A row for each group, kind and size of call."""
        return self.table("classes")

    @property
    def steps(self) -> DataFrame:
        """A row for each step of a replay or a prediction."""
        return self.table("steps")

    def table_names(self) -> list[str]:
        """What `table` takes: the CSV tables of `report`, or else the document's own lists."""
        if self._kind in REPORTABLE:
            return sorted(self._csv_tables())
        return sorted(
            name
            for name, rows in self.items()
            if isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
        )

    def table(self, name: str) -> DataFrame:
        """A new pandas table, in which a missing measurement is missing and not zero."""
        if name not in (names := self.table_names()):
            raise LookupError(f"this {self._kind} has no table {name}; it has {', '.join(names)}")
        if self._kind in REPORTABLE:
            return _tables.from_csv(self._csv_tables()[name])
        return _tables.from_objects(self[name])

    def html(self) -> str:
        """The text of `report.html`."""
        if self._page is None:
            if self._kind not in REPORTABLE:
                raise LookupError(f"{self._kind} has no report; its document is all there is")
            (self._page,) = self._export("html").values()
        return self._page

    def __fspath__(self) -> str:
        if self.path is None:
            raise bad_input(f"this {self._kind} is not a stored result, so it has no path")
        if not self.path.is_file() or self.path.read_bytes() != self._source:
            raise bad_input(
                f"{self.path} no longer holds this result; give each run its own output"
            )
        return str(self.path)

    def __repr__(self) -> str:
        if not self._has_page():
            return super().__repr__()
        facts = [f"commreplay {self._kind}"]
        if self.get("verdict"):
            facts.append(f"verdict {self['verdict']}")
        if self.exit_status:
            facts.append(f"exit status {self.exit_status}")
        if self.path:
            facts.append(f"in {self.path}")
        return f"<{', '.join(facts)}>"

    def _repr_html_(self) -> str | None:
        return _inline.framed(self.html(), repr(self)) if self._has_page() else None

    def _has_page(self) -> bool:
        return self._page is not None or self._kind in REPORTABLE

    def _csv_tables(self) -> dict[str, str]:
        if self._csv is None:
            self._csv = self._export("csv")
        return self._csv

    def _export(self, format: str) -> dict[str, str]:
        """The files that `report` writes in a format, by their names without the ending."""
        with scratch_folder() as folder:
            source = Path(folder, RESULT_NAME)
            source.write_bytes(self._source)
            files = _process.run("report", [source], {"format": format}).document["files"]
            return {file.stem: file.read_text("utf-8") for file in map(Path, files)}
