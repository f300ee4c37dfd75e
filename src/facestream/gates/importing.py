"""Storing a log, and tying its records. The caller does the comparing, and the writer gets only short requests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from statistics import median
from typing import Any, Literal, TypeAlias

from facestream.chunks import in_chunks
from facestream.errors import UsageError
from facestream.gates.faces import cameras_at, gate_settings, remembered_gate_cameras
from facestream.gates.judging import Judge, records_between
from facestream.gates.keeper import NEIGHBOURS
from facestream.gates.log_sheet import Log, RefusedRow, read_log
from facestream.gates.passages import LogLine, gate_name, passage_of
from facestream.gates.records import GATES, RECORDS, TieOutcome, gate_in, gate_key, name_order, time_in
from facestream.gates.requests import Added, AddRecords, AddUnreadRows, DropReminders, SetGate
from facestream.session.audit import audited
from facestream.session.layout import remember_layout
from facestream.session.session import Session
from facestream.session.zone import remembered_zone
from facestream.sources.dates import DateOrder
from facestream.times import END_OF_TIME, HOUR, SECOND, Time
from facestream.words import phrase
from facestream.writer.requests import Request

MOST_GATES = 1000
LARGEST_GIVEN_SECONDS = 2 * 86_400
_SENT_AT_ONCE = 1000
_PERIOD = 2 * HOUR
"""Every gate is judged for one such period before any is for the next, so that its faces are read once."""

Ask: TypeAlias = Callable[[Request], Any]
"""Has the writer serve a request, as `WriterClient.request` does."""


@dataclass(frozen=True)
class GateTally:
    """How some of one gate's records stand."""

    gate: str
    cameras: list[str]
    outcomes: dict[TieOutcome, int]
    offset_seconds: float | None
    """How far its clock is ahead of the cameras', as the median of the estimates. None if it is not established."""
    offset_range: tuple[float, float] | None
    """The least and the greatest estimate. They differ where the clock drifts or jumps."""


@dataclass(frozen=True)
class ImportResult:
    added: int
    repeated: int
    """Lines that were stored already."""
    erased: int
    """Lines whose records have been erased, and stay so."""
    gates: list[GateTally]
    """Of the added and the repeated."""
    refused: list[RefusedRow] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def log_of(session: Session, lines: Iterable[LogLine]) -> Log:
    log = Log()
    zone = _zone(session)
    now = session.clock()
    for number, line in enumerate(lines, 1):
        try:
            log.passages.append(passage_of(line, zone, now))
        except UsageError as error:
            log.refused.append(RefusedRow.at(phrase("gates.record", row=str(number)), error))
            log.note_refused(line, zone, now)
    return log


def log_in(session: Session, content: bytes, name: str, encoding: str, dates: DateOrder | None) -> Log:
    """Read a sheet as `read_log` does, by the site's zone and clock."""
    return read_log(content, name, _zone(session), encoding, dates, session.clock())


def import_log(session: Session, ask: Ask, log: Log, *, wait: bool = True) -> ImportResult:
    """Store the log's new lines, and tie them. Without `wait`, the writer ties them within two minutes."""
    passages = sorted(log.passages, key=lambda passage: passage.time)
    _require_few_gates(session, {passage.gate for passage in passages})
    _remember_first_gates(session)
    unread = log.rows_by_refused_slot()
    answers = []
    with audited(session, "import gate log") as event:
        # These go first, so that no record is ever judged without them.
        for slots in in_chunks(sorted(unread), _SENT_AT_ONCE):
            ask(AddUnreadRows(rows={slot: unread[slot] for slot in slots}))
        for some in in_chunks(passages, _SENT_AT_ONCE):
            answers.append(Added.model_validate(ask(AddRecords(passages=some, ties_soon=not wait))))
        keys = [key for answer in answers for key in answer.keys if key]
        added = sum(answer.new for answer in answers)
        event.details.append(phrase("detail.gateLog", lines=len(passages), added=added, refused=len(log.refused)))

    offsets = {}
    if wait and (keys or unread):
        offsets = _tie(session, ask, [*keys, *unread], NEIGHBOURS)
        ask(DropReminders(reminders=[reminder for answer in answers for reminder in answer.reminders]))
    return ImportResult(
        added=added,
        repeated=len(keys) - added,
        erased=len(passages) - len(keys),
        gates=_tallies(session, set(keys), offsets),
        refused=log.refused,
        ignored_columns=log.ignored_columns,
    )


def match_again(session: Session, ask: Ask, gate: str | None = None) -> list[GateTally]:
    """Compare all of a gate's records, or of every gate's, with the faces again."""
    names = [known.name for known in GATES.scan(session.store).values()] if gate is None else [gate]
    keys = [key for name in names for key, _ in records_between(session.store, name, 0, END_OF_TIME)]
    with audited(session, "match gate records", details=[gate or ""]):
        return _tallies(session, keys, _tie(session, ask, keys, 0, is_asked=True))


def set_gate(
    session: Session, ask: Ask, gate: str, offset: float | Literal["auto"] | None, risk: float | None
) -> list[GateTally]:
    """Change what is not None, and match the gate's records again."""
    gate = gate_name(gate)
    if offset is None and risk is None:
        raise UsageError("give an offset or a risk")
    if offset not in (None, "auto") and not (isinstance(offset, int | float) and abs(offset) <= LARGEST_GIVEN_SECONDS):
        raise UsageError(f"an offset is 'auto', or up to {LARGEST_GIVEN_SECONDS:,} seconds either way", "bad_offset")
    if risk is not None and not 0 <= risk <= 1:
        raise UsageError("a risk is a share from 0 to 1, such as 0.001", "bad_risk")
    _remember_first_gates(session)
    if not cameras_at(gate_settings(session), gate) and not GATES.get(session.store, gate_key(gate)):
        raise UsageError(f"no camera and no log names a gate {gate!r}; 'facestream gates list' shows them", "no_gate")
    changes = []
    if offset is not None:
        changes.append(phrase("detail.autoOffset") if offset == "auto" else phrase("detail.offset", seconds=offset))
    if risk is not None:
        changes.append(phrase("detail.risk", risk=str(risk)))
    with audited(session, "set gate", details=[gate, *changes]):
        given = round(offset * SECOND) if isinstance(offset, int | float) else offset
        ask(SetGate(gate=gate, offset=given, risk=risk))
    return match_again(session, ask, gate)


def _zone(session: Session) -> tzinfo | None:
    """Never the machine's, which is only a guess: the same log would later be read as other times, and stored twice."""
    return session.settings.timezone if session.settings.given("timezone") else remembered_zone(session.store)


def _remember_first_gates(session: Session) -> None:
    """A server's settings may give a site its gates, but not change them: they can be older than the store's."""
    if any(camera.gate for camera in session.settings.cameras) and not remembered_gate_cameras(session):
        remember_layout(session)


def _require_few_gates(session: Session, names: Collection[str]) -> None:
    """The writer holds every gate in memory, so a column of something else must not pass for theirs."""
    keys = set(map(gate_key, names))
    if len(keys) > MOST_GATES or len(keys.union(GATES.keys(session.store))) > MOST_GATES:
        raise UsageError(f"a site has at most {MOST_GATES:,} gates; is the right column headed 'gate'?", "many_gates")


def _tie(session: Session, ask: Ask, keys: Iterable[str], around: Time, *, is_asked: bool = False) -> dict[str, Time]:
    """Judge these records and those so far around them. Returns the offset at each, where it is established."""
    gates = GATES.scan(session.store)
    periods = defaultdict(list)
    for key in keys:
        if gate_in(key) in gates:
            periods[time_in(key) // _PERIOD, gate_in(key)].append(time_in(key))
    judge = Judge(session.store, gate_settings(session), is_asked=is_asked)
    offsets: dict[str, Time] = {}
    for (_, gate), times in sorted(periods.items()):
        for judgement in judge.judge(gates[gate], min(times) - around, max(times) + around + 1):
            offsets |= judgement.offsets
            if judgement.changes.verdicts or judgement.offsets:
                ask(judgement.changes)
    return offsets


def _tallies(session: Session, keys: Collection[str], offsets: Mapping[str, Time]) -> list[GateTally]:
    outcomes: dict[str, Counter[TieOutcome]] = defaultdict(Counter)
    seconds = defaultdict(list)
    for some in in_chunks(sorted(keys), _SENT_AT_ONCE):
        for key, record in RECORDS.get_many(session.store, some).items():
            outcomes[gate_in(key)][record.outcome] += 1
            if key in offsets:
                seconds[gate_in(key)].append(offsets[key] / SECOND)
    settings = gate_settings(session)
    tallies = [
        GateTally(
            gate=gate.name,
            cameras=sorted(cameras_at(settings, gate.name)),
            outcomes=dict(outcomes[key]),
            offset_seconds=median(seconds[key]) if seconds[key] else None,
            offset_range=(min(seconds[key]), max(seconds[key])) if seconds[key] else None,
        )
        for key, gate in GATES.get_many(session.store, outcomes).items()
    ]
    return sorted(tallies, key=lambda tally: name_order(tally.gate))
