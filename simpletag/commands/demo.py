"""`simpletag demo`."""

import argparse
from importlib.util import find_spec

from ..errors import SimpleTagError
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    parser.add_argument(
        "--port", type=options.positive_int, help="default: the first free from 7860"
    )
    options.add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Serve the demo until interrupted."""
    if not find_spec("gradio"):
        raise SimpleTagError('The demo needs Gradio: pip install "simpletag-absa[demo]"')
    from ..model_cards.demo import serve

    serve(options.extractor_from(arguments), arguments.host, arguments.port)
