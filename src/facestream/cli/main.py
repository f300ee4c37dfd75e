"""The `facestream` command."""

import logging
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from typing import Annotated

import typer

from facestream import __version__
from facestream.cli.terminal import say
from facestream.errors import FacestreamError, UsageError
from facestream.inference.pool import workers_started_early
from facestream.starting import lasting_objects

# As 'module:name', like the features' commands, so that only the one that is used is imported.
_COUNTING = ["facestream.cli.demo:demo", "facestream.cli.run:run", "facestream.cli.serve:serve"]
_RUNNING = [
    "facestream.cli.cluster:feed",
    "facestream.cli.cluster:submit",
    "facestream.cli.sites:site",
    "facestream.cli.pool:pool",
    "facestream.cli.accuracy:fit",
    "facestream.cli.accuracy:doctor",
    "facestream.cli.retention:retention",
    "facestream.cli.backup:backup",
    "facestream.cli.accuracy:evaluate",
    "facestream.cli.train:train",
]
_FOR_A_JOB = ["facestream.tasks.node_process", "facestream.tasks.passes", "facestream.tasks.media.probing"]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"facestream {__version__}")
        raise typer.Exit


def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _flush_output(*_results: object, **_options: object) -> None:
    """Typer ends quietly if a pipe's reader has gone. Left until Python exits, that would print an exception."""
    sys.stdout.flush()


def make_app(wanted: str | None = None) -> typer.Typer:
    """The commands for counting, those that the features register, and those for running a site.

    If `wanted` names one of them, the others are left out.
    """
    from facestream.features import FEATURES

    app = typer.Typer(
        help="Count how often each person passed a site's cameras.",
        callback=_common,
        result_callback=_flush_output,
        no_args_is_help=True,
        add_completion=False,
        # These tracebacks would print local variables, and so faces.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    commands = [*_COUNTING, *(command for feature in FEATURES for command in feature.commands), *_RUNNING]
    named = [command for command in commands if command.endswith(f":{wanted}")]
    for command in map(resolve_name, named or commands):
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command()(command)
    return app


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"facestream: {self.format(record)}", "yellow")


def _early_workers(arguments: list[str]) -> AbstractContextManager[None]:
    if arguments[:1] == ["run"]:
        return workers_started_early()
    if arguments[:2] == ["task", "run"]:
        return workers_started_early(_FOR_A_JOB, most=1)
    return nullcontext()


def main() -> None:
    logging.getLogger("facestream").addHandler(_Messages())
    # Left to the system, these end a command on the spot, and its scratch folders stay with faces in them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    wanted = sys.argv[1] if len(sys.argv) > 1 else None
    try:
        with _early_workers(sys.argv[1:]):
            with lasting_objects():
                app = make_app(wanted)
            app(prog_name="facestream")
    except FacestreamError as error:
        say(f"facestream: {error}", "red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(
            f"facestream: {f'{os.fsdecode(error.filename)}: ' if error.filename else ''}{error.strerror or error}",
            "red",
        )
        sys.exit(1)
