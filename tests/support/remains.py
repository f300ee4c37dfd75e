"""Looking for what is left of someone in a store."""

import base64

import numpy as np

from facestream.documents.draft import BY_EXPIRY, BY_OWNER, CATALOGUE
from facestream.store.hbase.tables import Table

INDEXES = {BY_EXPIRY, BY_OWNER, CATALOGUE}


def stored_kinds(store):
    """Straight from the backend, so that a kind of document which nobody declared shows too."""
    if hasattr(store, "tables"):
        return {row.partition(b"\0")[0].decode() for row, _ in store.tables.scan(Table.DOCUMENTS, b"", b"\xff")}
    return {kind for (kind,) in store._database.rows("SELECT DISTINCT kind FROM documents")}


def is_on_disk(bench, crop):
    found = bench.bytes_on_disk()
    return crop in found or base64.b64encode(crop) in found


def traces(bench, observations):
    """The bytes of these faces' crops and features, and of every code now stored for them."""
    faces = [face for observation in observations for face in observation.faces]
    named = {s.id for s in bench.store.all_sightings() if any(np.array_equal(s.feature, f.feature) for f in faces)}
    batches = bench.store.codes(bench.opened.pinned.fit.space)
    codes = [code.tobytes() for _, ids, batch in batches for id_, code in zip(ids, batch, strict=True) if id_ in named]
    assert codes
    return [*codes, *(face.crop for face in faces), *(face.feature.tobytes()[:64] for face in faces)]
