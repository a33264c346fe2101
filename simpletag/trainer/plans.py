"""What a run trains on: a user's labels, or the pooled corpora of a recipe."""

import logging
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..data_scripts.corpora import ASTE_V2, DMASTE, SEMEVAL, SETS, Corpus, load_set
from ..data_scripts.pooling import KnownTexts, normalised, pool, texts_of
from ..errors import SimpleTagError
from ..inference.model_files import model_folder, read_config
from ..triplets import Example
from . import recipes
from .distillation import Distillation
from .recipes import Settings
from .scoring import main_level

logger = logging.getLogger(__name__)

DEV_SHARE = 0.15
MAX_DEV_REVIEWS = 1_000
MIN_LABELLED_REVIEWS = 4


@dataclass(frozen=True)
class Plan:
    """A run's settings and examples.

    Attributes:
        data: Where the examples come from and under which terms, for the card.
        start: A saved model to continue from, in place of the settings' encoder.
        must_improve: Whether that model is saved instead when it scores higher on dev.
    """

    settings: Settings
    train: Sequence[Example]
    dev: Mapping[str, Sequence[Example]]
    data: Sequence[str]
    start: Path | None = None
    must_improve: bool = True


def credit(corpus: Corpus, sets: Iterable[str] = ()) -> str:
    """Say who labelled a corpus, and its terms."""
    title = ", ".join((corpus.title, *sets))
    return f"{title} ({corpus.credit}). Terms: {corpus.terms}."


def split_off_dev(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Split by review, so that copies stay on one side. Both sides get reviews with labels."""
    has_labels: dict[str, bool] = {}
    for example in examples:
        key = normalised(example["text"])
        has_labels[key] = has_labels.get(key, False) or bool(example["triplets"])
    if (labelled := sum(has_labels.values())) < MIN_LABELLED_REVIEWS:
        raise SimpleTagError(
            f"Only {labelled} different review(s) have a label. Training needs "
            f"{MIN_LABELLED_REVIEWS} or more, and a few hundred to help."
        )
    chance, share = random.Random(seed), min(DEV_SHARE, MAX_DEV_REVIEWS / len(has_labels))
    held_out: set[str] = set()
    for wanted in (True, False):
        keys = sorted(key for key, value in has_labels.items() if value is wanted)
        held_out.update(chance.sample(keys, max(round(share * len(keys)), wanted)))
    train = [example for example in examples if normalised(example["text"]) not in held_out]
    return train, [example for example in examples if normalised(example["text"]) in held_out]


def labelled_plan(
    source: str,
    splits: Mapping[str, Sequence[Example]],
    *,
    recipe: str | None = None,
    model: str | None = None,
    encoder: str | None = None,
    architecture: str | None = None,
    seed: int = Settings.seed,
) -> Plan:
    """Plan a run on one source's splits: a recipe, a new encoder, or else fine-tuning."""
    if "train" not in splits:
        raise SimpleTagError(
            f"{source} has no train split. Choose with --split: {', '.join(splits)}."
        )
    train, dev = splits["train"], splits.get("validation")
    if dev is None:
        train, dev = split_off_dev(train, seed)
    elif source not in SETS:  # a corpus's own splits stay as published
        seen = {normalised(example["text"]) for example in dev}
        train = [example for example in train if normalised(example["text"]) not in seen]
        if repeats := len(splits["train"]) - len(train):
            logger.warning("Left out %s training text(s) that are also in the dev set.", repeats)
    logger.info("Training on %s texts, with %s for dev.", f"{len(train):,}", f"{len(dev):,}")

    start = None if recipe or encoder else model_folder(model)
    if recipe:
        settings = recipes.FOR_ANY_LABELS[recipe]
    else:
        if main_level([e["triplets"] for e in train], finds_opinions=True) != "triplet":
            architecture = architecture or "catt"
        architecture = architecture or (read_config(start)["model_type"] if start else "simpletag")
        settings = recipes.for_own_labels(architecture, train, is_warm=start is not None)
    settings = replace(settings, encoder=encoder or settings.encoder, seed=seed)
    name = Path(source).name if Path(source).exists() else source  # a path may be private
    data = f"{name}: {len(train):,} texts, under their owner's terms."
    if source in SETS:
        data = credit(SETS[source], [source])
    return Plan(settings, train, {name: dev}, [data], start)


def pooled_plan(recipe: str) -> Plan:
    """Plan a recipe that trains one model on several sets, without their dev and test texts."""
    settings = recipes.POOLED[recipe]
    if recipe == "simpletag-best":
        return teacher_plan(Distillation(with_semeval=True, seed=settings.seed))
    corpus = SEMEVAL if settings.architecture == "catt" else ASTE_V2
    scored = texts_of(corpus.folders, "validation", "test") + texts_of(SEMEVAL.folders, "test")
    held_out = KnownTexts(scored)
    if corpus is SEMEVAL:
        # The years share sentences and label them differently, so each style keeps its own copy.
        train = pool(("laptop14", "rest14"), held_out) + pool(("rest15", "rest16"), held_out)
        data = [credit(SEMEVAL)]
    else:
        negatives = [e for e in pool(("laptop14", "rest14"), held_out) if not e["triplets"]]
        train = pool(corpus.folders, held_out) + negatives[::2]
        data = [credit(ASTE_V2), credit(SEMEVAL)]
    return Plan(
        settings, train, {name: load_set(name, "validation") for name in corpus.folders}, data
    )


def teacher_plan(distillation: Distillation) -> Plan:
    """Plan the run on every labelled corpus."""
    corpora = (ASTE_V2, DMASTE) if distillation.with_semeval else (DMASTE,)
    examples, dev = distillation.teacher_examples(), distillation.dev_sets()
    return Plan(recipes.SIMPLETAG_BEST, examples, dev, [credit(corpus) for corpus in corpora])
