"""`simpletag report`."""

import argparse
import logging
from pathlib import Path

from ..files import check_output
from . import options

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("input", type=Path, help="any output of extract, or a raw review file")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("report.html"),
        help=".html (default), .xlsx or .csv",
    )
    parser.add_argument("--by", metavar="COLUMN", help="compare the groups in this column")
    parser.add_argument("--date", metavar="COLUMN", help="show trends over this column's dates")
    parser.add_argument("--date-order", choices=("day-first", "month-first"), help="for 01/02/2026")
    parser.add_argument(
        "--synonyms", type=Path, help="a file of lines like `staff: waiter, server`"
    )
    parser.add_argument(
        "--title", default="What reviewers like and dislike", help="the page's title"
    )
    options.add_reading_arguments(parser)
    options.add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Summarise the file and save the result."""
    from ..reviews.summary import SUMMARY_SUFFIXES, summarize

    check_output(arguments.output, SUMMARY_SUFFIXES, arguments.input, arguments.synonyms)
    is_default = (
        not (arguments.model or arguments.device or arguments.style) and arguments.backend == "auto"
    )
    summary = summarize(
        arguments.input,
        by=arguments.by,
        date=arguments.date,
        date_order=arguments.date_order,
        synonyms=arguments.synonyms,
        extractor=None if is_default else options.extractor_from(arguments),
        options=options.read_options_from(arguments),
    )
    summary.save(arguments.output, arguments.title)
    if summary.undated:
        logger.warning(
            "%s review(s) have no readable date, and are not in the trends.", summary.undated
        )
    logger.info("Summarised %s reviews in %s.", f"{summary.review_count:,}", arguments.output)
