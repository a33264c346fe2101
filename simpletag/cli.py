"""The `simpletag` command: parses, calls the library, and prints errors without a traceback."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from . import __version__
from .errors import SimpleTagError

COMMANDS = {
    "extract": "find triplets in a text or in a file of reviews",
    "report": "summarise reviews as an HTML page or a spreadsheet",
    "demo": "try a model in the browser",
    "train": "fine-tune on your labels, or run a recipe",
    "evaluate": "score a model on labels and sort its errors",
    "explain": "draw what a model sees in a sentence",
    "data": "write a public corpus as a data set, or the Label Studio configuration",
    "export": "write a model as ONNX",
    "publish": "upload a model, or its demo, to the Hugging Face Hub",
}


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Load only the chosen command's module, which keeps the start quick."""
    parser = argparse.ArgumentParser(
        prog="simpletag", description="Find what reviewers like and dislike."
    )
    parser.add_argument("--version", action="version", version=f"simpletag {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if name == chosen:
            module = import_module(f".commands.{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = build_parser(words[0] if words else None).parse_args(words)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    logger, handler = logging.getLogger(__package__), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SimpleTagError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. `extract -o` and `train` resume when run again.", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
    return 0
