"""Opening a site, and the parts that this gives. An operation takes the parts that it uses."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from facestream.documents.retention import RETENTION_DAYS
from facestream.errors import FacestreamError, needs_extra
from facestream.session.feature import Feature
from facestream.session.horizon import Horizon
from facestream.session.in_flight import embed_again
from facestream.session.inference import Inference
from facestream.session.layout import check_rules, with_remembered_layout
from facestream.session.pinned_pack import PinnedPack
from facestream.session.retention import adopt_retention
from facestream.session.searcher import Searcher
from facestream.session.session import Actor, Session, local_actor
from facestream.session.upgrading import upgrade_store
from facestream.session.writer_client import WriterClient
from facestream.session.zone import remember_zone, remembered_zone
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.store.sqlite.store import SqliteStore, holds_store
from facestream.times import DAY, Clock
from facestream.vision.pack import load_pack


@dataclass(frozen=True)
class OpenSite:
    """Use it from one thread at a time, and close it."""

    session: Session
    features: Sequence[Feature]
    pinned: PinnedPack
    client: WriterClient
    searcher: Searcher
    inference: Inference
    horizon: Horizon
    stopping: threading.Event
    """Once it is set, whatever waits or counts on this site comes to an end."""
    _resources: ExitStack

    def acting_as(self, actor: Actor) -> "OpenSite":
        """The same parts, with another name for the audit log, and the store's present pack, cameras and rules."""
        self.session.store.catch_up()
        return replace(self, session=with_remembered_layout(replace(self.session, actor=actor)))

    def close(self) -> None:
        self._resources.close()


def open_site(
    settings: Settings,
    clock: Clock,
    features: Sequence[Feature],
    *,
    create: bool,
    scratch: bool = False,
    adopt: bool = True,
    follow_repack: bool = False,
    stopping: threading.Event | None = None,
) -> OpenSite:
    """Open a site with these features, and upgrade its store if that is of an earlier format.

    Without `create`, a site that does not exist reads as empty. A `scratch` site is empty, and goes when closed.
    Without `adopt`, the settings are those of a site that is already open, and the store takes none of them over.
    Then, or with `follow_repack`, a site that has been repacked uses its new pack, whichever the settings name.
    """
    named = None if settings.pack is None else load_pack(settings.pack)
    horizon = Horizon(clock)
    stopping = stopping or threading.Event()
    with ExitStack() as resources:
        if scratch:
            store = _scratch_store(resources, settings, horizon)
        else:
            store = _open_store(resources, settings, horizon, create)
        upgrade_store(Session(store, settings, clock, local_actor()), features)
        pinned = PinnedPack(store, settings, named, follow_repack=follow_repack or not adopt)
        if pinned.replaces_another() and not create:
            # It is empty, so a look with another pack need not disturb it.
            store = _scratch_store(resources, settings, horizon)
            pinned = PinnedPack(store, settings, named)
        pinned.pin_default()

        session = _with_remembered_settings(Session(store, settings, clock, local_actor()), create=create, adopt=adopt)
        check_rules(session)
        is_shorter = session.settings.given("retention_days")
        horizon.follow(store, round(settings.retention_days * DAY) if is_shorter else None)
        inference = resources.enter_context(closing(Inference(session, pinned)))
        client = WriterClient(session, pinned, horizon, features, stopping, partial(embed_again, inference, stopping))
        searcher = Searcher(session, pinned, client)
        return OpenSite(session, features, pinned, client, searcher, inference, horizon, stopping, resources.pop_all())


def _with_remembered_settings(session: Session, *, create: bool, adopt: bool) -> Session:
    """The store keeps its retention, zone, cameras and rules, so that a command without the settings file agrees."""
    store = session.store
    settings = session.settings
    if adopt or RETENTION_DAYS.get(store) is None:
        adopt_retention(session, may_shorten=create)
    remembered: dict[str, Any] = {}
    zone = remembered_zone(store)
    if zone is None and settings.given("timezone"):
        remember_zone(session)
    elif zone and not settings.given("timezone"):
        remembered["timezone"] = zone
    days = RETENTION_DAYS.get(store)
    if not settings.given("retention_days") or (adopt and settings.retention_days == days):
        remembered["retention_days"] = days
    return with_remembered_layout(replace(session, settings=settings.with_remembered(remembered)))


def _open_store(resources: ExitStack, settings: Settings, horizon: Horizon, create: bool) -> Store:
    if settings.cluster:
        with needs_extra("cluster"):
            from facestream.store.hbase.store import HBaseStore
        return resources.enter_context(closing(HBaseStore(settings, settings.cluster, horizon, create=create)))
    home = settings.data / settings.site
    try:
        if not create and not holds_store(home):
            # Reading a site that does not exist shows an empty one, and leaves nothing behind.
            return _scratch_store(resources, settings, horizon)
        for folder in (settings.data, home):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise FacestreamError(f"cannot use {settings.data} as the data folder: {cause}") from None
    return resources.enter_context(closing(SqliteStore(home, horizon, settings.visit_gap)))


def _scratch_store(resources: ExitStack, settings: Settings, horizon: Horizon) -> Store:
    folder = Path(resources.enter_context(TemporaryDirectory()))
    return resources.enter_context(closing(SqliteStore(folder, horizon, settings.visit_gap)))
