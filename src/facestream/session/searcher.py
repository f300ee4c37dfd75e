"""Searching the stored people from outside the writer."""

from functools import cached_property

from facestream.matching.matcher import Matcher
from facestream.matching.shortlists import OwnIndex
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient


class Searcher:
    """Makes matchers for searches. They share one index, which is loaded when the first is made."""

    def __init__(self, session: Session, pinned: PinnedPack, client: WriterClient) -> None:
        self._store = session.store
        self._settings = session.settings
        self._pinned = pinned
        self._client = client

    def matcher(self) -> Matcher:
        """Return a matcher for one search, over all that is stored by now. A fit's re-hashing is finished first."""
        self._client.finish_rehashing()
        self._index.follow_journal()
        return Matcher(self._store, self._pinned.fit, self._settings, self._index)

    @cached_property
    def _index(self) -> OwnIndex:
        """The index, which is loaded once and then follows the journal."""
        return OwnIndex(self._store, self._settings)
