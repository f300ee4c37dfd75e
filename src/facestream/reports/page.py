"""A report, or a day's list, as one self-contained HTML page with the crops."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import jinja2

from facestream.cameras.health import wrong_clocks
from facestream.errors import DamagedError
from facestream.reports import headings, phrases
from facestream.reports.day_list import DayList
from facestream.reports.person import crop_of, describe_people
from facestream.reports.report import Report
from facestream.session.session import Session
from facestream.visits import Window
from facestream.writer.ledger import describe_lost


def render_page(session: Session, report: Report, window: Window, *, to_check: bool) -> Iterator[str]:
    """Yield the page's HTML piece by piece. People are read only as the page comes to them."""

    rows = {row.person: row for row in report.people}
    people = ((rows[record.person], record) for record in describe_people(session, list(rows), window))
    return template("report.html").generate(
        report=report,
        to_check=to_check,
        people=people,
        settings=session.settings,
        crop=partial(_encoded_crop, session),
        headings=headings,
        phrases=phrases,
        describe_lost=describe_lost,
    )


def render_day_page(session: Session, listed: DayList) -> str:
    """Return a day's list as HTML, with each person's best crop, and the two to compare for each rule to check."""
    return template("day.html").render(
        listed=listed,
        warnings=headings.warnings(listed, wrong_clocks(session)),
        settings=session.settings,
        crop=partial(_encoded_crop, session),
        headings=headings,
        phrases=phrases,
    )


def _encoded_crop(session: Session, sighting: str) -> str:
    """Return the crop in base64. It is empty if the crop is lost, which the page then says."""
    with suppress(DamagedError):
        return base64.b64encode(crop_of(session, sighting) or b"").decode()
    return ""


def template(name: str) -> jinja2.Template:
    """Load one of the templates in `reports/templates`."""
    return templates_of("facestream.reports").get_template(name)


def templates_of(package: str) -> jinja2.Environment:
    """The templates in a package's folder. They escape what they are given, and refuse unknown names."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
