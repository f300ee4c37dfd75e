"""A site's count beside another whose frames pile up, and whose frames stray into its topic."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import kafka
import pytest
import servers
from running import ClusterSite, walking
from serving import eventually

from facestream import FacestreamError, Producer
from facestream.provisioning import add_site, remove_site
from facestream.settings import load_settings
from facestream.sources.kafka.topics import Topics
from facestream.storm.cluster_host import ClusterHost
from facestream.storm.testing import LocalTopology
from facestream.storm.testing.local_host import LocalHost, World

pytestmark = pytest.mark.cluster
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
FLOOD = 5000


@pytest.fixture(scope="module")
def sites(tmp_path_factory, models):
    flooded, quiet = (ClusterSite(name, tmp_path_factory.mktemp(name), models) for name in ("flood", "flood_frames"))
    # By the other's settings. To Kafka, a dot and an underscore are the same in a topic's name.
    assert add_site(load_settings(flooded.config), quiet.name, {"cameras": 2}).is_new
    return flooded, quiet


@pytest.fixture
def on_real_servers(monkeypatch):
    """LocalTopology's spout and bolts then reach the sandbox's servers, as they do on Storm."""
    monkeypatch.setattr(World, "open_site", lambda world: ClusterHost(world.settings).open_site())
    monkeypatch.setattr(LocalHost, "frame_log", lambda host, *given: ClusterHost(host.settings).frame_log(*given))
    monkeypatch.setattr(LocalHost, "dead_letters", lambda host: ClusterHost(host.settings).dead_letters())


def test_a_site_counts_all_its_frames_and_none_of_a_flooded_neighbours(sites, models, faces, on_real_servers):
    flooded, quiet = sites
    (_, jpeg, _), *_ = walking("gate", faces["s6"][0], NOON, seconds=0.2)
    with Producer(config=flooded.config) as producer:
        for number in range(FLOOD):
            producer.send("gate", NOON + timedelta(seconds=number), jpeg)
    with closing(
        kafka.KafkaConsumer(flooded.topic("frames"), bootstrap_servers=servers.KAFKA, auto_offset_reset="earliest")
    ) as consumer:
        stray = next(consumer)
    quiet.send([(stray.key, stray.value, stray.headers)])
    for number in range(3):
        quiet.send(walking("gate", faces["s5"][number], NOON + timedelta(hours=1 + number), seconds=1))

    topics = Topics(load_settings(quiet.config).cluster.kafka, quiet.name)
    with LocalTopology(config=quiet.config, models=models, cluster={}) as topology:
        eventually(lambda: topology.advance(2) or topics.backlog() == 0)
        assert topology.errors == []
        assert [person.visits for person in topology.site.report().people] == [3]
    assert flooded.backlog() == FLOOD
    (letter,) = quiet.read("dead")
    assert (letter.value, letter.key) == (b"", None)
    assert b"names another site" in dict(letter.headers)["reason"]


def test_a_site_that_is_counted_into_is_listed_but_not_removed(sites):
    flooded, quiet = sites
    with quiet.open() as site, site._opened.client.counting():
        with pytest.raises(FacestreamError, match="stop the run"):
            remove_site(load_settings(flooded.config), quiet.name, pytest.fail)
        flooded("site", "add", quiet.name, "--exist-ok", "--jobs", "1")
        # It has no tables, so it is no site yet.
        assert "there is no site flood " in flooded("site", "quota", flooded.name, "--jobs", "1", status=1).stderr
        assert (site.usage().quotas.cameras, site.usage().quotas.jobs) == (2, 1)


def test_topics_with_no_tables_are_removed_too(sites):
    flooded, quiet = sites
    plans = []
    remove_site(load_settings(quiet.config), flooded.name, plans.append)
    assert plans[0].parts == ["in Kafka: facestream.flood.frames"]
    with closing(kafka.KafkaAdminClient(bootstrap_servers=servers.KAFKA)) as admin:
        left = {topic for topic in admin.list_topics() if topic.startswith("facestream.flood")}
    assert left == {quiet.topic(kind) for kind in ("frames", "dead", "events")}
