import json
import random
from dataclasses import replace
from itertools import islice

import pytest
from safetensors.torch import load_file
from tiny import brief, tiny_model, toy_examples

from benchmarks.bundled import BEHAVIOUR
from simpletag import Extractor
from simpletag.data_scripts import corpora as corpus_files
from simpletag.data_scripts.labelled import read_labelled_file
from simpletag.data_scripts.pooling import KnownTexts
from simpletag.inference.loading import save_model
from simpletag.model_cards.cards import read_facts
from simpletag.trainer import augmentation, bundling, distillation, recipes, teaching
from simpletag.triplets import make_triplet


def test_edits_keep_labels_on_their_words():
    examples, chance = toy_examples(40), random.Random(0)
    for example in examples:
        labels = brief(example["triplets"])
        assert brief(augmentation.drop_punctuation(example)["triplets"]) == labels
        swapped = augmentation.swap_aspects(example, ["lid"], chance)
        assert brief(swapped["triplets"]) == [("lid", *label[1:]) for label in labels]
    joined = augmentation.run_together(examples, ", ")
    assert brief(joined["triplets"]) == [t for e in examples for t in brief(e["triplets"])]
    assert "." not in joined["text"]


def test_contrasts_keep_each_sentiment_on_its_own_clause():
    made_up = read_labelled_file(distillation.MADE_UP / "hard_cases.csv")
    for example in islice(augmentation.contrasts(made_up, random.Random(0)), 50):
        first, second = example["triplets"]
        assert {first["sentiment"], second["sentiment"]} == {"positive", "negative"}
        assert first["aspect_end"] <= first["opinion_start"] < second["aspect_start"]


def test_long_readings_add_up_on_the_short_span():
    text = "The lid is very flimsy indeed"
    phrases = [make_triplet(text, (4, 7), span, "negative", 0.4) for span in ((11, 22), (11, 29))]
    short = [make_triplet(text, (4, 7), (16, 22), "negative", 0.9)]
    (label,) = teaching.reconcile(text, phrases, short, 0.7)["triplets"]
    assert (label["opinion"], label["weight"]) == ("flimsy", pytest.approx(0.7 * 0.8 + 0.3 * 0.9))


def test_the_recipe_without_semeval_reads_none(corpora, tokenizer, tmp_path, monkeypatch, cli):
    save_model(tiny_model("tags").encoder, tokenizer, tmp_path / "encoder")
    quick = {"encoder": str(tmp_path / "encoder"), "steps": 2, "evaluations": 1, "batch_size": 4}
    phases = [(replace(settings, **quick), mix) for settings, mix in recipes.STUDENT_PHASES]
    monkeypatch.setattr(bundling, "STUDENT_PHASES", phases)
    monkeypatch.setattr(recipes, "SIMPLETAG_BEST", replace(recipes.SIMPLETAG_BEST, **quick))
    monkeypatch.setattr(distillation, "UNLABELLED_SENTENCES", {"toy": 20})
    monkeypatch.setattr(distillation, "MADE_UP_DOMAINS", ["groceries"])
    read, lines = set(), corpus_files._lines
    monkeypatch.setattr(corpus_files, "_lines", lambda path: read.add(path) or lines(path)[:8])

    cli("train", "--recipe", "bundled", "--without-semeval", "-o", tmp_path / "out")
    assert {path.partition("/")[0] for path in read} == {"DMASTE"}
    assert not any("SemEval" in source for source in read_facts(tmp_path / "out").data)
    assert {str(w.dtype) for w in load_file(tmp_path / "out/model.safetensors").values()} == {
        "torch.float16"
    }
    config = Extractor(tmp_path / "out", backend="torch").config
    assert (config["conv_blocks"], config["encoder_config"]["hidden_act"]) == (1, "relu")


def test_the_behavioural_set_is_not_trained_on():
    files = distillation.MADE_UP.glob("*.csv")
    trained_on = KnownTexts(e["text"] for file in files for e in read_labelled_file(file))
    texts = [json.loads(line)["text"] for line in BEHAVIOUR.read_text("utf-8").splitlines()]
    assert not [text for text in texts if text in trained_on]
