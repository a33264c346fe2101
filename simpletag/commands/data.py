"""`simpletag data`."""

import argparse
import logging
from pathlib import Path

from ..data_scripts.corpora import CORPORA
from ..data_scripts.label_studio import CONFIGURATION
from ..errors import SimpleTagError
from ..files import check_new_folder

logger = logging.getLogger(__name__)

_LABEL_STUDIO = "label-studio"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "name", choices=(*CORPORA, _LABEL_STUDIO), help=f"{_LABEL_STUDIO} prints the configuration"
    )
    parser.add_argument(
        "-o", "--output", type=Path, help="a new folder for Parquet files and a card"
    )
    parser.add_argument("--push", metavar="ORG/NAME", help="upload it to the Hub")
    parser.add_argument("--public", action="store_true", help="make a new repository public")


def run(arguments: argparse.Namespace) -> None:
    """Write or upload a corpus, or print the Label Studio configuration."""
    if arguments.name == _LABEL_STUDIO:
        if arguments.output or arguments.push:
            raise SimpleTagError("The configuration is printed. Save it with > config.xml.")
        print(CONFIGURATION.read_text("utf-8"), end="")
        return
    if not (arguments.output or arguments.push):
        raise SimpleTagError("Say where it goes: -o FOLDER, --push org/name, or both.")
    if arguments.output:
        check_new_folder(arguments.output)
    import datasets

    from ..data_scripts.builders import write_corpus
    from ..model_cards.publishing import publish_corpus

    datasets.disable_progress_bars()
    corpus = CORPORA[arguments.name]
    logger.info("Terms: %s.", corpus.terms)
    if arguments.output:
        write_corpus(corpus, arguments.output)
        logger.info("Saved %s in %s.", ", ".join(corpus.folders), arguments.output)
    if arguments.push:
        print(publish_corpus(corpus, arguments.push, public=arguments.public))
