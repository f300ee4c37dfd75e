"""Stamps that start again, as they do where recordings in a stream format were joined."""

from typing import Any

import av

# Stamps that go back further than this have restarted.
_RESTART_SECONDS = 0.5


class Restarts:
    """Follows one track's stamps, and lays the parts between their restarts end to end."""

    def __init__(self) -> None:
        self.shifts = [0.0]
        """For each part so far, the seconds to add to its stamps."""
        self.end = 0.0
        """Of what was noted so far, shifted."""
        self._latest: float | None = None

    def note(self, decoded: float, shown: float, length: float) -> None:
        if self._latest is not None and decoded < self._latest - _RESTART_SECONDS:
            self.shifts.append(self.end - shown)
        self._latest = decoded
        self.end = max(self.end, shown + self.shifts[-1] + length)

    def note_packet(self, packet: "av.Packet[Any]", usual_length: float = 0) -> bool:
        """Returns whether it has stamps."""
        if packet.dts is None or packet.pts is None:
            return False
        tick = float(packet.time_base or 0)
        self.note(packet.dts * tick, packet.pts * tick, (packet.duration or 0) * tick or usual_length)
        return True


def start_of(stream: av.stream.Stream) -> float:
    """Its first stamp, in seconds."""
    return (stream.start_time or 0) * float(stream.time_base or 0)
