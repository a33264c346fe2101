"""A file as people really save it, read as rows with named columns."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import SimpleTagError
from . import records
from .columns import filled, find_header, is_review_name, is_sentence, unique_names
from .records import SAMPLE_ROWS, Record

logger = logging.getLogger(__name__)

FORMATS = ("csv", "tsv", "txt", "json", "jsonl", "parquet", "xlsx")
_ALIASES = {"ndjson": "jsonl", "tab": "tsv", "text": "txt", "": "txt", "pq": "parquet"}
_ALIASES |= dict.fromkeys(("xls", "xlsm", "xlsb", "ods"), "xlsx")
_UNDECODED = re.compile("[\ud800-\udfff]")
# Our own XLSX output continues on numbered sheets.
RESULT_SHEET = "triplets"


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Each is worked out from the file when left out."""

    column: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool = True


class Row(NamedTuple):
    """A row's number in its file, its values by column, and what is wrong with it, if anything."""

    number: int
    values: dict[str, Any]
    problem: str | None = None


class Table:
    """Streams a file's rows, as often as asked. Text cells stay exactly as typed."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions | None = None) -> None:
        """Work out the layout from the first rows."""
        self.path, self.options = Path(path), options or ReadOptions()
        if not self.path.is_file():
            raise SimpleTagError(f"There is no file {self.path}.")
        suffix = self.path.suffix.lower().lstrip(".")
        self.format = self.options.format or _ALIASES.get(suffix, suffix)
        if self.format not in FORMATS:
            raise SimpleTagError(
                f"Can't tell the format of {path}. Set --format: {', '.join(FORMATS)}."
            )
        self.empty_rows = 0
        self._delimiter = ""
        self._parts = self._open()
        sample = list(islice(self._parts[0](), SAMPLE_ROWS))
        self._header_row, self._names = 0, list[str]()
        if sample and isinstance(sample[0].cells, list):
            self._read_header(sample)
        self.sample = list(islice(self, SAMPLE_ROWS))
        if not self.sample:
            raise SimpleTagError(f"{self.path} has no rows.")
        self.columns = list(dict.fromkeys(name for row in self.sample for name in row.values))

    def _open(self) -> list[Callable[[], Iterable[Record]]]:
        if self.format == "parquet":
            return [partial(records.parquet_records, self.path)]
        if self.format == "xlsx":
            return [partial(records.sheet_records, sheet) for sheet in self._choose_sheets()]
        encoding = self.options.encoding or records.detect_encoding(self.path)
        if not self.options.encoding and not encoding.lower().startswith(("ascii", "utf")):
            logger.info("Reading %s as %s. If that is wrong, set --encoding.", self.path, encoding)
        lines = partial(records.read_lines, self.path, encoding)
        first_lines = list(islice(lines(), SAMPLE_ROWS))
        start = "".join(first_lines).lstrip()[:200]
        if start.count("\0") > 2 or start.startswith("PK\3\4"):
            raise SimpleTagError(f"{self.path} is not a text file. Set --format or --encoding.")
        is_untyped = self.format == "txt" and not self.options.format
        is_list = (is_untyped or self.format == "jsonl") and re.match(r'\[\s*["{]', start)
        if self.format == "json" or is_list:
            document = records.json_records(self.path, encoding)
            return [lambda: document]
        if self.format == "jsonl" or (is_untyped and start.startswith('{"')):
            return [lambda: records.json_line_records(lines())]
        self._delimiter = records.choose_delimiter(first_lines)
        if self.format == "txt" and not (is_untyped and self._has_named_columns(first_lines)):
            self._delimiter = ""
            return [lambda: records.text_records(lines())]
        return [lambda: records.delimited_records(lines(), self._delimiter)]

    def _has_named_columns(self, lines: list[str]) -> bool:
        header = find_header(
            list(records.delimited_records(lines, self._delimiter)), self.options.column
        )
        names = header.cells if header and not any(map(is_sentence, header.cells)) else []
        return bool(self.options.column and names) or any(map(is_review_name, names))

    def _choose_sheets(self) -> list[Any]:
        sheets = records.workbook_sheets(self.path)
        if not sheets:
            raise SimpleTagError(f"{self.path} has no rows.")
        if self.options.sheet is None and all(
            re.fullmatch(rf"{RESULT_SHEET}( \d+)?", n) for n in sheets
        ):
            return list(sheets.values())
        if self.options.sheet is not None:
            chosen = [name for name in sheets if name.casefold() == self.options.sheet.casefold()]
        else:
            chosen = [
                name for name in sheets if len(sheets) == 1 or _may_hold_reviews(sheets[name])
            ]
        if len(chosen) != 1:
            raise SimpleTagError(
                f"Choose a sheet of {self.path} with --sheet: {', '.join(sheets)}."
            )
        if len(sheets) > 1:
            logger.info("Reading the sheet %r.", chosen[0])
        return [sheets[chosen[0]]]

    def _read_header(self, sample: list[Record]) -> None:
        header = find_header(sample, self.options.column) if self.options.has_header else None
        if header is None:
            self._names = unique_names([None] * max(len(record.cells) for record in sample))
            return
        named = self.options.column or any(map(is_review_name, header.cells))
        if not named and any(map(is_sentence, header.cells)):
            raise SimpleTagError(
                f"Row {header.number} of {self.path} reads like a review, not like column names. "
                f"Add --no-header, or name the review column with --column: {filled(header.cells)}."
            )
        # Spreadsheets often add columns that have neither a name nor a value.
        below = [record.cells for record in sample if record.number >= header.number]
        width = max(
            at + 1
            for cells in below
            for at, cell in enumerate(cells[: len(header.cells)])
            if filled([cell])
        )
        self._header_row, self._names = header.number, unique_names(header.cells[:width])

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows. Empty ones are only counted, unless the table has a single column."""
        self.empty_rows = 0
        for part in self._parts:
            for number, cells, problem in part():
                if number <= self._header_row:
                    continue
                if isinstance(cells, dict):
                    yield _checked(Row(number, cells, problem))
                elif len(self._names) == 1 or filled(cells):
                    yield _checked(self._name_cells(number, cells, problem))
                else:
                    self.empty_rows += 1

    def _name_cells(self, number: int, cells: list[Any], problem: str | None) -> Row:
        width = len(self._names)
        if surplus := filled(cells[width:]):
            if width == 1 and self._delimiter:
                cells = [self._delimiter.join(cells)]
            else:
                problem = f"{problem or 'more cells than the header'}; left over: {surplus}"
        padded = cells + [None] * (width - len(cells))
        return Row(number, dict(zip(self._names, padded, strict=False)), problem)


def _may_hold_reviews(sheet: Any) -> bool:
    rows = [record.cells for record in islice(records.sheet_records(sheet), SAMPLE_ROWS)]
    has_name = any(is_review_name(cell) for cells in rows[:-1][:10] for cell in filled(cells))
    return has_name or sum(any(map(is_sentence, cells)) for cells in rows) > 3


def _checked(row: Row) -> Row:
    texts = [value for value in (*row.values.values(), row.problem) if isinstance(value, str)]
    if not any(not text.isascii() and _UNDECODED.search(text) for text in texts):
        return row

    def readable(value: Any) -> Any:
        return _UNDECODED.sub("\ufffd", value) if isinstance(value, str) else value

    values = {name: readable(value) for name, value in row.values.items()}
    return Row(
        row.number, values, readable(row.problem) or "a character is damaged (see --encoding)"
    )
