"""Rows to CSV, TSV, XLSX, Parquet and JSON. Text never becomes a formula."""

import csv
import datetime
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, TextIO

EXCEL_ROWS = 1_048_576
EXCEL_CELL_CHARACTERS = 32_767
_PARQUET_ROWS = 10_000
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-][\d.,]*(?:[eE][+-]?\d+)?%?")

Rows = Iterable[Sequence[Any]]


def escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def unescape_formula(value: Any) -> Any:
    """Undo `escape_formula`, so that offsets index the text again."""
    return (
        value[1:] if isinstance(value, str) and escape_formula(value[1:]) == value != "" else value
    )


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    """Serialise on one line. Dates and decimals become strings, and NaN becomes null."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=str)
    except ValueError:
        return to_json(_finite(value))


def _flat(value: Any) -> Any:
    return to_json(value) if isinstance(value, list | dict) else value


def write_json_lines(file: TextIO, objects: Iterable[Mapping[str, Any]]) -> None:
    """One object a line."""
    file.writelines(f"{to_json(item)}\n" for item in objects)


def write_json_list(file: TextIO, objects: Iterable[Mapping[str, Any]]) -> None:
    """A list, streamed one object a line."""
    file.write("[")
    file.writelines(f"{',' * bool(at)}\n{to_json(item)}" for at, item in enumerate(objects))
    file.write("\n]\n")


def write_delimited(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Write CSV, or TSV by the file's suffix. The BOM tells Excel that it is UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(
            [escape_formula(_flat(cell)) for cell in row] for row in chain([columns], rows)
        )


def write_workbook(path: Path, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    """Write `(columns, rows)` by sheet name. Rows past Excel's limit go on numbered sheets."""
    import xlsxwriter

    options = {
        "constant_memory": True,
        "use_zip64": True,
        "remove_timezone": True,
        "tmpdir": path.parent,
    }
    with xlsxwriter.Workbook(path, options) as book:
        bold = book.add_format({"bold": True})
        date_formats = {
            kind: book.add_format({"num_format": pattern})
            for kind, pattern in (
                (datetime.date, "yyyy-mm-dd"),
                (datetime.datetime, "yyyy-mm-dd hh:mm:ss"),
                (datetime.time, "hh:mm:ss"),
            )
        }
        for name, (columns, rows) in sheets.items():
            remaining = iter(rows)
            for part in count(1):
                first = list(islice(remaining, 1))
                if part > 1 and not first:
                    break
                sheet = book.add_worksheet(name if part == 1 else f"{name} {part}")
                sheet.freeze_panes(1, 0)
                for at, column in enumerate(columns):
                    shown = max(len(column), *(len(str(row[at])) for row in first), 8)
                    sheet.set_column(at, at, min(shown + 3, 60))
                    sheet.write_string(0, at, column, bold)
                for number, row in enumerate(chain(first, islice(remaining, EXCEL_ROWS - 2)), 1):
                    _write_cells(sheet, number, row, date_formats)


def _write_cells(
    sheet: Any, number: int, row: Sequence[Any], date_formats: Mapping[Any, Any]
) -> None:
    for at, cell in enumerate(row):
        kind = type(cell)
        if cell is None or cell == "":
            continue
        if kind in (int, float) and abs(cell) < 1e15:  # Excel keeps 15 digits
            sheet.write_number(number, at, cell)
        elif kind is bool:
            sheet.write_boolean(number, at, cell)
        elif kind in date_formats:
            sheet.write_datetime(number, at, cell, date_formats[kind])
        elif (text := str(_flat(cell))).startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for ready-made XML; as fragments it is escaped.
            sheet.write_rich_string(number, at, text[0], text[1], text[2:])
        else:
            sheet.write_string(number, at, text)


def write_parquet(path: Path, types: Mapping[str, Any], rows: Rows) -> None:
    """Write columns of the given Arrow types. A string column takes any value, as text."""
    import pyarrow
    from pyarrow import parquet

    schema = pyarrow.schema(types)
    remaining = iter(rows)
    with parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(remaining, _PARQUET_ROWS)):
            columns = [
                [cell if cell is None else str(_flat(cell)) for cell in cells]
                if kind == pyarrow.string()
                else list(cells)
                for kind, cells in zip(schema.types, zip(*batch, strict=True), strict=True)
            ]
            writer.write_batch(pyarrow.record_batch(columns, schema=schema))
