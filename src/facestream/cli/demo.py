"""`facestream demo`."""

import shlex

from facestream.cli.options import Config, Data, Models
from facestream.cli.progress import ProgressDisplay
from facestream.cli.report import show_report
from facestream.cli.terminal import say, show, show_table
from facestream.errors import FacestreamError
from facestream.vision.models import ModelsMissingError


def demo(data: Data = None, models: Models = None, config: Config = None) -> None:
    """Film a small checkpoint, count it, and print the true counts beside the counted ones."""
    from facestream.demo.checkpoint import run_demo

    display = ProgressDisplay()
    try:
        with display.shown():
            result = run_demo(data, models, config, say, display)
    except ModelsMissingError as error:
        raise FacestreamError(
            f"{error}\nIn a checkout, 'make smoke' runs this demo on the tests' copy of the models."
        ) from None

    show_report(result.report, result.settings)
    show_table(
        ("Traveller", "True visits", "Counted", "Person"),
        ((row.traveller, row.true_visits, row.counted_visits, row.person or "not seen") for row in result.travellers),
    )
    right = sum(row.true_visits == row.counted_visits for row in result.travellers)
    show(f"{right} of {len(result.travellers)} travellers were counted exactly.", "bold")
    say("Faces: the ORL Database of Faces, Olivetti Research Laboratory. To see the crops:")
    say(f"  facestream report --data {shlex.quote(str(result.settings.data))} --format html > report.html")
