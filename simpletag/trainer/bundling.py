"""The recipe of the bundled model: a teacher, its labels, and a student that is stored in fp16."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load_file, save_file

from ..data_scripts.corpora import ASTE_V2, DMASTE, SEMEVAL
from ..files import atomic_path, check_new_folder, work_folder
from ..model_cards.cards import read_facts, write_card
from .distillation import Distillation
from .fitting import Hardware
from .plans import Plan, credit, teacher_plan
from .recipes import SIMPLETAG_BEST, STUDENT_PHASES, STUDENT_THRESHOLD
from .runs import first_process_only, train

_MODEL_LABELLED = (
    "Model-labelled by a RoBERTa-base teacher: DMASTE's unlabelled Amazon reviews, and whatever "
    "the other texts' own labels leave out. Model-written and model-labelled: 15,500 sentences "
    "on restaurants, laptops, hotels, groceries and services."
)


def build_bundled(
    output: Path,
    *,
    with_semeval: bool = True,
    teacher: Path | None = None,
    hardware: Hardware | None = None,
) -> None:
    """Run each stage that is not yet done. `teacher` is a finished `simpletag-best` model."""
    check_new_folder(output)
    stages = work_folder(output) / ("all-corpora" if with_semeval else "without-semeval")
    distillation = Distillation(with_semeval=with_semeval, seed=SIMPLETAG_BEST.seed)
    if teacher is None:
        teacher = stages / "teacher"
        if not teacher.exists():
            train(teacher_plan(distillation), teacher, hardware)

    corpora = (ASTE_V2, SEMEVAL, DMASTE) if with_semeval else (DMASTE,)
    data = [*map(credit, corpora), _MODEL_LABELLED]
    student = None
    for phase, (settings, mix) in enumerate(STUDENT_PHASES, 1):
        start, student = student, stages / f"student-{phase}"
        if not student.exists():
            examples = distillation.student_examples(teacher, stages / "labels", mix, phase)
            plan = Plan(
                settings, examples, distillation.dev_sets(), data, start, must_improve=False
            )
            train(plan, student, hardware)
    with first_process_only() as is_first:
        if is_first and student:
            pack(student, output)


def pack(model: Path, output: Path) -> None:
    """Store the weights in fp16, without the copies of the code."""
    with atomic_path(output) as staged:
        staged.mkdir()
        halved = {name: w.half() for name, w in load_file(model / "model.safetensors").items()}
        save_file(halved, staged / "model.safetensors", {"format": "pt"})
        for file in model.glob("tokenizer*.json"):
            shutil.copy(file, staged)
        config = json.loads((model / "config.json").read_bytes())
        del config["auto_map"], config["custom_pipelines"]
        config["threshold"] = STUDENT_THRESHOLD
        (staged / "config.json").write_text(json.dumps(config, indent=2) + "\n", "utf-8")
        # The last phase's dev scores are for another threshold.
        write_card(staged, output.name, replace(read_facts(model), scores=[], dev_curve=[]))
