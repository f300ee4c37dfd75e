"""A report, or a day's list, as one self-contained HTML page with the crops."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import jinja2

from facestream.cameras.health import wrong_clocks
from facestream.reports import headings, phrases
from facestream.reports.day_list import DayList
from facestream.reports.person import PersonRecord, crops_of, describe_people
from facestream.reports.report import PersonCount, Report
from facestream.session.session import Session
from facestream.visits import Window
from facestream.writer.ledger import describe_lost


def render_page(session: Session, report: Report, window: Window, *, to_check: bool) -> Iterator[str]:
    """Yield the page's HTML piece by piece. People are read only as the page comes to them."""

    rows = {row.person: row for row in report.people}
    crops: dict[str, bytes] = {}

    def people() -> Iterator[tuple[PersonCount, PersonRecord]]:
        for record in describe_people(session, list(rows), window):
            row = rows[record.person]
            # Only one person's crops are in memory at a time.
            crops.clear()
            crops.update(crops_of(session, [*(visit.best.id for visit in record.visits_in_window), *_pairs([row])]))
            yield row, record

    return template("report.html").generate(
        report=report,
        to_check=to_check,
        people=people(),
        settings=session.settings,
        crop=partial(_encoded_crop, crops),
        headings=headings,
        phrases=phrases,
        describe_lost=describe_lost,
    )


def render_day_page(session: Session, listed: DayList) -> str:
    """Return a day's list as HTML, with each person's best crop, and the two to compare for each rule to check."""
    crops = crops_of(session, [*(row.crop for row in listed.people), *_pairs(listed.to_check)])
    return template("day.html").render(
        listed=listed,
        warnings=headings.warnings(listed, wrong_clocks(session)),
        settings=session.settings,
        crop=partial(_encoded_crop, crops),
        headings=headings,
        phrases=phrases,
    )


def _pairs(rows: Iterable[PersonCount]) -> list[str]:
    """Return the sightings to compare for these people's rules to check."""
    return [sighting for row in rows for check in row.to_check for sighting in check.sightings]


def _encoded_crop(crops: Mapping[str, bytes], sighting: str) -> str:
    """Return the crop in base64. It is empty if the crop is lost, which the page then says."""
    return base64.b64encode(crops.get(sighting, b"")).decode()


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
