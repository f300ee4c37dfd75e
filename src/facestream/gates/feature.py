"""What gates register."""

from collections.abc import Iterator

from facestream.gates.keeper import Keeper
from facestream.gates.reading import list_gates
from facestream.session.feature import Feature, Finding, Level
from facestream.session.session import Session


def _check_gates(session: Session) -> Iterator[Finding]:
    for gate in list_gates(session):
        if gate.last_record is None:
            continue
        if not gate.cameras:
            yield Finding("gates", Level.ADVICE, f"No camera names the gate {gate.name}, so its records are not tied.")
        elif gate.found_offset_seconds is None:
            advice = "If its footage is counted, give the offset with 'facestream gates set'."
            yield Finding("gates", Level.ADVICE, f"The clock of the gate {gate.name} is not established. {advice}")


GATES = Feature(
    "gates",
    part=Keeper,
    checks=[_check_gates],
    routes=["facestream.web.api.gates:router"],
    commands=["facestream.cli.gates:gates"],
)
