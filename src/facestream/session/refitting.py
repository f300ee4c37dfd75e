"""Putting a new fit in force."""

from facestream.index.space import Space
from facestream.matching.fits import Fit, put_space, space_of
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.writer.requests import Refit


def replace_fit(session: Session, client: WriterClient, fit: Fit, space: Space) -> None:
    """Have the writer put a new fit and its space in force. Returns when every code is of the new space."""
    client.finish_rehashing()
    put_space(session.store, space)
    client.request(Refit(fit=fit))
    client.finish_rehashing()


def keep_code_length(session: Session, pinned: PinnedPack, client: WriterClient) -> None:
    """Re-hash a store whose codes are not as long as the settings now say. Call it before a count."""
    session.store.catch_up()
    fit = pinned.fit
    if session.settings.given("code_bits"):
        space = space_of(session.store, fit.space).with_bits(session.settings.code_bits)
        if space.version != fit.space:
            replace_fit(session, client, fit.model_copy(update={"space": space.version}), space)
