"""`facestream serve`, and the console beside other commands."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facestream.cli.options import Config, Data, Models
from facestream.cli.terminal import say
from facestream.errors import UsageError
from facestream.settings import Settings, load_settings
from facestream.starting import collect_garbage_rarely

if TYPE_CHECKING:
    from facestream.web.server import Server

_PANEL = "Console"

Serve = Annotated[bool, typer.Option("--serve", help="Serve the console too, until Ctrl-C.", rich_help_panel=_PANEL)]
Port = Annotated[
    int | None, typer.Option(min=0, max=65535, metavar="N", help="Else 8470; 0 takes any.", rich_help_panel=_PANEL)
]
Host = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Where to listen; else 127.0.0.1.", rich_help_panel=_PANEL)
]


def serve(
    port: Port = None, host: Host = None, data: Data = None, models: Models = None, config: Config = None
) -> None:
    """Serve the console, the API, events and metrics."""
    with serving(load_settings(config, data=data, models=models, web=web_options(True, port, host))):
        pass


def web_options(serve: bool, port: int | None, host: str | None) -> dict[str, Any] | None:
    """Return the web settings that --port and --host give, if any. Raises UsageError if they come without --serve."""
    given = {name: value for name, value in (("port", port), ("host", host)) if value is not None}
    if given and not serve:
        raise UsageError("--port and --host go with --serve")
    return given or None


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    """Serve during the block and after it, until Ctrl-C or SIGTERM. After a count, the address is given again."""
    from facestream.web.server import Server

    collect_garbage_rarely()
    with Server(settings) as server:
        _announce(server, settings)
        began = time.monotonic()
        yield
        # A block that took a while was a count, whose output has pushed the address out of sight.
        if time.monotonic() - began > 1:
            _announce(server, settings)
        with suppress(KeyboardInterrupt):
            while True:
                signal.pause()


def _announce(server: "Server", settings: Settings) -> None:
    say(f"The console for {settings.place} is at {server.url} until Ctrl-C.", "bold")
    if server.setup_link:
        say(f"It has no account yet. Make the first with this link, which works once:\n  {server.setup_link}")
