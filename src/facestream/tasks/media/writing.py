"""Encoding pictures into a video, with the sound of their source."""

from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self, cast

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from facestream.errors import UnreadableError
from facestream.records import Image
from facestream.tasks.media.encoders import Encoding
from facestream.tasks.media.filters import TIME_BASE
from facestream.tasks.media.info import BT709, UNSTATED, Colours, MediaInfo, PictureInfo
from facestream.tasks.media.omissions import downmix_warnings, picture_warnings, sound_warnings
from facestream.tasks.media.outputs import open_hls, open_output
from facestream.tasks.media.scaling import Scaler
from facestream.tasks.media.sound_writing import SoundWriter
from facestream.words import Phrase

# BT.709, the two of BT.601, and none. Keeping these saves a conversion, and a guess at what is not stated.
_KEPT_MATRICES = (BT709, 5, 6, UNSTATED)
_RESERVED = (0, 3)
# Matroska counts in milliseconds, so no two frames may be closer.
_LEAST_STEP = round(0.001 / TIME_BASE)
_MOST_FRAMES_A_SECOND = 240
# In frames of the usual length.
_LONGEST_EVEN_STEP = 1.5


class VideoWriter:
    """Writes a video within a `with` block: upright, with square pixels, in yuv420p, and with no metadata.

    Frames keep their times, so a variable frame rate stays in step with the sound.
    """

    def __init__(
        self,
        path: Path,
        source: Path,
        media: MediaInfo,
        encoding: Encoding | None = None,
        *,
        height: int | None = None,
        sound: bool = True,
    ) -> None:
        """`height` is the most lines. For HLS, `path` is the playlist."""
        self._path = path
        self._source = source
        self._media = media
        self._picture = media.needed_picture()
        self._encoding = encoding or Encoding()
        self._wants_sound = sound
        self._colours = _colours_for(self._picture)
        self.size = self._picture.size.within(height=height).even()
        self._frame_scaler = Scaler(self.size, self._picture.pixel_shape, "yuv420p", self._colours.matrix)
        self._image_scaler = Scaler(self.size, 1, "yuv420p", self._colours.matrix)
        self._sound: SoundWriter | None = None
        # A frame is held until the next one says how long it lasts.
        self._held: av.VideoFrame | None = None
        self._held_at = 0
        # By their stamps, of the frames within the encoder, which does not pass lengths on.
        self._lengths: dict[int | None, int] = {}
        self._segment = 0
        self._usual_length = round(1 / self._picture.frames_per_second / TIME_BASE)
        self._is_uneven = False
        self._first_decoded: int | None = None
        self._closing_stamp: int | None = None

    def __enter__(self) -> Self:
        encoder = self._encoding.encoder
        segment_seconds = self._encoding.segment_seconds
        with ExitStack() as stack:
            self._output = stack.enter_context(
                open_hls(self._path, segment_seconds) if segment_seconds else open_output(self._path, encoder.container)
            )
            self._stream = self._add_video(self._output)
            if self._wants_sound and self._media.sound:
                sound = SoundWriter(self._output, self._source, self._media.sound, encoder.sound)
                self._sound = stack.enter_context(closing(sound))
            stack.push(self._finish)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stack.__exit__(kind, error, traceback)

    def write(self, seconds: float, frame: av.VideoFrame | Image) -> None:
        """Add a frame as it was decoded, or an upright BGR array, of any size. Neither is changed.

        One that is no later than the frame before could never be seen, and is left out.
        """
        # The first frame starts the video, even where those before it could not be decoded.
        stamp = round(seconds / TIME_BASE) if self._held else 0
        if self._held and stamp < self._held_at + _LEAST_STEP:
            return
        self._encode_held(until=stamp)
        if not isinstance(frame, av.VideoFrame):
            frame = av.VideoFrame.from_ndarray(frame, "bgr24")
        # A BGR frame without a stamp was drawn, and not decoded, so its pixels are square already.
        is_drawn = frame.format.name == "bgr24" and frame.pts is None
        self._held = (self._image_scaler if is_drawn else self._frame_scaler).frame(frame)
        self._held_at = stamp

    @property
    def warnings(self) -> list[Phrase]:
        """What was left out of the source. Ask after the block."""
        warnings = picture_warnings(self._media)
        if self._wants_sound:
            warnings += sound_warnings(self._media, damaged=bool(self._sound and self._sound.damaged))
            warnings += downmix_warnings(self._media)
        return warnings

    def _add_video(self, output: OutputContainer) -> av.VideoStream:
        rate = Fraction(min(self._picture.frames_per_second, _MOST_FRAMES_A_SECOND)).limit_denominator(100_000)
        stream = cast(av.VideoStream, output.add_stream(self._encoding.encoder.name, rate, self._encoding.options()))
        stream.time_base = TIME_BASE
        context = stream.codec_context
        context.width = self.size.width
        context.height = self.size.height
        context.pix_fmt = "yuv420p"
        context.time_base = TIME_BASE
        context.sample_aspect_ratio = Fraction(1)
        context.color_range = ColorRange.MPEG
        context.colorspace = self._colours.matrix
        context.color_primaries = self._colours.primaries
        context.color_trc = self._colours.transfer
        context.thread_type = "AUTO"
        if self._encoding.codec == "hevc":
            # Apple's players take no other.
            context.codec_tag = "hvc1"
        return stream

    def _encode_held(self, until: int, *, is_last: bool = False) -> None:
        frame = self._held
        if frame is None:
            return
        frame.time_base = TIME_BASE
        frame.pts = self._held_at
        self._lengths[self._held_at] = until - self._held_at
        self._is_uneven |= until - self._held_at > _LONGEST_EVEN_STEP * self._usual_length
        # Players take an MP4's length from the stamps for decoding, which lag by some frames, however long those last.
        # A closing key frame waits for no other, so its stamp can catch up.
        if is_last and self._is_uneven:
            self._closing_stamp = self._held_at
        is_key = self._starts_segment(self._held_at) or self._closing_stamp is not None
        # Left as it was decoded, the type would be forced on the encoder.
        frame.pict_type = PictureType.I if is_key else PictureType.NONE
        self._encode(frame)

    def _starts_segment(self, stamp: int) -> bool:
        if not self._encoding.segment_seconds:
            return False
        before = self._segment
        self._segment = stamp // round(self._encoding.segment_seconds / TIME_BASE)
        return self._segment > before

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._lengths.pop(packet.pts, 0)
            if self._first_decoded is None:
                self._first_decoded = packet.dts or 0
            if packet.pts and packet.pts == self._closing_stamp:
                packet.dts = max(packet.dts or 0, packet.pts + self._first_decoded)
            if self._sound:
                self._sound.write_until(float((packet.dts or 0) * TIME_BASE))
            self._output.mux(packet)

    def _finish(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            return
        if self._held is None:
            raise UnreadableError("none of its frames can be decoded", "no_media")
        end = round(self._picture.seconds / TIME_BASE)
        self._encode_held(until=end if end > self._held_at else self._held_at + self._usual_length, is_last=True)
        self._encode(None)
        if self._sound:
            self._sound.finish()


def _colours_for(picture: PictureInfo) -> Colours:
    """What an output states. Only HDR has its curve and primaries converted."""
    if picture.hdr:
        return Colours(matrix=BT709, primaries=BT709, transfer=BT709)
    stated = picture.colours
    return Colours(
        matrix=stated.matrix if stated.matrix in _KEPT_MATRICES else BT709,
        primaries=UNSTATED if stated.primaries in _RESERVED else stated.primaries,
        transfer=UNSTATED if stated.transfer in _RESERVED else stated.transfer,
    )
