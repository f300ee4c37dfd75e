"""What is painted over, given what the detector says of each frame."""

import gc

import numpy as np

from facestream.records import Box
from facestream.tasks.blurring.covers import covers_of
from facestream.tasks.blurring.following import MOST_NEAR, Seen
from facestream.vision.detection import Detection

RATE = 20
HERE = Box(100, 100, 50, 50)


def face(box=HERE, score=0.9):
    return Detection(box, np.zeros((5, 2), np.float32), score)


def covers(found, frames=80, matches=None, times=None):
    """`found` has the faces by frame, and `matches` the frames in which the face at HERE matches a listing."""

    def compare(frame, tracks):
        for track in tracks:
            if frame in matches and track.seen[-1].box == HERE:
                track.seen[-1].listing = "ann"
                track.seen[-1].is_clear = True

    timed = zip(times or [frame / RATE for frame in range(frames)], range(frames), strict=True)
    return list(covers_of(timed, lambda _, frame: found.get(frame, []), compare if matches else None))


def is_hidden(box, own):
    return any(cover.shared_area(box) == box.width * box.height for cover in own.boxes)


def frames_hidden(all_covers, box=HERE):
    return [frame for frame, own in enumerate(all_covers) if is_hidden(box, own)]


def test_a_face_is_hidden_before_it_is_found_between_and_after():
    assert frames_hidden(covers({30: [face()], 50: [face()]})) == list(range(20, 61))


def test_a_moving_face_is_hidden_along_its_course():
    boxes = [HERE._replace(x=100 + 6 * frame) for frame in range(49)]
    found = {frame: [face(boxes[frame])] for frame in (*range(10, 20), *range(27, 40))}
    assert all(map(is_hidden, boxes, covers(found, frames=49)))


def test_faint_answers_count_only_on_the_track_of_a_face():
    faint = {frame: [face(score=0.2)] for frame in range(80)}
    assert frames_hidden(covers(faint)) == []
    assert frames_hidden(covers(faint | {35: [face()]})) == list(range(80))


def test_a_faint_answer_that_is_far_off_does_not_uncover_the_face():
    found = {10: [face()], 11: [face(HERE._replace(x=140), 0.2)], 12: [face()]}
    assert 11 in frames_hidden(covers(found))


def test_frames_that_are_far_apart_are_bridged_too():
    assert frames_hidden(covers({4: [face()]}, frames=9, times=range(0, 90, 10))) == [2, 3, 4, 5, 6]


def test_a_wrong_time_does_not_uncover_the_frames_after_it():
    times = [100, *(frame / RATE for frame in range(1, 20))]
    assert frames_hidden(covers({frame: [face()] for frame in range(20)}, 20, times=times)) == list(range(20))


def test_a_track_that_passes_to_a_stranger_is_hidden_from_that_frame():
    found = {frame: [face()] for frame in range(80)}
    assert frames_hidden(covers(found, matches=range(20, 40))) == [*range(20), *range(40, 80)]


def test_a_few_chance_matches_leave_nobody_sharp():
    found = {frame: [face()] for frame in range(80)}
    assert frames_hidden(covers(found, matches={0, 1, 30, 31, 32, 33, 60, 79})) == list(range(80))


def test_a_stranger_who_overlaps_a_listed_person_is_hidden():
    behind = HERE._replace(x=130)
    all_covers = covers({frame: [face(), face(behind)] for frame in range(80)}, matches=range(80))
    assert {(tuple(own.boxes), own.kept) for own in all_covers} == {((behind,), 1)}


def test_memory_is_bounded_even_where_time_stands_still():
    all_covers = covers_of(((0, frame) for frame in range(10**9)), lambda *_: [face()])
    for _ in range(3 * MOST_NEAR):
        next(all_covers)
    assert sum(isinstance(own, Seen) for own in gc.get_objects()) <= 2 * MOST_NEAR + 2
