"""Opening a door with an MQTT command."""

import threading

from facestream.doors.triggers.contract import Opening, TriggerError, refuse_if_late, seconds_left
from facestream.doors.triggers.mqtt_connection import Connection
from facestream.doors.triggers.mqtt_topics import Topics
from facestream.doors.triggers.network import tls_context
from facestream.settings.triggers import MqttTrigger

_SECONDS_BETWEEN_TRIES = 1


class MqttCommand:
    """Keeps a connection to the broker. A command that finds none fails; it does not wait for the next."""

    def __init__(self, settings: MqttTrigger, site: str, door: str) -> None:
        self._settings = settings
        self._topics = Topics(settings, site, door)
        self._tls = tls_context(settings.certificate) if settings.tls else None
        self._newest = self._new_connection()
        self._current = self._newest
        """The last that became ready or failed, so that the problem does not flicker with each try."""
        self._has_tried = threading.Event()
        self._closing = threading.Event()
        threading.Thread(target=self._stay_connected, name="door-mqtt", daemon=True).start()

    @property
    def problem(self) -> TriggerError | None:
        return self._current.problem

    def open(self, opening: Opening, deadline: float) -> None:
        refuse_if_late(deadline)
        self._has_tried.wait(seconds_left(deadline))
        connection = self._current
        if not connection.is_ready and (problem := connection.problem):
            raise TriggerError(str(problem), problem.code)
        connection.send_command(deadline)

    def close(self) -> None:
        self._closing.set()
        self._newest.end(TriggerError("the trigger is closed", "trigger_unreachable"))

    def _new_connection(self) -> Connection:
        return Connection(self._settings, self._topics, self._tls)

    def _stay_connected(self) -> None:
        while not self._closing.is_set():
            self._newest.run(self._take_newest)
            self._take_newest()
            if not self._closing.wait(_SECONDS_BETWEEN_TRIES):
                self._newest = self._new_connection()

    def _take_newest(self) -> None:
        self._current = self._newest
        self._has_tried.set()
