"""The writer's side of a repack: it keeps the new features, makes the switch, and then clears the old away."""

import base64
import secrets

from facestream.accuracy.self_fit import SELF_CHECK
from facestream.documents.per_model import REPACK, Repack
from facestream.errors import RefusedError
from facestream.matching.fits import SPACES, Era
from facestream.recounts.placeholders import PLACEHOLDERS, unfinished_recounts
from facestream.repacking.clearing import clear_some
from facestream.repacking.holders import HOLDERS
from facestream.repacking.lacking import JournalMissedError, lacking_since
from facestream.repacking.requests import Abandon, Begin, Outcome, Stage, Switch
from facestream.session.pinned_pack import saved_pack
from facestream.store.contract import BEFORE_ALL
from facestream.store.journal import Staging
from facestream.writer.parts import Actions, Part, WriterTools
from facestream.writer.reconciling import REVIEW
from facestream.writer.rehashing import put_fit


class RepackKeeper(Part):
    def __init__(self, tools: WriterTools) -> None:
        super().__init__(tools)
        self._repack = REPACK.get(self.store)

    def actions(self) -> Actions:
        return {Begin: self._begin, Stage: self._stage, Switch: self._switch, Abandon: self._abandon}

    def run_housekeeping(self) -> None:
        if self._repack and self._repack.is_clearing:
            self._save(clear_some(self.batch, self._repack))

    def _begin(self, request: Begin) -> str:
        repack = self._repack
        if repack and (repack.is_clearing or repack.spare != request.model):
            raise RefusedError(
                f"a repack to {repack.pack} is under way; finish it, or run 'facestream repack --abandon'",
                "repack_under_way",
            )
        if request.model == self.store.model:
            raise _ended()
        repack = repack or Repack(id=secrets.token_hex(8), pack=request.pack.name, spare=request.model)
        saved_pack(request.model).put(self.batch, request.pack)
        self._save(repack)
        return repack.id

    def _stage(self, request: Stage) -> None:
        model = self._under_way(request.repack).spare
        features = {id_: base64.b64decode(feature) for id_, feature in request.sightings.items()}
        self.batch.pending.staging = Staging(model, features)
        # The request may have brought the feature of somebody who has been erased meanwhile.
        self.batch.pending.deletes_private |= len(self.store.owners(features)) < len(features) or bool(
            request.documents
        )
        for holder in HOLDERS:
            given = request.documents.get(holder.name, {})
            for key, document in holder.collections.of(self.store.model).get_many(self.batch, given).items():
                if holder.features_of(document).keys() == given[key].keys():
                    holder.collections.of(model).put(self.batch, key, holder.with_features(document, given[key]))

    def _switch(self, request: Switch) -> Outcome:
        repack = self._under_way(request.repack)
        if paths := unfinished_recounts(self.store):
            raise RefusedError(
                f"{paths[0]} is being counted afresh, and officers' work on it is known by the old features; "
                "finish that count, and run the repack again",
                "recount_unfinished",
            )
        if self._is_behind(repack, request.reached):
            self.tools.intake.hold()
            return Outcome.BEHIND

        old = self.tools.matcher.fit
        era = Era(self.tools.site_clock.stamp(), self.tools.matcher.threshold())
        # Besides the old space, which goes with its last code, a fit that was cut off may have left one.
        SPACES.put_many(self.batch, dict.fromkeys(set(SPACES.keys(self.store)) - {old.space}))
        SPACES.put(self.batch, request.fit.space, request.space)
        fit = request.fit.model_copy(update={"model": repack.spare, "eras": (*old.eras, era)})
        put_fit(self.batch, fit, replacing=old.space)
        SELF_CHECK.put(self.batch, None)
        REVIEW.put(self.batch, None)
        # Their counts have passed these by, and they have no crop to make a feature of.
        for key, placeholder in PLACEHOLDERS.scan(self.store).items():
            PLACEHOLDERS.put(self.batch, key, placeholder.model_copy(update={"feature": ""}))
        self._save(repack.model_copy(update={"spare": old.model, "is_switched": True, "cleared_to": BEFORE_ALL}))
        self.tools.intake.release()
        return Outcome.SWITCHED

    def _abandon(self, request: Abandon) -> str:
        repack = self._repack
        if repack is None or repack.is_switched:
            raise RefusedError("no repack is waiting for its switch, so there is none to abandon", "no_repack")
        if not repack.is_clearing:
            self._save(repack.model_copy(update={"cleared_to": BEFORE_ALL}))
        self.tools.intake.release()
        return repack.pack

    def _is_behind(self, repack: Repack, reached: int) -> bool:
        try:
            return any(lack.crops for lack in lacking_since(self.store, repack.spare, reached))
        except JournalMissedError:
            return True

    def _under_way(self, id_: str) -> Repack:
        if self._repack is None or self._repack.id != id_ or self._repack.is_clearing:
            raise _ended()
        return self._repack

    def _save(self, repack: Repack | None) -> None:
        self._repack = repack
        REPACK.put(self.batch, repack)


def _ended() -> RefusedError:
    return RefusedError("somebody else has finished or abandoned this repack", "repack_ended")
