"""Running a topology in a test: in one process, with no servers."""

from facestream.errors import needs_extra

with needs_extra("cluster"):
    from facestream.storm.testing.local_topology import LocalTopology

__all__ = ["LocalTopology"]
