"""What the switch would change, worked out from the staged features. Nothing here writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from facestream.index.space import Space
from facestream.matching.fits import Era, Fit, fit_of, space_of
from facestream.matching.joining import readable_groups
from facestream.matching.regrouping import Requirement, regroup
from facestream.matching.thresholds import share_missed, threshold
from facestream.people.marks import confirmed_by
from facestream.records import PersonId, Sighting
from facestream.repacking.failures import Listed
from facestream.repacking.fitting import NewFit
from facestream.repacking.target import Target
from facestream.reports.flag_index import flag_candidates
from facestream.reports.standing import standings
from facestream.reports.weighing import Scales
from facestream.session.session import Session
from facestream.session.windows import choose_window
from facestream.store.contract import Timeline
from facestream.visits import visits_of

_PEOPLE_AT_ONCE = 100
_MOST_RECORDS_CHECKED = 20_000
_VISITS_CHECKED = 24


@dataclass(frozen=True)
class Matching:
    """How one pack matches, at the site's present size."""

    pack: str
    threshold: float
    missed_returns: float | None
    """The share of first returns that its calibration expects it to miss."""


@dataclass
class Changes:
    """Each list is of people's ids."""

    flagged: int = 0
    """How many are flagged now."""
    flags_lost: Listed[PersonId] = field(default_factory=Listed)
    """They would be listed as to check."""
    flags_gained: Listed[PersonId] = field(default_factory=Listed)
    """They are listed as to check now."""
    records_checked: int = 0
    """Those with several visits, or on a large site the 20,000 that have most."""
    records_doubted: Listed[PersonId] = field(default_factory=Listed)
    """The old model holds their visits together, and the new one would not."""


def matching_by(session: Session, pack: str, fit: Fit) -> Matching:
    needed = threshold(fit.calibration, session.store.count_people(), session.settings.false_match_rate)
    return Matching(pack, needed, share_missed(fit.calibration, needed))


def changes_by(session: Session, target: Target, new: NewFit) -> Changes:
    changes = Changes()
    _compare_flags(session, target, new, changes)
    _compare_records(session, target, new, changes)
    return changes


def _compare_flags(session: Session, target: Target, new: NewFit, changes: Changes) -> None:
    store = session.store
    old = fit_of(store)
    era = Era(session.clock(), matching_by(session, "", old).threshold)
    fit = new.fit.model_copy(update={"eras": (*old.eras, era)})
    scales = Scales.of(session.settings, session.rulebook, new.space, fit, store.count_people())
    window = choose_window(session)
    for people in _in_groups(flag_candidates(session)):
        meeting = {person: own for person, own in standings(session, people).items() if own.grounds}
        changes.flagged += sum(bool(standing.weighed.flags) for standing in meeting.values())
        for person, (_, staged) in _both_ways(session, target, list(meeting)).items():
            crossings = list(filter(window.holds, session.rulebook.crossings(staged)))
            was_flagged = bool(meeting[person].weighed.flags)
            if was_flagged != bool(scales.weigh(crossings, confirmed_by(meeting[person].mark)).flags):
                (changes.flags_lost if was_flagged else changes.flags_gained).add(person)


def _compare_records(session: Session, target: Target, new: NewFit, changes: Changes) -> None:
    store = session.store
    gap = session.settings.visit_gap
    old = fit_of(store)
    old_space = space_of(store, old.space)
    crowd = session.settings.false_match_rate, store.count_people(), store.count_visits()

    def holds_together(sightings: Sequence[Sighting], space: Space, fit: Fit) -> bool:
        visits = readable_groups(space, [visit.sightings for visit in visits_of(sightings, gap)[-_VISITS_CHECKED:]])
        return not visits or len(regroup(visits, Requirement(fit.calibration, *crowd), lambda one, other: True)) == 1

    ranked = takewhile(lambda own: own.rank is None or own.rank.visits > 1, store.timelines(ranked=True))
    returning = (timeline for timeline in ranked if len(visits_of(timeline.presences, gap)) > 1)
    for people in _in_groups(islice(returning, _MOST_RECORDS_CHECKED)):
        for person, (stored, staged) in _both_ways(session, target, people).items():
            changes.records_checked += 1
            if not holds_together(staged, new.space, new.fit) and holds_together(stored, old_space, old):
                changes.records_doubted.add(person)


def _both_ways(
    session: Session, target: Target, people: Sequence[PersonId]
) -> dict[PersonId, tuple[list[Sighting], list[Sighting]]]:
    """Each person's sightings with their old features, and with their new. Whoever has just been seen is left out."""
    stored = session.store.sightings_by_person(people)
    staged: dict[PersonId, list[Sighting]] = {person: [] for person in stored}
    for sighting in target.as_staged(session.store, [sighting for own in stored.values() for sighting in own]):
        staged[sighting.person].append(sighting)
    return {person: (own, staged[person]) for person, own in stored.items() if len(own) == len(staged[person])}


def _in_groups(timelines: Iterable[Timeline]) -> Iterator[list[PersonId]]:
    people = (timeline.person for timeline in timelines)
    while group := list(islice(people, _PEOPLE_AT_ONCE)):
        yield group
