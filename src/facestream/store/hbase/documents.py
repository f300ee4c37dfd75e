"""Writing documents outside a commit, as anyone may."""

import json
from collections.abc import Mapping
from typing import Any

from facestream.store.hbase.parts import is_large
from facestream.store.hbase.rows import key, numbers
from facestream.store.hbase.tables import Cells, Table, Tables

_UPLOADS = b"upload/"
_LONGEST_UPLOAD_MILLISECONDS = 3_600_000


def document_key(kind: str, name: str) -> bytes:
    return f"{kind}\0{name}".encode()


def document_rows(bodies: Mapping[tuple[str, str], Any]) -> dict[bytes, Cells | None]:
    return {
        document_key(*name): None if body is None else {"body": json.dumps(body).encode()}
        for name, body in bodies.items()
    }


def put_documents(tables: Tables, bodies: Mapping[tuple[str, str], Any]) -> None:
    rows = document_rows(bodies)
    stamp = tables.next_stamp()
    # A large one takes several requests. It is noted first, or the photos of one that is cut off would stay unseen.
    uploads = {_UPLOADS + key(stamp) + row: {"stamp": key(stamp), "row": row} for row in rows if is_large(rows[row])}
    tables.write(Table.JOURNAL, uploads)
    tables.write(Table.DOCUMENTS, rows, stamp)
    tables.write(Table.JOURNAL, dict.fromkeys(uploads))


def swap_document(tables: Tables, kind: str, name: str, expected: Any, body: Any) -> bool:
    """For small documents only, since checkAndPut compares one cell."""
    row = document_key(kind, name)
    saved = tables.row(Table.DOCUMENTS, row).get("body")
    if json.loads(saved or b"null") != expected:
        return False
    return tables.swap(Table.DOCUMENTS, row, "body", saved, json.dumps(body).encode())


def drop_abandoned_uploads(tables: Tables) -> None:
    abandoned = _UPLOADS + key(tables.next_stamp() - _LONGEST_UPLOAD_MILLISECONDS)
    for upload, cells in tables.scan(Table.JOURNAL, _UPLOADS, abandoned):
        # Beside an earlier body, the parts go when that is next written or deleted.
        if not tables.row(Table.DOCUMENTS, cells["row"]):
            tables.write(Table.DOCUMENTS, {cells["row"]: None}, numbers(cells["stamp"])[0])
        tables.write(Table.JOURNAL, {upload: None})
