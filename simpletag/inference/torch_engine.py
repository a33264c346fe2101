"""Runs batches through PyTorch: in half precision on a GPU, and in fp32 elsewhere."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from ..errors import SimpleTagError
from ..pipeline import batch_tokens_for, score_batch
from ..prediction import Batch, ScoredBatch
from .loading import load_model


class TorchEngine:
    """Scores batches on any device that PyTorch has."""

    pads = True

    def __init__(self, folder: Path, device: str) -> None:
        """Load the model onto the device."""
        try:
            self._device = torch.device(device)
            torch.empty(0, device=self._device)
        except (RuntimeError, AssertionError):
            raise SimpleTagError(
                f"PyTorch can't use the device {device!r} here. Try cpu."
            ) from None
        self._model = load_model(folder)[0].to(self._device)
        self.batch_tokens = batch_tokens_for(self._device)

    def score(self, batches: Iterable[Batch]) -> Iterator[ScoredBatch]:
        """Score batches in order."""
        on_gpu = self._device.type == "cuda"
        has_bf16 = not on_gpu or torch.cuda.is_bf16_supported(including_emulation=False)
        half = torch.bfloat16 if has_bf16 else torch.float16
        for batch in batches:
            with torch.autocast("cuda" if on_gpu else "cpu", dtype=half, enabled=on_gpu):
                outputs = score_batch(self._model, batch)
            yield batch, outputs
