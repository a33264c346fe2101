"""Reviews with their triplets for a summary, whether or not they were extracted before."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..data_scripts.labelled_table import LabelledTable, read_labelled_table
from ..inference.extractor import Extractor
from ..triplets import Example
from .columns import match_column, require_column
from .dates import parse_dates
from .extraction import progress_bar
from .survey import Reviews
from .tables import ReadOptions, Table
from .writers import write_json_lines

ReviewSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


def load_reviews(
    source: ReviewSource,
    by: str | None,
    date: str | None,
    date_order: str | None,
    extractor: Extractor | None,
    options: ReadOptions | None,
) -> list[Example]:
    """Return the reviews that have text. Each one's "values" are its `by` and `date` cells."""
    if not isinstance(source, str | os.PathLike):
        # Through a file, so that rows in memory get the same checks and column finding.
        rows: Any = source
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "rows.jsonl")
            with path.open("w", encoding="utf-8") as file:
                write_json_lines(file, _records(rows) if hasattr(rows, "notna") else rows)
            return load_reviews(path, by, date, date_order, extractor, options)

    table = Table(source, options)
    kept = [
        match_column(f"{name}_input", table.columns) or require_column(name, table.columns, source)
        for name in (by, date)
        if name
    ]
    if (labelled := LabelledTable(table)).has_triplets:
        return read_labelled_table(labelled, kept)

    reviews: list[Example] = [
        {"text": text, "values": [row.values.get(name) for name in kept]}
        for row, text in Reviews(table)
        if text.strip()
    ]
    if date and reviews:  # fail before the slow part
        parse_dates((review["values"][-1] for review in reviews), date_order)
    results = (extractor or Extractor()).stream(review["text"] for review in reviews)
    with progress_bar(len(reviews)) as bar:
        for review, triplets in zip(reviews, results, strict=True):
            review["triplets"] = triplets
            bar.update()
    return reviews


def _records(frame: Any) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
