"""What a model sees in a sentence: SimpleTag's word-pair grid, or C-ATT's constituents."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..batching import pad_features
from ..errors import SimpleTagError
from ..segmentation import Segmenter, checked_text
from ..tagging_head import span_masks
from ..triplets import SENTIMENTS
from .loading import load_model

MAX_SENTENCES = 4
COLOURS = dict(
    zip(
        (*SENTIMENTS, "aspect", "opinion"),
        ("#1b8a5a", "#7a7f87", "#d1343e", "#2f6fde", "#e09a1c"),
        strict=True,
    )
)
_PANELS_A_ROW = 4


def explain(folder: Path, text: str) -> Figure:
    """Draw each sentence of a short text as the model in `folder` scores it."""
    model, tokenizer = load_model(folder)
    windows = Segmenter(tokenizer.backend_tokenizer, model.config.to_dict()).windows(
        checked_text(text)
    )
    if not 0 < len(windows) <= MAX_SENTENCES:
        raise SimpleTagError(f"Give 1 to {MAX_SENTENCES} sentences; this text has {len(windows)}.")
    is_catt = model.config.model_type == "catt"
    if is_catt and not model.config.constituent_layers:
        raise SimpleTagError("This model has no constituent layers, so there is nothing to draw.")

    panels = []
    for window in windows:
        words = [text[start:end] for start, end in window.word_spans]
        inputs = {k: torch.from_numpy(v) for k, v in pad_features([window._asdict()]).items()}
        images = (
            constituents(model, inputs) if is_catt else [_coloured(*word_pair_grid(model, inputs))]
        )
        panels += [
            (words, image, f"Layer {at}" if is_catt else "") for at, image in enumerate(images, 1)
        ]
    return _draw(panels, is_catt)


@torch.no_grad()
def constituents(model: Any, inputs: dict[str, torch.Tensor]) -> list[np.ndarray]:
    """Return each layer's C between the words of one sentence."""
    starts = inputs["word_starts"][0]
    outputs = model(inputs["input_ids"], inputs["attention_mask"], output_constituents=True)
    return [matrix[0][starts][:, starts].numpy() for matrix in outputs.constituents]


@torch.no_grad()
def word_pair_grid(model: Any, inputs: dict[str, torch.Tensor]) -> tuple[np.ndarray, np.ndarray]:
    """Return one sentence's `(words, words, sentiments)` and `(words, aspect or opinion)`."""
    outputs = model(**inputs)
    tags = outputs.word_logits[0].softmax(-1)[:, 1:]
    pairs = outputs.pair_logits[0].softmax(-1)[..., 1:]
    if outputs.aspect_spans is not None:
        # Each candidate pair adds its probability to the rectangle that it covers.
        rows = span_masks(outputs.aspect_spans[0], len(tags)).float()
        columns = span_masks(outputs.opinion_spans[0], len(tags)).float()
        pairs = torch.einsum("ai,aos,oj->ijs", rows, pairs, columns)
        pairs = pairs + pairs.transpose(0, 1)
    return pairs.clamp(max=1).numpy(), tags.numpy()


def _coloured(pairs: np.ndarray, tags: np.ndarray) -> np.ndarray:
    weights = np.pad(pairs, ((0, 0), (0, 0), (0, tags.shape[1])))
    diagonal = np.arange(len(tags))
    weights[diagonal, diagonal] = np.pad(tags, ((0, 0), (pairs.shape[2], 0)))
    return (1 - weights @ (1 - np.array([to_rgb(colour) for colour in COLOURS.values()]))).clip(
        0, 1
    )


def _draw(panels: Sequence[tuple[list[str], np.ndarray, str]], is_catt: bool) -> Figure:
    columns = min(len(panels), _PANELS_A_ROW)
    rows = -(-len(panels) // columns)
    side = min(2.5 + 0.24 * max(len(words) for words, _, _ in panels), 16)
    figure = Figure(figsize=(side * columns + 1.2, side * rows), layout="constrained")
    for at, (words, image, title) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, at, title=title)
        drawn = axes.imshow(image, cmap="Blues", vmin=0, vmax=1)
        # Without parse_math, dollar signs would start a formula.
        axes.set_xticks(range(len(words)), words, rotation=90, parse_math=False)
        axes.set_yticks(range(len(words)), words, parse_math=False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(np.arange(len(words)) + 0.5, minor=True)
        axes.grid(which="minor", color="#e3e5e8", linewidth=0.5)
        axes.tick_params(which="both", length=0)
    if is_catt:
        figure.colorbar(drawn, ax=figure.axes, label="Probability of one constituent", shrink=0.6)
    else:
        handles = [Patch(color=colour, label=name) for name, colour in COLOURS.items()]
        figure.legend(handles=handles, loc="outside right center", frameon=False)
    return figure
