"""Ordinary pictures saved as HDR video, by the formulas of ITU-R BT.2100 and BT.2087."""

import av
import numpy as np

CURVES = {"pq": 16, "hlg": 18}
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
LUMA = np.array([0.2627, 0.6780, 0.0593])


def pq_signal(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg_signal(nits):
    shown = nits / 1000
    scene = shown * np.maximum(shown @ LUMA, 1e-9)[..., None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def hdr_picture(bgr, curve, white, bits):
    """`white` is in nits."""
    nits = white * (bgr[..., ::-1] / 255) ** 2.4 @ BT709_TO_BT2020.T
    signal = pq_signal(nits) if curve == "pq" else hlg_signal(nits)
    luma = signal @ LUMA
    height, width = luma.shape
    differences = [(signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746]
    halved = [plane.reshape(height // 2, 2, width // 2, 2).mean((1, 3)) for plane in differences]
    planes = [16 + 219 * luma, *(128 + 224 * plane for plane in halved)]
    picture = av.VideoFrame(width, height, "yuv420p" if bits == 8 else "yuv420p10le")
    kind = np.uint8 if bits == 8 else np.uint16
    for target, plane in zip(picture.planes, planes, strict=True):
        rows = np.frombuffer(target, kind).reshape(target.height, -1)
        rows[:, : target.width] = np.rint(plane * 2 ** (bits - 8))
    return picture


def write_hdr(path, images, curve, *, white=203, bits=10, codec="libx264", states_colours=True):
    """Five BGR images make a second. Without `states_colours`, the file states only its curve."""
    options = {"preset": "ultrafast", "crf": "10"}
    if codec == "libx265":
        options["x265-params"] = "log-level=none"
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 5, options)
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt = "yuv420p" if bits == 8 else "yuv420p10le"
        encoder.color_trc = CURVES[curve]
        if states_colours:
            encoder.color_primaries = 9
            encoder.colorspace = 9
        for image in images:
            container.mux(stream.encode(hdr_picture(image, curve, white, bits)))
        container.mux(stream.encode())
    return path
