"""C-ATT's layers: attention that is damped between constituents (equations 2-9)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration import CATTConfig

_MASKED = -1e4


class AdjacentAttention(nn.Module):
    """The probability that each token and the next share a constituent (equations 3-6)."""

    def __init__(self, hidden: int) -> None:
        """Use one query and one key of the model's full width."""
        super().__init__()
        self.query, self.key = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)

    def forward(self, states: Tensor, is_token: Tensor) -> Tensor:
        """Return `(batch, tokens)` in float32: 0 where there is no next token."""
        queries, keys = self.query(states).float(), self.key(states).float()
        scale = states.shape[-1] ** -0.5
        is_link = is_token[:, :-1] & is_token[:, 1:]
        rightward = ((queries[:, :-1] * keys[:, 1:]).sum(-1) * scale).masked_fill(~is_link, _MASKED)
        leftward = ((queries[:, 1:] * keys[:, :-1]).sum(-1) * scale).masked_fill(~is_link, _MASKED)
        neighbours = [
            functional.pad(leftward, (1, 0), value=_MASKED),
            functional.pad(rightward, (0, 1), value=_MASKED),
        ]
        log_choice = torch.stack(neighbours, dim=-1).log_softmax(-1)
        links = ((log_choice[:, :-1, 1] + log_choice[:, 1:, 0]) / 2).exp()
        return functional.pad(links * is_link, (0, 1))


def constituent_matrix(links: Tensor) -> Tensor:
    """C[i, j], the product of the links between tokens i and j (equations 8 and 9)."""
    logs = links.clamp(min=1e-9).log()
    before = logs.cumsum(1) - logs
    return (-(before[:, :, None] - before[:, None, :]).abs()).exp()


class ConstituentLayer(nn.Module):
    """A pre-norm transformer layer whose attention is multiplied by C."""

    def __init__(self, config: CATTConfig) -> None:
        """Match the encoder's width."""
        super().__init__()
        hidden = config.encoder_config.hidden_size
        self.heads = config.constituent_heads
        self.attention_norm = nn.LayerNorm(hidden)
        self.adjacent = AdjacentAttention(hidden)
        self.query_key_value = nn.Linear(hidden, 3 * hidden)
        self.output = nn.Linear(hidden, hidden)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(hidden),
            nn.Linear(hidden, config.feed_forward_size),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(config.feed_forward_size, hidden),
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self, states: Tensor, is_token: Tensor, links: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the new states, the links grown by this layer (equation 7), and its C."""
        batch, tokens, hidden = states.shape
        normed = self.attention_norm(states)
        links = links + (1 - links) * self.adjacent(normed, is_token)
        constituents = constituent_matrix(links)

        projected = self.query_key_value(normed).reshape(batch, tokens, 3, self.heads, -1)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).unbind(0)
        scores = queries @ keys.transpose(2, 3) * (hidden // self.heads) ** -0.5
        attention = scores.masked_fill(~is_token[:, None, None], _MASKED).softmax(-1)
        attention = self.dropout(attention * constituents[:, None]).to(values.dtype)
        attended = (attention @ values).transpose(1, 2).reshape(batch, tokens, hidden)

        states = states + self.dropout(self.output(attended))
        return states + self.dropout(self.feed_forward(states)), links, constituents
