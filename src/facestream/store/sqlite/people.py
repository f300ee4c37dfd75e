"""The ranking, the count of people and the tallies in SQLite: summaries, made again for whoever's sightings change."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter

from facestream.records import PersonId
from facestream.store.contract import Rank
from facestream.store.sqlite.database import LISTED, Database, listed
from facestream.store.tallies import Tally, tally
from facestream.times import Time

_PAGE = 256


class SqlitePeople:
    """Keeps the summaries in step with the sightings, and reads them. Its length is the number of people."""

    def __init__(self, database: Database, visit_gap: Time) -> None:
        """The gap by which visits are counted is the first that the store was given, so that all ranks agree."""
        self._database = database
        if database.value("SELECT gap FROM summary") is None:
            database.change("INSERT INTO summary SELECT ?, 0 WHERE NOT EXISTS (SELECT 1 FROM summary)", [(visit_gap,)])
        self.gap: Time = database.value("SELECT gap FROM summary")

    def __len__(self) -> int:
        return int(self._database.value("SELECT people FROM summary"))

    @contextmanager
    def changing(self, people: Collection[PersonId]) -> Iterator[None]:
        """Bring these people's summaries up to date with what the block does to their sightings.

        Call it within a transaction.
        """
        # The tallies hold everyone's visits, so they change by these people's new visits less their old ones.
        gained = Tally()
        ranks = []
        for _, _, visits in self._summaries(people):
            gained.subtract(visits)
        yield
        for person, first_seen, visits in self._summaries(people):
            gained.update(visits)
            ranks.append((person, visits.total(), first_seen))
        change = self._database.change
        gone = change("DELETE FROM people WHERE person = ?", zip(people))
        change("INSERT INTO people VALUES (?, ?, ?)", ranks)
        change("UPDATE summary SET people = people + ?", [(len(ranks) - gone,)])
        changed = [(quarter, camera, visits) for (quarter, camera), visits in gained.items() if visits]
        change("INSERT INTO tallies VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET visits = visits + ?3", changed)
        change("DELETE FROM tallies WHERE quarter = ? AND camera = ? AND NOT visits", (row[:2] for row in changed))

    def tallies(self, first: int, last: int, camera: str | None) -> dict[int, int]:
        """Return the visits that began in each quarter of an hour from `first` to `last`, inclusive.

        A `camera` of None means all of them. Quarters with no visit are left out.
        """
        query = (
            "SELECT quarter, sum(visits) FROM tallies WHERE quarter BETWEEN ?1 AND ?2 AND (?3 IS NULL OR camera = ?3) "
            "GROUP BY quarter"
        )
        return dict(self._database.rows(query, first, last, camera))

    def pages(self) -> Iterator[dict[PersonId, Rank]]:
        """Yield everyone's rank, a page at a time: most visits first, and then earliest seen."""
        rows = self._database.rows("SELECT person, visits, first_seen FROM people ORDER BY visits DESC, first_seen")
        for _, page in groupby(enumerate(rows), key=lambda row: row[0] // _PAGE):
            yield {person: Rank(visits, first_seen, self.gap) for _, (person, visits, first_seen) in page}

    def _summaries(self, people: Collection[PersonId]) -> Iterator[tuple[PersonId, Time, Tally]]:
        """Yield each of `people` who has sightings, when they were first seen, and their visits."""
        query = f"SELECT person, start, end, camera FROM sightings WHERE person {LISTED} ORDER BY person, start"
        for person, rows in groupby(self._database.rows(query, listed(people)), key=itemgetter(0)):
            presences = [row[1:] for row in rows]
            first_seen = presences[0][0]
            yield person, first_seen, tally(presences, self.gap)
