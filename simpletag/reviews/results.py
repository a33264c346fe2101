"""Writing reviews with their triplets."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..data_scripts.label_studio import to_tasks
from ..errors import SimpleTagError
from ..triplets import TRIPLET_FIELDS, Triplet
from . import writers
from .columns import unique_names
from .survey import Reviews
from .tables import RESULT_SHEET

logger = logging.getLogger(__name__)

NESTED_SUFFIXES = (".jsonl", ".ndjson", ".json")
_LONGEST_REPEATED_CELL = 100_000  # characters
FLAT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
ROW, PROBLEM, TRIPLETS = "row", "problem", "triplets"


def check_cells_fit(reviews: Reviews, suffix: str) -> None:
    """Refuse a cell that Excel would cut short, or whose copies in a table would fill the disk."""
    limit, reason = (
        (writers.EXCEL_CELL_CHARACTERS, "Excel holds")
        if suffix == ".xlsx"
        else (_LONGEST_REPEATED_CELL, "a table repeats it for each triplet, so the limit is")
    )
    length, number = reviews.longest_cell
    if suffix in FLAT_SUFFIXES and length > limit:
        raise SimpleTagError(
            f"Row {number} has a cell of {length:,} characters, and {reason} {limit:,}. "
            "Write .jsonl instead."
        )


def _output_names(reviews: Reviews, ours: Sequence[str]) -> list[str]:
    names = unique_names(reviews.columns, ours)
    for old, new in zip(reviews.columns, names, strict=True):
        if old != new:
            logger.info("The input's column %r is written as %r.", old, new)
    return names


def nested_rows(reviews: Reviews, results: Iterable[list[Triplet]]) -> Iterator[dict[str, Any]]:
    """One object per input row: its columns, plus `triplets`."""
    ours = [TRIPLETS, PROBLEM] if reviews.bad else [TRIPLETS]
    renamed = dict(zip(reviews.columns, _output_names(reviews, ours), strict=True))
    for (row, _), triplets in zip(reviews, results, strict=True):
        values = {renamed[name]: value for name, value in row.values.items()}
        yield {**values, TRIPLETS: triplets, **({PROBLEM: row.problem} if row.problem else {})}


def write_results(path: Path, reviews: Reviews, results: Iterable[list[Triplet]]) -> None:
    """Write the format that the path's suffix names."""
    suffix = path.suffix.lower()
    if suffix in NESTED_SUFFIXES:
        write = writers.write_json_list if suffix == ".json" else writers.write_json_lines
        with path.open("w", encoding="utf-8", newline="\n") as file:
            write(file, nested_rows(reviews, results))
        return

    after = [*TRIPLET_FIELDS, PROBLEM] if reviews.bad else list(TRIPLET_FIELDS)
    columns = [ROW, *_output_names(reviews, [ROW, *after]), *after]
    rows = (
        [
            row.number,
            *map(row.values.get, reviews.columns),
            *map(triplet.get, TRIPLET_FIELDS),
            *[row.problem] * bool(reviews.bad),
        ]
        for (row, _), triplets in zip(reviews, results, strict=True)
        for triplet in triplets or [{}]
    )
    if suffix == ".xlsx":
        writers.write_workbook(path, {RESULT_SHEET: (columns, rows)})
    elif suffix == ".parquet":
        ours = ("string",) * 3 + ("float64",) + ("int64",) * 4 + ("string",)
        types = ["int64", *reviews.arrow_types(), *ours]
        writers.write_parquet(path, dict(zip(columns, types, strict=False)), rows)
    else:
        writers.write_delimited(path, columns, rows)


def write_tasks(path: Path, reviews: Reviews, results: Iterable[list[Triplet]]) -> None:
    """Write a pre-labelled Label Studio task for each review that has text."""
    examples = (
        {"text": text, "triplets": triplets, ROW: row.number}
        for (row, text), triplets in zip(reviews, results, strict=True)
        if text.strip()
    )
    with path.open("w", encoding="utf-8") as file:
        writers.write_json_list(file, to_tasks(examples, f"simpletag {__version__}"))
