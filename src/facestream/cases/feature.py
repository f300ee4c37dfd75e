"""What cases register."""

from collections.abc import Iterator

from facestream.people.holds import OWED_CROPS
from facestream.session.feature import Feature, Finding, Level
from facestream.session.session import Session
from facestream.texts import counted


def _check_holds(session: Session) -> Iterator[Finding]:
    if owed := sum(len(waiting.sightings) for waiting in OWED_CROPS.scan(session.store).values()):
        unread = f"{counted(owed, 'crop')} could not be read into holds, and will expire unless that is mended."
        yield Finding("retention", Level.PROBLEM, f"{unread} The writer tries again every 10 minutes.")


CASES = Feature(
    "cases",
    checks=[_check_holds],
    routes=["facestream.web.api.cases:router"],
    commands=[f"facestream.cli.cases:{name}" for name in ("mark", "note", "holds", "unhold", "case")],
)
