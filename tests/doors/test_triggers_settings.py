"""Settings of triggers that could not work are refused at the start."""

import pytest
from pydantic import ValidationError

from facestream.settings.triggers import HttpTrigger, MqttTrigger, OsdpTrigger

USUAL = {
    HttpTrigger: {"url": "http://127.0.0.1"},
    MqttTrigger: {"host": "127.0.0.1"},
    OsdpTrigger: {"port": "port", "key": "5ec2e7" + "0" * 26},
}


@pytest.mark.parametrize(
    ("section", "given", "cause"),
    [
        (HttpTrigger, {"url": "127.0.0.1/open"}, "must be http"),
        (HttpTrigger, {"url": "http://127.0.0.1:99999"}, "valid port"),
        (HttpTrigger, {"url": "http://me:secret@127.0.0.1"}, "as username and password"),
        (HttpTrigger, {"password": "secret"}, "needs a username"),
        (HttpTrigger, {"certificate": "lock.pem"}, "https://"),
        (HttpTrigger, {"number": 2}, "give device too"),
        (HttpTrigger, {"device": "2n", "url": "http://127.0.0.1/api"}, "sets the path"),
        (HttpTrigger, {"headers": {"Key": "a\r\nb"}}, "one line"),
        (MqttTrigger, {"topic": "locks/#"}, "one topic"),
        (MqttTrigger, {"host": "127.0.0.1:1883"}, "give the port as port"),
        (MqttTrigger, {"certificate": "broker.pem"}, "tls = true"),
        (OsdpTrigger, {"key": None}, "give the secure channel's key"),
        (OsdpTrigger, {"key": "abc"}, "32 hexadecimal"),
        (OsdpTrigger, {"facility": 256}, "at most 255"),
        (OsdpTrigger, {"format": "raw32", "facility": 1}, "no facility"),
        (OsdpTrigger, {"facility": 1, "manual_card": 65536}, "highest is 65535"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_with_its_cause(section, given, cause):
    with pytest.raises(ValidationError, match=cause):
        section(**USUAL[section] | given)


def test_no_secret_is_printed_or_dumped():
    secret = "5ec2e7"
    login = {"username": "me", "password": secret}
    sections = [
        HttpTrigger(url=f"http://127.0.0.1/{secret}", body=secret, headers={"Key": secret}, **login),
        MqttTrigger(**USUAL[MqttTrigger], **login),
        OsdpTrigger(**USUAL[OsdpTrigger]),
    ]
    assert secret not in "".join(f"{section!r}{section.model_dump_json()}" for section in sections)
