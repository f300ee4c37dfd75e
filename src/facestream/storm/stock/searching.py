"""The shards."""

import os
from collections import deque
from concurrent.futures import Future
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from facestream.errors import FacestreamError, ServiceError
from facestream.matching.shortlists import Shard
from facestream.storm.protocol import SUBPROCESS_TIMEOUT
from facestream.storm.stock.bases import REFITTING, SlowBolt
from facestream.storm.streams import Codes, ShardsAnswer, Shortlists

_MOST_SLICES_PER_SEARCH = 64


class SearchBolt(SlowBolt):
    """`search`: each task is one shard, and answers `Codes` with `Shortlists`. Its input needs `Grouping.ALL`."""

    outputs = (Shortlists.stream(),)
    tick_seconds = 1
    auto_ack = False
    auto_anchor = False
    exit_on_exception = True

    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        # It searches while tuples go on arriving, so a backlog is searched in one pass over the codes.
        self._thread = self._task_host.new_thread()
        self._searches = deque[Future[None]]()
        self._waiting: deque[Any] = deque()
        self._followed = self._task_host.monotonic()
        self._following = self._thread.submit(self._follow_journal)

    @cached_property
    def _shard(self) -> Shard:
        return Shard(self._opened.session.store, self.settings, *self._share)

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
            self._followed = self._task_host.monotonic()
        elif self._task_host.monotonic() - self._followed > self.storm_conf[SUBPROCESS_TIMEOUT]:
            # Storm cannot tell, since this thread answers its heartbeats. An ordinary exit would wait for the other.
            self.warn("the search has hung; restarting")
            os._exit(1)

    def _follow_journal(self) -> None:
        try:
            self._shard.follow_journal()
        except FacestreamError as error:
            self._complain(error)

    def _search_waiting(self) -> None:
        batch = []
        for _ in range(min(len(self._waiting), _MOST_SLICES_PER_SEARCH)):
            tup = self._waiting.popleft()
            record = Codes.of(tup)
            try:
                self._refuse_if_stale(record.key)
                if not self._shard.holds(record.space):
                    raise ServiceError(REFITTING)
                batch.append((tup, record))
            except FacestreamError as error:
                self._complain(error)
                self.fail(tup)
        if not batch:
            return
        found = self._shard.search(np.array([code for _, record in batch for code in record.codes]))
        answers = (ShardsAnswer(list(sightings), list(distances), reached) for sightings, distances, reached in found)
        for tup, record in batch:
            self.emit(Shortlists(record.key, list(islice(answers, len(record.codes)))), anchors=[tup])
            self.ack(tup)
