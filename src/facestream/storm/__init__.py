"""The count as a library of spouts and bolts, for Storm. It needs the extra `cluster`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facestream.errors import needs_extra

if TYPE_CHECKING:
    from facestream.events.redis_stream import connect_redis
    from facestream.records import Box
    from facestream.storm.base import Bolt, Spout
    from facestream.storm.record import Record
    from facestream.storm.stage import Stage
    from facestream.storm.stock.hashing import HashBolt
    from facestream.storm.stock.publishing import EventsBolt
    from facestream.storm.stock.searching import SearchBolt
    from facestream.storm.stock.spout import FrameSpout
    from facestream.storm.stock.vision import DetectBolt, EmbedBolt
    from facestream.storm.stock.writing import WriterBolt
    from facestream.storm.streams import (
        Codes,
        Committed,
        Event,
        Face,
        Faces,
        Frame,
        Frames,
        Glimpse,
        Hashed,
        Label,
        Paths,
        Shortlists,
    )
    from facestream.storm.topology import Grouping, counting_topology, topology_of

__all__ = [
    "Bolt",
    "Box",
    "Codes",
    "Committed",
    "DetectBolt",
    "EmbedBolt",
    "Event",
    "EventsBolt",
    "Face",
    "Faces",
    "Frame",
    "FrameSpout",
    "Frames",
    "Glimpse",
    "Grouping",
    "HashBolt",
    "Hashed",
    "Label",
    "Paths",
    "Record",
    "SearchBolt",
    "Shortlists",
    "Spout",
    "Stage",
    "WriterBolt",
    "connect_redis",
    "counting_topology",
    "topology_of",
]

_SEARCHED = ("storm.streams", "storm.stage", "storm.base", "storm.topology", "events.redis_stream")


def __getattr__(name: str) -> Any:
    """Imported on first use, since the launcher must guard standard output before any library is loaded."""
    if name in __all__:
        with needs_extra("cluster"):
            for module in (import_module(f"facestream.{searched}") for searched in _SEARCHED):
                if hasattr(module, name):
                    return getattr(module, name)
    raise AttributeError(f"module 'facestream.storm' has no attribute {name!r}")
