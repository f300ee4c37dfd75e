"""Whatever officers, cameras and the clock do, in any order, the indexes stay true and nothing is orphaned."""

import json
import random
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC

import pytest
from remains import INDEXES, check_templates, stored_kinds
from synthetic import NOON, at, face, look, seen

from facestream.documents.declarations import Owner
from facestream.documents.draft import BY_EXPIRY, BY_OWNER, Draft, _owner_rows, expiry_row, saved_declarations
from facestream.documents.ownership import current_id, ids_of
from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.times import DAY, END_OF_TIME, HOUR, SECOND, to_datetime


class Work:
    """Each public method is one thing that can happen at a site."""

    def __init__(self, bench, seed):
        self._bench, self._random, self._time = bench, random.Random(seed), at(NOON)

    def _look(self, who):
        return look(self._random.randrange(10, 120), who, self._random.choice([1, 0.9, 0.7, 0.45, 0.3]))

    def _person(self):
        return self._random.choice([row.person for row in self._bench.report().people] or ["nobody"])

    def _date(self):
        return to_datetime(self._bench.now + self._random.choice([1, 3, 20, 40]) * DAY, UTC).date()

    def visits(self):
        who = self._random.randrange(4)
        for _ in range(self._random.choice([1, 2, 5])):
            self._time += HOUR
            self._bench.passes(self._look(who), self._time)

    def second_look(self):
        who = self._random.randrange(4)
        self._time += HOUR
        for cosine in (0.3, 0.7, 0.8):
            self._time += 2 * SECOND
            self._bench.feed(seen(face(look(9, who, cosine), self._time, 1.8)), close=False)

    def merge(self):
        self._bench.merge(self._person(), self._person())

    def split(self):
        person = self._person()
        self._bench.split(person, self._random.choice(self._bench.person(person).visits).id)

    def undo(self):
        self._bench.undo(self._person(), release=True)

    def mark(self):
        kind = self._random.choice(["confirmed", "confirmed", "dismissed", None])
        self._bench.mark(self._person(), kind, until=kind and self._date(), note=kind, release=True)

    def enrol(self):
        exempt = self._random.random() < 0.4
        name = f"Name {self._random.randrange(4)}"
        self._bench.watchlists.add(str(exempt), name, person=self._person(), exempt=exempt, expires=self._date())

    def erase(self):
        store = self._bench.store
        person = self._person()
        ids = ids_of(Draft(store), person)
        named = [*ids, *(str(sighting.id) for sighting in store.sightings_of(ids))]
        self._bench.erase(person)
        left = json.dumps([store.documents(kind) for kind in stored_kinds(store) - {"audit"}])
        assert [id_ for id_ in named if id_ in left] == []

    def wait(self):
        self._bench.wait(self._random.choice([1, 4, 8]))
        self._bench.sweep()

    def wrong_clock(self):
        self._bench.wait(6)
        self.visits()
        self._bench.wait(-6)


def check(store):
    declarations = saved_declarations(store)
    documents = defaultdict(dict, {kind: store.documents(kind) for kind in stored_kinds(store) - INDEXES})
    owned, expiring = defaultdict(set), set()
    for kind, bodies in documents.items():
        for key, body in bodies.items():
            for row in _owner_rows(declarations[kind], key, body):
                owned[row].add((kind, key))
            expiring.add(expiry_row(declarations[kind], key, body))
    assert {row: set(map(tuple, found)) for row, found in store.documents(BY_OWNER).items()} == owned
    assert set(store.documents(BY_EXPIRY)) == expiring - {None}

    sizes = Counter(listing["watchlist"] for listing in documents["entry"].values())
    assert all(watchlist["entries"] == sizes[id_] for id_, watchlist in documents["watchlist"].items())
    with store.at_horizon(-END_OF_TIME):
        owners = {sighting.id: sighting.person for sighting in store.all_sightings()}
    present = {*owners.values(), *documents["hold's end"]}
    assert present.isdisjoint(documents["former id"])
    for row, found in owned.items():
        owner, id_ = row.split("/")
        if owner == Owner.LISTING:
            assert id_ in documents["entry"]
        elif owner == Owner.PERSON and current_id(store, id_) not in present:
            assert {kind for kind, _ in found} <= {"former id", "photo's origin"}
    for origin in documents["photo's origin"].values():
        assert owners.get(origin["sighting"]) in (None, current_id(store, origin["person"]))
    check_templates(store)


@pytest.mark.parametrize("seed", range(6))
def test_random_work(sqlite_bench, seed):
    work = Work(sqlite_bench, seed)
    steps = [name for name in vars(Work) if not name.startswith("_")]
    for step in random.Random(seed).choices(steps, k=80):
        try:
            with suppress(NotFoundError, UsageError):
                getattr(work, step)()
        except RefusedError as refusal:
            assert refusal.code != "failed"
        check(sqlite_bench.store)
    for _ in range(3):
        sqlite_bench.wait(50)
        sqlite_bench.sweep()
    assert sqlite_bench.store.documents(BY_OWNER) == {}
