"""A hall with three cameras each way, and made-up travellers who cross it."""

from synthetic import at, face, look, seen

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


def doubtful_pair(bench, day="03", who=0):
    """Two entries in one day whose faces only just match. It also uses up the face of number `who + 1`."""
    person = cross(bench, who, f"in {day}T08:00")
    assert cross(bench, look(who + 1, like=who, cosine=0.385), f"in {day}T13:00") == person
    return person


def person_at(bench, step):
    start = at(f"2025-03-{step.split()[1]}")
    return next(sighting.person for sighting in bench.store.all_sightings() if sighting.start == start)
