"""What a collection must declare, and what the store does for it."""

import pytest
from pydantic import BaseModel

from facestream import FacestreamError
from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, NEVER, OF_THE_SITE, OnMerge, Owner, at, with_its
from facestream.documents.draft import BY_EXPIRY
from facestream.times import DAY


class Remark(BaseModel):
    text: str
    until: int = 0


PERSONAL = {"owners": {Owner.PERSON: KEY}, "expiry": with_its(Owner.PERSON), "on_merge": OnMerge.KEEP}
REMARKS = Collection("remark", Remark, owners=OF_THE_SITE, expiry=NEVER)
DATED = Collection("dated remark", Remark, owners=OF_THE_SITE, expiry=at("until"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"owners": {}}, "declares no owner"),
        ({"on_merge": None}, "what a merge does"),
        ({"expiry": NEVER}, "must expire"),
        ({"in_journal": True}, "stay out of the journal"),
        ({"expiry": with_its(Owner.LISTING)}, "an owner that it does not have"),
        ({"owners": {Owner.PERSON: "whose"}}, "a field that its model lacks: whose"),
    ],
)
def test_a_collection_that_erasure_or_retention_would_miss_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        Collection("remark", Remark, **PERSONAL | change)


def test_only_the_writer_changes_what_a_person_owns(sqlite_bench):
    with pytest.raises(TypeError, match="only the writer"):
        Collection("remark", Remark, **PERSONAL).put(sqlite_bench.store, "p0", Remark(text="Tall"))


def test_a_document_that_cannot_be_read_is_named_and_not_quoted(sqlite_bench):
    sqlite_bench.store.put_document("remark", "one", {"until": "a private note"})
    with pytest.raises(FacestreamError, match="among 'remark' cannot be read") as failure:
        REMARKS.get(sqlite_bench.store, "one")
    assert "private" not in str(failure.value)


def test_compare_and_set(bench):
    swap = bench.store.swap_document
    assert (swap("remark", "one", None, "a"), swap("remark", "one", None, "b")) == (True, False)
    assert (swap("remark", "one", "b", "c"), swap("remark", "one", "a", "门")) == (False, True)
    assert bench.store.document("remark", "one") == "门"


def test_an_update_that_another_overtakes_is_made_again(open_bench):
    with open_bench() as one, open_bench() as other:
        REMARKS.put(one.store, "one", Remark(text="a"))

        def append(remark):
            if remark.text == "a":
                REMARKS.put(other.store, "one", Remark(text="ab"))
            return Remark(text=f"{remark.text}c")

        assert REMARKS.update(one.store, "one", append) == REMARKS.get(other.store, "one") == Remark(text="abc")


def test_a_stale_row_of_the_index_deletes_nothing(bench):
    DATED.put(bench.store, "one", Remark(text="Early", until=bench.now + DAY))
    stale = bench.store.documents(BY_EXPIRY, "date/")
    DATED.put(bench.store, "one", Remark(text="Later", until=bench.now + 9 * DAY))
    bench.store.put_documents({(BY_EXPIRY, row): address for row, address in stale.items()})
    for days, left in ((2, 1), (8, 0)):
        bench.wait(days)
        bench.sweep()
        assert (len(DATED.scan(bench.store)), len(bench.store.documents(BY_EXPIRY, "date/"))) == (left, left)
