"""Telling when two names are probably meant for one camera."""

import re
import unicodedata
from difflib import SequenceMatcher

_LEAST_LIKENESS = 0.8
_SHORTEST_MISSPELT = 4


def nearly_match(name: str, other: str) -> bool:
    """Whether they differ only in case, punctuation, leading zeros, a folder in front, or a slip within a word.

    Numbers and short words must be the same, since `gate-a` and `gate-b` are two cameras.
    """
    if any(_words(one) == _words(two.rpartition("/")[2]) for one, two in ((name, other), (other, name))):
        return True
    words = _words(name)
    other_words = _words(other)
    if "".join(words) == "".join(other_words) and len(re.findall(r"\d+", name)) == len(re.findall(r"\d+", other)):
        return True
    return len(words) == len(other_words) and all(map(_is_same_word, words, other_words))


def _words(name: str) -> list[str]:
    words = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", name).casefold())
    return [word.lstrip("0") or "0" for word in words]


def _is_same_word(word: str, other: str) -> bool:
    if word == other:
        return True
    both = word + other
    if not (both.isascii() and both.isalpha()) or max(len(word), len(other)) < _SHORTEST_MISSPELT:
        return False
    return sorted(word) == sorted(other) or SequenceMatcher(None, word, other).ratio() >= _LEAST_LIKENESS
