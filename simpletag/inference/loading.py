"""Loading saved weights with this package's classes. A model's own code is never run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PreTrainedTokenizerFast
from transformers.utils import logging

from ..errors import SimpleTagError
from ..modeling import ARCHITECTURES, AspectSentimentModel
from .model_files import read_config


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hide the progress bar and the table of unused weights that transformers prints."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_model(
    folder: Path, dtype: torch.dtype = torch.float32
) -> tuple[AspectSentimentModel, Any]:
    """Return the model in a folder, ready to predict, and its tokenizer."""
    architecture: Any = ARCHITECTURES[read_config(folder)["model_type"]]
    try:
        with quiet_loading():
            model, report = architecture.from_pretrained(
                folder, dtype=dtype, use_safetensors=True, output_loading_info=True
            )
            tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise SimpleTagError(
            f"The model in {folder} is damaged ({error}). Copy it again."
        ) from None
    if missing := report["missing_keys"]:
        raise SimpleTagError(f"The model in {folder} lacks weights such as {min(missing)}.")
    return model, tokenizer


def save_model(model: AspectSentimentModel, tokenizer: Any, folder: Path) -> None:
    """Save weights, tokenizer and code. Unlike `Trainer.save_model`, this writes no pickle."""
    with quiet_loading():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
