"""A door's settings, and whose hours it is."""

from datetime import datetime

import pytest

from facestream.doors.hours import lists_allowed
from facestream.errors import UsageError
from facestream.settings import load_settings

DOOR = """
[[doors]]
name = "side door"
kiosk = true
holidays = [2027-01-01]
http = { url = "http://127.0.0.1:9/open", username = "door", password = "top secret" }

[[doors.allow]]
lists = "staff"
days = "Mon-Fri"
hours = ["8:00-12:00", "13:00 \u2013 18:00"]

[[doors.allow]]
lists = ["night"]
days = ["sat-mon", "thursday"]
hours = "22:00-06:00"

[[doors.allow]]
lists = ["guards"]

[[doors.allow]]
lists = ["on call"]
days = "holiday"
"""


def settings_of(tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    return load_settings(tmp_path / "site.toml")


@pytest.mark.parametrize(
    ("moment", "allowed"),
    [
        ("2027-01-05 07:59", []),
        ("2027-01-05 08:00", ["staff"]),
        ("2027-01-05 12:00", []),
        ("2027-01-05 17:59:59", ["staff"]),
        ("2027-01-09 10:00", []),
        # Monday's night ends on Tuesday, and Tuesday has none.
        ("2027-01-04 22:00", ["night"]),
        ("2027-01-05 05:59", ["night"]),
        ("2027-01-05 06:00", []),
        ("2027-01-05 23:00", []),
        ("2027-01-09 03:00", []),
        # A Friday that is a holiday, into which Thursday's night runs.
        ("2027-01-01 10:00", ["on call"]),
        ("2027-01-01 03:00", ["night", "on call"]),
    ],
)
def test_whose_hours_it_is(tmp_path, moment, allowed):
    (door,) = settings_of(tmp_path, DOOR).doors
    assert lists_allowed(door, datetime.fromisoformat(moment)) == {"guards", *allowed}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Mon-Fri", "mo", "'mo' is no day"),
        ("22:00-06:00", "10pm-6am", "write it like 08:00-18:00"),
        ("22:00-06:00", "22:00-22:00", "end at another time"),
        ("22:00-06:00", "22:00-25:00", "within 00:00-24:00"),
        ('days = "holiday"', "days = 5", "'5' is no day"),
        ('days = "holiday"', "days = []", "at least 1 item"),
        ('days = "holiday"', 'day = "holiday"', "the nearest is 'doors.allow.days'"),
        ("kiosk = true", "", "either a camera or kiosk = true"),
        ("kiosk = true", 'camera = "gate"', "needs 'gate' under"),
        ("kiosk = true", 'kiosk = true\nmqtt = { host = "127.0.0.1" }', "takes one of"),
        ("side door", "a/b", "doors.1.name"),
        ("http://127.0.0.1:9", "http://door:top secret@127.0.0.1:9", "doors.1.http.url"),
    ],
)
def test_a_wrong_setting_is_named_and_no_password_is_shown(tmp_path, old, new, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        settings_of(tmp_path, DOOR.replace(old, new))
    assert "top secret" not in str(refusal.value)


def test_no_dump_of_the_settings_has_a_door(tmp_path):
    assert "side door" not in settings_of(tmp_path, DOOR).model_dump_json()
