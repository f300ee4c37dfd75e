"""Small videos whose every frame shows its own time and which way is up, and whose sound beeps at each flash."""

from fractions import Fraction

import av
import cv2
import numpy as np

RATE = 25
SAMPLE_RATE = 48_000
BEEP_SECONDS = 0.08
RED = (30, 30, 200)
_BITS = 12


def marked(number, size=(192, 108), flash=False):
    """BGR. The top left is red, the top right flashes, and the bottom shows the frame's number in binary."""
    image = np.full((108, 192, 3), 90, np.uint8)
    image[:54, :64] = RED
    image[:54, 128:] = 255 if flash else 0
    for bit in range(_BITS):
        image[72:, 16 * bit : 16 * bit + 16] = 235 if number >> bit & 1 else 20
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _at(image, x, y):
    return image[int(y * image.shape[0]), int(x * image.shape[1])].astype(int)


def number_in(image):
    return sum(int(_at(image, (bit + 0.5) / _BITS, 0.85).mean() > 128) << bit for bit in range(_BITS))


def is_upright(image, tolerance=12):
    """Whether the red is where it was drawn, and as red."""
    return np.abs(_at(image, 0.15, 0.25) - RED).max() <= tolerance


def write_film(
    path,
    seconds=2,
    *,
    size=(192, 108),
    numbers=None,
    flashes=(1,),
    sound=(0, None),
    sound_gap=(0, 0),
    layout="mono",
    turn=0,
    squeeze=1,
    codec="libx264",
    options=None,
    muxer_options=None,
    metadata=None,
    draw=marked,
    **context,
):
    """`numbers` are the frames that it has, at RATE. `sound` is the track's start and end, or None for no track."""
    numbers = range(round(seconds * RATE)) if numbers is None else numbers
    with av.open(path, "w", container_options=muxer_options) as output:
        output.metadata.update(metadata or {})
        video = output.add_stream(codec, RATE, {"preset": "veryfast", "crf": "12", "g": "25"} | (options or {}))
        video.codec_context.width = size[1] if turn % 180 else size[0] // squeeze
        video.codec_context.height = size[0] if turn % 180 else size[1]
        video.codec_context.sample_aspect_ratio = Fraction(squeeze)
        for name, value in ({"pix_fmt": "yuv420p", "thread_count": 1} | context).items():
            setattr(video.codec_context, name, value)
        if turn:
            video.set_display_rotation(turn)
        packets = []
        if sound:
            span = (sound[0], sound[1] or seconds)
            packets += _sound_packets(output, span, sound_gap, flashes, layout, "aac")
        for number in numbers:
            image = draw(number, size, any(0 <= number - round(flash * RATE) < 2 for flash in flashes))
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(image, -turn // 90)), "bgr24")
            frame = frame.reformat(
                format=video.codec_context.pix_fmt,
                dst_colorspace="itu709" if context.get("colorspace") == 1 else "itu601",
                dst_color_range=context.get("color_range", 1),
            )
            frame.pts = number
            frame.time_base = Fraction(1, RATE)
            packets += video.encode(frame)
        packets += video.encode()
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def write_sound(path, codec, seconds=2, beeps=(1,)):
    with av.open(path, "w") as output:
        output.mux(_sound_packets(output, (0, seconds), (0, 0), beeps, "stereo", codec))
    return path


def _sound_packets(output, span, gap, beeps, layout, codec):
    stream = output.add_stream(codec, SAMPLE_RATE, {"aac_coder": "fast"} if codec == "aac" else {}, layout=layout)
    first = round(span[0] * SAMPLE_RATE)
    times = np.arange(first, round(span[1] * SAMPLE_RATE)) / SAMPLE_RATE
    wave = 0.6 * np.sin(2000 * np.pi * times) * sum((beep <= times) & (times < beep + BEEP_SECONDS) for beep in beeps)
    interleaved = np.repeat(wave.astype(np.float32), av.AudioLayout(layout).nb_channels)
    frame = av.AudioFrame.from_ndarray(interleaved[None], "flt", layout)
    frame.sample_rate = SAMPLE_RATE
    frame.time_base = Fraction(1, SAMPLE_RATE)
    frame.pts = first
    packets = stream.encode(frame) + stream.encode()
    return [packet for packet in packets if not gap[0] < packet.pts / SAMPLE_RATE < gap[1]]


def frames_of(path):
    """Each frame's time and BGR image, as FFmpeg alone reads them."""
    with av.open(path) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def flashes_in(path):
    timed = [(time, _at(image, 0.85, 0.25).mean() > 128) for time, image in frames_of(path)]
    return [time for (time, lit), (_, was_lit) in zip(timed[1:], timed, strict=False) if lit and not was_lit]


def beeps_in(path):
    """By counting samples from the first stamp, as a player does, so a gap in the stamps shows as a fault."""
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    return [frames[0].time + time for time in beeps_among(frames)]


def beeps_among(frames):
    resampler = av.AudioResampler("flt", "mono")
    wave = np.concatenate([mono.to_ndarray()[0] for frame in frames for mono in resampler.resample(frame)])
    loud = np.flatnonzero(np.abs(wave) > 0.2) / frames[0].sample_rate
    return list(loud[np.diff(loud, prepend=-1) > BEEP_SECONDS])


def codes_of(phrases):
    return [phrase.code.rpartition(".")[2] for phrase in phrases]
