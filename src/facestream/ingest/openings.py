"""An index of videos by how they begin, to find a recording's shorter and longer copies under any name.

A key is a trail of digests, those of the first 1, 2, 4, 8... packets, and then a source. So a video is compared only
with those that share at least half of the shorter one. It is a cache: each find is checked against the recordings.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from facestream.chunks import in_chunks
from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.documents.draft import Draft
from facestream.records import Fingerprint, Recording
from facestream.sources.prefixes import Opening, Prefixes
from facestream.store.contract import Store
from facestream.writer.recordings import all_recordings, recording_of

_BY_TRAIL = Collection("recording by trail", str, owners=OF_THE_SITE, expiry=NEVER)
_MARKS = Collection("recording's marks", str, owners=OF_THE_SITE, expiry=NEVER)
# Recordings counted before this index existed have only a fingerprint, and their files may be gone.
_OLDER = Collection("older recording", str, owners=OF_THE_SITE, expiry=NEVER)
_OLDER_LENGTHS = Collection("older recordings", list[int], owners=OF_THE_SITE, expiry=NEVER)
COLLECTIONS: tuple[Collection[Any], ...] = (_BY_TRAIL, _MARKS, _OLDER, _OLDER_LENGTHS)
_AT_ONCE = 100


class Openings:
    """Looks videos up in the index. The first one made on a store also indexes the recordings of earlier releases."""

    def __init__(self, store: Store) -> None:
        self._store = store
        lengths = _OLDER_LENGTHS.get(store, "lengths")
        self._older_lengths: list[int] = _index_older(store) if lengths is None else lengths

    def relatives(self, prefixes: Prefixes) -> list[Recording]:
        """Return the recordings that this video begins with, or that begin with it, the longest first."""
        opening = prefixes.opening()
        sources = {*self._sources_along(opening.trail), *self._older_sources(prefixes)}
        recordings = filter(None, (recording_of(self._store, source) for source in sorted(sources)))
        related = [
            candidate
            for candidate in recordings
            if prefixes.has(candidate.fingerprint) or self._begins_with(candidate, opening)
        ]
        return sorted(related, key=lambda recording: -recording.duration)

    def _sources_along(self, trail: tuple[str, ...]) -> Iterator[str]:
        """Yield the sources of the videos whose trails are a beginning of this trail, or begin with it."""
        for steps in range(1, len(trail) + 1):
            so_far = "".join(trail[:steps])
            if not _BY_TRAIL.scan(self._store, so_far, limit=1):
                return
            # On the way, those that end here. At the end, those that go further too.
            yield from _BY_TRAIL.scan(self._store, so_far if steps == len(trail) else f"{so_far}/").values()

    def _older_sources(self, prefixes: Prefixes) -> Iterable[str]:
        keys = [prefixes.digest(length) for length in self._older_lengths if length <= prefixes.packets]
        return _OLDER.get_many(self._store, keys).values()

    def _begins_with(self, recording: Recording, opening: Opening) -> bool:
        whole = recording.fingerprint
        if whole is None or whole.packets <= opening.packets:
            return False
        marks = _MARKS.get(self._store, f"{recording.source}/{whole.digest}") or ""
        return marks.startswith(opening.marks)


def note_openings(store: Store, videos: Sequence[tuple[str, Fingerprint, Opening]]) -> None:
    """Add videos to the index. Each is given by its recording's source, and by its own fingerprint and opening."""
    for group in in_chunks(videos, _AT_ONCE):
        by_key = {_key(*video): video for video in group}
        draft = Draft(store)
        for key in by_key.keys() - _BY_TRAIL.get_many(store, by_key).keys():
            source, fingerprint, opening = by_key[key]
            _MARKS.put(draft, f"{source}/{fingerprint.digest}", opening.marks)
            _BY_TRAIL.put(draft, key, source)
        draft.save()


def _key(source: str, fingerprint: Fingerprint, opening: Opening) -> str:
    return f"{''.join(opening.trail)}/{source}/{fingerprint.packets}"


def is_from_earlier_release(store: Store, recording: Recording) -> bool:
    """Whether a recording was counted before this index existed."""
    fingerprint = recording.fingerprint
    return fingerprint is not None and _OLDER.get(store, Prefixes.shortened(fingerprint)) is not None


def _index_older(store: Store) -> list[int]:
    """Index the recordings counted so far by their fingerprints, which is done once for a store.

    Returns the numbers of packets at which they end.
    """
    older = [
        (recording.fingerprint, source) for source, recording in all_recordings(store).items() if recording.fingerprint
    ]
    for group in in_chunks(older, _AT_ONCE):
        _OLDER.put_many(store, {Prefixes.shortened(fingerprint): source for fingerprint, source in group})
    lengths = sorted({fingerprint.packets for fingerprint, _ in older} - {0})
    _OLDER_LENGTHS.put(store, "lengths", lengths)
    return lengths
