"""Rewrite the docs' tables from the result files.

python -m benchmarks.tables
"""

import json
import re
from pathlib import Path
from statistics import fmean

from simpletag.data_scripts.corpora import ASTE_V2, SEMEVAL, UNSEEN_DOMAINS

from .recorded import RESULTS
from .reproduce import ABLATIONS, BY_VOTE, DEPTHS, EXTRA_SEEDS

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
NOT_RUN = "not run"
NO_RESULTS = "These runs have not been made.\n"

SIMPLETAG_PAPER = (0.7379, 0.6142, 0.6442, 0.7188)
CATT_PAPER = (0.6062, 0.7480, 0.6170, 0.7035)
# The paper's mean change in F1, in the order of ABLATIONS.
PAPER_CHANGES = (
    0,
    -4.34,
    -2.15,
    -3.27,
    -4.69,
    -2.34,
    -3.56,
    -2.10,
    -1.93,
    -1.27,
    -0.94,
    -1.71,
    -2.65,
)


def load(name):
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else None


def f1(recipe, name, split="test"):
    result = load(f"{recipe}/{name}")
    return result and result[split]["f1"]


def percent(value, digits=1):
    return NOT_RUN if value is None else f"{100 * value:.{digits}f}"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def with_mean(label, values):
    return [label, *(percent(v, 2) for v in (*values, None if None in values else fmean(values)))]


def beside_paper(corpus, paper, recipes):
    rows = [with_mean("The paper, BERT-base", paper)]
    rows += [with_mean(f"`{r}`", [f1(r, name) for name in corpus.folders]) for r in recipes]
    return table(["Test F1", *corpus.folders, "Mean"], rows)


def seeds():
    recipes = {42: "simpletag-bert", **{s: f"simpletag-bert-seed-{s}" for s in EXTRA_SEEDS}}
    rows = [
        [s, *(percent(f1(r, "res15", split), 2) for split in ("dev", "test"))]
        for s, r in recipes.items()
    ]
    return table(["Seed", "Res15 dev F1", "Res15 test F1"], rows)


def ablations():
    full, rows = f1("ablation-full", "res15"), []
    if full is None:
        return NO_RESULTS
    for name, papers in zip(ABLATIONS, PAPER_CHANGES, strict=True):
        dev, test = (f1(f"ablation-{name}", "res15", split) for split in ("dev", "test"))
        change = f"{100 * (test - full):+.1f}" if test and full else ""
        rows.append([name, percent(dev), percent(test), change, f"{papers:+.1f}"])
    return table(["Variant", "Dev F1", "Test F1", "Change", "The paper's mean change"], rows)


def depths():
    if f1("catt-depth-0", "rest15") is None:
        return NO_RESULTS
    rows = [
        [f"Rest15 {split} F1", *(percent(f1(f"catt-depth-{d}", "rest15", split)) for d in DEPTHS)]
        for split in ("dev", "test")
    ]
    return table(["C-ATT layers", *DEPTHS], rows)


def neighbours():
    if (accuracy := load("attention-neighbours")) is None:
        return NO_RESULTS
    return table(["Attention of", *accuracy], [["Accuracy, %", *map(percent, accuracy.values())]])


def headline_figures(result):
    def unseen(kind):
        return fmean(result[f"{kind}_overlap_f1"][name] for name in UNSEEN_DOMAINS)

    return {
        "Exact triplet F1, mean of the four ASTE-V2 sets": fmean(result["exact_f1"].values()),
        "Sentences without an aspect in which it names one, %": result["false_alarms"],
        "Overlap F1 on book and toy reviews, named aspects": unseen("explicit"),
        "Overlap F1 on book and toy reviews, implicit aspects": unseen("implicit"),
    }


def bundled():
    columns = [
        headline_figures(result)
        | {f"Exact triplet F1, {name}": value for name, value in result["exact_f1"].items()}
        | {"Mean exact F1 in PyTorch fp32, for comparison": fmean(result["fp32_exact_f1"].values())}
        for result in (load("bundled"), load("baseline"))
    ]
    rows = [[name, *(percent(column[name]) for column in columns)] for name in columns[0]]
    return table(["Test data", "Bundled", "`simpletag-small`"], rows)


def behaviour():
    columns = [load(name)["behaviour"] for name in ("bundled", "baseline")]
    rows = [[kind, *("{} of {}".format(*c[kind]) for c in columns)] for kind in columns[0]]
    return table(["Right on", "Bundled", "`simpletag-small`"], rows)


def calibration():
    result = load("bundled")["calibration"]
    rows = [
        [f"{score:.2f}", count, *map(percent, right)] for count, score, *right in result["bins"]
    ]
    header = ["Mean score", "Triplets", "Exactly right, %", "Right by overlap, %"]
    return f"{table(header, rows)}\nThe expected calibration error is {result['error']:.3f}.\n"


def times(ratio):
    return "" if ratio is None else f"{ratio:.{1 if ratio >= 1 else 2}f}x"


def speed():
    result, loads = load("speed"), ("one", "sentences", "reviews")
    rows = [["Baseline", "texts a second", *(f"{result['baseline'][name]:.0f}" for name in loads)]]
    rows += [
        [r["model"], r["interface"], *(times(r.get(name)) for name in loads)]
        for r in result["rows"]
    ]
    header = ["Model", "Interface", "One sentence", "Sentences in bulk", "Whole reviews"]
    return f"{table(header, rows)}\nMeasured on {result['machine']}.\n"


def start_up():
    seconds = load("speed")["start_up"]
    longest = seconds["load with transformers"]
    rows = [[name, f"{value:.2f}", f"{value / longest:.0%}"] for name, value in seconds.items()]
    return table(["Whole process", "Seconds", "Share"], rows)


def scale():
    if (result := load("scale")) is None:
        return NO_RESULTS
    rows = [
        [n, f"{r['seconds']:.1f}", f"{r['megabytes']:.0f}"] for n, r in result["command"].items()
    ]
    alone = result["Extractor seconds, 20,000 rows"]
    small, large = (result["command"][f"{n:,} rows"]["seconds"] for n in (20_000, 200_000))
    return (
        f"{table(['`extract`', 'Seconds', 'Peak MB'], rows)}\nThe command reaches "
        f"{alone / small:.0%} of `Extractor`'s rate on 20,000 rows, and {10 * alone / large:.0%} "
        "on 200,000.\n"
    )


def training_speed():
    rates = load("training-speed")
    rows = [[n, f"{r:.1f}", times(r / rates["Plain loop, fp32"])] for n, r in rates.items()]
    return table(["Paper's recipe on Res15", "Sentences a second", "Ratio"], rows)


def fine_tuning():
    rows = []
    for label, name in (("DMASTE toy", "toy"), ("Polish hotels", "polish")):
        result = load(f"fine-tuning-{name}")
        changes = (
            " → ".join(percent(result[w][m]) for w in ("before", "after"))
            for m in ("exact", "overlap")
        )
        rows.append([label, *changes])
    return (
        f"{table(['Test data', 'Exact F1', 'Overlap F1'], rows)}\n"
        f"The toy run took {load('fine-tuning-toy')['seconds'] / 60:.1f} minutes on 2 CPU cores. "
        f"Of the Polish model's {result['accented_spans']} spans with accents, "
        f"{result['exact_slices']} are exact slices of their text.\n"
    )


def headlines():
    figures = {name: percent(value) for name, value in headline_figures(load("bundled")).items()}
    row = next(
        r
        for r in load("speed")["rows"]
        if (r["model"], r["interface"]) == ("Bundled", "`Extractor`")
    )
    figures["Raw text to triplets, against a bare BERT-base forward pass"] = times(row["sentences"])
    return table(["The bundled model, on a CPU", ""], figures.items())


TABLES = {
    "simpletag_paper": lambda: beside_paper(ASTE_V2, SIMPLETAG_PAPER, ["simpletag-bert", BY_VOTE]),
    "catt_paper": lambda: beside_paper(SEMEVAL, CATT_PAPER, ["catt-bert"]),
    "simpletag_best": lambda: beside_paper(ASTE_V2, SIMPLETAG_PAPER, ["simpletag-best"]),
    "catt_best": lambda: beside_paper(SEMEVAL, CATT_PAPER, ["catt-best"]),
} | {
    function.__name__: function
    for group in (
        (seeds, ablations, depths, neighbours, bundled, behaviour, calibration),
        (speed, start_up, scale, training_speed, fine_tuning, headlines),
    )
    for function in group
}


def pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def refreshed(text):
    return BLOCK.sub(lambda block: f"{block[1]}{TABLES[block[2]]()}{block[3]}", text)


if __name__ == "__main__":
    for page in pages():
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
