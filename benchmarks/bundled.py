"""Score a model as users meet it: raw text, the default engine and the default style.

python -m benchmarks.bundled                      # also rewrites the bundled model's card
python -m benchmarks.bundled --model runs/simpletag-small --name baseline
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from simpletag import DEFAULT_MODEL, Extractor
from simpletag.data_scripts.corpora import ASTE_V2, DMASTE, UNSEEN_DOMAINS, load_set
from simpletag.model_cards.cards import Score, read_facts, write_card
from simpletag.trainer.scoring import count_matches, exact_scores, explicit_only, items_at, rates

from .recorded import RESULTS, write_json

BEHAVIOUR = Path(__file__).with_name("behaviour.jsonl")
SCORE_BINS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.01)
LIMITS = [
    "English only. Its real training text is on restaurants, laptops and Amazon products; that on "
    "hotels, groceries and services is made up.",
    "It seldom predicts neutral, and misses sarcasm.",
    "Its spans are short, as in ASTE-V2, so exact F1 is low against labels with long phrases.",
]


def predictions_and_gold(extractor, names, split):
    examples = [example for name in names for example in load_set(name, split)]
    return extractor([e["text"] for e in examples]), [e["triplets"] for e in examples]


def implicit_only(labels):
    return [[t for t in triplets if t["aspect"] is None] for triplets in labels]


def calibration(found, gold):
    """How often an explicit triplet is exactly right, and right by overlap, by its score."""
    rows = np.array(
        [
            (
                triplet["score"],
                items_at([triplet], "triplet")[0] in items_at(labels, "triplet"),
                count_matches([[triplet]], [labels], overlap=True)[0, 0],
            )
            for triplets, labels in zip(explicit_only(found), gold, strict=True)
            for triplet in triplets
        ]
    )
    bins = np.digitize(rows[:, 0], SCORE_BINS)
    means = [[int((bins == b).sum()), *rows[bins == b].mean(0).tolist()] for b in np.unique(bins)]
    error = sum(count * abs(score - exact) for count, score, exact, _ in means) / len(rows)
    return {"bins": means, "error": error}


def behaves(triplets, expected):
    """Every expected aspect has its sentiment and no other."""
    return all(
        {t["sentiment"] for t in triplets if aspect in (t["aspect"] or "").lower()} == {sentiment}
        for aspect, sentiment in expected
    )


def behaviour(extractor):
    items = [json.loads(line) for line in BEHAVIOUR.read_text("utf-8").splitlines()]
    passed = defaultdict(list)
    for item, triplets in zip(items, extractor([item["text"] for item in items]), strict=True):
        passed[item["kind"]].append(behaves(triplets, item["expected"]))
    return {kind: [sum(results), len(results)] for kind, results in passed.items()}


def measure(extractor, split):
    aste = {name: predictions_and_gold(extractor, [name], split) for name in ASTE_V2.folders}
    amazon = {name: predictions_and_gold(extractor, [name], split) for name in DMASTE.folders}
    found, gold = predictions_and_gold(extractor, ("laptop14", "rest14"), split)
    alarms = [bool(f) for f, labels in zip(explicit_only(found), gold, strict=True) if not labels]

    def overlap_f1(keep):
        counts = {n: count_matches(*map(keep, pair), overlap=True) for n, pair in amazon.items()}
        return {name: rates(matches)["f1"] for name, matches in counts.items()}

    return {
        "exact_f1": {name: exact_scores(*pair)["f1"] for name, pair in aste.items()},
        "false_alarms": fmean(alarms),
        "explicit_overlap_f1": overlap_f1(explicit_only),
        "implicit_overlap_f1": overlap_f1(implicit_only),
        "calibration": calibration(*predictions_and_gold(extractor, ASTE_V2.folders, split)),
    }


def update_card(result):
    folder = Path(DEFAULT_MODEL)
    scores = [
        Score(name, "test", "Exact triplet F1", f1) for name, f1 in result["exact_f1"].items()
    ]
    scores.append(
        Score(
            "laptop14 and rest14",
            "test",
            "False alarms in sentences without an aspect",
            result["false_alarms"],
        )
    )
    for kind in ("explicit", "implicit"):
        by_set = result[f"{kind}_overlap_f1"]
        scores += [
            Score(name, "test", f"Overlap F1, {kind} aspects", by_set[name])
            for name in UNSEEN_DOMAINS
        ]
    scores.append(
        Score("aste-v2", "test", "Expected calibration error", result["calibration"]["error"])
    )
    facts = read_facts(folder)
    write_card(folder, "simpletag-minilm", replace(facts, scores=scores, limits=LIMITS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--name", default="bundled", help="of the result file")
    parser.add_argument("--dev", action="store_true", help="score dev data, and record nothing")
    arguments = parser.parse_args()
    extractor = Extractor(arguments.model)
    result = measure(extractor, "validation" if arguments.dev else "test")
    if not arguments.dev:
        exact = Extractor(arguments.model, backend="torch")
        result["fp32_exact_f1"] = {
            name: exact_scores(*predictions_and_gold(exact, [name], "test"))["f1"]
            for name in ASTE_V2.folders
        }
        result["behaviour"] = behaviour(extractor)
        write_json(RESULTS / f"{arguments.name}.json", result)
        if arguments.model is None:
            update_card(result)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
