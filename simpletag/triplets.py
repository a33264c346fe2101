"""The result shape, and its word-level form that models read and write."""

from typing import Any, NamedTuple

SENTIMENTS = ("positive", "neutral", "negative")
TRIPLET_FIELDS = (
    "aspect",
    "opinion",
    "sentiment",
    "score",
    "aspect_start",
    "aspect_end",
    "opinion_start",
    "opinion_end",
)

Span = tuple[int, int]
Triplet = dict[str, Any]
# {"text": ..., "triplets": [...]}, and "style" where a corpus has span habits of its own.
Example = dict[str, Any]


class WordTriplet(NamedTuple):
    """A triplet within one window. Spans are word indices, both ends included."""

    aspect: Span | None
    opinion: Span | None
    sentiment: int
    score: float = 1.0


def make_triplet(
    text: str, aspect: Span | None, opinion: Span | None, sentiment: str, score: float | None = None
) -> Triplet:
    """Build a triplet from character spans. Labels have no score; predictions do."""
    triplet: Triplet = {
        "aspect": text[aspect[0] : aspect[1]] if aspect else None,
        "opinion": text[opinion[0] : opinion[1]] if opinion else None,
        "sentiment": sentiment,
    }
    if score is not None:
        triplet["score"] = score
    triplet["aspect_start"], triplet["aspect_end"] = aspect or (None, None)
    triplet["opinion_start"], triplet["opinion_end"] = opinion or (None, None)
    return triplet


def span_of(triplet: Triplet, role: str) -> Span | None:
    """Return the character span of the "aspect" or the "opinion", if the triplet has one."""
    start = triplet.get(f"{role}_start")
    return None if start is None else (start, triplet[f"{role}_end"])


def share_a_character(first: Span | None, second: Span | None) -> bool:
    """Tell whether two character spans overlap. An absent span overlaps only another."""
    if first is None or second is None:
        return first is second
    return first[0] < second[1] and second[0] < first[1]


def reading_order(triplet: Triplet) -> tuple[Span, Span]:
    """Sort by aspect, then opinion. An implicit aspect stands where its opinion does."""
    aspect, opinion = span_of(triplet, "aspect"), span_of(triplet, "opinion")
    return aspect or opinion or (0, 0), opinion or (0, 0)
