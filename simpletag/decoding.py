"""Probabilities to triplets: one pure function per head, shared by every engine."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from .triplets import SENTIMENTS, Span, WordTriplet

# SimpleTag's word tags. Its pair classes are "no relation", then SENTIMENTS.
OUTSIDE, ASPECT, OPINION = range(3)
# C-ATT's 13 unified tags.
UNIFIED_TAGS = ("O", *(f"{at}-{name}" for name in ("POS", "NEU", "NEG") for at in "BIES"))
_FAINTEST_READING = 0.05

Decoder = Callable[[Sequence[np.ndarray], Sequence[int]], list[list[WordTriplet]]]
Linker = Callable[[np.ndarray, Span, Span], WordTriplet | None]


def decoder_for(config: Mapping[str, Any]) -> Decoder:
    """Pick the function that reads `model.probabilities(...)`, given each window's word count."""
    if config["model_type"] == "catt":
        return decode_unified_tags
    if config["head"] == "span_pairs":
        calibration = config.get("calibration")
        return partial(decode_span_pairs, threshold=config["threshold"], calibration=calibration)
    if config.get("linking") == "mean":
        return partial(decode_tag_grid, link=_link_by_mean)
    return decode_tag_grid


def _cells(pairs: np.ndarray, rows: Span, columns: Span) -> np.ndarray:
    return pairs[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1].reshape(-1, pairs.shape[-1])


def _link_by_vote(pairs: np.ndarray, aspect: Span, opinion: Span) -> WordTriplet | None:
    """The paper's rule: one tagged word pair in the upper triangle links two spans."""
    cells = _cells(pairs, *sorted((aspect, opinion)))
    votes = np.bincount(cells.argmax(-1), minlength=cells.shape[-1])[1:]
    if not votes.any():
        return None
    means = cells.mean(0)[1:]
    sentiment = int((votes + means).argmax())  # a mean is under 1, so it only breaks ties
    return WordTriplet(aspect, opinion, sentiment, float(means[sentiment]))


def _link_by_mean(pairs: np.ndarray, aspect: Span, opinion: Span) -> WordTriplet | None:
    """Link two spans if, over both triangles, one sentiment is likelier than not."""
    cells = np.concatenate([_cells(pairs, aspect, opinion), _cells(pairs, opinion, aspect)])
    means = cells.mean(0)[1:]
    sentiment, score = int(means.argmax()), float(means.max())
    return WordTriplet(aspect, opinion, sentiment, score) if score > 0.5 else None


def decode_tag_grid(
    outputs: Sequence[np.ndarray], word_counts: Sequence[int], link: Linker = _link_by_vote
) -> list[list[WordTriplet]]:
    """Read runs of word tags as spans, and `link` each aspect with each opinion.

    Takes word probabilities `(batch, words, 3)` and pair probabilities `(batch, words, words, 4)`.
    """
    word_probabilities, pair_probabilities = outputs
    results = []
    for tags, pairs, count in zip(
        word_probabilities.argmax(-1).tolist(), pair_probabilities, word_counts, strict=True
    ):
        runs = _runs(tags[:count])
        candidates = (link(pairs, a, o) for a in runs[ASPECT] for o in runs[OPINION])
        results.append([triplet for triplet in candidates if triplet])
    return results


def _runs(tags: Sequence[int]) -> dict[int, list[Span]]:
    runs: dict[int, list[Span]] = {OUTSIDE: [], ASPECT: [], OPINION: []}
    start = 0
    for tag, run in groupby(tags):
        end = start + len(list(run))
        runs[tag].append((start, end - 1))
        start = end
    return runs


def span_pair_candidates(
    outputs: Sequence[np.ndarray], threshold: float | np.ndarray
) -> list[list[WordTriplet]]:
    """List every span pair and sentiment that reaches the threshold, likeliest first.

    Takes pair probabilities `(batch, aspects, opinions, 4)` and the candidates' spans,
    `(batch, aspects, 2)` and `(batch, opinions, 2)`. An implicit aspect's span is (-1, -1).
    """
    probabilities, aspects, opinions = outputs
    sentiments = probabilities[..., 1:]
    hits = rows, aspect_at, opinion_at, sentiment_at = np.nonzero(sentiments >= threshold)
    found = zip(
        rows.tolist(),
        aspects[rows, aspect_at].tolist(),
        opinions[rows, opinion_at].tolist(),
        sentiment_at.tolist(),
        sentiments[hits].tolist(),
        strict=True,
    )
    results: list[list[WordTriplet]] = [[] for _ in probabilities]
    for row, aspect, opinion, sentiment, score in sorted(found, key=lambda hit: -hit[-1]):
        explicit = (aspect[0], aspect[1]) if aspect[0] >= 0 else None
        results[row].append(WordTriplet(explicit, (opinion[0], opinion[1]), sentiment, score))
    return results


def decode_span_pairs(
    outputs: Sequence[np.ndarray],
    word_counts: Sequence[int],
    *,
    threshold: float,
    calibration: Sequence[float] | None = None,
) -> list[list[WordTriplet]]:
    """Keep the likeliest reading of each aspect and opinion pair.

    An opinion with no aspect is a phrase with no clear ends, so its readings add up.
    """
    is_implicit = outputs[1][:, :, 0, None, None] < 0
    floors = np.where(is_implicit, min(threshold, _FAINTEST_READING), threshold)
    results = []
    for candidates in span_pair_candidates(outputs, floors):
        totals: dict[WordTriplet, float] = {}
        for reading in candidates:
            best = next((kept for kept in totals if are_rivals(reading, kept)), None)
            if best is None:
                totals[reading] = reading.score
            elif not (best.aspect or reading.aspect) and best.sentiment == reading.sentiment:
                totals[best] += reading.score
        results.append(
            [
                WordTriplet(*kept[:3], calibrated(min(total, 1.0), calibration))
                for kept, total in totals.items()
                if total >= threshold
            ]
        )
    return results


def calibrated(probability: float, calibration: Sequence[float] | None) -> float:
    """Move a probability's log odds by a slope and an intercept."""
    if not calibration:
        return probability
    slope, intercept = calibration
    odds = probability / max(1 - probability, 1e-4)
    moved = odds**slope * math.exp(intercept)
    return moved / (1 + moved)


def are_rivals(first: WordTriplet, second: WordTriplet) -> bool:
    """Tell whether two triplets are readings of one remark. An implicit aspect rivals any."""
    return all(
        one is None or other is None or (one[0] <= other[1] and other[0] <= one[1])
        for one, other in ((first.opinion, second.opinion), (first.aspect, second.aspect))
    )


def _may_follow(previous: str, tag: str) -> bool:
    if previous[0] in "BI":
        return tag[0] in "IE" and tag[1:] == previous[1:]
    return tag[0] in "OBS"


_TRANSITIONS = np.array(
    [[0.0 if _may_follow(a, b) else -np.inf for b in UNIFIED_TAGS] for a in UNIFIED_TAGS]
)


def decode_unified_tags(
    outputs: Sequence[np.ndarray], word_counts: Sequence[int]
) -> list[list[WordTriplet]]:
    """Find the likeliest valid BIOES sequence, so an aspect has one sentiment (Viterbi).

    Takes tag probabilities `(batch, words, 13)`.
    """
    (probabilities,) = outputs
    batch, words, tag_count = probabilities.shape
    # Forcing "O" past each window's end makes its last aspect close.
    emissions = np.full((batch, words + 1, tag_count), -np.inf)
    emissions[..., 0] = 0.0
    is_word = np.arange(words) < np.asarray(word_counts)[:, None]
    emissions[:, :words][is_word] = np.log(probabilities[is_word].clip(1e-12))

    best = _TRANSITIONS[0] + emissions[:, 0]
    came_from = []
    for position in range(1, words + 1):
        paths = best[:, :, None] + _TRANSITIONS
        came_from.append(paths.argmax(1))
        best = paths.max(1) + emissions[:, position]
    tags = np.zeros((batch, words + 1), np.int64)
    for position in reversed(range(words)):
        tags[:, position] = came_from[position][np.arange(batch), tags[:, position + 1]]

    results: list[list[WordTriplet]] = [[] for _ in range(batch)]
    first = 0
    for row, word in np.argwhere(tags).tolist():
        boundary = UNIFIED_TAGS[tags[row, word]][0]
        if boundary in "BS":
            first = word
        if boundary in "ES":
            covered = np.arange(first, word + 1)
            score = float(probabilities[row, covered, tags[row, covered]].mean())
            sentiment = int(tags[row, word] - 1) * len(SENTIMENTS) // (tag_count - 1)
            results[row].append(WordTriplet((first, word), None, sentiment, score))
    return results
