"""What a call costs, counted rather than timed."""

from unittest.mock import patch

from facestream.store.sqlite.database import Database


def rows_read(call):
    """How many rows SQLite hands over while `call` runs."""
    count = 0
    rows = Database.rows

    def counted(*arguments):
        nonlocal count
        for row in rows(*arguments):
            count += 1
            yield row

    with patch.object(Database, "rows", counted):
        call()
    return count


def queries_made(call):
    """How many queries `call` makes. On a cluster, each would be a round trip."""
    with patch.object(Database, "rows", autospec=True, side_effect=Database.rows) as rows:
        call()
    return rows.call_count
