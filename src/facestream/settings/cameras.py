"""A camera in the settings."""

from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field, SecretStr, field_validator

from facestream.crossings import Direction
from facestream.settings.cluster import Section

_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")

Name = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=200)]
Share = Annotated[float, Field(ge=0, le=1)]
Region: TypeAlias = tuple[float, float, float, float]
"""Left, top, width and height, as shares of the picture as it is recorded, so that it holds at any resolution."""


def _inside_the_picture(region: Region | None) -> Region | None:
    if region is None:
        return None
    left, top, width, height = region
    if min(width, height) < 0.01 or max(left + width, top + height) > 1.001:
        raise ValueError("it is [left, top, width, height] in shares of the picture, and must lie within it")
    return region


RegionSetting = Annotated[tuple[Share, Share, Share, Share] | None, AfterValidator(_inside_the_picture)]


def degrees_apart(turn: float, other: float) -> float:
    """Give the angle between two turns, from 0 to 180."""
    return abs((turn - other + 180) % 360 - 180)


class CameraSettings(Section):
    name: Name
    aliases: tuple[Name, ...] = ()
    """What else its files' names or folders call it."""
    pattern: str | None = Field(None, min_length=1)
    """How its files' paths are laid out."""
    # Left out of any dump, and so of the topology's jar.
    address: SecretStr | None = Field(None, exclude=True)
    username: str | None = Field(None, exclude=True)
    password: SecretStr | None = Field(None, exclude=True)
    certificate: Path | None = Field(None, exclude=True)
    region: RegionSetting = None
    smallest_face: int | None = Field(None, ge=16, le=1000)
    rotate: int = 0
    """The degrees clockwise that put its picture upright, from 0 to 359."""
    direction: Direction | None = None
    gate: str | None = Field(None, pattern=r"^\S(.*\S)?$", max_length=200, coerce_numbers_to_str=True)
    """The passport gate at which it stands, as the gates' log names it."""

    @field_validator("address")
    @classmethod
    def _has_a_known_scheme(cls, address: SecretStr | None) -> SecretStr | None:
        if address and not address.get_secret_value().strip().lower().startswith(_SCHEMES):
            raise ValueError("it must begin with rtsp://, rtsps://, http:// or https://")
        return address

    @field_validator("aliases", mode="before")
    @classmethod
    def _take_one_alias(cls, aliases: object) -> object:
        return [aliases] if isinstance(aliases, str) else aliases

    @field_validator("rotate", mode="before")
    @classmethod
    def _is_a_turn(cls, degrees: object) -> int:
        if isinstance(degrees, bool) or not isinstance(degrees, int | float) or degrees not in range(-359, 360):
            raise ValueError("it is whole degrees clockwise from -359 to 359, such as 90, 180 or 270")
        return int(degrees) % 360
