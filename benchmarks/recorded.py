"""Reading and writing `results/<recipe>/<set>.json`."""

import json
import os
import platform
from importlib.metadata import version
from pathlib import Path

from simpletag.data_scripts.corpora import load_set
from simpletag.files import atomic_path
from simpletag.trainer.recording import score_recorded, to_word_indices

RESULTS = Path(__file__).parent / "results"


def result_path(recipe, name):
    return RESULTS / recipe / f"{name}.json"


def machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "onnxruntime"))
    return f"{os.cpu_count()} {platform.machine()} cores, {libraries}"


def record(recipe, name, extract, details):
    """Score a finished model on one set. `extract` maps texts to their triplets."""
    result = {"recipe": recipe, "set": name, **details}
    result["libraries"] = {library: version(library) for library in ("torch", "transformers")}
    for key, split in (("dev", "validation"), ("test", "test")):
        examples = load_set(name, split)
        found = zip(examples, extract([example["text"] for example in examples]), strict=True)
        predictions = [to_word_indices(example["text"], triplets) for example, triplets in found]
        result[key] = score_recorded(predictions, examples)
    result["predictions"] = predictions
    write_json(result_path(recipe, name), result)
    print(f"{recipe} {name}: dev F1 {result['dev']['f1']:.2%}", flush=True)


def write_json(path, fields):
    """One field a line: short diffs, small files."""
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    with atomic_path(path) as partial:
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
