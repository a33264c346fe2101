"""One quick pass over a table before the slow one: its columns, its size and its bad rows."""

import datetime
import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..errors import SimpleTagError
from ..segmentation import checked_text
from .columns import find_review_column, require_column
from .tables import Row, Table

logger = logging.getLogger(__name__)

_REPORTED_PROBLEMS = 20


class Reviews:
    """A table whose review column is known."""

    def __init__(self, table: Table, limit: int | None = None) -> None:
        """Find the review column, and read through the first `limit` rows."""
        self.table, self.limit = table, limit
        if table.options.column:
            self.column = require_column(table.options.column, table.columns, table.path)
        else:
            sample = [row.values for row in table.sample]
            self.column = find_review_column(table.columns, sample, table.path)
            if len(table.columns) > 1:
                logger.info("Reading reviews from the column %r.", self.column)
        self.count = self.blank = self.bad = 0
        self.longest_cell = (0, 0)  # its length, and its row's number
        self.value_types: dict[str, set[type]] = defaultdict(set)
        for row, text in self:
            self._note(row, text)
        if self.bad > _REPORTED_PROBLEMS:
            logger.warning("%s more rows are bad.", self.bad - _REPORTED_PROBLEMS)
        self.columns = list(self.value_types)

    def _note(self, row: Row, text: str) -> None:
        self.count += 1
        self.blank += not (row.problem or text.strip())
        self.bad += bool(row.problem)
        if row.problem and self.bad <= _REPORTED_PROBLEMS:
            logger.warning("Row %s is kept but not analysed: %.200s", row.number, row.problem)
        for name, value in row.values.items():
            too_large = type(value) is int and abs(value) >= 2**53
            self.value_types[name].add(object if too_large else type(value))
            if isinstance(value, str | list | dict):
                self.longest_cell = max(self.longest_cell, (len(str(value)), row.number))

    def __iter__(self) -> Iterator[tuple[Row, str]]:
        """Yield each row with the text to analyse, which is empty for a blank or bad row."""
        for row in islice(self.table, self.limit):
            value = row.values.get(self.column)
            is_scalar = isinstance(value, int | float | datetime.date) and value == value
            try:
                yield row, "" if row.problem else checked_text(str(value) if is_scalar else value)
            except SimpleTagError as error:
                yield row._replace(problem=str(error)), ""

    def arrow_types(self) -> list[Any]:
        """Give each column the type that all its values have, or else text."""
        import pyarrow
        from pyarrow import parquet

        if self.table.format == "parquet":
            return list(parquet.read_schema(self.table.path).types)
        known = {
            frozenset({bool}): pyarrow.bool_(),
            frozenset({int}): pyarrow.int64(),
            frozenset({float}): pyarrow.float64(),
            frozenset({int, float}): pyarrow.float64(),
            frozenset({datetime.date}): pyarrow.date32(),
            frozenset({datetime.datetime}): pyarrow.timestamp("us"),
        }
        kinds = (frozenset(types - {type(None)}) for types in self.value_types.values())
        return [known.get(kind, pyarrow.string()) for kind in kinds]
