"""The product's words in each language. The console, the login page and the files that officers download share them.

What is stored or sent is a `Phrase`: a code with its values. It is put into words where it is shown.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


@dataclass(frozen=True)
class Phrase:
    code: str
    """The key of its words."""
    values: "Mapping[str, Phrase | str | int | float]" = field(default_factory=dict)


def phrase(code: str, /, **values: Phrase | str | int | float) -> Phrase:
    return Phrase(code, values)


class Words:
    """One language's words. `static/words.js` fills them in the same way in the browser."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.texts: dict[str, str] = {}
        for file in sorted((Path(__file__).parent / language).glob("*.json")):
            self.texts |= json.loads(file.read_bytes())

    def __call__(self, code: str, /, **values: object) -> str:
        """With `n` among the values, a code ending in `.one` is used for 1, where the language has one."""
        singular = self.texts.get(f"{code}.one") if values.get("n") == 1 else None
        return re.sub(r"\{(\w+)\}", lambda name: self.say(values[name[1]]), singular or self.texts[code])

    def say(self, value: object) -> str:
        """A phrase in words, a number with its thousands parted, or text as it is."""
        if isinstance(value, Phrase):
            return self(value.code, **value.values)
        if isinstance(value, int | float):
            return f"{value:,.10g}"
        return str(value)


@cache
def words_in(language: Language) -> Words:
    return Words(language)
