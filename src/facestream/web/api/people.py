"""Reading people."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Response, UploadFile
from pydantic import BaseModel

from facestream.accounts.accounts import Role
from facestream.errors import NotFoundError
from facestream.reports.day_list import DayChoice, DayList, check_choice, make_day_list
from facestream.reports.headings import DAY_COLUMNS
from facestream.reports.people_lists import PeoplePage, Selection, Show, page_of_people, people_as_csv
from facestream.reports.person import PersonRecord, crop_of, describe_person
from facestream.reports.search import compare_people, search_photo, suggest_duplicates
from facestream.reports.spreadsheets import as_cells, as_spreadsheet
from facestream.session.audit import audit, audit_list
from facestream.session.session import Session
from facestream.session.windows import choose_window, days_of, read_day
from facestream.web.api.access import Officer, Reviewer, Served, Viewer, uploaded
from facestream.web.api.shapes import Comparison, Match, NearMiss, Person
from facestream.web.failures import MOST_UPLOADED
from facestream.web.guard import Caller
from facestream.web.service import Service
from facestream.words import Language, phrase

router = APIRouter(prefix="/api", tags=["people"])

OneRule = Annotated[str | None, Query(description="Only those who meet the rule of this name.")]
_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class NearMisses(BaseModel):
    matches: list[NearMiss]
    threshold: float


class Found(BaseModel):
    matches: list[Match]
    threshold: float
    box: tuple[int, int, int, int]
    faces: int


async def _selection(
    show: Show = Show.EVERYONE,
    day: Annotated[date | None, Query(ge=date(1901, 1, 1), description="With a visit on this day.")] = None,
    camera: Annotated[str | None, Query(description="With a visit, that day, past this camera.")] = None,
    rule: OneRule = None,
) -> Selection:
    return Selection(show, day, camera, rule)


Selected = Annotated[Selection, Depends(_selection)]
Day = Annotated[str, Path(description="A date, 'today' or 'yesterday'.")]


@router.get("/people")
def list_people(
    service: Served,
    caller: Viewer,
    selection: Selected,
    offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> PeoplePage:
    """People by their visits in the window."""
    with service.sites.reading(caller.actor) as site:
        page = page_of_people(site.session, service.roster, selection, offset, limit)
        audit(site.session, "list", *(row.person for row in page.people), details=selection.details())
        return page


@router.get("/people.csv", response_class=Response, responses=_CSV)
def export_people(service: Served, caller: Officer, selection: Selected, language: Language = Language.EN) -> Response:
    """The same list, whole."""
    with service.sites.reading(caller.actor) as site:
        content, people = people_as_csv(site.session, service.roster, selection, language)
        audit_list(site.session, "export", people, "CSV", *selection.details())
        name = f"{service.settings.site}-{selection.show}-{site.session.local(site.session.clock()):%Y%m%d-%H%M}.csv"
    return _download(content, name)


@router.get("/days/{day}/flagged")
def list_day(
    service: Served,
    caller: Viewer,
    day: Day,
    rule: OneRule = None,
    offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
    to_check_offset: Annotated[int, Query(ge=0, le=1_000_000, description="The offset of those to check.")] = 0,
) -> DayList:
    """The morning list: the flagged who crossed on a day, judged on the window up to it. Viewers get no documents."""
    with service.sites.reading(caller.actor) as site:
        listed = _day_list(service, site.session, caller, day, rule, offset, limit, to_check_offset)
        audit(site.session, "list", *listed.shown, details=[str(listed.day), phrase("list.flagged")])
        return listed


@router.get("/days/{day}/flagged.csv", response_class=Response, responses=_CSV)
def export_day(
    service: Served, caller: Officer, day: Day, rule: OneRule = None, language: Language = Language.EN
) -> Response:
    """The same list, whole."""
    with service.sites.reading(caller.actor) as site:
        listed = _day_list(service, site.session, caller, day, rule, 0, None)
        people = [row.person for row in listed.people]
        audit_list(site.session, "export", people, "CSV", str(listed.day), phrase("list.flagged"))
    content = as_spreadsheet(DAY_COLUMNS, (as_cells(row, DAY_COLUMNS, language) for row in listed.people), language)
    return _download(content, f"{service.settings.site}-flagged-{listed.day}.csv")


@router.get("/people/{person}")
def look_at_person(service: Served, caller: Viewer, person: str) -> Person:
    return _person(service, caller, person, "look")


@router.get("/people/{person}/record")
def print_person(service: Served, caller: Officer, person: str) -> Person:
    """The same, logged as printed."""
    return _person(service, caller, person, "print")


@router.get("/people/{person}/duplicates")
def list_duplicates(service: Served, caller: Officer, person: str) -> NearMisses:
    """People who may be the same individual. Most score under the threshold, or matching would have joined them."""
    with service.sites.searching(caller.actor) as site:
        found = suggest_duplicates(site.session, site.searcher, person)
        if found.matches:
            audit(
                site.session, "list", *(match.person for match in found.matches), details=[phrase("duplicates.title")]
            )
    return NearMisses(matches=list(map(NearMiss.offered, found.matches)), threshold=found.threshold)


@router.get("/people/{person}/comparison")
def compare(service: Served, caller: Officer, person: str, other: str) -> Comparison:
    """The other's record, their score against this person, and what merging the two would do."""
    with service.sites.searching(caller.actor) as site:
        found = compare_people(site.session, site.searcher, person, other)
        audit(site.session, "look", found.other.person)
        record = _shown(site.session, found.other)
    return Comparison(other=record, score=found.score, threshold=found.threshold, gain=found.gain)


@router.get("/crops/{sighting}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_crop(service: Served, caller: Viewer, sighting: str) -> Response:
    with service.sites.reading(caller.actor) as site:
        if (crop := crop_of(site.session, sighting)) is None:
            raise NotFoundError("that sighting has expired, or was erased", "no_sighting")
    return Response(crop, media_type="image/jpeg")


@router.post("/search", max_body_size=MOST_UPLOADED)
def search_by_photo(service: Served, caller: Reviewer, photo: UploadFile) -> Found:
    """The people who match the photo's most prominent face. Nothing of the photo is kept."""
    with service.sites.searching(caller.actor) as site:
        found = search_photo(site.session, site.searcher, site.inference, uploaded(photo))
    matches = list(map(Match.of, found.matches))
    return Found(matches=matches, threshold=found.threshold, box=found.box, faces=found.faces)


def _day_list(
    service: Service,
    session: Session,
    caller: Caller,
    day: str,
    rule: str | None,
    offset: int,
    limit: int | None,
    to_check_offset: int = 0,
) -> DayList:
    choice = DayChoice(read_day(session, day), rule=rule)
    check_choice(session, choice)
    is_officer = caller.account.role.covers(Role.OFFICER)
    return make_day_list(
        session,
        choice,
        service.roster.crossed_on(session, choice.day),
        offset,
        limit,
        to_check_offset=to_check_offset,
        with_documents=is_officer,
        weigh=service.roster.weigh,
        marks=service.roster.marks(session),
    )


def _download(content: bytes, name: str) -> Response:
    return Response(content, media_type="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _person(service: Service, caller: Caller, person: str, action: str) -> Person:
    with service.sites.reading(caller.actor) as site:
        record = describe_person(site.session, person, choose_window(site.session))
        audit(site.session, action, record.person)
        return _shown(site.session, record)


def _shown(session: Session, record: PersonRecord) -> Person:
    return Person.of(record, days_of(session, choose_window(session)), session.local(session.clock()))
