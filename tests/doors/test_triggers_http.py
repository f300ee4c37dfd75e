"""The HTTP trigger, against a server on loopback that checks the login."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from certificates import make_certificate
from door_hardware import PASSWORD, http_lock, outcome

from facestream.doors.triggers import make_trigger
from facestream.errors import UsageError
from facestream.settings.triggers import HttpTrigger


def trigger_for(lock, **changes):
    return make_trigger(HttpTrigger(**lock.settings | changes), "hall", "staff")


@pytest.mark.parametrize("login", ["Digest", "Basic", None])
def test_it_opens_once_with_the_method_body_and_headers(login):
    with http_lock(login) as lock:
        trigger = trigger_for(lock, url=f"{lock.url}/门?a=1", method="put", body="开", headers={"X-Key": "k"})
        assert outcome(trigger) == "opened"
    [(_, request)] = lock.openings
    assert (request.method, request.path, request.body) == ("PUT", "/%E9%97%A8?a=1", "开".encode())
    assert request.headers["X-Key"] == "k"
    assert "Authorization" not in lock.requests[0].headers


def test_each_of_several_threads_opens_once():
    with http_lock() as lock, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, [trigger_for(lock)] * 8)) == ["opened"] * 8
    assert len(lock.openings) == 8


def test_a_wrong_password_is_tried_once():
    with http_lock() as lock:
        assert outcome(trigger_for(lock, password="wrong")) == "trigger_login"
    assert (len(lock.requests), lock.openings) == (2, [])


def test_an_unknown_kind_of_login_is_not_given_the_password():
    with http_lock("Negotiate") as lock:
        assert outcome(trigger_for(lock)) == "trigger_login"
    assert len(lock.requests) == 1


def test_a_device_that_is_away_is_named():
    with http_lock() as lock:
        trigger = trigger_for(lock)
    assert outcome(trigger) == trigger.problem.code == "trigger_unreachable"


@pytest.mark.parametrize(("status", "code"), [(404, "refused"), (503, "refused"), (403, "login"), (504, "unconfirmed")])
def test_a_refusal_is_not_retried_and_is_the_problem_until_a_call_works(status, code):
    with http_lock() as lock:
        trigger = trigger_for(lock)
        lock.answer = (status, {}, PASSWORD.encode())
        assert outcome(trigger) == trigger.problem.code == f"trigger_{code}"
        assert len(lock.openings) == 1
        lock.answer = (204, {}, b"")
        assert (outcome(trigger), trigger.problem) == ("opened", None)


def test_no_redirect_or_proxy_is_followed(monkeypatch):
    with http_lock() as lock, http_lock(None) as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        lock.answer = (307, {"Location": other.url}, b"")
        assert outcome(trigger_for(lock)) == "trigger_refused"
    assert other.requests == []


def test_nothing_is_sent_after_the_deadline_or_after_closing():
    with http_lock() as lock:
        trigger = trigger_for(lock)
        assert (outcome(trigger, 0), trigger.problem) == ("trigger_late", None)
        trigger.close()
        assert outcome(trigger) == "trigger_unreachable"
    assert lock.requests == []


def test_a_slow_handshake_sends_nothing_later(tmp_path):
    certificate = make_certificate(tmp_path / "lock.pem", "/CN=lock", "IP:127.0.0.1")
    with http_lock(certificate=certificate) as lock:
        lock.may_greet.clear()
        assert outcome(trigger_for(lock, certificate=certificate.public), 0.3) == "trigger_unreachable"
    assert lock.requests == []


def test_a_slow_challenge_is_not_answered_later():
    with http_lock() as lock:
        lock.may_challenge.clear()
        assert outcome(trigger_for(lock), 0.5) == "trigger_unconfirmed"
    assert (len(lock.requests), lock.openings) == (1, [])


def test_a_call_with_no_answer_is_unconfirmed_and_not_repeated():
    with http_lock() as lock:
        lock.may_answer.clear()
        assert outcome(trigger_for(lock), 1) == "trigger_unconfirmed"
    assert len(lock.openings) == 1


def test_only_a_trusted_certificate_is_sent_anything(tmp_path):
    certificate = make_certificate(tmp_path / "lock.pem", "/CN=as it left the factory")
    other = make_certificate(tmp_path / "other.pem", "/CN=other", "IP:127.0.0.1")
    with http_lock(certificate=certificate) as lock:
        assert outcome(trigger_for(lock)) == "trigger_certificate"
        assert outcome(trigger_for(lock, certificate=other.public)) == "trigger_certificate"
        assert lock.requests == []
        assert outcome(trigger_for(lock, certificate=certificate.public)) == "opened"
        with pytest.raises(UsageError, match=r"cannot read .*none\.pem"):
            trigger_for(lock, certificate=tmp_path / "none.pem")


CALLS = {
    "2n": ("GET", "/api/switch/ctrl?switch=2&action=trigger", b""),
    "hikvision": (
        "PUT",
        "/ISAPI/AccessControl/RemoteControl/door/2",
        b"<RemoteControlDoor><cmd>open</cmd></RemoteControlDoor>",
    ),
    "dahua": ("GET", "/cgi-bin/accessControl.cgi?action=openDoor&channel=2", b""),
}


@pytest.mark.parametrize(
    ("device", "body", "expected"),
    [
        ("2n", b'{"success": true}', "opened"),
        ("2n", b'{"success": false, "error": {"code": 14}}', "trigger_refused"),
        ("2n", b'{"success": false, "error": {"code": 10}}', "trigger_login"),
        ("2n", b"[]", "trigger_unconfirmed"),
        ("hikvision", b"<ResponseStatus><statusCode>1</statusCode></ResponseStatus>", "opened"),
        ("hikvision", b"<ResponseStatus><statusCode>4</statusCode></ResponseStatus>", "trigger_refused"),
        ("hikvision", b'{"statusCode": 10}', "trigger_refused"),
        ("dahua", b"OK\r\n", "opened"),
        ("dahua", b"Error\r\nBad Request!", "trigger_refused"),
        *[(device, b"<html>Log in</html>", "trigger_unconfirmed") for device in CALLS],
    ],
)
def test_a_device_gets_its_own_call_and_its_body_decides(device, body, expected):
    with http_lock() as lock:
        lock.answer = (200, {}, body)
        assert outcome(trigger_for(lock, url=lock.url, device=device, number=2)) == expected
    [(_, request)] = lock.openings
    assert (request.method, request.path, request.body) == CALLS[device]
