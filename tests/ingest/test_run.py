"""Counting real faces with the real models, through the library."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import psutil
import pytest
from filming import HALL_VISITS, film, frames, visits

from facestream import FacestreamError, Progress, Site
from facestream.demo.film import FRAME_RATE, write_video

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)


def test_the_same_sightings_at_any_number_of_workers_and_order_of_files(tmp_path, models, hall):
    exports = []
    for workers, files in ((1, [hall]), (3, sorted(hall.glob("*/*"), reverse=True))):
        with Site(tmp_path / str(workers), models=models, workers=workers) as site:
            site.run(files)
            assert [(row.visits, row.flagged) for row in site.report().people] == [(6, True), (3, False), (1, False)]
            exports.append(list(site.export()))
    assert exports[0] == exports[1]


def test_a_file_again_or_a_copy_adds_nothing(site, tmp_path, hall):
    original = next(hall.glob("gate-a/*"))
    copy = shutil.copy(original, tmp_path / "untimed copy.mp4")
    assert {file.path: file.status for file in site.run([copy, original]).files} == {original: "new", copy: "copy"}
    before = list(site.export())
    assert [site.run(path, camera="other").files[0].status for path in (original, copy)] == ["already counted"] * 2
    assert before and list(site.export()) == before


def test_redo_replaces_a_files_sightings(site, hall):
    site.run(hall)
    moved = min(hall.glob("gate-a/*"))
    (file,) = site.run(moved, redo=True, camera="gate-c", start="2025-03-05T01:00:00.9").files
    assert (file.status, visits(site)) == ("redone", HALL_VISITS)
    assert {(s.camera, s.start.day) for s in site.export() if s.file == str(moved)} == {("gate-c", 5)}


def test_neither_a_rerun_nor_redo_brings_back_the_erased(site, hall):
    site.run(hall)
    site.erase(site.report().people[0].person)
    site.run(hall)
    assert visits(site) == HALL_VISITS[1:]
    site.run(hall, redo=True, start="2025-03-05T01:00:00.9", sequential=True)
    assert visits(site) == HALL_VISITS[1:]


def test_redo_keeps_out_someone_erased_who_shuffled_across_the_frame(site, tmp_path, faces):
    def shuffling():
        for n in range(24 * FRAME_RATE):
            frame = np.full((224, 800, 3), 100, np.uint8)
            frame[50:162, n * 2 - n // 8 :][:, :92] = faces["s5"][0]
            yield frame

    write_video(tmp_path / "queue.mp4", shuffling())
    site.run(tmp_path / "queue.mp4", start=NOON)
    (row,) = site.report().people
    site.erase(row.person)
    site.run(tmp_path / "queue.mp4", start=NOON + timedelta(seconds=0.7), redo=True)
    assert visits(site) == []


def test_redo_keeps_whoever_stepped_into_the_place_of_the_erased(site, tmp_path, faces):
    photos = [faces["s5"][0]] * 4 * FRAME_RATE + [faces["s6"][0]] * FRAME_RATE
    write_video(tmp_path / "desk.mp4", (np.pad(photo, ((56, 56), (66, 66), (0, 0)), "edge") for photo in photos))
    site.run(tmp_path / "desk.mp4", start=NOON)
    first, second = site.report().people
    site.erase(first.person)
    site.run(tmp_path / "desk.mp4", start=NOON, redo=True)
    assert [row.first_seen for row in site.report().people] == [second.first_seen]


@pytest.mark.parametrize("name", ["growing.mkv", "growing.ts"])
def test_a_file_that_has_grown_is_counted_on_from_where_it_ended(site, tmp_path, faces, name):
    walks = [(faces["s6"][0], 1, 0, 3), (faces["s5"][0], 0, 1, 4), (faces["s5"][1], 0, 16, 19)]
    path = film(tmp_path / name, walks)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4])
    os.utime(path, (NOON.timestamp(),) * 2)
    site.run(path)
    site.erase(site.report().people[0].person)
    path.write_bytes(whole)
    assert (site.run(path).files[0].status, visits(site)) == ("resumed", [2])
    assert site.run(shutil.copy(path, tmp_path / f"copy-{name}")).files[0].status == "already counted"
    film(path, [(faces["s10"][0], 0, 0, 3)])
    assert (site.run(path, start="2025-03-04T12:00").files[0].status, visits(site)) == ("new", [2, 1])


def test_unreadable_files_are_named_and_the_others_counted(site, tmp_path, hall, faces):
    good, bad = next(hall.glob("gate-a/*")), tmp_path / "bad"
    bad.mkdir()
    (bad / "empty.mp4").touch()
    (bad / "text.mp4").write_text("not a video at all")
    (bad / "no-index.mp4").write_bytes(good.read_bytes()[:9000])
    (bad / "cut.jpg").write_bytes(cv2.imencode(".jpg", faces["s6"][0])[1][:900])
    os.mkfifo(bad / "pipe.mp4")
    (tmp_path / "nothing").mkdir()
    result = site.run([bad, good, tmp_path / "missing.mp4", tmp_path / "nothing"])
    causes = {file.path.name: file.note for file in result.failed}
    expected = {
        "empty.mp4": "empty",
        "text.mp4": "not a video",
        "no-index.mp4": "cut off",
        "cut.jpg": "damaged photo",
        "pipe.mp4": "not an ordinary file",
        "missing.mp4": "No such file",
        "nothing": "no videos or photos",
    }
    assert causes.keys() == expected.keys()
    assert [name for name, cause in expected.items() if cause not in causes[name]] == []
    assert {sighting.file for sighting in site.export()} == {str(good)}


def test_a_worker_that_dies_is_replaced(site, hall):
    class Killer(Progress):
        victims = ()

        def counting(self, seconds_counted, seconds):
            if seconds_counted and not self.victims:
                children = psutil.Process().children()
                self.victims = [child for child in children if "inference.serving" in " ".join(child.cmdline())]
                for worker in self.victims:
                    worker.kill()

    killer = Killer()
    assert site.run(hall, progress=killer).failed == []
    assert killer.victims and visits(site) == HALL_VISITS


def test_people_who_take_each_others_place_within_a_slice_stay_apart(site, tmp_path, faces):
    subjects = ["s5", "s6", "s10", "s11"]
    film(tmp_path / "cuts.mp4", [(faces[who][0], 1, n * 1.3, (n + 1) * 1.3) for n, who in enumerate(subjects)])
    site.run(tmp_path / "cuts.mp4", start=NOON)
    assert visits(site) == [1, 1, 1, 1]


def test_poor_faces_found_nobody_and_are_tallied(site, tmp_path, faces):
    frame = np.full((448, 800, 3), 100, np.uint8)
    frame[50:84, 50:78] = cv2.resize(faces["s5"][0], (28, 34), interpolation=cv2.INTER_AREA)
    frame[100:324, 300:484] = cv2.GaussianBlur(cv2.resize(faces["s6"][0], (184, 224)), (0, 0), 11)
    frame[100:324, 700:] = cv2.resize(faces["s10"][0], (184, 224))[:, :100]
    write_video(tmp_path / "poor.mp4", [frame] * 20)
    result = site.run(tmp_path / "poor.mp4", camera="gate")
    assert visits(site) == []
    assert sum(result.turned_away["gate"].values()) >= 2


def test_search_finds_a_person_from_a_photo_that_was_never_filmed(site, tmp_path, hall, faces):
    site.run(hall)
    for who in ("s6", "s12"):
        cv2.imwrite(str(tmp_path / f"{who}.png"), faces[who][8])
    cv2.imwrite(str(tmp_path / "wall.png"), np.full((200, 200, 3), 90, np.uint8))
    assert [match.person for match in site.search(tmp_path / "s6.png").matches] == [site.report().people[1].person]
    assert site.search(tmp_path / "s12.png").matches == []
    with pytest.raises(FacestreamError, match=r"wall\.png: no face"):
        site.search(tmp_path / "wall.png")


def stream(walks, seconds):
    return [(NOON + timedelta(seconds=n / FRAME_RATE), f[..., ::-1]) for n, f in enumerate(frames(walks, seconds))]


@pytest.mark.parametrize("at_once", [1000, 7])
def test_frames_from_a_program(site, tmp_path, faces, at_once):
    filmed = stream([(faces["s5"][0], 0, 0, 3), (faces["s6"][0], 1, 1, 4), (faces["s5"][1], 2, 15, 18)], 18)
    for first in range(0, len(filmed), at_once):
        site.add_frames("gate", filmed[first : first + at_once])
    before = list(site.export())
    site.add_frames("gate", filmed[5:])
    assert (visits(site), list(site.export())) == ([2, 1], before)
    cv2.imwrite(str(tmp_path / "s6.png"), faces["s6"][3])
    assert len(site.search(tmp_path / "s6.png").matches) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([(NOON, np.zeros((9, 9), np.uint8))], "RGB"),
        ([(1.0, np.zeros((9, 9, 3), np.uint8))], "not float"),
        ([np.zeros((9, 9, 3), np.uint8)], "pair"),
        ([(NOON, np.zeros((9, 9, 3)))], "uint8"),
        ([(NOON + timedelta(seconds=s), np.zeros((9, 9, 3), np.uint8)) for s in (5, 1)], "order of time"),
    ],
)
def test_bad_frames_are_refused(site, given, message):
    with pytest.raises(FacestreamError, match=message):
        site.add_frames("gate", given)


def test_a_crop_is_had_by_its_sighting_or_its_id(site, portraits):
    site.run(portraits / "s5/s5_0001.png", start="2025-03-03T12:00")
    (sighting,) = site.export()
    assert site.crop(sighting.id) == site.crop(sighting) is not None
    for wrong, cause in (("text", "not the id of"), (7, "not of int")):
        with pytest.raises(FacestreamError, match=cause):
            site.crop(wrong)
