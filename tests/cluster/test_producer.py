"""`Producer` on a real Kafka, and the topics that early senders leave behind."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import kafka
import numpy as np
import psutil
import pytest
import servers
from serving import eventually

from facestream import FacestreamError, Producer
from facestream.settings import load_settings
from facestream.sources.jpeg import from_jpeg, to_jpeg
from facestream.sources.kafka.messages import decode, load_decoder
from facestream.sources.kafka.streams import Position
from facestream.sources.kafka.topics import DeadLetters, Topics

pytestmark = pytest.mark.cluster
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
JPEG = to_jpeg(np.zeros((8, 8, 3), np.uint8))


def jpeg_of(size):
    return JPEG.ljust(size, b"\0")


class Topic:
    """The topic of frames of a site that nobody has used."""

    def __init__(self, admin):
        self.admin = admin
        self.site = f"p{uuid4().hex[:8]}"
        self.name = f"facestream.{self.site}.frames"

    def producer(self, **options):
        return Producer(config=servers.CONFIG, site=self.site, **options)

    def make(self, partitions=1, **configs):
        configs = {name.replace("_", "."): value for name, value in configs.items()}
        self.admin.create_topics(
            {self.name: {"num_partitions": partitions, "configs": configs}}, wait_for_metadata=True
        )

    def prepare(self, **kafka_settings):
        Topics(load_settings(servers.CONFIG, cluster={"kafka": kafka_settings}).cluster.kafka, self.site).prepare()

    def shape(self):
        resource = kafka.admin.ConfigResource("topic", self.name)
        configs = self.admin.describe_configs([resource], config_filter="all")["topic"][self.name]
        values = [configs[name]["value"] for name in ("max.message.bytes", "message.timestamp.type", "retention.ms")]
        return len(self.admin.describe_topics([self.name])[0]["partitions"]), *values

    def frames(self):
        with closing(Topics(load_settings(servers.CONFIG).cluster.kafka, self.site).consumer()) as consumer:
            partitions = [kafka.TopicPartition(self.name, n) for n in consumer.partitions_for_topic(self.name)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            records = []
            while len(records) < sum(consumer.end_offsets(partitions).values()):
                records += [record for some in consumer.poll(200).values() for record in some]
        return [decode(record, load_decoder(None)) for record in records]


@pytest.fixture
def topic():
    with closing(kafka.KafkaAdminClient(bootstrap_servers=servers.KAFKA)) as admin:
        yield Topic(admin)


def test_it_makes_the_topic_samples_and_sends_arrays_and_16_megabytes(topic):
    red = np.full((16, 16, 3), (255, 0, 0), np.uint8)
    with topic.producer() as producer:
        wanted = [producer.send(" 入口 ", NOON + timedelta(seconds=n / 25), red) for n in range(25)]
        assert producer.send("large", "2025-03-03T20:00:00+08:00", jpeg_of(16_000_000))
    assert wanted == [True, False, False, False, False] * 5
    *small, large = sorted(topic.frames(), key=lambda frame: len(frame.jpeg))
    assert (large.camera, large.time, len(large.jpeg)) == ("large", NOON.timestamp() * 10**6, 16_000_000)
    assert [(frame.camera, frame.time - large.time) for frame in small] == [("入口", n * 200_000) for n in range(5)]
    assert from_jpeg(small[0].jpeg)[0, 0].argmax() == 2
    assert topic.shape() == (8, "16777216", "LogAppendTime", "86400000")
    with pytest.raises(FacestreamError, match="closed"):
        producer.send("gate", NOON, JPEG)


def test_a_bad_frame_is_refused_at_once_and_its_tick_stays_free(topic, monkeypatch):
    monkeypatch.delenv("FACESTREAM_TIMEZONE")
    mistakes = [
        (("gate", NOON, jpeg_of(17 << 20)), "over the 16 MB"),
        (("gate", NOON, b"\x89PNG\r\n\x1a\n"), "not a JPEG"),
        (("gate", NOON, np.zeros((8, 8))), "must be RGB"),
        (("gate", NOON.replace(tzinfo=None), JPEG), "no offset"),
        (("gate", NOON.timestamp(), JPEG), "a time is a datetime"),
        (("g" * 256, NOON, JPEG), "over 255 bytes"),
        ((7, NOON, JPEG), "must be text"),
    ]
    with topic.producer() as producer:
        for arguments, cause in mistakes:
            with pytest.raises(FacestreamError, match=cause):
                producer.send(*arguments)
        assert producer.send("gate", NOON, JPEG)
    assert len(topic.frames()) == 1


def test_a_refusal_names_its_frame_and_a_limit_that_was_chosen_stays(topic, caplog):
    topic.make(max_message_bytes="100000")
    with topic.producer() as producer:
        assert "has max.message.bytes=100000" in caplog.text
        producer.send("gate", NOON, jpeg_of(200_000))
        with pytest.raises(FacestreamError, match=r"1 frame, the first from gate at 2025-03-03T12:00:00.000.*TooLarge"):
            producer.flush()
        assert producer.send("gate", NOON, JPEG)
    assert len(topic.frames()) == 1
    with pytest.raises(FacestreamError, match="did not store"), topic.producer() as producer:
        producer.send("gate", NOON, jpeg_of(200_000))


def test_it_waits_for_a_stalled_kafka_with_bounded_memory_and_then_goes_on(topic):
    (broker,) = (p for p in psutil.process_iter(["cmdline"]) if "kafka.Kafka" in (p.info["cmdline"] or []))
    with topic.producer(timeout=2) as producer:
        producer.send("gate", NOON, JPEG)
        producer.flush()
        broker.suspend()
        try:
            with pytest.raises(FacestreamError, match="stored nothing for 2 s, with 8 frames unsent"):
                for second in range(1, 100):
                    producer.send("gate", NOON + timedelta(seconds=second), jpeg_of(4_000_000))
        finally:
            broker.resume()
        eventually(lambda: len(topic.frames()) == 9)
        assert producer.send("gate", NOON + timedelta(seconds=second), JPEG)
    assert [(frame.time // 10**6) % 60 for frame in topic.frames()] == list(range(10))


def test_cameras_threads_and_programs_can_send_at_once_and_one_that_forgets_to_close_loses_nothing(topic):
    program = f"""
from facestream import Producer
producer = Producer(config={servers.CONFIG!r}, site={topic.site!r})
for second in range(50):
    producer.send("forgetful", f"2025-03-03T12:00:{{second:02}}Z", {JPEG!r})
"""
    with subprocess.Popen([sys.executable, "-c", program]) as other, topic.producer() as producer:

        def follow(camera):
            return sum(producer.send(camera, NOON + timedelta(seconds=n / 10), JPEG) for n in range(100))

        with ThreadPoolExecutor(3) as threads:
            assert list(threads.map(follow, "abc")) == [50] * 3
    assert (other.returncode, len(topic.frames())) == (0, 200)


def test_a_topic_that_the_broker_made_for_an_early_sender_is_corrected_and_that_is_said(topic, caplog):
    topic.make()
    with closing(kafka.KafkaProducer(bootstrap_servers=servers.KAFKA)) as early:
        early.send(topic.name, JPEG, b"gate", [("time", NOON.isoformat().encode())]).get()
    topic.prepare()
    eventually(lambda: topic.shape() == (8, "16777216", "LogAppendTime", "86400000"), 10)
    said = ("now has 8 partitions", "now has max.message.bytes", "now has message.timestamp.type")
    assert ([text for text in said if text not in caplog.text], len(topic.frames())) == ([], 1)
    caplog.clear()
    topic.prepare()
    assert caplog.text == ""
    topic.prepare(retention_hours=72, replication=3)
    assert [text for text in ("less than retention_hours", "1 of its 3 replicas") if text not in caplog.text] == []


def test_a_producer_raises_only_the_size_and_a_decoder_keeps_its_timestamps(topic):
    topic.make()
    with topic.producer() as producer:
        producer.send("gate", NOON, jpeg_of(5_000_000))
    assert topic.shape() == (1, "16777216", "CreateTime", "604800000")
    topic.prepare(decoder="json:loads", partitions=1)
    eventually(lambda: topic.shape() == (1, "16777216", "CreateTime", "86400000"), 10)


def test_a_dead_letter_that_its_topic_refuses_still_leaves_its_reason(topic):
    topic.name = topic.name.replace(".frames", ".dead")
    topic.make(max_message_bytes="100000")
    letters = DeadLetters(Topics(load_settings(servers.CONFIG).cluster.kafka, topic.site))
    for size in (200_000, 2000):
        letters.send(Position(0, 0), "why", b"gate", jpeg_of(size), [])
    with closing(
        kafka.KafkaConsumer(topic.name, bootstrap_servers=servers.KAFKA, auto_offset_reset="earliest")
    ) as read:
        assert [len(next(read).value) for _ in range(2)] == [0, 2000]
