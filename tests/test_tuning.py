import numpy as np
import pytest

from simpletag.decoding import calibrated
from simpletag.trainer.tuning import tune
from simpletag.triplets import make_triplet

TEXT = "good food"


def guesses(probabilities, are_right):
    def triplet(sentiment, score=1.0):
        return [make_triplet(TEXT, (5, 9), (0, 4), sentiment, score)]

    found = [triplet("positive", probability) for probability in probabilities]
    return found, [triplet("positive" if is_right else "negative") for is_right in are_right]


def test_overconfident_probabilities_are_brought_down_to_how_often_they_are_right():
    random = np.random.default_rng(0)
    probabilities = random.uniform(0.2, 1, 4000)
    chances = np.array([calibrated(probability, (0.6, -1)) for probability in probabilities])
    tuning = tune(*guesses(probabilities, random.random(4000) < chances), "triplet")
    assert tuning.calibration == pytest.approx([0.6, -1], abs=0.1)
    # A guess pays when its chance is over half of the F1, which is about 0.35 here.
    assert calibrated(tuning.threshold, (0.6, -1)) == pytest.approx(0.35 / 2, abs=0.03)


def test_no_prediction_leaves_the_defaults():
    _, gold = guesses([0.5], [True])
    assert tune([[]], gold, "triplet") == (0.4, [1, 0])


def test_a_model_that_is_surest_when_wrong_keeps_its_order():
    calibration = tune(*guesses([0.3, 1.0] * 50, [True, False] * 50), "triplet").calibration
    scores = [calibrated(probability, calibration) for probability in (0.3, 0.9, 1.0)]
    assert 0 < scores[0] < scores[1] < scores[2] < 1
