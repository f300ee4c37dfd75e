"""The `facestream` command."""

import logging
import os
import signal
import sys
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from facestream import __version__
from facestream.cli import accuracy, backup, cluster, demo, retention, run, serve
from facestream.cli.terminal import say
from facestream.errors import FacestreamError, UsageError
from facestream.features import FEATURES


def _print_version(asked: bool) -> None:
    if asked:
        print(f"facestream {__version__}")
        raise typer.Exit


def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def make_app() -> typer.Typer:
    """The commands for counting, those that the features register, and those for running a site."""
    app = typer.Typer(
        help="Count how often each person passed a site's cameras.",
        callback=_common,
        no_args_is_help=True,
        add_completion=False,
        # These tracebacks would print local variables, and so faces.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    counting = [demo.demo, run.run, serve.serve]
    registered = [resolve_name(command) for feature in FEATURES for command in feature.commands]
    running = [cluster.feed, cluster.submit, accuracy.fit, accuracy.doctor, retention.retention, backup.backup]
    commands: list[Any] = [*counting, *registered, *running]
    for command in commands:
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command()(command)
    app.add_typer(accuracy.evaluate, name="evaluate")
    return app


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"facestream: {self.format(record)}", "yellow")


def main() -> None:
    logging.getLogger("facestream").addHandler(_Messages())
    # Left to the system, these end a command on the spot, and its scratch folders stay with faces in them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        make_app()(prog_name="facestream")
    except FacestreamError as error:
        say(f"facestream: {error}", "red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(
            f"facestream: {f'{os.fsdecode(error.filename)}: ' if error.filename else ''}{error.strerror or error}",
            "red",
        )
        sys.exit(1)
