"""A cluster's events, as a Redis stream whose ids are theirs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis

from facestream.errors import ServiceError, UsageError
from facestream.settings import Settings

_MOST_KEPT = 100_000
_READ_AT_ONCE = 2000
_TIMEOUT_SECONDS = 10


def connect_redis(settings: Settings) -> Any:
    """Give a `redis.Redis` for the cluster's Redis, with the settings' url and options. It answers in text.

    Raises `FacestreamError` if the settings name no cluster, or those are not valid.
    """
    given = settings.require_cluster().redis
    options = {"socket_timeout": _TIMEOUT_SECONDS} | given.options | {"decode_responses": True}
    try:
        client = redis.Redis.from_url(given.url, **options)
        # Only making a connection, which is not yet opened, finds an option that does not exist.
        client.connection_pool.connection_class(**client.connection_pool.connection_kwargs)
    except (TypeError, ValueError):
        raise UsageError("setting cluster.redis: the url or the options are not valid") from None
    return client


class RedisEvents:
    """A connection to a site's stream of events. Threads can share it.

    Making one checks that Redis answers. Redis's errors are raised as ServiceError.
    """

    def __init__(self, settings: Settings) -> None:
        cluster = settings.require_cluster()
        self._site = settings.site
        self._prefix = f"facestream:{settings.site}:"
        self._stream = f"{self._prefix}events"
        self._seconds = round(cluster.kafka.retention_hours * 3600)
        self._client = connect_redis(settings)
        with _explained():
            self._client.ping()

    def close(self) -> None:
        self._client.close()

    def publish(self, events: Sequence[dict[str, Any]], *, afresh: bool) -> None:
        """Append events to the stream, which `afresh` empties first. Those that it has already had are skipped."""
        commands = self._client.pipeline(transaction=False)
        if afresh:
            commands.delete(self._stream)
        for event in events:
            fields = {"event": json.dumps(event), "site": self._site}
            commands.xadd(self._stream, fields, event["id"], maxlen=_MOST_KEPT)
        commands.expire(self._stream, self._seconds)
        with _explained():
            for reply in commands.execute(raise_on_error=False):
                # Redis refuses an id that it has already had.
                if isinstance(reply, redis.RedisError) and "equal or smaller" not in str(reply):
                    raise reply

    def after(self, cursor: str) -> list[dict[str, Any]] | None:
        """Return the next few events after `cursor`, or None if the stream cannot tell them.

        That is so if it does not go back that far, or if another site's events have been copied into it.
        """
        commands = self._client.pipeline()
        # An event at or before the cursor shows that none after it has been trimmed away.
        commands.xrange(self._stream, "-", cursor, 1)
        commands.xrange(self._stream, f"({cursor}", "+", _READ_AT_ONCE)
        with _explained():
            earlier, later = commands.execute()
        if not earlier or any(fields.get("site", self._site) != self._site for _, fields in (*earlier, *later)):
            return None
        return [json.loads(fields["event"]) for _, fields in later]

    def keys(self) -> list[str]:
        """All of the site's keys: its stream, and those that its own bolts keep beside it."""
        with _explained():
            return sorted(self._client.scan_iter(f"{self._prefix}*", count=_READ_AT_ONCE))

    def delete_keys(self) -> None:
        if keys := self.keys():
            with _explained():
                self._client.delete(*keys)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise ServiceError(f"Redis: {error}") from None
