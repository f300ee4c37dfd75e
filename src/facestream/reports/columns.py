"""The columns of a report and of a day's list, in JSON and CSV."""

from collections.abc import Sequence

from facestream.reports.report import PersonCount

_OF_VISITS = ("person", "visits", "sightings", "first_seen", "last_seen", "flagged")
REPORT_COLUMNS = (*_OF_VISITS, "crossings", "entries", "exits", "rules", "flags")
DAY_COLUMNS = (*REPORT_COLUMNS, "new", "entry_times", "crossing_times", "documents", "mark", "note", "crop")


def as_cells(row: PersonCount, columns: Sequence[str]) -> list[object]:
    """Return a row's values for a CSV file, where a flag is its rule and its time."""
    flags = [f"{flag.rule} {flag.at.isoformat(timespec='seconds')}" for flag in row.flags]
    return [flags if name == "flags" else getattr(row, name) for name in columns]
