"""Running Whisper on one passage, through CTranslate2."""

from pathlib import Path
from typing import Any, NamedTuple

from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

from facestream.records import Floats
from facestream.tasks.speech.choices import Size
from facestream.tasks.speech.converting import PRECISION, converted_whisper
from facestream.tasks.speech.cues import Word
from facestream.tasks.speech.models import locate_whisper

_BEAMS = 5
_SURE_OF_LANGUAGE = 0.7
# Whisper's authors take a transcript beyond these to have failed.
_LEAST_LOG_PROBABILITY = -1.0
_MOST_COMPRESSION = 2.4
# Where Whisper doubts that anybody speaks, a middling transcript is a made-up "Thank you".
_DOUBT_OF_SPEECH = 0.6
_LEAST_IF_DOUBTED = -0.5
# The turbo model never doubts it, so there any transcript of so few tokens is doubted.
_FEW_TOKENS = 4
# It stops here, even in the middle of the speech. Some scripts take several tokens for a letter.
_MOST_TOKENS = 224
# Unprompted, it mixes simplified and traditional characters.
_PROMPTS = {"zh": "以下是普通话的句子。"}


class Transcript(NamedTuple):
    words: list[Word]
    """Timed from the start of the passage. There are none if it could not be made out."""
    language: str
    is_language_sure: bool


class Whisper:
    """Hears one recording's passages, in order. With no `language`, it detects that of each."""

    def __init__(self, size: Size, models: Path | None, language: str | None, threads: int) -> None:
        files = converted_whisper(size, locate_whisper(size, models))
        self._model = WhisperModel(size, device="cpu", compute_type=PRECISION, cpu_threads=threads, files=files)
        self._never_doubts = size == "large-v3-turbo"
        self._given_language = language
        self._last_sure_language: str | None = None

    def transcribe(self, samples: Floats) -> Transcript:
        """Take up to 30 s of speech.

        faster-whisper's own `transcribe` would listen again to whatever follows the last word, which doubles the
        work and invites made-up words, and would not say which language each passage was in.
        """
        features = self._model.feature_extractor(samples)[:, :-1]
        encoded = self._model.encode(pad_or_trim(features))
        language, is_sure = self._language_of(encoded)
        tokenizer = Tokenizer(self._model.hf_tokenizer, multilingual=True, task="transcribe", language=language)
        tokens = self._decode(encoded, tokenizer)
        if not tokens:
            return Transcript([], language, is_sure)
        pieces = self._model.find_alignment(tokenizer, [tokens], encoded, features.shape[1])[0]
        if is_sure:
            self._last_sure_language = language
        return Transcript(_as_words(pieces), language, is_sure)

    def _language_of(self, encoded: Any) -> tuple[str, bool]:
        if self._given_language:
            return self._given_language, True
        token, probability = self._model.model.detect_language(encoded)[0][0]
        likeliest = token.strip("<|>")
        if probability >= _SURE_OF_LANGUAGE or likeliest == self._last_sure_language:
            return likeliest, True
        # A few words say little, and the language has most likely not changed.
        return self._last_sure_language or likeliest, False

    def _decode(self, encoded: Any, tokenizer: Tokenizer) -> list[int]:
        """The likeliest text's tokens, or none if it is improbable, unfinished or goes round in circles."""
        context = tokenizer.encode(_PROMPTS.get(tokenizer.language_code, ""))
        result = self._model.model.generate(
            encoded,
            [self._model.get_prompt(tokenizer, context, without_timestamps=True)],
            beam_size=_BEAMS,
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            return_scores=True,
            return_no_speech_prob=True,
        )[0]
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        is_cut_off = len(tokens) >= _MOST_TOKENS
        is_looping = get_compression_ratio(tokenizer.decode(tokens)) > _MOST_COMPRESSION
        is_doubted = len(tokens) <= _FEW_TOKENS if self._never_doubts else result.no_speech_prob > _DOUBT_OF_SPEECH
        least = _LEAST_IF_DOUBTED if is_doubted else _LEAST_LOG_PROBABILITY
        return [] if is_cut_off or is_looping or result.scores[0] < least else tokens


def _as_words(pieces: list[dict[str, Any]]) -> list[Word]:
    """Join punctuation and the parts of a word to what comes before them, so that no line begins with one."""
    words: list[Word] = []
    for piece in pieces:
        text = piece["word"]
        has_letters = any(character.isalnum() for character in text)
        # Chinese and its like have no spaces between their words.
        if has_letters and (not words or text.startswith(" ") or not text[0].isascii()):
            words.append(Word(float(piece["start"]), float(piece["end"]), text))
        elif words:
            words[-1] = words[-1]._replace(text=words[-1].text + text)
    return words
