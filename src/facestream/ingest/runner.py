"""Handing jobs to the workers and their results to the writer, in order of capture."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Generic, Protocol, TypeVar

from facestream.errors import StoppedError, UnreadableError, WorkerDiedError
from facestream.inference.bugs import WorkerBugError
from facestream.inference.pool import WorkerPool
from facestream.inference.remote.errors import PoolAwayError, PoolOutage
from facestream.ingest.jobs import Ending, Job, Outcome, PhotoJob, Product, SpanJob
from facestream.quotas.limits import QuotaError
from facestream.records import MOST_VIDEO_PIXELS, Recording
from facestream.sources.reading.readers import StalledError, while_reading
from facestream.times import SECOND, Time
from facestream.writer.commit_loop import CommitLoop

_Taken = TypeVar("_Taken", contravariant=True)

# After a stop, the jobs in hand have this long. What they leave undone is left for the next run.
_STOPPING_SECONDS = 3
# Jobs sent ahead, for each worker. They bound the memory, as some carry frames.
_JOBS_AHEAD = 2
_RETRY_SECONDS = 1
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
    """Whether the sink has been told of the recording since its last `Ending`."""
    damaged: bool = False
    error: str | None = None
    refusal: Callable[[], QuotaError | None] | None = None
    """Asked before each of its jobs."""
    abandoned_for: WorkerBugError | StalledError | QuotaError | None = None
    """Its remaining jobs are left for another run, since they would fail in the same way."""


class Sink(Protocol[_Taken]):
    """The writer, or whatever stands in its place."""

    def begin(self, recording: Recording, /) -> object:
        """Take note of a file. It is called before its first slice, and again after a stretch that failed."""

    def prefetch_shortlists(self, products: Sequence[_Taken], /) -> None:
        """Prepare for the products that will be added next."""

    def add(self, product: _Taken, /) -> None:
        """Take what was made of one slice. Slices come in order of capture."""

    def finish(self, recording: Recording, /) -> None:
        """Take note that the whole of a file has been added."""

    def run_housekeeping(self) -> None:
        """Commit what has been added, and do whatever is done between commits."""


@dataclass(frozen=True)
class _Running(Generic[Product]):
    """A job that has been handed out. An `Ending` keeps its place among them, but has no future."""

    job: Job | Ending
    feed: Feed
    future: Future[Outcome[Product]] | None = None

    @property
    def is_done(self) -> bool:
        return self.future is None or self.future.done()

    @property
    def found_no_server(self) -> bool:
        return bool(self.future and self.future.done() and isinstance(self.future.exception(), PoolAwayError))


@dataclass(frozen=True, order=True)
class _Finished(Generic[Product]):
    """A product or an `Ending` that waits for its turn at the sink. They sort in order of capture."""

    start: Time
    source: str
    arrival: int
    feed: Feed = field(compare=False)
    item: Product | Ending = field(compare=False)


class Runner(Generic[Product]):
    """Runs feeds' jobs on a pool, and gives their products to a sink in order of capture. It runs once."""

    def __init__(
        self,
        sink: Sink[Product],
        pool: WorkerPool,
        work: Callable[[Job], Outcome[Product]],
        advanced: Callable[[Feed], None],
        stopping: threading.Event,
    ) -> None:
        """`work` is called on each job in a worker. `advanced` is called here whenever a feed has got further."""
        self._sink = sink
        self._pool = pool
        self._work = work
        self._advanced = advanced
        self._running: deque[_Running[Product]] = deque()
        self._finished: list[_Finished[Product]] = []
        self._arrivals = count()
        self._stopping = stopping
        self._commits = CommitLoop(sink.run_housekeeping, due_at_once=False)
        self._stop_seen: float | None = None
        self._decoding = ThreadPoolExecutor(1, thread_name_prefix="decoding")
        self._outage = PoolOutage("files wait")
        self._has_ended = False

    def run(self, feeds: Iterable[Feed]) -> None:
        """Work through the feeds, and note in each how it fared. Raises `StoppedError` if `stopping` is set.

        A file that fails does not stop the others. A stream's `WorkerBugError` or `StalledError` is raised. While no
        inference server answers, it waits.
        """
        try:
            self._run(feeds)
        finally:
            self._has_ended = True
            self._decoding.shutdown()

    def _run(self, feeds: Iterable[Feed]) -> None:
        for feed, job in _in_order(feeds, self._next_job):
            if self._stopping.is_set():
                self._stop_before(feed, job.start)
            self._running.append(self._start(_unless_refused(job, feed), feed))
            while len(self._running) > 1 and (self._is_full() or self._running[0].is_done):
                self._collect()
                self._write_ready()
        while self._running:
            self._collect()
            self._write_ready()
        self._commits.commit_now()

    def _start(self, job: Job | Ending, feed: Feed) -> _Running[Product]:
        if isinstance(job, Ending):
            return _Running(job, feed)
        return _Running(job, feed, self._pool.submit(self._work, job, stream=feed.source))

    def _next_job(self, feed: Feed) -> Job | Ending | None:
        if feed.abandoned_for:
            return None
        if not (feed.recording and feed.decodes):
            return next(feed.jobs, None)
        # A file that this process decodes is read on another thread, so that this one can commit and stop.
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

    def _wait_for(self, future: Future[Any]) -> None:
        # Until the commit is due, and not for a fixed time: many short waits must not keep a request waiting either.
        while not wait([future], self._commits.seconds_until_due).done:
            self._commits.commit_now()
            if self._stopping.is_set():
                self._stop_seen = self._stop_seen or time.monotonic()
                if time.monotonic() - self._stop_seen > _STOPPING_SECONDS:
                    raise StoppedError

    def _stop_before(self, feed: Feed, start: Time) -> None:
        """Finish the jobs in hand, and write what no later job could precede, so that resuming changes nothing."""
        while self._running:
            self._collect()
        # It stands for the job that was not started, and holds back whatever is as late.
        self._running.append(_Running(Ending(start), feed))
        self._write_ready()
        self._commits.commit_now()
        raise StoppedError

    def _is_full(self) -> bool:
        jobs_ahead = sum(running.future is not None for running in self._running)
        return jobs_ahead > _JOBS_AHEAD * self._pool.size

    def _collect(self) -> None:
        """Wait for the earliest job, and hold what came of it for the sink."""
        running = self._running.popleft()
        job = running.job
        feed = running.feed
        if isinstance(job, Ending):
            self._hold(job.start, feed, job)
            return
        assert running.future
        if feed.abandoned_for:
            running.future.cancel()
            return
        self._wait_for(running.future)
        try:
            outcome = running.future.result()
        except PoolAwayError as error:
            self._running.appendleft(running)
            self._retry_after_pause(error)
            return
        except (WorkerBugError, StalledError) as error:
            if feed.recording is None:
                raise
            self._abandon(feed, job.start, error)
            return
        except UnreadableError as error:
            self._retry_or_set_aside(job, feed, error)
            return
        self._outage.note_answer()
        feed.damaged |= outcome.damaged
        for product in outcome.products:
            self._hold(product.slice.start, feed, product)

    def _retry_after_pause(self, cause: PoolAwayError) -> None:
        """Start again, each in its place, the jobs that found no server to run the models."""
        self._outage.note_failure(cause)
        pause: Future[None] = Future()
        threading.Timer(_RETRY_SECONDS, pause.set_result, [None]).start()
        self._wait_for(pause)
        self._running = deque(
            self._start(running.job, running.feed) if running.found_no_server else running for running in self._running
        )

    def _abandon(self, feed: Feed, start: Time, cause: WorkerBugError | StalledError) -> None:
        feed.abandoned_for = cause
        self._hold(start, feed, Ending(start, error=str(cause)))

    def _retry_or_set_aside(self, job: Job, feed: Feed, error: UnreadableError) -> None:
        if isinstance(job, SpanJob) and isinstance(error, WorkerDiedError):
            # One slice at a time, so that only the slice that kills a worker is set aside.
            pieces = job.slice_by_slice()
            if len(pieces) > 1:
                self._running.extendleft(reversed([self._start(piece, feed) for piece in pieces]))
                return
        message = str(error)
        if feed.recording and not isinstance(job, PhotoJob):
            message = f"the stretch from {(job.start - feed.start) / SECOND:.0f} s was set aside: {message}"
        self._hold(job.start, feed, Ending(job.start, error=message))

    def _hold(self, start: Time, feed: Feed, item: Product | Ending) -> None:
        heapq.heappush(self._finished, _Finished(start, feed.source, next(self._arrivals), feed, item))

    def _write_ready(self) -> None:
        """Give the sink everything that no running job could precede."""
        # A backlog is taken whole, so that its faces share one pass over the index.
        while len(self._running) > 1 and self._running[0].is_done:
            self._collect()
        ready = []
        # No job still to come can hold a slice earlier than its own start.
        while self._finished and (not self._running or self._finished[0].start < self._running[0].job.start):
            ready.append(heapq.heappop(self._finished))
        self._sink.prefetch_shortlists([finished.item for finished in ready if not isinstance(finished.item, Ending)])
        for finished in ready:
            self._write(finished.feed, finished.item)
            self._commits.commit_if_due()

    def _write(self, feed: Feed, item: Product | Ending) -> None:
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


def _unless_refused(job: Job | Ending, feed: Feed) -> Job | Ending:
    """Give the job, or the feed's end in its place if a quota stops the feed here."""
    if feed.refusal and not isinstance(job, Ending) and (refusal := feed.refusal()):
        feed.abandoned_for = refusal
        return Ending(job.start, error=str(refusal))
    return job


def _in_order(
    feeds: Iterable[Feed], next_job: Callable[[Feed], Job | Ending | None]
) -> Iterator[tuple[Feed, Job | Ending]]:
    """Merge the feeds' jobs by time, opening each feed only when its turn comes."""
    # A heap with one place for each feed: its next job, or None if it is yet to be opened.
    queue: list[tuple[Time, str, Feed, Job | Ending | None]] = [(feed.start, feed.source, feed, None) for feed in feeds]
    heapq.heapify(queue)
    while queue:
        _, source, feed, job = heapq.heappop(queue)
        if job is not None:
            yield feed, job
        if (following := next_job(feed)) is not None:
            heapq.heappush(queue, (following.start, source, feed, following))
