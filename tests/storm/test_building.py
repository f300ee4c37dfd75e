"""Mistakes in a topology, or in its file, are named before anything runs."""

import sys
from uuid import uuid4

import pytest
from streamparse import Grouping

from facestream import FacestreamError
from facestream.settings import load_settings
from facestream.storm import (
    Bolt,
    DetectBolt,
    EmbedBolt,
    Event,
    Faces,
    FrameSpout,
    HashBolt,
    Hashed,
    Paths,
    SearchBolt,
    Spout,
    Stage,
    WriterBolt,
    counting_topology,
    topology_of,
)
from facestream.storm.jar import contents_of_jar
from facestream.storm.topology_file import load_topology

SETTINGS = {"cluster": {"storm": {"shards": 5}}}
WITH_A_BOLT = """
from facestream.storm import *
class Mine(Stage[Paths, Paths]):
    pass
topology = counting_topology(after={"detect": Mine})
"""


class OnPaths(Stage[Paths, Paths]):
    pass


class TooEarly(Stage[Paths, Faces]):
    pass


class OnHashed(Stage[Hashed, Hashed]):
    pass


class Rules(Spout):
    outputs = ("rule",)


class Untyped(Stage):
    pass


class Passing(Stage[Event, Event]):
    pass


class Listening(Bolt):
    pass


def own(shards=Grouping.ALL, writers=1, with_search=True, between=None):
    frames = FrameSpout.spec("frames")
    detect = DetectBolt.spec("detect", [frames])
    embed = EmbedBolt.spec("embed", [detect])
    hashed = HashBolt.spec("hash", [embed])
    search = SearchBolt.spec("search", {hashed["codes"]: shards})
    last = between.spec("between", [hashed]) if between else hashed
    writer = WriterBolt.spec("writer", [last, search] if with_search else [last], writers)
    return frames, detect, embed, hashed, search, writer, *[last] * bool(between)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: counting_topology(after={"embed": OnPaths}), "OnPaths takes Paths, but embed gives"),
        (lambda: counting_topology(after={"detect": TooEarly}), "embed takes Paths, but TooEarly gives"),
        (lambda: counting_topology(after={"detect": Untyped}), "must say what it takes"),
        (lambda: counting_topology(after={"hash": OnPaths}), "after takes the stages"),
        (lambda: counting_topology(after={"detect": [OnPaths, OnPaths]}), "twice"),
        (lambda: counting_topology(after={"detect": lambda record: record}), "subclass of Stage"),
        (lambda: counting_topology(replace={"writer": OnPaths}), "replace takes the stages"),
        (lambda: counting_topology(replace={"detect": Listening}), "no component or stream"),
        (lambda: topology_of(*own(shards=Grouping.SHUFFLE)), "needs Grouping.ALL"),
        (lambda: topology_of(*own(writers=2)), "only one task of WriterBolt"),
        (lambda: topology_of(*own(with_search=False)), "a HashBolt and a SearchBolt"),
        (lambda: topology_of(*own()[1:]), "'frames', which is no component"),
        (lambda: topology_of(*own(between=OnHashed)), "straight from a HashBolt"),
        (lambda: topology_of(FrameSpout.spec()), "a name of its own"),
        (lambda: topology_of(own()), "must be a spec"),
        (lambda: counting_topology({"detect": OnPaths}), "name the argument"),
        (lambda: counting_topology(settings={"workers": 1}), "give them there"),
    ],
)
def test_a_topology_that_could_not_work_is_refused(build, cause):
    with pytest.raises(FacestreamError, match=cause):
        build()


def test_only_users_bolts_beyond_the_writer_are_guarded():
    def branches(specs):
        return {
            "commits": Listening.spec(inputs=[specs["writer"]]),
            "rules": (rules := Rules.spec("rules")),
            "ruled": Listening.spec(inputs=[specs["events"], rules]),
            "only_rules": Listening.spec(inputs=[rules]),
            "both": Listening.spec(inputs=[specs["events"], specs["embed"]]),
        }

    topology = counting_topology(branches, after={"detect": OnPaths, "events": [Passing, Listening]})
    guarded = {spec.name for spec in topology.specs if "--apart" in spec.component_object.shell.script}
    assert guarded == {"commits", "ruled", "Passing", "Listening"}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])

    def load(text, name=None):
        file = tmp_path / (name or f"my-{uuid4().hex}.py")
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_topology(file, load_settings(**SETTINGS))

    return load


def test_a_file_is_built_for_the_given_settings_and_travels_with_its_helpers(load, tmp_path):
    (tmp_path / "my_zones.py").write_text("ZONES = {}")
    (tmp_path / "passwords.py").write_text("NOT_IMPORTED = 1")
    # As Notepad saves it.
    topology = load(f"import my_zones  # 入口\n{WITH_A_BOLT}".replace("\n", "\r\n").encode("utf-8-sig"), "my_hall.py")
    assert topology.thrift_bolts["search"].common.parallelism_hint == 5
    files = [name for name in contents_of_jar(topology, load_settings(**SETTINGS)) if name.endswith(".py")]
    assert sorted(files) == ["resources/my_hall.py", "resources/my_zones.py"]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("x = 1", None, "holds no topology"),
        (WITH_A_BOLT + "other = counting_topology()", None, r"several topologies \(topology, other\)"),
        ("x = 1\nimport nothing_such", None, "line 2: ModuleNotFoundError"),
        ("x = (", None, "SyntaxError.*line 1"),
        (WITH_A_BOLT.replace("detect", "embed"), None, "line 5: Mine takes Paths"),
        (WITH_A_BOLT, "redis.py", "rename .*redis.py"),
        (WITH_A_BOLT, "hall.v2.py", "rename"),
        (WITH_A_BOLT, "hall.txt", "not a Python file"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(load, text, name, cause):
    with pytest.raises(FacestreamError, match=cause):
        load(text, name)


def test_a_bolt_that_no_worker_could_import_is_refused():
    class Inner(Stage[Paths, Paths]):
        pass

    with pytest.raises(FacestreamError, match="Inner; define it at the top level"):
        contents_of_jar(counting_topology(after={"detect": Inner}), load_settings(**SETTINGS))
