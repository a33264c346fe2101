"""Each file format as a stream of numbered records. `tables` makes rows of them."""

import csv
import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import chardet

from ..errors import SimpleTagError
from ..segmentation import MAX_CHARACTERS

# Other code pages look too much like these for a guess to be safe; `--encoding` names them.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251")
_DELIMITERS = "\t;,|"
SAMPLE_ROWS = 200


class Record(NamedTuple):
    """A row as its file holds it, numbered as a spreadsheet or an editor shows it."""

    number: int
    cells: Any  # a list, or a dict where the format names them
    problem: str | None = None


def detect_encoding(path: Path) -> str:
    """Judge from the start of the file and from its lines that are not ASCII."""
    with path.open("rb") as file:
        sample = file.read(4096) + file.readline()
        sample += b"".join(islice((line for line in file if not line.isascii()), 1000))
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    return found["encoding"] or "utf-8"


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield lines with their endings. A byte that can't be decoded spoils only its own row."""
    try:
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            yield from file
    except (UnicodeError, LookupError) as error:
        raise SimpleTagError(
            f"Can't read {path} as {encoding} ({error}). Set --encoding."
        ) from None


def text_records(lines: Iterable[str]) -> Iterator[Record]:
    """One review a line."""
    return (Record(at, {"text": line.rstrip("\r\n")}) for at, line in enumerate(lines, 1))


def choose_delimiter(lines: Sequence[str]) -> str:
    """Pick the separator that cuts the most lines into the same number of cells."""
    if lines and lines[0].lower().startswith("sep=") and lines[0][4:].strip("\r\n"):
        return lines[0][4]

    def evidence(delimiter: str) -> tuple[int, int, int]:
        rows = [r.cells for r in delimited_records(lines, delimiter) if not r.problem]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        width, count = max(widths.items(), key=lambda item: item[1], default=(0, 0))
        # In prose a space follows the mark; between cells it seldom does.
        unspaced = sum(not cell.startswith(" ") for cells in rows for cell in cells[1:])
        return count, unspaced, width

    return max(_DELIMITERS, key=evidence)


def delimited_records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """Parse CSV. A stray quote spoils its own line, not the rows that it would swallow."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CHARACTERS))
    source = iter(lines)
    taken: list[str] = []
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(source, None)) is not None:
            taken.append(line)
            yield line

    number = 0
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True):
                number += 1
                taken.clear()
                yield Record(number, cells)
            return
        except csv.Error:
            number += 1
            returned.extendleft(reversed(taken[1:]))
            line = taken[0].rstrip("\r\n")
            taken.clear()
            # Balanced quotes, as in `"Great" value`, are part of the text.
            problem = "a quote is never closed" if line.count('"') % 2 else None
            yield Record(number, line.split(delimiter), problem)


def _named(number: int, value: Any) -> Record:
    if value is None or isinstance(value, str):
        return Record(number, {"text": value})
    if isinstance(value, dict):
        return Record(number, value)
    return Record(number, {}, f"not a JSON object: {json.dumps(value)}")


def json_line_records(lines: Iterable[str]) -> Iterator[Record]:
    """One JSON object, or string, a line."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _named(number, json.loads(line))
            except (ValueError, RecursionError):
                yield Record(number, {}, f"not valid JSON: {line.strip()}")


def json_records(path: Path, encoding: str) -> list[Record]:
    """A list of objects or strings, alone or as the one list in an object; or columns by name."""
    lines = list(read_lines(path, encoding))
    try:
        document = json.loads("".join(lines))
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            return list(json_line_records(lines))
        raise SimpleTagError(f"{path} is not valid JSON: {error}.") from None
    if isinstance(document, dict):
        document = _rows_of_object(document, path)
    rows = document if isinstance(document, list) else [document]
    return [_named(number, value) for number, value in enumerate(rows, 1)]


def _rows_of_object(document: dict[str, Any], path: Path) -> list[Any]:
    values = list(document.values())
    for kind in (list, dict):  # as pandas writes columns
        if len(values) > 1 and all(
            isinstance(v, kind) and len(v) == len(values[0]) for v in values
        ):
            columns = [list(v.values()) if isinstance(v, dict) else v for v in values]
            return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    lists = [
        name for name, v in document.items() if isinstance(v, list) and v and name != "triplets"
    ]
    if len(lists) > 1:
        raise SimpleTagError(
            f"{path} holds several lists ({', '.join(lists)}). Keep the reviews' only."
        )
    return document[lists[0]] if lists else [document]


def parquet_records(path: Path) -> Iterator[Record]:
    """Stream a Parquet file."""
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            rows = (row for batch in file.iter_batches(2048) for row in batch.to_pylist())
            yield from (Record(number, row) for number, row in enumerate(rows, 1))
    except pyarrow.ArrowException as error:
        raise SimpleTagError(f"Can't read {path} as Parquet: {error}") from None


def workbook_sheets(path: Path) -> dict[str, Any]:
    """Open a workbook's sheets that have cells, by name."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise SimpleTagError(f"Can't read {path} as a workbook ({error}). Save it again.") from None
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def sheet_records(sheet: Any) -> Iterator[Record]:
    """Stream a sheet. Excel stores whole numbers as floats."""
    for number, cells in enumerate(sheet.iter_rows(), 1):
        whole = (
            int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 1e15 else c
            for c in cells
        )
        yield Record(number, [None if cell == "" else cell for cell in whole])
