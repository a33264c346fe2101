"""Counts of reviews by aspect, sentiment, group and period."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..data_scripts.labels import is_blank
from ..errors import SimpleTagError
from ..files import atomic_path, check_output
from ..inference.extractor import Extractor
from ..triplets import SENTIMENTS, Example, Triplet
from . import writers
from .aspects import AspectNames, plain_spelling, read_synonyms
from .dates import parse_dates, to_periods
from .sources import ReviewSource, load_reviews
from .tables import ReadOptions

SUMMARY_SUFFIXES = (".html", ".xlsx", ".csv", ".tsv")
NO_GROUP = "(blank)"
_COUNTS = ("reviews", *SENTIMENTS)
_TYPICAL_OPINIONS = 5


class Cell(NamedTuple):
    """One aspect, in one group and period. Those are None when not asked for, or unknown."""

    aspect: str
    group: str | None
    period: str | None


class Mention(NamedTuple):
    """The first thing that one review says about one aspect with one sentiment."""

    cell: Cell
    text: str
    triplet: Triplet


class Summary:
    """What reviews say about each aspect. A review counts once, however often it says a thing.

    Attributes:
        aspects: A dict per aspect, most mentioned first: its counts, shares and typical opinions.
        groups: The same counts per aspect and group, when `by` is given.
        trends: The same counts per aspect, group and period, when `date` is given.
    """

    def __init__(
        self,
        reviews: Sequence[Example],
        names: AspectNames,
        by: str | None = None,
        date: str | None = None,
        date_order: str | None = None,
    ) -> None:
        """Count reviews whose "values" hold their `by` and `date` cells; see `summarize`."""
        self.by, self.names = by, names
        self.review_count = len(reviews)
        groups = (
            _group_names([review["values"][0] for review in reviews])
            if by
            else [None] * len(reviews)
        )
        self.unit, self.periods = "", list[str]()
        periods: list[str | None] = [None] * len(reviews)
        if date:
            days = parse_dates((review["values"][-1] for review in reviews), date_order)
            self.unit, self.periods, periods = to_periods(days)
        self.undated = periods.count(None) if date else 0

        self.totals = Counter(zip(groups, periods, strict=True))
        # Reviews that mention the aspect at all, then by sentiment.
        self.cells: dict[Cell, list[int]] = defaultdict(lambda: [0] * len(_COUNTS))
        self.opinions: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.mentions: list[Mention] = []
        self.sentiments: Counter[tuple[str | None, str]] = Counter()
        for review, group, period in zip(reviews, groups, periods, strict=True):
            self._count(review, group, period)

    def _count(self, review: Example, group: str | None, period: str | None) -> None:
        said: dict[tuple[str, str], list[Triplet]] = defaultdict(list)
        for triplet in review["triplets"]:
            said[self.names.key(triplet["aspect"]), triplet["sentiment"]].append(triplet)
        for aspect in dict.fromkeys(aspect for aspect, _ in said):
            self.cells[Cell(aspect, group, period)][0] += 1
        for (aspect, sentiment), triplets in said.items():
            cell = Cell(aspect, group, period)
            self.cells[cell][_COUNTS.index(sentiment)] += 1
            opinions = dict.fromkeys(plain_spelling(t["opinion"]) for t in triplets if t["opinion"])
            self.opinions[aspect, sentiment].update(opinions.keys())
            self.mentions.append(Mention(cell, review["text"], triplets[0]))
        self.sentiments.update((group, sentiment) for sentiment in {s for _, s in said})

    def rolled_up(self, depth: int) -> dict[tuple[Any, ...], list[int]]:
        """Add cells up by aspect (1), group (2) or period (3), with the most mentioned first."""
        sums: dict[tuple[Any, ...], list[int]] = {}
        mentions: Counter[str] = Counter()
        for cell, counts in self.cells.items():
            before = sums.get(cell[:depth], [0] * len(counts))
            sums[cell[:depth]] = [a + b for a, b in zip(before, counts, strict=True)]
            mentions[cell.aspect] += counts[0]
        order = sorted(sums, key=lambda key: (-mentions[key[0]], *(part or "" for part in key)))
        return {key: sums[key] for key in order}

    def _rows(self, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
        totals: Counter[tuple[Any, ...]] = Counter()
        for group_and_period, count in self.totals.items():
            totals[group_and_period[: depth - 1]] += count
        for key, counts in self.rolled_up(depth).items():
            place = dict(zip(("group", "period"), key[1:], strict=False))
            if not self.by:
                place.pop("group", None)
            row: dict[str, Any] = {
                "aspect": self.names.name(key[0]),
                **place,
                **dict(zip(_COUNTS, counts, strict=True)),
            }
            row["all_reviews"] = totals[key[1:]]
            for sentiment in ("positive", "negative"):
                row[f"{sentiment}_share"] = round(row[sentiment] / row["reviews"], 4)
            yield key[0], row

    @property
    def aspects(self) -> list[dict[str, Any]]:
        """One row per aspect."""
        return [
            row | {f"{s}_opinions": self._typical(key, s) for s in ("positive", "negative")}
            for key, row in self._rows(1)
        ]

    def _typical(self, aspect: str, sentiment: str) -> str:
        common = self.opinions.get((aspect, sentiment), Counter()).most_common(_TYPICAL_OPINIONS)
        return ", ".join(f"{opinion} ({count})" for opinion, count in common)

    @property
    def groups(self) -> list[dict[str, Any]]:
        """One row per aspect and group."""
        return [row for _, row in self._rows(2)] if self.by else []

    @property
    def trends(self) -> list[dict[str, Any]]:
        """One row per aspect, group and period."""
        return [row for _, row in self._rows(3)] if self.periods else []

    def save(
        self, path: str | os.PathLike[str], title: str = "What reviewers like and dislike"
    ) -> None:
        """Write the report as HTML, or the tables as XLSX sheets or as one CSV."""
        output = Path(path)
        check_output(output, SUMMARY_SUFFIXES)
        suffix = output.suffix.lower()
        with atomic_path(output) as partial:
            if suffix == ".html":
                from .report import render_report

                partial.write_text(render_report(self, title), "utf-8")
                return
            tables = {"aspects": self.aspects, "groups": self.groups, "trends": self.trends}
            tables = {name: rows for name, rows in tables.items() if rows or name == "aspects"}
            if suffix == ".xlsx":
                writers.write_workbook(
                    partial, {name: _grid(rows) for name, rows in tables.items()}
                )
            elif len(tables) == 1:
                writers.write_delimited(partial, *_grid(tables["aspects"]))
            else:
                stacked = [{"table": name, **row} for name, rows in tables.items() for row in rows]
                writers.write_delimited(partial, *_grid(stacked))


def _grid(rows: Sequence[Mapping[str, Any]]) -> tuple[list[str], writers.Rows]:
    columns = list(dict.fromkeys(name for row in rows for name in row)) or ["aspect", *_COUNTS]
    return columns, ([row.get(name) for name in columns] for row in rows)


def _group_names(values: Sequence[Any]) -> list[str | None]:
    """Merge names that differ only in case or spacing, under their usual spelling."""
    typed = [NO_GROUP if is_blank(value) else " ".join(str(value).split()) for value in values]
    usual: dict[str, str] = {}
    for name, _ in Counter(typed).most_common():
        usual.setdefault(name.casefold(), name)
    return [usual[name.casefold()] for name in typed]


def summarize(
    source: ReviewSource,
    *,
    by: str | None = None,
    date: str | None = None,
    date_order: str | None = None,
    synonyms: str | os.PathLike[str] | Mapping[str, Iterable[str]] | None = None,
    extractor: Extractor | None = None,
    options: ReadOptions | None = None,
) -> Summary:
    """Summarise a file, a DataFrame or dicts, with or without triplets already extracted.

    Args:
        source: Any output of `simpletag extract`, a raw review file, or the same rows in memory.
        by: A column whose values are groups to compare.
        date: A column of dates, for trends.
        date_order: "day-first" or "month-first", where the dates don't tell.
        synonyms: A file of `staff: waiter, server` lines, or the same as a dict.
        extractor: What finds the triplets of raw reviews. The bundled model by default.
        options: How to read the file.
    """
    groups = synonyms or {}
    names = AspectNames(groups if isinstance(groups, Mapping) else read_synonyms(Path(groups)))
    reviews = load_reviews(source, by, date, date_order, extractor, options)
    if not reviews:
        raise SimpleTagError("There is no review to summarise: every row is blank.")
    return Summary(reviews, names, by, date, date_order)
