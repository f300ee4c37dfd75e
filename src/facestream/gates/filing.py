"""Writing records to the writer's batch, together with the index by document."""

from collections import defaultdict
from collections.abc import Mapping

from facestream.gates.checks import note_checks
from facestream.gates.records import (
    BY_DOCUMENT,
    ERASED_RECORDS,
    RECORDS,
    DocumentUses,
    GateRecord,
    document_key,
    place_in,
    slot_of,
)
from facestream.times import Time
from facestream.writer.batch import Batch


def save(batch: Batch, records: Mapping[str, GateRecord]) -> None:
    RECORDS.put_many(batch, records)
    _index(batch, records, are_kept=True)
    if people := {record.person for record in records.values() if record.person}:
        note_checks(batch, people)


def delete(batch: Batch, records: Mapping[str, GateRecord]) -> None:
    RECORDS.put_many(batch, dict.fromkeys(records))
    _index(batch, records, are_kept=False)


def erase(batch: Batch, records: Mapping[str, GateRecord]) -> None:
    """Delete them so that no import brings them back."""
    delete(batch, records)
    ERASED_RECORDS.put_many(batch, {slot_of(place_in(key), record.direction): True for key, record in records.items()})


def _index(batch: Batch, records: Mapping[str, GateRecord], *, are_kept: bool) -> None:
    by_document: dict[str, dict[str, Time | None]] = defaultdict(dict)
    for key, record in records.items():
        by_document[document_key(record.document)][key] = record.kept_from
    stored = BY_DOCUMENT.get_many(batch, by_document)
    for document, changed in by_document.items():
        before = stored[document].records if document in stored else {}
        after = before | changed if are_kept else {key: time for key, time in before.items() if key not in changed}
        if after != before:
            BY_DOCUMENT.put(batch, document, _uses(after))


def _uses(records: dict[str, Time | None]) -> DocumentUses | None:
    """The row lasts as long as the last of its records."""
    if not records:
        return None
    times = [time for time in records.values() if time is not None]
    is_held = len(times) < len(records)
    return DocumentUses(records=records, kept_from=None if is_held else max(times))
