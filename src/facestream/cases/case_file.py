"""The case file: a ZIP of the record, the pictures, the same facts as JSON, and a manifest of their hashes."""

import hashlib
import io
import os
import stat
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from facestream.cases.case import Case, gather_case
from facestream.cases.evidence import cause_of
from facestream.cases.printing import render_record
from facestream.cases.shots import Missing, WholeFrame
from facestream.cases.trail import audit_lines
from facestream.errors import FacestreamError, RefusedError, UsageError
from facestream.people.lookup import known_person
from facestream.reports.person_record import PersonTotals, as_json
from facestream.saving import save_privately
from facestream.session.audit import audited
from facestream.session.opening import OpenSite
from facestream.words import Language, phrase

MANIFEST = "SHA256SUMS"
_PRIVATE_FILE = (stat.S_IFREG | 0o600) << 16
"""As a ZIP gives a member's permissions."""


@dataclass(frozen=True)
class CaseFile:
    person: str
    totals: PersonTotals
    crops: int
    lost_crops: int
    frames: int
    missing_frames: dict[str, str]
    """The cause in English, by the id of the visit."""
    sha256: str
    """Of the ZIP. The audit log has it too."""
    content: bytes = field(repr=False)


def make_case_file(
    site: OpenSite,
    person: str,
    out: Path | None = None,
    *,
    frames: bool = True,
    sharp: bool = False,
    overwrite: bool = False,
    language: Language = Language.EN,
) -> CaseFile:
    """Make a person's case file in memory, and save it as `out` if that is given. The audit log notes it.

    Raises RefusedError if `out` exists, unless `overwrite`. Nothing is left on the disk after any error.
    """
    session = site.session
    person = known_person(session, person)
    if out:
        _check_target(out, overwrite)
    # Before this export's own line is written, which would read as unfinished.
    lines = audit_lines(session, person)
    with audited(session, "case file", person) as event:
        made = _pack(gather_case(site, person, lines, frames=frames, sharp=sharp), language)
        event.details.append(phrase("detail.sharpCaseFile" if sharp else "detail.caseFile", digest=made.sha256))
        if out:
            _save(made.content, out, overwrite)
    return made


def _pack(case: Case, language: Language) -> CaseFile:
    members = dict(_members(case, language))
    manifest = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in members.items())
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in (*members.items(), (MANIFEST, manifest.encode())):
            member = zipfile.ZipInfo(name, max(case.made.timetuple()[:6], (1980, 1, 1, 0, 0, 0)))
            member.external_attr = _PRIVATE_FILE
            archive.writestr(member, content, zipfile.ZIP_STORED if name.endswith(".jpg") else zipfile.ZIP_DEFLATED)

    evidence = case.evidence
    frames = {visit: evidence.frames[shown.id] for visit, shown in evidence.shown.items()}
    missing = {visit: cause_of(frame) for visit, frame in frames.items() if isinstance(frame, Missing)}
    return CaseFile(
        person=case.record.person,
        totals=case.record.totals,
        crops=len(evidence.crops),
        lost_crops=len(evidence.source_of) - len(evidence.crops),
        frames=len(frames) - len(missing),
        missing_frames=missing,
        sha256=hashlib.sha256(packed.getvalue()).hexdigest(),
        content=packed.getvalue(),
    )


def _members(case: Case, language: Language) -> Iterator[tuple[str, bytes]]:
    yield "record.html", render_record(case, language).encode(errors="replace")
    yield "case.json", as_json(case.as_dict()).encode()
    for visit in case.record.visits:
        for sighting in visit.sightings:
            if name := case.crop_name(sighting):
                yield name, case.evidence.crops[sighting.id]
            if isinstance(frame := case.evidence.frames.get(sighting.id), WholeFrame):
                yield case.frame_name(sighting), frame.jpeg


def _check_target(out: Path, overwrite: bool) -> None:
    """Before the work, which can take minutes."""
    if not out.parent.is_dir():
        raise UsageError(f"there is no folder {out.parent}")
    if out.exists() and not out.is_file():
        raise UsageError(f"{out} is not a file; give the name of one, such as case.zip")
    if os.path.lexists(out) and not overwrite:
        raise RefusedError(f"{out} is already there", "exists")


def _save(content: bytes, out: Path, overwrite: bool) -> None:
    """The errors leave the file's name out: they go to the audit log, and a file is often named after a person."""
    try:
        save_privately(content, out, kind="case", overwrite=overwrite)
    except FileExistsError:
        raise RefusedError("a file of that name has appeared meanwhile, and was left as it is", "exists") from None
    except OSError as error:
        raise FacestreamError(f"the case file cannot be saved there: {error.strerror}") from None
