"""Sending files and live cameras to Kafka."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from facestream.errors import FacestreamError
from facestream.ingest.count import RunResult, open_gate
from facestream.ingest.execution import run_plan, withdraw_redone
from facestream.ingest.jobs import Job, Outcome
from facestream.ingest.placing import Choices
from facestream.ingest.plan import Plan, Progress, Status, make_plan
from facestream.quotas.gate import QuotaGate
from facestream.quotas.limits import QuotaError
from facestream.records import Frame, Recording, Slice
from facestream.session.opening import OpenSite
from facestream.settings import Settings
from facestream.sources.cameras.following import live_frames
from facestream.sources.jpeg import to_jpeg
from facestream.sources.kafka.messages import FrameMessage, FromFile, check_size
from facestream.sources.kafka.sender import FrameSender
from facestream.sources.kafka.topics import Topics
from facestream.store.contract import Store
from facestream.times import Time
from facestream.writer.ledger import describe_lost, lost_frames
from facestream.writer.recordings import announce_recording

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 600
_STOPPING_SECONDS = 15


class _Encoded(NamedTuple):
    """A slice's frames as JPEGs, each with its capture time."""

    slice: Slice
    jpegs: list[tuple[Time, bytes]]
    still: bool


def feed_files(
    site: OpenSite, sources: Iterable[str | os.PathLike[str]], choices: Choices, progress: Progress, *, wait: bool
) -> RunResult:
    """Send the frames of files and folders to Kafka, and give how each file fared.

    With `wait`, it returns once the topology has stored them. It then raises `FacestreamError` if frames expired
    unread, if the site's storage fills, or if none is stored for 10 minutes.
    """
    topics = Topics(site.session.settings.require_cluster().kafka, site.session.settings.site)
    topics.prepare()
    plan = make_plan(site.session, site.inference, site.stopping, sources, choices, progress)
    lost_before = lost_frames(site.session.store)
    gate = open_gate(site)
    plan.keep_to_quotas(gate)
    progress.planned(plan.files)
    withdraw_redone(site.session, site.client, site.inference, plan)
    for placement, _ in plan.work:
        announce_recording(site.session.store, placement.recording)
    with closing(FrameSender(topics)) as sender, site.inference.workers() as pool:
        sink = _FileSender(sender, [placement.recording for placement, _ in plan.work])
        run_plan(site.session, site.stopping, plan, _encode_job, sink, pool, progress, gate)
        sink.send_held()
        sender.flush()
    if wait and sender.sent:
        _wait_until_stored(topics, sender.sent, progress, gate)
        if (lost := lost_frames(site.session.store) - lost_before) > 0:
            raise FacestreamError(describe_lost(lost))
        _fail_unless_stored(site.session.store, plan, topics)
    return RunResult(plan.files, plan.passed_over)


def _fail_unless_stored(store: Store, plan: Plan, topics: Topics) -> None:
    for placement, result in plan.work:
        recording = placement.recording
        is_stored = store.receipts(recording.source).covers(recording.start, recording.end)
        # One that has failed already keeps its own cause.
        if not is_stored and result.status is not Status.FAILED:
            result.status = Status.FAILED
            result.note = f"not all of its frames were stored; look in {topics.dead_letters}, and feed it again"


def feed_cameras(settings: Settings, cameras: Mapping[str, str], say: Callable[[str], None]) -> None:
    """Follow cameras, given by name and address, until interrupted. Only Kafka need be in reach."""
    topics = Topics(settings.require_cluster().kafka, settings.site)
    stop = threading.Event()
    topics.prepare()

    failures: queue.Queue[Exception] = queue.Queue()

    def lost(camera: str, cause: str, pause: float) -> None:
        say(f"{camera}: {cause}; trying again in {pause:g} s")

    def follow(camera: str, address: str) -> None:
        try:
            with closing(FrameSender(topics)) as sender:
                rate = settings.frames_per_second
                smallest_face = settings.smallest_face_on(camera)
                certificate = settings.certificate_of(camera)
                for frame in live_frames(address, rate, smallest_face, stop, partial(lost, camera), certificate):
                    sender.send(FrameMessage(camera, frame.time, to_jpeg(frame.image)))
        except Exception as error:
            failures.put(error)

    # Daemons, because one that waits on a Kafka that is away must not keep the process from stopping.
    threads = [threading.Thread(target=follow, args=camera, daemon=True) for camera in cameras.items()]
    try:
        for thread in threads:
            thread.start()
        raise failures.get()
    finally:
        stop.set()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _encode_job(job: Job) -> Outcome[_Encoded]:
    return job(_encode)


def _encode(slice_: Slice, frames: Sequence[Frame], /, *, still: bool = False) -> _Encoded:
    jpegs = [(frame.time, to_jpeg(frame.image)) for frame in frames]
    for _, jpeg in jpegs:
        check_size(jpeg)
    return _Encoded(slice_, jpegs, still)


class _FileSender:
    """Stands in the writer's place. It holds each file's latest frame back, as the last must reach the file's end."""

    def __init__(self, sender: FrameSender, recordings: Iterable[Recording]) -> None:
        self._sender = sender
        self._recordings = {recording.source: recording for recording in recordings}
        self._held: dict[str, tuple[FrameMessage, FromFile]] = {}

    def begin(self, recording: Recording) -> None:
        # No frame may claim the time of a stretch that failed, or a second feed would skip it.
        self._release(recording.source)

    def run_housekeeping(self) -> None:
        """Nothing is committed here."""

    def prefetch_shortlists(self, encoded: Sequence[_Encoded]) -> None:
        """Nothing is searched here."""

    def add(self, encoded: _Encoded) -> None:
        recording = self._recordings[encoded.slice.source]
        for moment, jpeg in encoded.jpegs:
            start = self._release(recording.source) or encoded.slice.start
            message = FrameMessage(recording.camera, moment, jpeg)
            self._held[recording.source] = message, FromFile(recording, start, moment + 1, encoded.still)

    def finish(self, recording: Recording) -> None:
        self._release(recording.source, recording.end)

    def send_held(self) -> None:
        """Send the frames that are still held back, which are those of files that failed."""
        for source in list(self._held):
            self._release(source)

    def _release(self, source: str, until: Time | None = None) -> Time | None:
        """Send a file's held frame, stretched to `until`. Gives where it ended before that, or None if none is held."""
        if source not in self._held:
            return None
        message, file = self._held.pop(source)
        stretched = replace(file, end=max(file.end, until or file.end))
        self._sender.send(message._replace(file=stretched))
        return file.end


def _wait_until_stored(
    topics: Topics, sent: Mapping[int, tuple[int, int]], progress: Progress, gate: QuotaGate
) -> None:
    """Wait until the topology is past what was `sent`: the first and last offset in each partition.

    The topology commits an offset only when everything before it is in the journal.
    """
    total = sum(last - first + 1 for first, last in sent.values())
    most_finished = 0
    last_advance = time.monotonic()
    most_stored = 0
    for offsets in topics.finished_offsets():
        stored = 0
        for partition, (first, last) in sent.items():
            reached = min(offsets.get(partition, 0), last + 1)
            stored += max(reached - first, 0)
        if stored == total:
            return
        if full := gate.storage_refusal():
            raise QuotaError(f"{full}. The frames wait in Kafka", full.code)
        # Other senders' frames count as an advance, since ours may wait behind them.
        if sum(offsets.values()) > most_finished:
            most_finished = sum(offsets.values())
            last_advance = time.monotonic()
        if time.monotonic() - last_advance > _PATIENCE_SECONDS:
            raise FacestreamError(
                "the frames are in Kafka, but none was stored for 10 minutes. Is the topology running?"
            )
        most_stored = max(most_stored, stored)
        progress.waiting(most_stored, total)
        time.sleep(_POLL_SECONDS)
