"""A door's MQTT topics, and how it announces itself to Home Assistant."""

import hashlib
import json
import re

from facestream.settings.triggers import MqttTrigger

ONLINE = "online"
OFFLINE = "offline"


class Topics:
    def __init__(self, settings: MqttTrigger, site: str, door: str) -> None:
        self._settings = settings
        self._door = door
        base = f"facestream/{_as_level(site)}/{_as_level(door)}"
        self.command = settings.topic or f"{base}/open"
        self.availability = f"{base}/status"
        self.home_assistant = f"{settings.discovery_prefix}/status"
        # Home Assistant's ids are ASCII, and a broker need take no longer a client id than 23 characters.
        self.id = "facestream" + hashlib.blake2b(base.encode(), digest_size=6).hexdigest()

    def discovery(self) -> dict[str, str]:
        """Give Home Assistant's configurations by topic.

        The command is a device's trigger, not an entity. An entity's state also changes when it becomes available
        again, and an automation that followed it would open the door at each reconnection.
        """
        common = {
            "device": {"identifiers": [self.id], "name": self._door, "manufacturer": "facestream", "model": "Door"},
            "origin": {"name": "facestream"},
        }
        trigger = {
            "automation_type": "trigger",
            "type": "open",
            "subtype": "door",
            "topic": self.command,
            "payload": self._settings.payload,
        }
        connection = {
            "unique_id": f"{self.id}_connection",
            "device_class": "connectivity",
            "state_topic": self.availability,
            "payload_on": ONLINE,
            "payload_off": OFFLINE,
        }
        prefix = self._settings.discovery_prefix
        return {
            f"{prefix}/device_automation/{self.id}/open/config": json.dumps(trigger | common),
            f"{prefix}/binary_sensor/{self.id}/connection/config": json.dumps(connection | common),
        }


def _as_level(name: str) -> str:
    """Percent-encode what has a meaning in a topic, so that two names never share one."""
    return re.sub(r"[/+#%\x00-\x1f\x7f-\x9f]", lambda found: f"%{ord(found[0]):02X}", name)
