"""Exact-match F1 as an `evaluate` metric."""

from typing import Any

import datasets
import evaluate

from ..data_scripts.builders import FEATURES
from ..triplets import Triplet
from .scoring import exact_scores, main_level

_FIELDS = tuple(FEATURES["triplets"].feature)


class TripletMetric(evaluate.Metric):
    """Micro-averaged precision, recall and F1. Takes one list of triplets per text.

    Where either side has no opinions, as with C-ATT, it scores aspect and sentiment.
    """

    def _info(self) -> evaluate.MetricInfo:
        sides = dict.fromkeys(("predictions", "references"), FEATURES["triplets"])
        return evaluate.MetricInfo(self.__doc__, citation="", features=datasets.Features(sides))

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add texts' triplets. Scores and other extra fields are dropped."""
        super().add_batch(
            predictions=[*map(_stored, predictions)], references=[*map(_stored, references)]
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one text's triplets."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(
        self, *, predictions: Any = None, references: Any = None, **kwargs: Any
    ) -> dict[str, float]:
        finds_opinions = main_level(predictions, finds_opinions=True) == "triplet"
        level = main_level(references, finds_opinions=finds_opinions)
        return exact_scores(predictions, references, level)


def _stored(triplets: list[Triplet]) -> list[Triplet]:
    return [{field: triplet.get(field) for field in _FIELDS} for triplet in triplets]
