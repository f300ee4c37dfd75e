"""Every Python block in the README and the manual runs, and the reference is that of the docstrings."""

import os
import subprocess
import sys
from uuid import uuid4

import cv2
import pytest
import servers
import write_reference
from manual import BLOCKS, block_with, write_frame

import facestream
import facestream.storm

# What a block must print, by a text that only it has.
PRINTS = {
    'site.run("recordings")': [" 6 True\n", " 3 False\n"],
    "site.tasks.run(": ["done None\n", "mp4.mp4 "],
    "site.add_frames(": ["visits=1"],
    "recognizer.compare(": [" True\n", "notes.txt: not a photo", "one.jpg 1\n"],
}


@pytest.fixture
def folder(tmp_path, hall, portraits):
    """With every file that a block names."""
    write_frame(tmp_path)
    (tmp_path / "recordings").symlink_to(hall)
    (tmp_path / "gate.mp4").symlink_to(min(hall.glob("*/*")))
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/notes.txt").write_text("notes")
    for name, photo in zip(("one", "other"), sorted(portraits.glob("s5/*")), strict=False):
        cv2.imwrite(str(tmp_path / f"photos/{name}.jpg"), cv2.imread(str(photo)))
    return tmp_path


def case(name, block):
    return pytest.param(block, id=name, marks=[pytest.mark.cluster] if "Producer" in block else [])


@pytest.mark.parametrize("block", [case(*item) for item in BLOCKS.items()])
def test_the_block_runs(block, folder, models):
    environment = os.environ | {"FACESTREAM_MODELS": str(models)}
    if "Producer" in block:
        environment |= {"FACESTREAM_CONFIG": servers.CONFIG, "FACESTREAM_SITE": f"m{uuid4().hex[:8]}"}
    (folder / "program.py").write_text(block)
    command = [sys.executable, *["-m", "pytest"] * ("def test_" in block), "program.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    expected = [text for sign, texts in PRINTS.items() if block_with(sign) == block for text in texts]
    assert [text for text in expected if text not in done.stdout] == [], done.stdout


def test_the_tutorials_bolt_and_its_test_take_under_40_lines():
    assert len(block_with("class IgnoreLeft").splitlines()) < 40


def test_the_reference_is_current_and_has_every_name():
    assert write_reference.PAGE.read_text() == write_reference.reference(), "run tools/write_reference.py"
    public = {getattr(module, name) for module in (facestream, facestream.storm) for name in module.__all__}
    assert public - write_reference.DOCUMENTED == {facestream.Site, facestream.Progress, facestream.FacestreamError}
