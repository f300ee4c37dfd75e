"""Asking each of a cluster's services whether it is there. HBase has answered by the time that a site is open."""

from facestream.admin.nimbus import is_submitted, nimbus_of, topology_name, workers_of
from facestream.errors import ServiceError
from facestream.events.redis_stream import RedisEvents
from facestream.settings import Settings
from facestream.sources.kafka.topics import Topics
from facestream.store.hbase.segments import Segments


def _hdfs(settings: Settings) -> str:
    size = Segments(settings.require_cluster().hdfs, settings.site).size()
    return f"HBase and HDFS answer. The crops take {size / 1e6:,.0f} MB."


def _kafka(settings: Settings) -> str:
    backlog = Topics(settings.require_cluster().kafka, settings.site).backlog()
    return f"Kafka answers. Frames not yet counted: {backlog:,}."


def _redis(settings: Settings) -> str:
    RedisEvents(settings).close()
    return "Redis answers."


def _storm(settings: Settings) -> str:
    name = topology_name(settings)
    if not is_submitted(settings):
        raise ServiceError(f"Nimbus has no topology {name}; 'facestream submit' starts it.")
    with nimbus_of(settings) as nimbus:
        if not workers_of(nimbus, name):
            raise ServiceError(f"Nimbus has given the topology {name} no worker. Other sites may hold every slot.")
    return f"Nimbus has the topology {name}."


CHECKS = (_hdfs, _kafka, _redis, _storm)
"""Each returns a sentence if its service is well, and raises FacestreamError if not."""
