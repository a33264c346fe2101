"""`simpletag extract`."""

import argparse
import json
import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import SimpleTagError
from ..files import check_output
from ..triplets import Triplet
from . import options

if TYPE_CHECKING:
    from ..reviews.survey import Reviews

logger = logging.getLogger(__name__)

_SHOWN = ("aspect", "opinion", "sentiment", "score")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument("input", nargs="?", help="a file of reviews, or - for standard input")
    source.add_argument("--text", help="one review")
    parser.add_argument(
        "-o", "--output", type=Path, help=".jsonl, .json, .csv, .tsv, .xlsx or .parquet"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--limit", type=options.positive_int, help="read only the first LIMIT rows")
    parser.add_argument(
        "--label-studio", action="store_true", help="write pre-labelled tasks, least certain first"
    )
    options.add_reading_arguments(parser)
    options.add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Extract from the text, the file or standard input."""
    if arguments.label_studio and not arguments.output:
        raise SimpleTagError("--label-studio needs an output, such as -o tasks.json.")
    if arguments.text is not None and not arguments.output:
        _print_one(arguments)
    elif arguments.input not in (None, "-"):
        _extract_file(Path(arguments.input), arguments)
    elif arguments.text is None and arguments.input is None and sys.stdin.isatty():
        raise SimpleTagError('Give a file of reviews, or --text "The pizza was great."')
    else:
        # Spooled, because a table is read more than once.
        with tempfile.TemporaryDirectory() as scratch:
            spool = Path(scratch, "stdin" if arguments.text is None else "text.jsonl")
            with spool.open("wb") as file:
                if arguments.text is None:
                    shutil.copyfileobj(sys.stdin.buffer, file)
                else:
                    file.write(json.dumps({"text": arguments.text}).encode())
            _extract_file(spool, arguments)


def _print_one(arguments: argparse.Namespace) -> None:
    triplets = options.extractor_from(arguments)(arguments.text)
    if arguments.json:
        print(json.dumps(triplets, ensure_ascii=False))
    elif triplets:
        options.print_table(_SHOWN, [_shown(triplet) for triplet in triplets])
    else:
        print("No opinions found.")


def _shown(triplet: Triplet) -> list[Any]:
    return [*(triplet[field] for field in _SHOWN[:-1]), f"{triplet['score']:.2f}"]


def _extract_file(path: Path, arguments: argparse.Namespace) -> None:
    from ..reviews import results
    from ..reviews.survey import Reviews
    from ..reviews.tables import Table

    output = arguments.output
    if output:
        suffixes = (*results.NESTED_SUFFIXES, *results.FLAT_SUFFIXES)
        check_output(output, (".json",) if arguments.label_studio else suffixes, path, _stdin())
    reviews = Reviews(Table(path, options.read_options_from(arguments)), arguments.limit)
    if output:
        results.check_cells_fit(reviews, output.suffix.lower())
    counts: Counter[str] = Counter()
    (_save if output else _print_rows)(reviews, counts, arguments)
    logger.info(
        "%s rows read: %s blank, %s bad, %s without triplets. %s triplets%s.",
        *(
            f"{n:,}"
            for n in (
                reviews.count + reviews.table.empty_rows,
                reviews.blank + reviews.table.empty_rows,
            )
        ),
        f"{reviews.bad:,}",
        f"{counts['without'] - reviews.blank - reviews.bad:,}",
        f"{counts['triplets']:,}",
        f" written to {output}" if output else "",
    )


def _stdin() -> Path | None:
    return Path("/dev/stdin") if os.name == "posix" else None


def _counted(results: Iterable[list[Triplet]], counts: Counter[str]) -> Iterator[list[Triplet]]:
    for triplets in results:
        counts["triplets"] += len(triplets)
        counts["without"] += not triplets
        yield triplets


def _print_rows(reviews: "Reviews", counts: Counter[str], arguments: argparse.Namespace) -> None:
    from ..reviews.results import nested_rows
    from ..reviews.writers import write_json_lines

    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise SimpleTagError("Several processes need a file to write to. Add -o.")
    found = _counted(options.extractor_from(arguments).stream(text for _, text in reviews), counts)
    if arguments.json:
        write_json_lines(sys.stdout, nested_rows(reviews, found))
        return
    lines = (
        [row.number, *cells]
        for (row, _), triplets in zip(reviews, found, strict=True)
        for cells in [_shown(triplet) for triplet in triplets] or [[None] * len(_SHOWN)]
    )
    while page := list(islice(lines, 1000)):
        options.print_table(("row", *_SHOWN), page)


def _save(reviews: "Reviews", counts: Counter[str], arguments: argparse.Namespace) -> None:
    from ..reviews.extraction import Extraction, process_rank
    from ..reviews.results import write_results, write_tasks

    extraction = Extraction(reviews, options.extractor_from(arguments), arguments.output)
    if extraction.resumed_rows:
        logger.info("Resuming: %s rows are done.", f"{extraction.resumed_rows:,}")
    extraction.run()
    if process_rank()[0] == 0:
        write = write_tasks if arguments.label_studio else write_results
        with extraction.finishing() as partial:
            write(partial, reviews, _counted(extraction, counts))
