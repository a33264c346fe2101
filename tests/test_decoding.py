from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import tiny_tokenizer

from simpletag.decoding import (
    UNIFIED_TAGS,
    decode_span_pairs,
    decode_tag_grid,
    decode_unified_tags,
    decoder_for,
)
from simpletag.segmentation import Segmenter, word_spans
from simpletag.targets import encode_examples
from simpletag.triplets import make_triplet

CONFIG = {"max_window_tokens": 32, "styles": None}
SEGMENTERS = [
    Segmenter(tiny_tokenizer(kind).backend_tokenizer, CONFIG)
    for kind in ("wordpiece", "bpe", "unigram")
]
PIECES = [
    *"ab .!?,'’-\t\r\n",
    "n't",
    "Zoë",
    "e\u0301",
    "😀",
    "👩‍🍳",
    "好",
    "\u200b",
    "3.5",
    "pizza ",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=200).map("".join) | st.text(),
    st.sampled_from(SEGMENTERS),
)
def test_windows_own_each_word_exactly_once(text, segmenter):
    windows = segmenter.windows(text)
    owned = [window.word_spans[at] for window in windows for at in window.owned]
    assert owned == word_spans(text)
    assert all(text[start:end].strip() for start, end in owned)
    for window in windows:
        assert len(window.input_ids) <= 32
        assert window.word_starts == sorted(set(window.word_starts))


@pytest.mark.parametrize("segmenter", SEGMENTERS)
def test_every_spelling_of_a_contraction_gives_the_same_tokens(segmenter):
    spellings = ("I couldn't go.", "I couldn’t go.", "I could n't go .", "I couldn 't go .")
    assert len({tuple(segmenter.windows(text)[0].input_ids) for text in spellings}) == 1


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Good. Bad! Odd?", 3),
        ("Dr. Li paid 3.50.", 1),
        ("Nice.Then bad", 2),
        ("See a.com", 1),
        (" ", 0),
    ],
)
def test_sentences(text, count):
    assert len(SEGMENTERS[1].windows(text)) == count


def test_word_pairs_vote_in_the_upper_triangle():
    tags = np.eye(3)[[[2, 0, 1, 1, 1, 0, 2]]]
    pairs = np.eye(4)[np.zeros((1, 7, 7), int)]
    pairs[0, 0, 2:5] = np.eye(4)[[3, 3, 1]]
    (found,) = decode_tag_grid([tags, pairs], [7])
    assert [triplet[:3] for triplet in found] == [((2, 4), (0, 0), 2)]


@pytest.mark.parametrize(
    ("upper", "lower", "expected"),
    [
        (0.9, 0.0, []),  # the paper's vote would link these
        (0.4, 0.8, [((2, 3), (0, 0), 2, pytest.approx(0.6))]),  # and not these
    ],
)
def test_mean_linking_reads_both_triangles(upper, lower, expected):
    tags = np.eye(3)[[[2, 0, 1, 1]]]
    pairs = np.eye(4)[np.zeros((1, 4, 4), int)]
    pairs[0, 0, 2:] = 1 - upper, 0, 0, upper
    pairs[0, 2:, 0] = 1 - lower, 0, 0, lower
    saved_before_linking = {"model_type": "simpletag", "head": "tags"}
    (by_mean,) = decoder_for(saved_before_linking | {"linking": "mean"})([tags, pairs], [4])
    (by_vote,) = decoder_for(saved_before_linking)([tags, pairs], [4])
    assert by_mean == expected
    assert len(by_vote) == 1 - len(expected)


def test_span_pairs_keep_the_likeliest_rival_and_allow_adjacent_spans():
    aspects, opinions = np.array([[[-1, -1], [0, 1], [1, 1], [2, 2]]]), np.array([[[3, 3], [5, 6]]])
    pairs = np.zeros((1, 4, 2, 4))
    pairs[0, :, 0, 1] = 0.5, 0.9, 0.6, 0.7
    pairs[0, :2, 1, 3] = 0.8, 0.1
    (found,) = decode_span_pairs([pairs, aspects, opinions], [7], threshold=0.4)
    assert [t[:3] for t in found] == [((0, 1), (3, 3), 0), (None, (5, 6), 2), ((2, 2), (3, 3), 0)]


def test_readings_of_an_opinion_with_no_aspect_add_up():
    aspects, opinions = np.array([[[-1, -1], [5, 5]]]), np.array([[[0, 1], [0, 4], [7, 7]]])
    pairs = np.zeros((1, 2, 3, 4))
    pairs[0, 0, :, 3] = 0.3, 0.35, 0.3
    pairs[0, 1, :2, 3] = 0.3
    (found,) = decode_span_pairs([pairs, aspects, opinions], [8], threshold=0.5)
    assert found == [(None, (0, 4), 2, pytest.approx(0.65))]


def aspects_of(tags):
    """Read a tag sequence strictly, or return None if it is not valid."""
    aspects, opened = [], None
    for at, tag in enumerate(tags):
        if (opened is not None) != (tag[0] in "IE") or (opened and tag[2:] != opened[1]):
            return None
        opened = opened or (tag != "O" and (at, tag[2:])) or None
        if tag[0] in "ES":
            aspects.append(((opened[0], at), ("POS", "NEU", "NEG").index(opened[1])))
            opened = None
    return None if opened else aspects


@pytest.mark.parametrize("seed", range(20))
def test_unified_tags_decode_to_the_best_valid_sequence(seed):
    probabilities = np.random.default_rng(seed).dirichlet([0.3] * 13, (1, 5))
    paths = [
        p
        for p in product(range(13), repeat=3)
        if aspects_of([UNIFIED_TAGS[t] for t in p]) is not None
    ]
    best = max(paths, key=lambda path: probabilities[0, range(3), path].prod())
    (found,) = decode_unified_tags([probabilities], [3])
    assert [(t.aspect, t.sentiment) for t in found] == aspects_of([UNIFIED_TAGS[t] for t in best])


def test_labels_that_a_model_cannot_hold_are_counted():
    text = "The bed. It was awful."
    triplets = [
        make_triplet(text, aspect, (16, 21), "negative") for aspect in ((4, 7), None, (9, 11))
    ]
    config = {"model_type": "simpletag", "head": "tags", "max_span_words": 24}
    features, left_out = encode_examples(
        [{"text": text, "triplets": triplets}], SEGMENTERS[1], config
    )
    assert left_out == {"spread over several sentences or windows": 1, "implicit aspect": 1}
    assert features[1]["triplet_labels"] == [[0, 0, 2, 2, 2]]
