"""The spout's reading of Kafka, without Storm."""

import os
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import kafka
import numpy as np
import pytest
import servers
from running import ClusterSite, server
from serving import eventually

from facestream.errors import FacestreamError, ServiceError
from facestream.settings import load_settings
from facestream.sources.jpeg import to_jpeg
from facestream.sources.kafka.topics import Topics
from facestream.storm.cluster_host import ClusterHost
from facestream.storm.stock.intake import Intake
from facestream.times import to_time

pytestmark = pytest.mark.cluster
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
JPEG = to_jpeg(np.zeros((8, 8, 3), np.uint8))


def frames(first, count):
    return [
        (b"gate", JPEG, [("time", (NOON + timedelta(seconds=n / 5)).isoformat().encode())])
        for n in range(first, first + count)
    ]


def intake_of(site, warn):
    return Intake(ClusterHost(site.settings), site._opened.session, 0, 1, warn)


def with_one_partition(name, folder, models):
    site = ClusterSite(name, folder, models, f'servers = ["{servers.KAFKA}"]\npartitions = 1')
    Topics(load_settings(site.config).cluster.kafka, site.name).prepare()
    return site


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, models):
    return with_one_partition("intake", tmp_path_factory.mktemp("intake"), models)


@pytest.fixture
def admin():
    with closing(kafka.KafkaAdminClient(bootstrap_servers=servers.KAFKA)) as client:
        yield client


@pytest.fixture
def start_intake(cluster):
    with cluster.open() as site:
        started = []

        def start(warn=pytest.fail):
            started.append(intake_of(site, warn))
            return started[-1]

        yield start
        for intake in started:
            intake.close()


def backlog_becomes(cluster, intake, frames):
    eventually(lambda: intake.take() is None and cluster.backlog() == frames, 30)


def test_offsets_commit_only_up_to_the_lowest_unfinished_frame(cluster, start_intake):
    cluster.send(frames(0, 30))
    intake = start_intake()
    first, second, third = (eventually(intake.take)[0] for _ in range(3))
    intake.done(first)
    intake.done(third)
    backlog_becomes(cluster, intake, 20)

    assert eventually(start_intake().take)[1].arrivals[0].position.offset == 10
    intake.failed(second)
    again, cut = eventually(intake.take)
    assert [arrival.position.offset for arrival in cut.arrivals] == list(range(10, 20))
    intake.done(again)
    backlog_becomes(cluster, intake, 0)


def test_a_backlog_stays_in_kafka_and_frames_that_expire_there_are_reported(cluster, start_intake, admin):
    last = cluster.send(frames(1000, 2000))[-1].offset
    intake = start_intake()
    eventually(intake.take)
    assert len(intake._ready) + len(intake._log._polled) < 3

    partition = kafka.TopicPartition(cluster.topic("frames"), 0)
    admin.delete_records({partition: last - 9})
    Topics(load_settings(cluster.config).cluster.kafka, cluster.name).rewind()
    warnings = []
    _, cut = eventually(start_intake(warnings.append).take)
    assert (cut.arrivals[0].position.offset, warnings) == (last - 9, ["1990 frames of partition 0 expired unread"])
    assert b"expired unread" in dict(cluster.read("dead")[-1].headers)["reason"]
    assert "1,990 frames expired in Kafka" in cluster("report").stderr


def test_with_no_committed_offset_the_logs_past_is_not_reported_as_lost(tmp_path, models, admin):
    cluster = with_one_partition("contract", tmp_path, models)
    partition = kafka.TopicPartition(cluster.topic("frames"), 0)
    topics = Topics(load_settings(cluster.config).cluster.kafka, cluster.name)
    for replay in (False, True):
        last = cluster.send(frames(0, 30))[-1].offset
        admin.delete_records({partition: last - 9})
        admin.delete_groups([topics.group])
        if replay:
            topics.rewind()
        with cluster.open() as site, closing(intake_of(site, pytest.fail)) as intake:
            assert eventually(intake.take)[1].arrivals[0].position.offset == last - 9


def next_times(intake):
    """The times of the next slice's frames, which is then done."""
    with suppress(ServiceError):
        if taken := intake.take():
            intake.done(taken[0])
            return [arrival.message.time for arrival in taken[1].arrivals]
    return None


def test_frames_that_follow_a_truncation_are_read_by_a_running_spout_and_by_a_new_one(cluster, start_intake):
    log = max(Path(os.environ["SANDBOX_DIR"], "data/kafka", cluster.topic("frames") + "-0").glob("*.log"))
    warnings = []
    running = start_intake(warnings.append)
    cluster.send(frames(5000, 10))
    eventually(lambda: next_times(running) is None and cluster.backlog() == 0)
    warnings.clear()
    size = log.stat().st_size
    cluster.send(frames(5010, 10))
    eventually(lambda: next_times(running) is None and cluster.backlog() == 0)

    # As when a replica that lacks the last frames becomes the leader.
    server("kill", "kafka")
    os.truncate(log, size)
    server("start", "kafka")
    cluster.send(frames(6000, 20))
    for intake in (start_intake(warnings.append), running):
        times = eventually(partial(next_times, intake), 60)
        assert times[0] == to_time(NOON + timedelta(seconds=6000 / 5), UTC)
        eventually(lambda: next_times(intake) is None and cluster.backlog() == 0)  # noqa: B023 (called at once)
    assert warnings == ["partition 0 was truncated; going back 10 offsets"] * 2
    assert b"truncated" in dict(cluster.read("dead")[-1].headers)["reason"]


@pytest.mark.parametrize("kind", ["frames", "dead"])
def test_topics_with_frames_keep_them_for_a_day_from_arrival(cluster, admin, kind):
    resource = kafka.admin.ConfigResource("topic", cluster.topic(kind))
    configs = admin.describe_configs([resource])["topic"][cluster.topic(kind)]
    assert [configs[name]["value"] for name in ("retention.ms", "message.timestamp.type")] == [
        "86400000",
        "LogAppendTime",
    ]


def test_a_topic_made_beforehand_is_used_but_keeps_frames_no_longer_than_a_day(admin):
    admin.create_topics({"facestream.premade.frames": {"num_partitions": 3}}, wait_for_metadata=True)
    Topics(load_settings(servers.CONFIG).cluster.kafka, "premade").prepare()
    assert len(admin.describe_topics(["facestream.premade.frames"])[0]["partitions"]) == 3

    def retention():
        resource = kafka.admin.ConfigResource("topic", "facestream.premade.frames")
        return admin.describe_configs([resource])["topic"]["facestream.premade.frames"].get("retention.ms")

    assert eventually(retention, 10)["value"] == "86400000"


@pytest.mark.parametrize(("minute", "codec"), list(enumerate(["gzip", "snappy", "lz4", "zstd"], 60)))
def test_a_producer_may_compress(cluster, start_intake, minute, codec):
    ((key, value, headers),) = frames(minute * 300, 1)
    with closing(kafka.KafkaProducer(bootstrap_servers=servers.KAFKA, compression_type=codec)) as producer:
        offset = producer.send(cluster.topic("frames"), value, key, headers).get().offset
    intake = start_intake(warn=print)
    assert eventually(lambda: (taken := intake.take()) and taken[1].arrivals[-1].position.offset == offset, 30)


def test_a_wrong_sasl_password_is_an_error_that_does_not_show_it():
    options = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "PLAIN", "sasl_plain_username": "facestream"}
    options |= {"sasl_plain_password": "not-the-password", "bootstrap_timeout_ms": 2000}
    settings = load_settings(cluster={"kafka": {"servers": ["127.0.0.1:9094"], "options": options}})
    with pytest.raises(FacestreamError, match=r"Kafka at 127\.0\.0\.1:9094") as refusal:
        Topics(settings.cluster.kafka, "refused").prepare()
    assert "not-the-password" not in str(refusal.value) + repr(settings)
