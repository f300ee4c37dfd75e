"""Input beyond the stated limits is refused by name, within bounded memory. What users bring is within them."""

import re
import struct
import zlib
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image
from filming import visits

START = "2025-03-03T12:00"


def test_small_files_that_claim_huge_pictures(site, tmp_path):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(bytes(10**7))))
    jpeg = bytearray(cv2.imencode(".jpg", np.zeros((64, 64, 3), np.uint8))[1])
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = struct.pack(">HH", 16_000, 16_000)
    (tmp_path / "b.jpg").write_bytes(jpeg)
    (tmp_path / "c.mjpeg").write_bytes(jpeg * 30)
    with av.open(str(tmp_path / "d.avi"), "w") as container:
        stream = container.add_stream("mjpeg", 5)
        stream.codec_context.width = stream.codec_context.height = 16_000
        stream.codec_context.pix_fmt = "yuvj420p"
        packet = av.Packet(bytes(jpeg))
        packet.stream, packet.pts = stream, 0
        container.mux(packet)
    notes = {file.path.name: file.note for file in site.run(sorted(tmp_path.glob("?.*")), sequential=True).failed}
    assert [name for name, note in sorted(notes.items()) if "megapixels" in note] == [
        "a.png",
        "b.jpg",
        "c.mjpeg",
        "d.avi",
    ], notes
    (worker,) = site._opened.inference.pool._processes.values()
    assert int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{worker.pid}/status").read_text())[1]) < 400_000


def test_a_50_megapixel_group_photo(site, tmp_path, faces):
    photo, people = np.full((5800, 8700, 3), 120, np.uint8), sorted(faces)
    for n, who in enumerate(people):
        photo[700 + n // 10 * 1200 :, 300 + n % 10 * 830 :][:336, :276] = cv2.resize(faces[who][0], (276, 336))
    PIL.Image.fromarray(photo).save(tmp_path / "group.jpg", quality=90)
    assert (site.run(tmp_path / "group.jpg", start=START).failed, visits(site)) == ([], [1] * len(people))


def test_more_faces_than_a_frame_may_have(site, tmp_path, faces):
    cv2.imwrite(str(tmp_path / "wall.png"), np.tile(faces["s5"][0], (30, 40, 1)))
    assert [file.note for file in site.run(tmp_path / "wall.png").failed] == ["a picture shows more than 1,000 faces"]
    assert visits(site) == []
