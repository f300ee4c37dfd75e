"""From a recording's sound to its cues, at the recording's own times."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

import numpy as np

from facestream.records import Floats
from facestream.tasks.speech.cues import Cue, Word, as_cues
from facestream.tasks.speech.utterances import Utterance, find_utterances, in_passages
from facestream.tasks.speech.whisper import Whisper

# Whisper times a word's end better than its start, which takes in any pause before it.
_BEFORE_END = 0.1
# A long utterance that fails may be made out in parts.
_SHORTEST_HALVED = 8


class Transcription:
    """Go through `cues` once. The attributes then say what was heard, and what was not."""

    def __init__(self, whisper: Whisper, on_heard: Callable[[float], None]) -> None:
        self._whisper = whisper
        self._on_heard = on_heard
        self.languages: set[str] = set()
        self.is_language_guessed = False
        self.unclear_seconds = 0.0
        self.first_unclear: float | None = None

    def cues(self, sound: Iterable[Floats]) -> Iterator[Cue]:
        """`on_heard` is told the time that has been reached."""
        for passage in in_passages(find_utterances(sound)):
            yield from self._hear(passage)
            self._on_heard(passage[-1].end)

    def _hear(self, passage: list[Utterance]) -> Iterator[Cue]:
        transcript = self._whisper.transcribe(np.concatenate([utterance.samples for utterance in passage]))
        if transcript.words:
            self.is_language_guessed |= not transcript.is_language_sure
            self.languages.add(transcript.language)
        for utterance, words in zip(passage, place_words(transcript.words, passage), strict=True):
            if words:
                yield from as_cues(words)
            elif len(passage) > 1:
                # Whisper sometimes passes over a sentence, or is thrown by one beside it.
                yield from self._hear([utterance])
            elif utterance.seconds > _SHORTEST_HALVED:
                for half in utterance.halves():
                    yield from self._hear([half])
            else:
                self.unclear_seconds += utterance.seconds
                if self.first_unclear is None:
                    self.first_unclear = utterance.start


def place_words(words: list[Word], passage: list[Utterance]) -> list[list[Word]]:
    """Give each utterance its words, moved from their times in the passage to those in the recording."""
    starts = list(accumulate((utterance.seconds for utterance in passage[:-1]), initial=0.0))
    placed: list[list[Word]] = [[] for _ in passage]
    for word in words:
        number = bisect_right(starts, max(word.start, word.end - _BEFORE_END)) - 1
        utterance = passage[number]
        shift = utterance.start - starts[number]
        start = max(word.start + shift, utterance.start)
        end = min(word.end + shift, utterance.end)
        placed[number].append(Word(start, end, word.text))
    return placed
