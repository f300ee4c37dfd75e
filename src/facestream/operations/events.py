"""Events: what a journal entry means to the outside. They hold no picture or feature."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from facestream.identity.visits import visits_of
from facestream.operations.context import Context
from facestream.operations.report import choose_window, flag
from facestream.store.journal import Entry


def events_of(context: Context, entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """An event's id is fixed by its entry. Its person and counts are those of the moment."""
    sightings = {s.id: s for s in context.store.sightings({id_ for entry in entries for id_ in entry.arrived})}
    by_person, counts = defaultdict(list), {}
    for sighting in context.store.sightings_of({sighting.person for sighting in sightings.values()}):
        by_person[sighting.person].append(sighting)
    window = choose_window(context) if sightings else None
    for person, own in by_person.items():
        visits = [visit for visit in visits_of(own, context.settings.visit_gap) if window and window.holds(visit)]
        counts[person] = {"visits": len(visits), "flagged": flag(context, visits)}

    events: list[dict[str, Any]] = []
    for entry in entries:
        for place, id_ in enumerate(entry.arrived, 1):
            if (s := sightings.get(id_)) and s.person in counts:
                times = {
                    name: context.local(t).isoformat(timespec="microseconds")
                    for name, t in (("start", s.start), ("end", s.end))
                }
                what = {"type": "sighting", "sighting": f"{id_:016x}", "person": s.person, "camera": s.camera}
                events.append({"id": f"{entry.number}-{place}", **what, **times, **counts[s.person]})
        for place, person in enumerate(entry.erased, len(entry.arrived) + 1):
            events.append({"id": f"{entry.number}-{place}", "type": "erased", "person": person})
    return events
