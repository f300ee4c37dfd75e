"""`facestream run`."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Annotated, Any

import typer

from facestream.cli.options import Camera, Config, Data, Models, Pack, Pattern, Redo, Sequential, Start
from facestream.cli.progress import ProgressDisplay
from facestream.cli.serve import Host, Port, Serve, serving, web_options
from facestream.cli.terminal import say, show_table
from facestream.errors import StoppedError, UsageError
from facestream.ingest.count import RunResult
from facestream.ingest.plan import FileResult, Progress, Status
from facestream.reports import phrases
from facestream.settings import load_settings
from facestream.site import Site
from facestream.sources.cameras.addresses import is_camera_address
from facestream.sources.discovery import shortest_name
from facestream.starting import collect_garbage_rarely

_FILES_NAMED = 20
_TO_COUNT = (Status.NEW, Status.RESUMED, Status.REDONE)


def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE", help="Videos, photos, folders and cameras' addresses; else the settings' cameras."
        ),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on counting the folders' files as they arrive.")] = False,
    camera: Camera = None,
    start: Start = None,
    sequential: Sequential = False,
    redo: Redo = False,
    pattern: Pattern = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List each file's camera and time; count nothing.")
    ] = False,
    serve: Serve = False,
    port: Port = None,
    host: Host = None,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Count the people in videos, photos, folders and live cameras."""
    if serve and dry_run:
        raise UsageError("--dry-run counts nothing, so there is nothing to serve")
    if not sources and not any(listed.address for listed in load_settings(config).cameras):
        raise UsageError("give a SOURCE, or a settings file with cameras under [[cameras]], each with its address")
    web = web_options(serve, port, host)
    is_endless = not sources or watch or any(map(is_camera_address, sources))
    collect_garbage_rarely()
    with Site(data, models=models, config=config, pack=pack, pattern=pattern, web=web, create=not dry_run) as site:
        choices: dict[str, Any] = {"camera": camera, "start": start, "sequential": sequential, "redo": redo}
        count = partial(site.run, sources or None, dry_run=dry_run, watch=watch, **choices)
        stop_signals = [signal.SIGTERM]
        if is_endless:
            # Ctrl-C is the usual end of such a count, so it stops in good order too.
            stop_signals.append(signal.SIGINT)
        with serving(site.settings) if serve else nullcontext():
            with _stopped_by(site, *stop_signals):
                if is_endless:
                    raise typer.Exit(_follow(lambda display: count(progress=display)))
                done = None if dry_run else "Counted"
                all_counted = count_and_tell(lambda bar: count(progress=bar), "Counting", done, redo)
            site.close()
    if not all_counted:
        raise typer.Exit(1)


@contextmanager
def _stopped_by(site: Site, *signals: signal.Signals) -> Iterator[None]:
    """Have these signals stop the site during the block.

    The first signal lets it finish what is in hand; the same one again does not wait for that.
    """

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.default_int_handler)
        # This thread may be holding the very lock that stopping takes.
        threading.Thread(target=site.stop).start()

    before = {number: signal.signal(number, stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _follow(count: Callable[[Progress], RunResult]) -> int:
    """Run a count that has no end of its own until it is stopped, sum it up, and return the exit status."""
    say("Counting until Ctrl-C or SIGTERM.")
    result = count(_Log())
    _tell_turned_away(result)
    for camera, (frames, shed) in result.frames.items():
        say(f"{camera}: {phrases.counted(frames, 'frame')}, {shed:,} shed.")
    say("Stopped, with all that was in hand stored.")
    return 1 if result.failed or result.slices_set_aside else 0


class _Log(Progress):
    """The progress of an endless count: a line for each notice and each file, and no bar."""

    def notice(self, message: str) -> None:
        say(message)

    def counted(self, files: Sequence[FileResult]) -> None:
        for file in files:
            if file.status is Status.FAILED:
                say(f"facestream: cannot count {_name(file)}: {file.note}", "red")
            elif file.status is not Status.ALREADY_COUNTED:
                damage = "; damaged or cut short" if file.damaged else ""
                say(f"{_name(file)}: {_describe(file)}{damage}")
        _tell_warnings(files, _FILES_NAMED)


def count_and_tell(count: Callable[[Progress], RunResult], doing: str, done: str | None, redo: bool) -> bool:
    """Run a count of files under a progress bar, and say how it went. Returns whether no file failed.

    `doing` labels the bar, and `done` begins the summary. If `done` is None, as in a dry run, the files are listed
    instead. A count that is stopped exits with 1, after saying how to resume it.
    """
    began = time.monotonic()
    display = _Display(doing)
    try:
        with display.shown():
            result = count(display)
    except (KeyboardInterrupt, StoppedError):
        if redo and display.began_counting:
            say("Stopped. The same command, without --redo, resumes.")
        else:
            say("Stopped. The same command resumes.")
        raise typer.Exit(1) from None
    if done:
        _summarise(result, done, time.monotonic() - began)
    else:
        rows = (_row(file) for file in result.files if file.status is not Status.FAILED)
        show_table(("File", "Camera", "Start", "Time from", "Length", "Status"), rows)
    _tell_warnings(result.files, None if done is None else _FILES_NAMED)
    for file in result.failed:
        say(f"facestream: cannot count {_name(file)}: {file.note}", "red")
    return not result.failed


class _Display(ProgressDisplay):
    """A progress bar that first lists the planned files, and remembers whether counting began."""

    began_counting = False

    def counting(self, seconds_counted: float, seconds: float) -> None:
        self.began_counting = True
        super().counting(seconds_counted, seconds)

    def planned(self, files: Sequence[FileResult]) -> None:
        readable = [file for file in files if file.status is not Status.FAILED]
        for file in readable[:_FILES_NAMED]:
            say(f"{_name(file)}: {_describe(file)}")
        if others := Counter(file.time_from for file in readable[_FILES_NAMED:]):
            kinds = ", ".join(
                f"{number:,} with time from {basis}" if basis else f"{number:,} copies"
                for basis, number in others.items()
            )
            say(f"... and {others.total():,} more ({kinds}); --dry-run lists them all.")


def _describe(file: FileResult) -> str:
    """Say in a phrase where a file is placed, and what counting does with it."""
    if file.start is None:
        return f"{file.note}; adds nothing"
    place = f"camera {file.camera}, {file.start.isoformat(' ', 'seconds')}"
    if file.status is Status.ALREADY_COUNTED:
        details = f"{file.note}; {place}" if file.note else place
        return f"already counted ({details}); adds nothing"
    timed = f"{place} (time from {file.time_from})"
    if file.status is not Status.NEW:
        return f"{timed}, {file.status}"
    return f"{timed}; {file.note}" if file.note else timed


def _row(file: FileResult) -> tuple[object, ...]:
    if file.start is None:
        return _name(file), "", "", "", "", file.note
    length = phrases.duration(file.seconds) if file.seconds else "photo"
    return _name(file), file.camera, file.start.isoformat(" ", "seconds"), file.time_from, length, file.status


def _summarise(result: RunResult, done: str, seconds: float) -> None:
    counted = [file for file in result.files if file.status in _TO_COUNT]
    for file in counted:
        if file.damaged:
            say(f"{_name(file)} is damaged or cut short; what could be read was counted.", "yellow")
    _tell_turned_away(result)
    if result.passed_over:
        say(f"Passed over {phrases.counted(result.passed_over, 'file')} not named like a video or photo.")
    if repeated := len({file.path for file in result.files if file.status is Status.ALREADY_COUNTED}):
        say(f"{phrases.counted(repeated, 'file')} already counted added nothing; --redo replaces their sightings.")
    if counted:
        # A file has a result for each of its video tracks.
        files = len({file.path for file in counted})
        video = sum(file.seconds for file in counted)
        footage = f" ({phrases.duration(video)} of video)" if video else ""
        say(f"{done} {phrases.counted(files, 'file')}{footage} in {seconds:.1f} s. See 'facestream report'.")


def _tell_warnings(files: Sequence[FileResult], most: int | None) -> None:
    """Name the files whose camera or time may be wrong: all of them, or at `most` so many."""
    doubted = [file for file in files if file.warning]
    named = doubted[:most]
    for file in named:
        say(f"{_name(file)}: {file.warning}", "yellow")
    if len(doubted) > len(named):
        say(f"... and {len(doubted) - len(named):,} more such files; --dry-run lists them all.", "yellow")


def _tell_turned_away(result: RunResult) -> None:
    for camera, causes in sorted(result.turned_away.items())[:_FILES_NAMED]:
        counts = ", ".join(f"{number:,} {cause}" for cause, number in causes.items())
        say(f"Faces turned away on camera {camera}: {counts}.")


def _name(file: FileResult) -> str:
    return shortest_name(file.path)
