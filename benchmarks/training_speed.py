"""Sentences a second in the SimpleTag paper's recipe, beside a plain loop. Run it when idle.

python -m benchmarks.training_speed
"""

import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch
from transformers import TrainerCallback

from simpletag.data_scripts.corpora import load_set
from simpletag.trainer.fitting import Hardware, build_trainer, fastest_precision, starting_model
from simpletag.trainer.recipes import SIMPLETAG_BERT

from .recorded import RESULTS, write_json

WARM_UP = 2
BATCH = SIMPLETAG_BERT.batch_size


def rate(stamps):
    return BATCH * (len(stamps) - WARM_UP) / (stamps[-1] - stamps[WARM_UP - 1])


def plain(examples, steps):
    """Random batches, fp32 and PyTorch's default AdamW."""
    model, tokenizer = starting_model(SIMPLETAG_BERT)
    features = model.encode_examples(examples, tokenizer).features
    optimizer, stamps = torch.optim.AdamW(model.train().parameters(), 5e-5), []
    for _ in range(steps):
        model(**model.collate(random.sample(features, BATCH))).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        stamps.append(time.perf_counter())
    return rate(stamps)


def recipe(examples, precision):
    stamps = []

    class Stopwatch(TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            stamps.append(time.perf_counter())
            control.should_evaluate = control.should_save = False

    settings = replace(SIMPLETAG_BERT, epochs=1)
    with tempfile.TemporaryDirectory() as folder:
        data = (examples, {"dev": examples[:1]}, Path(folder), Hardware(precision))
        trainer = build_trainer(*starting_model(settings), settings, *data)
        trainer.add_callback(Stopwatch)
        trainer.train()
    return rate(stamps)


if __name__ == "__main__":
    examples = load_set("res15", "train")
    result = {"Plain loop, fp32": plain(examples, 12)}
    for precision in dict.fromkeys(("fp32", fastest_precision())):
        result[f"`simpletag train`, {precision}"] = recipe(examples, precision)
    write_json(RESULTS / "training-speed.json", result)
    print(result)
