"""The writer's look at who comes back: a flagged person's return raises an alert, with no listing."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from facestream.crossings import Crossing, Direction
from facestream.documents.ownership import current_ids
from facestream.people.marks import EXEMPTIONS, MARKS, Mark, confirmed_by, lifts_flag
from facestream.records import PersonId, Reason, Sighting
from facestream.reports.flags import rule_names
from facestream.reports.weighing import Scales
from facestream.times import DAY, MINUTE
from facestream.visits import Window
from facestream.watchlists.alerts import RAISED, Alert, AlertStatus, alerts_on, delete_alerts, put_alert
from facestream.writer.batch import Move
from facestream.writer.parts import Part, WriterTools
from facestream.writer.tracks import OpenTrack

_STILL_IN_THE_HALL = 10 * MINUTE


class ReturnWatcher(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self._just_seen: set[Sighting] = set()

    def tracks_grown(self, source: str, tracks: Sequence[OpenTrack]) -> None:
        # They are judged at the commit, when a second look has had its say, and the marks take one read.
        # A track that a recount has settled on its former person is no return.
        self._just_seen.update(track.last for track in tracks if not track.settled)

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """An alert must not pass to somebody else with its sighting. One that an officer has reviewed stays."""
        # Whoever is merged into another is still the same individual.
        now = current_ids(self.batch, {move.former for move in moves})
        alerts = alerts_on(self.batch, (move.sighting for move in moves if now[move.former] != move.person))
        delete_alerts(self.batch, [alert for alert in alerts if alert.entry is None and not alert.history])
        # A visit can be found to be somebody's only once it has ended. An earlier crossing is no news.
        lately = self.tools.clock() - _STILL_IN_THE_HALL
        for sighting in self.gallery.sightings([move.sighting for move in moves]):
            if sighting.link.reason is Reason.SECOND_LOOK and sighting.stored > lately and self._is_latest(sighting):
                self._just_seen.add(sighting)

    def _is_latest(self, sighting: Sighting) -> bool:
        """Whether it is in its person's last crossing."""
        return sighting in self.tools.rulebook.crossings(self.gallery.sightings_of(sighting.person))[-1].sightings

    def people_changed(self, people: Collection[PersonId]) -> None:
        just_seen = sorted(self._just_seen, key=lambda sighting: (sighting.start, sighting.id))
        self._just_seen = set()
        seen_people = {sighting.person for sighting in just_seen}
        crossings = {person: self.tools.rulebook.crossings(self.gallery.sightings_of(person)) for person in seen_people}
        returning = [person for person, own in crossings.items() if len(own) > 1]
        now = self.tools.clock()
        marks = {person: mark.as_of(now) for person, mark in MARKS.get_many(self.batch, returning).items()}
        for sighting in just_seen:
            own = crossings[sighting.person]
            begun = [crossing for crossing in own if crossing.start <= sighting.start]
            if len(begun) > 1:
                self._judge(begun[-1], begun[:-1], marks.get(sighting.person))

    def _judge(self, crossing: Crossing[Sighting], earlier: Sequence[Crossing[Sighting]], mark: Mark | None) -> None:
        """Alert if they were flagged before this crossing, and it is one of those that their rule counts."""
        if lifts_flag(mark):
            return
        window = Window(crossing.start - round(self.tools.settings.window_days * DAY), crossing.start)
        before = list(filter(window.holds, earlier))
        # An officer can confirm somebody who meets no rule.
        is_expected = mark is not None and self._is_arrival(crossing)
        if not is_expected and not any(flag.rule.applies_to(crossing) for flag in self.tools.rulebook.flags(before)):
            return
        shown = max(crossing.sightings, key=attrgetter("quality"))
        if (not mark and self._is_exempt(shown.person)) or self._has_alert(crossing):
            return
        flags = self._scales().weigh(before, confirmed_by(mark)).flags
        rules = rule_names(flag for flag in flags if flag.rule.applies_to(crossing))
        if not rules and not is_expected:
            return
        link = crossing.sightings[0].link
        alert = Alert(
            entry=None,
            rules=rules,
            sighting=shown.id,
            score=link.score,
            threshold=link.threshold,
            raised=self.tools.clock(),
        )
        put_alert(self.batch, alert)
        self.batch.notify(RAISED, alert.id)

    def _scales(self) -> Scales:
        tools = self.tools
        return Scales.of(tools.settings, tools.rulebook, tools.matcher.space, tools.matcher.fit, len(self.gallery))

    def _is_arrival(self, crossing: Crossing[Sighting]) -> bool:
        """Where no camera sees people come in, any crossing is."""
        return crossing.direction is Direction.IN or Direction.IN not in self.tools.rulebook.directions.values()

    def _is_exempt(self, person: PersonId) -> bool:
        exemption = EXEMPTIONS.get(self.batch, person)
        return exemption is not None and self.tools.clock() < exemption.until

    def _has_alert(self, crossing: Crossing[Sighting]) -> bool:
        """A watchlist's alert will do, unless an officer has found it to be of somebody else."""
        alerts = alerts_on(self.batch, (sighting.id for sighting in crossing.sightings))
        return any(alert.entry is None or alert.status is not AlertStatus.DISMISSED for alert in alerts)
