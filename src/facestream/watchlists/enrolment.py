"""Putting people on a watchlist. Each gets a line that says what became of them, and why."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from facestream.errors import RepackedError, UsageError
from facestream.index.space import unit
from facestream.ingest.plan import Progress
from facestream.matching.fits import space_of
from facestream.matching.matcher import ANCHORING, Matcher
from facestream.people.lookup import known_person
from facestream.records import Floats, PersonId, encoded
from facestream.reports.search import people_in_view
from facestream.session.audit import audited
from facestream.session.opening import OpenSite
from facestream.session.session import Session
from facestream.texts import one_line, paragraph, valid_text
from facestream.times import Time
from facestream.watchlists import listings as kept
from facestream.watchlists.candidates import Candidate, Candidates
from facestream.watchlists.editing import (
    LONGEST_NAME,
    LONGEST_REASON,
    checked_terms,
    expiry,
    listings_named,
    new_id,
)
from facestream.watchlists.list_index import ListIndex, candidate_vector, templates_of
from facestream.watchlists.listings import FEATURES_BY_MODEL, Features, Listing, ListKind, Origin, Watchlist, folded
from facestream.watchlists.outcomes import (
    Enrolled,
    EnrolmentResult,
    Line,
    LineOutcome,
    Lookalike,
    Place,
    Remark,
    remark,
    remark_on,
)
from facestream.watchlists.portraits import Portrait, with_portraits
from facestream.watchlists.requests import Enrol, EnrolAnswer, Enrolment
from facestream.words import phrase

MOST_PHOTOS = 20
_PHOTOS_A_REQUEST = 300


def with_defaults(
    session: Session, candidates: Candidates, reason: str | None, expires: date | str | None
) -> Candidates:
    """Give `reason` and `expires` to every candidate who has none of their own.

    They are checked first, so that a bad one raises UsageError before any work is done.
    """
    expiry(session, expires)
    paragraph(reason or "", "a reason", LONGEST_REASON)
    people = [
        replace(candidate, reason=candidate.reason or reason, expires=candidate.expires or expires)
        for candidate in candidates.people
    ]
    return replace(candidates, people=people)


def enrol(
    site: OpenSite, watchlist: Watchlist, candidates: Candidates, progress: Progress, *, replace_terms: bool = False
) -> EnrolmentResult:
    """Put the candidates on a list, and note that in the audit log. Returns what became of each.

    Somebody who is on the list already keeps their reason, expiry and card, unless `replace_terms`.
    """
    result = EnrolmentResult(notes=candidates.notes, ignored_columns=candidates.ignored_columns)
    seen = [known_person(site.session, candidate.person) for candidate in candidates.people if candidate.person]
    with audited(site.session, "enrol", *seen, details=[watchlist.name]) as event:
        enroller = _Enroller(site, watchlist, result, replace_terms=replace_terms)
        for done, (candidate, portraits) in enumerate(
            with_portraits(site.session, site.inference, candidates.people, result)
        ):
            progress.reading(done, len(candidates.people))
            enroller.add(candidate, portraits)
        enroller.send()
        ids = list(dict.fromkeys(enrolled.id for enrolled in result.enrolled))
        event.details.append(ids[0] if len(ids) == 1 else phrase("detail.listings", n=len(ids)))
    return result


class _Terms(NamedTuple):
    """None stands for one that is not given."""

    reason: str | None
    expires: Time | None
    card: int | None


def _with_terms(enrolment: Enrolment, terms: _Terms) -> Enrolment:
    """Return the enrolment with the terms that are given. The others stay as they were."""
    given = {field: value for field, value in terms._asdict().items() if value is not None}
    return enrolment.model_copy(update={**given, "entry": enrolment.entry.model_copy(update=given)})


def _same_as(place: Place) -> Remark:
    if place.worksheet:
        return remark("same_as_worksheet_row", row=place.row, worksheet=place.worksheet)
    return remark("same_as_row", row=place.row) if place.row else remark("same_as_path", path=place.path)


class _Enroller:
    """Gathers enrolments into requests to the writer, and notes in `result` what becomes of each."""

    def __init__(
        self, site: OpenSite, watchlist: Watchlist, result: EnrolmentResult, *, replace_terms: bool = False
    ) -> None:
        self._site = site
        self._list = watchlist
        self._result = result
        self._replace_terms = replace_terms
        self._fit = site.pinned.fit
        self._space = space_of(site.session.store, self._fit.space)
        self._floor = self._fit.calibration.floor
        self._pending: dict[str, Enrolment] = {}
        self._unsent: list[tuple[Enrolled, Line, list[Portrait]]] = []
        """The candidates behind the pending enrolments. The writer's answer will name their duplicates."""
        self._people: set[PersonId] = set()
        self._first_places: dict[str, Place] = {}
        """Where each listing was first named."""

    def add(self, candidate: Candidate, portraits: list[Portrait]) -> None:
        """Enrol or refuse one candidate, and send the pending enrolments if there are enough."""
        if self._site.session.store.model != self._fit.model:
            raise RepackedError
        line = Line(valid_text(candidate.name), candidate.place, refusals=list(candidate.refusals))
        try:
            name = one_line(candidate.name, "a name", LONGEST_NAME)
            terms = _Terms(*checked_terms(self._site.session, candidate.reason, candidate.expires), candidate.card)
        except UsageError as error:
            line.refusals.append(remark_on(error, otherwise="bad_until"))
        else:
            if portraits := portraits and self._of_one_person(portraits, line, all_agree=candidate.has_subfolders):
                self._enrol(line, name, portraits, terms)
        self._result.add(line)
        if sum(len(portraits) + 1 for _, _, portraits in self._unsent) >= _PHOTOS_A_REQUEST:
            self.send()

    def _enrol(self, line: Line, name: str, portraits: list[Portrait], terms: _Terms) -> None:
        """They join a listing of their name only if that shows the same person, since two people can share a name."""
        namesakes = self._named(name)
        known = self._best_match(self._vector(portraits), namesakes.values())
        if known is None:
            enrolment = _with_terms(Enrolment(entry=self._new_listing(name), is_new=True), terms)
            line.outcome = LineOutcome.ADDED
            if namesakes:
                line.notes.append(remark("namesake"))
        else:
            del namesakes[known.id]
            enrolment = self._join(line, known, terms)
        listing = enrolment.entry
        added = self._portraits_to_add(listing, portraits, line)
        self._put(enrolment, added)
        self._first_places.setdefault(listing.id, line.place)
        line.entry = listing.id
        line.photos_added = len(added)
        if added and known:
            line.outcome = LineOutcome.JOINED
        enrolled = Enrolled(
            id=listing.id,
            name=listing.name,
            is_new=known is None,
            photos_added=len(added),
            duplicates=[],
            namesakes=len(namesakes),
        )
        self._unsent.append((enrolled, line, portraits))

    def _join(self, line: Line, known: Listing, terms: _Terms) -> Enrolment:
        """Return the enrolment for somebody who has a listing, and tell in their line of any terms that differ."""
        enrolment = self._pending.get(known.id) or Enrolment(entry=known, is_new=False)
        first_place = self._first_places.get(known.id)
        line.outcome = LineOutcome.JOINED if first_place else LineOutcome.UNCHANGED
        line.notes.append(_same_as(first_place) if first_place else remark("already_listed"))

        reason, expires, card = terms
        differences = []
        if reason not in (None, known.reason):
            differences.append(("reason", known.reason, reason))
        if expires is not None and expires != known.expires:
            differences.append(("expiry", self._day(known.expires), self._day(expires)))
        if card is not None and known.card not in (None, card):
            differences.append(("card", str(known.card), str(card)))
        # Even this is not done unasked: an officer may have cleared the card because it was lost.
        adds_card = card is not None and known.card is None
        # Of two rows that disagree, the later is no likelier to be right.
        if first_place or not self._replace_terms:
            line.refusals += (remark(f"{term}_kept", kept=old, given=new) for term, old, new in differences)
            if adds_card:
                line.refusals.append(remark("card_not_added", given=card))
            return enrolment
        line.notes += (remark(f"{term}_replaced", former=old, given=new) for term, old, new in differences)
        if adds_card:
            line.notes.append(remark("card_added", given=card))
        if differences or adds_card:
            line.outcome = LineOutcome.JOINED
        return _with_terms(enrolment, terms)

    def _day(self, time: Time) -> str:
        return self._site.session.local(time).date().isoformat()

    def send(self) -> None:
        """Have the writer commit the pending enrolments."""
        if self._pending:
            request = Enrol(
                watchlist=self._list.id,
                enrolments=list(self._pending.values()),
                people=sorted(self._people),
                by=self._site.session.actor.name,
                probes=[[encoded(portrait.feature) for portrait in portraits] for _, _, portraits in self._unsent],
                model=self._fit.model,
            )
            answer = EnrolAnswer.model_validate(self._site.client.request(request))
            matches = self._refuse_over_quota(answer)
            if self._list.kind is ListKind.ACCESS:
                matches = [others | own for others, own in zip(matches, self._matches_on_own_list(), strict=True)]
            self._note_enrolled(matches)
        self._pending = {}
        self._unsent = []
        self._people = set()

    def _refuse_over_quota(self, answer: EnrolAnswer) -> list[dict[str, float]]:
        """Refuse the candidates whom the writer had no place for, and return the matches of the others."""
        for id_ in answer.over_quota:
            del self._pending[id_]
        were_made = [enrolled.id in self._pending for enrolled, _, _ in self._unsent]
        for (_, line, _), was_made in zip(self._unsent, were_made, strict=True):
            if not was_made:
                self._result.refuse(line, remark("listing_quota"))
        self._unsent = list(compress(self._unsent, were_made))
        return list(compress(answer.matches, were_made))

    def _matches_on_own_list(self) -> list[dict[str, float]]:
        """Compare those who were just sent with their access list, which the writer does not load.

        Somebody who is on it twice would still pass after one entry was removed.
        """
        sent = {id_: enrolment.entry for id_, enrolment in self._pending.items()}
        self._own_index.put({id_: Features(own.expires, self._features_of(own)) for id_, own in sent.items()})
        now = self._site.session.clock()
        hits = (self._own_index.hits(self._vector(portraits), now) for _, _, portraits in self._unsent)
        return [{hit.entry: hit.score for hit in of_one} for of_one in hits]

    @cached_property
    def _own_index(self) -> ListIndex:
        session = self._site.session
        return ListIndex(session.store, self._list.id, self._space, self._fit.calibration, session.settings)

    def _note_enrolled(self, matches: Sequence[Mapping[str, float]]) -> None:
        """Add the candidates who were just sent to the result. `matches` has each one's scores, by listing."""
        session = self._site.session
        listings = kept.listings_at(session.store, set[str]().union(*matches), session.clock())
        names = {watchlist.id: watchlist.name for watchlist in kept.all_watchlists(session.store)}
        # Of two new listings of one person, only the later is called a duplicate.
        still_to_come = {enrolled.id for enrolled, _, _ in self._unsent if enrolled.is_new}
        for (enrolled, line, _), scores in zip(self._unsent, matches, strict=True):
            still_to_come.discard(enrolled.id)
            others = (listings.get(id_) for id_ in scores if id_ != enrolled.id and id_ not in still_to_come)
            duplicates = [
                Lookalike(other.id, other.name, names[other.watchlist], scores[other.id])
                for other in others
                if other and other.watchlist in names
            ]
            self._result.enrolled.append(replace(enrolled, duplicates=duplicates))
            for other in duplicates:
                values = {"other": other.name, "entry": other.id, "watchlist": other.watchlist}
                line.notes.append(remark("duplicate", name=enrolled.name, score=f"{other.score:.2f}", **values))

    def _best_match(self, vector: Floats, listings: Iterable[Listing]) -> Listing | None:
        """Return the one of these listings that is most like a vector, if it reaches the floor."""
        scored = []
        for listing in listings:
            if features := self._features_of(listing):
                (template,) = templates_of(self._space, [features])
                scored.append((float(template @ vector), listing.id, listing))
        if not scored:
            return None
        score, _, best = max(scored)
        return best if score >= self._floor else None

    def _features_of(self, listing: Listing) -> dict[str, str]:
        """Return a listing's features by photo, whether stored or pending."""
        saved = FEATURES_BY_MODEL.of(self._fit.model).get(self._site.session.store, listing.features_key)
        pending = self._pending.get(listing.id)
        return (saved.by_photo if saved else {}) | (pending.features if pending else {})

    def _portraits_to_add(self, listing: Listing, portraits: list[Portrait], line: Line) -> list[Portrait]:
        """Return the portraits that the listing lacks, each once. Those that it must not or cannot take are refused."""
        is_imported = line.place != Place()
        added: list[Portrait] = []
        for portrait in {portrait.id: portrait for portrait in portraits if portrait.id not in listing.photos}.values():
            # Importing the same folder again must not undo an officer's correction.
            if is_imported and portrait.id in listing.dropped_photos:
                line.refusals.append(remark("dropped_before", portrait.source))
            elif len(listing.photos) + len(added) >= MOST_PHOTOS:
                line.refusals.append(remark("full", portrait.source, most=MOST_PHOTOS))
            else:
                added.append(portrait)
        return added

    def _put(self, enrolment: Enrolment, portraits: list[Portrait]) -> None:
        """Add portraits to an enrolment and hold it for the next request."""
        listing = enrolment.entry
        enrolment = Enrolment(
            entry=listing.model_copy(update={"photos": [*listing.photos, *(portrait.id for portrait in portraits)]}),
            is_new=enrolment.is_new,
            reason=enrolment.reason,
            expires=enrolment.expires,
            card=enrolment.card,
            features=enrolment.features | {portrait.id: encoded(portrait.feature) for portrait in portraits},
            crops=enrolment.crops | {portrait.id: base64.b64encode(portrait.crop).decode() for portrait in portraits},
            origins=[
                *enrolment.origins,
                *(Origin(photo=p.id, person=p.seen.person, sighting=p.seen.id) for p in portraits if p.seen),
            ],
        )
        self._pending[listing.id] = enrolment
        if self._list.kind is ListKind.EXEMPT:
            # People who are already stored may become exempt, so the request names those for the writer to check.
            for portrait in portraits:
                people = self._matcher.shortlist(portrait.feature) | self._in_view
                ranked = self._matcher.rank(self._vector([portrait]), people)
                self._people.update(match.person for match in ranked if match.score >= ANCHORING * self._floor)

    @cached_property
    def _matcher(self) -> Matcher:
        matcher = self._site.searcher.matcher()
        matcher.fit.require(self._fit.model)
        return matcher

    @cached_property
    def _in_view(self) -> set[PersonId]:
        return people_in_view(self._site.session, self._matcher)

    def _of_one_person(self, portraits: list[Portrait], line: Line, *, all_agree: bool) -> list[Portrait]:
        """Return the portraits of the person whom more than half of them show, if any, and refuse the others.

        A stranger's photo in someone's folder would raise alerts under the wrong name. With `all_agree`, one stranger
        refuses them all: a folder with several people in subfolders is not named after any of them.
        """
        vectors = self._space.vectors(np.array([portrait.feature for portrait in portraits]))
        alike = vectors @ vectors.T >= ANCHORING * self._floor
        typical = int(alike.sum(axis=1).argmax())
        group = vectors @ unit(vectors[alike[typical]].sum(axis=0)) >= ANCHORING * self._floor
        if 2 * group.sum() <= len(portraits) or (all_agree and not group.all()):
            line.refusals.append(remark("mixed", photos=", ".join(portrait.source for portrait in portraits)))
            return []
        for portrait in compress(portraits, ~group):
            line.refusals.append(remark("other_person", portrait.source, other=portraits[typical].source))
        return list(compress(portraits, group))

    def _vector(self, portraits: Sequence[Portrait]) -> Floats:
        return candidate_vector(self._space, np.array([portrait.feature for portrait in portraits]))

    def _named(self, name: str) -> dict[str, Listing]:
        """Return by id this list's listings of that name, whether stored or pending."""
        pending = (
            enrolment.entry for enrolment in self._pending.values() if folded(enrolment.entry.name) == folded(name)
        )
        return {listing.id: listing for listing in (*listings_named(self._site.session, self._list, name), *pending)}

    def _new_listing(self, name: str) -> Listing:
        by = self._site.session.actor.name
        now = self._site.session.clock()
        expires = expiry(self._site.session, None)
        return Listing(id=new_id("e"), watchlist=self._list.id, name=name, reason="", by=by, at=now, expires=expires)
