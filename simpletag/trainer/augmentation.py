"""Edits to labelled sentences that keep their labels true."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence

from ..segmentation import Segmenter
from ..triplets import Example, Span, Triplet, make_triplet, share_a_character, span_of

_ROLES = ("aspect", "opinion")
_PUNCTUATION = re.compile(r"\s*[.,!?;:]+(?!\w)")
_CONTRAST_JOINERS = (" but ", ", but ", " and ", ", while ", ", although ", " yet ")
_TWINS = (("old", "new"), ("first", "second"), ("left", "right"), ("previous", "current"))
_LONGEST_CLAUSE = 50  # characters


def weighted(text: str, spans: Sequence[Span | None], sentiment: str, weight: float) -> Triplet:
    """Build a label that is only as sure as `weight`."""
    return {**make_triplet(text, spans[0], spans[1], sentiment), "weight": weight}


def spans_of(triplet: Triplet) -> list[Span | None]:
    """Return the aspect's span and the opinion's."""
    return [span_of(triplet, role) for role in _ROLES]


def rewrite(example: Example, edits: Mapping[Span, str]) -> Example:
    """Replace stretches of text that don't overlap, and move the labels with them."""
    text = example["text"]
    for (start, end), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]

    def moved(position: int, is_end: bool) -> int:
        shift = 0
        for (start, end), new in sorted(edits.items()):
            if start < position < end:
                return start + shift + len(new) * is_end
            if end <= position and not (is_end and start == position):
                shift += len(new) - (end - start)
        return position + shift

    triplets = []
    for triplet in example["triplets"]:
        spans = [
            span and (moved(span[0], False), moved(span[1], True)) for span in spans_of(triplet)
        ]
        if all(text[span[0] : span[1]].strip() for span in spans if span):
            triplets.append(weighted(text, spans, triplet["sentiment"], triplet.get("weight", 1.0)))
    return {**example, "text": text, "triplets": triplets}


def split_sentences(example: Example, segmenter: Segmenter) -> list[Example]:
    """Cut a review into its windows, each with the labels that lie inside it."""
    sentences = []
    for window in segmenter.windows(example["text"]):
        start, end = window.word_spans[0][0], window.word_spans[-1][1]
        inside = [
            triplet
            for triplet in example["triplets"]
            if all(start <= span[0] and span[1] <= end for span in spans_of(triplet) if span)
        ]
        outside = {(0, start): "", (end, len(example["text"])): ""}
        sentences.append(rewrite({**example, "triplets": inside}, outside))
    return sentences


def swap_aspects(example: Example, aspects: Sequence[str], chance: random.Random) -> Example:
    """Put other things in the aspects' places."""
    edits: dict[Span, str] = {}
    sure = [t for t in example["triplets"] if t.get("weight", 1.0) >= 0.5]
    opinions = [span_of(triplet, "opinion") for triplet in sure]
    for triplet in sure:
        span = span_of(triplet, "aspect")
        if span and not any(share_a_character(span, taken) for taken in (*edits, *opinions)):
            edits[span] = chance.choice(aspects)
    return rewrite(example, edits)


def drop_punctuation(example: Example) -> Example:
    """Write the text as someone in a hurry would."""
    return rewrite(example, {match.span(): "" for match in _PUNCTUATION.finditer(example["text"])})


def run_together(examples: Sequence[Example], joiner: str) -> Example:
    """Join sentences into one, with `joiner` in place of their full stops."""
    text = ""
    triplets: list[Triplet] = []
    for example in examples:
        length = len(example["text"])
        stop = (len(example["text"].rstrip(" .!?")), length)
        shifted = rewrite(example, {(0, 0): text + joiner if text else "", stop: ""})
        text = shifted["text"]
        triplets += shifted["triplets"]
    return {"text": text, "triplets": triplets}


def contrasts(examples: Sequence[Example], chance: random.Random) -> Iterator[Example]:
    """Join complaints and compliments without end. Half of them compare two things of one kind."""
    clauses: dict[str, list[Example]] = {"positive": [], "negative": [], "neutral": []}
    for example in examples:
        if len(example["triplets"]) == 1 and len(example["text"]) <= _LONGEST_CLAUSE:
            (triplet,) = example["triplets"]
            if triplet["aspect"] and example["text"].startswith(f"The {triplet['aspect']} "):
                clauses[triplet["sentiment"]].append(example)
    while True:
        pair = [chance.choice(clauses[side]) for side in chance.sample(("positive", "negative"), 2)]
        if chance.random() < 0.5:
            kind, before = [pair[0]["triplets"][0]["aspect"]], len("The ")
            pair = [
                rewrite(swap_aspects(clause, kind, chance), {(before, before): f"{twin} "})
                for clause, twin in zip(pair, chance.choice(_TWINS), strict=True)
            ]
        yield run_together(pair, chance.choice(_CONTRAST_JOINERS))
