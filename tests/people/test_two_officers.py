"""Officers who work on the same record at once lose nothing that the other wrote."""

import pytest
from correcting import hours, ids, with_a_wrong_visit
from serving import PASSWORD, read
from synthetic import NOON

from facestream import FacestreamError
from facestream.accounts import accounts


def story(history):
    return [(change.by, change.values) for change in history]


def test_a_listings_new_date_keeps_a_colleagues_new_reason(officers, monkeypatch):
    wei, li = officers
    wei.enlist("couriers", "Zhao", 0, reason="Phones")
    request = wei.opened.client.request

    def overtaken(change):
        li.watchlists.change("couriers", "Zhao", reason="Gold")
        return request(change)

    monkeypatch.setattr(wei.opened.client, "request", overtaken)
    changed = wei.watchlists.change("couriers", "Zhao", expires="2025-05-01")
    assert (changed.reason, f"{changed.expires:%F}") == ("Gold", "2025-05-01")
    assert changed.history[0].values["reason"] == "Phones"
    assert story(changed.history[1:]) == [("li", {"reason": "Gold"}), ("wei", {"expires": "2025-05-01"})]


def test_new_photos_keep_a_colleagues_new_reason(officers, monkeypatch):
    wei, li = officers
    wei.enlist("couriers", "Zhao", 0, reason="Phones")
    wei.passes(0, NOON)
    request = wei.opened.client.request
    monkeypatch.setattr(
        wei.opened.client,
        "request",
        lambda sent: (li.watchlists.change("couriers", "Zhao", reason="Gold"), request(sent))[1],
    )
    wei.watchlists.add("couriers", "Zhao", person=ids(wei)[0])
    (listing,) = li.watchlists.entries("couriers")
    assert (listing.reason, len(listing.photos)) == ("Gold", 2)


def test_a_change_to_a_listing_from_a_stale_view_is_refused(officers):
    wei, li = officers
    wei.enlist("couriers", "Zhao", 0, reason="Phones")
    (seen,) = wei.watchlists.entries("couriers")
    li.watchlists.change("couriers", "Zhao", reason="A private reason", version=seen.version)
    with pytest.raises(FacestreamError, match="li changed the reason") as refusal:
        wei.watchlists.change("couriers", "Zhao", reason="Milk", version=seen.version)
    with pytest.raises(FacestreamError, match="li changed the reason"):
        wei.watchlists.remove("couriers", "Zhao", version=seen.version)
    assert story(refusal.value.changes) == [("li", {"reason": "A private reason"})]
    assert wei.watchlists.entries("couriers")[0].reason == "A private reason"
    assert "private" not in str(wei.store.documents("audit"))


def test_a_mark_keeps_its_history_and_refuses_a_stale_view(officers):
    wei, li = officers
    seen = with_a_wrong_visit(wei)
    li.mark(seen.person, "confirmed", note="Case 17", version=seen.version)
    with pytest.raises(FacestreamError, match="li changed 'mark' to confirmed and the note"):
        wei.mark(seen.person, "dismissed", until="2025-05-01", version=seen.version)
    with pytest.raises(FacestreamError, match="li changed"):
        wei.erase(seen.person, version=seen.version)
    wei.mark(seen.person, "dismissed", until="2025-05-01", note="Commutes", version=wei.person(seen.person).version)
    li.mark(seen.person, "dismissed", until="2025-05-09")
    assert wei.person(seen.person).mark.note == "Commutes"
    wei.mark(seen.person, None)
    assert story(li.person(seen.person).mark_history) == [
        ("li", {"mark": "confirmed", "note": "Case 17"}),
        ("wei", {"mark": "dismissed", "until": "2025-05-01", "note": "Commutes"}),
        ("li", {"mark": "dismissed", "until": "2025-05-09"}),
        ("wei", {"mark": None}),
    ]


def test_held_evidence_is_dropped_only_when_that_is_asked_for(officers):
    wei, li = officers
    person = with_a_wrong_visit(wei).person
    li.mark(person, "confirmed", until="2025-06-30")
    for unasked in ({"kind": None}, {"kind": "dismissed", "until": "2025-05-01"}):
        with pytest.raises(FacestreamError, match=f"evidence is held on {person}, by li"):
            wei.mark(person, **unasked)
    assert len(wei.store.documents("held crop")) == 5
    wei.mark(person, None, release=True)
    assert wei.store.documents("held crop") == {}


def test_undoing_a_merge_asks_before_it_deletes_the_only_copy_of_a_crop(bench):
    bench.passes(1, *hours(0))
    bench.wait(10)
    bench.passes(0, *hours(1, 2, 3, 4))
    bench.passes(1, *hours(5))
    person, other = ids(bench)
    bench.merge(person, other)
    bench.mark(person, "confirmed", until="2025-06-30")
    bench.wait(6)
    bench.sweep()
    with pytest.raises(FacestreamError, match="no other copy"):
        bench.undo(person)
    assert sum(visit.held for visit in bench.person(person).visits) == 1
    bench.undo(person, release=True)
    assert (bench.visits(), len(bench.store.documents("held crop"))) == ([4, 1], 4)


def test_a_verdict_is_not_replaced_blindly(officers):
    wei, li = officers
    wei.enlist("couriers", "Zhao", 0)
    wei.passes(0, NOON)
    (seen,) = wei.watchlists.alerts()
    li.watchlists.review(seen.id, "confirmed")
    for version in (None, seen.version):
        with pytest.raises(FacestreamError, match="li changed 'status' to confirmed"):
            wei.watchlists.review(seen.id, "dismissed", version=version)
    reviewed = wei.watchlists.review(seen.id, "dismissed", version=1)
    assert story(reviewed.history) == [("li", {"status": "confirmed"}), ("wei", {"status": "dismissed"})]
    assert wei.watchlists.review(seen.id, "confirmed").version == 3


@pytest.mark.parametrize("first", ["role", "password"])
def test_a_change_of_role_beside_a_new_password_keeps_both(officers, monkeypatch, first):
    wei, li = (bench.opened.session for bench in officers)
    accounts.add_account(wei, "zhao", accounts.Role.VIEWER, PASSWORD)
    changes = {
        "role": lambda session: accounts.set_role(session, "zhao", accounts.Role.OFFICER),
        "password": lambda session: accounts.set_password(session, "zhao", "a new password"),
    }
    overtaken = changes.pop(first)
    swap = wei.store.swap_document

    def after_the_colleague(*arguments):
        while changes:
            changes.popitem()[1](li)
        return swap(*arguments)

    monkeypatch.setattr(wei.store, "swap_document", after_the_colleague)
    overtaken(wei)
    assert accounts.check_password(li, "zhao", PASSWORD) is None
    assert accounts.check_password(li, "zhao", "a new password").role == "officer"


def test_the_api_tells_what_changed_and_who_changed_it(served, sqlite_bench):
    path = f"/api/people/{with_a_wrong_visit(sqlite_bench).person}"
    officer, admin = served.api("officer"), served.api("admin")
    version = read(officer, path)["version"]
    admin.put(f"{path}/mark", json={"kind": "confirmed", "until": "2025-06-30", "note": "Case 17", "version": version})
    for refusal in (
        officer.put(f"{path}/mark", json={"kind": "confirmed", "note": "Mine", "version": version}),
        officer.delete(f"{path}/mark", params={"version": version, "release": True}),
        officer.delete(path, params={"version": version}),
    ):
        ((change,), code) = refusal.json()["changes"], refusal.json()["code"]
        assert (refusal.status_code, code, change["by"], change["version"]) == (409, "stale", "admin", 1)
        assert change["values"] == {"mark": "confirmed", "until": "2025-06-30", "note": "Case 17"}
    assert officer.delete(f"{path}/mark").json()["code"] == "held"
    version = read(officer, path)["version"]
    assert officer.delete(f"{path}/mark", params={"version": version, "release": True}).status_code == 204

    role = "/api/accounts/officer/role"
    assert admin.put(role, json={"role": "viewer", "version": 0}).json()["version"] == 1
    assert admin.put(role, json={"role": "admin", "version": 0}).json()["changes"][0]["values"] == {"role": "viewer"}


def test_an_erasure_is_refused_if_a_hold_was_ahead_of_it_in_the_queue(officers, monkeypatch):
    wei, li = officers
    seen = with_a_wrong_visit(wei)
    request = wei.opened.client.request

    def overtaken(erasure):
        li.mark(seen.person, "confirmed", until="2025-06-30")
        return request(erasure)

    monkeypatch.setattr(wei.opened.client, "request", overtaken)
    with pytest.raises(FacestreamError, match="li changed"):
        wei.erase(seen.person, version=seen.version)
    assert (wei.visits(), len(wei.store.documents("held crop"))) == ([5], 5)
