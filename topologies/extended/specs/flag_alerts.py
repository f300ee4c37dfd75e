"""The counting topology with one more bolt, which keeps the flagged people in a Redis set."""

from functools import cached_property
from typing import Any

from facestream.storm import Event, Stage, connect_redis, counting_topology


class FlaggedBolt(Stage[Event, None]):
    # No event tells that somebody has expired, and a bolt that is down misses some. So the set is also made afresh.
    tick_seconds = 600

    @cached_property
    def redis(self) -> Any:
        return connect_redis(self.settings)

    @property
    def key(self) -> str:
        return f"facestream:{self.settings.site}:flagged"

    def handle(self, record: Event) -> None:
        if record.get("flagged"):
            self.add(self.redis.pipeline(), [record.person])
        # Not an alert, which says nothing of flags.
        elif record.type in ("sighting", "corrected", "erased"):
            self.redis.srem(self.key, record.person)

    def process_tick(self, tup: Any) -> None:
        flagged = [row.person for row in self.site.report(flagged=True).people]
        self.add(self.redis.pipeline().delete(self.key), flagged)

    def add(self, transaction: Any, people: list[str]) -> None:
        if people:
            transaction.sadd(self.key, *people)
        # Once the topology has stopped, nothing else would take these people out.
        transaction.expire(self.key, 3 * self.tick_seconds).execute()


FlagAlerts = counting_topology(after={"events": FlaggedBolt})
