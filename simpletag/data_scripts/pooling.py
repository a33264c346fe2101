"""Joining training sets without letting in any text that a model is scored on."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ..triplets import Example
from .corpora import load_set

# ASTE-V2 corrects spellings that the other SemEval files keep, so equal text is not enough.
_NEAR_COPY_SHARE = 0.75
_NEAR_COPY_WORDS = 6
_INDEXED_WORDS = 3


def normalised(text: str) -> str:
    """Reduce a text to what survives every corpus's tokenisation."""
    return "".join(filter(str.isalnum, text.casefold()))


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w{3,}", text.casefold()))


class KnownTexts:
    """A set of texts that also recognises their near copies."""

    def __init__(self, texts: Iterable[str]) -> None:
        """Index each text by its longest words."""
        self._exact: set[str] = set()
        self._by_word: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
        for text in texts:
            self._exact.add(normalised(text))
            if len(words := _vocabulary(text)) >= _NEAR_COPY_WORDS:
                for word in sorted(words, key=lambda word: (len(word), word))[-_INDEXED_WORDS:]:
                    self._by_word[word].append(words)

    def __contains__(self, text: str) -> bool:
        """Tell whether the text, or one with nearly the same words, is known."""
        words = _vocabulary(text)
        return normalised(text) in self._exact or any(
            len(words & other) >= _NEAR_COPY_SHARE * len(words | other)
            for word in words
            for other in self._by_word.get(word, ())
        )


def texts_of(names: Iterable[str], *splits: str) -> list[str]:
    """List the texts of some splits of some sets."""
    return [e["text"] for name in names for split in splits for e in load_set(name, split)]


def pool(names: Iterable[str], held_out: KnownTexts) -> list[Example]:
    """Join training splits, leaving out held-out texts and repeats."""
    pooled: dict[str, Example] = {}
    for name in names:
        for example in load_set(name, "train"):
            pooled.setdefault(normalised(example["text"]), example)
    return [example for example in pooled.values() if example["text"] not in held_out]
