"""A full account of a model on some labels: scores with intervals, and its errors by kind."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..triplets import Example, Triplet, share_a_character, span_of
from .scoring import LEVELS, Labels, comparable, count_matches, items_at, main_level, rates

ERROR_KINDS = ("sentiment", "boundary", "pairing", "missed", "spurious")
_RESAMPLES = 1_000
_MEASURES = ("precision", "recall", "f1")

Error = tuple[str, Triplet | None, Triplet | None]  # its kind, the prediction and the label


def evaluation_report(
    examples: Sequence[Example], predictions: Labels, *, finds_opinions: bool = True, shown: int = 3
) -> dict[str, Any]:
    """Score predictions at every level that both they and the labels have.

    The top-level `precision`, `recall` and `f1` are exact matches at `level`, as fractions of 1.
    """
    gold = [example["triplets"] for example in examples]
    found = comparable(predictions, gold)
    level = main_level(gold, finds_opinions=finds_opinions)
    levels = list(LEVELS) if level == "triplet" else ["aspect_sentiment", "aspect"]
    scores = {
        name: {
            match: _with_intervals(count_matches(found, gold, name, overlap=match == "overlap"))
            for match in ("exact", "overlap")
        }
        for name in levels
    }
    errors: dict[str, Any] = {kind: {"count": 0, "examples": []} for kind in ERROR_KINDS}
    for example, triplets in zip(examples, found, strict=True):
        for kind, predicted, label in sort_errors(triplets, example["triplets"], level):
            errors[kind]["count"] += 1
            if len(errors[kind]["examples"]) < shown:
                case = {"text": example["text"], "predicted": predicted, "gold": label}
                errors[kind]["examples"].append(case)
    return {
        **{measure: scores[level]["exact"][measure] for measure in _MEASURES},
        "level": level,
        "texts": len(examples),
        "implicit_set_aside": sum(map(len, predictions)) - sum(map(len, found)),
        "scores": scores,
        "errors": errors,
    }


def _with_intervals(counts: np.ndarray) -> dict[str, Any]:
    """Add 95% percentile intervals, from resampling whole texts."""
    random = np.random.default_rng(0)
    # Texts with equal counts are interchangeable, which keeps this quick on large sets.
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    totals = random.multinomial(len(counts), sizes / len(counts), _RESAMPLES) @ kinds
    samples = [rates(total[None]) for total in totals]
    intervals = {
        f"{measure}_interval": np.quantile([s[measure] for s in samples], (0.025, 0.975)).tolist()
        for measure in _MEASURES
    }
    return {**rates(counts), **intervals}


def sort_errors(found: Sequence[Triplet], labels: Sequence[Triplet], level: str) -> Iterator[Error]:
    """Pair each wrong prediction with the unmatched label nearest to it, closest kinds first."""
    by_item = [{i: t for t in side for i in items_at([t], level)} for side in (found, labels)]
    wrong = [triplet for item, triplet in by_item[0].items() if item not in by_item[1]]
    missing = [triplet for item, triplet in by_item[1].items() if item not in by_item[0]]
    roles = [role for role in LEVELS[level] if role != "sentiment"]

    def overlaps(one: Triplet, other: Triplet, role: str) -> bool:
        return share_a_character(span_of(one, role), span_of(other, role))

    tests: dict[str, Callable[[Triplet, Triplet], bool]] = {
        "sentiment": lambda p, g: (
            p["sentiment"] != g["sentiment"] and all(overlaps(p, g, role) for role in roles)
        ),
        "boundary": lambda p, g: all(overlaps(p, g, role) for role in roles),
        "pairing": lambda p, g: any(span_of(p, role) and overlaps(p, g, role) for role in roles),
    }
    for kind, is_kind in tests.items():
        for predicted in list(wrong):
            if label := next((label for label in missing if is_kind(predicted, label)), None):
                wrong.remove(predicted)
                missing.remove(label)
                yield kind, predicted, label
    yield from (("missed", None, label) for label in missing)
    yield from (("spurious", predicted, None) for predicted in wrong)
