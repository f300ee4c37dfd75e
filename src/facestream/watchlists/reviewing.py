"""Reading and reviewing alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from facestream.crossings import Crossing
from facestream.documents.revisions import Revision
from facestream.errors import NotFoundError
from facestream.people.lookup import as_id
from facestream.people.marks import lifts_flag, marks_in_force, newest_notes
from facestream.records import LONGEST_SIGHTING, PersonId, Sighting
from facestream.reports.weighing import scales_of
from facestream.session.audit import audit_list, audited
from facestream.session.revisions import RevisionRecord, describe_revisions, explaining_staleness
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.times import END_OF_TIME
from facestream.watchlists.alerts import ALERTS, Alert, AlertStatus, times_raised
from facestream.watchlists.editing import EntryRecord, describe_listing, without_card
from facestream.watchlists.listings import all_watchlists, expired_listings, listings_at
from facestream.watchlists.requests import Review
from facestream.words import phrase


@dataclass(frozen=True)
class AlertRecord:
    id: str
    entry: EntryRecord | None
    """The listing that they match. A flagged person's return has none."""
    rules: list[str]
    """For a return: those that they had met. With none, an officer had confirmed them."""
    lapsed: bool
    """For a return: whether the person is no longer flagged or confirmed. It then has no instruction."""
    instruction: str
    """What officers have written for whoever meets them: the listing's reason, the newest note, the rules'."""
    person: str
    sighting: str
    """Its crop is the live picture."""
    earlier_sighting: str | None
    """For a return: their best sighting from before, to compare with."""
    camera: str
    start: datetime
    score: float
    threshold: float
    status: AlertStatus
    reviewed_by: str | None
    reviewed: datetime | None
    version: int
    history: list[RevisionRecord]
    """Every verdict, the oldest first."""


@dataclass(frozen=True)
class AlertPage:
    alerts: list[AlertRecord]
    """The newest first."""
    total: int


def shown_alert_ids(session: Session, status: AlertStatus, most: int | None = None) -> list[str]:
    """The `most` newest or all, less those whose sighting or listing has expired and waits for the sweep."""
    store = session.store
    raised = times_raised(store, status, most)
    # An alert follows its sighting closely, so only the oldest can have lost theirs.
    doubted_to = store.horizon() + LONGEST_SIGHTING
    if raised and any(expired_listings(store, session.clock())):
        doubted_to = END_OF_TIME
    doubted = [id_ for id_, time in raised.items() if time <= doubted_to]
    hidden = set(doubted).difference(alert.id for alert, _, _ in _still_shown(session, doubted))
    return [id_ for id_ in raised if id_ not in hidden]


def page_of_alerts(session: Session, status: AlertStatus, offset: int = 0, limit: int | None = None) -> AlertPage:
    ids = shown_alert_ids(session, status)
    return AlertPage(list(describe_alerts(session, ids[offset:][:limit]).values()), len(ids))


def describe_alerts(session: Session, ids: Sequence[str]) -> dict[str, AlertRecord]:
    """Those whose sighting and listing have not expired, in the order given."""
    store = session.store
    if not (shown := _still_shown(session, ids)):
        return {}
    people = {seen.person for _, seen, _ in shown}
    marks = marks_in_force(store, people, session.clock())
    # Why somebody was dismissed or is exempt is no instruction.
    notes = newest_notes(store, [person for person in people if not lifts_flag(marks.get(person))], marks)
    crossings = _crossings(session, {seen.person for _, seen, entry in shown if entry is None})
    flagged = _flagged(session, {person: own for person, own in crossings.items() if person not in marks})

    described = {}
    for alert, seen, entry in shown:
        of_rules = [rule.instruction for rule in session.rulebook.rules if rule.name in alert.rules]
        instructions = [entry.reason if entry else None, notes.get(seen.person), *of_rules]
        own = crossings[seen.person] if entry is None else []
        mark = marks.get(seen.person)
        lapsed = entry is None and (lifts_flag(mark) or not (mark or seen.person in flagged))
        described[alert.id] = AlertRecord(
            id=alert.id,
            entry=entry,
            rules=alert.rules,
            lapsed=lapsed,
            instruction="" if lapsed else "\n".join(dict.fromkeys(filter(None, instructions))),
            person=seen.person,
            sighting=f"{seen.id:016x}",
            earlier_sighting=_best_before(seen, own),
            camera=seen.camera,
            start=session.local(seen.start),
            score=alert.score,
            threshold=alert.threshold,
            status=alert.status,
            reviewed_by=alert.history[-1].by if alert.history else None,
            reviewed=session.local(alert.history[-1].at) if alert.history else None,
            version=len(alert.history),
            history=describe_revisions(session, alert.history),
        )
    return described


def _still_shown(session: Session, ids: Sequence[str]) -> list[tuple[Alert, Sighting, EntryRecord | None]]:
    """The alerts whose sighting and listing have not expired, each with those."""
    if not (alerts := ALERTS.get_many(session.store, ids)):
        return []
    sightings = {s.id: s for s in session.store.sightings({alert.sighting for alert in alerts.values()})}
    entries = _entries(session, {alert.entry for alert in alerts.values() if alert.entry})
    return [
        (alert, sightings[alert.sighting], entries[alert.entry] if alert.entry else None)
        for alert in filter(None, map(alerts.get, ids))
        if alert.sighting in sightings and (alert.entry is None or alert.entry in entries)
    ]


def _entries(session: Session, ids: set[str]) -> dict[str, EntryRecord]:
    if not ids:
        return {}
    lists = {watchlist.id: watchlist for watchlist in all_watchlists(session.store)}
    return {
        id_: without_card(describe_listing(session, listing, lists[listing.watchlist]))
        for id_, listing in listings_at(session.store, ids, session.clock()).items()
        if listing.watchlist in lists
    }


def _crossings(session: Session, people: set[PersonId]) -> dict[PersonId, list[Crossing[Sighting]]]:
    sightings = session.store.sightings_by_person(people)
    return {person: session.rulebook.crossings(sightings.get(person, [])) for person in people}


def _flagged(session: Session, crossings: Mapping[PersonId, Sequence[Crossing[Sighting]]]) -> set[PersonId]:
    """Those who are flagged, among people who have no mark."""
    meeting = [person for person, own in crossings.items() if session.rulebook.flags(own)]
    if not meeting:
        return set()
    scales = scales_of(session)
    return {person for person in meeting if scales.weigh(crossings[person], None).flags}


def _best_before(seen: Sighting, crossings: Sequence[Crossing[Sighting]]) -> str | None:
    """The id of the best sighting in the crossings before this one's."""
    before = [sighting for crossing in crossings if crossing.end < seen.start for sighting in crossing.sightings]
    return f"{max(before, key=attrgetter('quality')).id:016x}" if before else None


def list_alerts(session: Session, status: AlertStatus, *, with_returns: bool) -> list[AlertRecord]:
    """Return the alerts of one status, the newest first. The audit log notes whom they showed."""
    alerts = [alert for alert in page_of_alerts(session, status).alerts if alert.entry or with_returns]
    audit_list(session, "list", [alert.person for alert in alerts], phrase(f"detail.alerts.{status}"))
    return alerts


def review_alert(
    session: Session, client: WriterClient, given: str, status: AlertStatus, version: int | None = None
) -> AlertRecord:
    """Give an alert a verdict, or open it again.

    Raises StaleViewError if it is no longer at `version`, or if with no version this contradicts a colleague.
    """
    alert = _find(session, given)

    def history() -> list[Revision]:
        saved = ALERTS.get(session.store, alert.id)
        return saved.history if saved else []

    cause = alert.entry.id if alert.entry else phrase("detail.aReturn")
    detail = phrase("detail.verdict", alert=alert.id, cause=cause, verdict=phrase(f"revision.is.{status}"))
    with (
        audited(session, "review alert", alert.person, details=[detail]),
        explaining_staleness(session, version, history),
    ):
        client.request(Review(alert=alert.id, status=status, by=session.actor.name, version=version))
    return _find(session, given)


def _find(session: Session, given: str) -> AlertRecord:
    for alert in describe_alerts(session, [as_id(given)]).values():
        return alert
    raise NotFoundError(f"there is no alert {as_id(given)!r}; 'facestream alerts' lists them", "no_alert")
