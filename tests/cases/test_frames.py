"""Whole frames: only from the file that was counted, and with nobody but the person to be made out."""

import json
import zipfile

import cv2
import numpy as np
import pytest
from filming import film

from facestream import Site
from facestream.cases.blurring import blur_all_but
from facestream.cases.evidence import cause_of
from facestream.cases.grabbing import grab
from facestream.cases.shots import Shot
from facestream.inference.worker import observer_for
from facestream.records import Box
from facestream.sources.jpeg import from_jpeg
from facestream.times import to_time
from facestream.writer.recordings import all_recordings


@pytest.fixture(scope="module")
def counted(tmp_path_factory, faces, models):
    """s5 passes twice in each of two videos, and once in a photo. Each time, somebody else is in the picture."""
    folder = tmp_path_factory.mktemp("frames")
    walks = [(faces[who][n], lane, 1 + 4 * n, 3 + 4 * n) for n in (0, 1) for lane, who in enumerate(["s5", "s6"])]
    film(folder / "gate/20250303T090000.3Z.mp4", walks)
    film(folder / "gate/20250303T100000Z.ts", walks)
    pair = np.hstack([cv2.copyMakeBorder(faces[who][3], 60, 60, 60, 60, cv2.BORDER_REPLICATE) for who in ("s5", "s10")])
    cv2.imwrite(str(folder / "gate/20250303T110000Z.png"), pair)
    with Site(folder / "data", models=models, workers=1, visit_gap_seconds=1) as site:
        site.run(folder / "gate")
        yield site, site.report().people[0].person, folder


@pytest.mark.parametrize("sharp", [False, True])
def test_each_visit_has_its_frame_in_which_only_the_person_is_found(counted, tmp_path, sharp):
    site, person, folder = counted
    made = site.cases.save(person, tmp_path / "case.zip", sharp=sharp)
    assert (made.totals.visits, made.frames, made.missing_frames) == (5, 5, {})
    archive = zipfile.ZipFile(tmp_path / "case.zip")
    facts = json.loads(archive.read("case.json"))
    assert [(source["time_from"], source["sha256"][:32] == source["digest"]) for source in facts["sources"]] == [
        ("the file's name", True)
    ] * 3
    observer = observer_for(site._opened.inference.recipe)
    for visit in (visit for crossing in facts["crossings"] for visit in crossing["visits"]):
        (sighting,) = (own for own in visit["sightings"] if own["id"] == visit["frame"]["sighting"])
        (found,) = observer.faces_in(from_jpeg(archive.read(visit["frame"]["file"])))
        assert found.box.distance(Box(*sighting["box"])) < 0.25
        assert 0 <= visit["frame"]["offset"] - sighting["offset"] < 2
    # The last is the photo, whose left half holds no bystander.
    photo = cv2.imread(str(folder / "gate/20250303T110000Z.png"))
    change = cv2.absdiff(from_jpeg(archive.read(visit["frame"]["file"])), photo)[:, : photo.shape[1] // 2]
    assert (change.mean() < 2.5) == sharp
    assert ("may still show" in archive.read("record.html").decode()) == sharp


def test_a_file_that_has_changed_or_gone_gives_no_frame_and_says_why(counted, tmp_path):
    site, person, folder = counted
    video, _, photo = sorted((folder / "gate").iterdir())
    originals = {path: path.read_bytes() for path in (video, photo)}
    try:
        video.write_bytes(originals[video] + b"\0\0\0\x08free")
        photo.unlink()
        made = site.cases.save(person, tmp_path / "case.zip")
    finally:
        for path, content in originals.items():
            path.write_bytes(content)
    causes = list(made.missing_frames.values())
    assert made.frames == 2
    assert ["has changed since it was counted" in cause for cause in causes] == [True, True, False]
    assert "no such file" in causes[-1].lower()


def test_without_the_models_no_frame_is_given(counted, tmp_path):
    _, person, folder = counted
    with Site(folder / "data", models=tmp_path, visit_gap_seconds=1) as elsewhere:
        made = elsewhere.cases.save(person, tmp_path / "case.zip")
    assert (made.frames, made.crops > 0) == (0, True)
    assert all("models" in cause for cause in made.missing_frames.values())


def test_a_face_that_is_not_the_crops_is_never_left_sharp(counted):
    site, person, _ = counted
    session = site._opened.session
    own, bystander = sorted(list(site.export())[-2:], key=lambda sighting: sighting.person != person)
    (photo,) = (found for found in all_recordings(session.store).values() if found.path == own.file)
    start = to_time(own.start, session.settings.timezone)
    shots = [
        Shot("another's", start, start + 1, bystander.box, site.crop(own)),
        Shot("nobody's", start, start + 1, Box(0, 0, 40, 40), site.crop(own)),
    ]
    frames = grab(site._opened.inference.recipe, photo, 5, shots).frames
    assert "not that of the crop" in cause_of(frames["another's"])
    assert "no face could be found" in cause_of(frames["nobody's"])


def test_faces_that_the_detector_missed_are_hidden_all_the_same(faces):
    """No box is given for the bystander, who may be small, large or turned."""
    kept = Box(20, 20, 92, 112)
    for scale, turns in ((0.2, 0), (1, 1), (1.5, 2)):
        bystander = np.rot90(cv2.resize(faces["s6"][0], None, fx=scale, fy=scale), turns)
        place = np.s_[100 : 100 + bystander.shape[0], 300 : 300 + bystander.shape[1]]
        image = np.full((448, 800, 3), 90, np.uint8)
        image[20:132, 20:112] = faces["s5"][0]
        image[place] = bystander
        blurred = blur_all_but(image, kept, [])
        assert np.array_equal(blurred[50:100, 40:90], image[50:100, 40:90])
        detail = [cv2.Laplacian(own[place].copy(), cv2.CV_32F).var() for own in (image, blurred)]
        assert detail[1] < detail[0] / 50


def test_where_two_faces_overlap_the_bystanders_is_hidden():
    image = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    blurred = blur_all_but(image, Box(100, 100, 80, 100), [Box(160, 100, 80, 100)])
    assert np.array_equal(blurred[130:170, 110:140], image[130:170, 110:140])
    assert blurred[130:170, 162:180].std() < 10


def test_a_time_that_was_made_up_is_called_so_also_after_the_file_is_met_again(site, faces, tmp_path):
    video = film(tmp_path / "gate/clip.mp4", [(faces["s5"][0], 0, 0, 1)])
    site.run(video, sequential=True)
    site.run(video, start="2025-03-03T09:00:00")
    site.cases.save(site.report().people[0].person, tmp_path / "case.zip", frames=False)
    record = zipfile.ZipFile(tmp_path / "case.zip").read("record.html").decode()
    assert "its time is guessed" in record
    assert "not the time of filming" in record
