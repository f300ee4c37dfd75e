"""Grouping words into cues that can be read at a glance, and writing those as WebVTT or SRT."""

import html
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO

from rich.cells import cell_len

from facestream.tasks.speech.choices import Format
from facestream.texts import timecode

# Broadcasters' usual limits. A Chinese character takes two columns.
_COLUMNS = 42
_MOST_SECONDS = 7
_LEAST_SECONDS = 1
# Whisper can end a word this much before its sound does.
_LINGER_SECONDS = 0.3
_SENTENCE_ENDS = tuple(".?!\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH QUESTION MARK}\N{FULLWIDTH EXCLAMATION MARK}")
_CLAUSE_ENDS = tuple(",;:\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}")


class Word(NamedTuple):
    start: float
    end: float
    text: str
    """With the space before it, in a language that has spaces."""


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def as_cues(words: Sequence[Word]) -> Iterator[Cue]:
    """Part one utterance into cues of at most two lines."""
    while words:
        count = _words_in_first_cue(words)
        yield Cue(words[0].start, words[count - 1].end, _lines(words[:count]))
        words = words[count:]


def lingering(cues: Iterable[Cue], end: float) -> Iterator[Cue]:
    """Keep each cue up for long enough to be read, but not into the next, nor past the recording's `end`."""
    held = None
    for cue in cues:
        if held:
            yield _lengthened(held, until=cue.start)
        held = cue
    if held:
        yield _lengthened(held, until=end)


def write_cues(cues: Iterable[Cue], file: TextIO, format: Format) -> int:
    """Write a whole file, and give the number of its cues."""
    if format == "vtt":
        file.write("WEBVTT\n\n")
    count = 0
    for count, cue in enumerate(cues, 1):
        times = f"{timecode(cue.start)} --> {timecode(cue.end)}"
        text = "\n".join(cue.lines)
        if format == "vtt":
            file.write(f"{times}\n{html.escape(text, quote=False)}\n\n")
        else:
            # SRT has no escapes, yet players take these for tags.
            text = text.translate(str.maketrans("<>{}", "\u2039\u203a()"))
            file.write(f"{count}\n{times.replace('.', ',')}\n{text}\n\n")
    return count


def _words_in_first_cue(words: Sequence[Word]) -> int:
    """As many as fit, or fewer where a sentence or a clause ends among them."""
    fitting = 1
    while fitting < len(words) and _fits(words[: fitting + 1]):
        fitting += 1
    if fitting == len(words):
        return fitting
    for marks in (_SENTENCE_ENDS, _CLAUSE_ENDS):
        for count in range(fitting, fitting // 4, -1):
            if words[count - 1].text.endswith(marks):
                return count
    # Leave more than a word or two for the next.
    return min(fitting, (len(words) + 1) // 2)


def _fits(words: Sequence[Word]) -> bool:
    return words[-1].end - words[0].start <= _MOST_SECONDS and _width(_lines(words)) <= _COLUMNS


def _lines(words: Sequence[Word]) -> list[str]:
    """One line, or two that are as even as they can be."""
    if len(words) == 1 or cell_len(_text(words)) <= _COLUMNS:
        return [_text(words)]
    return min(([_text(words[:count]), _text(words[count:])] for count in range(1, len(words))), key=_width)


def _width(lines: list[str]) -> int:
    return max(map(cell_len, lines))


def _text(words: Sequence[Word]) -> str:
    # An empty line would end the cue.
    return " ".join("".join(word.text for word in words).split())


def _lengthened(cue: Cue, until: float) -> Cue:
    wanted = max(cue.end + _LINGER_SECONDS, cue.start + _LEAST_SECONDS)
    # Both formats want a cue to end after it starts.
    return cue._replace(end=max(cue.end, cue.start + 0.01, min(wanted, until)))
