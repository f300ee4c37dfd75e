"""The writer's look at the watchlists: alerts for the watched, and exemption for the exempt."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from facestream.people.marks import EXEMPTIONS, Exemption
from facestream.records import Floats, PersonId, Sighting
from facestream.watchlists.alerts import RAISED, Alert, AlertStatus, alerts_on, delete_alerts, put_alert
from facestream.watchlists.list_index import Hit, ListIndex
from facestream.watchlists.listings import LISTINGS, ListKind, Watchlist, all_watchlists
from facestream.writer.parts import Part, WriterTools
from facestream.writer.tracks import OpenTrack

_CLEARLY_BETTER = 0.15


class Watcher(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self.lists = {watchlist.id: watchlist for watchlist in all_watchlists(tools.store)}
        self.loaded: dict[str, ListIndex] = {}

    def index(self, watchlist: str) -> ListIndex:
        """A list's index, loaded from the store when it is first needed."""
        if watchlist not in self.loaded:
            matcher = self.tools.matcher
            index = ListIndex(self.store, watchlist, matcher.space, matcher.calibration, self.tools.settings)
            self.loaded[watchlist] = index
        return self.loaded[watchlist]

    def tracks_grown(self, source: str, tracks: Sequence[OpenTrack]) -> None:
        """Each is judged by all that it has shown so far. A crossing raises one alert for each list."""
        if not self._lists_of(ListKind.WATCH):
            return
        for track in tracks:
            for hits in self._hits(ListKind.WATCH, self.gallery.mean_vector(track.sightings)):
                self._alert(track.sightings, hits)

    def people_changed(self, people: Collection[PersonId]) -> None:
        """Judge exemption by the whole mean vector, so that one false match does not exempt a courier for good."""
        if not self._lists_of(ListKind.EXEMPT):
            return
        before = EXEMPTIONS.get_many(self.batch, people)
        self.gallery.load(people)
        for person in sorted(people):
            sightings = self.gallery.sightings_of(person)
            found = self._hits(ListKind.EXEMPT, self.gallery.mean_vector(sightings)) if sightings else []
            best = max((hits[0] for hits in found), key=attrgetter("score"), default=None)
            earlier = before.get(person)
            if (best and (best.entry, best.expires)) != (earlier and (earlier.listing, earlier.until)):
                EXEMPTIONS.put(self.batch, person, self._exemption(best) if best else None)
                self.announce_change(person)

    def announce_change(self, person: PersonId) -> None:
        """Have the commit tell that a person's exemption has changed, unless they have gone."""
        commit = self.batch.pending
        staying = {sighting.id for sighting in self.gallery.sightings_of(person)}.difference(commit.removed)
        if staying and person not in commit.corrected:
            commit.corrected.append(person)

    def _exemption(self, hit: Hit) -> Exemption | None:
        listing = LISTINGS.get(self.batch, hit.entry)
        if listing is None:
            return None
        return Exemption(listing=listing.id, name=listing.name, by=listing.by, at=listing.at, until=listing.expires)

    def _lists_of(self, kind: ListKind) -> list[Watchlist]:
        """Those that have a listing."""
        return [watchlist for watchlist in self.lists.values() if watchlist.kind is kind and watchlist.entries]

    def _hits(self, kind: ListKind, vector: Floats) -> list[list[Hit]]:
        """For each list of this kind that the vector matches, its hits, best first."""
        now = self.tools.clock()
        return [hits for watchlist in self._lists_of(kind) if (hits := self.index(watchlist.id).hits(vector, now))]

    def _alert(self, track: Sequence[Sighting], hits: Sequence[Hit]) -> None:
        crossing = self.tools.rulebook.same_crossing(track[-1], self.gallery.sightings_of(track[-1].person))
        best = hits[0]
        earlier = alerts_on(self.batch, (sighting.id for sighting in crossing))
        about_as_good = {hit.entry for hit in hits if hit.score > best.score - _CLEARLY_BETTER}
        if any(alert.entry in about_as_good for alert in earlier):
            return

        # A first, poor look can name a look-alike on the same list.
        on_track = {sighting.id for sighting in track}
        index = next(index for index in self.loaded.values() if index.holds(best.entry))
        mistaken = (alert for alert in earlier if alert.sighting in on_track and index.holds(alert.entry or ""))
        delete_alerts(
            self.batch, [alert for alert in mistaken if alert.status is AlertStatus.OPEN and not alert.history]
        )

        shown = max(track, key=attrgetter("quality"))
        alert = Alert(
            entry=best.entry, sighting=shown.id, score=best.score, threshold=best.threshold, raised=self.tools.clock()
        )
        put_alert(self.batch, alert)
        self.batch.notify(RAISED, alert.id, urgent=True)
