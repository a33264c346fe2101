"""The "aspect-sentiment" pipeline: raw text of any length to triplets."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import Pipeline

from .decoding import decoder_for
from .prediction import Batch, ScoredBatch, collect_results, group_texts, make_batches, one_or_many
from .segmentation import Segmenter
from .triplets import Triplet

CPU_BATCH_TOKENS = 1_024
ACCELERATOR_BATCH_TOKENS = 8_192


def batch_tokens_for(device: torch.device) -> int:
    """Choose a token budget: CPUs are fastest with batches that fit their caches."""
    return CPU_BATCH_TOKENS if device.type == "cpu" else ACCELERATOR_BATCH_TOKENS


@torch.no_grad()
def score_batch(model: Any, batch: Batch) -> Sequence[np.ndarray]:
    """Run one batch through a PyTorch model."""
    inputs = {
        name: torch.from_numpy(array).to(model.device) for name, array in batch.inputs.items()
    }
    return [output.cpu().numpy() for output in model.probabilities(**inputs)]


class AspectSentimentPipeline(Pipeline):
    """A string gives a list of triplets; a list gives one such list per item.

    The pipeline batches by itself, by length and up to `batch_tokens`, so `batch_size` is unused.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Take the stock pipeline's arguments."""
        super().__init__(*args, **kwargs)
        assert self.tokenizer is not None
        self.segmenter = Segmenter(self.tokenizer.backend_tokenizer, self.model.config.to_dict())

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Extract triplets from one text or many."""
        options = {**self._preprocess_params, **self._sanitize_parameters(**kwargs)[0]}

        def stream(values: Iterable[object]) -> Iterator[list[Triplet]]:
            for texts in group_texts(values):
                # Lazy from end to end, so only one batch's scores are in memory.
                scored = map(self.forward, self.preprocess(texts, **options))
                yield from self.postprocess(scored, texts=texts)

        return one_or_many(inputs, stream)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        return {name: kwargs[name] for name in ("batch_tokens", "style") if name in kwargs}, {}, {}

    def preprocess(self, input_: Any, **options: Any) -> Any:
        """Segment and tokenize a group of texts into batches."""
        max_tokens = options.get("batch_tokens") or batch_tokens_for(self.device)
        return make_batches(
            input_, self.segmenter, max_tokens=max_tokens, style=options.get("style")
        )

    def forward(self, model_inputs: Batch, **options: Any) -> ScoredBatch:
        """Score a batch. The stock method would walk its windows looking for tensors to move."""
        return self._forward(model_inputs)

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        return input_tensors, score_batch(self.model, input_tensors)

    def postprocess(self, model_outputs: Any, **options: Any) -> list[list[Triplet]]:
        """Decode the scored batches of a group of texts."""
        decode = decoder_for(
            {**vars(self.model.config), "model_type": self.model.config.model_type}
        )
        return collect_results(options["texts"], model_outputs, decode)
