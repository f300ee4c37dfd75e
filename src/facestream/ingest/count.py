"""Counting files, and frames that a program hands over."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from numpy.typing import ArrayLike

from facestream.errors import FacestreamError, UsageError
from facestream.inference.worker import with_observer
from facestream.ingest.execution import run_plan, withdraw_redone
from facestream.ingest.jobs import FramesJob
from facestream.ingest.placing import Choices
from facestream.ingest.plan import FileResult, Progress, Status, camera_name, make_plan
from facestream.ingest.runner import Feed, Runner
from facestream.quotas.gate import QuotaGate
from facestream.quotas.limits import QuotaError
from facestream.records import STREAM, Frame
from facestream.session.in_flight import WithSitesRecipe
from facestream.session.opening import OpenSite
from facestream.session.refitting import keep_code_length
from facestream.session.session import Session
from facestream.sources.arrays import from_rgb
from facestream.sources.slicing import cut, sample
from facestream.times import Time, parse_time
from facestream.writer.writer import Writer


@dataclass
class RunResult:
    """What came of a count."""

    files: list[FileResult]
    passed_over: int
    """Files in folders that are neither videos nor photos."""
    turned_away: dict[str, dict[str, int]] = field(default_factory=dict)
    """Camera, then cause, to the number of faces."""
    frames: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each live camera, how many were sampled, and how many of those were shed."""
    slices_set_aside: int = 0
    """Of live cameras."""

    @property
    def failed(self) -> list[FileResult]:
        """The files that could not be counted, in whole or in part."""
        return [file for file in self.files if file.status is Status.FAILED]


def open_gate(site: OpenSite, *, dry_run: bool = False) -> QuotaGate:
    """Give the gate for a count that begins now. If the storage is full, what has expired is deleted first.

    A site that does nothing but count has no other sweep than its count's, and would stay full for good.
    """
    gate = QuotaGate(site.session, dry_run=dry_run)
    if not gate.storage_refusal():
        return gate
    site.client.sweep()
    return QuotaGate(site.session, dry_run=dry_run)


def preview(
    site: OpenSite, sources: Iterable[str | os.PathLike[str]], choices: Choices, progress: Progress
) -> RunResult:
    """Give what a count of these files and folders would do with each file, and count nothing."""
    plan = make_plan(site.session, site.inference, site.stopping, sources, choices, progress)
    if plan.bug:
        raise plan.bug
    plan.keep_to_quotas(open_gate(site, dry_run=True))
    return RunResult(plan.files, plan.passed_over)


def count_files(
    site: OpenSite, sources: Iterable[str | os.PathLike[str]], choices: Choices, progress: Progress
) -> RunResult:
    """Count files and folders, and give how each file fared. One that cannot be read does not stop the others.

    Raises `StoppedError` if the site's `stopping` is set. The same call then goes on where this one ended.
    """
    with site.client.counting():
        keep_code_length(site.session, site.pinned, site.client)
        work = WithSitesRecipe(with_observer, site.inference)
        plan = make_plan(site.session, site.inference, site.stopping, sources, choices, progress)
        gate = open_gate(site)
        plan.keep_to_quotas(gate)
        progress.planned(plan.files)
        withdraw_redone(site.session, site.client, site.inference, plan)
        with site.client.writer() as writer, site.inference.workers() as pool:
            writer.turned_away.clear()
            run_plan(site.session, site.stopping, plan, work, writer, pool, progress, gate)
            writer.end_input()
            site.pinned.remember_pack()
            return RunResult(plan.files, plan.passed_over, turned_away_by(writer))


def turned_away_by(writer: Writer) -> dict[str, dict[str, int]]:
    """Give how many faces the writer turned away, by camera and then by cause, the commonest first."""
    return {
        camera: {str(flaw): faces for flaw, faces in flaws.most_common()}
        for camera, flaws in writer.turned_away.items()
    }


def count_frames(site: OpenSite, camera: str, frames: Iterable[tuple[datetime, ArrayLike]]) -> None:
    """Count one camera's frames, each a capture time and RGB pixels, in order of time.

    Visits stay open afterwards, since the stream may go on in the next call. Raises `UsageError` for a frame that is
    malformed or late, `QuotaError` at a quota, and `FacestreamError` if a slice could not be counted.
    """
    camera = camera_name(camera)
    source = STREAM + camera
    rate = site.session.settings.frames_per_second
    ask_quotas = partial(open_gate(site).refusal, camera)
    if refusal := ask_quotas():
        raise refusal
    keep_code_length(site.session, site.pinned, site.client)
    with site.client.counting(), site.client.writer() as writer, site.inference.workers() as pool:
        sampled = sample(_timed(site.session, frames), rate, site.session.store.receipts(source))
        slices = cut((Frame(moment, from_rgb(pixels)) for moment, pixels in sampled), source, camera, rate)
        feed = Feed(source, start=0, jobs=(FramesJob(*piece) for piece in slices), refusal=ask_quotas)
        work = WithSitesRecipe(with_observer, site.inference)
        Runner(writer, pool, work, advanced=lambda feed: None, stopping=site.stopping).run([feed])
    if isinstance(feed.abandoned_for, QuotaError):
        raise feed.abandoned_for
    if feed.error:
        raise FacestreamError(f"a slice of camera {camera} was not counted: {feed.error}")


def _timed(session: Session, frames: Iterable[tuple[datetime, ArrayLike]]) -> Iterator[tuple[Time, ArrayLike]]:
    latest = None
    for frame in frames:
        if not isinstance(frame, Sequence) or len(frame) != 2:
            raise UsageError("each frame must be a pair: its capture time and its pixels")
        given, pixels = frame
        moment = parse_time(given, session.settings.timezone)
        if latest is not None and moment < latest:
            raise UsageError(f"the frames of one call must be in order of time, but {given} came late")
        latest = moment
        yield moment, pixels
