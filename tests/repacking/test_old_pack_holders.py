"""Whoever still holds the old pack after the switch takes up the new one, or is refused."""

import threading
import time
from dataclasses import replace

import pytest
from correcting import hours
from door_records import attempt_by
from doorway import Doorway
from other_model import SFACE_MODEL
from synthetic import SPACE, face, seen

from facestream import FacestreamError
from facestream.errors import RepackedError
from facestream.matching.fits import SPACES
from facestream.records import Recording
from facestream.repacking.embedding import Embedding
from facestream.session.pinned_pack import PackMismatchError
from facestream.session.refitting import replace_fit
from facestream.times import SECOND
from facestream.watchlists.enrolment import _Enroller
from facestream.writer.requests import Withdraw


def old_face(*arguments):
    return replace(face(*arguments), model=SFACE_MODEL)


def test_a_running_count_is_held_for_the_switch_and_its_slices_in_flight_are_embedded_again(
    officers, other, monkeypatch
):
    monkeypatch.setattr("facestream.writer.intake.LONGEST_HOLD_SECONDS", 600)
    bench, counter = officers
    bench.passes(0, *hours(0))
    has_begun, is_due, has_come, is_done = (threading.Event() for _ in range(4))

    def count():
        with counter.opened.client.writer() as writer:
            has_begun.set()
            while not is_due.wait(0.05):
                writer.run_housekeeping()
            writer.add(seen(old_face(0, *hours(1))))
            writer.commit()
            has_come.set()
            while not writer.intake.is_held:
                time.sleep(0.05)
                writer.run_housekeeping()
            writer.add(seen(old_face(0, *hours(2))))
            models.append(writer.fit.model)
            writer.end_input()
        is_done.set()

    def catch_up_and_be_overtaken(embedding, catch_up=Embedding.catch_up):
        catch_up(embedding)
        is_due.set()
        assert has_come.wait(240)

    def overtaken(preview):
        monkeypatch.setattr(Embedding, "catch_up", catch_up_and_be_overtaken)
        return True

    models = []
    threading.Thread(target=count, daemon=True).start()
    assert has_begun.wait(240)
    assert bench.repack(other.manifest, confirm=overtaken).embedded == 2
    assert is_done.wait(240)
    assert (models, bench.visits()) == ([other.id], [3])


def test_a_reader_is_never_given_the_features_of_another_model_than_its_fit(open_bench, other):
    with open_bench() as bench, open_bench() as by_features, open_bench() as by_fit:
        bench.passes(0, *hours(0))
        bench.repack(other.manifest)
        for read in (lambda: list(by_features.store.all_sightings()), lambda: by_fit.opened.pinned.fit):
            with pytest.raises(RepackedError):
                read()
            assert read()
        assert by_features.opened.inference.recipe.pack.name == "other"
    with pytest.raises(PackMismatchError, match=r"not sface@.*name no pack"):
        open_bench(pack="sface")


def test_requests_that_carry_old_features_change_nothing(officers, other, monkeypatch):
    bench, colleague = officers
    bench.passes(0, *hours(0))
    old_fit = bench.opened.pinned.fit
    send = _Enroller.send
    monkeypatch.setattr(_Enroller, "send", lambda enroller: (colleague.repack(other.manifest), send(enroller)))
    with pytest.raises(FacestreamError, match="moved to another pack"):
        bench.enlist("police", "Zhao Lei", 0)
    assert bench.watchlists.entries("police") == []

    space = SPACE.with_bits(128)
    with pytest.raises(FacestreamError, match="moved to another pack"):
        replace_fit(
            bench.opened.session, bench.opened.client, old_fit.model_copy(update={"space": space.version}), space
        )
    assert SPACES.keys(bench.store) == [bench.opened.pinned.fit.space]
    withdrawal = Withdraw(recordings=[Recording("file", "/in/gate.mp4", "gate", 0, SECOND)], crop_features={1: "AAAA"})
    with pytest.raises(FacestreamError, match="moved to another pack"):
        bench.opened.client.request(withdrawal)
    attempt_by(bench, 0)
    assert (len(bench.doors.attempts()), bench.store.documents("door crop")) == (1, {})


def test_a_search_that_the_switch_overtakes_is_refused(sqlite_bench, other, monkeypatch):
    bench = sqlite_bench
    bench.passes(0, *hours(0))

    def overtaken(function, recipe, photo):
        bench.repack(other.manifest)
        return old_face(0, 0), 1

    monkeypatch.setattr(bench.opened.inference, "in_worker", overtaken)
    with pytest.raises(RepackedError):
        bench.search("photo.jpg")


def test_a_door_opens_only_for_faces_of_the_sites_model(sqlite_bench, other, recipe, monkeypatch):
    bench = sqlite_bench
    bench.enlist("staff", "Wei", 0, exempt=True)
    with Doorway(bench, recipe, monkeypatch) as door:
        door.passes(0)
        bench.repack(other.manifest)
        # Under the old model, this stranger has the very feature that Wei has under the new.
        monkeypatch.setattr(
            "doorway.face", lambda *given, **details: replace(other.face(*given, **details), model=SFACE_MODEL)
        )
        door.passes(0)
        assert (door.openings, bench.doors.attempts()[0].fault) == (1, "repacked")
        monkeypatch.setattr("doorway.face", other.face)
        door.passes(0)
        assert door.openings == 2
