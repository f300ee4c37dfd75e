"""A hall with three cameras each way, and made-up travellers who cross it."""

from synthetic import at, face, seen

from facestream.times import MINUTE

CAMERAS = [{"name": f"{way}-{n}", "direction": way} for way in ("in", "out") for n in (1, 2, 3)]


def crossing(who, way, start, minutes_apart=1, **details):
    """One walk past the three cameras of a way. `start` is a day of March 2025 and a time, as in '03T08:00'."""
    first = at(f"2025-03-{start}")
    return [
        seen(face(who, first + n * minutes_apart * MINUTE, 1, **details), camera=f"{way}-{n + 1}") for n in range(3)
    ]


def cross(bench, who, *plan, **details):
    """Each step is a way and a start, as in 'in 03T08:00'."""
    for step in plan:
        bench.feed(*crossing(who, *step.split(), **details))
    return person_at(bench, plan[-1])


def person_at(bench, step):
    start = at(f"2025-03-{step.split()[1]}")
    return next(sighting.person for sighting in bench.store.all_sightings() if sighting.start == start)
