"""A summary as one self-contained HTML page, whose size does not grow with the reviews."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from ..triplets import SENTIMENTS, span_of
from .aspects import IMPLICIT
from .dates import MAX_PERIODS
from .summary import Mention, Summary

MAX_ASPECTS = 200
MAX_GROUPS = 15
MIN_REVIEWS_TO_RANK = 5
_QUOTE_BYTES = 4_000_000
_QUOTES_PER_CELL = 30
_QUOTE_CONTEXT = 90
_LONGEST_QUOTE = 600
_LONGEST_NAME = 80
_OPINIONS = 8
_PAGE = Path(__file__).with_name("page")


def _script_json(value: Any) -> str:
    """Serialise for a script element: without "<", no review can close it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def render_report(summary: Summary, title: str) -> str:
    """Return the page, with its data, styles and chart library inside."""
    assets = {
        name: (_PAGE / file).read_text("utf-8")
        for name, file in (
            ("style", "report.css"),
            ("charts", "chart.umd.min.js"),
            ("script", "report.js"),
        )
    }
    template = jinja2.Template((_PAGE / "report.html").read_text("utf-8"), autoescape=True)
    return template.render(title=title, data=_script_json(_page_data(summary)), **assets)


def _page_data(summary: Summary) -> dict[str, Any]:
    ranked = [aspect for (aspect,) in summary.rolled_up(1)]
    aspects = {aspect: at for at, aspect in enumerate(ranked[:MAX_ASPECTS])}
    sizes: Counter[str | None] = Counter()
    for (group, _), count in summary.totals.items():
        sizes[group] += count
    by_size = sorted(sizes, key=lambda group: (-sizes[group], group))
    groups = {group: min(at, MAX_GROUPS) for at, group in enumerate(by_size)}
    group_names = [(name or "")[:_LONGEST_NAME] for name in by_size[:MAX_GROUPS]]
    if len(by_size) > MAX_GROUPS:
        group_names.append(f"({len(by_size) - MAX_GROUPS:,} others)")
    periods = {period: at for at, period in enumerate(summary.periods[-MAX_PERIODS:])}

    cells: dict[tuple[int, int, int], list[int]] = {}
    for (aspect, group, period), counts in summary.cells.items():
        if aspect in aspects:
            key = aspects[aspect], groups[group], periods.get(period or "", -1)
            cells[key] = [a + b for a, b in zip(cells.get(key, [0] * 4), counts, strict=True)]
    totals: Counter[tuple[int, int]] = Counter()
    for (group, period), count in summary.totals.items():
        totals[groups[group], periods.get(period or "", -1)] += count
    with_sentiment = [[0] * len(SENTIMENTS) for _ in group_names]
    for (group, sentiment), count in summary.sentiments.items():
        with_sentiment[groups[group]][SENTIMENTS.index(sentiment)] += count

    return {
        "by": summary.by,
        "unit": summary.unit,
        "undated": summary.undated,
        "aspectCount": len(ranked),
        "implicit": aspects.get(IMPLICIT, -1),
        "minReviews": MIN_REVIEWS_TO_RANK,
        "aspects": [summary.names.name(aspect)[:_LONGEST_NAME] for aspect in aspects],
        "groups": group_names,
        "periods": list(periods),
        "totals": [[*key, count] for key, count in totals.items()],
        "withSentiment": with_sentiment,
        "cells": [[*key, *counts] for key, counts in cells.items()],
        "opinions": [[_common_opinions(summary, a, s) for s in SENTIMENTS] for a in aspects],
        "quotes": _quotes(summary, aspects, groups),
    }


def _common_opinions(summary: Summary, aspect: str, sentiment: str) -> list[tuple[str, int]]:
    common = summary.opinions.get((aspect, sentiment), Counter()).most_common(_OPINIONS)
    return [(opinion[:_LONGEST_NAME], count) for opinion, count in common]


def _quotes(
    summary: Summary, aspects: Mapping[str, int], groups: Mapping[str | None, int]
) -> list[Any]:
    """Draw a seeded sample in rounds, so that every aspect, sentiment and group gets its turn."""
    buckets: dict[tuple[int, int, int], list[Mention]] = defaultdict(list)
    for mention in summary.mentions:
        if mention.cell.aspect in aspects:
            sentiment = SENTIMENTS.index(mention.triplet["sentiment"])
            buckets[aspects[mention.cell.aspect], sentiment, groups[mention.cell.group]].append(
                mention
            )
    chance = random.Random(0)
    drawn = {
        key: chance.sample(b, min(len(b), _QUOTES_PER_CELL)) for key, b in sorted(buckets.items())
    }
    quotes: list[Any] = []
    room = _QUOTE_BYTES
    for turn in range(_QUOTES_PER_CELL):
        for key, mentions in drawn.items():
            if turn < len(mentions):
                quote = [*key, mentions[turn].cell.period, _pieces(mentions[turn])]
                room -= len(_script_json(quote).encode())
                if room < 0:
                    return quotes
                quotes.append(quote)
    return quotes


def _pieces(mention: Mention) -> list[tuple[str, str]]:
    """Cut the text around a mention into (kind, text), so that the page needs no offsets."""
    text = mention.text
    marks = sorted(
        (span, role[0])
        for role in ("aspect", "opinion")
        if (span := span_of(mention.triplet, role))
    )
    first, last = marks[0][0][0], max(span[1] for span, _ in marks)
    start, end = max(first - _QUOTE_CONTEXT, 0), min(last + _QUOTE_CONTEXT, len(text))
    pieces = []
    at = text.find(" ", start, first) + 1 or start if start else 0
    if start:
        pieces.append(("", "… "))
    for (span_start, span_end), kind in marks:
        pieces += [("", text[at:span_start]), (kind, text[max(at, span_start) : span_end])]
        at = max(at, span_end)
    tail = text[at:end]
    pieces.append(("", tail if end == len(text) else f"{tail.rpartition(' ')[0]} …"))
    return [(kind, piece[:_LONGEST_QUOTE]) for kind, piece in pieces if piece]
