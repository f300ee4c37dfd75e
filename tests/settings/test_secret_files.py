"""Settings that come from the files in FACESTREAM_SECRETS."""

import pytest

from facestream.errors import UsageError
from facestream.settings import load_settings

SITE = """
[[cameras]]
name = "gate"
address = "rtsp://camera.invalid/1"
username = "viewer"

[[cameras]]
name = "gate.north"
address = "rtsp://camera.invalid/2"
username = "viewer"
password = "from the file"

[[web.webhooks]]
url = "https://hooks.invalid/"
"""
HOOK = {"web.webhooks.1.secret": "sixteen or more letters"}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads the site with these secrets, laid out as Kubernetes does it."""

    def load(secrets, **overrides):
        folder = tmp_path / "secrets"
        (folder / "..2025_03_03").mkdir(parents=True)
        (folder / "..data").symlink_to("..2025_03_03")
        for name, text in secrets.items():
            (folder / "..data" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            (folder / name).symlink_to(f"..data/{name}")
        (tmp_path / "site.toml").write_text(SITE)
        monkeypatch.setenv("FACESTREAM_SECRETS", str(folder))
        return load_settings(tmp_path / "site.toml", **overrides)

    return load


def test_each_file_gives_the_setting_that_it_is_named_after(load):
    settings = load(
        HOOK
        | {
            "cameras.gate.password": " p@ss 密码 \r\n",
            "cameras.gate.north.password": "123456\n",
            "tasks.database": "postgresql://jobs:word@db.invalid/jobs\n",
            "cluster.redis.url": "redis://:word@redis.invalid",
            "cluster.kafka.options.sasl_plain_password": "kafka's",
            "cluster.storm.options.topology.token": "storm's",
            ".gitignore": "*",
        }
    )
    assert [camera.password.get_secret_value() for camera in settings.cameras] == [" p@ss 密码 ", "123456"]
    assert settings.web.webhooks[0].secret.get_secret_value() == "sixteen or more letters"
    assert settings.tasks.database.get_secret_value() == "postgresql://jobs:word@db.invalid/jobs"
    assert settings.cluster.redis.url == "redis://:word@redis.invalid"
    assert settings.cluster.kafka.options == {"sasl_plain_password": "kafka's"}
    assert settings.cluster.storm.options == {"topology.token": "storm's"}


def test_a_secret_beats_a_variable_and_an_argument_beats_both(load, monkeypatch):
    monkeypatch.setenv("FACESTREAM_TASKS__DATABASE", "postgresql://variable")
    settings = load(HOOK | {"tasks.database": "postgresql://secret", "workers": "2"}, workers=3)
    assert settings.tasks.database.get_secret_value() == "postgresql://secret"
    assert settings.workers == 3


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("cameras.door.password", "hunter2", "'cameras.door.password' belongs to no setting: the cameras are gate, g"),
        ("cameras.1.password", "hunter2", "belongs to no setting"),
        ("web.webhooks.2.secret", "hunter2", "the webhooks are 1"),
        ("doors.front.http.password", "hunter2", "there are no doors"),
        ("cameras.gate.username.first", "hunter2", "username is not a table"),
        ("task.database", "hunter2", "there is no setting 'task'; the nearest is 'tasks'"),
        ("cameras.gate.pasword", "hunter2", "the nearest is 'cameras.password'"),
        ("web.port", "hunter2", "setting web.port: "),
        ("tasks.database", "hunter2", "must be a Postgres address"),
        ("cameras.gate.password", "\n", "cameras.gate.password is empty"),
        ("cameras.gate.password", b"hunter2\xff", "is not text in UTF-8"),
    ],
)
def test_a_wrong_secret_is_named_and_not_shown(load, name, text, complaint):
    with pytest.raises(UsageError, match=complaint) as raised:
        load(HOOK | {name: text})
    assert "hunter2" not in str(raised.value)


def test_a_missing_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESTREAM_SECRETS", str(tmp_path / "absent"))
    with pytest.raises(UsageError, match=r"cannot read the secrets at .*absent: No such file"):
        load_settings()


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("FACESTREAM_SECRET", "/run/secrets")
    with pytest.raises(UsageError, match="the nearest is FACESTREAM_SECRETS"):
        load_settings()
