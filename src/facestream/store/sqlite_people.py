"""The ranking and the count of people in SQLite: summaries for speed, made again from whoever's sightings changed."""

from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter

from facestream.records import PersonId
from facestream.store.contract import Rank
from facestream.store.database import LISTED, Database, listed
from facestream.times import Time

_PAGE = 256


class SqlitePeople:
    def __init__(self, database: Database, visit_gap: Time) -> None:
        """The gap by which visits are counted is the first that the store was given, so that all ranks agree."""
        self._database = database
        if database.value("SELECT gap FROM summary") is None:
            database.change("INSERT INTO summary SELECT ?, 0 WHERE NOT EXISTS (SELECT 1 FROM summary)", [(visit_gap,)])
        self._gap: Time = database.value("SELECT gap FROM summary")

    def __len__(self) -> int:
        return int(self._database.value("SELECT people FROM summary"))

    def refresh(self, people: Collection[PersonId]) -> None:
        query, ranks = f"SELECT person, start, end FROM sightings WHERE person {LISTED} ORDER BY person, start", []
        for person, grouped in groupby(self._database.rows(query, listed(people)), key=itemgetter(0)):
            (_, first_seen, reached), *later = grouped
            visits = 1
            for _, start, end in later:
                visits, reached = visits + (start - reached > self._gap), max(reached, end)
            ranks.append((person, visits, first_seen))
        gone = self._database.change("DELETE FROM people WHERE person = ?", zip(people))
        self._database.change("INSERT INTO people VALUES (?, ?, ?)", ranks)
        self._database.change("UPDATE summary SET people = people + ?", [(len(ranks) - gone,)])

    def pages(self) -> Iterator[dict[PersonId, Rank]]:
        rows = self._database.rows("SELECT person, visits, first_seen FROM people ORDER BY visits DESC, first_seen")
        for _, page in groupby(enumerate(rows), key=lambda row: row[0] // _PAGE):
            yield {person: Rank(visits, first_seen, self._gap) for _, (person, visits, first_seen) in page}
