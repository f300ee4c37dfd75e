"""Finding where somebody speaks, with Silero's voice detector. Given anything else, Whisper makes words up."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from facestream.records import Floats

# The detector runs on ONNX Runtime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from faster_whisper.vad import VadOptions, get_speech_timestamps

RATE = 16_000
"""Samples a second, for both the detector and Whisper."""
PASSAGE_SECONDS = 30
"""How much Whisper hears at once."""

_VOICE = VadOptions(
    min_speech_duration_ms=200,
    max_speech_duration_s=PASSAGE_SECONDS - 2,
    min_silence_duration_ms=500,
    speech_pad_ms=200,
)
_BLOCK = 120 * RATE
# What ends so near a block's end may go on in the next.
_UNSETTLED = 2 * RATE
_MOMENT = RATE // 10


class Utterance(NamedTuple):
    """Speech between two pauses."""

    start: float
    """In seconds, from the start of the sound."""
    samples: Floats

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    @property
    def end(self) -> float:
        return self.start + self.seconds

    def halves(self) -> list["Utterance"]:
        """Cut it at the quietest moment of its middle third."""
        third = len(self.samples) // 3
        moments = range(third, 2 * third, _MOMENT // 4)
        cut = min(moments, key=lambda at: float(np.square(self.samples[at : at + _MOMENT]).sum())) + _MOMENT // 2
        return [Utterance(self.start, self.samples[:cut]), Utterance(self.start + cut / RATE, self.samples[cut:])]


def find_utterances(sound: Iterable[Floats]) -> Iterator[Utterance]:
    """Go through gapless pieces of sound, holding only a block of it at a time."""
    held: list[Floats] = []
    length = 0
    offset = 0
    for piece in sound:
        held.append(piece)
        length += len(piece)
        if length < _BLOCK:
            continue
        block = np.concatenate(held)
        settled = length - _UNSETTLED
        for start, end in _voiced(block):
            if end > settled:
                settled = min(start, settled)
                break
            yield Utterance((offset + start) / RATE, block[start:end].copy())
        held = [block[settled:]]
        length -= settled
        offset += settled
    if held:
        block = np.concatenate(held)
        for start, end in _voiced(block):
            yield Utterance((offset + start) / RATE, block[start:end])


def in_passages(utterances: Iterable[Utterance]) -> Iterator[list[Utterance]]:
    """Gather as many as Whisper can hear at once, since a short passage costs it nearly as much as a full one."""
    passage: list[Utterance] = []
    for utterance in utterances:
        if passage and sum(each.seconds for each in passage) + utterance.seconds > PASSAGE_SECONDS:
            yield passage
            passage = []
        passage.append(utterance)
    if passage:
        yield passage


def _voiced(block: Floats) -> list[tuple[int, int]]:
    return [(found["start"], found["end"]) for found in get_speech_timestamps(block, _VOICE, RATE)]
