"""The verdict and the prompts, on evidence that is written out by hand."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from facestream.recognition.liveness.evidence import Evidence, Step
from facestream.recognition.liveness.prompts import Prompt, follows
from facestream.recognition.liveness.verdict import Reason, judge
from facestream.words import Language, words_in

STILL = Evidence(
    time=0,
    appearance=1,
    relief=0,
    parallax=0.1,
    cover=0,
    step=Step(),
    after_cut=False,
    turn=0,
    size=100,
    head=np.zeros((1, 1), np.uint8),
    patch=np.zeros((1, 1), np.uint8),
    feature=np.ones(1, np.float32),
)
MOVING = [0, 0, 0, 1.2, 1.2]


def run_of(name, values, **others):
    return [replace(STILL, **{name: value}, **others) for value in values]


@pytest.mark.parametrize(
    ("reliefs", "appearance", "reasons"),
    [
        (MOVING, 1, [Reason.LOOKS_LIVE, Reason.HAS_DEPTH]),
        ([0, 0, 0, 9, 9], 0.6, [Reason.LOOKS_LIVE, Reason.HAS_DEPTH]),
        (MOVING, 0.6, [Reason.LOOKS_LIKE_PICTURE]),
        ([0, 0, 0, 99, 99], 0.4, [Reason.LOOKS_LIKE_PICTURE]),
        ([0, 0, 0, 99, 0], 1, [Reason.FLAT]),
        ([0] * 40, 0.1, [Reason.LOOKS_LIKE_PICTURE, Reason.FLAT]),
        ([9] * 4, 1, [Reason.TOO_FEW_FRAMES]),
        ([], 1, [Reason.NO_FACE]),
    ],
)
def test_a_face_must_both_look_live_and_move(reliefs, appearance, reasons):
    assert judge(run_of("relief", reliefs, appearance=appearance)) == (Reason.HAS_DEPTH in reasons, reasons)


@pytest.mark.parametrize(
    ("parallax", "covers", "reasons"),
    [
        pytest.param(0.1, [0.03] * 5, [Reason.LOOKS_LIVE, Reason.HAS_DEPTH], id="a blink"),
        pytest.param(0.5, [0.2] * 5, [Reason.LOOKS_LIVE, Reason.HAS_DEPTH], id="a turn"),
        pytest.param(0.1, [0, 0, 0, 0.9, 0], [Reason.LOOKS_LIVE, Reason.HAS_DEPTH], id="one bad frame"),
        pytest.param(0.1, [0.2] * 5, [Reason.COVERED], id="a finger"),
        pytest.param(0.1, [0.2, 0.2, 0, 0, 0], [Reason.COVERED], id="a finger that has come to rest"),
        pytest.param(0, [0] * 5, [Reason.FLAT], id="never followed"),
    ],
)
def test_a_change_of_the_skin_must_come_with_parallax(parallax, covers, reasons):
    assert judge(run_of("cover", covers, relief=2, parallax=parallax)).reasons == reasons


def test_what_came_before_a_cut_counts_for_nothing():
    evidence = [*run_of("relief", MOVING), replace(STILL, after_cut=True)]
    assert judge(evidence) == (False, [Reason.FACE_CHANGED])
    assert judge(evidence + [STILL] * 9) == (False, [Reason.FLAT])
    assert judge(evidence + run_of("relief", MOVING)).live


@pytest.mark.parametrize(
    ("evidence", "followed"),
    [
        (run_of("turn", [0, 0.1, 0.3, 0.4], relief=2), [Prompt.LEFT]),
        (run_of("turn", [0, -0.3, -0.4, 0], relief=2), [Prompt.RIGHT]),
        (run_of("size", [100, 110, 120, 130]), [Prompt.CLOSER]),
        pytest.param(run_of("size", [130, 120, 110, 100]), [], id="going away"),
        pytest.param(run_of("turn", [0, 0.1, 0.3, 0.4]), [], id="flat"),
        pytest.param(run_of("turn", [0, 0, 0.4, 0], relief=2), [], id="one frame"),
        pytest.param(run_of("turn", [-0.5, -0.2, 0, 0], relief=2), [], id="turned at first"),
        pytest.param(run_of("turn", [0, 0.3, 0.3, -0.3, -0.3], relief=2), [], id="both ways"),
        pytest.param([STILL, *run_of("size", [130, 130], after_cut=True)], [], id="swapped"),
        ([], []),
    ],
)
def test_only_the_move_that_was_made_is_followed(evidence, followed):
    assert [prompt for prompt in Prompt if follows(prompt, evidence)] == followed


def test_every_reason_has_words():
    for language in Language:
        codes = {"error.no_liveness_models", *(f"liveness.{reason}" for reason in Reason)}
        assert codes <= words_in(language).texts.keys()


def test_only_workers_load_opencv():
    modules = "facestream.recognition.liveness.videos, facestream.recognition.liveness.prompts"
    program = f"import sys, {modules}; print({{'cv2', 'openvino'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
