"""Find what reviewers like and dislike: (aspect, opinion, sentiment) triplets from raw text."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .configuration import CATTConfig, SimpleTagConfig
    from .errors import SimpleTagError
    from .inference.extractor import Extractor
    from .modeling import CATTForTokenClassification, SimpleTagForTripletExtraction
    from .pipeline import AspectSentimentPipeline
    from .reviews.summary import summarize
    from .trainer.metric import TripletMetric
    from .trainer.trainer import AspectSentimentTrainer

__version__ = "0.3.0"

DEFAULT_MODEL = str(Path(__file__).parent / "pretrained")

# Loaded on first use, because importing torch takes seconds.
_MODULES = {
    "AspectSentimentPipeline": "pipeline",
    "AspectSentimentTrainer": "trainer.trainer",
    "CATTConfig": "configuration",
    "CATTForTokenClassification": "modeling",
    "Extractor": "inference.extractor",
    "SimpleTagConfig": "configuration",
    "SimpleTagError": "errors",
    "SimpleTagForTripletExtraction": "modeling",
    "TripletMetric": "trainer.metric",
    "summarize": "reviews.summary",
}

__all__ = [
    "DEFAULT_MODEL",
    "AspectSentimentPipeline",
    "AspectSentimentTrainer",
    "CATTConfig",
    "CATTForTokenClassification",
    "Extractor",
    "SimpleTagConfig",
    "SimpleTagError",
    "SimpleTagForTripletExtraction",
    "TripletMetric",
    "summarize",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
