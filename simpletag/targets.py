"""Labelled examples to training features, one per window."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from .batching import IGNORED_LABEL
from .decoding import ASPECT, OPINION, OUTSIDE, UNIFIED_TAGS
from .segmentation import Segmenter, Window
from .triplets import SENTIMENTS, Example, Span, Triplet, WordTriplet, span_of

Feature = dict[str, Any]


class TrainingSet(NamedTuple):
    """Features, and the number of labels that the model can't represent, by reason."""

    features: list[Feature]
    unrepresented: Counter[str]


def encode_examples(
    examples: Iterable[Example], segmenter: Segmenter, config: Mapping[str, Any]
) -> TrainingSet:
    """Window each example and tag its words. An example without triplets is a negative."""
    build = _unified_tags if config["model_type"] == "catt" else _triplet_targets
    training_set = TrainingSet([], Counter())
    for example in examples:
        windows = segmenter.windows(example["text"], example.get("style"))
        starts = [window.word_spans[0][0] for window in windows]
        placed: list[list[WordTriplet]] = [[] for _ in windows]
        for triplet in example["triplets"]:
            if problem := _place(triplet, windows, starts, placed, config):
                training_set.unrepresented[problem] += 1
        training_set.features.extend(map(build, windows, placed))
    return training_set


def _place(
    triplet: Triplet,
    windows: Sequence[Window],
    starts: Sequence[int],
    placed: Sequence[list[WordTriplet]],
    config: Mapping[str, Any],
) -> str | None:
    """Add a triplet to each window that holds it, or say why the model can't learn it."""
    head = config.get("head")
    aspect = span_of(triplet, "aspect")
    opinion = span_of(triplet, "opinion") if head else None
    if head and opinion is None:
        return "no opinion span"
    if aspect is None and head != "span_pairs":
        return "implicit aspect"
    ends = (*(aspect or ()), *(opinion or ()))
    problem: str | None = "spread over several sentences or windows"
    last = max(bisect_right(starts, min(ends)) - 1, 0)
    for at in range(max(last - 1, 0), min(last + 1, len(windows))):
        spans = windows[at].word_spans
        if spans[0][0] > min(ends) or spans[-1][1] < max(ends):
            continue
        label = WordTriplet(
            aspect and covering_words(aspect, spans),
            opinion and covering_words(opinion, spans),
            SENTIMENTS.index(triplet["sentiment"]),
            triplet.get("weight", 1.0),
        )
        problem = _obstacle(label, placed[at], config)
        if not problem and label not in placed[at]:
            placed[at].append(label)
    return problem


def covering_words(characters: Span, spans: Sequence[Span]) -> Span:
    """Return the first and last of the words that a character span touches."""
    return (
        bisect_right(spans, characters[0], key=itemgetter(1)),
        bisect_left(spans, characters[1], key=itemgetter(0)) - 1,
    )


def _obstacle(
    label: WordTriplet, others: Sequence[WordTriplet], config: Mapping[str, Any]
) -> str | None:
    spans = [span for span in (label.aspect, label.opinion) if span]
    if any(first > last for first, last in spans):
        return "a span without a word"
    if config["model_type"] == "catt":
        first, last = spans[0]
        clashes = any(
            other != label and other.aspect and first <= other.aspect[1] and other.aspect[0] <= last
            for other in others
        )
        return "an aspect that overlaps another or has two sentiments" if clashes else None
    limit = config["max_span_words"]
    if config["head"] == "span_pairs" and any(last - first >= limit for first, last in spans):
        return f"a span of over {limit} words"
    return None


def _triplet_targets(window: Window, triplets: Sequence[WordTriplet]) -> Feature:
    tags = [OUTSIDE] * len(window.word_starts)
    for triplet in triplets:
        for tag, span in ((OPINION, triplet.opinion), (ASPECT, triplet.aspect)):
            if span and triplet.score >= 0.5:
                tags[span[0] : span[1] + 1] = [tag] * (span[1] - span[0] + 1)
    rows = [[*(t.aspect or (-1, -1)), *(t.opinion or ()), t.sentiment] for t in triplets]
    return {
        "input_ids": window.input_ids,
        "word_starts": window.word_starts,
        "labels": tags,
        # One row of padding keeps the shape known when there is no triplet.
        "triplet_labels": rows or [[-1] * 5],
        "triplet_weights": [triplet.score for triplet in triplets] or [0.0],
    }


def _unified_tags(window: Window, triplets: Sequence[WordTriplet]) -> Feature:
    labels = [IGNORED_LABEL] * len(window.input_ids)
    for start in window.word_starts:
        labels[start] = UNIFIED_TAGS.index("O")
    for aspect, _, sentiment, _ in triplets:
        assert aspect
        first, last = aspect
        boundaries = "S" if first == last else f"B{'I' * (last - first - 1)}E"
        for start, boundary in zip(window.word_starts[first:], boundaries, strict=False):
            labels[start] = UNIFIED_TAGS.index(f"{boundary}-{SENTIMENTS[sentiment][:3].upper()}")
    return {"input_ids": window.input_ids, "labels": labels}
