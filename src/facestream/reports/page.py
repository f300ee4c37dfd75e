"""The report as one self-contained HTML page, with each visit's crop and source file."""

import base64
from collections.abc import Iterator
from contextlib import suppress

import jinja2

from facestream.errors import DamagedError
from facestream.people.lookup import UnknownPersonError
from facestream.reports import headings, phrases
from facestream.reports.person import PersonRecord, SightingRecord, crop_of, describe_person
from facestream.reports.report import Report
from facestream.session.session import Session
from facestream.visits import Window
from facestream.writer.ledger import describe_lost


def render_page(session: Session, report: Report, window: Window) -> Iterator[str]:
    """Yield the page's HTML piece by piece. Each person is read only when the page comes to them."""

    def people() -> Iterator[PersonRecord]:
        for row in report.people:
            with suppress(UnknownPersonError):  # erased or joined to another meanwhile
                yield describe_person(session, row.person, window)

    def encoded_crop(sighting: SightingRecord) -> str:
        """Return the crop in base64. It is empty if the crop is lost, which the page then says."""
        with suppress(DamagedError):
            return base64.b64encode(crop_of(session, sighting.id) or b"").decode()
        return ""

    return template("report.html").generate(
        report=report,
        people=people(),
        settings=session.settings,
        crop=encoded_crop,
        headings=headings,
        phrases=phrases,
        describe_lost=describe_lost,
    )


def template(name: str) -> jinja2.Template:
    """Load one of the templates in `reports/templates`. It escapes what it is given, and refuses unknown names."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("facestream.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)
