"""How a kiosk's door takes an answer that comes a few frames at a time. The faces are made up."""

from itertools import count

import pytest
from doorway import Doorway
from synthetic import face

from facestream.doors.kiosk import MOST_FRAMES, Kiosk
from facestream.doors.records import Cause, Outcome
from facestream.errors import RefusedError
from facestream.recognition.looks import Look
from facestream.records import Box

WEI = 0
STRANGER = 5
_NUMBERS = count()


def frames(who, number):
    """Stand-ins for JPEGs, no two alike."""
    return [f"{who} {next(_NUMBERS)}".encode() for _ in range(number)]


def look_at_stand_in(settings, time, jpeg, earlier):
    """It has no evidence of liveness, so at a door that asks for it every face is a photo."""
    return Look(time, Box(0, 0, 100, 100), 0, face(int(jpeg.split()[0]), time), None)


@pytest.fixture(params=[True], ids=["liveness"])
def doorway(request, sqlite_bench, recipe, monkeypatch):
    sqlite_bench.enlist("staff", "Wei", WEI, exempt=True)
    with Doorway(sqlite_bench, recipe, monkeypatch, liveness=request.param) as doorway:
        doorway.door.store_problem = None
        monkeypatch.setattr(doorway.door.shared.seeing, "problem_of", lambda _: None)
        monkeypatch.setattr(doorway.door.shared.seeing, "look_at_jpeg", look_at_stand_in)
        yield doorway


@pytest.fixture
def kiosk(doorway):
    return Kiosk(doorway.door)


@pytest.fixture
def challenges_expire_at_once(monkeypatch):
    monkeypatch.setattr("facestream.doors.kiosk._CHALLENGE_SECONDS", -1)


def frames_until_told(kiosk, who):
    challenge = kiosk.challenge()
    for sent in count(1):
        if decision := kiosk.answer(challenge.id, frames(who, 1)):
            return sent, decision.cause
    return None


@pytest.mark.parametrize("doorway", [False], indirect=True)
def test_it_opens_as_soon_as_the_frames_are_enough_and_takes_no_more(doorway, kiosk):
    challenge = kiosk.challenge()
    assert challenge.prompt is None
    assert kiosk.answer(challenge.id, frames(WEI, 4)).opened
    with pytest.raises(RefusedError):
        kiosk.answer(challenge.id, frames(WEI, 1))
    assert doorway.story() == [Outcome.OPENED]
    assert doorway.openings == 1


def test_a_stranger_is_refused_no_sooner_than_a_listed_persons_photo(doorway, kiosk):
    assert frames_until_told(kiosk, STRANGER) == (MOST_FRAMES, Cause.UNKNOWN)
    assert frames_until_told(kiosk, WEI) == (MOST_FRAMES, Cause.NOT_LIVE)
    assert doorway.openings == 0


def test_frames_of_an_earlier_attempt_are_a_replay_but_a_doubled_frame_is_not(doorway, kiosk):
    sent = frames(WEI, 1) * (MOST_FRAMES + 1)
    assert kiosk.answer(kiosk.challenge().id, sent).cause is Cause.NOT_LIVE
    assert kiosk.answer(kiosk.challenge().id, sent).cause is Cause.REPLAYED


@pytest.mark.parametrize("doorway", [False], indirect=True)
@pytest.mark.usefixtures("challenges_expire_at_once")
def test_a_late_answer_does_not_open(doorway, kiosk):
    assert kiosk.answer(kiosk.challenge().id, frames(WEI, 4)).cause is Cause.EXPIRED
    assert doorway.openings == 0


@pytest.mark.usefixtures("challenges_expire_at_once")
def test_asking_again_gives_the_same_prompt_and_is_no_attempt(doorway, kiosk):
    prompts = set()
    for _ in range(30):
        prompts.add(kiosk.challenge().prompt)
        kiosk.end_if_abandoned()
    assert len(prompts) == 1
    assert doorway.story() == []


def test_walking_off_in_the_middle_is_a_failure_and_leads_to_a_pause(doorway, kiosk):
    for _ in range(4):
        doorway.bench.now += 1000
        assert kiosk.answer(kiosk.challenge().id, frames(WEI, 5)) is None
        doorway.settle()
    kiosk.challenge()
    *failures, last = doorway.story()
    assert failures == [Cause.NOT_LIVE] * 3
    assert last is Cause.PAUSED


def test_an_abandoned_answer_is_recorded_when_its_time_is_up(doorway, kiosk):
    kiosk.answer(kiosk.challenge().id, frames(WEI, 5))
    kiosk.end_if_abandoned()
    assert doorway.story() == [Outcome.UNFINISHED]
    kiosk._asked.expires = 0
    kiosk.end_if_abandoned()
    assert doorway.story() == [Cause.NOT_LIVE]
