"""Who meets a rule, by the days on which they crossed: a cache that spares the lists from reading everyone.

It only names candidates. Whoever reads it judges them again from their sightings, so it may name too many, but never
too few. The writer keeps it for the rules that it was last built for, whatever the writer's own settings are.
"""

from collections.abc import Collection as Several
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import Self

from pydantic import BaseModel

from facestream.crossings import Direction, OnCamera
from facestream.documents.collection import Collection, SiteValue
from facestream.documents.declarations import SECOND_OF_KEY, OnMerge, Owner, with_its
from facestream.errors import FacestreamError
from facestream.records import PersonId
from facestream.reports.timelines import in_groups, timelines_of, with_enough_visits
from facestream.rules import Rule, Rulebook
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.store.clock_record import LARGEST_STEP
from facestream.store.contract import Store, Timeline
from facestream.times import END_OF_TIME, MINUTE, Time
from facestream.writer.parts import Actions, Part, WriterTools
from facestream.writer.requests import Request

FEWEST_WORTH_INDEXING = 2000
"""Among fewer people, reading everyone is quicker than building the index again."""


class _Basis(BaseModel, frozen=True):
    """A rulebook, as the store keeps it."""

    rules: tuple[Rule, ...]
    directions: dict[str, Direction]
    visit_gap: Time
    crossing_gap: Time
    zone: str

    @classmethod
    def of(cls, rulebook: Rulebook) -> Self:
        return cls(
            rules=tuple(replace(rule, instruction="") for rule in rulebook.rules),
            directions=rulebook.directions,
            visit_gap=rulebook.visit_gap,
            crossing_gap=rulebook.crossing_gap,
            zone=str(rulebook.zone),
        )


class _State(BaseModel, frozen=True):
    basis: _Basis
    is_complete: bool


FLAG_DAYS = Collection(
    "flag day", bool, owners={Owner.PERSON: SECOND_OF_KEY}, expiry=with_its(Owner.PERSON), on_merge=OnMerge.DROP
)
"""Keyed by day and person, for each day on which they crossed, from the one on which they first met a rule."""
_STATE = SiteValue("flag index", _State)


class BeginIndex(Request, frozen=True):
    """From now on, whoever changes is judged by these rules."""

    action = "begin_flag_index"
    basis: _Basis


class ExtendIndex(Request, frozen=True):
    """Judge these people too. It is ignored if the index has been begun for other rules meanwhile."""

    action = "extend_flag_index"
    basis: _Basis
    people: list[PersonId]
    is_last: bool


def flag_candidates(session: Session, day: date | None = None) -> Iterator[Timeline]:
    """Yield everyone who meets a rule in some window, and perhaps others. With `day`, they also crossed on it."""
    if not _is_usable(session):
        return with_enough_visits(session)
    people = _indexed(session.store, day)
    # Another process may just have begun it for other rules.
    if not _is_usable(session):
        return with_enough_visits(session)
    return timelines_of(session.store, sorted(people))


def refresh_index(session: Session, client: WriterClient) -> None:
    """Build the index for the session's rules, unless it is for those. The count goes on while everyone is read."""
    store = session.store
    if _is_usable(session) or store.count_people() < FEWEST_WORTH_INDEXING:
        return
    basis = _Basis.of(session.rulebook)
    try:
        if not client.request(BeginIndex(basis=basis)):
            return
        # What is hidden now comes back if the clock, or a shorter retention, is put right.
        with store.at_horizon(-END_OF_TIME):
            timelines = with_enough_visits(session)
            found = {person for person, presences, _ in timelines if flag_days(session.rulebook, presences)}
        # Those whom the earlier rules found are judged too, and so leave the index.
        for people in in_groups(sorted(found | _indexed(store))):
            client.request(ExtendIndex(basis=basis, people=list(people), is_last=False))
        client.request(ExtendIndex(basis=basis, people=[], is_last=True))
    except FacestreamError as error:
        # The writer does not answer. Without the index a list is slower, and still right.
        if error.code != "pending":
            raise


def flag_days(rulebook: Rulebook, sightings: Several[OnCamera]) -> set[date]:
    """Return the days on which a person crossed, from the one on which they first met a rule."""
    if len(sightings) < rulebook.fewest_crossings:
        return set()
    crossings = rulebook.crossings(sightings)
    first_met = min((flag.at for flag in rulebook.flags(crossings)), default=END_OF_TIME)
    return {rulebook.day_of(crossing.start) for crossing in crossings if crossing.start >= first_met}


class FlagIndexer(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self._state = _STATE.get(self.store)
        self._began_empty = self._state is None and not self.store.count_people()
        self._cutoff_read_at = -END_OF_TIME
        self._swept_to = -END_OF_TIME

    def actions(self) -> Actions:
        return {BeginIndex: self._begin, ExtendIndex: self._extend}

    def people_changed(self, people: Several[PersonId]) -> None:
        if self._began_empty and self._state is None:
            self._save(_State(basis=_Basis.of(self.tools.rulebook), is_complete=True))
        if self._state is None:
            return
        if self._has_own_zone(self._state.basis):
            self._judge(self._state.basis, people)
        else:
            self._save(None)

    def _begin(self, request: BeginIndex) -> bool:
        """Returns whether it has begun. Days are those of the count, so it has not for another zone."""
        if not self._has_own_zone(request.basis):
            return False
        if self._state is None or self._state.basis != request.basis:
            self._save(_State(basis=request.basis, is_complete=False))
        return True

    def _extend(self, request: ExtendIndex) -> None:
        if self._state is None or self._state.basis != request.basis:
            return
        self._judge(request.basis, request.people)
        if request.is_last:
            self._save(_State(basis=request.basis, is_complete=True))

    def _has_own_zone(self, basis: _Basis) -> bool:
        return basis.zone == str(self.tools.rulebook.zone)

    def _save(self, state: _State | None) -> None:
        self._state = state
        _STATE.put(self.batch, state)

    def _judge(self, basis: _Basis, people: Several[PersonId]) -> None:
        zone = self.tools.rulebook.zone
        rulebook = Rulebook(basis.rules, basis.directions, basis.visit_gap, basis.crossing_gap, zone)
        self.gallery.load(people)
        sightings = {person: list[OnCamera](self.gallery.sightings_of(person)) for person in people}
        for person, hidden in self._hidden_sightings(people):
            sightings[person] += hidden
        wanted = {f"{day}/{person}" for person in people for day in flag_days(rulebook, sightings[person])}
        owned = chain.from_iterable(self.batch.owned(Owner.PERSON, people).values())
        stored = {key for collection, key in owned if collection == FLAG_DAYS.name}
        FLAG_DAYS.put_many(self.batch, dict.fromkeys(sorted(wanted - stored), True))
        FLAG_DAYS.put_many(self.batch, dict.fromkeys(sorted(stored - wanted)))

    def _hidden_sightings(self, people: Several[PersonId]) -> list[tuple[PersonId, Iterable[OnCamera]]]:
        """While a jump of the clock is doubted, the gallery lacks sightings that may yet come back."""
        now = self.tools.clock()
        if abs(now - self._cutoff_read_at) > MINUTE:
            self._swept_to = self.tools.site_clock.cutoff().horizon
            self._cutoff_read_at = now
        horizon = self.store.horizon()
        if horizon <= self._swept_to + LARGEST_STEP + MINUTE:
            return []
        with self.store.at_horizon(self._swept_to):
            timelines = self.store.timelines_of(people)
        return [(person, [seen for seen in presences if seen.stored <= horizon]) for person, presences, _ in timelines]


def _indexed(store: Store, day: date | None = None) -> set[PersonId]:
    return {key.partition("/")[2] for key in FLAG_DAYS.keys(store, f"{day}/" if day else "")}


def _is_usable(session: Session) -> bool:
    return _STATE.get(session.store) == _State(basis=_Basis.of(session.rulebook), is_complete=True)
