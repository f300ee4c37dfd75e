"""Carrying out a plan on the workers, and noting how each file fared."""

import threading
from collections.abc import Callable
from functools import partial

from facestream.inference.pool import WorkerPool
from facestream.ingest.jobs import Job, Outcome, Product, jobs_for
from facestream.ingest.openings import note_openings
from facestream.ingest.plan import Plan, Progress, Status
from facestream.ingest.runner import Feed, Runner, Sink
from facestream.ingest.withdrawing import withdraw
from facestream.quotas.gate import QuotaGate
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.sources.layout import Placement
from facestream.times import SECOND

# For the progress bar: a photo is about as much work as this much video.
_PHOTO_SECONDS = 0.4


def withdraw_redone(session: Session, client: WriterClient, inference: Inference, plan: Plan) -> None:
    """Remove what was counted before from each file that the plan counts again."""
    redone = [placement.recording for placement, result in plan.work if result.status is Status.REDONE]
    withdraw(session, client, inference, redone)


def run_plan(
    session: Session,
    stopping: threading.Event,
    plan: Plan,
    work: Callable[[Job], Outcome[Product]],
    sink: Sink[Product],
    pool: WorkerPool,
    progress: Progress,
    gate: QuotaGate,
) -> None:
    """Call `work` on each of the plan's jobs in the pool, give the products to `sink`, and update the plan's results.

    A `WorkerBugError` is raised only after the other files are done. Raises `StoppedError` if `stopping` is set.
    A file that meets the storage quota fails there, and a later count goes on from that point.
    """
    note_openings(session.store, plan.openings)
    feeds = [_feed(session, placement) for placement, _ in plan.work]
    for feed, (placement, result) in zip(feeds, plan.work, strict=True):
        # What was counted of a file that is redone has been withdrawn, and would be lost if it stopped halfway.
        if result.status is not Status.REDONE:
            feed.refusal = partial(gate.refusal, placement.recording.camera)
    meter = _ProgressMeter(plan, feeds, progress)
    Runner(sink, pool, work, meter.advanced, stopping).run(feeds)
    for feed, (placement, result) in zip(feeds, plan.work, strict=True):
        if feed.error:
            result.status = Status.FAILED
            result.note = feed.error
        result.damaged = feed.damaged or placement.file.cut_short
        if feed.abandoned_for:
            plan.note_failure(result, feed.abandoned_for)
    if plan.bug:
        raise plan.bug


def _feed(session: Session, placement: Placement) -> Feed:
    recording = placement.recording
    covered = session.store.receipts(recording.source)
    jobs = jobs_for(placement.file, recording, covered, session.settings)
    reached = covered.spans[0][1] if covered else None
    return Feed(recording.source, recording.start, jobs, recording, reached, decodes=placement.file.is_unindexed_video)


class _ProgressMeter:
    """Turns the feeds' positions into seconds of footage counted."""

    def __init__(self, plan: Plan, feeds: list[Feed], progress: Progress) -> None:
        self._progress = progress
        self._stills = {placement.recording.source for placement, _ in plan.work if placement.file.still}
        self._left = {feed.source: self._seconds_left(feed) for feed in feeds}
        self._total = sum(self._left.values())
        self._done = 0.0
        progress.counting(0, self._total)

    def advanced(self, feed: Feed) -> None:
        left = self._seconds_left(feed)
        self._done += self._left[feed.source] - left
        self._left[feed.source] = left
        self._progress.counting(self._done, self._total)

    def _seconds_left(self, feed: Feed) -> float:
        assert feed.recording
        left = max(feed.recording.end - (feed.reached or feed.start), 0)
        return _PHOTO_SECONDS if left and feed.source in self._stills else left / SECOND
