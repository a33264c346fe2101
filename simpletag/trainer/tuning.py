"""Fits the span-pair head's scores and threshold to dev data."""

from typing import NamedTuple

import numpy as np

from ..decoding import calibrated
from .scoring import Labels, comparable, items_at

# Nearest the usual optimum first, so that a tie picks the moderate one.
THRESHOLDS = (0.4, 0.45, 0.35, 0.5, 0.3, 0.55, 0.25, 0.6, 0.2, 0.65, 0.7, 0.75, 0.8)
# How hard a small dev set is pulled towards leaving the probabilities as they are.
_PRIOR_STRENGTH = 2.0
_STEPS = 300


class Tuning(NamedTuple):
    """The config's fields of the same names."""

    threshold: float
    calibration: list[float]


def tune(predictions: Labels, references: Labels, level: str) -> Tuning:
    """Take uncalibrated predictions, down to the lowest threshold.

    The threshold maximises the F1 that the calibrated scores expect. On a small dev set, the
    measured F1 jumps with every few predictions, so its peak is mostly chance.
    """
    judged = [
        (triplet["score"], items_at([triplet], level)[0] in items_at(labels, level))
        for found, labels in zip(comparable(predictions, references), references, strict=True)
        for triplet in found
        if items_at([triplet], level)
    ]
    probabilities, is_right = np.array(judged).reshape(-1, 2).T
    calibration = _fit_logistic(probabilities, is_right)
    chances = np.array([calibrated(probability, calibration) for probability in probabilities])
    wanted = sum(len(items_at(labels, level)) for labels in references)

    def expected_f1(threshold: float) -> float:
        kept = chances[probabilities >= threshold]
        return 2 * kept.sum() / max(len(kept) + wanted, 1)

    return Tuning(max(THRESHOLDS, key=expected_f1), calibration)


def _fit_logistic(probabilities: np.ndarray, is_right: np.ndarray) -> list[float]:
    """Platt scaling: return the slope and intercept of a line over the log odds."""
    clipped = probabilities.clip(1e-4, 1 - 1e-4)
    inputs = np.stack([np.log(clipped / (1 - clipped)), np.ones_like(clipped)], axis=1)
    line = unchanged = np.array([1.0, 0.0])
    # A bound on the curvature, in place of Newton's exact one, which can overshoot.
    curvature = inputs.T @ inputs / 4 + _PRIOR_STRENGTH * np.eye(2)
    for _ in range(_STEPS):
        errors = 1 / (1 + np.exp(-inputs @ line)) - is_right
        gradient = inputs.T @ errors + _PRIOR_STRENGTH * (line - unchanged)
        line = line - np.linalg.solve(curvature, gradient)
    # A likelier triplet must keep the higher score, however poor the model is.
    return [round(max(float(line[0]), 0.1), 4), round(float(line[1]), 4)]
