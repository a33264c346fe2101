"""Finding a table's header, its review column, and columns that the user names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from ..data_scripts.labels import is_blank
from ..errors import SimpleTagError
from .records import Record

_REVIEW_NAME = re.compile(
    r"(customer|user|guest|full|product)?"
    r"(reviews?|text|comments?|feedback|body|content|sentence|message|verbatim)(text|body|content)?"
)
_HEADER_ROWS = 30
_PROSE_WORDS = 3


def _plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).casefold()))


def is_review_name(name: object) -> bool:
    """Tell whether a column's name says that it holds reviews."""
    return bool(_REVIEW_NAME.fullmatch(_plain(name)))


def is_sentence(cell: object) -> bool:
    """Tell whether a cell reads more like a review than like a column's name."""
    return isinstance(cell, str) and (len(cell.split()) > 4 or cell.rstrip().endswith((".", "!")))


def filled(cells: Iterable[Any]) -> list[Any]:
    """Return the cells that hold something."""
    return [cell for cell in cells if not is_blank(cell)]


def find_header(sample: Sequence[Record], wanted: str | None) -> Record | None:
    """Pick the header from a grid's first rows, passing over a title and notes above it."""
    rows = [record for record in sample if filled(record.cells)]
    if not rows:
        return None

    def names_reviews(record: Record) -> bool:
        return any(
            is_review_name(c) or _plain(c) == _plain(wanted or 0.5) for c in filled(record.cells)
        )

    usual = Counter(len(filled(record.cells)) for record in rows[1:] or rows).most_common(1)[0][0]
    top = rows[:_HEADER_ROWS]
    wide = [record for record in top if len(filled(record.cells)) >= max(2, (usual + 1) // 2)]
    named = [record for record in top if names_reviews(record)]
    # A title such as "Reviews, spring" stops short of the table's last column.
    for record in sorted(named, key=lambda record: not filled(record.cells[usual - 1 :])):
        if record in wide and (record is wide[0] or not any(map(is_sentence, record.cells))):
            # Below a full row of names, a cell that says "review" is only data.
            above = (r for r in wide if r.number < record.number)
            return next((r for r in above if len(filled(r.cells)) >= len(record.cells) > 2), record)
    full = next(
        (record for record in wide if len(filled(record.cells)) >= usual - (usual > 3)), None
    )
    # One column of reviews, whose unquoted commas only look like separators.
    if named and (full is None or usual == 1 or _is_cut_prose(full.cells)):
        return named[0]
    return full if full and usual > 1 else rows[0]


def _is_cut_prose(cells: Sequence[Any]) -> bool:
    return any(is_sentence(cell) or str(cell).startswith(" ") for cell in cells)


def unique_names(names: Iterable[Any], taken: Collection[str] = ()) -> list[str]:
    """Name every column, and none twice."""
    given = [
        f"column_{at}" if is_blank(name) else str(name).strip() for at, name in enumerate(names, 1)
    ]
    unique: list[str] = []
    for name in given:
        candidate, count = (f"{name}_input" if name in taken else name), 1
        while (
            candidate in unique or candidate in taken or (candidate != name and candidate in given)
        ):
            count += 1
            candidate = f"{name}_{count}"
        unique.append(candidate)
    return unique


def match_column(name: str, columns: Sequence[str]) -> str | None:
    """Find a column by its name, or by the one name that differs only in case and spacing."""
    if name in columns:
        return name
    close = [column for column in columns if _plain(column) == _plain(name)]
    return close[0] if len(close) == 1 else None


def require_column(name: str, columns: Sequence[str], source: object) -> str:
    """Like `match_column`, but a missing column is an error that lists the others."""
    if column := match_column(name, columns):
        return column
    raise SimpleTagError(f"{source} has no column {name!r}. Its columns: {', '.join(columns)}.")


def find_review_column(
    columns: Sequence[str], sample: Sequence[Mapping[str, Any]], source: object
) -> str:
    """Return the one obvious column of reviews, judged by name and by content."""
    if not columns:
        raise SimpleTagError(f"{source} has no column of text. Add one named text or review.")
    texts = {
        name: [value for row in sample if isinstance(value := row.get(name), str) and value.strip()]
        for name in columns
    }
    prose = [n for n, v in texts.items() if v and fmean(len(t.split()) for t in v) >= _PROSE_WORDS]
    named = [
        name
        for name, values in texts.items()
        if is_review_name(name) and (not values or any(map(str.isalpha, "".join(values))))
    ]
    named_prose = [name for name in named if name in prose]
    candidates = named_prose or [name for name in named if texts[name]] or prose or named or columns
    if len(candidates) == 1:
        return candidates[0]
    raise SimpleTagError(
        f"Which column of {source} holds the reviews? Choose with --column: {', '.join(columns)}."
    )
