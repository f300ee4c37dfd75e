"""`facestream cameras`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter

from facestream.cameras.faults import CLOCK_TROUBLES, length_in_words
from facestream.cameras.health import CameraHealth
from facestream.cameras.snapshots import Snapshot
from facestream.cli.accuracy import show_finding
from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show, show_table
from facestream.errors import FacestreamError, NotFoundError, UsageError
from facestream.reports import phrases
from facestream.saving import save_privately
from facestream.session.feature import Level
from facestream.site import Site

cameras = typer.Typer(name="cameras")

_HEADINGS = ("Camera", "Verdict", "Last footage", "Missing", "Faces", "Usual", "Share", "Clock", "Dark")
_UNKNOWN = "-"


@cameras.callback(invoke_without_command=True)
def judge(
    context: typer.Context,
    connect: Annotated[bool, typer.Option(help="Ask live cameras that are not being counted for a picture.")] = True,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Judge whether each camera hurts the count. Exits 1 if one has a problem."""
    if context.invoked_subcommand:
        if data or models or config:
            raise UsageError(f"give --data, --models and --config after '{context.invoked_subcommand}'")
        return
    with Site(data, models=models, config=config, create=False) as site:
        judged = site.cameras.health(connect=connect)
    if not judged:
        # A mistyped folder must not read as 'no camera has a problem'.
        raise NotFoundError(
            f"there is no store in {site.settings.place}, or it has no footage, and the settings list no camera",
            "no_store",
        )
    if form is Format.JSON:
        sys.stdout.buffer.write(TypeAdapter(list[CameraHealth]).dump_json(judged, indent=1) + b"\n")
    else:
        _show_health(judged)
    if any(camera.level is Level.PROBLEM for camera in judged):
        raise typer.Exit(1)


@cameras.command()
def snapshot(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .jpg or .png; at first, NAME-snapshot.jpg.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Draw on this video or photo of the camera's.")
    ] = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Draw a camera's region and the sizes of its faces, for an installer."""
    # A camera's name can be an address, with its slashes and colons.
    out = out or Path(re.sub(r"[^\w-]+", "_", name) + "-snapshot.jpg")
    if out.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise UsageError(f"a snapshot is a .jpg or a .png, so it cannot be saved as {out}")
    if file and out.resolve() == file.resolve():
        raise UsageError(f"the snapshot would replace {file}, which it is drawn from")
    with Site(data, models=models, config=config, create=False) as site:
        taken = site.cameras.snapshot(name, file)
    picture = taken.as_png() if out.suffix.lower() == ".png" else taken.jpeg
    try:
        save_privately(picture, out, kind="snapshot", overwrite=True)
    except OSError as error:
        raise FacestreamError(f"cannot save {out}: {error.strerror}") from None
    _show_snapshot(taken, out)
    if not site.settings.given("cameras"):
        say("No settings file lists the cameras, so no region is drawn. Give one with --config.", "yellow")


def _show_health(judged: list[CameraHealth]) -> None:
    show_table(_HEADINGS, map(_row, judged))
    for camera in judged:
        for fault in camera.faults:
            show_finding(fault.level, fault.text, indent="")
    show("Faces are those of the last day. Share is that of its neighbours' travellers which it saw.", "dim")


def _row(camera: CameraHealth) -> tuple[str, ...]:
    causes = ", ".join(fault.cause for fault in camera.faults)
    return (
        camera.name,
        causes or ("fine" if camera.last_footage else "no footage yet"),
        f"{camera.last_footage:%Y-%m-%d %H:%M}" if camera.last_footage else _UNKNOWN,
        f"{camera.hours_missing:,.1f} h",
        f"{camera.faces_in_last_day:,}",
        _UNKNOWN if camera.usual_faces is None else f"{camera.usual_faces:,.0f}",
        _UNKNOWN if camera.share_seen is None else f"{camera.share_seen:.0%}",
        _clock(camera),
        _UNKNOWN if camera.share_dark is None else f"{camera.share_dark:.0%}",
    )


def _clock(camera: CameraHealth) -> str:
    offset = camera.clock_offset_seconds
    if offset is None:
        return _UNKNOWN
    if not any(fault.cause in CLOCK_TROUBLES for fault in camera.faults):
        return "in step"
    return f"{length_in_words(abs(offset))} {'ahead' if offset > 0 else 'behind'}"


def _show_snapshot(taken: Snapshot, out: Path) -> None:
    when = f", {'live' if taken.is_live else 'recorded'} at {phrases.moment(taken.taken)}" if taken.taken else ""
    show(f"Saved {out}: {taken.camera}, {taken.width} x {taken.height}{when}.", "bold")
    if taken.is_dark:
        show("The picture is dark.", "yellow")
    found = ", ".join(f"{count:,} {fit}" for fit, count in taken.faces.items())
    show(f"Faces in the frames that were looked at: {found or 'none'}.")
    if taken.face_sizes:
        least, usual, most = taken.face_sizes
        show(f"Its faces are {least} to {most} px, and usually {usual}. smallest_face is {taken.smallest_face}.")
