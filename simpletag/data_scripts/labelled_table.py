"""Tables that have triplets: any output of `extract`, or labels that someone typed."""

from collections.abc import Iterable
from typing import Any

from ..errors import SimpleTagError
from ..reviews import writers
from ..reviews.columns import find_review_column, match_column, require_column
from ..reviews.results import PROBLEM, ROW, TRIPLETS
from ..reviews.tables import Row, Table
from ..triplets import TRIPLET_FIELDS, Example
from .labels import is_blank, parse_all, parse_triplets


class LabelledTable:
    """Reads nested `triplets`, or one triplet a row."""

    def __init__(self, table: Table) -> None:
        """Find the triplet fields and the text that they point into."""
        self.table = table
        self.is_nested = TRIPLETS in table.columns
        matches = {field: match_column(field, table.columns) for field in TRIPLET_FIELDS}
        matches["sentiment"] = matches["sentiment"] or match_column("polarity", table.columns)
        self._fields = {field: column for field, column in matches.items() if column}
        self.has_triplets = self.is_nested or {"aspect", "sentiment"} <= self._fields.keys()
        self._is_escaped = table.format in ("csv", "tsv") and ROW in table.columns

    def text_column(self) -> str:
        """Return the column in which the most spans are found."""
        table = self.table
        if table.options.column:
            return require_column(table.options.column, table.columns, table.path)
        ours = [TRIPLETS] if self.is_nested else [ROW, *self._fields.values()]
        others = [name for name in table.columns if name not in ours]
        evidence = dict.fromkeys(others, 0)
        for row in table.sample:
            for triplet in self.raw_triplets(row):
                if isinstance(triplet, dict) and (
                    words := triplet.get("opinion") or triplet.get("aspect")
                ):
                    for name in others:
                        evidence[name] += str(words) in str(row.values.get(name))
        most = max(evidence.values(), default=0)
        likely = [name for name in others if evidence[name] == most]
        return find_review_column(likely, [row.values for row in table.sample], table.path)

    def raw_triplets(self, row: Row) -> list[Any]:
        """Return a row's triplets as the file has them, unchecked."""
        if self.is_nested:
            triplets = row.values.get(TRIPLETS)
            return triplets if isinstance(triplets, list) else [triplets] if triplets else []
        fields = {field: self.value(row, column) for field, column in self._fields.items()}
        labels = (fields.get(field) for field in ("aspect", "opinion", "sentiment"))
        return [fields] if any(str(label or "").strip() for label in labels) else []

    def value(self, row: Row, column: str) -> Any:
        """Return a cell as it was before `extract` made it safe for spreadsheets."""
        value = row.values.get(column)
        return writers.unescape_formula(value) if self._is_escaped else value

    def was_skipped(self, row: Row) -> bool:
        """Tell whether `extract` marked the row as bad. Its `problem` follows the triplets."""
        names = list(row.values)
        is_ours = names[-1] == PROBLEM and names[-2] in (TRIPLETS, TRIPLET_FIELDS[-1])
        return is_ours and not is_blank(row.values[PROBLEM])

    def review_key(self, row: Row, text: str) -> object:
        """Return what the rows of one review have in common."""
        return row.number if self.is_nested else (row.values.get(ROW), text)


def read_labelled_table(labelled: LabelledTable, keep: Iterable[str] = ()) -> list[Example]:
    """Gather each review's rows into one example. The columns in `keep` go in its "values"."""
    table, kept = labelled.table, list(keep)
    if not labelled.has_triplets:
        raise SimpleTagError(
            f"{table.path} has no labels. It needs a triplets field, or aspect, opinion and "
            f"sentiment columns; it has {', '.join(table.columns)}."
        )
    column = labelled.text_column()
    reviews: dict[object, Example] = {}

    def parse(row: Row) -> None:
        if row.problem:
            raise SimpleTagError(f"{row.problem:.200}")
        value, labels = labelled.value(row, column), labelled.raw_triplets(row)
        if is_blank(value) and labels:
            raise SimpleTagError(f"there are labels but no {column}: repeat it on each of its rows")
        # A row that `extract` could not analyse is no evidence of a review without opinions.
        if not is_blank(value) and (labels or not labelled.was_skipped(row)):
            text = str(value)
            example = reviews.setdefault(
                labelled.review_key(row, text), {"text": text, "triplets": []}
            )
            example["triplets"] += parse_triplets(text, labels)
            if kept:
                example["values"] = [labelled.value(row, name) for name in kept]

    parse_all(table.path, ((f"row {row.number}", row) for row in table), parse)
    return list(reviews.values())
