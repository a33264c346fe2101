"""Fine-tune through the command line as a user would, and score before and after.

python -m benchmarks.fine_tuning toy
python -m benchmarks.fine_tuning polish --file polish_hotels_list.txt
"""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

from simpletag import Extractor
from simpletag.data_scripts.labelled import read_labelled_file

from .recorded import RESULTS, write_json
from .speed import COMMAND, seconds

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def command(*arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.PIPE
    ).stdout


def compare(train, test, model):
    def scores(*options):
        triplet = json.loads(command("evaluate", test, "--json", *options))["scores"]["triplet"]
        return {match: triplet[match]["f1"] for match in triplet}

    before = scores()
    took = seconds(command, "train", *train, "-o", model)
    return {"before": before, "after": scores("-m", model), "seconds": took}


def polish(file, scratch):
    """The set has no official split, so a seeded fifth of its reviews is the test set."""
    examples = list({example["text"]: example for example in read_labelled_file(file)}.values())
    random.Random(0).shuffle(examples)
    parts = {"test": examples[: len(examples) // 5], "train": examples[len(examples) // 5 :]}
    for name, part in parts.items():
        (scratch / f"{name}.json").write_text(json.dumps(part))
    train = (scratch / "train.json", "--encoder", MULTILINGUAL)
    result = compare(train, scratch / "test.json", scratch / "model")
    texts = [example["text"] for example in parts["test"]]
    spans = [
        (triplet[role], text[triplet[f"{role}_start"] : triplet[f"{role}_end"]])
        for text, triplets in zip(texts, Extractor(scratch / "model")(texts), strict=True)
        for triplet in triplets
        for role in ("aspect", "opinion")
        if triplet[role] and not triplet[role].isascii()
    ]
    result["reviews"] = {name: len(part) for name, part in parts.items()}
    return result | {"accented_spans": len(spans), "exact_slices": sum(a == b for a, b in spans)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("toy", "polish"))
    parser.add_argument("--file", type=Path, help="from github.com/NaIwo/Polish-ASTE-Datasets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.name == "toy":
            result = compare(("toy", "--split", "dev"), "toy", Path(folder, "model"))
        else:
            result = polish(arguments.file, Path(folder))
    write_json(RESULTS / f"fine-tuning-{arguments.name}.json", result)
    print(result)
