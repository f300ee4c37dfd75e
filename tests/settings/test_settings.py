from pathlib import Path

import pytest

from facestream.errors import UsageError
from facestream.settings import Settings, load_settings
from facestream.settings.cameras import CameraSettings
from facestream.settings.pool import PoolSettings
from facestream.settings.tasks import TaskSettings, WatchedFolder
from facestream.settings.web import Webhook, WebSettings


def test_arguments_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text("workers = 1\nwindow_days = 1\nflag_visits = 1")
    monkeypatch.setenv("FACESTREAM_CONFIG", str(tmp_path / "site.toml"))
    monkeypatch.setenv("FACESTREAM_WORKERS", "2")
    monkeypatch.setenv("FACESTREAM_WINDOW_DAYS", "2")
    settings = load_settings(workers=3, flag_visits=None)
    assert (settings.workers, settings.window_days, settings.flag_visits) == (3, 2, 1)


def test_a_misspelt_variable_is_named_and_one_that_is_not_ours_is_not(monkeypatch):
    monkeypatch.setenv("FACESTREAM_SERVICE_HOST", "10.0.0.1")
    assert load_settings().window_days == 15
    monkeypatch.setenv("FACESTREAM_WINDOW_DAY", "3")
    with pytest.raises(UsageError, match="the nearest is FACESTREAM_WINDOW_DAYS"):
        load_settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_file_saved_on_windows_and_its_relative_folders(tmp_path, encoding):
    (tmp_path / "site.toml").write_bytes('\ufeffmodels = "模型"\r\nwindow_days = 7\r\n'.encode(encoding))
    settings = load_settings(tmp_path / "site.toml")
    assert (settings.models, settings.window_days) == (tmp_path / "模型", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("retension_days = 3", "'retension_days'; the nearest is 'retention_days'"),
        ("retention_days = 0", "retention_days = 0: .*greater than 0"),
        ("retention_days = true", "retention_days = True"),
        ("window_days = nan", "window_days"),
        ('site = "../other"', "site"),
        ("[[web.webhooks]]\nurl = 'http://a'\nsecrte = 'x'", "the nearest is 'web.webhooks.secret'"),
        ('timezone = "asia/shanghia"', "the nearest is 'Asia/Shanghai'"),
        ('device = "CUDA"', "the nearest is 'cuda'"),
        ("code_bits = 500", "the nearest is 512"),
        ('window_days = "15 days"', "the nearest is 15"),
        ("[web]\nport = 70000", "web.port = 70000: .*65535"),
        ("[web]\nwindow_days = 7", "move 'window_days' above the first"),
        ("[[cameras]]\nname = 'a'\nsmallest_faces = 50", "the nearest is 'cameras.smallest_face'"),
        ("workers 3", "not TOML.*line 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message, monkeypatch):
    monkeypatch.delenv("FACESTREAM_TIMEZONE")
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_settings(tmp_path / "site.toml")


def test_an_unknown_zone_is_named():
    with pytest.raises(UsageError, match="Mars/Olympus"):
        load_settings(timezone="Mars/Olympus")


def test_the_example_file_names_every_setting_and_changes_none():
    example = Path(__file__).parents[2] / "conf/facestream.toml"
    assert dict(load_settings(example)) == dict(load_settings())
    sections = (Settings, WebSettings, Webhook, CameraSettings, TaskSettings, WatchedFolder, PoolSettings)
    tables = {"cluster", "web", "webhooks", "cameras", "rules", "doors", "tasks", "watch", "pool", "sso"}
    names = {name for section in sections for name in section.model_fields} - tables
    assert [name for name in names if f"# {name} = " not in example.read_text()] == []


def test_the_cluster_example_holds_the_defaults():
    assert dict(load_settings(Path(__file__).parents[2] / "conf/cluster.toml")) == dict(load_settings(cluster={}))


def test_a_password_can_come_from_a_variable_and_shows_in_no_error(tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text('[cluster.kafka.options]\nsasl_plain_username = "hall"')
    monkeypatch.setenv("FACESTREAM_CLUSTER__KAFKA__OPTIONS__SASL_PLAIN_PASSWORD", "12345")
    options = load_settings(tmp_path / "site.toml").cluster.kafka.options
    assert options == {"sasl_plain_username": "hall", "sasl_plain_password": "12345"}
    with pytest.raises(UsageError, match=r"cluster\.redis") as refusal:
        load_settings(cluster={"redis": "redis://:secret@host", "kafka": [{"options": {"password": "secret"}}]})
    assert "secret" not in str(refusal.value)


def test_a_misspelt_cluster_setting_is_named():
    with pytest.raises(UsageError, match=r"'cluster\.storm\.shard'; the nearest is 'cluster\.storm\.shards'"):
        load_settings(cluster={"storm": {"shard": 3}})
