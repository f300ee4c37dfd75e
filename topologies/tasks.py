"""`sparse submit` calls this hook, which makes the tables and topics and builds the jar."""

from facestream.storm.sparse import pre_submit

__all__ = ["pre_submit"]
