"""What each video codec is asked for."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Codec = Literal["h264", "hevc", "vp9"]
Speed = Literal["fastest", "fast", "medium", "slow"]

DEFAULT_QUALITY = 70
_PRESETS = {"fastest": "ultrafast", "fast": "veryfast", "medium": "medium", "slow": "slow"}
_VP9_EFFORTS = {"fastest": ("realtime", 8), "fast": ("realtime", 6), "medium": ("good", 3), "slow": ("good", 1)}


class Encoder(NamedTuple):
    name: str
    container: str
    sound: str
    worst_crf: int
    best_crf: int
    """The rate factors at qualities 0 and 100. At the default quality, each encoder has about its own default."""


_ENCODERS = {
    "h264": Encoder("libx264", "mp4", "aac", 51, 11),
    "hevc": Encoder("libx265", "mp4", "aac", 51, 18),
    "vp9": Encoder("libvpx-vp9", "webm", "libopus", 63, 18),
}


@dataclass(frozen=True)
class Encoding:
    codec: Codec = "h264"
    quality: int = DEFAULT_QUALITY
    """From 1 to 100."""
    bit_rate: int | None = None
    """In kbit/s. It takes the place of `quality`."""
    speed: Speed = "fast"
    segment_seconds: float | None = None
    """With this, the output is HLS."""

    @property
    def encoder(self) -> Encoder:
        return _ENCODERS[self.codec]

    def options(self) -> dict[str, str]:
        """FFmpeg's options for the encoder."""
        return self._rate_options() | self._codec_options()

    def _rate_options(self) -> dict[str, str]:
        if self.bit_rate:
            return {"b": f"{self.bit_rate}k", "maxrate": f"{2 * self.bit_rate}k", "bufsize": f"{2 * self.bit_rate}k"}
        span = self.encoder.worst_crf - self.encoder.best_crf
        return {"b": "0", "crf": str(round(self.encoder.worst_crf - span * self.quality / 100))}

    def _codec_options(self) -> dict[str, str]:
        if self.codec == "vp9":
            deadline, effort = _VP9_EFFORTS[self.speed]
            return {"deadline": deadline, "cpu-used": str(effort), "row-mt": "1"}
        # A segment must be decodable by itself.
        options = {"preset": _PRESETS[self.speed], "forced-idr": "1"}
        if self.codec == "hevc":
            options["x265-params"] = "log-level=none:open-gop=0"
        return options
