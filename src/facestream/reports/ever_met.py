"""When a person was first flagged under each rule, in any window, by all that is retained or held."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence

from facestream.crossings import Crossing
from facestream.matching.vouching import Confirmed
from facestream.records import Sighting
from facestream.reports.flags import FlagRecord, describe_flags
from facestream.reports.weighing import Scales, Weighed
from facestream.rules import Flag
from facestream.session.session import Session
from facestream.times import DAY


def rules_ever_met(
    session: Session,
    scales: Callable[[], Scales],
    crossings: Sequence[Crossing[Sighting]],
    retained: Collection[Sighting],
    confirmed: Confirmed | None,
    now: Weighed,
) -> list[FlagRecord]:
    """Judge each crossing on the window up to it. A hold can span many windows, and must not pass for one.

    `now` is how the present window weighs, which holds for a rule that was first met in it.
    """
    length = round(session.settings.window_days * DAY)
    flags = {(flag.rule, flag.at): flag for flag in describe_flags(session, now.flags)}
    doubted = {(met.rule.name, session.local(met.at)) for met in now.to_check}
    found: dict[str, FlagRecord] = {}
    for number, crossing in enumerate(crossings, 1):
        first = bisect_right(crossings, crossing.start - length, key=lambda earlier: earlier.start)
        within = crossings[first:number]
        if met := [flag for flag in session.rulebook.flags(within) if flag.rule.name not in found]:
            sightings = [sighting for own in within for sighting in own.sightings]
            for flag in _flags(session, scales(), met, sightings, retained, confirmed):
                if (flag.rule, flag.at) not in doubted:
                    found[flag.rule] = flags.get((flag.rule, flag.at), flag)
        if len(found) == len(session.rulebook.rules):
            break
    return list(found.values())


def _flags(
    session: Session,
    scales: Scales,
    met: Sequence[Flag],
    sightings: Sequence[Sighting],
    retained: Collection[Sighting],
    confirmed: Confirmed | None,
) -> Iterator[FlagRecord]:
    """Yield those of `met` that are not known to be doubtful. Held evidence has no features to weigh."""
    rulebook = session.rulebook
    weighed = scales.weigh_sightings((own for own in sightings if own in retained), confirmed)
    sure = {flag.rule: flag for flag in describe_flags(session, weighed.flags)}
    doubtful = {own.rule for own in weighed.to_check}
    covered = filter(confirmed.covers, sightings) if confirmed else ()
    vouched = {flag.rule for flag in rulebook.flags(rulebook.crossings(covered))}
    for flag in met:
        if flag.rule in vouched:
            yield FlagRecord(flag.rule.name, session.local(flag.at), 1)
        elif flag.rule.name in sure:
            yield sure[flag.rule.name]
        elif flag.rule not in doubtful:
            yield FlagRecord(flag.rule.name, session.local(flag.at), None)
