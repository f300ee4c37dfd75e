"""A small feature, to show what one takes: officers note the parcels that a person carried."""

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import OnMerge, Owner, at
from facestream.errors import RefusedError
from facestream.session.feature import Feature, Finding, Level
from facestream.times import DAY, Time
from facestream.writer.parts import Part
from facestream.writer.requests import Request


class Parcel(BaseModel):
    person: str
    contents: str
    until: Time


PARCELS = Collection(
    "parcel", Parcel, owners={Owner.PERSON: "person"}, expiry=at("until", Owner.PERSON), on_merge=OnMerge.KEEP
)


class NoteParcel(Request):
    action = "note parcel"
    person: str
    contents: str
    days: int = 30


class ParcelDesk(Part):
    def actions(self):
        return {NoteParcel: self._note}

    def _note(self, request):
        if not self.gallery.sightings_of(request.person):
            raise RefusedError("nobody carried that")
        key = str(self.batch.pending.number)
        until = self.tools.clock() + request.days * DAY
        PARCELS.put(self.batch, key, Parcel(person=request.person, contents=request.contents, until=until))
        self.batch.notify("parcel", key)


def _events(session, commits):
    for commit in commits:
        parcels = (PARCELS.get(session.store, key) for key in commit.notices.get("parcel", ()))
        yield [parcel and {"type": "parcel", "person": parcel.person} for parcel in parcels]


def _check(session):
    yield Finding("parcels", Level.FINE, f"Parcels noted: {len(PARCELS.scan(session.store))}.")


FEATURE = Feature(
    "parcels",
    part=ParcelDesk,
    events=_events,
    checks=[_check],
    routes=["parcels.routes:router"],
    commands=["parcels.commands:parcels"],
)
