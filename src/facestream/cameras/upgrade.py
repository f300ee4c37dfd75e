"""Working out the footage of a store of format 3, from its receipts and tallies.

That format did not measure brightness, so all its footage counts as lit. Its visits stand in for tracks. They are never
more, so no later day looks poor against them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from facestream.documents.retention import RETENTION_DAYS
from facestream.records import STREAM
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.store.tallies import QUARTER
from facestream.times import DAY, END_OF_TIME, Time
from facestream.writer.cameras import HEARD, Heard
from facestream.writer.footage import FOOTAGE, DayOfFootage, footage_key, split_by_day
from facestream.writer.recordings import RECORDINGS

_LAST_QUARTER = END_OF_TIME // QUARTER
# Up to this long, a file's own span stands for its receipts, which spares a read for every photo.
_LONGEST_CLIP = QUARTER


def to_format_4(session: Session) -> None:
    store = session.store
    heard = HEARD.scan(store)
    retention = round((RETENTION_DAYS.get(store) or session.settings.retention_days) * DAY)
    visits = {camera: store.tallies(-_LAST_QUARTER, _LAST_QUARTER, camera) for camera in heard}
    # Receipts are kept for ever. Those from before all that is still stored are of footage that has expired.
    known = [session.clock() - retention, *(last.captured for last in heard.values())]
    known += (min(quarters) * QUARTER for quarters in visits.values() if quarters)
    since = min(known) // DAY * DAY

    days: dict[str, DayOfFootage] = defaultdict(DayOfFootage)
    for camera, span_start, span_end, is_stream in _spans_counted(store, heard, since):
        last = heard[camera]
        for day, start, end in split_by_day(max(span_start, since), span_end):
            # A stream was stored as it came. Of a file, only the camera's last time of storing is known.
            stored = last.stored - max(last.captured - end, 0) if is_stream else last.stored
            days[footage_key(day, camera)].add(start, end, stored)
    for camera, quarters in visits.items():
        for quarter, count in quarters.items():
            if footage := days.get(footage_key(quarter * QUARTER // DAY, camera)):
                footage.faces[quarter * QUARTER % DAY // QUARTER] = count
    FOOTAGE.put_many(store, days)


def _spans_counted(store: Store, heard: Mapping[str, Heard], since: Time) -> Iterator[tuple[str, Time, Time, bool]]:
    """Yield the camera, start and end of each span that ends after `since`, and whether it is of a stream."""
    for camera in heard:
        for start, end in store.receipts(STREAM + camera, since).spans:
            yield camera, start, end, True
    for page in RECORDINGS.pages(store):
        for source, recording in page.items():
            if recording.camera in heard and recording.end > since:
                is_clip = recording.duration <= _LONGEST_CLIP
                spans = [(recording.start, recording.end)] if is_clip else store.receipts(source, since).spans
                yield from ((recording.camera, start, end, False) for start, end in spans)
