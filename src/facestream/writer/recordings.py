"""The files that have been counted, and where each was placed.

That is kept for ever, so that no file is counted twice. A file's path often holds somebody's name, so it is kept
apart, for no longer than the file's sightings.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from facestream.documents.collection import Collection, Place
from facestream.documents.declarations import NEVER, OF_THE_SITE, Term, after
from facestream.documents.draft import Draft
from facestream.documents.retention import FAR_AHEAD
from facestream.records import STREAM, Recording, Sighting
from facestream.store.contract import Store
from facestream.times import DAY, END_OF_TIME, HOUR, Time
from facestream.writer.batch import Batch

FORGOTTEN_PATH = "a file counted earlier"
"""Stands for the path of a recording, once that has expired."""
# A longer recording is not looked back for.
_LONGEST_RECORDING = 2 * DAY


class SavedPath(BaseModel, frozen=True):
    path: str
    stored: Time
    """No sighting of the file was stored later. It is a whole hour, so that it is rewritten once an hour at most."""


class _Ending(NamedTuple):
    source: str
    end: Time


RECORDINGS = Collection("recording", Recording, owners=OF_THE_SITE, expiry=NEVER, in_journal=True)
PATHS = Collection("recording's path", SavedPath, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "stored"))
# Indexes of sources. An entry that a change leaves behind does no harm.
BY_DIGEST = Collection("recording by digest", str, owners=OF_THE_SITE, expiry=NEVER)
BY_PATH_DIGEST = Collection("recording by digest of path", str, owners=OF_THE_SITE, expiry=NEVER)
BY_START = Collection("recording by start", _Ending, owners=OF_THE_SITE, expiry=NEVER)


def recording_of(store: Store, source: str) -> Recording | None:
    """With its path, or FORGOTTEN_PATH."""
    return recordings_of(store, [source]).get(source)


def recordings_of(store: Store, sources: Iterable[str]) -> dict[str, Recording]:
    """The same for many, by source. A stream has none."""
    files = (source for source in sources if not source.startswith(STREAM))
    return _with_paths(store, RECORDINGS.get_many(store, files))


def path_of(place: Place, source: str) -> str | None:
    """None for a stream, and for a file whose path has gone."""
    saved = PATHS.get(place, source)
    return saved.path if saved else None


def all_recordings(store: Store) -> dict[str, Recording]:
    return _with_paths(store, RECORDINGS.scan(store))


def recording_with(store: Store, digest: str) -> Recording | None:
    """The recording whose file has, or had, this content."""
    return recording_of(store, BY_DIGEST.get(store, digest) or digest)


def recording_at(store: Store, path: str) -> Recording | None:
    """The last recording that was counted at this path."""
    source = BY_PATH_DIGEST.get(store, digest_of_path(path))
    found = recording_of(store, source) if source else None
    return found if found and found.path in (path, FORGOTTEN_PATH) else None


def recordings_during(store: Store, camera: str, start: Time, end: Time) -> list[Recording]:
    """The camera's recordings that touch this span."""
    sources = set[str]()
    last = _start_key(camera, end)
    for page in BY_START.pages(store, f"{camera}\t", after=_start_key(camera, start - _LONGEST_RECORDING)):
        sources.update(found.source for key, found in page.items() if key < last and found.end >= start)
        if next(reversed(page)) >= last:
            break
    return list(recordings_of(store, sources).values())


def digest_of_path(path: str) -> str:
    return hashlib.blake2b(path.encode(), digest_size=16).hexdigest()


def announce_recording(store: Store, recording: Recording) -> None:
    """Fix a file's place before its frames are sent, so that the next feed knows of it while they wait in Kafka."""
    if RECORDINGS.get(store, recording.source) is None:
        draft = Draft(store)
        _put_recording(draft, recording)
        draft.save()


def note_recording(batch: Batch, recording: Recording, now: Time) -> bool:
    """Before a file's slices are added. False, with nothing done, if the source already has another place."""
    known = RECORDINGS.get(batch, recording.source)
    if known and (known.camera, known.start) != (recording.camera, recording.start):
        return False
    if not known or known.duration < recording.duration:
        place_anew(batch, recording, now)
    elif PATHS.get(batch, recording.source) is None and not _is_counted(batch, recording):
        _put_path(batch, recording.source, recording.path, now)
    return True


def place_anew(batch: Batch, recording: Recording, now: Time) -> None:
    _put_recording(batch, recording)
    _put_path(batch, recording.source, recording.path, now)


def keep_path(batch: Batch, source: str, now: Time) -> None:
    """A sighting of this source has just been stored, and the path must last as long."""
    saved = PATHS.get(batch, source)
    # One from a clock far ahead would be deleted as such, while this sighting stays.
    if saved and not now <= saved.stored <= now + FAR_AHEAD:
        _put_path(batch, source, saved.path, now)


def forget_paths_of(batch: Batch, erased: Iterable[Sighting]) -> None:
    """Delete the path of each file that shows nobody but the person who is being erased."""
    removed = set(batch.pending.removed)
    for source, recording in RECORDINGS.get_many(batch, {sighting.source for sighting in erased}).items():
        with batch.store.at_horizon(-END_OF_TIME):
            shows_others = any(sighting.id not in removed for sighting in batch.store.sightings_from(source))
        if not shows_others and _is_counted(batch, recording):
            PATHS.put(batch, source, None)
            batch.pending.deletes_private = True


def _is_counted(batch: Batch, recording: Recording) -> bool:
    return batch.receipts(recording.source, recording.start).covers(recording.start, recording.end)


def _put_path(batch: Batch, source: str, path: str, now: Time) -> None:
    PATHS.put(batch, source, SavedPath(path=path, stored=(now // HOUR + 1) * HOUR))


def _put_recording(draft: Draft, recording: Recording) -> None:
    source = recording.source
    RECORDINGS.put(draft, source, replace(recording, path=""))
    if not recording.track:
        BY_PATH_DIGEST.put(draft, digest_of_path(recording.path), source)
    BY_START.put(draft, _start_key(recording.camera, recording.start) + source, _Ending(source, recording.end))
    if recording.digest not in ("", source):
        BY_DIGEST.put(draft, recording.digest, source)


def _with_paths(store: Store, recordings: Mapping[str, Recording]) -> dict[str, Recording]:
    horizon = store.horizon()
    paths = {
        source: saved.path for source, saved in PATHS.get_many(store, recordings).items() if saved.stored > horizon
    }
    return {source: replace(found, path=paths.get(source, FORGOTTEN_PATH)) for source, found in recordings.items()}


def _start_key(camera: str, start: Time) -> str:
    return f"{camera}\t{END_OF_TIME + start:019}"
