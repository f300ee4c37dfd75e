"""The spout, and the bolts up to the writer. Each wraps a stage that `run` uses too."""

import os
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import streamparse
from streamparse import Stream

from facestream.errors import FacestreamError, ServiceError, UnreadableError
from facestream.index.space import Space
from facestream.inference.worker import try_models
from facestream.matching.fits import space_of
from facestream.matching.shortlists import Shard
from facestream.records import Observation
from facestream.sources.kafka.messages import FrameMessage, headers_for
from facestream.sources.kafka.streams import Position
from facestream.sources.kafka.topics import DeadLetters, Topics
from facestream.storm import seeing, wire
from facestream.storm.base import Bolt, Component
from facestream.storm.intake import Intake, age_of

_PAUSE_SECONDS = 1
_MOST_SLICES_PER_SEARCH = 64
# The place in Kafka that is given for a dead letter which holds no frame.
_NO_FRAME = Position(-1, -1)
_REFITTING = "the site is changing to a new space; slices wait in Kafka meanwhile"


class FrameSpout(Component, streamparse.Spout):  # type: ignore[misc]
    """Emits slices of the frames in its share of Kafka's partitions, and again those that fail."""

    outputs = ("key", "slice", "frames")

    @cached_property
    def _intake(self) -> Intake:
        return Intake(self.site.session, *self.share, self.warn)

    def next_tuple(self) -> None:
        try:
            if taken := self._intake.take():
                key, cut = taken
                self.emit([key, *wire.pack_cut(cut)], tup_id=key)
        except FacestreamError as error:
            self.complain(error)
            time.sleep(_PAUSE_SECONDS)

    def ack(self, key: str) -> None:
        self._intake.done(key)

    def fail(self, key: str) -> None:
        self._intake.failed(key)


class _SlowBolt(Bolt):
    """A bolt before which slices can queue for longer than Storm waits for them."""

    def refuse_if_stale(self, tup: Any) -> None:
        """Raise `ServiceError` for a tuple that Storm has given up on.

        Storm has sent a copy, and working through both would let the queue grow without end.
        """
        if age_of(tup.values.key) > 2 * self.storm_conf["topology.message.timeout.secs"]:
            raise ServiceError(
                "slices time out before they are reached: add tasks, lower slices_in_flight, or check clocks"
            )


class _SeeingBolt(_SlowBolt):
    """A bolt that runs vision, in a process of its own.

    A crash in the bolt's process would take down Storm's worker, and the slice would be replayed for ever.
    """

    @cached_property
    def dead_letters(self) -> DeadLetters:
        return DeadLetters(Topics(self.settings.require_cluster().kafka, self.settings.site))

    def set_aside(self, label: wire.Label, error: UnreadableError) -> str:
        """Warn that a slice is set aside, and give the reason for its dead letters.

        Raises `ServiceError` if the models fail without the slice too, since the fault is then the machine's.
        """
        try:
            self.site.inference.in_worker(try_models, self.site.inference.recipe)
        except UnreadableError:
            raise ServiceError(f"no worker can run the models on this machine: {error}") from None
        began = self.site.session.local(label.slice.start).isoformat(timespec="seconds")
        reason = f"{label.slice.camera}: the slice of {began} was set aside: {error}"
        self.warn(reason)
        return reason


class DetectBolt(_SeeingBolt):
    """Finds the paths of the faces in a slice. Frames that cannot be read become dead letters."""

    outputs = ("key", "slice", "paths")

    def process(self, tup: Any) -> None:
        self.refuse_if_stale(tup)
        label = wire.Label.unpack(tup.values.slice)
        inference = self.site.inference
        try:
            label, paths, damaged = inference.in_worker(seeing.detect, inference.recipe, label, tup.values.frames)
        except UnreadableError as error:
            paths = wire.pack_paths([])
            reason = self.set_aside(label, error)
            for frame in wire.unpack_frames(tup.values.frames):
                self._send_dead_letter(label, frame, reason)
        else:
            if damaged:
                for frame in wire.unpack_frames(tup.values.frames):
                    if frame.position in damaged:
                        self._send_dead_letter(label, frame, "its JPEG is damaged")
        # Even a slice that was set aside goes on, so that the writer gives it a receipt.
        self.emit([tup.values.key, label.pack(), paths])

    def _send_dead_letter(self, label: wire.Label, frame: wire.EncodedFrame, reason: str) -> None:
        headers = headers_for(FrameMessage("", frame.time, frame.jpeg))
        self.dead_letters.send(frame.position, reason, label.slice.camera.encode(), frame.jpeg, headers)


class _SpaceBolt(Bolt):
    """A bolt that needs the site's space, which a fit can replace at any moment."""

    _space: Space | None = None
    _checked = float("-inf")

    def space_for(self, version: str | None) -> Space:
        """Give the site's space, for a slice that is in the space `version`, or as yet in none.

        Raises `ServiceError` if the slice was begun in another, so that it fails and comes again.
        """
        if (
            not self._space
            or time.monotonic() - self._checked > _PAUSE_SECONDS
            or version not in (None, self._space.version)
        ):
            current = self.site.pinned.fit.space
            self._checked = time.monotonic()
            if not self._space or self._space.version != current:
                self._space = space_of(self.site.session.store, current)
        if version not in (None, self._space.version):
            raise ServiceError(_REFITTING)
        return self._space


class EmbedBolt(_SeeingBolt, _SpaceBolt):
    """Turns a slice's paths into faces, each with its vector."""

    outputs = ("key", "slice", "faces", "vectors")

    def process(self, tup: Any) -> None:
        self.refuse_if_stale(tup)
        label = wire.Label.unpack(tup.values.slice)
        try:
            seen = self.site.inference.in_worker(seeing.embed, self.site.inference.recipe, label, tup.values.paths)
        except UnreadableError as error:
            reason = self.set_aside(label, error)
            self.dead_letters.send(_NO_FRAME, reason, label.slice.camera.encode(), None, [])
            seen = Observation(label.slice)
        space = self.space_for(None)
        vectors = wire.pack_vectors([space.vectors(face.feature) for face in seen.faces])
        label = replace(label, turned_away=seen.turned_away, space=space.version, turn=seen.turn)
        self.emit([tup.values.key, label.pack(), wire.pack_faces(seen.faces), vectors])


class HashBolt(_SpaceBolt):
    """Turns vectors into codes. The faces go straight to the writer; only their codes go to every shard."""

    outputs = (Stream(["key", "slice", "faces"]), Stream(["key", "codes", "space"], name="codes"))

    def process(self, tup: Any) -> None:
        vectors = wire.unpack_vectors(tup.values.vectors)
        if len(vectors):
            space = self.space_for(wire.Label.unpack(tup.values.slice).space)
            self.emit([tup.values.key, wire.pack_codes(space.codes(vectors)), space.version], stream="codes")
        self.emit([tup.values.key, tup.values.slice, tup.values.faces])


class SearchBolt(_SlowBolt):
    """One shard. It gives each face's shortlist among its share of the codes.

    A thread searches while tuples go on arriving, so a backlog is searched in one pass over the codes.
    """

    outputs = ("key", "shortlists")
    auto_ack = False
    auto_anchor = False

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._searches = deque[Future[None]]()
        self._waiting: deque[Any] = deque()
        self._followed = time.monotonic()
        self._following = self._thread.submit(self._follow_journal)

    @cached_property
    def _shard(self) -> Shard:
        return Shard(self.site.session.store, self.settings, *self.share)

    def process(self, tup: Any) -> None:
        self._waiting.append(tup)
        self._searches.append(self._thread.submit(self._search_waiting))

    def process_tick(self, tup: Any) -> None:
        self.ack(tup)
        # An error that is not one of ours ends the bolt here.
        while self._searches and self._searches[0].done():
            self._searches.popleft().result()
        if self._following.done():
            self._following.result()
            self._following = self._thread.submit(self._follow_journal)
            self._followed = time.monotonic()
        elif time.monotonic() - self._followed > self.storm_conf["topology.subprocess.timeout.secs"]:
            # Storm cannot tell, since this thread answers its heartbeats. An ordinary exit would wait for the other.
            self.warn("the search has hung; restarting")
            os._exit(1)

    def _follow_journal(self) -> None:
        try:
            self._shard.follow_journal()
        except FacestreamError as error:
            self.complain(error)

    def _search_waiting(self) -> None:
        batch = []
        for _ in range(min(len(self._waiting), _MOST_SLICES_PER_SEARCH)):
            tup = self._waiting.popleft()
            try:
                self.refuse_if_stale(tup)
                if not self._shard.holds(tup.values.space):
                    raise ServiceError(_REFITTING)
                batch.append((tup, wire.unpack_codes(tup.values.codes)))
            except FacestreamError as error:
                self.complain(error)
                self.fail(tup)
        if not batch:
            return
        shortlists = iter(self._shard.search(np.vstack([codes for _, codes in batch])))
        for tup, codes in batch:
            self.emit([tup.values.key, wire.pack_shortlists(islice(shortlists, len(codes)))], anchors=[tup])
            self.ack(tup)
