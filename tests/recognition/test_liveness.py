"""Looks at real clips and at simulated photos, with the real models."""

import json
from itertools import islice

import cv2
import numpy as np
import pytest
from browsing import check_layout, log_in, open_page
from filming import Shell
from playwright.sync_api import expect
from prompted import prompts_passed, turning_head
from serving import Served
from spoofing import Attack, attack, film_attack

from facestream import Site
from facestream.recognition.liveness.models import locate_liveness_models
from facestream.recognition.liveness.prompts import Prompt, follows
from facestream.recognition.liveness.verdict import Reason, judge
from facestream.recognition.liveness.videos import frames_of, judge_frames
from facestream.recognition.looks import is_same_face, look_at
from facestream.records import Frame
from facestream.times import SECOND
from facestream.vision.models import CameraView

pytestmark = pytest.mark.doors


@pytest.fixture(scope="module")
def all_models(tmp_path_factory, models, shared):
    folder = tmp_path_factory.mktemp("models")
    for path in (*models.iterdir(), *(shared / "data/liveness").glob("*.pth")):
        (folder / path.name).symlink_to(path.absolute())
    return folder


@pytest.fixture(scope="module")
def networks(all_models):
    return locate_liveness_models(all_models)


@pytest.fixture(scope="module")
def photos(shared):
    return [cv2.imread(str(path)) for path in sorted((shared / "data/faces/p0001").iterdir())]


@pytest.fixture(scope="module")
def clip(shared):
    return shared / "data/clips/help.mkv"


@pytest.fixture(scope="module")
def portrait(tmp_path_factory, clip):
    """Of the person in the clip."""
    path = tmp_path_factory.mktemp("portrait") / "portrait.png"
    cv2.imwrite(str(path), next(frames_of(clip)).image[10:210, 230:430])
    return path


@pytest.fixture(scope="module")
def swung(portrait):
    return film_attack(portrait.with_name("swung.mp4"), cv2.imread(str(portrait)), Attack.SWUNG, 1, seconds=2)


def evidence_of(recipe, networks, frames, camera=""):
    evidence = []
    for frame in frames:
        look = look_at(recipe, networks, camera, frame, evidence)
        if look and look.evidence:
            evidence.append(look.evidence)
    return evidence


def test_a_near_face_at_the_regions_edge_outranks_one_within_it(recipe, photos, portrait):
    picture = np.zeros((480, 800, 3), np.uint8)
    picture[:, :480] = cv2.resize(photos[0], (480, 480))
    picture[:200, 550:750] = cv2.imread(str(portrait))
    views = [CameraView(name, (left, 0, 1 - left, 1), 40) for name, left in (("wide", 0.35), ("narrow", 0.6))]
    recipe = recipe._replace(cameras=(*views, CameraView("floor", (0.7, 0.8, 0.3, 0.2), 40)))
    wide, narrow, floor = (look_at(recipe, None, view.camera, Frame(7, picture), []) for view in recipe.cameras)
    assert wide.box.x < 280
    assert 0.2 < wide.rival < 0.6
    assert (wide.time, wide.evidence) == (7, None)
    assert narrow.box.x > 500
    assert narrow.rival == 0
    assert not is_same_face(recipe, wide.face, narrow.face)
    assert floor is None


def test_a_camera_on_its_side_gives_the_same_evidence(recipe, networks, clip):
    frames = list(islice(frames_of(clip), 14))
    recipe = recipe._replace(cameras=(CameraView("side", None, 40, rotate=90),))
    on_side = [Frame(frame.time, np.rot90(frame.image).copy()) for frame in frames]
    turned = evidence_of(recipe, networks, on_side, "side")
    upright = evidence_of(recipe, networks, frames)
    assert judge(turned).live
    assert np.median([own.appearance for own in turned]) == pytest.approx(
        np.median([own.appearance for own in upright]), abs=0.1
    )


@pytest.mark.parametrize("kind", Attack)
def test_a_photo_is_flat_and_turns_neither_way(recipe, networks, photos, kind):
    evidence = evidence_of(recipe, networks, attack(photos[0], kind, seed=2, seconds=2))
    assert Reason.FLAT in judge(evidence).reasons
    assert not any(judge(evidence[:length]).live for length in range(len(evidence)))
    assert not follows(Prompt.LEFT, evidence)
    assert not follows(Prompt.RIGHT, evidence)


def test_a_finger_over_a_photo_has_relief_but_is_not_live(recipe, networks, photos):
    evidence = evidence_of(recipe, networks, attack(photos[0], Attack.STILL, 2, seconds=2, covered=True))
    assert Reason.COVERED in judge(evidence).reasons
    assert not any(judge(evidence[:length]).live for length in range(len(evidence)))


@pytest.mark.parametrize(("degrees", "prompt"), [(35, Prompt.LEFT), (-35, Prompt.RIGHT)])
def test_a_turning_head_follows_its_prompt_and_no_other(recipe, networks, photos, degrees, prompt):
    assert prompts_passed(recipe, networks, turning_head(photos[0], degrees)) == {prompt}


def test_a_live_stranger_lends_nothing_to_a_photo(recipe, networks, photos, clip):
    real = list(islice(frames_of(clip), 14))
    shown = [Frame(real[-1].time + own.time, own.image) for own in attack(photos[0], Attack.SWUNG, 2, seconds=1)]
    evidence = evidence_of(recipe, networks, real + shown)
    assert judge(evidence[: len(real)]).live
    assert not any(judge(evidence[: length + 1]).live for length in range(len(real), len(evidence)))


def test_swapping_two_photos_of_one_person_is_no_movement(recipe, networks, photos):
    pictures = [own.image for photo in photos[:2] for own in attack(photo, Attack.STILL, 2, seconds=0.7)]
    frames = [Frame(number * SECOND // 10, picture) for number, picture in enumerate(pictures)]
    evidence = evidence_of(recipe, networks, frames)
    assert sum(own.after_cut for own in evidence) == 1
    assert not judge_frames(recipe, networks, frames).verdict.live


def test_the_command_needs_no_store(all_models, models, clip, swung, portrait, tmp_path):
    shell = Shell(tmp_path / "data", all_models)
    said = shell("liveness", clip, "--format", "json")
    assert json.loads(said.stdout) == {"live": True, "reasons": ["looks_live", "has_depth"]}
    assert "A mask or a replayed video can pass" in said.stderr
    assert "moved only as a picture does" in shell("liveness", swung).stdout
    assert "portrait.png: not a video" in shell("liveness", portrait, status=1).stderr
    assert "Silent-Face" in Shell(tmp_path / "data", models)("liveness", clip, status=1).stderr
    assert not (tmp_path / "data").exists()


def test_verify_matches_only_a_live_face(all_models, clip, swung, portrait, shared, tmp_path):
    said = Shell(tmp_path / "data", all_models)("verify", portrait, swung, "--liveness", "--format", "json")
    result = json.loads(said.stdout)
    assert result["score"] > result["threshold"]
    assert (result["match"], result["live"]) == (False, False)

    with Site(tmp_path / "data", models=all_models, workers=1) as site:
        assert site.liveness(clip).live
        assert site.verify(portrait, clip, liveness=True).match
        stranger = site.verify(shared / "data/faces/p0001/p0001_0001.jpg", clip, liveness=True)
        assert (stranger.match, stranger.liveness.live) == (False, True)


def test_the_console_asks_for_liveness(browser, all_models, clip, swung, portrait, tmp_path):
    with Site(tmp_path / "data", models=all_models) as site, Served(site) as served, open_page(browser) as page:
        log_in(page, f"{served.url}/#/verify", served.account("officer"))
        page.get_by_label("Test that the person is live").check()
        expect(page.locator(".notice")).to_contain_text("A mask or a replayed video can pass")
        page.get_by_label("Choose the document").set_input_files(portrait)
        for video, verdict in ((swung, "Not shown to be live"), (clip, "Match")):
            page.get_by_label("Choose the live video").set_input_files(video)
            expect(page.locator(".verdict h2")).to_have_text(verdict)
        expect(page.locator(".verdict")).to_contain_text("moved in ways that a picture cannot")
        check_layout(page, "verify-liveness")
