"""Model cards, written from what a run really did and from the model's own outputs."""

import json
import re
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from .. import __version__
from ..inference.extractor import Extractor
from ..samples import SAMPLE_SENTENCES
from ..triplets import Triplet

FACTS_FILE = "training.json"
_MODEL_ID = re.compile(r'^model_id = ".*"$', re.MULTILINE)


class Score(NamedTuple):
    """One measured figure, as a fraction of 1."""

    dataset: str
    split: str
    metric: str
    value: float


@dataclass
class Facts:
    """What is known of a model's training. It is saved beside the weights."""

    data: list[str] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    precision: str | None = None
    dev_curve: list[float] = field(default_factory=list)
    dev_f1_before: float | None = None
    limits: list[str] = field(default_factory=list)
    libraries: dict[str, str] = field(
        default_factory=lambda: {
            "simpletag": __version__,
            **{name: version(name) for name in ("torch", "transformers")},
        }
    )


def read_facts(folder: Path) -> Facts:
    """Read a model's facts. One that was trained by other code has none."""
    if not (folder / FACTS_FILE).is_file():
        return Facts(libraries={})
    fields = json.loads((folder / FACTS_FILE).read_bytes())
    return Facts(**{**fields, "scores": [Score(*score) for score in fields["scores"]]})


def write_card(folder: Path, name: str, facts: Facts) -> None:
    """Write the facts and the card into a saved model's folder."""
    extractor = Extractor(folder, backend="torch", device="cpu")
    config = extractor.config
    examples = list(zip(SAMPLE_SENTENCES, extractor(SAMPLE_SENTENCES), strict=True))
    metadata = ModelCardData(
        model_name=name,
        base_model=config["base_model"],
        library_name="transformers",
        pipeline_tag="token-classification",
        license="other",
        tags=["aspect-based-sentiment-analysis", config["model_type"], "custom_code"],
        eval_results=[_eval_result(score) for score in facts.scores] or None,
        widget=[{"text": text, "output": {"text": describe(found)}} for text, found in examples],
    )
    card = ModelCard.from_template(
        metadata,
        str(Path(__file__).with_name("model_card.md")),
        name=name,
        model_id=json.dumps(name),
        config=config,
        facts=facts,
        examples=[(text, describe(found)) for text, found in examples],
        has_code=(folder / "modeling.py").exists(),
    )
    card.save(folder / "README.md")
    (folder / FACTS_FILE).write_text(json.dumps(asdict(facts), indent=2) + "\n", "utf-8")


def renamed(card: str, name: str) -> str:
    """Point a card's usage snippet at the model's new name."""
    return _MODEL_ID.sub(lambda _: f"model_id = {json.dumps(name)}", card)


def describe(triplets: list[Triplet]) -> str:
    """Put triplets on one line. The Hub's static widgets can't hold spans."""
    parts = ([t["aspect"] or "no named aspect", t["opinion"], t["sentiment"]] for t in triplets)
    return ", ".join(f"({', '.join(filter(None, part))})" for part in parts) or "nothing found"


def _eval_result(score: Score) -> EvalResult:
    return EvalResult(
        task_type="token-classification",
        task_name="Aspect-based sentiment analysis",
        dataset_type=score.dataset,
        dataset_name=score.dataset,
        dataset_split=score.split,
        metric_type="f1" if "F1" in score.metric else score.metric.lower(),
        metric_name=score.metric,
        metric_value=round(100 * score.value, 2),
    )
