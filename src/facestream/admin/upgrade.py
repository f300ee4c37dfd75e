"""Bringing forward what belongs to no feature: the journal, the recordings, the requests and the audit log."""

from functools import partial
from typing import Any

from facestream.admin.backup import UNFINISHED_BACKUPS
from facestream.delivery.cursors import WEBHOOK_CURSORS
from facestream.documents.collection import SITE, stored_pages
from facestream.documents.converting import convert, delete_all
from facestream.documents.draft import Draft
from facestream.documents.retention import DEFAULT_AUDIT_DAYS, SiteClock
from facestream.ingest import openings
from facestream.matching.fits import FIT, SPACES, default_fit, read_fit, space_of
from facestream.session.audit import AUDIT_LOG, time_of
from facestream.session.feature import Feature
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.store.journal import Commit
from facestream.times import DAY, END_OF_TIME, Time
from facestream.vision.pack import load_pack
from facestream.writer import cameras, ledger, recordings
from facestream.writer.recordings import SavedPath
from facestream.writer.requests import ANSWERS, ANSWERS_KEPT, REQUESTS

_UNCHANGED_IN_FORMAT_4 = (
    SITE,
    SPACES,
    UNFINISHED_BACKUPS,
    WEBHOOK_CURSORS,
    cameras.HEARD,
    cameras.FOLLOWED,
    ledger.TURNED_AWAY,
    ledger.LOST_FRAMES,
    ledger.ERASED_PLACES,
    recordings.BY_DIGEST,
    recordings.BY_START,
    *openings.COLLECTIONS,
)


def _to_format_4(session: Session) -> None:
    store = session.store
    now = SiteClock(store, session.clock).stamp()
    store.rewrite_journal(partial(_commit, now))
    if last := store.last_commit():
        # A store keeps the whole of its last commit, and one of format 3 can hold marks, histories and paths.
        empty = Commit(number=last.number + 1, at=now, state=last.state)
        store.put_evidence([], [], "")
        store.append(empty)
        store.apply(empty)
    for collection in _UNCHANGED_IN_FORMAT_4:
        convert(store, collection)
    _renew_default_calibration(store)
    _set_paths_apart(store, now)
    convert(store, REQUESTS, _request)
    convert(store, ANSWERS, lambda key, body: {"expires": now + ANSWERS_KEPT} | body)
    convert(store, AUDIT_LOG, partial(_audit_entry, now))


def _commit(now: Time, saved: dict[str, Any]) -> Commit:
    """Format 3 did not date its commits, so they are kept for a whole retention from now."""
    if "at" in saved:
        return Commit.model_validate(saved)
    notices = {kind: ids for kind, ids in (("alert", saved["alerted"]), ("reviewed", saved["reviewed"])) if ids}
    return Commit.model_validate(saved | {"at": now, "notices": notices, "documents": {}})


def _renew_default_calibration(store: Store) -> None:
    """A store that still has the default pack's own calibration gets its present one, which knows kinds of face.

    Any other keeps its figures, from which the straight tail follows, and gains kinds if it ever tightens itself.
    """
    fit = read_fit(store)
    if fit is None or fit.fitted:
        return
    shipped = default_fit(load_pack(), space_of(store, fit.space).bits)
    if shipped and shipped[0].space == fit.space:
        FIT.put(store, fit.model_copy(update={"calibration": shipped[0].calibration}))


def _set_paths_apart(store: Store, now: Time) -> None:
    """Each path lasts as long as the newest sighting in the store, which is as long as any can need it.

    A store with no sighting keeps them for one more retention, since holds copy theirs in a later step.
    """
    with store.at_horizon(-END_OF_TIME):
        newest = max((sighting.stored for sighting in store.last_stored(1)), default=now)
    for page in stored_pages(store, recordings.RECORDINGS.name):
        draft = Draft(store)
        for source, body in page.items():
            if path := body["path"]:
                recordings.PATHS.put(draft, source, SavedPath(path=path, stored=newest))
        draft.save()
    for page in stored_pages(store, "recording by path"):
        recordings.BY_PATH_DIGEST.put_many(store, {recordings.digest_of_path(path): id_ for path, id_ in page.items()})
    delete_all(store, "recording by path")
    convert(store, recordings.RECORDINGS, lambda source, body: body | {"path": ""})


def _request(key: str, body: dict[str, Any]) -> dict[str, Any]:
    """Three actions took a bare subject, where every request is now an object with named fields.

    A mark's request named its officer only within the mark.
    """
    action = body["action"]
    subject = body["subject"]
    if action == "erase" and isinstance(subject, str):
        subject = {"person": subject}
    elif action == "withdraw" and "recordings" not in subject:
        subject = {"recordings": [subject], "crop_features": subject.get("held_features", {})}
    elif action == "refit" and "fit" not in subject:
        subject = {"fit": subject}
    elif action == "mark":
        subject = {"by": (subject["mark"] or {}).get("by", "")} | subject
    return body | {"subject": subject}


def _audit_entry(now: Time, key: str, body: dict[str, Any]) -> dict[str, Any]:
    named_nobody = body["detail"] in ("every sighting", "a backup of the whole store")
    # One that seems to be expired already was written under a clock that was behind.
    at = time_of(key) if time_of(key) > now - DEFAULT_AUDIT_DAYS * DAY else now
    return {"at": at, "everyone": named_nobody or body["detail"].endswith(" more people")} | body


UPGRADE_OF_THE_CORE = Feature("core", upgrades={4: _to_format_4})
