"""`facestream demo`."""

import shlex
from contextlib import nullcontext
from typing import TYPE_CHECKING

from facestream.cli.options import Config, Data, Models
from facestream.cli.progress import ProgressDisplay
from facestream.cli.report import show_report
from facestream.cli.serve import Host, Port, Serve, serving, web_options
from facestream.cli.terminal import say, show, show_table
from facestream.errors import FacestreamError
from facestream.vision.models import ModelsMissingError

if TYPE_CHECKING:
    from facestream.demo.checkpoint import DemoResult


def demo(
    serve: Serve = False,
    port: Port = None,
    host: Host = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Film a small checkpoint, count it, and print the true counts beside the counted ones."""
    from facestream.demo.checkpoint import open_demo, run_demo

    try:
        site = open_demo(data, models, config, web_options(serve, port, host))
    except ModelsMissingError as error:
        raise FacestreamError(
            f"{error}\nIn a checkout, 'make smoke' runs this demo on the tests' copy of the models."
        ) from None
    with site, serving(site.settings) if serve else nullcontext():
        display = ProgressDisplay()
        with display.shown():
            result = run_demo(site, say, display)
        site.close()
        _show(result, serve)


def _show(result: "DemoResult", is_served: bool) -> None:
    show_report(result.report, result.settings)
    show_table(
        ("Traveller", "True visits", "Counted", "Person"),
        ((row.traveller, row.true_visits, row.counted_visits, row.person or "not seen") for row in result.travellers),
    )
    right = sum(row.true_visits == row.counted_visits for row in result.travellers)
    show(f"{right} of {len(result.travellers)} travellers were counted exactly.", "bold")
    say("Faces: the ORL Database of Faces, Olivetti Research Laboratory.")
    if not is_served:
        say(f"To see the crops:\n  facestream serve --data {shlex.quote(str(result.settings.data))}")
