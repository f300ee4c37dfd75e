"""A recording again, as other devices would have saved it."""

from fractions import Fraction

import av
import numpy as np


def transcode(source, target, codec="libx264", *, muxer=None, options=None, metadata=None, turn=0, **stream_settings):
    """`turn` stores the picture on its side, as a phone does. `times` maps each frame's second to another, or None."""
    times, squeeze = stream_settings.pop("times", lambda second: second), stream_settings.pop("squeeze", 1)
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(source) as original, av.open(target, "w", muxer) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, 30, options or {})
        size = original.streams.video[0].codec_context
        encoder = stream.codec_context
        encoder.width = size.height if turn % 180 else size.width // squeeze
        encoder.height = size.width if turn % 180 else size.height
        encoder.pix_fmt = stream_settings.pop("pix_fmt", "yuv420p")
        encoder.bit_rate = 2_000_000
        encoder.sample_aspect_ratio = Fraction(squeeze)
        if turn:
            stream.set_display_rotation(turn)
        for frame in original.decode(video=0):
            if (second := times(frame.time)) is not None:
                copy = _turned(frame, turn)
                for step in range(2):
                    copy.pts, copy.time_base = round(second * 30) + step, Fraction(1, 30)
                    container.mux(stream.encode(copy))
        container.mux(stream.encode())
    return target


def _turned(frame, turn):
    """A new frame, which does not tell the encoder what kind to make. Its planes are turned as they are, in YUV."""
    width, height = frame.width, frame.height
    planes = frame.to_ndarray(format="yuv420p")
    light = planes[:height]
    colours = planes[height:].reshape(2, height // 2, width // 2)
    turned = np.concatenate([np.rot90(plane, -turn // 90).ravel() for plane in (light, *colours)])
    return av.VideoFrame.from_ndarray(turned.reshape(-1, height if turn % 180 else width), "yuv420p")
