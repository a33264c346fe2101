import json

import pytest
from matplotlib.image import imread
from tiny import HEADS, toy_examples

from simpletag import TripletMetric
from simpletag.inference.pictures import explain
from simpletag.trainer.evaluation import evaluation_report
from simpletag.trainer.scoring import count_matches
from simpletag.triplets import make_triplet

TEXT = "a b c d e f g h i j k l m n o p"


def triplet(aspect, opinion, sentiment="positive"):
    spans = (
        span and (2 * "abcdefghijklmnop".index(span[0]), TEXT.index(span[-1]) + 1)
        for span in (aspect, opinion)
    )
    return make_triplet(TEXT, *spans, sentiment)


def test_errors_are_sorted_by_kind():
    gold = [
        triplet(*spans) for spans in (("a", "b"), ("c", "d"), ("e", "fg"), ("h", "i"), ("k", "l"))
    ]
    found = [
        gold[0],
        triplet("c", "d", "negative"),
        triplet("e", "g"),
        triplet("h", "j"),
        triplet("m", "n"),
    ]
    report = evaluation_report([{"text": TEXT, "triplets": gold}], [[*found, triplet(None, "p")]])
    assert {kind: group["count"] for kind, group in report["errors"].items()} == dict.fromkeys(
        ("sentiment", "boundary", "pairing", "missed", "spurious"), 1
    )
    assert report["errors"]["boundary"]["examples"][0]["gold"] == gold[2]
    f1 = {level: [s["f1"] for s in matches.values()] for level, matches in report["scores"].items()}
    assert (f1["triplet"], f1["pair"], f1["aspect"]) == ([0.2, 0.4], [0.4, 0.6], [0.8, 0.8])
    assert (report["f1"], report["implicit_set_aside"]) == (0.2, 1)


def test_overlap_matches_one_to_one_and_finds_the_best_matching():
    gold = [triplet("a", "p"), triplet("c", "p")]
    assert count_matches([[triplet("ac", "p")]], [gold], overlap=True).tolist() == [[1, 1, 2]]
    both = [triplet("ac", "p"), triplet("ab", "p")]
    assert count_matches([both], [gold], overlap=True).tolist() == [[2, 2, 2]]


def test_the_interval_is_that_of_a_proportion():
    examples = [{"text": TEXT, "triplets": [triplet("a", "b")]}] * 400
    report = evaluation_report(examples, [[triplet("a", "b")], [triplet("c", "d")]] * 200)
    assert report["scores"]["triplet"]["exact"]["f1_interval"] == pytest.approx(
        [0.451, 0.549], abs=0.01
    )


def test_the_evaluate_metric():
    gold = [[triplet("a", "b"), triplet("c", "d")], []]
    found = [[{**triplet("a", "b"), "score": 0.9}], []]
    expected = {"precision": 1, "recall": 0.5, "f1": 2 / 3}
    assert TripletMetric().compute(predictions=found, references=gold) == expected
    assert (
        TripletMetric().compute(predictions=[[triplet("a", None)], []], references=gold) == expected
    )


@pytest.mark.parametrize(
    ("head", "level"), [("span_pairs", "triplet"), ("catt", "aspect_sentiment")]
)
def test_the_command(head, level, trained, cli, write_jsonl):
    labels = write_jsonl([*toy_examples(30, 5), {"text": TEXT, "triplets": [triplet("a", "b")]}])
    arguments = ("evaluate", labels, "-m", trained(head), "--backend", "torch")
    report = json.loads(cli(*arguments, "--json").out)
    assert report["level"] == level and 0.7 < report["f1"] < 1
    assert f"{100 * report['f1']:.1f} (" in cli(*arguments).out


@pytest.mark.parametrize("head", HEADS)
def test_explain(head, trained, cli, tmp_path):
    text = "The pizza was great for $5 or $_"
    cli("explain", text, "-m", trained(head), "-o", tmp_path / "a.png")
    assert imread(tmp_path / "a.png").std() > 0
    images = [
        axes.images[0].get_array()
        for axes in explain(trained(head), "The pizza was great.").axes
        if axes.images
    ]
    if head == "catt":
        assert [image.shape for image in images] == [(5, 5)] * 2
    else:
        red, green, _ = images[0][1, 3]
        assert green > red + 0.2 and images[0][0, 2].min() > 0.9
