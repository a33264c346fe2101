"""Windows to padded arrays, for training and prediction alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

IGNORED_LABEL = -100

# Masked positions never reach a result, so any valid token id pads `input_ids`.
_PADDING = {
    "input_ids": 0,
    "attention_mask": 0,
    "word_starts": -1,
    "labels": IGNORED_LABEL,
    "triplet_labels": -1,
    "triplet_weights": 0.0,
}


def pad_features(features: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Pad each field on the right to the longest in the batch, and add the attention mask."""
    columns = {name: [row[name] for row in features] for name in _PADDING if name in features[0]}
    arrays = {name: _pad(rows, _PADDING[name]) for name, rows in columns.items()}
    lengths = np.array([len(ids) for ids in columns["input_ids"]])
    arrays["attention_mask"] = (np.arange(lengths.max()) < lengths[:, None]).astype(np.int64)
    return arrays


def _pad(rows: Sequence[Sequence[Any]], fill: float) -> np.ndarray:
    dtype = np.float32 if isinstance(fill, float) else np.int64
    padded = np.full((len(rows), max(map(len, rows)), *np.shape(rows[0][0])), fill, dtype)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def batch_by_length(lengths: Sequence[int], max_tokens: int, *, pad: bool) -> Iterator[list[int]]:
    """Group indices, longest first, up to a token budget. Without `pad`, lengths never mix."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if batch:
            width = lengths[batch[0]]
            if (len(batch) + 1) * width > max_tokens or not (pad or lengths[index] == width):
                yield batch
                batch = []
        batch.append(index)
    if batch:
        yield batch
