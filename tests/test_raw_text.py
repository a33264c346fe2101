"""The bundled model on text as people type it, through each interface."""

import json
from pathlib import Path

import pytest
from tiny import brief, run_python
from transformers import pipeline

from simpletag import DEFAULT_MODEL, SimpleTagError
from simpletag.samples import SAMPLE_SENTENCES, sample_reviews
from simpletag.triplets import TRIPLET_FIELDS


@pytest.fixture(scope="module", params=["Extractor", "pipeline"])
def extract(request, extractor):
    if request.param == "pipeline":
        return pipeline("aspect-sentiment", model=DEFAULT_MODEL)
    return extractor


def assert_slices(text, triplets):
    for triplet in triplets:
        assert tuple(triplet) == TRIPLET_FIELDS
        for role in ("aspect", "opinion"):
            if words := triplet[role]:
                assert (
                    words
                    == words.strip()
                    == text[triplet[f"{role}_start"] : triplet[f"{role}_end"]]
                )


def test_the_headline_sentence(extract):
    ambience, service = brief(extract(SAMPLE_SENTENCES[0]))
    assert ambience == ("ambience", "nice", "positive")
    assert service == ("service", "wasn't so great", "negative")


def test_an_opinion_with_no_named_aspect(extract):
    (triplet,) = extract("Stopped working after a week.")
    assert triplet["aspect"] is triplet["aspect_start"] is triplet["aspect_end"] is None
    assert triplet["sentiment"] == "negative"


@pytest.mark.parametrize("gap", [" ", "  ", "\t", "\r\n"])
def test_odd_spacing(extract, gap):
    text = f"The lid is flimsy.{gap}The handle is solid."
    assert brief(extract(text)) == [("lid", "flimsy", "negative"), ("handle", "solid", "positive")]
    assert_slices(text, extract(text))


def test_attached_punctuation(extract):
    text = "Awful stay, the towels were damp. Still, the pool wasn’t bad!"
    found, plain = extract([text, text.replace("’", "'")])
    assert {"towels", "pool"} <= {t["aspect"] for t in found}
    assert not any(
        mark in str(t[role]) for t in found for role in ("aspect", "opinion") for mark in ",.!"
    )
    assert [t["score"] for t in found] == pytest.approx([t["score"] for t in plain], abs=1e-3)


def test_blank_rows(extract):
    results = extract(["Nice strap.", "", None, float("nan"), "Weak clasp."])
    assert [[t["aspect"] for t in found] for found in results] == [["strap"], [], [], [], ["clasp"]]
    assert extract([]) == [] and extract([None, " "]) == [[], []]


def test_spans_are_exact_slices(extract):
    texts = ["The Wi-Fi at Café Zoë is SLOW !", "😀 soft pillow", *sample_reviews()]
    results = extract(texts)
    assert results[0][0]["opinion"] == "SLOW"
    for text, found in zip(texts, results, strict=True):
        assert_slices(text, found)


@pytest.mark.parametrize("stop", [".", ""])
def test_long_text(extract, stop):
    found = extract(f"I opened the box{stop} " * 150 + f"The hinge is terrible{stop}")
    assert brief(found).count(("hinge", "terrible", "negative")) == 1


def test_many_sentences(extractor):
    assert len(extractor("The hinge is terrible. " * 2000)) == 2000


def test_row_count(extract):
    texts = ["The pizza was great."] * 20
    assert [*map(brief, extract(texts))] == [[("pizza", "great", "positive")]] * 20
    assert texts == ["The pizza was great."] * 20


def test_neighbours_change_nothing(extractor):
    texts = [" ".join(sample_reviews()[:10]), "Bad zip.", *sample_reviews()]
    together = extractor(texts)
    assert together == extractor(texts[::-1])[::-1] == [extractor(text) for text in texts]


def test_a_repeated_word(extract):
    first, second = extract("The old screen was dim but the new screen is bright.")
    assert (first["aspect_end"], first["sentiment"]) == (14, "negative")
    assert (second["aspect_end"], second["sentiment"]) == (41, "positive")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("a" * 1_000_001, "limit is 1,000,000"),
        (["fine", 3], "Input 1"),
        ({"text": "a"}, "got dict"),
    ],
    ids=["long", "number", "dict"],
)
def test_bad_input_is_refused(extract, given, message):
    with pytest.raises(SimpleTagError, match=message):
        extract(given)


def test_the_command_prints_a_table_or_json(cli, extractor):
    text = "The pizza was great."
    assert cli("extract", "--text", text).out.splitlines()[1].split()[:3] == [
        "pizza",
        "great",
        "positive",
    ]
    assert json.loads(cli("extract", "--text", text, "--json").out) == extractor(text)


def test_utf8_under_the_c_locale(tmp_path, extractor):
    (tmp_path / "a.txt").write_text("très bon café\n", "utf-8")
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": 0, "PYTHONUTF8": 0}
    printed = run_python("-m", "simpletag", "extract", tmp_path / "a.txt", "--json", **plain)
    assert json.loads(printed)["text"] == "très bon café"


def test_the_bundled_model_is_small_and_holds_no_code():
    files = list(Path(DEFAULT_MODEL).iterdir())
    assert sum(file.stat().st_size for file in files) <= 48_000_000
    assert {file.suffix for file in files} == {".json", ".md", ".safetensors"}
