"""`facestream kiosk`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show, show_json, show_table
from facestream.doors.kiosks import pairing
from facestream.doors.kiosks.runtime import RUNTIME, RuntimeMissingError
from facestream.features import FEATURES
from facestream.reports import phrases
from facestream.session.opening import open_site
from facestream.session.session import Session
from facestream.settings import load_settings
from facestream.times import wall_clock

kiosk = typer.Typer(name="kiosk", help="Pair and unpair the tablets at doors.", no_args_is_help=True)


@kiosk.command()
def pair(
    door: Annotated[str, typer.Argument(metavar="DOOR", help="A door with kiosk = true in the settings.")],
    label: Annotated[str, typer.Option(metavar="TEXT", help="To tell this tablet from others.")] = "",
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Print a code that pairs one tablet to a door. It ends the door's earlier code."""
    with _opened(data, config, create=True) as session:
        made = pairing.make_code(session, door, label)
    print(made.code)
    say(f"On the tablet, open the server's address with /kiosk added. Type the code within {pairing.CODE_MINUTES} min.")
    if session.settings.models:
        # A tablet would only say that it is out of order. The server may have another folder, so this is no error.
        try:
            RUNTIME.load(session.settings.models)
        except RuntimeMissingError as error:
            say(f"facestream: {error}", "yellow")


@kiosk.command("list")
def list_(form: FormatOption = Format.TABLE, data: Data = None, models: Models = None, config: Config = None) -> None:
    """List the paired tablets."""
    with _opened(data, config) as session:
        kiosks = pairing.list_kiosks(session)
    if form is Format.JSON:
        show_json(kiosks)
    elif kiosks:
        rows = ((own.id, own.door, own.label, phrases.moment(own.paired), own.by) for own in kiosks)
        show_table(("Kiosk", "Door", "Label", "Paired", "By"), rows)
    else:
        say(f"No tablet is paired in {session.settings.place}. Pair one with 'facestream kiosk pair DOOR'.")


@kiosk.command()
def unpair(
    kiosk_id: Annotated[str, typer.Argument(metavar="KIOSK", help="Its id, as 'facestream kiosk list' gives it.")],
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Unpair a tablet. Its token stops at once."""
    with _opened(data, config) as session:
        ended = pairing.unpair(session, kiosk_id)
    show(f"Unpaired {ended.id} from {ended.door}.")


@kiosk.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The models folder, or one to copy into it.")],
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Download the runtime that a kiosk's browser needs, for a site that names a models folder or has no internet."""
    files = RUNTIME.fetch(folder)
    show(f"{folder} has {RUNTIME}: {', '.join(files)}.")


@contextmanager
def _opened(data: Path | None, config: Path | None, *, create: bool = False) -> Iterator[Session]:
    with closing(open_site(load_settings(config, data=data), wall_clock, FEATURES, create=create)) as site:
        yield site.session
