"""How records are laid out in rows. These are pure functions, so a change is the difference of two layouts."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from pydantic_core import from_json, to_json

from facestream.records import Box, Floats, Link, ModelId, PersonId, Reason, Sighting, SightingId
from facestream.store.contract import Rank
from facestream.store.hbase.tables import Cells, Table
from facestream.store.journal import SavedTemplate
from facestream.times import DAY, Time
from facestream.visits import visits_of

Address: TypeAlias = tuple[Table, bytes]
Rows: TypeAlias = dict[Address, Cells]

# The first byte of a key in OrderTable says which order the row belongs to.
BY_RANK = b"r"
BY_START = b"c"
BY_END = b"e"
BY_STORING = b"s"
BY_QUARTER = b"q"
_MOST_VISITS = 1 << 62


class Mark(NamedTuple):
    """A sighting as TimesTable lists it."""

    id: SightingId
    start: Time
    end: Time
    camera: str
    stored: Time


def key(*numbers: int) -> bytes:
    """Pack numbers into a key that sorts as they do, negative ones too."""
    return b"".join([(number + (1 << 63)).to_bytes(8) for number in numbers])


def numbers(packed: bytes) -> list[int]:
    """Unpack the numbers that `key` packed."""
    return [number - (1 << 63) for (number,) in struct.iter_unpack(">Q", packed)]


def sighting_key(id_: SightingId) -> bytes:
    """A sighting's key in HashTable. Ids are digests, so they spread over the regions."""
    return (id_ << 1).to_bytes(8)


def day_key(person: PersonId, day: int) -> bytes:
    """The key of the row of TimesTable that lists a person's sightings of one UTC day."""
    return f"{person}/{day}".encode()


def rank_of(row_key: bytes, cells: Cells) -> tuple[PersonId, Rank]:
    """Read a person and their rank from a row of the ranking in OrderTable."""
    # The key is BY_RANK, two numbers of 8 bytes, and the person. Visits count down, so that the most sort first.
    inverted_visits, first_seen = numbers(row_key[1:17])
    person = row_key[17:].decode()
    return person, Rank(_MOST_VISITS - inverted_visits, first_seen, int(cells["gap"]))


def feature_of(cells: Cells, model: ModelId) -> Floats | None:
    """Read from a sighting's row in HashTable its feature of this model, if it has one."""
    if cells.get("model", b"").decode() == model:
        return np.frombuffer(cells["feature"], "<f4")
    return staged_feature(cells, model)


def staged_feature(cells: Cells, model: ModelId) -> Floats | None:
    staged_model, _, feature = cells.get("staged", b"").partition(b" ")
    return np.frombuffer(feature, "<f4") if feature and staged_model.decode() == model else None


def staged_cells(model: ModelId, feature: bytes) -> Cells:
    return {"staged": f"{model} ".encode() + feature}


def settled_cells(cells: Cells, model: ModelId) -> Cells:
    """Return the cells that leave a sighting with only its feature of `model`. A commit deletes no single cell."""
    feature = staged_feature(cells, model)
    taken = {} if feature is None else {"feature": feature.tobytes(), "model": model.encode()}
    return taken | {"staged": b""} if cells.get("staged") else {}


def to_sighting(id_: SightingId, cells: Cells, feature: Floats) -> Sighting:
    """Read the rest of a sighting from its row in HashTable."""
    source, camera, *boxes, quality = from_json(cells["seen"])
    box, first_box, last_box = map(Box._make, boxes)
    start, end, stored = from_json(cells["time"])
    reason, score, threshold = from_json(cells["link"])
    link = Link(cells["person"].decode(), Reason(reason), score, threshold)
    return Sighting(
        id_, source, camera, start, end, box, first_box, last_box, quality, feature, stored, link, "code" in cells
    )


def to_mark(id_: SightingId, cells: Cells) -> Mark:
    """Read from a sighting's row in HashTable what TimesTable lists of it."""
    start, end, stored = from_json(cells["time"])
    return Mark(id_, start, end, from_json(cells["seen"])[1], stored)


def link_cells(link: Link) -> Cells:
    return {"person": link.person.encode(), "link": to_json(link[1:])}


def sighting_cells(s: Sighting) -> Cells:
    """Lay a sighting out as cells of HashTable. Those of its crop and its code are not among them."""
    return link_cells(s.link) | {
        "time": to_json([s.start, s.end, s.stored]),
        "seen": to_json([s.source, s.camera, s.box, s.first_box, s.last_box, s.quality]),
        "feature": s.feature.astype("<f4").tobytes(),
    }


def sighting_rows(id_: SightingId, cells: Cells) -> Rows:
    """Lay out a sighting's row in HashTable, and every row that points to it."""
    start, end, stored = from_json(cells["time"])
    pointer = {"time": to_json([start, stored])}
    return {
        (Table.HASH, sighting_key(id_)): cells,
        (Table.ORDER, BY_START + key(start, id_)): pointer,
        (Table.ORDER, BY_END + key(-end, id_)): pointer,
        (Table.ORDER, BY_STORING + key(stored, id_)): pointer,
    }


def template_key(id_: SightingId) -> bytes:
    """The key of the row of IndexTable that holds the template of a sighting's person."""
    return b"t" + sighting_key(id_)


def template_cells(template: SavedTemplate) -> Cells:
    """Lay a template out as a single cell, since a face's shortlist reads dozens."""
    return {"t": f"{template.person} {template.space} {template.oldest} ".encode() + template.vector}


def to_template(cell: bytes) -> SavedTemplate:
    person, space, oldest, vector = cell.split(b" ", 3)
    return SavedTemplate(person.decode(), space.decode(), int(oldest), vector)


def person_rows(person: PersonId, marks: Iterable[Mark], gap: Time) -> Rows:
    """Lay out a person's rows, which are none if they have no sighting.

    There is one for each UTC day of capture, one that lists those days, and one for their place in the ranking.
    """
    ordered = sorted(marks, key=lambda mark: (mark.start, mark.id))
    if not ordered:
        return {}
    days = defaultdict(list)
    for mark in ordered:
        days[mark.start // DAY].append(mark)
    visits = Counter(visit.start // DAY for visit in visits_of(ordered, gap))
    rank = BY_RANK + key(_MOST_VISITS - visits.total(), ordered[0].start) + person.encode()
    # These two must outlast the newest sighting's TTL, so they change whenever there is a newer one.
    renewed = to_json(max(mark.stored for mark in ordered))
    rows: Rows = {
        (Table.TIMES, person.encode()): {"days": to_json(list(days)), "rank": rank, "stored": renewed},
        (Table.ORDER, rank): {"gap": to_json(gap), "stored": renewed},
    }
    for day, of_day in days.items():
        cells = {"sightings": to_json(of_day), "count": to_json(len(of_day)), "times": to_json(visits[day])}
        rows[Table.TIMES, day_key(person, day)] = cells
    return rows


def difference(before: Rows, after: Rows) -> dict[Address, Cells | None]:
    """Return the writes that turn `before` into `after`, with None for a row to delete.

    A changed row is written whole, so that its cells reach their TTL together.
    """
    changed = {address: cells for address, cells in after.items() if before.get(address) != cells}
    deleted = dict.fromkeys(before.keys() - after.keys())
    return deleted | changed
