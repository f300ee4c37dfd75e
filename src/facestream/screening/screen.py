"""Where a watchlist's people appear in recordings. It counts no visit, and writes only to the audit log."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from facestream.errors import RefusedError, UnreadableError
from facestream.inference.bugs import WorkerBugError
from facestream.inference.worker import with_observer_of_shots
from facestream.ingest.jobs import jobs_for
from facestream.ingest.plan import Progress, inspections, result_of
from facestream.ingest.runner import Feed, Runner
from facestream.matching.fits import space_of
from facestream.records import SLICE_LENGTH, Observation, Recording
from facestream.screening.appearances import Appearance, Appearances
from facestream.session.audit import audit
from facestream.session.inference import Inference
from facestream.session.opening import OpenSite
from facestream.session.session import Session
from facestream.sources.inspection import Inspection
from facestream.sources.slicing import slice_start
from facestream.times import SECOND, Spans
from facestream.watchlists.editing import find_list
from facestream.watchlists.list_index import ListIndex
from facestream.watchlists.listings import listing_crop, listings_at
from facestream.words import Language, Phrase, Words, phrase, words_in


@dataclass(frozen=True)
class Sighted:
    """One appearance of a listed person, with its best crop (`thumbnail`) and their listing's (`enrolled`)."""

    entry: str
    name: str
    start: float
    end: float
    """Seconds into the file."""
    score: float
    threshold: float
    thumbnail: bytes = field(repr=False)
    enrolled: bytes = field(repr=False)


@dataclass
class ScreenedFile:
    """What was found in one file. `error` says why it could not be screened."""

    name: str
    seconds: float = 0
    appearances: list[Sighted] = field(default_factory=list)
    damaged: bool = False
    error: str | None = None
    later_track: Phrase | None = field(default=None, repr=False)
    """What `name` says in English, for a video track that is not its file's first."""

    def name_in(self, words: Words) -> str:
        return words.say(self.later_track or self.name)


@dataclass(frozen=True)
class Screening:
    """The result of screening some files against one list."""

    watchlist: str
    entries: int
    files: list[ScreenedFile]

    @property
    def failed(self) -> list[ScreenedFile]:
        return [file for file in self.files if file.error]


def screen_files(site: OpenSite, files: Mapping[Path, str], given: str, progress: Progress) -> Screening:
    """Find where the people of the list named `given` appear. `files` maps each path to the name to show.

    A file that cannot be read has its error in the result, and the rest go on. Raises RefusedError if the list is
    empty.
    """
    watchlist = find_list(site.session, given)
    fit = site.pinned.fit
    if not watchlist.entries:
        raise RefusedError(f"the list {watchlist.name} has no entry, so nobody could be found", "empty_list")
    audit(site.session, "screen", details=[watchlist.name, phrase("detail.files", n=len(files))])
    work = partial(with_observer_of_shots, site.inference.recipe)
    space = space_of(site.session.store, fit.space)
    index = ListIndex(site.session.store, watchlist.id, space, fit.calibration, site.session.settings)
    results: dict[str, ScreenedFile] = {}
    feeds = list(_feeds(site.session, site.inference, site.stopping, files, results, progress))
    frame_length = round(SECOND / site.session.settings.frames_per_second)
    sink = _Sink(partial(Appearances, index, space, fit.calibration, frame_length, site.session.clock()))
    total = sum(result.seconds for result in results.values())
    reached = dict[str, float]()

    def advanced(feed: Feed) -> None:
        reached[feed.source] = ((feed.reached or feed.start) - feed.start) / SECOND
        progress.counting(sum(reached.values()), total)

    with site.inference.workers() as pool:
        Runner(sink, pool, work, advanced, site.stopping).run(feeds)
    for feed in feeds:
        result = results[feed.source]
        if isinstance(feed.abandoned_for, WorkerBugError):
            raise feed.abandoned_for.about(result.name)
        result.error = feed.error
        result.damaged = result.damaged or feed.damaged
        found = sink.files[feed.source].finish() if feed.source in sink.files else []
        result.appearances = list(_named(site.session, found, feed.start, result.seconds))
    return Screening(watchlist.name, watchlist.entries, list(results.values()))


def _feeds(
    session: Session,
    inference: Inference,
    stopping: threading.Event,
    files: Mapping[Path, str],
    results: dict[str, ScreenedFile],
    progress: Progress,
) -> Iterator[Feed]:
    """Yield a feed for each readable video track or photo, and put in `results` each one's length or error.

    They are laid one after another, each beginning on a slice, so that only a few are open at once.
    """
    start = 0
    for done, (path, inspection) in enumerate(inspections(inference, files)):
        progress.reading(done, len(files))
        tracks: list[Inspection | UnreadableError]
        try:
            first, _ = result_of(stopping, inspection, partial(progress.reading, done, len(files)))
            tracks = [first, *first.later_tracks]
        except UnreadableError as error:
            tracks = [error]
        for number, file in enumerate(tracks, 1):
            source = str(len(results))
            result = results[source] = ScreenedFile(files[path])
            if number > 1:
                result.later_track = phrase("report.screening.track", file=files[path], n=number)
                result.name = result.name_in(words_in(Language.EN))
            if isinstance(file, UnreadableError):
                result.error = str(file)
                continue
            result.seconds = 0 if file.still else file.duration / SECOND
            result.damaged = file.cut_short
            recording = Recording(source, result.name, "", start, file.duration, track=file.track)
            jobs = jobs_for(file, recording, Spans(), session.settings)
            yield Feed(source, start, jobs, recording, decodes=file.is_unindexed_video)
            start = slice_start(recording.end) + SLICE_LENGTH


def _named(session: Session, found: list[Appearance], origin: int, length: float) -> Iterator[Sighted]:
    """Give appearances their listings' names and photos, and times in seconds after `origin`, up to `length`.

    Those whose listing has gone meanwhile are left out.
    """

    def seconds_into_file(moment: int) -> float:
        return round(min((moment - origin) / SECOND, length), 3)

    listings = listings_at(session.store, {appearance.entry for appearance in found}, session.clock())
    photos = {id_: listing_crop(session.store, id_, listing.photos[0]) or b"" for id_, listing in listings.items()}
    for appearance in found:
        if listing := listings.get(appearance.entry):
            start = seconds_into_file(appearance.start)
            end = seconds_into_file(appearance.end)
            yield Sighted(
                listing.id,
                listing.name,
                start,
                end,
                appearance.score,
                appearance.threshold,
                appearance.crop,
                photos[listing.id],
            )


class _Sink:
    """Takes the runner's observations in the writer's place, and gathers each file's appearances in memory."""

    def __init__(self, new: Callable[[], Appearances]) -> None:
        self.files: dict[str, Appearances] = defaultdict(new)

    def add(self, observation: Observation) -> None:
        self.files[observation.slice.source].add(observation)

    def finish(self, recording: Recording) -> None:
        self.files[recording.source].finish()

    def begin(self, recording: Recording) -> None:
        """Nothing is noted of a file."""

    def prefetch_shortlists(self, observations: Sequence[Observation]) -> None:
        """A list is searched only once for each track."""

    def run_housekeeping(self) -> None:
        """Nothing is committed."""
