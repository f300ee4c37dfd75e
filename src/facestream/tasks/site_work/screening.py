"""The task `screen`. Its answer "nobody" can let a video be published, so it is given only if all was read."""

from dataclasses import replace

from facestream.errors import UnreadableError
from facestream.screening.results import ScreeningFormat, render_screening
from facestream.screening.screen import ScreenedFile, Screening, screen_files
from facestream.sources.discovery import printable
from facestream.tasks.contract import Result
from facestream.tasks.site_work.lists import list_in_force
from facestream.tasks.site_work.lost_ends import has_lost_its_end
from facestream.tasks.site_work.progress import ShareDone
from facestream.tasks.work import Work
from facestream.words import phrase


def screen(work: Work, watchlist: str) -> Result:
    """Write where the list's people appear. Raises UnreadableError if nobody does in a file that is not whole."""
    with work.site() as site:
        files = {work.source: printable(work.original.name)}
        screening = screen_files(site, files, list_in_force(site, watchlist).id, ShareDone(work))
        settings = site.session.settings

    as_one = _as_one_file(screening)
    appearances = as_one.files[0].appearances
    unread = _why_not_whole(screening, work)
    if unread and not appearances:
        raise UnreadableError(f"a listed person may be in what could not be read: {unread}", "screened_in_part")

    contents = {
        "appearances.json": render_screening(screening, ScreeningFormat.JSON),
        "appearances.csv": render_screening(screening, ScreeningFormat.CSV),
        "appearances.vtt": render_screening(as_one, ScreeningFormat.VTT),
    }
    for name, content in contents.items():
        work.output_in_folder(name).write_bytes(content)

    people = {found.entry for found in appearances}
    facts = [
        phrase("task.screen.fact.found", n=len(people), entries=screening.entries),
        phrase("task.screen.fact.searched", rate=settings.frames_per_second, pixels=settings.smallest_face),
    ]
    warnings = [phrase("task.screen.warning.in_part")] if unread else []
    return Result("somebody" if people else "nobody", facts, warnings)


def _as_one_file(screening: Screening) -> Screening:
    """Put the appearances of all video tracks on one timeline, since WebVTT has only one."""
    appearances = [found for track in screening.files for found in track.appearances]
    appearances.sort(key=lambda found: found.start)
    return replace(screening, files=[ScreenedFile(screening.files[0].name, appearances=appearances)])


def _why_not_whole(screening: Screening, work: Work) -> str | None:
    if screening.failed:
        return screening.failed[0].error
    if work.media.cut_short or has_lost_its_end(work.source) or any(track.damaged for track in screening.files):
        return "the file is damaged or cut short"
    return None
