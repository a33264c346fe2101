"""A teacher's soft labels, with the corpora's span habits reconciled.

DMASTE's annotators mark more remarks than ASTE-V2's, in longer spans. So the teacher's "phrases"
style mostly decides which remarks a sentence holds, and its default style where they begin and end.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..decoding import span_pair_candidates
from ..files import atomic_path
from ..inference.extractor import Extractor
from ..inference.model_files import file_digest
from ..triplets import Example, Span, Triplet, share_a_character, span_of
from .augmentation import spans_of, weighted

_SHARD = 2_000
_LOWEST_SCORE = 0.02
_LOWEST_WEIGHT = 0.04

Weights = dict[tuple[Any, Any, str], float]


class Teacher:
    """A model whose labels are kept shard by shard, so that labelling can resume."""

    def __init__(self, model: Path, shards: Path) -> None:
        """Keep the labels apart from those of any other weights."""
        self.model = model
        self.shards = shards / file_digest(model / "model.safetensors")[:16]

    def candidates(
        self, name: str, texts: Sequence[str], style: str | None = None
    ) -> list[list[Triplet]]:
        """Return every reading that the teacher finds plausible, rivals included."""
        extractor = None
        found: list[list[Triplet]] = []
        for start in tqdm(range(0, len(texts), _SHARD), f"Labelling {name} text", unit="shard"):
            shard = self.shards / f"{name}-{style or 'default'}-{start}-of-{len(texts)}.json"
            if not shard.exists():
                extractor = extractor or Extractor(self.model, style=style)
                labels = extractor.stream(
                    texts[start : start + _SHARD],
                    lambda outputs, _: span_pair_candidates(outputs, _LOWEST_SCORE),
                )
                with atomic_path(shard) as partial:
                    partial.write_text(json.dumps(list(labels)), "utf-8")
            found += json.loads(shard.read_bytes())
        return found


def _ranked_spans(triplets: Sequence[Triplet], role: str) -> list[Span]:
    totals: Counter[Span] = Counter()
    for triplet in triplets:
        if span := span_of(triplet, role):
            totals[span] += triplet.get("score", 1.0)
    return [span for span, _ in totals.most_common()]


def _snap(span: Span | None, ranked: Iterable[Span]) -> Span | None:
    return next((other for other in ranked if share_a_character(span, other)), span)


def _add(weights: Weights, spans: Sequence[Span | None], sentiment: str, weight: float) -> None:
    key = spans[0], spans[1], sentiment
    weights[key] = weights.get(key, 0.0) + weight


def _example(text: str, weights: Weights) -> Example:
    triplets = [
        weighted(text, spans, sentiment, round(min(weight, 1.0), 3))
        for (*spans, sentiment), weight in weights.items()
        if weight >= _LOWEST_WEIGHT
    ]
    return {"text": text, "triplets": triplets}


def as_found(text: str, found: Sequence[Triplet]) -> Example:
    """Use one style's candidates as labels, unchanged."""
    weights: Weights = {}
    for triplet in found:
        _add(weights, spans_of(triplet), triplet["sentiment"], triplet["score"])
    return _example(text, weights)


def reconcile(
    text: str,
    phrases: Sequence[Triplet],
    short: Sequence[Triplet],
    share: float,
    boost: float = 1.0,
) -> Example:
    """Move the readings in `phrases` onto short spans, adding up those that land together.

    They give `share` of an explicit triplet's weight and `short` the rest; `boost` scales both.
    """
    short = [triplet for triplet in short if triplet["aspect"] is not None]
    aspects = _ranked_spans(short, "aspect") + _ranked_spans(phrases, "aspect")
    long_opinions = _ranked_spans(phrases, "opinion")
    opinions = _ranked_spans(short, "opinion") + long_opinions
    weights: Weights = {}
    for triplet in phrases:
        (aspect, opinion), score = spans_of(triplet), triplet.get("score", 1.0)
        if aspect is None:  # with no aspect beside it, a single word would say too little
            _add(weights, [None, _snap(opinion, long_opinions)], triplet["sentiment"], score)
            continue
        aspect = _snap(aspect, aspects)
        opinion = _snap(opinion, (span for span in opinions if not share_a_character(span, aspect)))
        _add(weights, [aspect, opinion], triplet["sentiment"], share * score)
    for triplet in short:
        _add(weights, spans_of(triplet), triplet["sentiment"], (1 - share) * triplet["score"])
    return _example(text, {key: boost * weight for key, weight in weights.items()})


def complete(example: Example, phrases: Sequence[Triplet], short: Sequence[Triplet]) -> Example:
    """Add to a SemEval sentence what its labels leave out: opinions, and implicit aspects."""
    weights: Weights = {}
    for label in example["triplets"]:
        if label["opinion"] is not None:
            _add(weights, spans_of(label), label["sentiment"], 1.0)
            continue
        for triplet in short:
            if span_of(triplet, "aspect") == span_of(label, "aspect"):
                _add(weights, spans_of(triplet), label["sentiment"], triplet["score"])
    taken = [span for (*spans, _), weight in weights.items() if weight > 0.3 for span in spans]
    aspects = [span_of(label, "aspect") for label in example["triplets"]]
    opinions = _ranked_spans(phrases, "opinion")
    for triplet in phrases:
        aspect, opinion = spans_of(triplet)
        is_free = not any(share_a_character(opinion, span) for span in taken)
        # For SemEval the product itself is no aspect, so a remark on it becomes implicit.
        if is_free and not any(share_a_character(aspect, span) for span in aspects):
            _add(weights, [None, _snap(opinion, opinions)], triplet["sentiment"], triplet["score"])
    return _example(example["text"], weights)
