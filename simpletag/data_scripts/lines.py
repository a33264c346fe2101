"""The `####` line formats of ASTE-V2, DMASTE, the Polish sets and the end-to-end SemEval files."""

import json
import re
from itertools import groupby
from typing import Any

from ..errors import SimpleTagError
from ..triplets import Example, Span, Triplet, make_triplet
from .labels import parse_sentiment

SEPARATOR = "####"
_AS_JSON = str.maketrans("()'", '[]"')
_TAGGED_WORD = re.compile(r"(.*)=(?:O|T-(POS|NEU|NEG))")


def spaced_words(text: str) -> list[Span]:
    """Return the character spans of the words that a corpus's indices count."""
    return [match.span() for match in re.finditer(r"\S+", text)]


def parse_line(line: str) -> Example:
    """Read one line, whichever of the formats it has."""
    text, *fields = line.split(SEPARATOR)
    for field in map(str.strip, fields):
        if field.startswith("[") and field.endswith("]"):
            return _from_triplet_list(text.rstrip(), field)
    tagged = [_TAGGED_WORD.fullmatch(word) for word in fields[0].split()] if fields else []
    if len(fields) == 1 and tagged and all(tagged):
        return _from_tagged_words([(match[1], match[2]) for match in tagged if match])
    raise SimpleTagError(
        f"expected text{SEPARATOR}[([0], [2], 'POS')] or text{SEPARATOR}word=O word=T-POS"
    )


def _from_triplet_list(text: str, field: str) -> Example:
    try:
        entries = [(*entry,) for entry in json.loads(field.translate(_AS_JSON))]
        labelled = [(aspect, opinion, sentiment) for aspect, opinion, sentiment in entries]
    except (ValueError, TypeError, RecursionError):
        raise SimpleTagError("the labels are not a list like [([0], [2], 'POS')]") from None
    words = spaced_words(text)
    triplets: dict[tuple[Any, ...], Triplet] = {}
    for aspect, opinion, sentiment in labelled:
        key = _characters(aspect, words), _characters(opinion, words), parse_sentiment(sentiment)
        if key[0] is None and key[1] is None:
            raise SimpleTagError("a triplet has neither an aspect nor an opinion")
        triplets[key] = make_triplet(text, *key)
    return {"text": text, "triplets": list(triplets.values())}


def _characters(indices: Any, words: list[Span]) -> Span | None:
    """ASTE-V2 lists every index and DMASTE only the ends; both come to the same span."""
    if indices in ([-1], [-1, -1], []):
        return None
    if not isinstance(indices, list) or not all(
        isinstance(index, int) and 0 <= index < len(words) for index in indices
    ):
        raise SimpleTagError(f"{indices} are not word indices of a text with {len(words)} words")
    return words[min(indices)][0], words[max(indices)][1]


def _from_tagged_words(tagged: list[tuple[str, str | None]]) -> Example:
    text = " ".join(word or "=" for word, _ in tagged)
    words = spaced_words(text)
    triplets = []
    for tag, run in groupby(range(len(tagged)), key=lambda index: tagged[index][1]):
        if tag:
            aspect = _characters(list(run), words)
            triplets.append(make_triplet(text, aspect, None, parse_sentiment(tag)))
    return {"text": text, "triplets": triplets}
