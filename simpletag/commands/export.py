"""`simpletag export`."""

import argparse
import logging
import shutil
from pathlib import Path

from ..files import atomic_path, check_new_folder
from . import options

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    parser.add_argument("-m", "--model", help=options.MODEL_HELP)
    parser.add_argument("--fp32", action="store_true", help="don't quantise")


def run(arguments: argparse.Namespace) -> None:
    """Write `model.onnx`, with the config and tokenizer that its inputs come from."""
    check_new_folder(arguments.output)
    from ..inference.exporting import compile_model
    from ..inference.model_files import model_folder
    from ..inference.onnx_engine import PORTABLE_WEIGHT_LIMIT

    folder = model_folder(arguments.model)
    compiled = compile_model(folder, None if arguments.fp32 else PORTABLE_WEIGHT_LIMIT)
    with atomic_path(arguments.output) as staged:
        staged.mkdir()
        (staged / "model.onnx").write_bytes(compiled.graph)
        for name in ("config.json", "tokenizer.json"):
            shutil.copyfile(folder / name, staged / name)
    logger.info(
        "Saved %s in %s. It agrees with PyTorch on %.1f%% of the checked triplets, by score.",
        arguments.output / "model.onnx",
        compiled.precision,
        100 * compiled.agreement,
    )
