"""Reading videos by presentation time."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from io import BytesIO
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, cast

import av
from av.container import InputContainer

from facestream.errors import UnreadableError
from facestream.records import Fingerprint, Frame
from facestream.sources.containers import DECODING, open_container
from facestream.sources.converting import Converter, refuse_large
from facestream.sources.prefixes import DIGEST_BYTES, Prefixes
from facestream.sources.reading.files import open_file
from facestream.sources.skipping import Packet, needed_packets
from facestream.sources.slicing import sample, tick
from facestream.sources.stillness import Stillness
from facestream.times import SECOND, Spans, Time

if TYPE_CHECKING:
    from facestream.sources.photos import Upload

# A playlist or script saved under a video's name would make FFmpeg open other files and addresses.
VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,dhav,gif,h264,hevc,mjpeg,jpeg_pipe,m4v,mpegvideo,ogg,mxf"
# These index their key frames and stamp every frame, so a worker can start in the middle.
_SEEKABLE = ("mov", "matroska")
# A frame can be shown this much before the packets that it is made from.
_REORDERED_FRAMES = 4
# That is what encoders do. This is what the standards allow.
_MOST_REORDERED = 16


@dataclass(frozen=True)
class Survey:
    """What a video's packets say of it. It is `cut_short` if it is damaged, or ends well before it says it does."""

    duration: Time
    key_frames: tuple[Time, ...]
    """Where decoding can start; empty if the file must be read from its beginning."""
    created: datetime | None
    cut_short: bool
    fingerprint: Fingerprint
    prefixes: Prefixes


class Video:
    """An open video. Its times are offsets from its first frame.

    Damage raises nothing while it is read: what cannot be decoded is left out, and `damaged` is set.
    """

    def __init__(self, container: InputContainer, threads: int, track: int = 0) -> None:
        streams = video_tracks(container)
        if not streams:
            raise UnreadableError("it holds no video")
        if track >= len(streams):
            raise UnreadableError(f"it no longer has a video track {track + 1}")
        self.tracks = len(streams)
        """How many video tracks the file has."""
        self._container = container
        self._stream = streams[track]
        if self._stream.codec_context is None:
            raise UnreadableError("its video is in a codec that FFmpeg cannot decode")
        refuse_large(self._stream.codec_context.width, self._stream.codec_context.height)
        self._stream.codec_context.thread_count = threads
        self._stream.codec_context.options = dict(DECODING)
        self._tick = (self._stream.time_base or Fraction(1)) * SECOND
        self._origin = self._stream.start_time or 0
        self.after_first_track = round(self._origin * self._tick - _start_of(streams[0]))
        self._frame_length = round(SECOND / (self._stream.guessed_rate or 25))
        self._seekable = is_seekable(container)
        # PyAV 19 has a kind of fraction of its own.
        shape = self._stream.sample_aspect_ratio
        self.pixel_shape = Fraction(shape.numerator, shape.denominator) if shape else Fraction(1)
        """A pixel's width over its height."""
        self.converter = Converter(self.pixel_shape)
        self.damaged = False
        # A packet of an interlaced video can be half a frame.
        self._needs_every_packet = False

    def survey(self) -> Survey:
        """Read every packet, decoding none. Raises UnreadableError if there are no frames."""
        offset = None
        latest_length = 0
        key_frames = []
        latest = 0
        digest = hashlib.sha256()
        digests = bytearray()
        fingerprint = Fingerprint(0, "")
        for packet in self._packets():
            if packet.size:
                # The last packet may be half written, so a fingerprint stops short of it.
                fingerprint = Fingerprint(len(digests) // DIGEST_BYTES, digest.hexdigest()[:32])
                digest.update(packet)
                digests += digest.digest()[:DIGEST_BYTES]
                offset = self._offset(packet.pts, offset)
                # Packets come in the order of decoding, so the last is not always the one that is shown last.
                if offset >= latest:
                    latest = offset
                    latest_length = round((packet.duration or 0) * self._tick)
                if packet.is_keyframe and self._seekable:
                    key_frames.append(offset)
        if offset is None:
            raise UnreadableError("it holds no frames")
        duration = latest + (latest_length or self._frame_length)
        declared = (self._stream.duration or 0) * self._tick
        if len(self._container.streams) == 1:
            declared = declared or Fraction(self._container.duration or 0)
        cut_short = self.damaged or (self._seekable and declared > duration + SECOND)
        prefixes = Prefixes(bytes(digests[:-DIGEST_BYTES]), self._container.metadata.get("title", ""))
        return Survey(duration, tuple(sorted(key_frames)), self._created(), cut_short, fingerprint, prefixes)

    def moves(self, packets: int, smallest_face: int) -> bool:
        """Whether the picture changes within that many packets of the start."""
        stillness = Stillness(smallest_face)
        pictures = islice(self.pictures(), max(packets - _REORDERED_FRAMES, 0))
        changes = (not stillness.shows_nothing_new(picture.reformat(format="gray")) for _, picture in pictures)
        # The first picture is always new.
        return any(islice(changes, 1, None))

    def frames(
        self, origin: Time, rate: float, smallest_face: int, covered: Spans, span: tuple[Time, Time] | None
    ) -> Iterator[Frame]:
        """Yield the sampled frames of the whole video, or of `span`, less those that `covered` holds.

        The video's first frame is taken to be at `origin`, so `span`, `covered` and the frames' times are capture times
        and not offsets.
        """
        offsets = None if span is None else (span[0] - origin, span[1] - origin)
        # Elsewhere a frame's time can depend on how many were decoded before it.
        if offsets and self._seekable:
            packets = self._packets_within(offsets)
            is_wanted = self._may_be_sampled(origin, rate, covered, offsets)
            pictures = self._decoded(needed_packets(packets, is_wanted, self._stream.codec_context), offsets)
        else:
            pictures = self.pictures(offsets)
        sampled = sample(((origin + offset, picture) for offset, picture in pictures), rate, covered)
        return self.converter.frames(sampled, smallest_face)

    def frames_during(self, origin: Time, rate: float, wanted: Spans) -> Iterator[Frame]:
        """Yield the sampled frames within a few short spans, of which there is at least one. Times are as in `frames`.

        A video with no index is decoded from its beginning, once.
        """
        offsets = [(start - origin, end - origin) for start, end in wanted.spans]
        if self._seekable:
            pictures: Iterator[tuple[Time, av.VideoFrame]] = chain.from_iterable(map(self.pictures, offsets))
        else:
            pictures = self.pictures((0, offsets[-1][1]))
        within = ((origin + offset, picture) for offset, picture in pictures if origin + offset in wanted)
        for moment, picture in sample(within, rate, Spans()):
            yield Frame(moment, self.converter.upright(picture))

    def pictures(
        self, span: tuple[Time, Time] | None = None, goes_on: Callable[[], bool] = lambda: True
    ) -> Iterator[tuple[Time, av.VideoFrame]]:
        """Yield decoded pictures with their offsets: all of them, or those within `span`.

        `goes_on` is asked at every packet, so that a caller can end a stream whose packets give no picture.
        """
        if span:
            self.seek(span[0])
        yield from self._decoded(takewhile(lambda _: goes_on(), self._packets()), span)

    def _decoded(
        self, packets: Iterable[Packet], span: tuple[Time, Time] | None
    ) -> Iterator[tuple[Time, av.VideoFrame]]:
        offset = None
        for packet in packets:
            try:
                pictures = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.damaged = True
                continue
            for picture in pictures:
                offset = self._offset(picture.pts, offset)
                self._needs_every_packet |= picture.interlaced_frame or picture.pts is None
                if span and offset >= span[1]:
                    return
                if not span or offset >= span[0]:
                    self.damaged |= picture.is_corrupt
                    yield offset, picture

    def _may_be_sampled(
        self, origin: Time, rate: float, covered: Spans, span: tuple[Time, Time]
    ) -> Callable[[Packet], bool]:
        """Give a function that tells of each packet in turn whether it is the earliest of its tick so far."""
        earliest: dict[tuple[Time, Time], Time] = {}

        def may_be_sampled(packet: Packet) -> bool:
            # After damage, any frame may have to stand in for one that is lost.
            if self.damaged or self._needs_every_packet or packet.pts is None or packet.is_discard:
                return True
            offset = self._offset(packet.pts, None)
            if not span[0] <= offset < span[1] or origin + offset in covered:
                return False
            own_tick = tick(origin + offset, rate)
            earliest[own_tick] = min(earliest.get(own_tick, offset), offset)
            return earliest[own_tick] == offset

        return may_be_sampled

    def _packets_within(self, span: tuple[Time, Time]) -> Iterator[Packet]:
        """Yield the packets from the key frame before a span to a little past its end, and then an empty one."""
        self.seek(span[0])
        past_the_end = 0
        for packet in self._packets():
            if packet.size:
                yield packet
                past_the_end = past_the_end + 1 if self._offset(packet.pts, None) >= span[1] else 0
            if past_the_end > _MOST_REORDERED:
                break
        yield cast(Packet, av.Packet())

    def skip_towards(self, offset: Time, beyond: Time) -> bool:
        """Seek so that the frame showing at `offset` is still to come, if the index has a key frame past `beyond`."""
        if not self._seekable:
            return False
        # A frame that is shown just before a key frame can be stored after it, and be made from earlier ones.
        offset -= _MOST_REORDERED * self._frame_length
        entries = self._stream.index_entries
        found = entries.search_timestamp(self._origin + int(offset / self._tick))
        if found < 0 or self._offset(entries[found].timestamp, None) <= beyond:
            return False
        self.seek(offset)
        return True

    def seek(self, offset: Time) -> None:
        """Go to the key frame before an offset, so that `pictures` or `survey` starts there."""
        if offset > 0:
            self._container.seek(self._origin + int(offset / self._tick), stream=self._stream)

    def _packets(self) -> Iterator[Packet]:
        try:
            yield from self._container.demux(self._stream)
        except (av.FFmpegError, IndexError):
            self.damaged = True

    def _offset(self, stamp: int | None, previous: Time | None) -> Time:
        """Turn a stamp into an offset. Where the stamp is missing or restarts, go one frame past `previous`."""
        following = 0 if previous is None else previous + self._frame_length
        if stamp is None:
            return following
        # Multiplying by the fraction itself would take twenty times as long, for every packet.
        offset = round((stamp - self._origin) * self._tick.numerator / self._tick.denominator)
        # In stream formats the stamps restart where recordings were joined.
        if not self._seekable and previous is not None and offset <= previous:
            return following
        return offset

    def _created(self) -> datetime | None:
        tags = {name.lower(): value for name, value in self._container.metadata.items()}
        for name in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                return datetime.fromisoformat(tags[name])
        return None


def _start_of(stream: av.VideoStream) -> Fraction:
    return (stream.start_time or 0) * (stream.time_base or Fraction(1)) * SECOND


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    """Its video streams, less any cover art."""
    return [stream for stream in container.streams.video if not stream.disposition & av.stream.Disposition.attached_pic]


def is_seekable(container: InputContainer) -> bool:
    return container.format.name.startswith(_SEEKABLE)


@contextmanager
def open_guarded(source: "Path | Upload", formats: str = VIDEO_FORMATS) -> Iterator[InputContainer]:
    """Open a file that is in one of `formats`. FFmpeg's failures, in the block too, become UnreadableError."""
    try:
        with (
            open_file(source) if isinstance(source, Path) else BytesIO(source.content) as file,
            open_container(file, {"protocol_whitelist": "file", "format_whitelist": formats}) as container,
        ):
            yield container
    except (av.InvalidDataError, av.ArgumentError, av.EOFError):
        raise UnreadableError("not a video or photo that facestream reads, or cut off before its index") from None
    except av.FFmpegError as error:
        raise UnreadableError(error.strerror or "FFmpeg cannot read it") from None


@contextmanager
def open_video(source: "Path | Upload", threads: int = 1, track: int = 0) -> Iterator[Video]:
    """Open a video file's track for the block. FFmpeg's failures, in the block too, become UnreadableError."""
    with open_guarded(source) as container:
        yield Video(container, threads, track)
