"""The bundled model's data: what the teacher learns from, what it labels, and the student's mix."""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..data_scripts import corpora
from ..data_scripts.corpora import ASTE_V2, DMASTE, SEMEVAL
from ..data_scripts.labelled import read_labelled_file
from ..data_scripts.pooling import KnownTexts, normalised, pool, texts_of
from ..inference.model_files import read_config, read_segmenter
from ..segmentation import Segmenter
from ..triplets import Example, Triplet
from . import augmentation, teaching
from .recipes import Mix
from .teaching import Teacher

SEEN_DOMAINS = [name for name in DMASTE.folders if name not in corpora.UNSEEN_DOMAINS]
# Most for the domains without labels, and for the one nearest to laptops.
UNLABELLED_SENTENCES = {
    "electronics": 7000,
    "fashion": 2000,
    "home": 3000,
    "book": 9000,
    "toy": 9000,
}
# Model-written and model-labelled: a file for each domain, and turns of phrase that mislead.
MADE_UP = Path(__file__).with_name("made_up")
MADE_UP_DOMAINS = ("restaurants", "laptops", "hotels", "groceries", "services")
_ASTE_REPEATS = 4
# The rest of an explicit triplet's weight is for the teacher's default style to give.
_PHRASE_SHARE, _WRITER_SHARE = 0.7, 0.55
_LONGEST_SENTENCE = 220  # characters; the grid's cost grows with the square of the length


class Distillation:
    """Builds the data of each stage."""

    def __init__(self, *, with_semeval: bool, seed: int) -> None:
        """Without SemEval, no SemEval or ASTE-V2 file is read."""
        self.with_semeval, self.seed = with_semeval, seed
        self.aste_sets = list(ASTE_V2.folders) if with_semeval else []
        self.semeval_sets = list(SEMEVAL.folders) if with_semeval else []

    @cached_property
    def held_out(self) -> KnownTexts:
        """Every text that the teacher or the student is scored on."""
        scored = texts_of([*self.aste_sets, *DMASTE.folders], "validation", "test")
        return KnownTexts(scored + texts_of(self.semeval_sets, "test"))

    def dev_sets(self) -> dict[str, list[Example]]:
        """The sets that choose checkpoints and thresholds."""
        return {
            name: corpora.load_set(name, "validation") for name in self.aste_sets or SEEN_DOMAINS
        }

    def teacher_examples(self) -> list[Example]:
        """Pool the labelled corpora. Each example's style tells the teacher whose habits it has."""
        aste = pool(self.aste_sets, self.held_out)
        return aste * _ASTE_REPEATS + pool(SEEN_DOMAINS, self.held_out)

    def student_examples(self, model: Path, shards: Path, mix: Mix, phase: int) -> list[Example]:
        """Have the teacher `model` label what is not yet in `shards`, and draw one phase's mix."""
        teacher = Teacher(model, shards)
        segmenter = read_segmenter(model, read_config(model))
        amazon, short_only = self._label_amazon(teacher, segmenter, mix.unseen_boost)
        semeval = self._label_semeval(teacher)
        aste = [example for example in semeval if example.get("is_gold")]
        chance = random.Random(f"{self.seed}-{phase}")

        def draw(examples: Sequence[Example], times: float) -> list[Example]:
            return [*examples] * int(times) + chance.sample(
                examples, int(len(examples) * (times % 1))
            )

        def swapped(
            examples: Sequence[Example], donors: Sequence[Sequence[Example]]
        ) -> Iterator[Example]:
            pools = [_aspects(donor) for donor in donors]
            return (augmentation.swap_aspects(e, chance.choice(pools), chance) for e in examples)

        domains = [[e for e in aste if e["is_laptop"] == laptop] for laptop in (False, True)]
        examples = [*draw(amazon, mix.amazon), *draw(semeval, mix.semeval), *draw(aste, mix.aste)]
        hard = self._read_made_up("hard_cases")
        examples += draw(hard, mix.hard_cases)
        examples += swapped(draw(hard, 2 * mix.hard_cases), [hard, amazon])
        clauses = [*hard, *aste]
        for name in MADE_UP_DOMAINS if mix.made_up else ():
            written = self._read_made_up(name)
            made_up = self._label_made_up(name, written, teacher)
            examples += draw(made_up, mix.made_up)
            examples += swapped(draw(made_up, mix.made_up / 2), [made_up])
            clauses += written
        examples += islice(augmentation.contrasts(clauses, chance), mix.contrasts)
        if aste:
            examples += swapped(draw(short_only, mix.transposed), [*domains, hard])
            for domain in domains:
                examples += swapped(draw(domain, mix.swapped), [domain])
        return _roughened(examples, chance)

    def _read_made_up(self, name: str) -> list[Example]:
        examples = read_labelled_file(MADE_UP / f"{name}.csv")
        return [example for example in examples if example["text"] not in self.held_out]

    def _label_made_up(self, name: str, written: list[Example], teacher: Teacher) -> list[Example]:
        if not self.with_semeval:
            return written
        # The default style never saw a sentence without an aspect, so it would make one up.
        texts = [example["text"] for example in written if _aspects([example])]
        short = dict(zip(texts, teacher.candidates(name, texts), strict=True))
        return [
            teaching.reconcile(e["text"], e["triplets"], short.get(e["text"], []), _WRITER_SHARE)
            for e in written
        ]

    def _label_amazon(
        self, teacher: Teacher, segmenter: Segmenter, unseen_boost: float
    ) -> tuple[list[Example], list[Example]]:
        gold = _sentences(pool(SEEN_DOMAINS, self.held_out), segmenter)
        domains = self._unlabelled_sentences(segmenter, {normalised(e["text"]) for e in gold})
        texts = [example["text"] for example in gold] + list(domains)
        phrases = [example["triplets"] for example in gold]
        phrases += teacher.candidates("amazon", list(domains), corpora.PHRASE_STYLE)
        # A sentence without a remark has no spans to shorten.
        with_remarks = [
            text
            for text, found in zip(texts, phrases, strict=True)
            if self.with_semeval and _mass(found) > 0.2
        ]
        short = dict(zip(with_remarks, teacher.candidates("amazon", with_remarks), strict=True))
        reconciled = [
            teaching.reconcile(
                text,
                found,
                short.get(text, []),
                _PHRASE_SHARE if self.with_semeval else 1.0,
                boost=unseen_boost if domains.get(text) in corpora.UNSEEN_DOMAINS else 1.0,
            )
            for text, found in zip(texts, phrases, strict=True)
        ]
        agreed = (example["text"] for example in reconciled if _aspects([example], sure=0.75))
        return reconciled, [
            teaching.as_found(text, short[text]) for text in agreed if text in short
        ]

    def _unlabelled_sentences(self, segmenter: Segmenter, labelled: set[str]) -> dict[str, str]:
        """Map each sentence to its domain."""
        scored = [
            {"text": t, "triplets": []} for t in texts_of(DMASTE.folders, "validation", "test")
        ]
        seen = labelled | {normalised(e["text"]) for e in _sentences(scored, segmenter)}
        chance = random.Random(self.seed)
        domains: dict[str, str] = {}
        for domain, wanted in UNLABELLED_SENTENCES.items():
            # Complaints are rare in these reviews, so those with few stars go first more often.
            reviews = sorted(
                corpora.load_unlabelled(domain),
                key=lambda r: chance.random() * (1 if r[0] <= 3 else 3),
            )
            found: list[str] = []
            for _, review in reviews:
                if len(found) >= wanted:
                    break
                if review in self.held_out:
                    continue
                # Long reviews are mostly narrative after their opening.
                for sentence in _sentences([{"text": review, "triplets": []}], segmenter)[:6]:
                    if (key := normalised(sentence["text"])) not in seen:
                        seen.add(key)
                        found.append(sentence["text"])
            domains |= dict.fromkeys(found, domain)
        return domains

    def _label_semeval(self, teacher: Teacher) -> list[Example]:
        aste = pool(self.aste_sets, self.held_out)
        labelled = KnownTexts(example["text"] for example in aste)
        rest = [e for e in pool(self.semeval_sets, self.held_out) if e["text"] not in labelled]
        laptops = set(texts_of(self.aste_sets and ["lap14"], "train"))
        examples = aste + rest
        phrases = teacher.candidates("semeval", [e["text"] for e in examples], corpora.PHRASE_STYLE)
        with_aspects = [example["text"] for example in rest if example["triplets"]]
        short = dict(zip(with_aspects, teacher.candidates("semeval", with_aspects), strict=True))
        return [
            teaching.complete(example, found, short.get(example["text"], []))
            | {"is_gold": at < len(aste), "is_laptop": example["text"] in laptops}
            for at, (example, found) in enumerate(zip(examples, phrases, strict=True))
        ]


def _sentences(reviews: Sequence[Example], segmenter: Segmenter) -> list[Example]:
    sentences = (s for review in reviews for s in augmentation.split_sentences(review, segmenter))
    return [sentence for sentence in sentences if len(sentence["text"]) <= _LONGEST_SENTENCE]


def _mass(triplets: Sequence[Triplet]) -> float:
    return sum(triplet.get("score", 1.0) for triplet in triplets)


def _aspects(examples: Sequence[Example], sure: float = 0.5) -> list[str]:
    """List each aspect once, so that rare ones are drawn as often as "food"."""
    triplets = (t for example in examples for t in example["triplets"])
    return sorted({t["aspect"] for t in triplets if t["aspect"] and t.get("weight", 1.0) >= sure})


def _roughened(examples: list[Example], chance: random.Random) -> list[Example]:
    """Drop the punctuation of some sentences, and run some short ones together."""
    chance.shuffle(examples)
    rough: list[Example] = []
    waiting: list[Example] = []
    for example in examples:
        draw = chance.random()
        if draw < 0.06:
            rough.append(augmentation.drop_punctuation(example))
        elif draw < 0.26 and len(example["text"]) < 60:
            waiting.append(example)
            # Mostly two or three, and now and then enough to fill a window.
            if len(waiting) > 1 and (chance.random() < 0.45 or len(waiting) == 10):
                rough.append(augmentation.run_together(waiting, chance.choice((" ", " ", ", "))))
                waiting = []
        else:
            rough.append(example)
    return rough + waiting
