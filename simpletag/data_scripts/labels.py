"""Checks that every labelled format shares."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar
from unicodedata import normalize

from ..errors import SimpleTagError
from ..triplets import Span, Triplet, make_triplet, span_of

Item = TypeVar("Item")
Parsed = TypeVar("Parsed")

# Bare 0, 1 and 2 are refused: data sets disagree on what they mean.
_SPELLINGS = {
    "positive": ("positive", "pos", "+", "+1", "good"),
    "neutral": ("neutral", "neu", "neut"),
    "negative": ("negative", "neg", "-", "-1", "bad"),
}
_SENTIMENTS = {spelling: name for name, known in _SPELLINGS.items() for spelling in known}
_NO_SPAN = ("null", "none", "implicit")


def parse_sentiment(label: object) -> str:
    """Accept the ordinary spellings of a sentiment, in any letter case."""
    sentiment = _SENTIMENTS.get(str(label).strip().lower())
    if sentiment is None:
        raise SimpleTagError(f"unknown sentiment {label!r}: use positive, neutral or negative")
    return sentiment


def is_blank(value: object) -> bool:
    """Tell whether a cell or field is empty."""
    return value is None or not str(value).strip()


def parse_triplet(text: str, fields: Mapping[str, Any]) -> Triplet:
    """Build a label from its spans' words, their offsets, or both."""
    spans: list[Span | None] = []
    sentiment = ""
    problems = []
    for role in ("aspect", "opinion"):
        try:
            spans.append(_find_span(text, fields, role))
        except SimpleTagError as error:
            problems.append(str(error))
    try:
        sentiment = parse_sentiment(fields.get("sentiment"))
    except SimpleTagError as error:
        problems.append(str(error))
    if spans == [None, None]:
        problems.append("a sentiment needs an aspect or an opinion")
    if problems:
        raise SimpleTagError("; ".join(problems))
    return make_triplet(text, spans[0], spans[1], sentiment)


def parse_triplets(text: str, labels: Iterable[Any]) -> list[Triplet]:
    """Build a text's labels, without repeats."""
    triplets: dict[object, Triplet] = {}
    problems = []
    for label in labels:
        try:
            if not isinstance(label, Mapping):
                raise SimpleTagError(
                    f"expected aspect, opinion and sentiment fields, got {label!r:.80}"
                )
            triplet = parse_triplet(text, label)
            triplets[
                span_of(triplet, "aspect"), span_of(triplet, "opinion"), triplet["sentiment"]
            ] = triplet
        except SimpleTagError as error:
            problems.append(str(error))
    if problems:
        raise SimpleTagError("; ".join(problems))
    return list(triplets.values())


def _find_span(text: str, fields: Mapping[str, Any], role: str) -> Span | None:
    words = "" if is_blank(fields.get(role)) else str(fields[role]).strip()
    if role in fields and not words:
        return None  # a cleared cell wins over the offsets left beside it
    given = _given_offsets(text, fields, role)
    if not words or (given and text[given[0] : given[1]] == words):
        return given
    # No offsets, or stale ones: someone corrected the words in a spreadsheet.
    found = _occurrences(text, words)
    if given and len(found) > 1:
        found = [span for span in found if span[0] < given[1] and given[0] < span[1]] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise SimpleTagError(
            f"the {role} {words!r} occurs {len(found)} times: give {role}_start and {role}_end"
        )
    if role == "aspect" and words.lower() in _NO_SPAN:
        return None
    raise SimpleTagError(f"the {role} {words!r} is not in the text")


def _given_offsets(text: str, fields: Mapping[str, Any], role: str) -> Span | None:
    raw = fields.get(f"{role}_start"), fields.get(f"{role}_end")
    if all(map(is_blank, raw)):
        return None
    try:
        start, end = (int(float(str(offset))) for offset in raw)
    except (ValueError, OverflowError):
        raise SimpleTagError(f"{role}_start and {role}_end must be numbers, not {raw}") from None
    if not 0 <= start < end <= len(text) or text[start:end].isspace():
        if not is_blank(fields.get(role)):
            return None
        raise SimpleTagError(f"the {role} offsets {start}-{end} hold no word of the text")
    covered = text[start:end]
    return end - len(covered.lstrip()), start + len(covered.rstrip())


def _occurrences(text: str, words: str) -> list[Span]:
    """Find whole words first, then in any letter case, then inside words."""
    # An accent may be one character in the label and two in the text, or the reverse.
    forms = dict.fromkeys((words, normalize("NFC", words), normalize("NFD", words)))
    spellings = "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
    pattern = "(?:{})".format(re.sub("['’]", "['’]", spellings))
    whole = rf"(?<!\w){pattern}(?!\w)"
    inside = pattern if not words.isascii() or words.startswith("n'") else whole
    for attempt in (whole, f"(?i){whole}", inside):
        if found := [match.span() for match in re.finditer(attempt, text)]:
            return found
    return []


def parse_all(
    source: object, items: Iterable[tuple[str, Item]], parse: Callable[[Item], Parsed]
) -> list[Parsed]:
    """Parse `(place, item)` pairs, and report every problem at once."""
    parsed, problems = [], []
    for place, item in items:
        try:
            parsed.append(parse(item))
        except SimpleTagError as error:
            problems.append(f"  {source}, {place}: {error}")
    if problems:
        raise SimpleTagError(
            "\n".join([f"Fix {len(problems)} problem(s) in the labels:", *problems])
        )
    return parsed
