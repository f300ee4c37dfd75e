"""Getting rid of the copies that SQLite leaves of deleted rows.

With `secure_delete` it zeroes a row that it deletes. But a row that it moved to another page earlier can have left a
copy in the unused part of the old one. Only writing the pages afresh removes those.
"""

import logging
from contextlib import closing
from pathlib import Path

from facestream.errors import DiskFullError
from facestream.store.sqlite.database import DOCUMENTS, Database

log = logging.getLogger("facestream")

# Beyond these, the count would wait for more than a few seconds.
MOST_BYTES_REWRITTEN = 64 << 20
MOST_DOCUMENTS_REWRITTEN = 1_000_000


def wipe_remnants(path: Path) -> None:
    """Write a small database afresh, and of a large one the documents. The caller then empties the log.

    Sightings seldom move, and their pages are zeroed as they expire. A document's page can be in use for years.
    """
    # On a connection of its own, since the caller may be in the middle of a read.
    with closing(Database(path, is_new=False)) as database:
        try:
            if database.value("PRAGMA page_count") * database.value("PRAGMA page_size") <= MOST_BYTES_REWRITTEN:
                # Otherwise the features would pass through a temporary file.
                database.value("PRAGMA temp_store = MEMORY")
                database.value("VACUUM")
            elif not database.value("SELECT 1 FROM documents LIMIT 1 OFFSET ?", MOST_DOCUMENTS_REWRITTEN):
                _rewrite_documents(database)
        except DiskFullError:
            log.warning(f"The disk has no room to write {path} afresh, so fragments of deleted records may stay a day.")


def _rewrite_documents(database: Database) -> None:
    with database.transaction():
        database.value("ALTER TABLE documents RENAME TO old_documents")
        database.value(DOCUMENTS)
        database.value("INSERT INTO documents SELECT * FROM old_documents ORDER BY kind, key")
        database.value("DROP TABLE old_documents")
