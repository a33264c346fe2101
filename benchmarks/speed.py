"""Time each interface beside a bare BERT-base forward pass. Run it on an idle machine.

python -m benchmarks.speed --model "SimpleTag, BERT-base=runs/simpletag-bert-res16" --peer
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from transformers import AutoModel, AutoTokenizer, pipeline

from simpletag import DEFAULT_MODEL, Extractor
from simpletag.data_scripts.pooling import texts_of
from simpletag.inference.loading import load_model, quiet_loading
from simpletag.samples import SAMPLE_SENTENCES, sample_reviews
from simpletag.trainer.recipes import BERT

from . import peer
from .recorded import RESULTS, machine, write_json

COMMAND = (sys.executable, "-m", "simpletag")
# Slow contenders get the first part of each workload, so rates are compared per BERT token.
SLOW_SHARE = 8
SINGLES = 40


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def run_quietly(*command):
    subprocess.run([*map(str, command)], check=True, capture_output=True)


def write_texts(path, texts):
    path.write_text("".join(f"{json.dumps({'text': text})}\n" for text in texts), "utf-8")
    return path


def workloads():
    sentences = texts_of(("laptop14", "rest14", "rest16"), "test", "train")
    reviews = texts_of(("electronics", "fashion", "beauty", "home", "book", "toy"), "test")
    chance = random.Random(0)
    return {
        name: chance.sample(sorted(set(texts)), count)
        for name, texts, count in (("sentences", sentences, 6400), ("reviews", reviews, 1200))
    }


class Baseline:
    """Bare BERT-base in fp32, in batches of 16 sorted by token count. Tokenising is not timed."""

    def __init__(self):
        self.tokenizer, self.model = (
            AutoTokenizer.from_pretrained(BERT),
            AutoModel.from_pretrained(BERT),
        )
        self.seconds(sample_reviews()[:32])

    def ids(self, texts):
        return sorted(self.tokenizer(texts, truncation=True)["input_ids"], key=len)

    @torch.inference_mode()
    def seconds(self, texts):
        ids = self.ids(texts)
        rows = ({"input_ids": ids[at : at + 16]} for at in range(0, len(ids), 16))
        batches = [self.tokenizer.pad(row, return_tensors="pt") for row in rows]
        return seconds(lambda: [self.model(**batch).pooler_output for batch in batches])

    def tokens(self, texts):
        return sum(map(len, self.ids(texts)))


def interfaces(folder, scratch):
    """Yield (name, a function that times some texts). Each is new, and warmed on other text."""
    model, tokenizer = load_model(Path(folder))
    for name, extract in (
        ("pipeline", pipeline("aspect-sentiment", model=model, tokenizer=tokenizer)),
        ("`Extractor`", Extractor(folder)),
    ):
        extract(sample_reviews()[:32])
        yield name, lambda texts, extract=extract: seconds(extract, texts)

    def whole_process(texts):
        source = write_texts(scratch / "in.jsonl", texts)
        return seconds(
            run_quietly, *COMMAND, "extract", source, "-o", scratch / "out.jsonl", "-m", folder
        )

    yield "command", whole_process


def start_up():
    load = "import transformers as t, simpletag.modeling; "
    load += f"t.AutoModel.from_pretrained({DEFAULT_MODEL!r})"
    commands = {
        "load with transformers": (sys.executable, "-c", load),
        "extract --text": (*COMMAND, "extract", "--text", SAMPLE_SENTENCES[0]),
        "--help": (*COMMAND, "--help"),
    }
    return {
        name: median(seconds(run_quietly, *c) for _ in range(3)) for name, c in commands.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", default=[], metavar="NAME=FOLDER")
    parser.add_argument("--peer", action="store_true", help="also time PyABSA's triplet model")
    arguments = parser.parse_args()
    models = {"Bundled": DEFAULT_MODEL, **dict(model.split("=") for model in arguments.model)}

    loads, baseline, rows = workloads(), Baseline(), []
    short = {name: texts[: len(texts) // SLOW_SHARE] for name, texts in loads.items()}
    singles = loads["sentences"][-SINGLES:]
    base = {name: baseline.tokens(texts) / baseline.seconds(texts) for name, texts in short.items()}
    base_single = median(baseline.seconds([text]) for text in singles)
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in models.items():
            for interface, timed in interfaces(folder, Path(scratch)):
                is_fast = name == "Bundled" and interface != "pipeline"
                alone = singles[:3] if interface == "command" else singles
                row = {"model": name, "interface": interface}
                row["one"] = base_single / median(timed([text]) for text in alone)
                for load, texts in (loads if is_fast else short).items():
                    row[load] = baseline.tokens(texts) / timed(texts) / base[load]
                print(row, flush=True)
                rows.append(row)
    if arguments.peer:
        texts = short["sentences"][:64]
        ratio = baseline.tokens(texts) / peer.seconds(baseline.ids(texts)) / base["sentences"]
        rows.append(
            {
                "model": "PyABSA's EMC-GCN",
                "interface": "forward pass only, padded to 80",
                "sentences": ratio,
            }
        )
    rates = {
        name: base[name] * len(texts) / baseline.tokens(texts) for name, texts in loads.items()
    }
    result = {"machine": machine(), "baseline": {"one": 1 / base_single, **rates}, "rows": rows}
    result["start_up"] = start_up()
    write_json(RESULTS / "speed.json", result)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    with quiet_loading():
        main()
