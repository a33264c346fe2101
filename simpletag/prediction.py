"""The steps around a forward pass: texts to batches, and scored batches to results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .batching import batch_by_length, pad_features
from .decoding import Decoder
from .errors import SimpleTagError
from .segmentation import Segmenter, Window, checked_text
from .triplets import SENTIMENTS, Span, Triplet, WordTriplet, make_triplet, reading_order

# Enough text to fill batches of like lengths, and little enough to keep memory flat.
GROUP_CHARACTERS = 200_000
GROUP_TEXTS = 4_096


class Batch(NamedTuple):
    """Model inputs, and where each row came from."""

    inputs: dict[str, np.ndarray]
    windows: list[Window]
    text_indices: list[int]


ScoredBatch = tuple[Batch, Sequence[np.ndarray]]


def one_or_many(
    inputs: object, stream: Callable[[Iterable[object]], Iterable[list[Triplet]]]
) -> list[Triplet] | list[list[Triplet]]:
    """Give one result for a single text, and a list of results for a collection."""
    if isinstance(inputs, Mapping | bytes) or hasattr(inputs, "columns"):
        raise SimpleTagError(
            f"Expected a text or a list of texts, got {type(inputs).__name__}. "
            "Pass the column that holds the reviews, as strings."
        )
    if isinstance(inputs, Iterable) and not isinstance(inputs, str):
        return list(stream(inputs))
    return next(iter(stream([inputs])))


def group_texts(values: Iterable[object]) -> Iterator[list[str]]:
    """Check the texts and gather them into groups that are processed together."""
    group: list[str] = []
    characters = 0
    for index, value in enumerate(values):
        try:
            group.append(checked_text(value))
        except SimpleTagError as error:
            raise SimpleTagError(f"Input {index}: {error}") from None
        characters += len(group[-1])
        if characters >= GROUP_CHARACTERS or len(group) >= GROUP_TEXTS:
            yield group
            group, characters = [], 0
    if group:
        yield group


def make_batches(
    texts: Sequence[str],
    segmenter: Segmenter,
    *,
    max_tokens: int,
    pad: bool = True,
    style: str | None = None,
) -> Iterator[Batch]:
    """Segment the texts and batch their windows by length."""
    found = [
        (at, window) for at, text in enumerate(texts) for window in segmenter.windows(text, style)
    ]
    lengths = [len(window.input_ids) for _, window in found]
    for rows in batch_by_length(lengths, max_tokens, pad=pad):
        windows = [found[row][1] for row in rows]
        features = [{"input_ids": w.input_ids, "word_starts": w.word_starts} for w in windows]
        yield Batch(pad_features(features), windows, [found[row][0] for row in rows])


def collect_results(
    texts: Sequence[str], scored: Iterable[ScoredBatch], decode: Decoder
) -> list[list[Triplet]]:
    """Decode each batch as it arrives, and return every text's triplets in reading order."""
    results: list[list[Triplet]] = [[] for _ in texts]
    for batch, outputs in scored:
        decoded = decode(outputs, [len(window.word_spans) for window in batch.windows])
        for at, window, triplets in zip(batch.text_indices, batch.windows, decoded, strict=True):
            results[at] += (
                _locate(triplet, window, texts[at])
                for triplet in triplets
                if _centre(triplet) in window.owned
            )
    for result in results:
        result.sort(key=reading_order)
    return results


def _centre(triplet: WordTriplet) -> int:
    ends = (*(triplet.aspect or ()), *(triplet.opinion or ()))
    return (min(ends) + max(ends)) // 2


def _locate(triplet: WordTriplet, window: Window, text: str) -> Triplet:
    return make_triplet(
        text,
        triplet.aspect and _characters(triplet.aspect, window.word_spans, text),
        triplet.opinion and _characters(triplet.opinion, window.word_spans, text),
        SENTIMENTS[triplet.sentiment],
        round(triplet.score, 4),
    )


def _characters(words: Span, spans: Sequence[Span], text: str) -> Span:
    first, last = words
    # The model sees "was" and "n't" apart, but a reader expects "wasn't" whole.
    if first and _splits_a_contraction(spans[first - 1], spans[first], text):
        first -= 1
    if last + 1 < len(spans) and _splits_a_contraction(spans[last], spans[last + 1], text):
        last += 1
    return spans[first][0], spans[last][1]


def _splits_a_contraction(left: Span, right: Span, text: str) -> bool:
    if left[1] != right[0]:
        return False
    pair = text[right[0] - 1 : right[0] + 1]
    return pair.isascii() and pair.isalpha()
