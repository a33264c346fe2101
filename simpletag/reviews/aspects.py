"""Deciding which aspect spellings are the same thing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from ..errors import SimpleTagError
from .records import detect_encoding, read_lines

IMPLICIT = "(no named aspect)"

_ARTICLES = re.compile(r"^(?:(?:the|an?|my|our|your|their|its|this|these|those) )+")
_IRREGULAR = {"men": "man", "women": "woman", "children": "child", "mice": "mouse", "feet": "foot"}
# Applied in turn, so that both numbers meet: dishes and dish, cookies and cookie, knives and knife.
_ENDINGS = [
    (re.compile(ending), stem)
    for ending, stem in (
        (r"(?<=..[^s])s$", ""),
        (r"(?<=..)ie$", "y"),
        (r"(?<=[il])[vf]e$", "f"),
        (r"(?:(?<=.[sxzo])|(?<=[cs]h))e$", ""),
        (r"(?<=..[^s])s$", ""),
    )
]


def plain_spelling(words: str) -> str:
    """Lower the case and tidy the spacing."""
    return " ".join(unicodedata.normalize("NFKC", words).replace("’", "'").lower().split())


@lru_cache(maxsize=1 << 16)
def _spelling_and_key(aspect: str) -> tuple[str, str]:
    spelling = _ARTICLES.sub("", plain_spelling(aspect))
    *modifiers, head = re.split("[ -]", spelling)
    head = _IRREGULAR.get(head, head)
    for ending, stem in _ENDINGS:
        head = ending.sub(stem, head)
    return spelling, "".join((*modifiers, head)) or spelling


def read_synonyms(path: Path) -> dict[str, list[str]]:
    """Read lines such as `staff: waiter, server`."""
    if not path.is_file():
        raise SimpleTagError(f"There is no synonyms file {path}.")
    groups: dict[str, list[str]] = defaultdict(list)
    for number, line in enumerate(read_lines(path, detect_encoding(path)), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, colon, others = line.partition(":")
            if not (colon and name.strip()):
                raise SimpleTagError(
                    f"{path}, line {number}: write it like `staff: waiter, server`."
                )
            groups[name.strip()] += filter(None, map(str.strip, re.split("[,;]", others)))
    return groups


class AspectNames:
    """Merges case, plurals, articles and synonyms, and names each group by its usual spelling."""

    def __init__(self, synonyms: Mapping[str, Iterable[str]]) -> None:
        """Take the other words for each group's name."""
        self._names = {IMPLICIT: IMPLICIT}
        self._merged: dict[str, str] = {}
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for name, others in synonyms.items():
            group = _spelling_and_key(name)[1]
            self._names[group] = name
            for other in (name, *others):
                if self._merged.setdefault(_spelling_and_key(other)[1], group) != group:
                    raise SimpleTagError(
                        f"The synonyms put {other!r} in two groups. Keep it in one."
                    )

    def key(self, aspect: str | None) -> str:
        """Return what all spellings of this aspect share."""
        if aspect is None:
            return IMPLICIT
        spelling, key = _spelling_and_key(aspect)
        key = self._merged.get(key, key)
        self._spellings[key][spelling] += 1
        return key

    def name(self, key: str) -> str:
        """Return the name to show for a key."""
        return self._names.get(key) or self._spellings[key].most_common(1)[0][0]
