"""From a plan to a saved model with its card. A stopped run resumes; nothing is overwritten."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import PartialState

from ..errors import SimpleTagError
from ..files import atomic_path, check_new_folder, work_folder
from ..inference.loading import load_model, quiet_loading, save_model
from ..inference.model_files import content_key
from ..model_cards.cards import Facts, Score, read_facts, write_card
from .fitting import Hardware, build_trainer, fit, starting_model
from .plans import Plan
from .scoring import exact_scores, main_level
from .trainer import AspectSentimentTrainer

logger = logging.getLogger(__name__)


def train(plan: Plan, output: Path, hardware: Hardware | None = None) -> Facts:
    """Train, and save the best model by dev F1. The starting model competes too."""
    check_new_folder(output)
    checkpoints = work_folder(output) / _key(plan, hardware)

    def trainer_for(model: Any, tokenizer: Any) -> AspectSentimentTrainer:
        return build_trainer(
            model, tokenizer, plan.settings, plan.train, plan.dev, checkpoints, hardware
        )

    with quiet_loading():
        trainer = trainer_for(*starting_model(plan.settings, plan.start))
        _report_unrepresented(trainer, plan)
        start = before = None
        if plan.start and plan.must_improve:
            model, tokenizer = load_model(plan.start)
            start = AspectSentimentTrainer(
                model, trainer.args, processing_class=tokenizer, eval_dataset=plan.dev
            )
            before = _mean_f1(_dev_scores(start, plan))
            logger.info("Dev F1 before: %.1f", 100 * before)
        fit(trainer)
        curve = [round(log["eval_f1"], 4) for log in trainer.state.log_history if "eval_f1" in log]
        scores = _dev_scores(trainer, plan)
        logger.info("Dev F1 after: %.1f", 100 * _mean_f1(scores))
        improved = before is None or _mean_f1(scores) > before
        if start and not improved:
            logger.warning("Training did not help, so the starting model is saved unchanged.")
            trainer, scores = start, _dev_scores(start, plan)

    # The config names the encoder; here it could be a private path.
    settings = asdict(plan.settings) | {"encoder": trainer.tagger.config.base_model}
    inherited = read_facts(plan.start).data if plan.start else []
    facts = Facts(
        data=list(dict.fromkeys([*inherited, *(plan.data if improved else ())])),
        scores=scores,
        settings=settings if improved else {},
        precision="bf16" if trainer.args.bf16 else "fp16" if trainer.args.fp16 else "fp32",
        dev_curve=curve[:-1],  # the last is the best checkpoint again
        dev_f1_before=before,
    )
    with first_process_only() as is_first:
        if is_first:
            with atomic_path(output) as staged:
                save_model(trainer.tagger, trainer.processing_class, staged)
                write_card(staged, output.name, facts)
            shutil.rmtree(work_folder(output), ignore_errors=True)
    return facts


@contextmanager
def first_process_only() -> Iterator[bool]:
    """Yield whether this is the first process. The others wait for it to finish the block."""
    state = PartialState()
    state.wait_for_everyone()
    yield state.is_main_process
    state.wait_for_everyone()


def _key(plan: Plan, hardware: Hardware | None) -> str:
    """Checkpoints of other data or settings are never resumed."""
    start = plan.start and content_key(plan.start)
    steps = (hardware or Hardware()).accumulation_steps
    parts = [asdict(plan.settings), start, steps, plan.train, plan.dev]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _report_unrepresented(trainer: AspectSentimentTrainer, plan: Plan) -> None:
    total = sum(len(example["triplets"]) for example in plan.train)
    for reason, count in trainer.unrepresented.items():
        logger.warning("The model can't represent %s of %s labels: %s.", count, total, reason)
    if trainer.unrepresented.total() >= total:
        raise SimpleTagError("There is no label to learn from. Check --architecture and the data.")


def _dev_scores(trainer: AspectSentimentTrainer, plan: Plan) -> list[Score]:
    finds_opinions = plan.settings.architecture == "simpletag"
    scores = []
    for name, examples in plan.dev.items():
        gold = [example["triplets"] for example in examples]
        level = main_level(gold, finds_opinions=finds_opinions)
        f1 = exact_scores(trainer.extract(examples), gold, level)["f1"]
        scores.append(Score(name, "validation", f"Exact {level.replace('_', ' and ')} F1", f1))
    return scores


def _mean_f1(scores: list[Score]) -> float:
    return sum(score.value for score in scores) / len(scores)
