"""Train and record the papers' tables and the best recipes. Finished runs are skipped.

python -m benchmarks.reproduce simpletag-bert catt-bert
"""

import argparse
import logging
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from simpletag import Extractor
from simpletag.data_scripts.corpora import ASTE_V2, SEMEVAL, STYLES
from simpletag.data_scripts.labelled import load_splits
from simpletag.decoding import decode_tag_grid
from simpletag.model_cards.cards import read_facts
from simpletag.trainer import recipes
from simpletag.trainer.plans import labelled_plan, pooled_plan
from simpletag.trainer.runs import train

from .recorded import record, result_path

EXTRA_SEEDS = (1, 2)
# The same checkpoints, read by the paper's decoder.
BY_VOTE = "simpletag-bert-vote"
# MiniLM has 6 layers, so a third of them stands for each four of BERT's 12.
ABLATIONS = {
    "full": {},
    "no-attention": {"attention_to_words": False, "attention_to_pairs": False},
    "no-attention-to-words": {"attention_to_words": False},
    "no-attention-to-pairs": {"attention_to_pairs": False},
    "no-tokens": {"tokens_to_words": False, "tokens_to_pairs": False},
    "no-tokens-to-words": {"tokens_to_words": False},
    "no-tokens-to-pairs": {"tokens_to_pairs": False},
    "no-convolution": {"conv_blocks": 0},
    "no-relative-positions": {"relative_position_size": 0},
    "no-rotary-positions": {"rotary_positions": False},
    "no-low-layers": {"attention_layers": [2, 3, 4, 5]},
    "no-middle-layers": {"attention_layers": [0, 1, 4, 5]},
    "no-high-layers": {"attention_layers": [0, 1, 2, 3]},
}
DEPTHS = (0, 2, 4, 6, 8, 10)
# Pooling drops much of each set's training split, so the pooled model then gets the whole of it.
FINISHED_PER_SET = ("simpletag-best", "catt-best")
FINISHING = {
    "epochs": 2,
    "batch_size": 16,
    "learning_rate": 1.5e-5,
    "head_learning_rate": 1e-4,
    "evaluations": 4,
}
SMALL = {"encoder": recipes.MINILM, "learning_rate": 2e-4, "evaluations": 4}


def runs_of(table):
    """Yield (result folder, set, settings). Pooled recipes bring their own settings."""
    if table in (*recipes.FOR_ANY_LABELS, *recipes.POOLED):
        for name in (SEMEVAL if table.startswith("catt") else ASTE_V2).folders:
            yield table, name, recipes.FOR_ANY_LABELS.get(table)
    elif table == "seeds":
        for seed in EXTRA_SEEDS:
            yield (
                f"simpletag-bert-seed-{seed}",
                "res15",
                replace(recipes.SIMPLETAG_BERT, seed=seed),
            )
    elif table == "ablations":
        small = replace(recipes.SIMPLETAG_BERT, epochs=10, **SMALL)
        for name, change in ABLATIONS.items():
            yield (
                f"ablation-{name}",
                "res15",
                replace(small, config={"grid_channels": 32, **change}),
            )
    elif table == "depths":
        small = replace(recipes.CATT_BERT, steps=400, head_learning_rate=2e-4, **SMALL)
        for depth in DEPTHS:
            config = {"constituent_layers": depth, "feed_forward_size": 1024}
            yield f"catt-depth-{depth}", "rest15", replace(small, config=config)


def trained(folder, make_plan):
    if not folder.exists():
        train(make_plan(), folder)
    return folder


def plan_on(name, settings, **start):
    return replace(labelled_plan(name, load_splits(name), **start), settings=settings)


def run(recipe, name, settings, models):
    folder = models / f"{recipe}-{name}"
    if settings:
        trained(folder, lambda: plan_on(name, settings, encoder=settings.encoder))
    elif recipe in FINISHED_PER_SET:
        pooled = trained(models / recipe, lambda: pooled_plan(recipe))
        settings = replace(recipes.POOLED[recipe], **FINISHING)
        trained(folder, lambda: plan_on(name, settings, model=str(pooled)))
    else:
        folder = trained(models / recipe, lambda: pooled_plan(recipe))
    facts = read_facts(folder)
    details = {
        "settings": facts.settings,
        "seed": facts.settings.get("seed"),
        "precision": facts.precision,
        "dev_curve": facts.dev_curve,
    }
    if recipe in FINISHED_PER_SET:
        details |= {
            "pooled_settings": asdict(recipes.POOLED[recipe]),
            "pooled_dev_f1": facts.dev_f1_before,
        }
    extractor = Extractor(folder, backend="torch")
    extractor.style = STYLES.get(name)
    if recipe == "simpletag-bert":
        record(BY_VOTE, name, partial(extractor.stream, decode=decode_tag_grid), details)
    record(recipe, name, extractor, details)


def main():
    tables = (*recipes.FOR_ANY_LABELS, *recipes.POOLED, "seeds", "ablations", "depths")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--sets", nargs="+", help="only the runs on these sets")
    parser.add_argument("--models", type=Path, default=Path("runs"), help="where models are kept")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("simpletag").setLevel(logging.INFO)
    for table in arguments.tables:
        for recipe, name, settings in runs_of(table):
            if name in (arguments.sets or [name]) and not result_path(recipe, name).exists():
                run(recipe, name, settings, arguments.models)


if __name__ == "__main__":
    main()
