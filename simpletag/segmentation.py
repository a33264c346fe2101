"""Text to windows of words, with character offsets. Training and prediction share this."""

import sys
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

import regex
from tokenizers import Tokenizer

from .errors import SimpleTagError
from .triplets import Span

MAX_CHARACTERS = 1_000_000
MAX_TOKENS_PER_WORD = 8

_APOSTROPHE = "['’‘`´]"
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED_SCRIPTS}\ufe0f]]"
# "couldn't", "could n't" and "couldn 't" all become "could" and "n't".
_NEGATION = rf"[nN]\s*+{_APOSTROPHE}[tT]\b"
_CLITIC = rf"{_APOSTROPHE}(?i:s|m|d|re|ve|ll)\b"
_JOINER = rf"(?:[\-‐‑_]|(?!{_CLITIC}){_APOSTROPHE}|(?<=\d)[.,:](?=\d))"
_WORD = regex.compile(
    rf"{_NEGATION}|[a-zA-Z]{{1,6}}(?={_NEGATION})"
    rf"|{_LETTER}{{1,40}}+(?:{_JOINER}{_LETTER}{{1,40}}+){{0,4}}"
    rf"|{_CLITIC}|\.{{2,}}|(?![\s\p{{C}}])\X",
    regex.V1,
)
_PLAIN_MARKS = str.maketrans("’‘`´“”–—‐‑", "''''\"\"----")
# Byte-level tokenizers were pre-trained with these attached to the word before.
_ATTACHED = regex.compile(r"(?i)[.,!?;:)%]|n't|'[a-z]")

_FULL_STOPS = frozenset(".!?。！？؟।")
_CLOSERS = _FULL_STOPS | frozenset(")]”’")
_ABBREVIATIONS = frozenset({"mr", "mrs", "ms", "dr", "st", "vs", "approx", "ave", "oz", "lb"})


class Window(NamedTuple):
    """A sentence, or part of a long one, as the model sees it."""

    input_ids: list[int]
    word_starts: list[int]  # the position of each word's first token
    word_spans: Sequence[Span]  # each word's characters in the whole text
    owned: range  # where windows overlap, one reports only the triplets centred on these words


def word_spans(text: str) -> list[Span]:
    """Find the words and punctuation marks of a text."""
    return [match.span() for match in _WORD.finditer(text)]


def checked_text(value: object) -> str:
    """Return the text to analyse: an empty one for a missing value."""
    if isinstance(value, str):
        if len(value) > MAX_CHARACTERS:
            raise SimpleTagError(
                f"A text has {len(value):,} characters and the limit is {MAX_CHARACTERS:,}. "
                "Split it into several texts."
            )
        return value
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and pandas.isna(value) is True) or _is_nan(value):
        return ""
    raise SimpleTagError(
        f"Expected a string or a missing value, got {type(value).__name__}. Convert it with str()."
    )


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and value != value


def _sentences(words: Sequence[str], spans: Sequence[Span]) -> Iterator[Span]:
    """Yield word ranges. All white space is alike, so a hard-wrapped line changes nothing."""
    start = 0
    for stop in [index for index, word in enumerate(words) if word in _FULL_STOPS]:
        end = stop + 1
        if stop < start:
            continue
        while end < len(words) and words[end] in _CLOSERS:
            end += 1
        if end == len(words):
            break
        if words[stop] == "." and end == stop + 1:
            before = words[stop - 1] if stop else ""
            is_initial = len(before) == 1 and before.isalpha()
            is_address = spans[stop][1] == spans[end][0] and not words[end].istitle()
            if is_initial or is_address or before.lower() in _ABBREVIATIONS:
                continue
        yield start, end
        start = end
    if start < len(words):
        yield start, len(words)


class Segmenter:
    """Cuts a text into sentences, and a long sentence into overlapping windows."""

    def __init__(self, tokenizer: Tokenizer, config: Mapping[str, Any]) -> None:
        """Read the window size and the styles from a model's config."""
        # A copy, because saved tokenizers often pad and truncate.
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._max_tokens: int = config["max_window_tokens"]
        self._word_tokens = lru_cache(maxsize=1 << 16)(self._encode_word)
        probe = self._tokenizer.encode("a")
        content = [at for at, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._opening, self._closing = probe.ids[: content[0]], probe.ids[content[-1] + 1 :]
        self._placeholder = probe.ids[content[0]]
        self._styled_openings = {
            style: [*self._opening, *self._word_tokens(style), *self._word_tokens(":")]
            for style in config["styles"] or ()
        }

    def windows(self, text: str, style: str | None = None) -> list[Window]:
        """Cover every word of the text. A style that the model doesn't know is ignored."""
        spans = word_spans(text)
        words = [text[start:end] for start, end in spans]
        tokens = list(map(self._word_tokens, words))
        opening = self._styled_openings.get(style, self._opening)
        return [
            window
            for start, end in _sentences(words, spans)
            for window in self._cover(tokens[start:end], spans[start:end], opening)
        ]

    def _cover(
        self, tokens: list[tuple[int, ...]], spans: list[Span], opening: list[int]
    ) -> Iterator[Window]:
        offsets = list(accumulate(map(len, tokens), initial=0))
        room = self._max_tokens - len(opening) - len(self._closing)
        first = owned_from = 0
        while owned_from < len(tokens):
            end = bisect_right(offsets, offsets[first] + room) - 1
            if end == len(tokens):
                following = owned_to = end
            else:
                following = max(first + 1, bisect_left(offsets, offsets[end] - room // 3))
                owned_to = (following + end + 1) // 2
            shift = len(opening) - offsets[first]
            yield Window(
                [*opening, *chain.from_iterable(tokens[first:end]), *self._closing],
                [offset + shift for offset in offsets[first:end]],
                spans[first:end],
                range(owned_from - first, owned_to - first),
            )
            first, owned_from = following, owned_to

    def _encode_word(self, word: str) -> tuple[int, ...]:
        plain = "".join(unicodedata.normalize("NFKC", word.translate(_PLAIN_MARKS)).split())
        if plain.startswith(".."):
            plain = "..."
        spaced = plain if _ATTACHED.match(plain) else f" {plain}"
        ids = self._tokenizer.encode(spaced, add_special_tokens=False).ids
        # A tokenizer may drop a word whole, such as a lone accent; every word needs a token.
        return tuple(ids[:MAX_TOKENS_PER_WORD]) or (self._placeholder,)
