"""The task `subtitles`: speech to WebVTT or SRT, with Whisper."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from facestream.errors import needs_extra
from facestream.tasks.contract import Kind, Need, Result, Task
from facestream.tasks.speech.choices import LANGUAGES, Format, Size

if TYPE_CHECKING:
    from facestream.tasks.work import Work


class Subtitles(Task, frozen=True):
    name = "subtitles"
    needs = frozenset({Need.SOUND})

    model: Size = "small"
    language: str | None = Field(None, max_length=20)
    format: Format = "vtt"

    @field_validator("language")
    @classmethod
    def _check_language(cls, language: str | None) -> str | None:
        if language is not None and language not in LANGUAGES:
            raise PydanticCustomError("unknown_language", "Whisper knows no such language; give a code like en or zh")
        return language

    def gives(self) -> Kind:
        return Kind.SUBTITLES

    def run(self, work: Work) -> Result:
        with needs_extra("subtitles"):
            from facestream.tasks.speech.subtitling import write_subtitles

        return write_subtitles(work, self.model, self.language, self.format)
