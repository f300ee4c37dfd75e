"""The pack that a store is tied to. The store remembers its manifest, so commands need not be given it."""

import shlex

from facestream.documents.collection import SiteValue
from facestream.errors import FacestreamError
from facestream.index.space import Space
from facestream.matching.fits import FIT, Fit, default_fit, fit_of, put_first_fit, put_space, read_fit
from facestream.records import FIRST_MODEL, ModelId
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.vision.pack import Pack, load_pack


def saved_pack(model: ModelId) -> SiteValue[Pack]:
    """Each model's manifest has a place of its own, so a process that is behind cannot overwrite the new one."""
    return SiteValue(f"pack {model}".rstrip(), Pack)


class PackMismatchError(FacestreamError):
    """The store holds another pack's features."""


class PinnedPack:
    """The pack that an open site uses, and its tie to the store."""

    def __init__(self, store: Store, settings: Settings, named: Pack | None, *, follow_repack: bool = False) -> None:
        """`named` is the pack in the settings. Without it, the pack is the store's, or the default for a new one.

        With `follow_repack`, the settings may be older than a repack, and the pack that it has replaced is ignored.
        """
        store.catch_up()
        self._store = store
        self._settings = settings
        self._stored_fit = read_fit(store)
        self._model = store.model
        self._stored_pack = saved_pack(self._model).get(store) if self._stored_fit else None
        if follow_repack and self._model != FIRST_MODEL and named and self._differs(named):
            named = None
        self._pack = named or self._stored_pack or load_pack()

    @property
    def pack(self) -> Pack:
        """After a repack it is the new one, from when the store has caught up with that."""
        if (model := self._store.model) != self._model:
            if (pack := saved_pack(model).get(self._store)) is None:
                raise self._store.overtaken()
            self._pack = pack
            self._model = model
        return self._pack

    @property
    def fit(self) -> Fit:
        """The store's fit, read afresh since another process may refit. Raises if there is no calibration yet."""
        return fit_of(self._store, self.pack.name, self.pack_option)

    @property
    def pack_option(self) -> str:
        """The --pack option, with a space before it, that a suggested command needs to use this pack, or ''."""
        return f" --pack {shlex.quote(self._settings.pack)}" if self._settings.pack else ""

    def replaces_another(self) -> bool:
        """Whether the store is tied to another pack. Raises PackMismatchError if it has counted with that one."""
        fit = self._stored_fit
        stored = self._stored_pack
        if not fit or not stored or not self._differs(self.pack):
            return False
        if fit.fitted or self._store.position():
            other = self.pack.identity if stored.identity != self.pack.identity else "one with another embedder"
            raise PackMismatchError(
                f"{self._settings.place} was counted with the pack {stored.identity}, not {other}; "
                "name no pack to use the site's own, or move the site to another with 'facestream repack PACK'"
            )
        return True

    def pin_default(self) -> None:
        """Give a store that is not yet tied to this pack the pack's own fit, if it has one."""
        if self.replaces_another():
            FIT.put(self._store, None)
        elif self._stored_fit:
            return
        if default := default_fit(self.pack, self._settings.code_bits):
            self.pin(*default)

    def pin(self, fit: Fit, space: Space) -> None:
        """Tie a store that has counted nothing to this pack."""
        put_space(self._store, space)
        self.remember_pack()
        put_first_fit(self._store, fit)

    def remember_pack(self) -> None:
        """Save the pack's manifest in the store, if it has changed.

        A manifest can change its runtime, detector or files' names, and stay the same pack.
        """
        pack = self.pack
        saved = saved_pack(self._model)
        if saved.get(self._store) != pack:
            saved.put(self._store, pack)

    def _differs(self, pack: Pack) -> bool:
        """Whether its features are other than those of the store when it was opened."""
        fit = self._stored_fit
        stored = self._stored_pack
        return bool(
            fit and stored and not (stored.identity == pack.identity and pack.embedder.sha256 in (None, fit.embedder))
        )
