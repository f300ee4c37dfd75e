"""What is not a frequent traveller, or not a person at all, with real faces."""

from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
from filming import frames, visits

START = datetime(2025, 3, 3, 9, tzinfo=UTC)


def timed(seconds_and_frames):
    return ((START + timedelta(seconds=second), frame[..., ::-1]) for second, frame in seconds_and_frames)


def wall(picture=None):
    frame = np.full((200, 200, 3), 110, np.uint8)
    if picture is not None:
        frame[40 : 40 + len(picture), 50 : 50 + picture.shape[1]] = picture
    return frame


def test_a_poster_in_view_for_an_hour_is_never_flagged(site, faces):
    random, poster = np.random.default_rng(0), wall(faces["s5"][0])
    hidden = {
        second for start in range(200, 3600, 400) for second in range(start, start + int(random.integers(12, 200)))
    }
    site.add_frames("hall", timed((second, wall() if second in hidden else poster) for second in range(0, 3600, 8)))
    (row,) = site.report().people
    assert (row.visits > 5, row.flagged) == (True, False)


def test_one_traveller_who_queues_past_five_cameras_is_not_flagged(site, faces):
    for n in range(5):
        walk = frames([(faces["s6"][n], 1, 0, 2)], 2)
        site.add_frames(f"camera {n}", timed((n * 240 + number / 15, frame) for number, frame in enumerate(walk)))
    assert [(row.visits, row.flagged) for row in site.report().people] == [(5, False)]


def test_ten_minutes_in_view_store_a_handful_of_sightings(site, faces):
    random = np.random.default_rng(0)
    fidgeting = (np.roll(wall(faces["s10"][n // 30]), random.integers(-6, 7, 2), (0, 1)) for n in range(300))
    site.add_frames("desk", timed(zip(range(0, 600, 2), fidgeting, strict=True)))
    (row,) = site.report().people
    assert (row.visits, row.sightings <= 10, (row.last_seen - row.first_seen).seconds) == (1, True, 598)


def test_a_blur_a_grey_frame_and_the_back_of_a_head_found_nobody(site, faces):
    random, face = np.random.default_rng(0), faces["s5"][0]
    tiny = cv2.resize(face, (20, 24), interpolation=cv2.INTER_AREA)
    blocks = cv2.resize(random.integers(118, 138, (13, 13, 3), np.uint8), (200, 200), interpolation=cv2.INTER_NEAREST)
    # The real outline, ears and neck, with the top of the hair drawn down over the face.
    back, oval = face.copy(), cv2.ellipse(np.zeros((112, 92), np.uint8), (46, 58), (36, 50), 0, 0, 360, 1, -1) > 0
    back[oval] = np.tile(face[6:20, 23:69], (8, 2, 1))[oval]
    pictures = [wall(tiny), wall(cv2.GaussianBlur(face, (0, 0), 7)), np.full_like(blocks, 128), blocks, wall(back)]
    site.add_frames("hall", timed((20 * n + step / 5, own) for n, own in enumerate(pictures) for step in range(10)))
    assert visits(site) == []
    site.add_frames("hall", timed([(200, wall(face))]))
    assert visits(site) == [1]
