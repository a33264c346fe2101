"""`simpletag explain`."""

import argparse
import logging
from pathlib import Path

from ..files import atomic_path, check_output
from . import options

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("text", help="a sentence, or a few")
    parser.add_argument("-o", "--output", type=Path, required=True, help=".png, .svg or .pdf")
    parser.add_argument("-m", "--model", help=options.MODEL_HELP)


def run(arguments: argparse.Namespace) -> None:
    """Draw the picture and save it."""
    check_output(arguments.output, (".png", ".svg", ".pdf"))
    from ..inference.model_files import model_folder
    from ..inference.pictures import explain

    figure = explain(model_folder(arguments.model), arguments.text)
    with atomic_path(arguments.output) as partial:
        figure.savefig(partial, dpi=130, bbox_inches="tight")
    logger.info("Saved %s.", arguments.output)
