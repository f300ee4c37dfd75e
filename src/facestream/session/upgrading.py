"""Bringing a store of an earlier format forward, when it is opened.

The store is first marked as being upgraded, and takes on the new version, so that earlier releases refuse it. Every
step after that can be run again, and the mark goes last. So whoever next opens a store finishes a killed upgrade.
"""

import logging
import time
from collections.abc import Sequence

from facestream.documents.collection import SiteValue
from facestream.errors import FacestreamError
from facestream.session.feature import Feature
from facestream.session.session import Session
from facestream.store.contract import FORMAT_VERSION, Store

log = logging.getLogger("facestream")

UPGRADING_FROM = SiteValue("upgrading from", int)
# On a cluster, the role of a writer that was killed is free again after 15 s.
_PATIENCE_SECONDS = 20
_POLL_SECONDS = 0.2


def upgrade_store(session: Session, features: Sequence[Feature]) -> None:
    """Returns when the store is wholly in the present format. Raises if an earlier release is still counting."""
    store = session.store
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_behind(store):
        with store.writer_role() as held:
            if held:
                _upgrade(session, features)
                return
        # Once the version is the new one, it is another upgrade that holds the role, for however long that takes.
        if store.format_version() < FORMAT_VERSION and time.monotonic() > deadline:
            raise FacestreamError(
                f"{session.settings.place} must be upgraded to format version {FORMAT_VERSION}, but an earlier "
                "facestream is counting into it. Stop that first: its run, its serve and its topology"
            )
        time.sleep(_POLL_SECONDS)


def _is_behind(store: Store) -> bool:
    return store.format_version() < FORMAT_VERSION or UPGRADING_FROM.get(store) is not None


def _upgrade(session: Session, features: Sequence[Feature]) -> None:
    store = session.store
    if not _is_behind(store):
        return
    former = UPGRADING_FROM.get(store) or store.format_version()
    log.warning(
        f"Upgrading {session.settings.place} from format version {former} to {FORMAT_VERSION}. "
        "Earlier releases will no longer open it."
    )
    UPGRADING_FROM.put(store, former)
    store.upgrade_layout()
    for version in range(former + 1, FORMAT_VERSION + 1):
        for feature in features:
            if upgrade := feature.upgrades.get(version):
                upgrade(session)
    UPGRADING_FROM.put(store, None)
    store.purge()
