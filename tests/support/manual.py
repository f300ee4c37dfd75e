"""The Python blocks of the README and the manual, and the files that they expect."""

import re
from pathlib import Path

import cv2
from fetch_test_models import CACHE
from filming import frames

from facestream.demo.faces import load_faces

ROOT = Path(__file__).parents[2]
BLOCKS = {
    f"{page.name}-{number}": block
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for number, block in enumerate(re.findall(r"^ *```py\w*\n(.*?)```", page.read_text(), re.DOTALL | re.MULTILINE), 1)
}


def block_with(text):
    (block,) = (block for block in BLOCKS.values() if text in block)
    return block


def write_frame(folder):
    """One face within 200 px of the left edge, and one beyond."""
    faces = load_faces(CACHE)
    (frame,) = frames([(faces["s5"][0], 0, -1, 1), (faces["s6"][0], 2, -1, 1)], 0.05)
    cv2.imwrite(str(Path(folder, "frame.jpg")), frame)


def write_tutorial(folder):
    write_frame(folder)
    file = Path(folder, "ignore_left.py")
    file.write_text(block_with("class IgnoreLeft"))
    return file
