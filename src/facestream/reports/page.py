"""A report, or a day's list, as one self-contained HTML page with the crops."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import jinja2
from markupsafe import Markup, escape

from facestream.cameras.health import clock_faults
from facestream.reports import headings, phrases
from facestream.reports.day_list import DayList
from facestream.reports.person import PersonRecord, crops_of, describe_people
from facestream.reports.report import PersonCount, Report
from facestream.session.session import Session
from facestream.visits import Window
from facestream.words import Language, Words, words_in
from facestream.writer.ledger import describe_lost


def render_page(
    session: Session, report: Report, window: Window, *, to_check: bool, language: Language
) -> Iterator[str]:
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

    return template("report.html", language).generate(
        report=report,
        to_check=to_check,
        people=people(),
        settings=session.settings,
        crop=partial(_encoded_crop, crops),
        headings=headings,
        describe_lost=describe_lost,
    )


def render_day_page(session: Session, listed: DayList, language: Language) -> str:
    """Return a day's list as HTML, with each person's best crop, and the two to compare for each rule to check."""
    crops = crops_of(session, [*(row.crop for row in listed.people), *_pairs(listed.to_check)])
    words = words_in(language)
    wrong_clocks = [headings.wrong_clock(camera, fault, words) for camera, fault in clock_faults(session)]
    return template("day.html", language).render(
        listed=listed,
        warnings=headings.warnings(listed, wrong_clocks, words),
        settings=session.settings,
        crop=partial(_encoded_crop, crops),
        headings=headings,
    )


def _pairs(rows: Iterable[PersonCount]) -> list[str]:
    """Return the sightings to compare for these people's rules to check."""
    return [sighting for row in rows for check in row.to_check for sighting in check.sightings]


def _encoded_crop(crops: Mapping[str, bytes], sighting: str) -> str:
    """Return the crop in base64. It is empty if the crop is lost, which the page then says."""
    return base64.b64encode(crops.get(sighting, b"")).decode()


def template(name: str, language: Language) -> jinja2.Template:
    """Load one of the templates in `reports/templates`."""
    return templates_of("facestream.reports", language).get_template(name)


def templates_of(package: str, language: Language) -> jinja2.Environment:
    """The templates in a package's folder. They escape what they are given, and refuse unknown names.

    Each has `phrases`, the language's `words` to give to those, and `t(code, ...)` for its own text.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = words_in(language)
    environment.globals |= {"phrases": phrases, "words": words, "t": partial(_as_html, words)}
    return environment


def _as_html(words: Words, code: str, /, **values: object) -> Markup:
    """A code's words, with each value escaped unless it is markup. So a sentence can hold an element anywhere."""

    def escaped(value: object) -> object:
        # A number stays one, since it chooses between singular and plural.
        return value if isinstance(value, Markup | int | float) else escape(words.say(value))

    return Markup(words(code, **{name: escaped(value) for name, value in values.items()}))
