"""Stores as earlier releases wrote them."""

from facestream import Site

_INDEX_OF_OPENINGS = ("recording by trail", "recording's marks", "older recording", "older recordings")


def as_the_first_release_left_it(data):
    """It kept no index of how videos begin."""
    with Site(data) as site:
        store = site._opened.session.store
        store.put_documents({(kind, key): None for kind in _INDEX_OF_OPENINGS for key in store.documents(kind)})
