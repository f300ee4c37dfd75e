"""Looking for what is left of someone in a store."""

import base64

import numpy as np

from facestream.documents.draft import BY_EXPIRY, BY_OWNER, CATALOGUE
from facestream.matching.fits import fit_of, space_of
from facestream.matching.gallery import Gallery
from facestream.store.hbase.tables import Table
from facestream.times import END_OF_TIME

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
    templates = [saved.vector for saved in bench.store.templates(named).values()]
    assert templates
    return [*codes, *templates, *(face.crop for face in faces), *(face.feature.tobytes()[:64] for face in faces)]


def check_templates(store):
    """Every saved template that matching would use is that of its sighting's person, as they are now."""
    space = space_of(store, fit_of(store).space)
    with store.at_horizon(-END_OF_TIME):
        sightings = {sighting.id: sighting for sighting in store.all_sightings()}
    saved = store.templates(sightings)
    assert saved.keys() == {id_ for id_, sighting in sightings.items() if sighting.indexed}
    for id_, template in saved.items():
        if template.oldest > store.horizon():
            assert (template.person, template.space) == (sightings[id_].person, space.version)
            afresh = Gallery(store, space).templates_of([template.person])[template.person]
            assert np.array_equal(np.frombuffer(template.vector, "<f2"), afresh)
