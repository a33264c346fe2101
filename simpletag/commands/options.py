"""Arguments and printing that several commands share."""

import argparse
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..inference.extractor import Extractor
    from ..reviews.tables import ReadOptions

MODEL_HELP = "a model's folder or Hub name (default: the bundled model)"
LABELS_HELP = "a file of labels, a named set such as res14, or a data set's folder or Hub name"


def positive_int(text: str) -> int:
    """An argument type: 1, 2, 3, ..."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def positive_float(text: str) -> float:
    """An argument type: any number above 0."""
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, got {text!r}")
    return float(text)


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the choice of model and engine."""
    group = parser.add_argument_group("model")
    group.add_argument("-m", "--model", help=MODEL_HELP)
    group.add_argument("--backend", default="auto", help="auto, onnx (int8), onnx-fp32 or torch")
    group.add_argument("--device", help="a PyTorch device, such as cpu or cuda:1")
    group.add_argument("--style", help="one of the model's span styles, if it has any")


def extractor_from(arguments: argparse.Namespace) -> "Extractor":
    """Load the model that `add_engine_arguments` chose."""
    from ..inference.extractor import Extractor

    options = {name: getattr(arguments, name) for name in ("backend", "device", "style")}
    return Extractor(arguments.model, **options)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what a user may need to say about a file."""
    group = parser.add_argument_group("reading (each is worked out from the file by default)")
    group.add_argument("--column", help="the column that holds the reviews")
    group.add_argument("--format", help="csv, tsv, txt, json, jsonl, parquet or xlsx")
    group.add_argument("--encoding", help="a text encoding, such as cp1250")
    group.add_argument("--sheet", help="the workbook's sheet to read")
    group.add_argument("--no-header", action="store_true", help="the first row is data")


def read_options_from(arguments: argparse.Namespace) -> "ReadOptions":
    """Collect what `add_reading_arguments` added."""
    from ..reviews.tables import ReadOptions

    given = (arguments.column, arguments.format, arguments.encoding, arguments.sheet)
    return ReadOptions(*given, has_header=not arguments.no_header)


def printable(value: Any) -> str:
    """Put a value on one line, without control characters that a terminal would obey."""
    text = "-" if value is None else " ".join(str(value).split())
    return "".join(character if character.isprintable() else "?" for character in text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print aligned columns."""
    lines = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
