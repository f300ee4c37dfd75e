import shutil
import subprocess
from datetime import timedelta

import pytest
import redis
from flag_alerts import FlagAlerts
from serving import eventually

from facestream.storm.testing import LocalTopology

PASSWORD = "correct horse"
KEY = "facestream:default:flagged"


@pytest.fixture
def url(tmp_path_factory):
    """Of a Redis that demands a password."""
    if not shutil.which("redis-server"):
        pytest.skip("it needs Redis")
    socket = tmp_path_factory.mktemp("redis") / "socket"
    command = ["redis-server", "--port", "0", "--unixsocket", socket, "--requirepass", PASSWORD, "--save", ""]
    with subprocess.Popen(command, cwd=socket.parent, stdout=subprocess.DEVNULL) as server:
        eventually(socket.exists)
        yield f"unix://{socket}"
        server.terminate()


def pass_by(local, frame_of, who, hours):
    """Each has a camera of their own, which is named after them."""
    for hour in hours:
        local.send(who, f"2025-03-03T{hour:02}:00:00Z", frame_of(who, photo=hour))
    local.drain()
    return local.emitted("events")[-1].person


def test_the_set_follows_flags_marks_erasures_and_expiry_but_not_alerts(url, frame_of):
    client = redis.Redis.from_url(url, password=PASSWORD, decode_responses=True)
    cluster = {"redis": {"url": url, "options": {"password": PASSWORD}}}
    with LocalTopology(FlagAlerts, start="2025-03-04", cluster=cluster) as local:
        courier, cleaner, erased = (pass_by(local, frame_of, who, range(5)) for who in ("s5", "s6", "s11"))
        pass_by(local, frame_of, "s12", range(2))
        assert client.smembers(KEY) == {courier, cleaner, erased}
        assert client.ttl(KEY) > 0

        local.site.watchlists.add("couriers", "A courier", person=courier)
        pass_by(local, frame_of, "s5", [7])
        assert local.emitted("events")[-1].type == "alert"
        local.site.mark(cleaner, "staff")
        local.site.erase(erased)
        local.drain()
        assert client.smembers(KEY) == {courier}

        client.delete(KEY)
        local.skip(timedelta(minutes=10))
        assert client.smembers(KEY) == {courier}
        local.skip(timedelta(days=16))
        assert client.smembers(KEY) == set()
        assert local.errors == []


def test_the_count_goes_on_while_redis_refuses(url, frame_of):
    with LocalTopology(FlagAlerts, start="2025-03-04", cluster={"redis": {"url": url}}) as local:
        pass_by(local, frame_of, "s5", range(2))
        assert [row.visits for row in local.site.report().people] == [2]
        assert {(name, type(error)) for name, error in local.errors} == {("FlaggedBolt", redis.AuthenticationError)}
