"""The SimpleTag paper's tagging layer and loss (equations 7-14)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .attention_grid import AttentionGrid
from .batching import IGNORED_LABEL
from .configuration import SimpleTagConfig
from .encoding import select_rows

WORD_TAGS = 3
PAIR_TAGS = 4


class MultiHeadSelection(nn.Module):
    """Scores every pair of words with one rotary query and key per class (equations 10-12)."""

    def __init__(self, config: SimpleTagConfig, classes: int, size: int) -> None:
        """Give each of the `classes` heads `size` dimensions."""
        super().__init__()
        self.classes, self.size, self.rotary = classes, size, config.rotary_positions
        self.query = nn.Linear(config.encoder_config.hidden_size, classes * size)
        self.key = nn.Linear(config.encoder_config.hidden_size, classes * size)

    def forward(self, states: Tensor) -> Tensor:
        """Map `(batch, words, hidden)` to `(batch, words, words, classes)`."""
        queries, keys = self._heads(self.query(states)), self._heads(self.key(states))
        return (queries @ keys.transpose(2, 3)).permute(0, 2, 3, 1) * self.size**-0.5

    def _heads(self, projected: Tensor) -> Tensor:
        batch, words, _ = projected.shape
        heads = projected.reshape(batch, words, self.classes, self.size).transpose(1, 2)
        if not self.rotary:
            return heads
        half = self.size // 2
        frequencies = 10_000 ** (-torch.arange(half, device=heads.device) / half)
        angles = torch.arange(words, device=heads.device)[:, None] * frequencies
        cos, sin = angles.cos().to(heads.dtype), angles.sin().to(heads.dtype)
        first, second = heads[..., :half], heads[..., half:]
        return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def span_masks(spans: Tensor, words: int) -> Tensor:
    """Turn `(..., 2)` inclusive spans into `(..., words)` masks. (-1, -1) covers nothing."""
    index = torch.arange(words, device=spans.device)
    return (index >= spans[..., :1]) & (index <= spans[..., 1:])


def summed_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Add up the loss of every position that has a label."""
    return nn.functional.cross_entropy(
        logits.flatten(0, -2).float(), labels.flatten(), reduction="sum"
    )


class TaggingHead(nn.Module):
    """Four branches, fused by adding their logits."""

    def __init__(self, config: SimpleTagConfig) -> None:
        """Build the branches that the config turns on."""
        super().__init__()
        self.grid = AttentionGrid(config) if config.uses_attention else None
        self.branches = nn.ModuleDict()
        if config.tokens_to_words:
            hidden = config.encoder_config.hidden_size
            self.branches["tokens_to_words"] = nn.Linear(hidden, WORD_TAGS)
        if config.tokens_to_pairs:
            selection = MultiHeadSelection(config, PAIR_TAGS, config.selection_size)
            self.branches["tokens_to_pairs"] = selection
        if self.grid and config.attention_to_pairs:
            self.branches["attention_to_pairs"] = nn.Linear(self.grid.channels, PAIR_TAGS)
        if self.grid and config.attention_to_words:
            self.branches["attention_to_words"] = nn.Linear(self.grid.channels, WORD_TAGS)

    def forward(
        self,
        states: Tensor,
        attentions: Sequence[Tensor],
        word_starts: Tensor,
        gold: tuple[Tensor, Tensor] | None = None,
    ) -> dict[str, Tensor]:
        """Return word and pair logits, and the pairs' summed loss when `gold` is given."""
        sources = {"tokens_to_words": states, "tokens_to_pairs": states}
        outputs = {}
        if self.grid:
            outputs["grid"] = sources["attention_to_pairs"] = grid = self.grid(
                attentions, word_starts
            )
            batch, words = word_starts.shape
            diagonal = torch.arange(words, device=grid.device) * (words + 1)
            sources["attention_to_words"] = select_rows(
                grid.flatten(1, 2), diagonal.expand(batch, -1)
            )
        for name, branch in self.branches.items():
            fused = "word_logits" if name.endswith("words") else "pair_logits"
            logits = branch(sources[name])
            outputs[fused] = outputs[fused] + logits if fused in outputs else logits
        if gold:
            tags = pair_tags(gold[0], word_starts >= 0)
            outputs["loss"] = summed_cross_entropy(outputs["pair_logits"], tags)
        return outputs


def pair_tags(triplets: Tensor, is_word: Tensor) -> Tensor:
    """Tag both triangles of the grid with the sentiment of each aspect and opinion word pair."""
    words = is_word.shape[1]
    aspects, opinions = span_masks(triplets[..., :2], words), span_masks(triplets[..., 2:4], words)
    related = aspects[..., :, None] & opinions[..., None, :]
    tags = (related * (triplets[..., 4, None, None] + 1)).amax(1)
    tags = torch.maximum(tags, tags.transpose(1, 2))
    return tags.masked_fill(~(is_word[:, :, None] & is_word[:, None, :]), IGNORED_LABEL)
