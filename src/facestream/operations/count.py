"""Counting files, and frames that a program hands over."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from facestream.errors import FacestreamError, UsageError
from facestream.local.jobs import FramesJob, jobs_for
from facestream.local.runner import Feed, Runner
from facestream.operations.context import Context
from facestream.operations.plan import Choices, FileResult, Plan, Progress, Status, camera_name, make_plan
from facestream.records import Frame, Image
from facestream.sources.layout import Placement
from facestream.sources.slicing import cut, sample
from facestream.times import SECOND, Time, parse_time

# For the progress bar: a photo is about as much work as this much video.
_PHOTO_SECONDS = 0.4


@dataclass
class RunResult:
    files: list[FileResult]
    passed_over: int
    """Files in folders that are neither videos nor photos."""
    turned_away: dict[str, dict[str, int]] = field(default_factory=dict)
    """Camera, then cause, to the number of faces."""

    @property
    def failed(self) -> list[FileResult]:
        return [file for file in self.files if file.status is Status.FAILED]


def preview(
    context: Context, sources: Iterable[str | os.PathLike[str]], choices: Choices, progress: Progress
) -> RunResult:
    plan = make_plan(context, sources, choices, progress)
    return RunResult(plan.files, plan.passed_over)


def count_files(
    context: Context, sources: Iterable[str | os.PathLike[str]], choices: Choices, progress: Progress
) -> RunResult:
    with context.counting():
        recipe = context.recipe
        plan = make_plan(context, sources, choices, progress)
        progress.planned(plan.files)
        with context.writer() as writer, context.workers() as pool:
            for placement, result in plan.work:
                if result.status is Status.REDONE:
                    writer.withdraw(placement.recording.source)
            feeds = [_feed(context, placement) for placement, _ in plan.work]
            writer.turned_away.clear()
            Runner(writer, pool, recipe, _Meter(plan, feeds, progress).advanced).run(feeds)
            writer.end_input()
            turned_away = {camera: {str(k): n for k, n in c.most_common()} for camera, c in writer.turned_away.items()}

    for feed, (placement, result) in zip(feeds, plan.work, strict=True):
        if feed.error:
            result.status, result.note = Status.FAILED, feed.error
        result.damaged = feed.damaged or placement.file.cut_short
    return RunResult(plan.files, plan.passed_over, turned_away)


def count_frames(context: Context, camera: str, frames: Iterable[tuple[datetime, ArrayLike]]) -> None:
    """Visits stay open afterwards, since the stream may go on in the next call."""
    camera = camera_name(camera)
    source, rate = f"camera:{camera}", context.settings.frames_per_second
    with context.counting(), context.writer() as writer, context.workers() as pool:
        sampled = sample(_timed(context, frames), rate, context.store.receipts(source))
        slices = cut((Frame(moment, _as_image(pixels)) for moment, pixels in sampled), source, camera, rate)
        feed = Feed(source, 0, (FramesJob(*piece) for piece in slices))
        Runner(writer, pool, context.recipe, lambda feed: None).run([feed])
    if feed.error:
        raise FacestreamError(f"a slice of camera {camera} was not counted: {feed.error}")


def _timed(context: Context, frames: Iterable[tuple[datetime, ArrayLike]]) -> Iterator[tuple[Time, ArrayLike]]:
    latest = None
    for given, pixels in frames:
        moment = parse_time(given, context.settings.timezone)
        if latest is not None and moment < latest:
            raise UsageError(f"the frames of one call must be in order of time, but {given} came late")
        latest = moment
        yield moment, pixels


def _as_image(pixels: ArrayLike) -> Image:
    rgb = np.asarray(pixels)
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise UsageError(f"a frame must be RGB, uint8 of shape (height, width, 3), not {rgb.dtype} {rgb.shape}")
    # A copy, because cameras' libraries reuse their buffers.
    return rgb[..., ::-1].copy()


def _feed(context: Context, placement: Placement) -> Feed:
    recording = placement.recording
    covered = context.store.receipts(recording.source)
    jobs = jobs_for(placement.file, recording, covered, context.settings)
    return Feed(recording.source, recording.start, jobs, recording, covered.spans[0][1] if covered else None)


class _Meter:
    """Turns the feeds' positions into seconds of footage counted."""

    def __init__(self, plan: Plan, feeds: list[Feed], progress: Progress) -> None:
        self._progress = progress
        self._stills = {placement.recording.source for placement, _ in plan.work if placement.file.still}
        self._left = {feed.source: self._seconds_left(feed) for feed in feeds}
        self._total, self._done = sum(self._left.values()), 0.0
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
