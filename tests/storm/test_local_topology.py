"""The harness behaves as Storm does, and users' bolts keep acking and replay whole."""

import logging
import threading
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import psutil
import pytest
import streamparse
from filming import frames
from running import walking
from streamparse import Grouping

from facestream import FacestreamError, Recognizer
from facestream.storm import (
    Bolt,
    DetectBolt,
    EmbedBolt,
    Event,
    EventsBolt,
    Faces,
    Frame,
    Frames,
    FrameSpout,
    Glimpse,
    HashBolt,
    Label,
    Paths,
    Record,
    SearchBolt,
    Spout,
    Stage,
    WriterBolt,
    counting_topology,
    topology_of,
)
from facestream.storm.testing import LocalTopology

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
STOCK_BOLTS = ["detect", "embed", "hash", "search", "writer"]


@pytest.fixture(autouse=True)
def _models(models, monkeypatch):
    monkeypatch.setenv("FACESTREAM_MODELS", str(models))


@pytest.fixture(scope="module")
def walks(faces):
    """s5 passes three times and s6 once, each over two slices."""
    passes = [("s5", 0), ("s5", 1), ("s6", 2), ("s5", 3)]
    messages = [m for who, n in passes for m in walking(f"gate-{n % 2}", faces[who][n], NOON + timedelta(hours=n))]
    return [(key.decode(), dict(headers)["time"].decode(), jpeg) for key, jpeg, headers in messages]


@pytest.fixture(scope="module")
def frame(faces):
    """s5 on the left and s6 on the right, in RGB."""
    (image,) = frames([(faces["s5"][0], 0, -1, 1), (faces["s6"][0], 2, -1, 1)], 0.05)
    return image[..., ::-1]


def counted(local, walks):
    for message in walks:
        local.send(*message)
    local.drain()
    return [(row.visits, row.sightings) for row in local.site.report().people]


def test_the_stock_topology_counts_in_this_process_and_leaves_nothing(walks):
    def state():
        return logging.root.handlers[:], threading.active_count(), psutil.Process().children()

    before = state()
    with LocalTopology() as local:
        assert counted(local, walks) == [(3, 6), (1, 2)]
        assert state() == before
        assert {event["sighting"] for event in local.emitted("events")} == {row.id for row in local.site.export()}
        assert [len(local.emitted(*stream)) for stream in (["frames"], ["hash", "codes"], [SearchBolt])] == [8, 8, 16]
        assert local.emitted("embed")[0].faces[0].vector.shape == (128,)
        # Frames that come again count once.
        assert counted(local, walks) == [(3, 6), (1, 2)]
        data = local.site.settings.data
    assert (data.exists(), local.errors) == (False, [])
    with pytest.raises(FacestreamError, match="closed"):
        local.drain()


def test_it_never_reaches_the_store_or_servers_of_the_settings(walks, tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text('data = "real"\n[cluster.hbase]\nport = 1')
    monkeypatch.setenv("FACESTREAM_CONFIG", str(tmp_path / "site.toml"))
    seen = []

    class Noting(Stage[Event, None]):
        def handle(self, record):
            seen.append(self.settings.cluster)

    with LocalTopology(counting_topology(after={"events": Noting})) as local:
        assert counted(local, walks[:3]) == [(1, 1)]
    assert (seen, (tmp_path / "real").exists()) == ([None], False)


@pytest.mark.parametrize("bolt", STOCK_BOLTS)
@pytest.mark.parametrize("fault", ["fail", "lose"])
def test_a_failed_or_lost_tuple_is_replayed_and_counted_once(walks, bolt, fault):
    with LocalTopology() as local:
        began = local.now
        getattr(local, fault)(bolt, 3)
        assert counted(local, walks) == [(3, 6), (1, 2)]
        assert len(local.emitted("frames")) > 8
        assert fault == "fail" or local.now - began >= timedelta(seconds=30)


@pytest.mark.parametrize("component", ["frames", "search", "writer", "events"])
def test_a_restart_loses_and_doubles_nothing(walks, component):
    with LocalTopology() as local:
        counted(local, walks[:45])
        for message in walks[45:]:
            local.send(*message)
        local.advance(0.1)
        local.restart(component)
        assert counted(local, []) == [(3, 6), (1, 2)]
        assert {event["sighting"] for event in local.emitted("events")} == {row.id for row in local.site.export()}


def test_a_slice_whose_bolt_raises_comes_again(walks):
    class Flaky(Stage[Paths, Paths]):
        calls = 0

        def handle(self, record):
            self.calls += 1
            if self.calls % 3 == 1:
                raise OSError("not now")
            return record

    with LocalTopology(counting_topology(after={"detect": Flaky})) as local:
        assert counted(local, walks) == [(3, 6), (1, 2)]
        assert {(name, str(error)) for name, error in local.errors} == {("Flaky", "not now")}


class Broken(Stage[Paths, Paths]):
    def handle(self, record):
        return 1 / 0


class NeverAcks(Bolt):
    outputs = (Paths.stream(),)
    auto_ack = False

    def process(self, tup):
        pass


@pytest.mark.parametrize(("bolt", "cause"), [(Broken, "Broken raises ZeroDivision"), (NeverAcks, "never acks")])
def test_a_topology_that_cannot_finish_says_why(walks, bolt, cause):
    with LocalTopology(counting_topology(after={"detect": bolt})) as local:
        with pytest.raises(FacestreamError, match=cause):
            counted(local, walks[:1])
        assert local.site.report().people == []


def test_missing_models_are_named(walks, tmp_path):
    with LocalTopology(models=tmp_path) as local, pytest.raises(FacestreamError, match="the models folder"):
        counted(local, walks[:1])


@pytest.mark.parametrize("error", [ValueError(), SystemExit(1)])
@pytest.mark.parametrize("base", [Bolt, streamparse.Bolt])
def test_a_bolt_after_the_events_cannot_hold_up_the_count(walks, base, error):
    class Failing(base):
        def process(self, tup):
            raise error

    with LocalTopology(counting_topology(after={"events": Failing})) as local:
        assert counted(local, walks) == [(3, 6), (1, 2)]
        assert (len(local.emitted("frames")), len(local.errors)) == (8, len(local.emitted("events")))


@pytest.mark.parametrize(
    ("emit", "cause"),
    [
        *(({"tup": [value]}, "only str, int") for value in (np.int64(1), np.float32(1), float("nan"), b"", [1], {})),
        ({"tup": [1, 2]}, "not 2 values"),
        ({"tup": [1], "stream": "other"}, "not among"),
        ({"tup": [1], "direct_task": 1}, "direct"),
    ],
)
@pytest.mark.parametrize("base", [Bolt, streamparse.Bolt])
def test_what_storm_would_drop_is_refused(base, emit, cause):
    class Careless(base):
        outputs = ("value",)

        def process(self, tup):
            self.emit(**emit)

    spout = Numbers.spec("numbers")
    with LocalTopology(topology_of(spout, Careless.spec("careless", [spout]))) as local:
        with pytest.raises(TypeError, match=cause):
            local.drain()
        assert local.emitted("careless") == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: None, "must return Paths, not NoneType"),
        (lambda record: replace(record, key="mine"), "must keep the key"),
        (lambda record: replace(record, slice=replace(record.slice, end=0)), "must keep the key"),
        (lambda record: replace(record, paths=[["text"]]), "'paths' holds a value"),
    ],
)
def test_a_stage_cannot_lose_a_slice_by_mistake(walks, change, cause):
    class Careless(Stage[Paths, Paths]):
        def handle(self, record):
            return change(record)

    with LocalTopology(counting_topology(after={"detect": Careless})) as local, pytest.raises(TypeError, match=cause):
        counted(local, walks[:1])


class WrongMethod(Stage[Paths, Paths]):
    def process(self, record):
        return record


class Filtering(Stage[Paths, Paths | None]):
    def handle(self, record):
        return None


@pytest.mark.parametrize("bolt", [WrongMethod, Filtering])
def test_a_bolt_on_the_way_to_the_writer_must_pass_each_slice_on(walks, bolt):
    with LocalTopology(counting_topology(after={"detect": bolt})) as local, pytest.raises(TypeError, match="be lost"):
        counted(local, walks[:1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"feature": np.full(128, np.nan, np.float32)}, "not finite"),
        ({"start": 0}, "within"),
        ({"quality": 0}, "above"),
    ],
)
def test_a_face_that_would_spoil_the_store_is_refused(walks, change, cause):
    class Spoiling(Stage[Faces, Faces]):
        def handle(self, record):
            return replace(record, faces=[replace(face, **change) for face in record.faces])

    with LocalTopology(counting_topology(after={"embed": Spoiling})) as local, pytest.raises(TypeError, match=cause):
        counted(local, walks[:1])


def test_a_mask_drawn_on_a_frames_own_pixels_is_an_error(walks):
    class Masking(Stage[Frames, Frames]):
        def handle(self, record):
            record.frames[0].image[:] = 0
            return record

    topology = counting_topology(after={"frames": Masking})
    with LocalTopology(topology) as local, pytest.raises(FacestreamError, match="read-only"):
        counted(local, walks[:1])


def test_a_spout_of_ones_own_may_choose_its_keys(walks):
    class OneFrame(Spout):
        outputs = (Frames,)

        def __init__(self):
            super().__init__()
            self.is_done = False

        def next_tuple(self):
            if not self.is_done:
                self.is_done = True
                label = Label("camera:own", "own", self.clock() - 1, self.clock(), None, None, still=False)
                self.emit(Frames("1", label, [Frame(label.start, walks[0][2], 0, 0)]), tup_id=1)

    with LocalTopology(counting_topology(replace={"frames": OneFrame})) as local:
        assert counted(local, []) == [(1, 1)]


def test_events_can_be_filtered_are_out_after_a_loss_and_each_kind_of_error_is_shown(walks, caplog):
    class Returns(Stage[Event, Event | None]):
        def handle(self, record):
            return record if record["camera"] == "gate-1" else None

    class Failing(Stage[Event, None]):
        errors = (KeyError, ValueError, ValueError, ValueError)

        def handle(self, record):
            error, *self.errors = self.errors
            raise error

    with LocalTopology(counting_topology(after={"events": [Returns, Failing]})) as local:
        local.lose("events", 9)
        counted(local, walks)
        assert (len(local.emitted("events")), len(local.emitted(Returns))) == (8, 4)
    assert (caplog.text.count("KeyError"), caplog.text.count("ValueError")) == (1, 1)


@dataclass(frozen=True)
class Swapped(Record):
    parity: int
    value: int


def test_another_records_values_do_not_pass_under_the_streams_names():
    class Swapping(Bolt):
        outputs = (Number,)

        def process(self, tup):
            self.emit(Swapped(0, 9))

    spout = Numbers.spec("numbers")
    with (
        LocalTopology(topology_of(spout, Swapping.spec("bolt", [spout]))) as local,
        pytest.raises(TypeError, match="Swap"),
    ):
        local.drain()


@dataclass(frozen=True)
class Number(Record):
    value: int
    parity: int


class Numbers(Spout):
    outputs = (Number.stream(),)

    def initialize(self, storm_conf, context):
        self.waiting = list(range(250))

    def next_tuple(self):
        if self.waiting:
            value = self.waiting.pop(0)
            self.emit(Number(value, value % 2), tup_id=str(value))

    def fail(self, tup_id):
        self.waiting.append(int(tup_id))


class Naming(Bolt):
    outputs = ("task", "value")

    def process(self, tup):
        self.emit([self.task_id, Number.of(tup).value])


def test_groupings():
    spout = Numbers.spec("numbers")
    groupings = {"shuffle": Grouping.SHUFFLE, "all": Grouping.ALL, "one": Grouping.GLOBAL}
    groupings["fields"] = Grouping.fields("parity")
    bolts = [Naming.spec(name, {spout: grouping}, par=5) for name, grouping in groupings.items()]
    with LocalTopology(topology_of(spout, *bolts)) as local:
        local.drain()
    spread = {name: (len(local.emitted(name)), len({own.task for own in local.emitted(name)})) for name in groupings}
    assert (spread["shuffle"], spread["all"], spread["one"]) == ((250, 5), (1250, 5), (250, 1))
    assert len({(own.task, own.value % 2) for own in local.emitted("fields")}) == 2


def test_a_spout_stops_at_its_cap_and_hears_of_timeouts():
    spout = Numbers.spec("numbers")
    config = {"topology.max.spout.pending": 4, "topology.message.timeout.secs": 5}
    with LocalTopology(topology_of(spout, Naming.spec("naming", [spout]), config=config)) as local:
        local.lose("naming", 4)
        local.advance(4.9)
        assert (len(local.emitted("numbers")), local.emitted("naming")) == (4, [])
        local.drain()
        assert [own.value for own in local.emitted("naming")] == [*range(4, 250), *range(4)]


def test_settling_twice_is_harmless_in_our_bolt_and_refused_in_a_plain_one():
    def run(base):
        class Twice(base):
            def process(self, tup):
                self.ack(tup)

        spout = Numbers.spec("numbers")
        with LocalTopology(topology_of(spout, Twice.spec("twice", [spout]))) as local:
            local.drain()
            return len(local.emitted("numbers"))

    assert run(Bolt) == 250
    with pytest.raises(TypeError, match="twice"):
        run(streamparse.Bolt)


def test_ticks_and_expiry_go_by_the_tests_clock(walks):
    class Ticking(Bolt):
        outputs = ("time",)
        tick_seconds = 20

        def process(self, tup):
            pass

        def process_tick(self, tup):
            self.emit([self.clock() // 1_000_000 - int(NOON.timestamp())])

    with LocalTopology(counting_topology(after={"events": Ticking}), start=NOON) as local:
        assert counted(local, walks[:3]) == [(1, 1)]
        local.advance(timedelta(minutes=1))
        local.skip(timedelta(days=14))
        assert [own.time for own in local.emitted(Ticking)][:3] == [20, 40, 60]
        assert (len(local.emitted(Ticking)), len(local.site.report().people)) == (4, 1)
        local.skip(timedelta(days=1))
        assert local.site.report().people == []
        with pytest.raises(FacestreamError, match="only forward"):
            local.advance(-1)


def test_a_bolt_can_change_the_site_while_the_writer_runs(frame):
    class MarkStaff(Stage[Event, None]):
        def handle(self, record):
            if record.type == "sighting":
                self.site.mark(record.person, "staff")

    with LocalTopology(counting_topology(after={"events": MarkStaff})) as local:
        local.send("staff-door", NOON, frame)
        local.drain()
        assert [event["mark"] for event in local.emitted("events") if event.type == "corrected"] == ["staff"] * 2


def test_fields_come_out_in_events_and_go_with_their_person(frame):
    class NameHall(Stage[Frames, Frames]):
        def handle(self, record):
            return record.with_fields(hall="东", side=None)

    class NameSide(Stage[Faces, Faces]):
        def handle(self, record):
            faces = [face.with_fields(side="left") if face.box.x < 200 else face for face in record.faces]
            return replace(record, faces=faces)

    with LocalTopology(counting_topology(after={"frames": NameHall, "embed": NameSide})) as local:
        local.send("gate", NOON, frame)
        local.drain()
        events = {event["fields"]["side"]: event for event in local.emitted("events")}
        assert {side: event["fields"]["hall"] for side, event in events.items()} == {"left": "东", None: "东"}
        local.site.erase(events["left"].person)
        assert list(local.site._opened.session.store.documents("attached fields").values()) == [events[None]["fields"]]


def test_several_bolts_in_a_row_may_leave_a_slice_with_nothing(walks, frame):
    class DropLeft(Stage[Faces, Faces]):
        def handle(self, record):
            return replace(record, faces=[face for face in record.faces if face.box.x > 200])

    class Listening(Stage[Faces, None]):
        def handle(self, record):
            assert all(face.box.x > 200 and face.vector is not None for face in record.faces)

    class DropFrames(Stage[Frames, Frames]):
        def handle(self, record):
            return replace(record, frames=[]) if record.slice.camera == "gate-0" else record

    topology = counting_topology(after={"frames": DropFrames, "embed": [DropLeft, Listening]})
    with LocalTopology(topology) as local:
        assert counted(local, [*walks, ("gate", NOON, frame)]) == [(1, 1)]
        assert (len(local.emitted("frames")), local.errors) == (9, [])


def test_a_detector_of_ones_own_and_an_embedder_without_vectors(walks):
    recognizer = Recognizer(workers=1)

    class OwnDetector(Stage[Frames, Paths]):
        def handle(self, record):
            frame = record.frames[-1]
            found = recognizer.faces(frame.image)
            paths = [[Glimpse.cut_from(frame.image, frame.time, face.box, face.landmarks, 0.9)] for face in found]
            return Paths(record.key, record.slice, paths)

    class Vectorless(EmbedBolt):
        def handle(self, record):
            faces = [replace(face, vector=None) for face in super().handle(record).faces]
            return Faces(record.key, record.slice, faces)

    with LocalTopology(counting_topology(replace={"detect": OwnDetector, "embed": Vectorless})) as local:
        assert counted(local, walks) == [(3, 6), (1, 2)]


def test_stock_components_count_under_other_names_in_a_plain_streamparse_class(walks):
    class Own(streamparse.Topology):
        source = FrameSpout.spec(par=2)
        finder = DetectBolt.spec(inputs=[source])
        reader = EmbedBolt.spec(inputs=[finder])
        coder = HashBolt.spec(inputs=[reader])
        shards = SearchBolt.spec(inputs={coder["codes"]: Grouping.ALL}, par=3)
        keeper = WriterBolt.spec(inputs=[coder, shards])
        news = EventsBolt.spec(inputs=[keeper])

    with LocalTopology(Own) as local:
        assert counted(local, walks) == [(3, 6), (1, 2)]
        assert len(local.emitted("news")) >= 8


def test_what_is_no_frame_is_a_dead_letter_and_stalls_nothing(walks, caplog):
    camera, time, jpeg = walks[0]
    no_scan = jpeg[: jpeg.index(b"\xff\xda") + 14].replace(b"\xff\xdb", b"\xff\xfe")
    with LocalTopology() as local:
        assert counted(local, [("other", time, b"hello"), ("other", time, no_scan), (camera, time, jpeg)]) == [(1, 1)]
        assert local.dead_letters == ["its value is not a JPEG", "its JPEG is damaged"]
    assert "not a JPEG" in caplog.text


def test_two_at_once_keep_apart(walks):
    with LocalTopology() as one, LocalTopology() as other:
        assert (counted(one, walks[:45]), counted(other, walks)) == ([(1, 2)], [(3, 6), (1, 2)])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda local: local.emitted("detector"), "it has frames, detect"),
        (lambda local: local.emitted("hash", "code"), "it has default, codes"),
        (lambda local: local.fail("frames"), "name a bolt"),
        (lambda local: local.send("", NOON, b""), "name is empty"),
        (lambda local: local.send("gate", 5, b""), "a time is a datetime"),
        (lambda local: local.send("gate", NOON, "frame.jpg"), "a JPEG's bytes or an RGB array, not str"),
        (lambda local: LocalTopology(counting_topology), "give a topology"),
        (lambda local: LocalTopology(data="counts"), "scratch store"),
    ],
)
def test_a_mistake_in_a_test_is_named(mistake, cause):
    with LocalTopology() as local, pytest.raises(FacestreamError, match=cause):
        mistake(local)
