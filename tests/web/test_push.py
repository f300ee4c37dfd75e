"""Events, as the official Socket.IO client and a webhook's receiver get them."""

import pytest
from correcting import hours, ids
from receiving import SECRET, receiving, taken
from serving import Served, eventually, listening, read
from websockets.sync.client import connect

from facestream.accounts import accounts


def bearer(served):
    return {"Authorization": f"Bearer {served.token('viewer')}"}


@pytest.mark.parametrize("transports", [None, ["websocket"], ["polling"]])
def test_the_official_client_hears_sightings_corrections_and_erasures(served, sqlite_bench, transports):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1, 2, 3))
    with listening(served.url, bearer(served), transports=transports) as client:
        client.next("connect")
        bench.passes(0, *hours(4))
        (event,) = client.events(1)
        assert (event["visits"], event["flagged"], event["newly_flagged"]) == (5, True, True)
        bench.passes(0, *hours(5))
        event, alert = client.events(2)
        assert (event["visits"], event["flagged"], event["newly_flagged"]) == (6, True, False)
        assert (alert["type"], alert["sighting"], alert["rules"]) == ("alert", event["sighting"], ["frequent"])
        bench.mark(event["person"], "staff", note="a private note")
        (marked,) = client.events(1)
        expected = {"type": "corrected", "person": event["person"], "visits": 6, "flagged": False, "mark": "staff"}
        crossings = {"crossings": 6, "entries": 0, "exits": 0, "rules": [], "flags": []}
        crossings |= {"confidence": None, "to_check": []}
        assert marked == {"id": marked["id"], **expected, **crossings}
        bench.erase(event["person"])
        assert [(own["type"], own["person"]) for own in client.events(1)] == [("erased", event["person"])]


def test_a_client_that_reconnects_gets_what_it_missed_once(sqlite_bench):
    bench = sqlite_bench
    with Served(bench) as first, listening(first.url, bearer(first)) as client:
        client.next("events")
        bench.passes(0, *hours(0))
        heard = client.events(1)
        first.close()
        client.next("disconnect")
        for who in range(1, 120):
            bench.passes(who, *hours(who))
        with Served(bench, port=int(first.url.rpartition(":")[2])):
            while len(heard) < 120:
                heard += client.next("events", patient=True)["events"]
    assert [event["sighting"] for event in heard] == [sighting.id for sighting in bench.export()]


def test_a_client_is_told_when_the_journal_no_longer_goes_back_so_far(served, sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.store.sqlite.store.JOURNAL_LENGTH", 2)
    client = served.api("viewer")
    start = read(client, "/api/events")["cursor"]
    assert read(client, "/api/events", after="0-0") == {"events": [], "cursor": start, "missed": False}
    for who in range(4):
        sqlite_bench.passes(who, *hours(who))
    batch = read(client, "/api/events", after=start)
    assert (len(batch["events"]), batch["missed"]) == (2, True)
    assert read(client, "/api/events", after=batch["events"][0]["id"]) == batch | {
        "events": batch["events"][1:],
        "missed": False,
    }
    assert read(client, "/api/events", after="999-0") == {"events": [], "cursor": batch["cursor"], "missed": True}


@pytest.mark.parametrize("transports", [["websocket"], ["polling"]])
def test_the_socket_needs_a_login_and_this_origin(served, transports):
    cookie = {"Cookie": f"facestream_default={served.logged_in('viewer').cookies['facestream_default']}"}
    for headers in ({}, {"Authorization": "Bearer x"}, cookie | {"Origin": "http://elsewhere.test"}):
        with listening(served.url, headers, transports=transports) as client:
            assert client.next("connect_error")
    with listening(served.url, cookie | {"Origin": served.url}, transports=transports) as client:
        client.next("connect")
        accounts.remove_account(served.opened.session, "viewer")
        assert client.next("disconnect") in ("io server disconnect", "transport error")


def test_a_webhook_is_signed_retried_and_resumed_after_a_restart(sqlite_bench, caplog):
    bench = sqlite_bench
    with receiving([500, 307]) as (url, received):
        hooks = [{"url": url, "secret": SECRET}]
        with Served(bench, webhooks=hooks):
            bench.passes(0, *hours(0, 1))
            eventually(lambda: taken(received))
        bench.passes(1, *hours(2))
        with Served(bench, webhooks=hooks):
            eventually(lambda: len(taken(received)) >= 3)
    assert [status for status, _ in received] == [500, 307, 200, 200]
    assert [event["sighting"] for event in taken(received)] == [sighting.id for sighting in bench.export()]
    assert "answered 500" in caplog.text
    assert "hidden" not in caplog.text
    assert not [secret for secret in (b"hidden", SECRET.encode()) if secret in bench.bytes_on_disk()]


def test_a_webhook_can_leave_out_ordinary_sightings(sqlite_bench):
    with receiving([]) as (url, received):
        with Served(sqlite_bench, webhooks=[{"url": url, "secret": SECRET, "every_sighting": False}]):
            sqlite_bench.passes(0, *hours(0, 1, 2, 3, 4, 5))
            eventually(lambda: len(taken(received)) > 1)
            sqlite_bench.erase(*ids(sqlite_bench))
            eventually(lambda: len(taken(received)) > 2)
        assert [event.get("newly_flagged", event["type"]) for event in taken(received)] == [True, "alert", "erased"]


def test_a_flag_is_announced_once_whatever_order_its_visits_come_in(served, sqlite_bench):
    client, announced = served.api("viewer"), []
    cursor = read(client, "/api/events")["cursor"]
    for time in hours(1, 2, 4, 5, 3, 0):
        sqlite_bench.wait(days=0.01)
        sqlite_bench.passes(0, time)
        batch = read(client, "/api/events", after=cursor)
        cursor, announced = batch["cursor"], announced + [event["newly_flagged"] for event in batch["events"]]
    assert announced == [False] * 4 + [True, False]


def test_a_socket_whose_token_has_ended_cannot_ask_again(served):
    address = f"{served.url.replace('http', 'ws')}/socket.io/?EIO=4&transport=websocket"
    with connect(address, additional_headers=bearer(served), proxy=None) as wire:
        wire.recv()
        accounts.remove_account(served.opened.session, "viewer")
        wire.send('40{"after": "0-0"}')
        assert wire.recv().startswith('44{"message":"that login or token has ended"')
