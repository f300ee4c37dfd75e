"""The counting topology with one more bolt, which keeps the flagged people in a Redis set."""

import json

import redis

from facestream.storm.topology import Bolt, counting_topology


class FlaggedBolt(Bolt):
    def process(self, tup):
        event, settings = json.loads(tup.values.event), self.settings
        with redis.Redis.from_url(settings.cluster.redis.url) as client:
            change = client.sadd if event.get("flagged") else client.srem
            change(f"facestream:{settings.site}:flagged", event["person"])


FlagAlerts = counting_topology(lambda specs: {"flagged": FlaggedBolt.spec(inputs=[specs["events"]])})
