"""Handing jobs to the workers and their results to the writer, in order of capture."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, Protocol, TypeVar

from facestream.errors import StoppedError, UnreadableError, WorkerDiedError
from facestream.inference.bugs import WorkerBugError
from facestream.inference.pool import WorkerPool
from facestream.ingest.jobs import Ending, Job, OfSlice, Outcome, PhotoJob, SpanJob
from facestream.records import MOST_VIDEO_PIXELS, Recording
from facestream.sources.reading.readers import StalledError, while_reading
from facestream.times import SECOND, Time
from facestream.writer.commit_loop import CommitLoop

_Made = TypeVar("_Made", bound=OfSlice)
_Taken = TypeVar("_Taken", contravariant=True)

_WAITING_SECONDS = 0.5
# After a stop, the jobs in hand have this long. What they leave undone is left for the next run.
_STOPPING_SECONDS = 3
# Jobs sent ahead, for each worker. They bound the memory, as some carry frames.
_JOBS_AHEAD = 2
_UNDECODABLE = f"none of its frames can be decoded: they are damaged, or over {MOST_VIDEO_PIXELS // 10**6} megapixels"


@dataclass(eq=False)
class Feed:
    """One source's jobs, and what became of them. A stream has no recording."""

    source: str
    start: Time
    jobs: Iterator[Job | Ending]
    recording: Recording | None = None
    reached: Time | None = None
    """How far it has been counted, in this run or an earlier one."""
    decodes: bool = False
    """Whether its jobs are made by reading a file in this process."""
    begun: bool = False
    damaged: bool = False
    error: str | None = None
    abandoned_for: WorkerBugError | StalledError | None = None
    """Its remaining jobs are left for another run, since they would fail in the same way."""


class Sink(Protocol[_Taken]):
    """The writer, or whatever stands in its place."""

    def begin(self, recording: Recording, /) -> object:
        """Before a file's first slice, and again after a stretch that failed."""

    def prefetch_shortlists(self, products: Sequence[_Taken], /) -> None:
        """These come next."""

    def add(self, product: _Taken, /) -> None: ...

    def finish(self, recording: Recording, /) -> None: ...

    def run_housekeeping(self) -> None: ...


class Runner(Generic[_Made]):
    def __init__(
        self,
        sink: Sink[_Made],
        pool: WorkerPool,
        work: Callable[[Job], Outcome[_Made]],
        advanced: Callable[[Feed], None],
        stopping: threading.Event,
    ) -> None:
        self._sink = sink
        self._pool = pool
        self._work = work
        self._advanced = advanced
        self._running: deque[tuple[Job | Ending, Feed, Future[Outcome[_Made]] | None]] = deque()
        self._finished: list[tuple[Time, str, int, Feed, _Made | Ending]] = []
        self._arrivals = count()
        self._stopping = stopping
        self._commits = CommitLoop(sink.run_housekeeping, due_at_once=False)
        self._stop_seen: float | None = None
        self._decoding = ThreadPoolExecutor(1, thread_name_prefix="decoding")
        self._has_ended = False

    def run(self, feeds: Iterable[Feed]) -> None:
        try:
            self._run(feeds)
        finally:
            self._has_ended = True
            self._decoding.shutdown()

    def _run(self, feeds: Iterable[Feed]) -> None:
        for feed, job in _in_order(feeds, self._next_job):
            if self._stopping.is_set():
                self._stop_before(feed, job.start)
            work = None if isinstance(job, Ending) else self._pool.submit(self._work, job)
            self._running.append((job, feed, work))
            while len(self._running) > 1 and (self._is_full() or _is_done(self._running[0][2])):
                self._collect()
                self._write_ready()
        while self._running:
            self._collect()
            self._write_ready()
        self._commits.commit_now()

    def _next_job(self, feed: Feed) -> Job | Ending | None:
        """A file that this process decodes is read on another thread, so that this one can commit and stop."""
        if feed.abandoned_for:
            return None
        if not (feed.recording and feed.decodes):
            return next(feed.jobs, None)
        job = self._decoding.submit(self._read_next_job, feed)
        self._wait_for(job)
        try:
            return job.result()
        except StalledError as error:
            feed.abandoned_for = error
            return Ending(feed.recording.end, error=str(error))

    def _read_next_job(self, feed: Feed) -> Job | Ending | None:
        with while_reading(self._stop_if_ended):
            return next(feed.jobs, None)

    def _stop_if_ended(self) -> None:
        if self._has_ended:
            raise StoppedError

    def _wait_for(self, work: Future[Any]) -> None:
        while not wait([work], _WAITING_SECONDS).done:
            self._commits.commit_now()
            if self._stopping.is_set():
                self._stop_seen = self._stop_seen or time.monotonic()
                if time.monotonic() - self._stop_seen > _STOPPING_SECONDS:
                    raise StoppedError

    def _stop_before(self, feed: Feed, start: Time) -> None:
        """Finish the jobs in hand, and write what no later job could precede, so that resuming changes nothing."""
        while self._running:
            self._collect()
        self._running.append((Ending(start), feed, None))
        self._write_ready()
        self._commits.commit_now()
        raise StoppedError

    def _is_full(self) -> bool:
        return sum(work is not None for *_, work in self._running) > _JOBS_AHEAD * self._pool.size

    def _collect(self) -> None:
        job, feed, work = self._running.popleft()
        if work is None:
            assert isinstance(job, Ending)
            self._hold(job.start, feed, job)
            return
        if feed.abandoned_for:
            work.cancel()
            return
        self._wait_for(work)
        try:
            outcome = work.result()
        except (WorkerBugError, StalledError) as error:
            if feed.recording is None:
                raise
            self._abandon(feed, job.start, error)
            return
        except UnreadableError as error:
            pieces = job.slice_by_slice() if isinstance(job, SpanJob) and isinstance(error, WorkerDiedError) else []
            if len(pieces) > 1:
                # So that only the slice that kills a worker is set aside.
                self._running.extendleft(reversed([(own, feed, self._pool.submit(self._work, own)) for own in pieces]))
            else:
                place = f"the stretch from {(job.start - feed.start) / SECOND:.0f} s was set aside: "
                is_part = feed.recording and not isinstance(job, PhotoJob)
                self._hold(job.start, feed, Ending(job.start, error=f"{place if is_part else ''}{error}"))
            return
        feed.damaged |= outcome.damaged
        for product in outcome.products:
            self._hold(product.slice.start, feed, product)

    def _abandon(self, feed: Feed, start: Time, cause: WorkerBugError | StalledError) -> None:
        feed.abandoned_for = cause
        self._hold(start, feed, Ending(start, error=str(cause)))

    def _write_ready(self) -> None:
        # A backlog is taken whole, so that its faces share one pass over the index.
        while len(self._running) > 1 and _is_done(self._running[0][2]):
            self._collect()
        ready = []
        # No job still to come can hold a slice earlier than its own start.
        while self._finished and (not self._running or self._finished[0][0] < self._running[0][0].start):
            ready.append(heapq.heappop(self._finished)[3:])
        self._sink.prefetch_shortlists([item for _, item in ready if not isinstance(item, Ending)])
        for feed, item in ready:
            self._write(feed, item)
            self._commits.commit_if_due()

    def _hold(self, start: Time, feed: Feed, item: _Made | Ending) -> None:
        heapq.heappush(self._finished, (start, feed.source, next(self._arrivals), feed, item))

    def _write(self, feed: Feed, item: _Made | Ending) -> None:
        if isinstance(item, Ending):
            feed.damaged |= item.damaged
            feed.error = feed.error or item.error
            if feed.reached is None:
                feed.error = feed.error or _UNDECODABLE
            if feed.recording and not feed.error:
                self._sink.finish(feed.recording)
            feed.reached = item.start
            feed.begun = False
        else:
            if feed.recording and not feed.begun:
                self._sink.begin(feed.recording)
                feed.begun = True
            self._sink.add(item)
            feed.reached = item.slice.end
        self._advanced(feed)


def _is_done(work: Future[Outcome[_Made]] | None) -> bool:
    return work is None or work.done()


def _in_order(
    feeds: Iterable[Feed], next_job: Callable[[Feed], Job | Ending | None]
) -> Iterator[tuple[Feed, Job | Ending]]:
    """Merge the feeds' jobs by time, opening each feed only when its turn comes."""
    queue: list[tuple[Time, str, Feed, Job | Ending | None]] = [(feed.start, feed.source, feed, None) for feed in feeds]
    heapq.heapify(queue)
    while queue:
        _, source, feed, job = heapq.heappop(queue)
        if job is not None:
            yield feed, job
        if (following := next_job(feed)) is not None:
            heapq.heappush(queue, (following.start, source, feed, following))
