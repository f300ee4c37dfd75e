"""Binary codes and their search."""

from facestream.index.hamming import HammingIndex

__all__ = ["HammingIndex"]
