"""Driving a site on the sandbox's servers."""

import json
import os
import subprocess
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import kafka
import servers
from filming import Shell, frames
from serving import eventually

from facestream import Site
from facestream.demo.film import FRAME_RATE
from facestream.sources.jpeg import to_jpeg

ROOT = Path(__file__).parents[2]


class ClusterSite(Shell):
    """A site with a settings file of its own, which adds `tables` to the sandbox's."""

    def __init__(self, name, folder, models, kafka_settings="", tables=""):
        self.name, self.config = name, folder / "site.toml"
        text = Path(servers.CONFIG).read_text()
        if kafka_settings:
            text = text.replace(f'servers = ["{servers.KAFKA}"]', kafka_settings)
        self.config.write_text(f'site = "{name}"\n{text}\n{tables}')
        self.environment = os.environ | {"FACESTREAM_CONFIG": str(self.config), "FACESTREAM_MODELS": str(models)}
        super().__init__(folder, models, self.config)

    def open(self):
        return Site(config=self.config)

    def topic(self, kind):
        return f"facestream.{self.name}.{kind}"

    def read(self, kind):
        with closing(kafka.KafkaConsumer(bootstrap_servers=servers.KAFKA)) as consumer:
            partition, records = kafka.TopicPartition(self.topic(kind), 0), []
            consumer.assign([partition])
            consumer.seek_to_beginning()
            end = consumer.end_offsets([partition])[partition]
            while consumer.position(partition) < end:
                records += consumer.poll(200).get(partition, [])
            return records

    def events(self):
        return [json.loads(record.value) for record in self.read("events")]

    def send(self, messages):
        """`messages` are (key, value, headers)."""
        with closing(kafka.KafkaProducer(bootstrap_servers=servers.KAFKA, max_request_size=16 << 20)) as producer:
            sent = [producer.send(self.topic("frames"), value, key, headers) for key, value, headers in messages]
            return [future.get() for future in sent]

    def backlog(self):
        with self._consumer() as consumer:
            return self._backlog_by(consumer)

    def drain(self):
        # One for the whole wait, since connecting costs far more than asking.
        with self._consumer() as consumer:
            eventually(lambda: self._backlog_by(consumer) == 0)

    def _consumer(self):
        return closing(kafka.KafkaConsumer(bootstrap_servers=servers.KAFKA, group_id=f"facestream.{self.name}"))

    def _backlog_by(self, consumer):
        topic = self.topic("frames")
        ends = consumer.end_offsets([kafka.TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)])
        return sum(end - (consumer.committed(partition) or 0) for partition, end in ends.items())


def walking(camera, photo, start, seconds=3):
    """Messages in the documented format."""
    return [
        (camera.encode(), to_jpeg(frame), [("time", (start + timedelta(seconds=n / FRAME_RATE)).isoformat().encode())])
        for n, frame in enumerate(frames([(photo, 0, 0, seconds)], seconds))
    ]


def server(action, name):
    subprocess.run([ROOT / "tools/sandbox", action, name], check=True)
