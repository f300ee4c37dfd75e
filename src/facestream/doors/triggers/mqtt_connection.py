"""One connection to an MQTT broker. It is never used again once it is lost, so nothing queued on it outlives it."""

import math
import secrets
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from facestream.doors.triggers.contract import TriggerError, refuse_if_late, seconds_left
from facestream.doors.triggers.mqtt_topics import OFFLINE, ONLINE, Topics
from facestream.doors.triggers.network import discard_unsent_on_close, failure_to_connect
from facestream.settings.triggers import MqttTrigger

_KEEPALIVE_SECONDS = 5
_LOGIN_REFUSALS = ("Bad user name or password", "Not authorized", "Bad authentication method")


class Connection:
    def __init__(self, settings: MqttTrigger, topics: Topics, tls: ssl.SSLContext | None) -> None:
        self._settings = settings
        self._topics = topics
        self._changed = threading.Condition()
        self._is_ready = False
        self._is_lock_online = settings.lock_status_topic is None
        self._subscriptions: dict[int, bool] = {}
        """Whether each was granted, by the number of its request."""
        self._echoes: dict[bytes, bool] = {}
        """Whether each command has come back, by its token."""
        self.failure: TriggerError | None = None
        """Why it has ended."""

        client = Client(
            CallbackAPIVersion.VERSION2, topics.id, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False
        )
        client.username_pw_set(settings.username, settings.password.get_secret_value() if settings.password else None)
        if tls:
            client.tls_set_context(tls)
        client.will_set(topics.availability, OFFLINE, qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.on_disconnect = self._on_disconnect
        self._client = client

    @property
    def is_ready(self) -> bool:
        return self._is_ready and not self.failure

    @property
    def problem(self) -> TriggerError | None:
        if not self.is_ready:
            return self.failure or TriggerError("the broker has not answered yet", "trigger_unreachable")
        if not self._is_lock_online:
            return TriggerError("the lock is not connected to the broker", "trigger_unreachable")
        return None

    def run(self, on_ready: Callable[[], None]) -> None:
        """Connect, and return when the connection has ended."""
        port = self._settings.port or (8883 if self._settings.tls else 1883)
        try:
            self._client.connect(self._settings.host, port, _KEEPALIVE_SECONDS, clean_start=True)
            connection = self._client.socket()
            assert isinstance(connection, socket.socket)
            discard_unsent_on_close(connection)
            # Otherwise a command can wait 40 ms for the acknowledgement of what went before it.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, ValueError) as error:
            self.end(failure_to_connect(error, "the broker"))
            return
        with connection:
            self._client.loop_start()
            with self._changed:
                self._changed.wait_for(lambda: self._is_ready or self.failure)
                if self.is_ready:
                    on_ready()
                self._changed.wait_for(lambda: self.failure)
            self._cut()
            self._client.loop_stop()
        # They refer back to this, and paho's own sockets stay open until the client is freed.
        self._client.on_connect = self._client.on_disconnect = None
        self._client.on_subscribe = self._client.on_message = None

    def end(self, cause: TriggerError) -> None:
        """Cut the connection, with whatever is unsent. The broker then says that the door is offline."""
        with self._changed:
            self.failure = self.failure or cause
            self._cut()
            self._changed.notify_all()

    def send_command(self, deadline: float) -> None:
        """Raises TriggerError unless the broker passes the command back by the deadline."""
        with self._changed:
            self._require_answer(deadline)
            refuse_if_late(deadline)
            token = secrets.token_bytes(8)
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.CorrelationData = token
            # For brokers that keep even QoS 0. It is in whole seconds, and some take 0 for never.
            properties.MessageExpiryInterval = max(1, math.floor(seconds_left(deadline)))
            self._echoes[token] = False
            # At a higher QoS the broker would keep it for a lock that is away, and could deliver it twice.
            self._client.publish(self._topics.command, self._settings.payload, 0, retain=False, properties=properties)
            self._changed.wait_for(lambda: self._echoes[token] or self.failure, seconds_left(deadline))
            if not self._echoes.pop(token):
                self.end(TriggerError("the broker did not pass the last command back", "trigger_unreachable"))
                raise TriggerError(
                    "the command was sent, but the broker did not pass it back; "
                    "check that the account may write and read the topic",
                    "trigger_unconfirmed",
                )

    def _require_answer(self, deadline: float) -> None:
        """Subscribe to the command's topic, which also proves that the broker is awake.

        One that hangs would take the command into its socket, and deliver it on waking.
        """
        _, number = self._client.subscribe(self._topics.command)
        if number is None:
            raise TriggerError("the connection to the broker was lost", "trigger_unreachable")
        # The numbers come round again.
        self._subscriptions.pop(number, None)
        self._changed.wait_for(lambda: number in self._subscriptions or self.failure, seconds_left(deadline))
        if number not in self._subscriptions:
            raise TriggerError("the broker did not answer, so nothing was sent", "trigger_unreachable")
        if not self._subscriptions.pop(number):
            raise TriggerError("the broker does not let this account read the command's topic", "trigger_refused")
        if problem := self.problem:
            raise TriggerError(str(problem), problem.code)

    def _cut(self) -> None:
        if isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                # The base class's, since TLS's own would let another thread's write go out in the clear.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            code = "trigger_login" if str(reason) in _LOGIN_REFUSALS else "trigger_refused"
            self.end(TriggerError(f"the broker refused the connection: {reason}", code))
            return
        client.publish(self._topics.availability, ONLINE, retain=True)
        if self._settings.lock_status_topic:
            client.subscribe(self._settings.lock_status_topic)
        if self._settings.home_assistant:
            client.subscribe(self._topics.home_assistant)
            self._announce()
        with self._changed:
            self._is_ready = True
            self._changed.notify_all()

    def _announce(self) -> None:
        # Not retained, so that a door which is taken out of the settings leaves Home Assistant too.
        for topic, configuration in self._topics.discovery().items():
            self._client.publish(topic, configuration)

    def _on_subscribe(self, _client: Client, _data: Any, number: int, reasons: list[ReasonCode], _: Any) -> None:
        with self._changed:
            self._subscriptions[number] = not any(reason.is_failure for reason in reasons)
            self._changed.notify_all()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        with self._changed:
            if (token := getattr(message.properties, "CorrelationData", b"")) in self._echoes:
                self._echoes[token] = True
                self._changed.notify_all()
            elif message.topic == self._settings.lock_status_topic:
                self._is_lock_online = message.payload == self._settings.lock_online.encode()
            elif message.topic == self._topics.home_assistant and message.payload == ONLINE.encode():
                self._announce()

    def _on_disconnect(self, *_: Any) -> None:
        if self._is_ready:
            self.end(TriggerError("the connection to the broker was lost", "trigger_unreachable"))
        else:
            self.end(TriggerError("the broker gave no answer in MQTT 5; check port and tls", "trigger_unreachable"))
