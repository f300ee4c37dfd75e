"""Deleting what the spare model has made, a commit at a time: the old one after a switch, or an abandoned new one."""

from typing import Any

from facestream.documents.collection import Collection
from facestream.documents.per_model import Repack
from facestream.matching.fits import FIT
from facestream.repacking.holders import HOLDERS
from facestream.session.pinned_pack import saved_pack
from facestream.store.contract import BEFORE_ALL, Store, Turn
from facestream.store.following import follow
from facestream.store.journal import Settling
from facestream.times import END_OF_TIME
from facestream.writer.batch import Batch
from facestream.writer.reconciling import WEAK_RECORDS

# Few enough that a count which shares the writer keeps up.
_A_COMMIT = 500
_AFTER_ALL = Turn(END_OF_TIME, 0)


def clear_some(batch: Batch, repack: Repack) -> Repack | None:
    """Put the next step into the batch. Returns how the repack stands then, or None if nothing is left of it."""
    assert repack.cleared_to
    store = batch.store
    if repack.cleared_to == BEFORE_ALL and not _clear_documents(batch, repack):
        return repack
    if turns := store.turns_after(repack.cleared_to, _A_COMMIT):
        batch.pending.settling = Settling(store.model, [turn.id for turn in turns])
        # A count stores more before the next step, and those have no spare feature.
        is_last = not store.turns_after(turns[-1], 1)
        return repack.model_copy(update={"cleared_to": _AFTER_ALL if is_last else turns[-1]})
    # These two come before the commit that ends the repack, so a kill has them done again.
    _strike_old_fits(store)
    store.wipe_remnants()
    batch.pending.deletes_private = True
    return None


def _clear_documents(batch: Batch, repack: Repack) -> bool:
    """Returns whether none was left."""
    collections: list[Collection[Any]] = [holder.collections.of(repack.spare) for holder in HOLDERS]
    if repack.is_switched:
        collections.append(WEAK_RECORDS)
    is_clear = True
    for collection in collections:
        keys = collection.scan(batch.store, limit=_A_COMMIT)
        collection.put_many(batch, dict.fromkeys(keys))
        # A count goes on noting weak records, so there may always be a few.
        is_clear &= len(keys) < _A_COMMIT if collection is WEAK_RECORDS else not keys
    saved_pack(repack.spare).put(batch, None)
    return is_clear


def _strike_old_fits(store: Store) -> None:
    """The journal has a copy of each fit, whose calibration holds kinds of face as its model saw them."""
    for stretch in follow(store, 0):
        changed = []
        for commit in stretch.commits:
            fit = FIT.in_commit(commit)
            if fit and fit.model != store.model:
                FIT.strike_from(commit)
                changed.append(commit)
        if changed:
            store.replace_summaries(changed)
