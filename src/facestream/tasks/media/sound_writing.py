"""Encoding a file's sound into an output."""

import math
from pathlib import Path
from typing import cast

import av
from av.container import OutputContainer

from facestream.tasks.media.info import SoundInfo
from facestream.tasks.media.sound import read_sound

_KBITS_A_CHANNEL = 64
_MOST_KBITS_A_CHANNEL = 256
# At a constant bit rate, LAME 4.1 fails at the end of some files. At a mean one it does not, and it sounds better.
_OPTIONS = {"aac": {"aac_coder": "fast"}, "libmp3lame": {"abr": "1"}}


class SoundWriter:
    """Adds a track to `output`, in mono or stereo. Close it, so that the source is closed."""

    def __init__(
        self,
        output: OutputContainer,
        source: Path,
        sound: SoundInfo,
        encoder: str,
        *,
        kbits: int | None = None,
        sample_rate: int | None = None,
        mono: bool = False,
    ) -> None:
        codec = av.Codec(encoder, "w")
        self.channels = 1 if mono else min(sound.channels, 2)
        self.sample_rate = _nearest_rate(codec, sample_rate or sound.sample_rate)
        self.seconds = 0.0
        """How much has been written."""
        self.damaged = False
        layout = "mono" if self.channels == 1 else "stereo"
        self._output = output
        self._stream = cast(av.AudioStream, output.add_stream(encoder, self.sample_rate, _OPTIONS.get(encoder)))
        context = self._stream.codec_context
        context.layout = av.AudioLayout(layout)
        context.bit_rate = 1000 * min(kbits or _KBITS_A_CHANNEL * self.channels, _MOST_KBITS_A_CHANNEL * self.channels)
        # The encoder converts this to its own format.
        self._frames = read_sound(
            source, rate=self.sample_rate, layout=layout, format="s32", on_damage=self._note_damage
        )

    def write_until(self, seconds: float) -> bool:
        """Returns whether there may be more."""
        while self.seconds < seconds:
            frame = next(self._frames, None)
            if frame is None:
                return False
            self.seconds += frame.samples / self.sample_rate
            self._output.mux(self._stream.encode(frame))
        return True

    def finish(self) -> None:
        self.write_until(math.inf)
        self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._frames.close()

    def _note_damage(self) -> None:
        self.damaged = True


def _nearest_rate(codec: av.Codec, wanted: int) -> int:
    """The encoder's lowest rate that loses nothing, or else its highest."""
    rates = codec.audio_rates or [wanted]
    return min((rate for rate in rates if rate >= wanted), default=max(rates))
