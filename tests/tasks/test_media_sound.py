"""Sound is read, and extracted, in step with the pictures."""

import av
import numpy as np
import pytest
from marked_films import beeps_among, beeps_in, codes_of, write_film, write_sound
from tasking import run_task

from facestream.tasks.media.probing import probe
from facestream.tasks.media.sound import _gapless, read_sound
from facestream.tasks.stock.audio import Audio


def beeps_read(path):
    return beeps_among(list(read_sound(path, rate=16_000, layout="mono", format="s16")))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_sound_that_starts_late_gets_silence_first(tmp_path, suffix):
    assert beeps_read(write_film(tmp_path / f"film.{suffix}", sound=(0.5, 2))) == pytest.approx([1], abs=0.005)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_sound_from_before_the_first_frame_is_cut_off(tmp_path, suffix):
    film = write_film(tmp_path / f"film.{suffix}", numbers=range(10, 50), flashes=(0.1, 1))
    assert beeps_read(film) == pytest.approx([0.6], abs=0.005)


def test_a_gap_is_filled_with_silence(tmp_path):
    film = write_film(tmp_path / "film.mkv", flashes=(0.2, 1.6), sound_gap=(0.5, 1.2))
    assert beeps_read(film) == pytest.approx([0.2, 1.6], abs=0.005)


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_a_drifting_clock_is_followed(speed):
    pieces = [(number * speed / 10, np.full((100, 1), number)) for number in range(1, 1001)]
    samples = np.concatenate(list(_gapless(pieces, 1000)))[:, 0]
    assert np.argmax(samples == 1000) / 1000 == pytest.approx(100 * speed, abs=0.031)


def test_frames_have_the_size_and_stamps_that_were_asked_for(tmp_path):
    sound = write_sound(tmp_path / "sound.wav", "pcm_s16le")
    frames = list(read_sound(sound, rate=16_000, layout="mono", format="fltp", frame_size=3000))
    assert [frame.samples for frame in frames] == [3000] * 10 + [2000]
    assert [frame.pts for frame in frames] == list(range(0, 32_000, 3000))
    assert {(frame.format.name, frame.layout.name) for frame in frames} == {("fltp", "mono")}


@pytest.mark.parametrize(
    ("format", "codec"), [("m4a", "aac"), ("mp3", "mp3"), ("opus", "opus"), ("flac", "flac"), ("wav", "pcm_s16le")]
)
def test_audio_is_extracted_in_step_and_without_metadata(tmp_path, format, codec):
    film = write_film(tmp_path / "film.mkv", sound=(0.5, 2), metadata={"title": "Private title"})
    assert run_task(Audio(format=format), film, tmp_path).warnings == []
    output = tmp_path / f"node.{format}"
    media = probe(output)
    assert (media.picture, media.sound.codec) == (None, codec)
    assert media.seconds == pytest.approx(2, abs=0.06)
    assert beeps_read(output) == pytest.approx([1], abs=0.005)
    assert b"Private title" not in output.read_bytes()


def test_a_steady_tone_makes_a_whole_mp3(tmp_path):
    tone = write_sound(tmp_path / "tone.wav", "pcm_s16le", seconds=3, beeps=np.arange(0, 3, 0.08))
    run_task(Audio(format="mp3", sample_rate=44_100, mono=True), tone, tmp_path)
    assert probe(tmp_path / "node.mp3").seconds == pytest.approx(3, abs=0.06)


def test_audio_for_speech_can_be_mono_at_16_khz(tmp_path):
    run_task(Audio(format="wav", sample_rate=16_000, mono=True), write_sound(tmp_path / "a.flac", "flac"), tmp_path)
    with av.open(tmp_path / "node.wav") as container:
        context = container.streams.audio[0].codec_context
        assert (context.sample_rate, context.channels) == (16_000, 1)
    assert beeps_in(tmp_path / "node.wav") == pytest.approx([1], abs=0.005)


def test_a_downmix_and_another_rate_are_named(tmp_path):
    film = write_film(tmp_path / "film.mp4", layout="5.1")
    result = run_task(Audio(format="opus", sample_rate=44_100), film, tmp_path)
    assert codes_of(result.warnings) == ["downmixed", "otherRate"]
    assert probe(tmp_path / "node.opus").sound.channels == 2
