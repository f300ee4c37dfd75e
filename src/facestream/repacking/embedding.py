"""Embedding the stored crops with the new model, on the workers, and having the writer keep the features."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from facestream.chunks import in_chunks
from facestream.errors import StoppedError
from facestream.inference.crops import CropReading, read_crops
from facestream.ingest.plan import Progress
from facestream.records import encoded
from facestream.repacking.failures import Failures
from facestream.repacking.lacking import JournalMissedError, Lack, lacking_anywhere, lacking_since
from facestream.repacking.requests import Stage
from facestream.repacking.target import Target
from facestream.session.opening import OpenSite
from facestream.times import END_OF_TIME
from facestream.writer.intake import LONGEST_HOLD_SECONDS

_CROPS_A_JOB = 16
# Enough to keep the workers busy while a running count takes its time to answer.
_JOBS_AHEAD = 16
_CROPS_A_REQUEST = 500
# So much work is the most that a kill loses.
_SECONDS_A_REQUEST = 10
_QUICK_ROUND_SECONDS = LONGEST_HOLD_SECONDS / 2


class _Job(NamedTuple):
    lack: Lack
    readings: Future[list[CropReading]]


class Embedding:
    """One command's share of the work. What an earlier one has staged is not done again, unless it had failed."""

    def __init__(self, site: OpenSite, target: Target, repack: str, progress: Progress) -> None:
        self.reached = 0
        """The commit up to which everything has its new feature."""
        self.sightings = 0
        """All that it has come across."""
        self.embedded = 0
        self.failures = Failures(site.session.store)
        self._site = site
        self._store = site.session.store
        self._target = target
        self._repack = repack
        self._progress = progress
        self._total = 0
        self._clear_unsent()

    def embed_all(self) -> None:
        """Go through the whole store, and then catch up with what came meanwhile."""
        for lack in lacking_anywhere(self._store, self._target.model, retry_blanks=True):
            self._require_running()
            self._total += lack.crops
        self._go_through_store(retry_blanks=True)
        self.catch_up()

    def catch_up(self) -> None:
        """Follow the journal, until a round is so short that the writer could wait for the next."""
        began = float("-inf")
        while time.monotonic() - began > _QUICK_ROUND_SECONDS:
            began = time.monotonic()
            position = self._store.position()
            try:
                self._embed(self._counted(lacking_since(self._store, self._target.model, self.reached)))
                self.reached = position
            except JournalMissedError:
                self._go_through_store(retry_blanks=False)

    def _go_through_store(self, *, retry_blanks: bool) -> None:
        position = self._store.position()
        self.sightings = 0
        self._embed(self._counted(lacking_anywhere(self._store, self._target.model, retry_blanks=retry_blanks)))
        self.reached = position

    def _counted(self, lacks: Iterable[Lack]) -> Iterator[Lack]:
        for lack in lacks:
            self.sightings += lack.newly_seen
            yield lack

    def _embed(self, lacks: Iterable[Lack]) -> None:
        jobs = deque[_Job]()
        with self._site.inference.workers() as pool:
            for lack in _in_jobs(lacks):
                stored, crops = self._with_crops(lack)
                jobs.append(_Job(stored, pool.submit(read_crops, self._target.recipe, crops)))
                if len(jobs) > _JOBS_AHEAD * pool.size:
                    self._take(jobs.popleft())
            while jobs:
                self._take(jobs.popleft())
        self._send()

    def _with_crops(self, lack: Lack) -> tuple[Lack, list[bytes | None]]:
        """Leave out the sightings that have gone meanwhile. A recount may make them again, and they need no blank."""
        # What a wrong clock hides can come back, and must then have its feature.
        with self._store.at_horizon(-END_OF_TIME):
            found = self._store.crops(lack.sightings)
            without_crop = self._store.owners([id_ for id_ in lack.sightings if id_ not in found])
        stored = [id_ for id_ in lack.sightings if id_ in found or id_ in without_crop]
        pictures = (holder.crop(self._store, key, own) for holder, key, pictures in lack.documents for own in pictures)
        return lack._replace(sightings=stored), [*map(found.get, stored), *pictures]

    def _take(self, job: _Job) -> None:
        readings = iter(job.readings.result())
        for id_ in job.lack.sightings:
            reading = next(readings)
            self._sightings[id_] = self._as_text(reading, is_matched=True)
            self.failures.note_sighting(id_, reading)
        for holder, key, pictures in job.lack.documents:
            own = {picture: next(readings) for picture in pictures}
            features = {name: self._as_text(reading, is_matched=holder.is_matched) for name, reading in own.items()}
            self._documents[holder.name][key] = features
            self.failures.note_document(holder, key, own)
        self._unsent += job.lack.crops
        is_due = self._unsent >= _CROPS_A_REQUEST or time.monotonic() - self._sent_at > _SECONDS_A_REQUEST
        if is_due or self._site.stopping.is_set():
            self._send()
        self._require_running()
        done = self.embedded + self._unsent
        self._progress.repacking("Embedding", done, max(self._total, done))

    def _as_text(self, reading: CropReading, *, is_matched: bool) -> str:
        feature = reading.feature
        if feature is None or (is_matched and not reading.is_readable):
            feature = np.zeros(self._target.feature_length, np.float32)
        return encoded(feature)

    def _send(self) -> None:
        if self._unsent:
            self._site.client.request(Stage(repack=self._repack, sightings=self._sightings, documents=self._documents))
            self.embedded += self._unsent
        self._clear_unsent()

    def _clear_unsent(self) -> None:
        self._sightings: dict[int, str] = {}
        self._documents: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        self._unsent = 0
        self._sent_at = time.monotonic()

    def _require_running(self) -> None:
        if self._site.stopping.is_set():
            raise StoppedError


def _in_jobs(lacks: Iterable[Lack]) -> Iterator[Lack]:
    for lack in lacks:
        yield from (Lack(sightings=some) for some in in_chunks(lack.sightings, _CROPS_A_JOB))
        yield from (Lack(documents=some) for some in in_chunks(lack.documents, _CROPS_A_JOB))
