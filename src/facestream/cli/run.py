"""`facestream run`."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Annotated

import typer

from facestream.cli.options import Camera, Config, Data, Models, Pack, Redo, Sequential, Start
from facestream.cli.progress import ProgressDisplay
from facestream.cli.serve import Host, Port, Serve, serving, web_options
from facestream.cli.terminal import say, show_table
from facestream.errors import UsageError
from facestream.operations import phrases
from facestream.operations.count import RunResult
from facestream.operations.plan import FileResult, Progress, Status
from facestream.site import Site
from facestream.sources.discovery import shortest_name

_FILES_NAMED = 20
_TO_COUNT = (Status.NEW, Status.RESUMED, Status.REDONE)


def run(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Videos, photos and folders.")],
    camera: Camera = None,
    start: Start = None,
    sequential: Sequential = False,
    redo: Redo = False,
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
    """Count the people in videos, photos and folders."""
    if serve and dry_run:
        raise UsageError("--dry-run counts nothing, so there is nothing to serve")
    web = web_options(serve, port, host)
    with Site(data, models=models, config=config, pack=pack, web=web, create=not dry_run) as site:
        count = partial(
            site.run, sources, camera=camera, start=start, sequential=sequential, redo=redo, dry_run=dry_run
        )
        with serving(site.settings) if serve else nullcontext():
            whole = count_and_tell(lambda bar: count(progress=bar), "Counting", None if dry_run else "Counted", redo)
            site.close()
    if not whole:
        raise typer.Exit(1)


def count_and_tell(count: Callable[[Progress], RunResult], doing: str, done: str | None, redo: bool) -> bool:
    """Says whether every file was counted. With no word for `done`, the files are listed instead."""
    began, display = time.monotonic(), _Display(doing)
    try:
        with display.shown():
            result = count(display)
    except KeyboardInterrupt:
        say(
            "Stopped. The same command" + (", without --redo," if redo and display.began_counting else "") + " resumes."
        )
        raise typer.Exit(1) from None
    if done:
        _summarise(result, done, time.monotonic() - began)
    else:
        rows = (_row(file) for file in result.files if file.status is not Status.FAILED)
        show_table(("File", "Camera", "Start", "Time from", "Length", "Status"), rows)
    for file in result.failed:
        say(f"facestream: cannot count {_name(file)}: {file.note}", "red")
    return not result.failed


class _Display(ProgressDisplay):
    began_counting = False

    def counting(self, seconds_counted: float, seconds: float) -> None:
        self.began_counting = True
        super().counting(seconds_counted, seconds)

    def planned(self, files: Sequence[FileResult]) -> None:
        readable = [file for file in files if file.status is not Status.FAILED]
        for file in readable[:_FILES_NAMED]:
            say(f"{_name(file)}: {_describe(file)}")
        if others := Counter(f.time_from and f"time from {f.time_from}" for f in readable[_FILES_NAMED:]):
            kinds = ", ".join(
                f"{number:,} {f'with {basis}' if basis else 'copies'}" for basis, number in others.items()
            )
            say(f"... and {others.total():,} more ({kinds}); --dry-run lists them all.")


def _describe(file: FileResult) -> str:
    if file.start is None:
        return f"{file.note}; adds nothing"
    place = f"camera {file.camera}, {file.start.isoformat(' ', 'seconds')}"
    if file.status is Status.ALREADY_COUNTED:
        return f"already counted ({f'{file.note}; ' if file.note else ''}{place}); adds nothing"
    return f"{place} (time from {file.time_from})" + ("" if file.status is Status.NEW else f", {file.status}")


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
    for camera, causes in sorted(result.turned_away.items())[:_FILES_NAMED]:
        say(
            f"Faces turned away on camera {camera}: " + ", ".join(f"{n:,} {cause}" for cause, n in causes.items()) + "."
        )
    if result.passed_over:
        say(f"Passed over {phrases.counted(result.passed_over, 'file')} not named like a video or photo.")
    if repeated := sum(file.status is Status.ALREADY_COUNTED for file in result.files):
        say(f"{phrases.counted(repeated, 'file')} already counted added nothing; --redo replaces their sightings.")
    if counted:
        video = sum(file.seconds for file in counted)
        footage = f" ({phrases.duration(video)} of video)" if video else ""
        say(f"{done} {phrases.counted(len(counted), 'file')}{footage} in {seconds:.1f} s. See 'facestream report'.")


def _name(file: FileResult) -> str:
    return shortest_name(file.path)
