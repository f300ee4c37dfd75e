"""The ways to open a door."""

from facestream.doors.triggers.contract import Trigger
from facestream.errors import needs_extra
from facestream.settings.triggers import HttpTrigger, MqttTrigger, OsdpTrigger


def make_trigger(settings: HttpTrigger | MqttTrigger | OsdpTrigger, site: str, door: str) -> Trigger:
    """Make a door's trigger, which connects and reconnects in the background.

    A device that is away is no error here. Raises UsageError if the settings' certificate cannot be read.
    """
    with needs_extra("doors"):
        if isinstance(settings, HttpTrigger):
            from facestream.doors.triggers.http_call import HttpCall

            return HttpCall(settings)
        if isinstance(settings, MqttTrigger):
            from facestream.doors.triggers.mqtt_command import MqttCommand

            return MqttCommand(settings, site, door)
        from facestream.doors.triggers.osdp_reader import OsdpReader

        return OsdpReader(settings)
