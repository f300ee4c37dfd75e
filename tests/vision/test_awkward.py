"""Faces that the model cannot read, turned cameras and reflections, with real faces."""

import json
import zipfile

import cv2
import numpy as np
import pytest
from filming import frames, visits

from facestream import Site
from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.worker import observer_for
from facestream.records import Box, Flaw, Frame, Slice
from facestream.settings import load_settings
from facestream.sources.jpeg import from_jpeg
from facestream.storm import Glimpse
from facestream.vision.models import CameraView, Recipe, locate_models
from facestream.vision.pack import load_pack
from facestream.vision.portraits import only_face
from facestream.vision.turning import Turning

SLICE = Slice("", "gate", 0, 1)


@pytest.fixture(scope="module")
def observer(models):
    pack = load_pack()
    cameras = (CameraView("set", (0, 0, 1, 0.5), 40, rotate=90),)
    return observer_for(Recipe(pack, locate_models(pack, models), 40, cameras))


def hall(*heads):
    frame = np.full((200, 360, 3), 110, np.uint8)
    for left, head in zip((50, 220), heads, strict=False):
        frame[40 : 40 + len(head), left : left + head.shape[1]] = head
    return frame


def seen_in(observer, *images, camera="gate"):
    # Its time is not one of those at which a still scene is searched.
    timed = [Frame(2_000_000 + number, np.ascontiguousarray(image)) for number, image in enumerate(images)]
    return observer.observe(Slice("", camera, 0, 1), timed)


def pixelated(photo):
    small = cv2.resize(photo, (13, 16), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (92, 112), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize("spoil", [pixelated, lambda photo: 255 - photo, lambda photo: cv2.blur(photo, (1, 25))])
def test_faces_that_cannot_be_read_are_named_and_reach_no_track(observer, faces, spoil):
    seen = [seen_in(observer, hall(spoil(photos[0]))) for photos in list(faces.values())[:10]]
    assert not any(observation.faces for observation in seen)
    assert any(Flaw.UNREADABLE in observation.turned_away for observation in seen)


def test_an_unreadable_face_is_refused_and_no_bystander_takes_its_place(observer, faces):
    photo = hall(cv2.blur(faces["s10"][0], (1, 25)), cv2.resize(faces["s6"][0], None, fx=0.6, fy=0.6))[:, :290]
    with pytest.raises(UnreadableError, match="unreadable"):
        observer.main_face(photo)
    with pytest.raises(UnreadableError):
        only_face(observer, photo)


@pytest.mark.parametrize("turn", [90, 180, 270, 60, 300])
def test_a_turn_is_found_and_boxes_stay_in_the_recorded_frame(observer, faces, turn):
    upright = hall(faces["s5"][0])
    (known,) = seen_in(observer, upright).faces
    mounting = Turning.of_whole(upright, 360 - turn)
    seen = seen_in(observer, mounting.apply(upright))
    (face,) = seen.faces
    assert abs(seen.turn - turn) <= (10 if turn % 90 else 0)
    assert face.feature @ known.feature > 0.85
    assert mounting.box_in_frame(face.box, pixel=1).distance(known.box) < 0.3


def test_a_turned_face_crosses_from_the_detect_bolt_to_the_embed_bolt(observer, faces):
    walk = [np.rot90(np.roll(hall(faces["s6"][0]), 8 * step, axis=1)) for step in range(4)]
    (known,) = seen_in(observer, *walk).faces
    paths, _ = observer.detect([Frame(number, image.copy()) for number, image in enumerate(walk)])
    seen = observer.embed(SLICE, [[Glimpse.of_seen(glimpse).as_seen() for glimpse in path] for path in paths], ())
    assert (seen.turn, seen.faces[0].first_box) == (90, known.first_box)
    assert seen.faces[0].feature @ known.feature > 0.9


def test_with_rotate_nothing_is_found_turned_and_the_region_is_of_the_recorded_picture(observer, faces):
    still = np.rot90(hall(faces["s5"][0], faces["s6"][0]))
    seen = seen_in(observer, still, still, camera="set")
    assert (seen.turn, [face.box.y < 180 for face in seen.faces]) == (None, [True])


@pytest.mark.parametrize("rotate", [360, 12.5, "left", True])
def test_a_bad_rotate_is_refused(rotate):
    with pytest.raises(FacestreamError, match="whole degrees clockwise"):
        load_settings(cameras=[{"name": "gate", "rotate": rotate}])


def test_a_sideways_camera_is_counted_named_and_gives_frames_for_a_case(tmp_path, models, faces):
    (tmp_path / "gate").mkdir()
    for hour in range(3):
        photo = np.rot90(hall(faces["s5"][hour], faces[("s6", "s10", "s11")[hour]][0]))
        cv2.imwrite(str(tmp_path / f"gate/20250303T1{hour}0000Z.png"), photo)
    with Site(tmp_path / "data", models=models, workers=1) as site:
        site.run(tmp_path / "gate")
        assert visits(site) == [3, 1, 1, 1]
        assert any("set rotate = 90" in finding.text for finding in site.doctor().findings)
        made = site.cases.save(site.report().people[0].person, tmp_path / "case.zip", sharp=True)
        recipe = site._opened.inference.recipe
    assert made.frames == 3
    archive = zipfile.ZipFile(tmp_path / "case.zip")
    (visit,) = json.loads(archive.read("case.json"))["crossings"][0]["visits"]
    (left_sharp,) = observer_for(recipe).faces_in(from_jpeg(archive.read(visit["frame"]["file"])))
    assert left_sharp.box.distance(Box(*visit["sightings"][0]["box"])) < 0.25
    with Site(tmp_path / "data", models=models, cameras=[{"name": "gate", "rotate": -270}]) as site:
        assert [camera.faults for camera in site.cameras.health()] == [[]]


@pytest.mark.parametrize("side", [1, -1])
def test_a_walk_beside_its_dim_and_narrow_reflection_is_one_face(observer, faces, side):
    def with_glass(frame):
        glass = cv2.convertScaleAbs(cv2.resize(frame[:, 199::-1], None, fx=0.75, fy=1), alpha=0.6, beta=30)
        return np.hstack([frame[:, :200], glass])[:, ::side]

    seen = seen_in(observer, *map(with_glass, list(frames([(faces["s5"][0], 0, 0, 2)], 2))[::5]))
    (face,) = seen.faces
    assert (seen.turned_away, face.box.x < 150) == ((Flaw.REFLECTED,), side == 1)


def test_twins_side_by_side_stay_two(observer, faces):
    twins = [(faces[who][0], faces[who][other]) for who in ("s5", "s6", "s10") for other in (0, 1)]
    assert [len(seen_in(observer, hall(*pair)).faces) for pair in twins] == [2] * 6
