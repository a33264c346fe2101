import json
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny import HEADS, brief, run_two_processes, tiny_model, toy_examples
from transformers import TrainerCallback
from two_processes import measure

from simpletag import DEFAULT_MODEL, Extractor
from simpletag.data_scripts.corpora import load_set
from simpletag.inference.loading import save_model
from simpletag.model_cards.cards import read_facts
from simpletag.trainer import runs
from simpletag.trainer.fitting import Hardware
from simpletag.trainer.plans import Plan, labelled_plan, split_off_dev
from simpletag.trainer.recipes import Settings
from simpletag.trainer.sampling import LengthGroupedSampler


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


@pytest.mark.parametrize("head", HEADS)
def test_each_model_learns_and_saves_no_pickle(head, trained):
    facts = read_facts(trained(head))
    assert facts.dev_f1_before < 0.3 and facts.scores[0].value > 0.8
    assert {file.suffix for file in trained(head).iterdir()} == {
        ".json",
        ".md",
        ".py",
        ".safetensors",
    }
    assert {path.name for path in trained(head).parent.iterdir()} == {"model", "random"}


def test_accumulation_and_two_processes_equal_one_large_batch(trained, tmp_path):
    folders = {head: str(trained(head)) for head in HEADS}
    whole, _ = measure(folders, tmp_path, 8, 1)
    accumulated, _ = measure(folders, tmp_path, 2, 4)
    run_two_processes(Path(__file__).with_name("two_processes.py"), json.dumps(folders), tmp_path)
    distributed = json.loads((tmp_path / "results.json").read_text())
    for head, expected in whole.items():
        assert expected["scored"] == 7 and 0 < expected["f1"] < 1 and expected["step"] > 0
        assert accumulated[head] == pytest.approx(expected, rel=1e-4)
        assert distributed[head] == pytest.approx(expected, rel=1e-4)


def test_the_command_trains_under_torchrun(trained, write_jsonl, tmp_path):
    start = trained("tags").with_name("random")
    options = (
        "--steps",
        40,
        "--learning-rate",
        3e-3,
        "--head-learning-rate",
        1e-2,
        "--accumulation-steps",
        2,
    )
    labels, output = write_jsonl(toy_examples(200)), tmp_path / "out"
    run_two_processes(
        "-m",
        "simpletag",
        "train",
        labels,
        "-o",
        output,
        "-m",
        start,
        *options,
        "--gradient-checkpointing",
    )
    facts = read_facts(output)
    assert facts.scores[0].value > facts.dev_f1_before


@pytest.mark.parametrize("head", ["tags", "catt"])
def test_a_stopped_run_resumes_to_the_same_weights(head, trained, tmp_path, monkeypatch):
    settings = Settings(HEADS[head][0], steps=12, evaluations=4, learning_rate=1e-3)
    dev, start = {"toy": toy_examples(20, 1)}, trained(head).with_name("random")
    plan = Plan(settings, toy_examples(70), dev, [], start, must_improve=False)
    steps, last_weights, fit = [], [], runs.fit

    class Watch(TrainerCallback):
        def on_step_end(self, args, state, control, model, **kwargs):
            steps.append(state.global_step)
            if len(steps) == 12 + 8:
                raise KeyboardInterrupt
            if state.global_step == 12:
                last_weights.append({k: v.clone() for k, v in model.state_dict().items()})

    monkeypatch.setattr(runs, "fit", lambda trainer: (trainer.add_callback(Watch), fit(trainer)))
    runs.train(plan, tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        runs.train(plan, tmp_path / "resumed")
    assert not (tmp_path / "resumed").exists()
    runs.train(plan, tmp_path / "resumed")
    assert steps[20:] == [7, 8, 9, 10, 11, 12]
    torch.testing.assert_close(*last_weights, atol=0, rtol=0)
    torch.testing.assert_close(
        weights(tmp_path / "unbroken"), weights(tmp_path / "resumed"), atol=0, rtol=0
    )


def test_a_run_that_harms_the_model_hands_back_the_start(trained, write_jsonl, tmp_path, cli):
    labels, start = write_jsonl(toy_examples(60)), trained("span_pairs")
    printed = cli(
        "train", labels, "-o", tmp_path / "out", "-m", start, "--steps", 3, "--learning-rate", 5
    )
    assert "Dev F1 before" in printed.err and "saved unchanged" in printed.err
    torch.testing.assert_close(weights(tmp_path / "out"), weights(start))


def test_a_warm_start_learns_a_new_habit_and_keeps_its_skill(write_jsonl, tmp_path, cli):
    cli("train", write_jsonl(toy_examples(100)), "-o", tmp_path / "out", "--steps", 12)
    facts = read_facts(tmp_path / "out")
    assert 0.3 < facts.dev_f1_before < facts.scores[0].value
    assert set(read_facts(Path(DEFAULT_MODEL)).data) < set(facts.data)
    assert str(tmp_path) not in (tmp_path / "out/README.md").read_text("utf-8")
    found = Extractor(tmp_path / "out", backend="torch")("The lid is flimsy.")
    assert brief(found) == [("lid", "flimsy", "negative")]


def test_a_new_encoder_gets_a_new_head(tokenizer, write_jsonl, tmp_path, cli):
    save_model(tiny_model("tags").encoder, tokenizer, tmp_path / "encoder")
    labels = write_jsonl(toy_examples(40))
    cli("train", labels, "-o", tmp_path / "out", "--encoder", tmp_path / "encoder", "--steps", 2)
    assert Extractor(tmp_path / "out", backend="torch").config["head"] == "span_pairs"
    assert str(tmp_path) not in "".join(
        p.read_text("utf-8") for p in (tmp_path / "out").glob("*.json")
    )


def test_catt_learns_real_rest15_data(corpora, tmp_path):
    splits = {split: load_set("rest15", split) for split in ("train", "validation")}
    plan = labelled_plan("rest15", splits)
    assert plan.settings.architecture == "catt"
    plan = replace(
        plan, settings=replace(plan.settings, steps=60, evaluations=1), must_improve=False
    )
    assert runs.train(plan, tmp_path / "out", Hardware("fp32")).scores[0].value > 0.4


def test_nothing_is_overwritten_and_mistakes_are_named(trained, write_jsonl, tmp_path, cli):
    labels, existing = (
        write_jsonl(toy_examples(40)),
        shutil.copytree(trained("tags"), tmp_path / "a"),
    )
    new = ("-o", tmp_path / "b")
    cases = [
        ((labels, "-o", existing), "already exists"),
        ((write_jsonl(toy_examples(2), "few.jsonl"), *new), "Training needs 4"),
        ((labels, *new, "--recipe", "catt-best"), "takes no data"),
        ((labels, *new, "--encoder", tmp_path / "none"), "Can't load the encoder"),
        ((labels, *new, "--precision", "fp16"), "needs a GPU"),
        (new, "Give a file"),
    ]
    for arguments, message in cases:
        assert message in cli("train", *arguments, status=1).err
    assert not (tmp_path / "b").exists()


def test_the_dev_split_keeps_copies_of_a_review_together():
    examples = toy_examples(300)
    train, dev = split_off_dev(examples + [{**e, "text": e["text"].upper()} for e in examples], 0)
    assert len(train) + len(dev) == 600 and any(example["triplets"] for example in dev)
    assert not {e["text"].lower() for e in train} & {e["text"].lower() for e in dev}


def test_batches_hold_like_lengths_and_every_example():
    sampler = LengthGroupedSampler([*range(1, 104)], 10, seed=0)
    order = list(sampler)
    assert sorted(order) == [*range(103)]
    assert all(max(order[at : at + 10]) - min(order[at : at + 10]) < 30 for at in range(0, 100, 10))
    sampler.set_epoch(1)
    assert list(sampler) != order


@pytest.mark.parametrize("architecture", ["simpletag", "catt"])
def test_the_stock_trainer_example(architecture, tokenizer, write_jsonl, tmp_path, monkeypatch):
    save_model(tiny_model("tags").encoder, tokenizer, tmp_path / "encoder")
    arguments = [architecture, tmp_path / "encoder", write_jsonl(toy_examples(8)), tmp_path / "out"]
    monkeypatch.setattr(sys, "argv", ["", *map(str, arguments)])
    runpy.run_path(Path(__file__).parent.parent / "examples/stock_trainer.py")
    name = "embeddings.word_embeddings.weight"
    assert not weights(tmp_path / "out")[f"encoder.{name}"].equal(
        weights(tmp_path / "encoder")[name]
    )
    assert Extractor(tmp_path / "out", backend="torch").config["model_type"] == architecture
