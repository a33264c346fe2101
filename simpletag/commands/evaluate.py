"""`simpletag evaluate`."""

import argparse
import json
from typing import Any

from ..triplets import Triplet
from . import options

_CONTEXT = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("data", help=options.LABELS_HELP)
    parser.add_argument("--split", help="the split to score (default: test)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--examples", type=options.positive_int, default=3, help="per kind of error"
    )
    options.add_reading_arguments(parser)
    options.add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Predict from the labels' raw text, and compare."""
    from ..data_scripts.labelled import load_split
    from ..reviews.extraction import progress_bar
    from ..trainer.evaluation import evaluation_report

    examples = load_split(arguments.data, arguments.split, options.read_options_from(arguments))
    extractor = options.extractor_from(arguments)
    if extractor.style is None and examples[0].get("style") in (extractor.config["styles"] or ()):
        extractor.style = examples[0]["style"]
    predictions = []
    with progress_bar(len(examples)) as bar:
        for triplets in extractor.stream(example["text"] for example in examples):
            predictions.append(triplets)
            bar.update()
    finds_opinions = extractor.config["model_type"] == "simpletag"
    report = evaluation_report(
        examples, predictions, finds_opinions=finds_opinions, shown=arguments.examples
    )
    if arguments.json:
        print(json.dumps(report, ensure_ascii=False))
    else:
        _print_scores(report)
        _print_errors(report["errors"])


def _print_scores(report: dict[str, Any]) -> None:
    measures = ("precision", "recall", "f1")
    rows = [
        [level.replace("_", " + "), match, *(_with_interval(scores, m) for m in measures)]
        for level, matches in report["scores"].items()
        for match, scores in matches.items()
    ]
    print(f"{report['texts']:,} texts. Percentages, with 95% bootstrap intervals.\n")
    options.print_table(("level", "match", "precision", "recall", "F1"), rows)
    if count := report["implicit_set_aside"]:
        print(f"\n{count:,} prediction(s) with no named aspect are not scored: no label lacks one.")


def _with_interval(scores: dict[str, Any], measure: str) -> str:
    low, high = scores[f"{measure}_interval"]
    return f"{100 * scores[measure]:.1f} ({100 * low:.1f}-{100 * high:.1f})"


def _print_errors(errors: dict[str, Any]) -> None:
    for kind, group in errors.items():
        print(f"\n{kind}: {group['count']:,}")
        for case in group["examples"]:
            sides = {side: case[side] for side in ("gold", "predicted") if case[side]}
            print(f"  {options.printable(_excerpt(case['text'], list(sides.values())))}")
            for side, triplet in sides.items():
                parts = (options.printable(triplet[f]) for f in ("aspect", "opinion", "sentiment"))
                print(f"    {side:<9}  ({', '.join(parts)})")


def _excerpt(text: str, triplets: list[Triplet]) -> str:
    offsets = [
        offset
        for triplet in triplets
        for name, offset in triplet.items()
        if name.endswith(("_start", "_end")) and offset is not None
    ]
    start, end = max(min(offsets) - _CONTEXT, 0), max(offsets) + _CONTEXT
    return f"{'…' * bool(start)}{text[start:end]}{'…' * (end < len(text))}"
