"""What several of the stock bolts need."""

from facestream.errors import ServiceError
from facestream.index.space import Space
from facestream.matching.fits import space_of
from facestream.storm.base import Bolt
from facestream.storm.protocol import MESSAGE_TIMEOUT
from facestream.storm.stock.intake import age_of

REFITTING = "the site is changing to a new space; slices wait in Kafka meanwhile"
_CHECK_SECONDS = 1


class SlowBolt(Bolt):
    """A bolt before which slices can queue for longer than Storm waits for them."""

    def _refuse_if_stale(self, key: str) -> None:
        """Raise `ServiceError` for an attempt that Storm has given up on.

        Storm has sent a copy, and working through both would let the queue grow without end.
        """
        if age_of(key, self._task_host.clock()) > 2 * self.storm_conf[MESSAGE_TIMEOUT]:
            raise ServiceError(
                "slices time out before they are reached: add tasks, lower slices_in_flight, or check clocks"
            )


class SpaceBolt(Bolt):
    """A bolt that needs the site's space, which a fit can replace at any moment."""

    _space: Space | None = None
    _checked = float("-inf")

    def _space_for(self, version: str | None) -> Space:
        """Give the site's space, for a slice that is in the space `version`, or as yet in none.

        Raises `ServiceError` if the slice was begun in another, so that it fails and comes again.
        """
        if (
            not self._space
            or self._task_host.monotonic() - self._checked > _CHECK_SECONDS
            or version not in (None, self._space.version)
        ):
            self._opened.session.store.catch_up()
            current = self._opened.pinned.fit.space
            self._checked = self._task_host.monotonic()
            if not self._space or self._space.version != current:
                self._space = space_of(self._opened.session.store, current)
        if version not in (None, self._space.version):
            raise ServiceError(REFITTING)
        return self._space
