"""`simpletag train`."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import SimpleTagError
from ..files import check_new_folder
from ..trainer import recipes
from . import options

if TYPE_CHECKING:
    from ..trainer.plans import Plan

logger = logging.getLogger(__name__)

_OVERRIDES = ("epochs", "steps", "batch_size", "learning_rate", "head_learning_rate", "seed")
_FOR_OWN_LABELS = ("data", "dev", "split", "model", "architecture")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("data", nargs="?", help=options.LABELS_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a new folder for the model"
    )
    parser.add_argument(
        "--dev", help="labels that choose the checkpoint (default: 15%% of the reviews)"
    )
    parser.add_argument("--split", help="the split to train on (default: train)")
    parser.add_argument(
        "--recipe", choices=(*recipes.FOR_ANY_LABELS, *recipes.POOLED, recipes.BUNDLED)
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument("-m", "--model", help=f"start from {options.MODEL_HELP}")
    start.add_argument("--encoder", help="start from this encoder's folder or Hub name instead")
    parser.add_argument(
        "--architecture",
        choices=("simpletag", "catt"),
        help="default: catt if no label has an opinion",
    )
    group = parser.add_argument_group(
        "settings (each has a default that suits the data or the recipe)"
    )
    group.add_argument("--epochs", type=options.positive_float)
    group.add_argument("--steps", type=options.positive_int, help="instead of epochs")
    group.add_argument("--batch-size", type=options.positive_int, help="sentences, per process")
    group.add_argument("--learning-rate", type=options.positive_float, help="of the encoder")
    group.add_argument("--head-learning-rate", type=options.positive_float)
    group.add_argument("--seed", type=int)
    group = parser.add_argument_group("hardware")
    group.add_argument("--precision", default="auto", choices=("auto", "fp32", "bf16", "fp16"))
    group.add_argument("--accumulation-steps", type=options.positive_int, default=1)
    group.add_argument("--gradient-checkpointing", action="store_true")
    group = parser.add_argument_group("the bundled recipe")
    group.add_argument("--without-semeval", action="store_true", help="use no SemEval text")
    group.add_argument("--teacher", type=Path, help="a finished simpletag-best model")
    options.add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Check the arguments and the labels, then train."""
    _check(arguments)
    check_new_folder(arguments.output)
    plan = None if arguments.recipe == recipes.BUNDLED else _plan(arguments)

    from accelerate import PartialState

    from ..trainer.bundling import build_bundled
    from ..trainer.fitting import Hardware
    from ..trainer.runs import train

    hardware = Hardware(
        arguments.precision, arguments.accumulation_steps, arguments.gradient_checkpointing
    )
    if plan:
        train(plan, arguments.output, hardware)
    else:
        choices = {"with_semeval": not arguments.without_semeval, "teacher": arguments.teacher}
        build_bundled(arguments.output, hardware=hardware, **choices)
    # Under torchrun, a process that exits with its group still open can abort.
    PartialState().destroy_process_group()
    logger.info("Saved the model and its card in %s.", arguments.output)


def _check(arguments: argparse.Namespace) -> None:
    recipe = arguments.recipe
    unused: tuple[str, ...] = ("without_semeval", "teacher")
    if recipe == recipes.BUNDLED:
        unused = (*_FOR_OWN_LABELS, *_OVERRIDES, "encoder")
        if arguments.without_semeval and arguments.teacher:
            raise SimpleTagError(
                "--without-semeval trains a teacher of its own. Leave out --teacher."
            )
    elif recipe in recipes.POOLED:
        unused += _FOR_OWN_LABELS
    elif not arguments.data:
        raise SimpleTagError("Give a file of labels, or a named set such as res14.")
    elif recipe:
        unused += ("model", "architecture")
    if given := [name for name in unused if getattr(arguments, name) not in (None, False)]:
        user = f"--recipe {recipe}" if recipe else "training without --recipe bundled"
        raise SimpleTagError(
            f"{user} takes no {given[0].replace('_', '-')} argument. Leave it out."
        )


def _plan(arguments: argparse.Namespace) -> "Plan":
    from ..data_scripts.labelled import load_split, load_splits
    from ..trainer.plans import labelled_plan, pooled_plan

    changes = {
        name: value for name in _OVERRIDES if (value := getattr(arguments, name)) is not None
    }
    if arguments.recipe in recipes.POOLED:
        plan = pooled_plan(arguments.recipe)
    else:
        reading = options.read_options_from(arguments)
        if arguments.split:
            splits = {"train": load_split(arguments.data, arguments.split, reading)}
        else:
            splits = load_splits(arguments.data, reading)
        if arguments.dev:
            splits["validation"] = load_split(arguments.dev, None, reading, default="validation")
        choices = {
            name: getattr(arguments, name)
            for name in ("recipe", "model", "encoder", "architecture")
        }
        plan = labelled_plan(
            arguments.data, splits, seed=changes.get("seed", recipes.Settings.seed), **choices
        )
    if arguments.epochs:
        changes.setdefault("steps", None)
    return replace(
        plan,
        settings=replace(
            plan.settings, encoder=arguments.encoder or plan.settings.encoder, **changes
        ),
    )
