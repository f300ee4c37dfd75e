"""The kiosk's page in Chromium, with a clip as its camera, against a real door.

The clips' people follow no prompt. So "closer" is a zoom of a real clip, and the swung photo is synthetic.
"""

import base64
from contextlib import contextmanager
from typing import NamedTuple

import av
import cv2
import numpy as np
import pytest
from browsing import TABLET, WHOLE_CHROMIUM, check_layout, chromium, log_in, open_page, press
from door_hardware import HttpLock, http_lock
from fetch_test_models import CACHE
from playwright.sync_api import expect
from prompted import zoomed
from serving import Served, eventually

from facestream import Recognizer, Site
from facestream.doors.kiosks import pairing
from facestream.doors.kiosks.runtime import RUNTIME
from facestream.records import Box
from facestream.vision.quality import sideways

pytestmark = pytest.mark.doors

# Chromium plays a file of JPEGs at this rate, from its start whenever the camera is opened, and then over again.
RATE = 30
SIZE = (640, 480)
# The enrolled person moves their face in this clip, and keeps their hands from it. A still face is not judged live.
ENROLLED_FROM, ENROLLED, STRANGER = "help", "again", "sister"
NOSES = {"again": (328, 136), "help": (334, 130), "sister": (300, 140)}
SETTINGS = """
[[doors]]
name = "Staff entrance"
kiosk = true
smallest_face = 60
prompts = "closer"
deadline_seconds = 30
allow = {{lists = "staff"}}
http = {{url = "{lock}"}}
"""
DOOR = "Staff entrance"
# A clip cannot wait for its prompt. So on a slow machine the prompt waits, until the ring shows the face leaning back.
IN_STEP_WITH_THE_CLIP = """
  const send = fetch;
  window.fetch = async (address, options) => {
    const isLeaningIn = () => document.querySelector("#ring").getAttribute("rx") > 64;
    while (address === "/kiosk/challenges" && isLeaningIn()) await new Promise((resolve) => setTimeout(resolve, 50));
    return send(address, options);
  };
"""
# The ring moves with each look, and an attempt would begin after three.
WATCH_A_WHILE = """async () => {
  for (let looks = 0; looks < 15; looks++) {
    await new Promise((resolve) => new MutationObserver(resolve).observe(ring, { attributes: true }));
  }
}"""


class Entrance(NamedTuple):
    site: Site
    served: Served
    lock: HttpLock
    earlier: set
    """The ids of other tests' attempts."""

    def causes(self):
        return {attempt.cause for attempt in self.site.doors.attempts() if attempt.id not in self.earlier}


@pytest.fixture(scope="module")
def all_models(tmp_path_factory, models, shared):
    folder = tmp_path_factory.mktemp("models")
    RUNTIME.fetch(CACHE / "kiosk")
    for path in (*models.glob("*.onnx"), *(shared / "data/liveness").glob("*.pth"), *(CACHE / "kiosk").iterdir()):
        (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture(scope="module")
def clip(shared):
    def frames(name):
        with av.open(shared / f"data/clips/{name}.mkv") as container:
            return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]

    return frames


@pytest.fixture(scope="module")
def running_door(tmp_path_factory, all_models):
    folder = tmp_path_factory.mktemp("door")
    with http_lock(None) as lock:
        (folder / "facestream.toml").write_text(SETTINGS.format(lock=lock.url))
        site = Site(folder / "data", config=folder / "facestream.toml", models=all_models, workers=1)
        with site, Served(site) as served:
            yield site, served, lock


@pytest.fixture
def entrance(running_door, tmp_path, clip):
    """A door that opens for one person, who was enrolled from another clip than the one that is played."""
    site, served, lock = running_door
    cv2.imwrite(tmp_path / "photo.png", zoomed(clip(ENROLLED_FROM)[0], NOSES[ENROLLED_FROM], 2))
    site.watchlists.add("staff", "Wei", tmp_path / "photo.png", access=True)
    lock.openings.clear()
    yield Entrance(site, served, lock, {attempt.id for attempt in site.doors.attempts()})
    # Shown if the test has failed, since the page is never told a cause.
    for attempt in site.doors.attempts():
        print(attempt)
    site.watchlists.delete("staff")
    for kiosk in pairing.list_kiosks(served.opened.session):
        pairing.unpair(served.opened.session, kiosk.id)


@pytest.fixture(scope="module")
def tablet(tmp_path_factory):
    """Opens a page whose camera plays these pictures, and pairs it. `page.sent` has its requests."""
    film = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    arguments = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]

    @contextmanager
    def opened(entrance, pictures, permissions=("camera",), script=IN_STEP_WITH_THE_CLIP):
        film.write_bytes(b"".join(cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures))
        with open_page(browser, TABLET, permissions=list(permissions)) as page:
            page.add_init_script(script)
            page.goto(f"{entrance.served.url}/kiosk")
            page.fill("[name=code]", pairing.make_code(entrance.served.opened.session, DOOR).code)
            page.sent = []
            page.on("request", lambda request: page.sent.append(f"{request.method} {request.url.split('/', 3)[3]}"))
            # The form has the same address as the page that it leads to.
            with page.expect_navigation():
                page.keyboard.press("Enter")
            yield page

    # A camera's permission is the whole browser's to give.
    with chromium(*arguments, names=WHOLE_CHROMIUM) as browser:
        opened.browser = browser
        yield opened


def leaning_in(frames, nose, swing=0):
    """Somebody who stands for 3.5 s, leans in, stays, and leans back. The frames are played forth and back.

    They do it twice, since the page gives a person two tries and the door takes no frame twice.
    """
    forth_and_back = frames + frames[::-1]
    for number in range(2 * 9 * RATE):
        seconds = number / RATE
        # The drift makes every frame differ.
        zoom = np.interp(seconds % 9, [3.5, 5, 8, 9], [1.2, 1.8, 1.8, 1.2]) + seconds / 1000
        yield zoomed(forth_and_back[number % len(forth_and_back)], nose, zoom, swing * np.sin(3 * seconds))


def empty_room(clip):
    return [cv2.resize(frame[:, 430:], SIZE) for frame in clip(STRANGER)[:10]]


def reaches(page, state):
    page.wait_for_function("state => document.body.dataset.state === state", arg=state)


def is_a_decision(response):
    return "/challenges/" in response.url and response.json()["outcome"] != "more"


def uploads(page):
    return [request for request in page.sent if request.startswith("POST kiosk/challenges/")]


def test_an_enrolled_person_passes_once_and_not_after_their_removal(entrance, tablet, clip):
    with tablet(entrance, leaning_in(clip(ENROLLED), NOSES[ENROLLED])) as page:
        reaches(page, "opened")
        check_layout(page, "kiosk-a-real-opening")
        sent = len(uploads(page))
        reaches(page, "passed")
        page.evaluate(WATCH_A_WHILE)
        assert page.get_attribute("body", "data-state") == "passed"
        assert len(uploads(page)) == sent
        assert len(entrance.lock.openings) == 1

    entrance.site.watchlists.remove("staff", "Wei")
    # Another clip, since the door would refuse the same frames as a replay.
    with tablet(entrance, leaning_in(clip(ENROLLED_FROM), NOSES[ENROLLED_FROM])) as page:
        reaches(page, "refused")
    eventually(lambda: "unknown" in entrance.causes())
    assert len(entrance.lock.openings) == 1


def test_a_stranger_and_a_swung_photo_are_told_the_same_and_do_not_pass(entrance, tablet, clip):
    photo = clip(ENROLLED)[:1]
    replies = []
    for pictures in (leaning_in(clip(STRANGER), NOSES[STRANGER]), leaning_in(photo, NOSES[ENROLLED], swing=8)):
        with tablet(entrance, pictures) as page:
            replies.append(page.wait_for_event("response", is_a_decision).json())
            reaches(page, "refused")
    assert replies == [{"outcome": "refused", "wait_seconds": 0}] * 2
    eventually(lambda: entrance.causes() >= {"unknown", "not_live"})
    assert entrance.lock.openings == []


def test_an_empty_scene_sends_nothing_and_faults_end_by_themselves(entrance, tablet, clip):
    with tablet(entrance, empty_room(clip), permissions=()) as page:
        reaches(page, "noPermission")
        page.context.grant_permissions(["camera"])
        reaches(page, "idle")

        page.context.set_offline(True)
        reaches(page, "noConnection")
        page.context.set_offline(False)
        reaches(page, "idle")

        page.evaluate("document.querySelector('video').srcObject.getTracks()[0].stop()")
        reaches(page, "noCamera")
        reaches(page, "idle")

        assert [request for request in page.sent if not request.startswith("GET")] == ["POST kiosk/pair"]
        assert {request.split("/")[-1] for request in page.sent if "/files/" in request} == {
            *RUNTIME.digests,
            "detector.onnx",
        }
        session = entrance.served.opened.session
        pairing.unpair(session, pairing.list_kiosks(session)[-1].id)
        expect(page.locator("h1")).to_have_text("This tablet was unpaired")
    assert entrance.causes() == set()


FIND_FACES = """async (pictures) => {
  const detector = await (await import("/kiosk/static/detector.js")).Detector.load();
  const { turnOf } = await import("/kiosk/static/placing.js");
  const found = [];
  for (const source of pictures) {
    const image = Object.assign(new Image(), { src: source });
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
    canvas.getContext("2d").drawImage(image, 0, 0);
    const [face] = await detector.faces(canvas);
    found.push({ ...face, turn: turnOf(face) });
  }
  return found;
}"""


def test_the_browsers_boxes_and_turns_match_the_servers(entrance, tablet, clip, shared, all_models):
    jpegs = [cv2.imencode(".jpg", clip(path.stem)[0])[1].tobytes() for path in sorted(shared.glob("data/clips/*"))]
    with tablet(entrance, empty_room(clip), permissions=()) as page:
        found = page.evaluate(FIND_FACES, [f"data:image/jpeg;base64,{base64.b64encode(own).decode()}" for own in jpegs])
    with Recognizer(models=all_models, workers=1, mirror=False) as recognizer:
        faces = [recognizer.faces(jpeg)[0] for jpeg in jpegs]
    expected = [face.box for face in faces]
    boxes = [Box(*(round(face[side]) for side in Box._fields)) for face in found]
    shared_areas = np.array([one.shared_area(other) for one, other in zip(boxes, expected, strict=True)])
    areas = np.array([[box.width * box.height for box in own] for own in (boxes, expected)]).sum(axis=0)
    overlaps = shared_areas / (areas - shared_areas)
    print(f"intersection over union: median {np.median(overlaps):.2f}, least {overlaps.min():.2f}")
    assert len(overlaps) == 20
    assert overlaps.min() > 0.8
    turns = np.array([sideways(face.landmarks) for face in faces])
    differences = np.abs(turns - [face["turn"] for face in found])
    print(f"turns from {turns.min():.2f} to {turns.max():.2f} differ by up to {differences.max():.2f}")
    # Some heads are turned enough to show a left that was taken for a right.
    assert differences.max() < 0.07 < np.abs(turns).max()


def test_every_state_fits_a_tablet_in_both_languages_and_orientations(entrance, tablet, clip):
    # The page's own loop waits for a camera for ever, so that the states can be shown one by one.
    no_answer = "navigator.mediaDevices.getUserMedia = () => new Promise(() => (window.isWaiting = true))"
    fits = "[...document.querySelectorAll('main, body')].every((box) => box.scrollHeight <= box.clientHeight)"
    with tablet(entrance, empty_room(clip), script=no_answer) as page:
        page.wait_for_function("() => window.isWaiting")
        screen = page.evaluate_handle("import('/kiosk/static/screen.js')")
        for language in ("en", "zh"):
            for shape, size in (("upright", (768, 1024)), ("sideways", (1024, 600))):
                page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
                for state in screen.evaluate("screen => Object.keys(screen.STATES)"):
                    screen.evaluate("(screen, state) => screen.show(state, 90)", state)
                    check_layout(page, f"kiosk-{language}-{shape}-{state}")
                    assert page.evaluate(f"{fits} && document.querySelector('h1').textContent"), state
            page.click("#language")
        page.click("#language")
        page.reload()
        expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")


def test_the_camera_needs_a_secure_context(entrance, tablet, clip):
    # Loopback is always secure, so the page is told otherwise.
    insecure = "Object.defineProperty(window, 'isSecureContext', {value: false})"
    with tablet(entrance, empty_room(clip), script=insecure) as page:
        reaches(page, "notSecure")
        assert page.evaluate("document.querySelector('video').srcObject") is None


SHOW_CARD = """async (name) => {
  const { kioskCard } = await import("/static/pages/kiosks.js");
  const show = () => document.querySelector("main").replaceChildren(kioskCard({ name }, show));
  show();
}"""


def test_an_admin_pairs_and_unpairs_a_tablet_in_the_console(entrance, tablet):
    served = entrance.served
    with open_page(tablet.browser) as console, open_page(tablet.browser, TABLET) as page:
        log_in(console, served.url, served.account("admin"))
        console.evaluate(SHOW_CARD, DOOR)
        press(console, "Pair a tablet")
        console.fill("[name=label]", "Outside")
        press(console, "Make a code")
        code = console.inner_text("dialog code")
        check_layout(console, "kiosk-console-code")

        page.goto(f"{served.url}/kiosk")
        for typed in ("a guess", code):
            check_layout(page, f"kiosk-pairing-{'refused' if typed == code else 'form'}")
            page.fill("[name=code]", typed)
            with page.expect_navigation():
                press(page, "Pair")
        expect(page.locator("header strong")).to_have_text(DOOR)

        press(console, "Close")
        expect(console.locator(".tablets li")).to_contain_text("Outside")
        check_layout(console, "kiosk-console-card")
        press(console, "Unpair")
        press(console, "Unpair")
        expect(console.locator(".tablets")).to_contain_text("No tablet is paired")
        expect(page.locator("h1")).to_have_text("This tablet was unpaired")
        page.click("text=中文")
        expect(page.locator("h1")).to_have_text("此平板已解除配对")
        check_layout(page, "kiosk-pairing-unpaired-zh")
