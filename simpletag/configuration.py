"""The two models' configs. Each nests its encoder's, so a saved folder is self-sufficient."""

from typing import Any

from transformers import AutoConfig, BertConfig, PreTrainedConfig

from .decoding import UNIFIED_TAGS
from .errors import SimpleTagError

FORMAT_VERSION = 1
MIN_WINDOW_TOKENS = 32


class AspectSentimentConfig(PreTrainedConfig):
    """What both models share.

    Args:
        encoder_config: The wrapped encoder's config.
        base_model: Where the encoder came from, for the model card.
        max_window_tokens: Longer sentences are read in overlapping windows of this size.
        styles: Names of span habits that the model was trained to tell apart.
        format_version: The version of the saved format.
    """

    sub_configs = {"encoder_config": AutoConfig}  # noqa: RUF012

    encoder_config: Any = None
    base_model: str | None = None
    max_window_tokens: int = 128
    styles: list[str] | None = None
    dropout: float = 0.1
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        """Build the nested config."""
        if self.format_version > FORMAT_VERSION:
            raise SimpleTagError(
                f"This model has format version {self.format_version}, and this code reads up to "
                f"{FORMAT_VERSION}. Upgrade simpletag-absa."
            )
        if self.max_window_tokens < MIN_WINDOW_TOKENS:
            raise SimpleTagError(f"max_window_tokens must be {MIN_WINDOW_TOKENS} or more.")
        if isinstance(self.encoder_config, dict):
            self.encoder_config = AutoConfig.for_model(**self.encoder_config)
        elif self.encoder_config is None:
            self.encoder_config = BertConfig()
        super().__post_init__(**kwargs)


class SimpleTagConfig(AspectSentimentConfig):
    """Settings of `SimpleTagForTripletExtraction`. The defaults are the paper's model.

    Args:
        head: "tags" is the paper's head. "span_pairs" scores whole spans and their pairs, so it
            also finds adjacent spans, overlapping spans and implicit aspects.
        attention_layers: The encoder layers, counted from 0, whose attention fills the grid.
            All of them by default.
        relative_position_size: Channels of relative position in the grid; 0 leaves them out.
        max_relative_distance: Words further apart than this share one position embedding.
        grid_channels: Project the grid to this width first. The paper keeps its full width.
        conv_blocks: The number of convolution blocks; 0 leaves them out.
        selection_size: The width of each head in multi-head selection.
        rotary_positions: Whether multi-head selection uses rotary position embeddings.
        tokens_to_words: The paper's branch 1, from token states to word tags.
        tokens_to_pairs: Branch 2, from token states to pair tags.
        attention_to_pairs: Branch 3, from the grid to pair tags.
        attention_to_words: Branch 4, from the grid's diagonal to word tags.
        linking: How the "tags" head links spans: by the paper's "vote" of their word pairs, or by
            the "mean" of those pairs' probabilities, which is more precise.
        span_size: The width of a span's and a pair's vector in the "span_pairs" head.
        max_span_words: Its longest span, and its most candidates of each kind in a window.
        threshold: The lowest probability that it reports, before calibration.
        calibration: The slope and intercept, in log odds, that turn a probability into a score.
            Training fits this and the threshold to dev data.
    """

    model_type = "simpletag"

    head: str = "tags"
    attention_layers: list[int] | None = None
    relative_position_size: int = 64
    max_relative_distance: int = 32
    grid_channels: int | None = None
    conv_blocks: int = 2
    selection_size: int = 64
    rotary_positions: bool = True
    tokens_to_words: bool = True
    tokens_to_pairs: bool = True
    attention_to_pairs: bool = True
    attention_to_words: bool = True
    linking: str = "vote"
    span_size: int = 128
    max_span_words: int = 24
    threshold: float = 0.4
    calibration: list[float] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        """Refuse a head that could not tag."""
        if self.head not in ("tags", "span_pairs"):
            raise SimpleTagError(f'head must be "tags" or "span_pairs", not {self.head!r}.')
        if self.linking not in ("vote", "mean"):
            raise SimpleTagError(f'linking must be "vote" or "mean", not {self.linking!r}.')
        if not (self.tokens_to_words or self.attention_to_words):
            raise SimpleTagError("Turn on tokens_to_words or attention_to_words.")
        if not (self.tokens_to_pairs or self.attention_to_pairs):
            raise SimpleTagError("Turn on tokens_to_pairs or attention_to_pairs.")
        super().__post_init__(**kwargs)

    @property
    def uses_attention(self) -> bool:
        """Whether any branch reads the attention grid."""
        return self.head == "span_pairs" or self.attention_to_pairs or self.attention_to_words


class CATTConfig(AspectSentimentConfig):
    """Settings of `CATTForTokenClassification`. The defaults are the paper's model.

    Args:
        constituent_layers: The number of C-ATT layers; 0 gives the BERT+Linear baseline.
        constituent_heads: Attention heads in each of them.
        feed_forward_size: The width of their feed-forward blocks.
    """

    model_type = "catt"

    constituent_layers: int = 4
    constituent_heads: int = 8
    feed_forward_size: int = 2048

    def __post_init__(self, **kwargs: Any) -> None:
        """Name the 13 unified tags."""
        self.id2label = dict(enumerate(UNIFIED_TAGS))
        self.label2id = {tag: index for index, tag in enumerate(UNIFIED_TAGS)}
        super().__post_init__(**kwargs)


for _config in (SimpleTagConfig, CATTConfig):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
    _config.register_for_auto_class()
