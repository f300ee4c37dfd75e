"""A case as one page to print. It holds its pictures, loads nothing and has no script."""

import base64
from datetime import datetime

from facestream.cases.case import Case
from facestream.cases.evidence import cause_of
from facestream.cases.shots import WholeFrame
from facestream.cases.trail import describe_account, describe_line, looks_by_account
from facestream.reports.page import templates_of
from facestream.words import Language, words_in


def render_record(case: Case, language: Language) -> str:
    environment = templates_of("facestream.cases", language)
    environment.filters |= {"moment": _moment, "embedded": _embedded, "said": words_in(language).say}
    environment.tests["frame"] = lambda found: isinstance(found, WholeFrame)
    return environment.get_template("record.html").render(
        case=case,
        record=case.record,
        evidence=case.evidence,
        method=case.method,
        settings=case.session.settings,
        looks=looks_by_account(case.audit),
        cause_of=cause_of,
        describe_account=describe_account,
        describe_line=describe_line,
    )


def _moment(when: datetime) -> str:
    """With its offset from UTC, since an hour comes twice where the clocks go back."""
    written = when.isoformat(" ", "seconds")
    return f"{written[:19]} {written[19:]}"


def _embedded(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
