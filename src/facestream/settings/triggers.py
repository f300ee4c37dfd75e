"""What a door triggers: an HTTP call, an MQTT command, or a card read by OSDP."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from facestream.settings.cluster import Section

# The bits of each format's facility code and card number.
CARD_FORMATS = {
    "wiegand26": (8, 16),
    "wiegand34": (16, 16),
    "wiegand37": (16, 19),
    "raw32": (0, 32),
    "raw56": (0, 56),
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")


def _is_one_topic(topic: str) -> str:
    if re.search(r"[+#\x00-\x1f]", topic) or topic.startswith("$"):
        raise ValueError("it must name one topic: no + or #, and no $ at the start")
    return topic


Topic = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_is_one_topic)]


class _WithLogin(Section):
    # Secrets are left out of any dump, and so of the topology's jar.
    username: str | None = Field(None, min_length=1, exclude=True)
    password: SecretStr | None = Field(None, exclude=True)
    certificate: Path | None = Field(None, exclude=True)
    """A PEM file to trust in place of the machine's authorities."""

    @model_validator(mode="after")
    def _password_has_a_username(self) -> Self:
        if self.password is not None and self.username is None:
            raise ValueError("a password needs a username")
        return self


class HttpTrigger(_WithLogin):
    url: SecretStr = Field(exclude=True)
    """The whole call, or only the scheme, host and port if `device` is given."""
    device: Literal["2n", "hikvision", "dahua"] | None = None
    number: int = Field(1, ge=1, le=65534)
    """The device's door or switch."""
    method: Literal["GET", "POST", "PUT", "PATCH"] = "POST"
    body: SecretStr | None = Field(None, exclude=True)
    headers: dict[str, SecretStr] = Field({}, exclude=True)

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        try:
            parts = urlsplit(text)
            is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole or re.search(r"[\x00-\x20]", text):
            raise ValueError("it must be http:// or https://, then a host with a valid port, and have no space")
        if "@" in parts.netloc:
            raise ValueError("give the login as username and password, not in the url")
        return url

    @field_validator("method", mode="before")
    @classmethod
    def _take_any_case(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value.get_secret_value()):
                raise ValueError("a header's name is one word, and its value one line of ASCII with no space around it")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise ValueError(f"{name} follows from the body; leave it out")
        return headers

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        parts = urlsplit(self.url.get_secret_value())
        if self.certificate and parts.scheme != "https":
            raise ValueError("with a certificate, the url must begin with https://")
        if self.device is None and "number" in self.model_fields_set:
            raise ValueError("number is a device's door or switch; give device too, or leave it out")
        if self.device and (self.model_fields_set & {"method", "body"} or parts.path.strip("/") or parts.query):
            raise ValueError("device sets the path, method and body; give a url that ends after the host and port")
        return self


class MqttTrigger(_WithLogin):
    host: str = Field(pattern=r"^[\w.:%-]+$")
    port: int | None = Field(None, ge=1, le=65535)
    """1883, or 8883 with TLS."""
    tls: bool = False
    topic: Topic | None = None
    """Where the command goes: facestream/SITE/DOOR/open unless it is given."""
    payload: str = Field("OPEN", min_length=1, max_length=4096)
    lock_status_topic: Topic | None = None
    """Where the lock keeps a retained word on whether it is connected."""
    lock_online: str = Field("online", min_length=1)
    home_assistant: bool = True
    discovery_prefix: Topic = "homeassistant"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.certificate and not self.tls:
            raise ValueError("with a certificate, set tls = true")
        if self.host.count(":") == 1:
            raise ValueError("host is a name or an address alone; give the port as port")
        if self.topic and self.topic == self.lock_status_topic:
            raise ValueError("lock_status_topic must differ from topic")
        return self


class OsdpTrigger(Section):
    port: Path
    """The serial port, such as /dev/ttyUSB0."""
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    reader: int = Field(0, ge=0, le=126)
    """The address on the bus at which the panel polls this reader."""
    key: SecretStr | None = Field(None, exclude=True)
    """The secure channel's base key, as 32 hexadecimal digits."""
    secure: bool = True
    format: Literal["wiegand26", "wiegand34", "wiegand37", "raw32", "raw56"] = "wiegand26"
    facility: int | None = Field(None, ge=0)
    """Without it, a card's number fills the facility's bits too."""
    manual_card: int | None = Field(None, ge=0, exclude=True, repr=False)
    """The card that is reported when an officer opens the door."""

    @property
    def highest_card(self) -> int:
        facility_bits, number_bits = CARD_FORMATS[self.format]
        return (1 << (number_bits + (facility_bits if self.facility is None else 0))) - 1

    @field_validator("key")
    @classmethod
    def _is_a_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not re.fullmatch("[0-9a-fA-F]{32}", key.get_secret_value()):
            raise ValueError("it is 32 hexadecimal digits, the same as in the panel")
        return key

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        facility_bits, _ = CARD_FORMATS[self.format]
        if self.secure and self.key is None:
            raise ValueError("give the secure channel's key, or set secure = false for a panel that has none")
        if not self.secure and self.key is not None:
            raise ValueError("with secure = false the key is not used; leave one of them out")
        if self.facility is not None and not facility_bits:
            raise ValueError(f"{self.format} has no facility code")
        if self.facility is not None and self.facility >= 1 << facility_bits:
            raise ValueError(f"the facility code of {self.format} is at most {(1 << facility_bits) - 1}")
        if self.manual_card is not None and self.manual_card > self.highest_card:
            raise ValueError(f"manual_card does not fit {self.format}; the highest is {self.highest_card}")
        return self
