"""What a graph may ask of Whisper. This needs no extra, so that a graph can be checked anywhere."""

from typing import Literal, TypeAlias

Size: TypeAlias = Literal["tiny", "base", "small", "large-v3-turbo"]
Format: TypeAlias = Literal["vtt", "srt"]

_CODES = """
af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id is it
ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn
so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh
"""
LANGUAGES = frozenset(_CODES.split())
"""Those that every size knows."""
