"""A repack from beginning to end: embed again, fit, show, switch, and clear the old features away."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from facestream.documents.per_model import REPACK
from facestream.errors import RefusedError, StoppedError
from facestream.ingest.plan import Progress
from facestream.matching.fits import as_text, read_fit
from facestream.repacking.embedding import Embedding
from facestream.repacking.failures import BlankPhoto, BlankSighting, Listed
from facestream.repacking.fitting import Basis, NewFit, fit_beforehand, fit_with_crops
from facestream.repacking.preview import Changes, Matching, changes_by, matching_by
from facestream.repacking.requests import Abandon, Begin, Outcome, Switch
from facestream.repacking.target import Target
from facestream.session.audit import audit, audited
from facestream.session.opening import OpenSite
from facestream.session.writer_client import POLL_SECONDS
from facestream.store.contract import BEFORE_ALL
from facestream.vision.models import recipe_for
from facestream.vision.pack import Pack
from facestream.watchlists.listings import all_watchlists
from facestream.words import phrase


class Status(StrEnum):
    READY = "ready"
    """Everything is embedded, and the site still uses the old pack."""
    SWITCHED = "switched"
    UNCHANGED = "unchanged"
    """The site used that pack already."""


@dataclass(frozen=True)
class RepackResult:
    """What a repack changes. If its `status` is 'unchanged', only `before` and `after` say anything."""

    status: Status
    before: Matching
    after: Matching
    people: int = 0
    sightings: int = 0
    entries: int = 0
    """On all watchlists."""
    embedded: int = 0
    """The crops that this call has embedded. An earlier one may have done the rest."""
    basis: Basis | None = None
    blank_sightings: Listed[BlankSighting] | None = None
    blank_photos: Listed[BlankPhoto] | None = None
    changes: Changes | None = None


def repack_site(
    site: OpenSite, pack: Pack, photos: Path | None, confirm: Callable[[RepackResult], bool], progress: Progress
) -> RepackResult:
    """Move the site to a pack, if `confirm` agrees to the preview. Whatever an earlier call has done is kept."""
    session = site.session
    if read_fit(session.store) is None or not session.store.position():
        raise RefusedError(
            f"nothing has been counted in {session.settings.place}; name the pack in its first run, with --pack",
            "nothing_to_repack",
        )
    _finish_clearing(site, progress)
    old_pack = site.pinned.pack
    recipe = recipe_for(pack, session.settings)
    if pack.model_id(recipe.digest) == old_pack.model_id(site.pinned.fit.embedder):
        matching = matching_by(session, old_pack.name, site.pinned.fit)
        return RepackResult(Status.UNCHANGED, matching, matching)

    target = Target.tried(site.inference, recipe)
    beforehand = fit_beforehand(site, target, photos, progress)
    repack = site.client.request(Begin(pack=pack, model=target.model))
    embedding = Embedding(site, target, repack, progress)
    embedding.embed_all()
    _require_most_readable(embedding, pack, _count_listings(site))
    progress.repacking("Comparing the two packs", 0, 0)
    new = fit_with_crops(site, target, beforehand)
    preview = _preview(site, target, embedding, new)
    if not confirm(preview):
        return preview

    with audited(session, "repack", details=[phrase("detail.fromTo", before=old_pack.identity, after=pack.identity)]):
        _switch(site, repack, embedding, new, progress)
    _finish_clearing(site, progress)
    return replace(preview, status=Status.SWITCHED, embedded=embedding.embedded)


def abandon_repack(site: OpenSite, progress: Progress) -> str:
    """Delete what a repack has staged, and give the name of its pack. Raises RefusedError if none is under way."""
    with audited(site.session, "abandon repack") as event:
        pack: str = site.client.request(Abandon())
        event.details.append(pack)
    _finish_clearing(site, progress)
    return pack


def _count_listings(site: OpenSite) -> int:
    return sum(watchlist.entries for watchlist in all_watchlists(site.session.store))


def _require_most_readable(embedding: Embedding, pack: Pack, listings: int) -> None:
    """The old features cannot be had back, so a disk that is away or a wrong manifest must not cost them all."""
    failed = embedding.failures.sightings.count
    if 2 * failed > embedding.sightings:
        raise RefusedError(
            f"{failed:,} of the {embedding.sightings:,} crops are missing, or cannot be read by the pack {pack.name}. "
            "Check the store with 'facestream doctor', and the pack with 'facestream evaluate pairs'",
            "most_unreadable",
        )
    failed = embedding.failures.blank_listings
    if 2 * failed > listings:
        names = ", ".join(photo.name for photo in embedding.failures.photos.named[:5] if not photo.has_others)
        raise RefusedError(
            f"{failed:,} of the {listings:,} watchlist entries have no photo that the pack {pack.name} can read, "
            f"such as {names}. Give them better photos first",
            "most_unreadable",
        )


def _preview(site: OpenSite, target: Target, embedding: Embedding, new: NewFit) -> RepackResult:
    session = site.session
    changes = changes_by(session, target, new)
    lists = (changes.flags_lost, changes.flags_gained, changes.records_doubted)
    named = {person for listed in lists for person in listed.named}
    named.update(blank.person for blank in embedding.failures.sightings.named)
    audit(session, "preview repack", *sorted(named), details=[target.recipe.pack.identity])
    return RepackResult(
        status=Status.READY,
        before=matching_by(session, site.pinned.pack.name, site.pinned.fit),
        after=matching_by(session, target.recipe.pack.name, new.fit),
        people=session.store.count_people(),
        sightings=embedding.sightings,
        entries=_count_listings(site),
        embedded=embedding.embedded,
        basis=new.basis,
        blank_sightings=embedding.failures.sightings,
        blank_photos=embedding.failures.photos,
        changes=changes,
    )


def _switch(site: OpenSite, repack: str, embedding: Embedding, new: NewFit, progress: Progress) -> None:
    space = as_text(new.space)
    embedding.catch_up()
    progress.repacking("Switching, and making the new codes", 0, 0)
    while True:
        switch = Switch(repack=repack, fit=new.fit, space=space, reached=embedding.reached)
        if site.client.request(switch) == Outcome.SWITCHED:
            return
        embedding.catch_up()


def _finish_clearing(site: OpenSite, progress: Progress) -> None:
    """Do the writer's clearing here, or wait for the count that is doing it."""
    store = site.session.store
    first = next(iter(store.turns_after(BEFORE_ALL, 1)), BEFORE_ALL).stored
    span = max(site.session.clock() - first, 1)
    while (repack := REPACK.get(store)) and repack.cleared_to:
        if site.stopping.is_set():
            raise StoppedError
        progress.repacking("Deleting the spare features", min(max(repack.cleared_to.stored - first, 0), span), span)
        if not site.client.housekeep_if_free():
            site.client.pause(POLL_SECONDS)
    store.purge()
    store.catch_up()
