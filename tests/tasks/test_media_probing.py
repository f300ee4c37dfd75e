"""What a probe finds, and what it refuses."""

import json

import av
import pytest
from marked_films import codes_of, write_film, write_sound
from tasking import run_task

from facestream.errors import UnreadableError, code_of
from facestream.sources.video import Video
from facestream.tasks.media.probing import probe
from facestream.tasks.media.selecting import pictures_at
from facestream.tasks.media.sound import read_sound
from facestream.tasks.stock.probe import Probe


def test_the_report_describes_the_video_as_a_player_shows_it(tmp_path):
    film = write_film(tmp_path / "phone.mp4", turn=90)
    result = run_task(Probe(), film, tmp_path)
    report = json.loads((tmp_path / "node.json").read_text())
    assert (result.answer, result.warnings) == ("sound", [])
    assert report["seconds"] == pytest.approx(2, abs=0.03)
    assert report["bytes"] == film.stat().st_size
    assert report["sound"] == {"codec": "aac", "channels": 1, "sample_rate": 48_000}
    expected = {"codec": "h264", "width": 192, "height": 108, "rotation": 90, "frames_per_second": 25}
    assert expected.items() <= report["picture"].items()


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv", "h264"])
def test_a_silent_video_is_measured_in_any_container(tmp_path, suffix):
    film = write_film(tmp_path / f"film.{suffix}", sound=None)
    assert run_task(Probe(), film, tmp_path).answer == "silent"
    media = probe(film)
    assert (media.seconds, media.cut_short) == (pytest.approx(2), False)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("wav", "pcm_s16le"), ("mp3", "mp3"), ("m4a", "aac"), ("flac", "flac"), ("ogg", "libopus"), ("aac", "aac")],
)
def test_an_audio_file_has_no_picture(tmp_path, suffix, codec):
    media = probe(write_sound(tmp_path / f"sound.{suffix}", codec, seconds=1))
    assert (media.picture, media.sound.channels, media.cut_short) == (None, 2, False)
    assert media.seconds == pytest.approx(1, abs=0.05)


def test_sound_that_outlasts_the_picture_counts_in_the_length(tmp_path):
    media = probe(write_film(tmp_path / "film.mkv", seconds=1, sound=(0, 3)))
    assert (media.picture.seconds, media.cut_short) == (pytest.approx(1), False)
    assert media.seconds == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize(("suffix", "muxer_options"), [("mp4", {"movflags": "faststart"}), ("mkv", {})])
def test_a_truncated_file_is_as_long_as_what_is_left(tmp_path, suffix, muxer_options):
    film = write_film(tmp_path / f"film.{suffix}", seconds=8, muxer_options=muxer_options)
    film.write_bytes(film.read_bytes()[: film.stat().st_size * 2 // 3])
    assert 2 < probe(film).seconds < 6
    assert codes_of(run_task(Probe(), film, tmp_path).warnings) == ["cutShort"]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_only_the_ends_of_an_indexed_file_are_read(tmp_path, monkeypatch, suffix):
    film = write_film(tmp_path / f"film.{suffix}", seconds=20, size=(48, 32), sound=None)
    read = []
    packets = Video._packets
    monkeypatch.setattr(Video, "_packets", lambda video: (read.append(p) or p for p in packets(video)))
    assert probe(film).seconds == pytest.approx(20)
    assert len(read) < 50


@pytest.mark.parametrize("content", [b"", b"a shopping list\n" * 100])
@pytest.mark.parametrize("suffix", ["mp4", "mp3", "wav", "aac", "flac"])
def test_what_is_no_recording_is_refused(tmp_path, suffix, content):
    (tmp_path / f"file.{suffix}").write_bytes(content)
    with pytest.raises(UnreadableError) as raised:
        probe(tmp_path / f"file.{suffix}")
    assert code_of(raised.value) in ("unreadable", "no_media")


def test_a_file_that_lasts_for_days_is_refused(tmp_path):
    film = write_film(tmp_path / "film.mkv", numbers=[0, 25 * 3600 * 49], sound=None)
    with pytest.raises(UnreadableError, match="48 hours"):
        probe(film)


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.wav", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_no_reader_follows_a_playlist(tmp_path, name, playlist):
    write_film(tmp_path / "other.ts")
    path = tmp_path / name
    path.write_text(playlist)
    with av.open(path) as unguarded:
        assert unguarded.streams.audio
    with pytest.raises(UnreadableError):
        probe(path)
    with pytest.raises(UnreadableError):
        next(read_sound(path, rate=16_000, layout="mono", format="s16"))
    with pytest.raises(UnreadableError):
        next(pictures_at(path, [0]))
