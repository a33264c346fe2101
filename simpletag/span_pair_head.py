"""A head that scores whole spans on the attention grid, then pairs up the likeliest ones."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention_grid import AttentionGrid
from .configuration import SimpleTagConfig
from .encoding import select_rows
from .tagging_head import PAIR_TAGS, WORD_TAGS, MultiHeadSelection, span_masks

_IMPOSSIBLE = -1e4
_SELECTION_HEADS = 4
# Few spans are aspects or opinions; starting there spares the first steps from learning it.
_SPAN_PRIOR = -4.0


class Candidates(NamedTuple):
    """The likeliest spans of one kind."""

    spans: Tensor  # (batch, candidates, 2)
    log_probabilities: Tensor  # (batch, candidates)
    is_real: Tensor  # (batch, candidates)
    pooling: Tensor  # (batch, candidates, words): averages over each span's words
    vectors: Tensor  # (batch, candidates, span_size)


class SpanProposer(nn.Module):
    """Picks and embeds the best spans of one kind."""

    def __init__(self, config: SimpleTagConfig) -> None:
        """A span's vector comes from its first word, its last word, its mean and its width."""
        super().__init__()
        self.size, self.max_words = config.span_size, config.max_span_words
        self.projection = nn.Linear(config.encoder_config.hidden_size, 3 * self.size)
        self.widths = nn.Embedding(self.max_words, self.size)

    def forward(
        self, states: Tensor, logits: Tensor, word_counts: Tensor, boost: Tensor | None
    ) -> Candidates:
        """Choose from `(batch, words, widths)` logits. `boost` lifts gold spans into the choice."""
        words = states.shape[1]
        logits = logits.flatten(1)
        ranking = logits if boost is None else logits + 100 * boost.flatten(1)
        # Each window gets a number of candidates from its own length, whatever its batch.
        allowed = (word_counts // 5 + 3).clamp(max=self.max_words)
        chosen = ranking.topk(allowed.max()).indices  # type: ignore[arg-type]
        chosen_logits = logits.gather(1, chosen)
        ranks = torch.arange(chosen.shape[1], device=chosen.device)
        is_real = (ranks < allowed[:, None]) & (chosen_logits > _IMPOSSIBLE / 2)

        first, width = chosen // self.max_words, chosen % self.max_words
        last = (first + width) * is_real
        spans = torch.stack([first, last], dim=-1)
        pooling = span_masks(spans, words).to(states.dtype) / (width[..., None] + 1)
        starts, ends, insides = self.projection(states).split(self.size, dim=-1)
        vectors = select_rows(starts, first) + select_rows(ends, last) + pooling @ insides
        return Candidates(
            spans,
            -functional.softplus(-chosen_logits),
            is_real,
            pooling,
            vectors + self.widths(width),
        )


class SpanPairHead(nn.Module):
    """Classifies each candidate aspect and opinion pair as unrelated or one of three sentiments.

    Aspect candidate 0 is the implicit aspect.
    """

    def __init__(self, config: SimpleTagConfig) -> None:
        """Size the layers from the config."""
        super().__init__()
        hidden, size = config.encoder_config.hidden_size, config.span_size
        self.max_words = config.max_span_words
        self.grid = AttentionGrid(config)
        channels = self.grid.channels
        self.word_tagger = nn.Linear(hidden, WORD_TAGS)
        self.selection = MultiHeadSelection(config, _SELECTION_HEADS, config.selection_size)
        self.selection_to_grid = nn.Linear(_SELECTION_HEADS, channels)
        self.words_to_grid = nn.Linear(hidden, 2 * channels)
        self.grid_norm = nn.LayerNorm(channels)
        self.span_scorer = nn.Linear(channels, 2)
        self.boundary_scorer = nn.Linear(hidden, 4)
        self.aspects, self.opinions = SpanProposer(config), SpanProposer(config)
        self.implicit_aspect = nn.Embedding(1, size)
        self.region = nn.Linear(2 * channels, size)
        self.pair_norm = nn.LayerNorm(size)
        self.pair = nn.Linear(size, size)
        self.rival_aspects, self.rival_opinions = nn.Linear(size, size), nn.Linear(size, size)
        self.classifier = nn.Linear(size, PAIR_TAGS - 1)
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self,
        states: Tensor,
        attentions: Sequence[Tensor],
        word_starts: Tensor,
        gold: tuple[Tensor, Tensor] | None = None,
    ) -> dict[str, Tensor]:
        """Return the candidates and their pair logits, and a summed loss when `gold` is given."""
        rows, columns = self.words_to_grid(states).chunk(2, dim=-1)
        from_states = self.selection_to_grid(self.selection(states))
        grid = self.grid(attentions, word_starts, from_states + rows[:, :, None] + columns[:, None])
        grid = self.grid_norm(grid)

        word_counts = (word_starts >= 0).long().sum(1)
        span_logits = self._span_logits(states, grid, word_counts)
        span_targets = self._span_targets(*gold, states.shape[1]) if gold else None
        boosts = span_targets.unbind(-1) if span_targets is not None else (None, None)
        explicit = self.aspects(states, span_logits[..., 0], word_counts, boosts[0])
        aspects = self._with_implicit(explicit)
        opinions = self.opinions(states, span_logits[..., 1], word_counts, boosts[1])

        is_pair = aspects.is_real[:, :, None] & opinions.is_real[:, None]
        outputs = {
            "word_logits": self.word_tagger(states),
            "pair_logits": self._pair_logits(grid, aspects, opinions, is_pair),
            "aspect_spans": aspects.spans,
            "opinion_spans": opinions.spans,
            "grid": grid,
        }
        if gold and span_targets is not None:
            targets = _pair_targets(*gold, aspects.spans, opinions.spans)
            pair_loss = -(targets * outputs["pair_logits"].log_softmax(-1))[is_pair].sum()
            outputs["loss"] = pair_loss + functional.binary_cross_entropy_with_logits(
                span_logits, span_targets, reduction="sum"
            )
        return outputs

    def _span_logits(self, states: Tensor, grid: Tensor, word_counts: Tensor) -> Tensor:
        """Score spans as `(batch, first word, width, aspect or opinion)`."""
        batch, words, _ = states.shape
        boundaries = self.boundary_scorer(states)
        logits = self.span_scorer(grid) + boundaries[:, :, None, :2] + boundaries[:, None, :, 2:]
        first = torch.arange(words, device=states.device)[:, None]
        last = first + torch.arange(self.max_words, device=states.device)
        cells = first * words + last * (last < words)
        band = select_rows(logits.flatten(1, 2), cells.flatten().expand(batch, -1))
        # Repeated by hand, because ONNX Runtime is slow to broadcast over a short last axis.
        ends = torch.stack([last, last], dim=-1)
        priors = _SPAN_PRIOR + _IMPOSSIBLE * (ends >= word_counts[:, None, None, None]).float()
        return band.reshape(batch, words, self.max_words, 2).float() + priors

    def _span_targets(self, triplets: Tensor, weights: Tensor, words: int) -> Tensor:
        first, last = triplets[..., [0, 2]], triplets[..., [1, 3]]
        cells = (first * self.max_words + last - first).clamp(min=0)
        targets = weights.new_zeros(len(triplets), words * self.max_words, 2)
        targets.scatter_add_(1, cells, weights[..., None] * (first >= 0))
        return targets.clamp(max=1).reshape(-1, words, self.max_words, 2)

    def _with_implicit(self, explicit: Candidates) -> Candidates:
        zeros = Candidates(*(torch.zeros_like(field[:, :1]) for field in explicit))
        implicit = zeros._replace(
            spans=zeros.spans - 1,
            is_real=~zeros.is_real,
            vectors=zeros.vectors + self.implicit_aspect.weight,
        )
        return Candidates(
            *(torch.cat(pair, dim=1) for pair in zip(implicit, explicit, strict=True))
        )

    def _pair_logits(
        self, grid: Tensor, aspects: Candidates, opinions: Candidates, is_pair: Tensor
    ) -> Tensor:
        regions = [
            _pool(grid, aspects.pooling, opinions.pooling),
            _pool(grid, opinions.pooling, aspects.pooling).transpose(1, 2),
        ]
        aspect, opinion = aspects.vectors[:, :, None], opinions.vectors[:, None]
        pairs = aspect + opinion + aspect * opinion + self.region(torch.cat(regions, dim=-1))
        pairs = functional.gelu(self.pair_norm(pairs))

        # A pair is judged beside the other likely pairs that share its aspect or its opinion.
        prior = aspects.log_probabilities[:, :, None] + opinions.log_probabilities[:, None]
        likely = pairs * (prior.detach().exp() * is_pair)[..., None]
        pairs = (
            self.pair(pairs)
            + self.rival_aspects(likely.amax(1).relu())[:, None]
            + self.rival_opinions(likely.amax(2).relu())[:, :, None]
        )
        sentiments = (
            self.classifier(self.dropout(functional.gelu(pairs))).float() + prior[..., None]
        )
        sentiments = sentiments.masked_fill(~is_pair[..., None], _IMPOSSIBLE)
        return torch.cat([torch.zeros_like(sentiments[..., :1]), sentiments], dim=-1)


def _pool(grid: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Average the grid over each rectangle: `(batch, row spans, column spans, channels)`."""
    batch, words, _, channels = grid.shape
    pooled_rows = (rows @ grid.flatten(2)).reshape(batch, -1, words, channels)
    return columns[:, None] @ pooled_rows


def _pair_targets(triplets: Tensor, weights: Tensor, aspects: Tensor, opinions: Tensor) -> Tensor:
    """Spread each label's weight onto its candidate pair; the rest goes to "unrelated"."""
    same_aspect = (aspects[:, :, None] == triplets[:, None, :, :2]).all(-1)
    same_opinion = (opinions[:, :, None] == triplets[:, None, :, 2:4]).all(-1)
    by_sentiment = functional.one_hot(triplets[..., 4] + 1, PAIR_TAGS)[..., 1:] * weights[..., None]
    matches = same_aspect[:, :, None] & same_opinion[:, None]
    sentiments = (matches[..., None] * by_sentiment[:, None, None]).sum(3)
    total = sentiments.sum(-1, keepdim=True)
    return torch.cat([(1 - total).clamp(min=0), sentiments / total.clamp(min=1)], dim=-1)
