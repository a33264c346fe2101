"""Reading word states and attention maps out of any Hugging Face encoder."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class _AttentionBeforeDropout(TorchFunctionMode):
    """Records attention probabilities on their way into dropout.

    In training, encoders return them after dropout, and DeBERTa and XLNet offer no hook before
    it. They are the only four-dimensional tensors that an encoder drops out.
    """

    def __init__(self) -> None:
        super().__init__()
        self.maps: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is nn.functional.dropout and args[0].dim() == 4:
            self.maps.append(args[0])
        return func(*args, **(kwargs or {}))


def encode_with_attention(
    encoder: nn.Module, input_ids: Tensor, attention_mask: Tensor
) -> tuple[Tensor, Sequence[Tensor]]:
    """Return token states and each layer's attention, `(batch, heads, tokens, tokens)`."""
    inputs = {"input_ids": input_ids, "attention_mask": attention_mask, "output_attentions": True}
    if not encoder.training:
        outputs = encoder(**inputs)
        return outputs.last_hidden_state, outputs.attentions
    with _AttentionBeforeDropout() as recorded:
        outputs = encoder(**inputs)
    # An encoder that skips dropout at rate 0 records nothing, and returns clean maps itself.
    return outputs.last_hidden_state, recorded.maps or outputs.attentions


def select_rows(values: Tensor, positions: Tensor) -> Tensor:
    """Pick `(batch, picks)` positions from `(batch, length, width)`. Padding, -1, picks row 0."""
    batch, length, width = values.shape
    offsets = torch.arange(batch, device=values.device)[:, None] * length
    return nn.functional.embedding(positions.clamp(min=0) + offsets, values.reshape(-1, width))
