"""Predictions in a corpus's own word indices, so that a result can be stored and scored again."""

from collections.abc import Sequence
from typing import Any

from ..data_scripts.lines import spaced_words
from ..targets import covering_words
from ..triplets import Example, Triplet, make_triplet, span_of
from .scoring import exact_scores, main_level

Recorded = list[list[Any]]


def to_word_indices(text: str, triplets: Sequence[Triplet]) -> Recorded:
    """Write explicit triplets as `[first, last, first, last, sentiment]`; C-ATT's have one span."""
    words = spaced_words(text)
    rows = [
        (
            *(at for span in spans if span for at in covering_words(span, words)),
            triplet["sentiment"],
        )
        for triplet in triplets
        if (spans := (span_of(triplet, "aspect"), span_of(triplet, "opinion")))[0]
    ]
    return [list(row) for row in dict.fromkeys(rows)]


def from_word_indices(text: str, rows: Recorded) -> list[Triplet]:
    """Undo `to_word_indices`."""
    words = spaced_words(text)
    triplets = []
    for *indices, sentiment in rows:
        aspect = words[indices[0]][0], words[indices[1]][1]
        opinion = (words[indices[2]][0], words[indices[3]][1]) if indices[2:] else None
        triplets.append(make_triplet(text, aspect, opinion, sentiment))
    return triplets


def score_recorded(recorded: Sequence[Recorded], examples: Sequence[Example]) -> dict[str, float]:
    """Score one recorded list per example against the corpus's gold labels."""
    gold = [example["triplets"] for example in examples]
    found = [from_word_indices(e["text"], rows) for e, rows in zip(examples, recorded, strict=True)]
    return exact_scores(found, gold, main_level(gold, finds_opinions=True))
