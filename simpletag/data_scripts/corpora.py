"""The public corpora: where they live, their terms and their span habits."""

from dataclasses import dataclass

from ..errors import SimpleTagError
from ..triplets import Example
from .downloads import fetch
from .lines import SEPARATOR, parse_line

SEMEVAL_TERMS = (
    "SemEval 2014-2016 text (Pontiki et al.), reported to be for non-commercial use without "
    "redistribution"
)
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Corpus:
    """A family of labelled sets from one source."""

    name: str
    title: str
    credit: str
    terms: str
    path: str  # with {folder} and {split} to fill in
    folders: dict[str, str]  # by set name


ASTE_V2 = Corpus(
    "aste-v2",
    "ASTE-Data-V2",
    "Xu et al. 2020, github.com/xuuuluuu/SemEval-Triplet-data",
    f"No licence stated; {SEMEVAL_TERMS}",
    "SemEval-Triplet-data/ASTE-Data-V2-EMNLP2020/{folder}/{split}_triplets.txt",
    {"res14": "14res", "lap14": "14lap", "res15": "15res", "res16": "16res"},
)
SEMEVAL = Corpus(
    "semeval",
    "SemEval 2014-2016, end-to-end splits",
    "Li et al. 2019, github.com/lixin4ever/BERT-E2E-ABSA",
    f"Apache-2.0 repository; {SEMEVAL_TERMS}",
    "BERT-E2E-ABSA/data/{folder}/{split}.txt",
    {name: name for name in ("laptop14", "rest14", "rest15", "rest16")},
)
DMASTE = Corpus(
    "dmaste",
    "DMASTE",
    "Xu et al. 2023, github.com/NJUNLP/DMASTE",
    "MIT",
    "DMASTE/dataset/{folder}/{split}.txt",
    {name: name for name in ("electronics", "fashion", "beauty", "home", "book", "toy")},
)
CORPORA = {corpus.name: corpus for corpus in (ASTE_V2, SEMEVAL, DMASTE)}
SETS = {name: corpus for corpus in CORPORA.values() for name in corpus.folders}
UNSEEN_DOMAINS = ("book", "toy")
AMAZON_DOMAINS = ("electronics", "fashion", "home", "book", "toy")

# SemEval 2015 and 2016 label only the targets of opinions, the restaurant itself included.
# DMASTE labels long opinion phrases. The habits of 2014 are the unmarked default.
TARGET_STYLE, PHRASE_STYLE = "targets", "phrases"
STYLES = {
    **dict.fromkeys(("res15", "res16", "rest15", "rest16"), TARGET_STYLE),
    **dict.fromkeys(DMASTE.folders, PHRASE_STYLE),
}


def splits_of(name: str) -> tuple[str, ...]:
    """List the splits that a set has."""
    return SPLITS[1:] if name in UNSEEN_DOMAINS else SPLITS


def read_lines(name: str, split: str) -> list[str]:
    """Return the lines of one split, downloading it if need be."""
    if split not in splits_of(name):
        raise SimpleTagError(f"{name} has no {split} split, only {', '.join(splits_of(name))}.")
    corpus = SETS[name]
    path = corpus.path.format(folder=corpus.folders[name], split=split.replace("validation", "dev"))
    return _lines(path)


def load_set(name: str, split: str) -> list[Example]:
    """Read one split of a set, such as ("res14", "test"), in file order."""
    return [{**parse_line(line), "style": STYLES.get(name)} for line in read_lines(name, split)]


def load_unlabelled(domain: str) -> list[tuple[int, str]]:
    """Read DMASTE's unlabelled Amazon reviews of one domain, as (stars, text)."""
    fields = (line.partition(SEPARATOR) for line in _lines(f"DMASTE/amazon/{domain}.txt"))
    return [(int(stars), text.strip()) for stars, _, text in fields]


def _lines(path: str) -> list[str]:
    return [line for line in fetch(path).read_text("utf-8").split("\n") if line.strip()]
