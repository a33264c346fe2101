"""SimpleTag and C-ATT as `PreTrainedModel`s. Importing this registers them and their pipeline."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import (
    AutoModel,
    AutoModelForTokenClassification,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.pipelines import PIPELINE_REGISTRY
from transformers.utils import ModelOutput

from .batching import IGNORED_LABEL, pad_features
from .configuration import CATTConfig, SimpleTagConfig
from .constituent_attention import ConstituentLayer
from .decoding import UNIFIED_TAGS
from .encoding import encode_with_attention, select_rows
from .pipeline import AspectSentimentPipeline
from .segmentation import Segmenter
from .span_pair_head import SpanPairHead
from .tagging_head import TaggingHead, summed_cross_entropy
from .targets import TrainingSet, encode_examples
from .triplets import Example

PIPELINE_TASK = "aspect-sentiment"


class AspectSentimentModel(PreTrainedModel):
    """Any encoder under a head. Holds what both models share."""

    supports_gradient_checkpointing = True
    config_class: Any
    auto_classes: ClassVar[tuple[Any, ...]]

    def __init__(self, config: Any, **encoder_options: Any) -> None:
        """Build the encoder with random weights."""
        super().__init__(config)
        # Saving records only one Auto class by itself.
        config.auto_map = {
            "AutoConfig": f"configuration.{type(config).__name__}",
            **{auto.__name__: f"modeling.{type(self).__name__}" for auto in self.auto_classes},
        }
        config.custom_pipelines = {
            PIPELINE_TASK: {"impl": "pipeline.AspectSentimentPipeline", "pt": ["AutoModel"]}
        }
        self.encoder = AutoModel.from_config(
            config.encoder_config, dtype=torch.get_default_dtype(), **encoder_options
        )
        # A pooler gets no gradient, which would stop distributed training.
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None
        self.dropout = nn.Dropout(config.dropout)

    @classmethod
    def from_encoder(cls, name: str | os.PathLike[str], **settings: Any) -> Self:
        """Put a new head on a pre-trained encoder. `settings` are fields of the model's config."""
        encoder = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        base_model = None if os.path.exists(name) else str(name)
        return cls.around(encoder, **{"base_model": base_model, **settings})

    @classmethod
    def around(cls, encoder: PreTrainedModel, **settings: Any) -> Self:
        """Put a new head on a copy of an encoder that is already loaded."""
        model = cls(cls.config_class(encoder_config=deepcopy(encoder.config), **settings))
        model.config.encoder_config.name_or_path = ""
        weights = encoder.state_dict()
        model.encoder.load_state_dict({key: weights[key] for key in model.encoder.state_dict()})
        return model.eval()

    def get_input_embeddings(self) -> nn.Module:
        """Return the encoder's token embeddings."""
        return self.encoder.get_input_embeddings()

    def probabilities(
        self, input_ids: Tensor, attention_mask: Tensor, word_starts: Tensor
    ) -> tuple[Tensor, ...]:
        """Return what this model's decoder reads. Every engine runs exactly this."""
        raise NotImplementedError

    def encode_examples(
        self, examples: Iterable[Example], tokenizer: PreTrainedTokenizerBase
    ) -> TrainingSet:
        """Turn `{"text": ..., "triplets": [...]}` examples into features for any `Trainer`."""
        config = self.config.to_dict()
        return encode_examples(examples, Segmenter(tokenizer.backend_tokenizer, config), config)

    @staticmethod
    def collate(features: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """The data collator for the features of `encode_examples`."""
        return {name: torch.from_numpy(array) for name, array in pad_features(features).items()}


def _per_word(loss: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
    """Average over labelled words: `Trainer` counts them across accumulation and processes."""
    if num_items_in_batch is None:
        num_items_in_batch = (labels != IGNORED_LABEL).sum().clamp(min=1)
    return loss / num_items_in_batch


@dataclass
class SimpleTagOutput(ModelOutput):
    """What `SimpleTagForTripletExtraction` returns.

    Attributes:
        word_logits: `(batch, words, 3)`: outside, aspect, opinion.
        pair_logits: Unrelated, positive, neutral, negative: `(batch, words, words, 4)` from the
            "tags" head, and `(batch, aspects, opinions, 4)` from the "span_pairs" head.
        aspect_spans: The latter's candidates, `(batch, aspects, 2)`: first and last word.
        opinion_spans: `(batch, opinions, 2)`.
        grid: The refined attention features, `(batch, words, words, channels)`, on request.
    """

    loss: Tensor | None = None
    word_logits: Tensor | None = None
    pair_logits: Tensor | None = None
    aspect_spans: Tensor | None = None
    opinion_spans: Tensor | None = None
    grid: Tensor | None = None


class SimpleTagForTripletExtraction(AspectSentimentModel):
    """Finds (aspect, opinion, sentiment) triplets from an encoder's states and attention."""

    config_class = SimpleTagConfig
    auto_classes = (AutoModel,)

    def __init__(self, config: SimpleTagConfig) -> None:
        """Build the model with random weights; see `from_encoder` and `from_pretrained`."""
        # Fused attention kernels don't return their probabilities.
        super().__init__(config, attn_implementation="eager")
        self.head = TaggingHead(config) if config.head == "tags" else SpanPairHead(config)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        word_starts: Tensor | None = None,
        labels: Tensor | None = None,
        triplet_labels: Tensor | None = None,
        triplet_weights: Tensor | None = None,
        output_grid: bool = False,
        **kwargs: Any,
    ) -> SimpleTagOutput:
        """Score words and their pairs.

        Args:
            input_ids: `(batch, tokens)`, padded on the right.
            attention_mask: `(batch, tokens)`.
            word_starts: `(batch, words)`: each word's first token, padded with -1. By default
                every token is a word.
            labels: `(batch, words)` word tags, padded with -100.
            triplet_labels: `(batch, triplets, 5)`: the aspect's first and last word, the
                opinion's, and the sentiment. -1 marks padding and implicit aspects.
            triplet_weights: `(batch, triplets)`: how sure each label is, for distillation.
            output_grid: Also return the refined attention features.
            **kwargs: `num_items_in_batch`, from `Trainer`.
        """
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        if word_starts is None:
            word_starts = attention_mask.cumsum(1) * attention_mask - 1
        gold = None
        if labels is not None:
            if triplet_labels is None:
                raise ValueError("labels need triplet_labels: build both with encode_examples().")
            is_label = (triplet_labels[..., 4] >= 0).float()
            gold = triplet_labels, is_label if triplet_weights is None else triplet_weights.float()

        tokens, attentions = encode_with_attention(self.encoder, input_ids, attention_mask)
        states = self.dropout(select_rows(tokens, word_starts))
        outputs = self.head(states, attentions, word_starts, gold)
        if labels is not None:
            loss = outputs["loss"] + summed_cross_entropy(outputs["word_logits"], labels)
            outputs["loss"] = _per_word(loss, labels, kwargs.get("num_items_in_batch"))
        if not output_grid:
            outputs.pop("grid", None)
        return SimpleTagOutput(**outputs)

    def probabilities(
        self, input_ids: Tensor, attention_mask: Tensor, word_starts: Tensor
    ) -> tuple[Tensor, ...]:
        """Return what `decode_tag_grid` or `decode_span_pairs` reads."""
        outputs = self(input_ids, attention_mask, word_starts)
        pairs = outputs.pair_logits.float().softmax(-1)
        if self.config.head == "tags":
            return outputs.word_logits.float().softmax(-1), pairs
        return pairs, outputs.aspect_spans, outputs.opinion_spans


@dataclass
class CATTOutput(TokenClassifierOutput):
    """The stock output, plus each layer's C, `(batch, tokens, tokens)`, on request."""

    constituents: tuple[Tensor, ...] | None = None


class CATTForTokenClassification(AspectSentimentModel):
    """Tags aspects and their sentiment with constituent-aware attention."""

    config_class = CATTConfig
    auto_classes = (AutoModel, AutoModelForTokenClassification)

    def __init__(self, config: CATTConfig) -> None:
        """Build the model with random weights; see `from_encoder` and `from_pretrained`."""
        super().__init__(config, attn_implementation="eager")
        hidden = config.encoder_config.hidden_size
        self.layers = nn.ModuleList(
            ConstituentLayer(config) for _ in range(config.constituent_layers)
        )
        self.norm = nn.LayerNorm(hidden) if self.layers else nn.Identity()
        self.classifier = nn.Linear(hidden, len(UNIFIED_TAGS))
        self.post_init()

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        output_constituents: bool = False,
        **kwargs: Any,
    ) -> CATTOutput | tuple[Any, ...]:
        """Give each token one of 13 tags. `labels` is `(batch, tokens)`, with -100 to ignore.

        Other arguments, such as `inputs_embeds` and `output_hidden_states`, go to the encoder.
        """
        num_items_in_batch = kwargs.pop("num_items_in_batch", None)
        as_tuple = kwargs.pop("return_dict", None) is False
        if token_type_ids is not None:
            kwargs["token_type_ids"] = token_type_ids
        encoded = self.encoder(input_ids=input_ids, attention_mask=attention_mask, **kwargs)
        states = encoded.last_hidden_state
        links = torch.zeros_like(states[..., 0], dtype=torch.float32)
        is_token = links == 0 if attention_mask is None else attention_mask > 0
        constituents = []
        for layer in self.layers:
            states, links, matrix = layer(states, is_token, links)
            constituents.append(matrix)
        logits = self.classifier(self.dropout(self.norm(states)))

        loss: Any = None
        if labels is not None:
            loss = _per_word(summed_cross_entropy(logits, labels), labels, num_items_in_batch)
        outputs = CATTOutput(
            loss=loss,
            logits=logits,
            hidden_states=encoded.hidden_states,
            attentions=encoded.attentions,
            constituents=tuple(constituents) if output_constituents else None,
        )
        return outputs.to_tuple() if as_tuple else outputs

    def probabilities(
        self, input_ids: Tensor, attention_mask: Tensor, word_starts: Tensor
    ) -> tuple[Tensor, ...]:
        """Return what `decode_unified_tags` reads."""
        logits = self(input_ids, attention_mask).logits
        return (select_rows(logits, word_starts).float().softmax(-1),)


ARCHITECTURES: dict[str, type[AspectSentimentModel]] = {
    "simpletag": SimpleTagForTripletExtraction,
    "catt": CATTForTokenClassification,
}

for _model in ARCHITECTURES.values():
    _model.register_for_auto_class("AutoModel")
    for _auto in _model.auto_classes:
        _auto.register(_model.config_class, _model, exist_ok=True)
if PIPELINE_TASK not in PIPELINE_REGISTRY.get_supported_tasks():
    PIPELINE_REGISTRY.register_pipeline(PIPELINE_TASK, AspectSentimentPipeline, pt_model=AutoModel)
