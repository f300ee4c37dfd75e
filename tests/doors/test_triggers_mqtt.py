"""The MQTT trigger, against Mosquitto."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from certificates import make_certificate
from door_hardware import TOPIC, mqtt_lock, outcome, wait_until

from facestream.doors.triggers import make_trigger
from facestream.settings.triggers import MqttTrigger

pytestmark = pytest.mark.doors


@pytest.fixture
def broker():
    with mqtt_lock() as broker:
        yield broker


def trigger_for(broker, door="staff", **changes):
    return closing(make_trigger(MqttTrigger(**broker.settings | changes), "hall", door))


def payloads(received):
    return [message.payload.decode() for _, message in received]


def all_commands(broker, received=None):
    """A last message proves that nothing is still on its way."""
    received = broker.openings if received is None else received
    wait_until(broker.client.subscribed.is_set)
    broker.client.publish(TOPIC, "end", qos=1)
    wait_until(lambda: "end" in payloads(received))
    return payloads(received)[:-1]


def test_each_opening_is_one_command(broker):
    with trigger_for(broker, payload="on") as trigger, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, [trigger] * 8)) == ["opened"] * 8
        assert (trigger.problem, outcome(trigger, 0)) == (None, "trigger_late")
    assert outcome(trigger) == "trigger_unreachable"
    assert all_commands(broker) == ["on"] * 8


def test_a_lock_that_comes_later_gets_nothing_even_with_a_kept_session(broker):
    received = []
    with broker.subscriber(TOPIC, received, session="lock"):
        pass
    with trigger_for(broker) as trigger:
        assert outcome(trigger) == "opened"
    with broker.subscriber(TOPIC, received, session="lock"):
        assert all_commands(broker, received) == []


def test_a_lock_that_says_it_is_offline_is_sent_nothing(broker):
    with trigger_for(broker, lock_status_topic="lock/status") as trigger:
        assert outcome(trigger) == "trigger_unreachable"
        broker.client.publish("lock/status", "online", retain=True)
        wait_until(lambda: trigger.problem is None)
        assert outcome(trigger) == "opened"
        broker.client.publish("lock/status", "offline", retain=True)
        wait_until(lambda: trigger.problem)
        assert outcome(trigger) == "trigger_unreachable"
    assert all_commands(broker) == ["OPEN"]


def test_a_wrong_password_is_named(broker):
    with trigger_for(broker, password="wrong") as trigger:
        assert outcome(trigger) == trigger.problem.code == "trigger_login"
    assert all_commands(broker) == []


def test_a_command_that_the_broker_drops_is_unconfirmed(broker):
    with trigger_for(broker, topic="read-only/lock") as trigger:
        wait_until(lambda: trigger.problem is None)
        assert outcome(trigger, 1) == "trigger_unconfirmed"


def test_nothing_goes_out_when_the_broker_comes_back(broker):
    broker.stop()
    with trigger_for(broker) as trigger:
        assert outcome(trigger) == trigger.problem.code == "trigger_unreachable"
        broker.start()
        wait_until(lambda: trigger.problem is None and broker.client.subscribed.is_set())
        assert outcome(trigger) == "opened"
    assert all_commands(broker) == ["OPEN"]


def test_a_broker_that_hangs_delivers_nothing_on_waking(broker):
    with trigger_for(broker) as trigger:
        wait_until(lambda: trigger.problem is None)
        broker.process.send_signal(signal.SIGSTOP)
        assert outcome(trigger, 0.3) == "trigger_unreachable"
        broker.process.send_signal(signal.SIGCONT)
        assert outcome(trigger) == "opened"
    assert all_commands(broker) == ["OPEN"]


def test_tls_is_verified(tmp_path):
    with mqtt_lock(make_certificate(tmp_path / "broker.pem", "/CN=broker", "IP:127.0.0.1")) as broker:
        with trigger_for(broker, certificate=None) as trigger:
            assert outcome(trigger) == "trigger_certificate"
        with trigger_for(broker, certificate=None, tls=False) as trigger:
            assert outcome(trigger) == "trigger_unreachable"
        with trigger_for(broker) as trigger:
            assert outcome(trigger) == "opened"
        assert all_commands(broker) == ["OPEN"]


def test_home_assistant_is_told_at_each_of_its_starts_and_sees_the_door_go(broker):
    told = []
    door = []
    with broker.subscriber("homeassistant/+/+/+/config", told), broker.subscriber("facestream/#", door):
        with trigger_for(broker, door="东门/#1", topic=None) as trigger:
            wait_until(lambda: len(told) == 2)
            broker.client.publish("homeassistant/status", "online")
            wait_until(lambda: len(told) == 4)
            assert outcome(trigger) == "opened"
        wait_until(lambda: len(door) == 3)
    command, connection = map(json.loads, payloads(told[2:]))
    assert command["topic"] == "facestream/hall/东门%2F%231/open"
    assert [(message.topic, message.payload.decode()) for _, message in door] == [
        (connection["state_topic"], connection["payload_on"]),
        (command["topic"], command["payload"]),
        (connection["state_topic"], connection["payload_off"]),
    ]
