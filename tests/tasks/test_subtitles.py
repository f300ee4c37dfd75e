"""The task `subtitles` with the real whisper-tiny, on speech that Flite makes."""

import os
import re
import shutil
import subprocess
import sys
import threading
import tracemalloc
from difflib import SequenceMatcher
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat

import av
import numpy as np
import pytest
from fetch_test_models import fetch_whisper
from tasking import run_task

from facestream.errors import FacestreamError
from facestream.tasks.speech.choices import LANGUAGES
from facestream.tasks.speech.transcribing import Transcription
from facestream.tasks.speech.utterances import RATE, Utterance, find_utterances
from facestream.tasks.speech.whisper import Whisper
from facestream.tasks.stock.subtitles import Subtitles
from facestream.words import phrase

pytestmark = pytest.mark.tasks

TRAIN = "The morning train was late because of heavy snow."
PASSPORT = "Please keep your passport ready."
BREAD = "She bought fresh bread and a bottle of milk."
CROWD = "A small crowd gathered outside the station to watch the fireworks."
TINY = Subtitles(model="tiny")


@pytest.fixture(scope="module")
def whisper_models():
    return fetch_whisper()


@pytest.fixture(scope="module")
def whisper(whisper_models):
    return Whisper("tiny", whisper_models, "en", threads=1)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """Each sentence's samples, with no silence around them."""
    path = tmp_path_factory.mktemp("speech") / "sentence.wav"
    sentences = {}
    for sentence in (TRAIN, PASSPORT, BREAD, CROWD):
        subprocess.run(["flite", "-voice", "rms", "-t", sentence, "-o", path], check=True)
        with av.open(path) as container:
            samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode()]) / np.float32(32768)
        loud = np.flatnonzero(abs(samples) > 0.01)
        sentences[sentence] = samples[loud[0] : loud[-1]]
    return sentences


@pytest.fixture
def one_sentence(tmp_path, speech):
    return record(tmp_path / "sentence.mkv", laid_out({1: speech[PASSPORT]}, seconds=5))


def laid_out(parts, seconds):
    sound = np.zeros(seconds * RATE, np.float32)
    for start, samples in parts.items():
        sound[round(start * RATE) :][: len(samples)] = samples
    return sound


def in_one_breath(parts):
    return np.concatenate([np.pad(samples, (0, RATE // 4)) for samples in parts])


def record(path, sound, sound_starts=0):
    """A dark video, whose sound may begin some seconds after its picture."""
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg4", 1, width=32, height=32)
        audio = container.add_stream("aac", 44_100, layout="stereo")
        for _ in range(sound_starts + len(sound) // RATE):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = RATE
        frame.time_base = Fraction(1, RATE)
        frame.pts = sound_starts * RATE
        container.mux([*video.encode(), *audio.encode(frame), *audio.encode()])
    return path


def words(text):
    return re.findall(r"\w+", text.lower())


def mistakes(said, text):
    """Words that are wrong, missing or added. The smallest model makes a few, and not the same on every processor."""
    changes = SequenceMatcher(None, said, words(text), autojunk=False).get_opcodes()
    return sum(max(a_end - a, b_end - b) for kind, a, a_end, b, b_end in changes if kind != "equal")


def read_cues(path):
    """As FFmpeg reads them."""
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
        return [(p.pts / 1000, (p.pts + p.duration) / 1000, words(bytes(p).decode())) for p in packets]


def music(seconds):
    """Plucked chords, over a drum."""
    random = np.random.default_rng(0)
    time = np.arange(RATE // 2) / RATE
    beats = []
    for root in 220 * 2 ** (random.choice([0, 3, 5, 7, 10], 2 * seconds) / 12):
        chord = sum(np.sin(2 * np.pi * root * note * n * time) / n for note in (1, 1.25, 1.5) for n in (1, 2, 3))
        beats.append(chord * np.exp(-4 * time) / 10 + random.normal(0, 0.1, len(time)) * np.exp(-40 * time))
    return np.concatenate(beats).astype(np.float32)


def in_new_process(source, out, models, *wrapper):
    """Start the task in a process that reads the environment afresh. It prints its error's code and message."""
    program = f"""
import sys
sys.path[:] = {sys.path}
from pathlib import Path
from tasking import run_tasks
from facestream.tasks.stock.subtitles import Subtitles
tasks = dict(node=Subtitles(model="tiny", language="en"))
result = run_tasks(tasks, Path({str(source)!r}), Path({str(out)!r}), models={models and str(models)!r}, workers=1)
if isinstance(result["node"], Exception):
    print(result["node"].code, result["node"])
"""
    return subprocess.Popen([*wrapper, sys.executable, "-c", program], stdout=subprocess.PIPE, text=True)


def test_each_sentence_is_written_at_its_time_in_the_video(tmp_path, speech, whisper_models):
    # The third lies across the end of the first block that is searched for speech.
    starts = {TRAIN: 1, PASSPORT: 41.5, BREAD: 115.5, CROWD: 125}
    sound = laid_out({start: speech[text] for text, start in starts.items()} | {10: music(20)}, seconds=131)
    source = record(tmp_path / "talk.mkv", sound, sound_starts=3)
    result = run_task(TINY, source, tmp_path / "out", models=whisper_models, workers=1)

    cues = read_cues(tmp_path / "out/node.vtt")
    assert sum(mistakes(said, text) for (_, _, said), text in zip(cues, starts, strict=True)) <= 2
    assert [start for start, _, _ in cues] == pytest.approx([3 + start for start in starts.values()], abs=0.3)
    # A cue stays for a moment after its last word.
    ends = [3 + start + len(speech[text]) / RATE + 0.2 for text, start in starts.items()]
    assert [end for _, end, _ in cues] == pytest.approx(ends, abs=0.3)
    assert result.facts == [
        phrase("task.subtitles.fact.cues", n=4),
        phrase("task.subtitles.fact.language", language="en"),
    ]
    assert result.warnings == []


def test_srt_in_a_given_language(tmp_path, one_sentence, whisper_models):
    task = Subtitles(model="tiny", language="en", format="srt")
    result = run_task(task, one_sentence, tmp_path / "out", models=whisper_models, workers=1)
    [(start, _, said)] = read_cues(tmp_path / "out/node.srt")
    assert (start, said) == (pytest.approx(1, abs=0.3), words(PASSPORT))
    assert result.facts == [phrase("task.subtitles.fact.cues", n=1)]


def test_speech_with_no_pause_for_longer_than_whisper_hears_is_all_written(whisper, speech):
    sentences = [TRAIN, PASSPORT, BREAD, CROWD, BREAD, TRAIN, CROWD, PASSPORT, TRAIN, BREAD, PASSPORT, CROWD]
    sound = in_one_breath(speech[text] for text in sentences)
    reached = []
    cues = list(Transcription(whisper, reached.append).cues([sound]))
    said = words(" ".join(line for cue in cues for line in cue.lines))
    assert mistakes(said, " ".join(sentences)) < len(words(PASSPORT))
    assert reached[0] < 30 < reached[-1] == pytest.approx(len(sound) / RATE, abs=0.5)


def test_speech_too_long_for_one_transcript_is_heard_in_halves(whisper, speech, monkeypatch):
    # English never comes near the real limit.
    monkeypatch.setattr("facestream.tasks.speech.whisper._MOST_TOKENS", 32)
    sentences = [CROWD, TRAIN, BREAD, PASSPORT]
    sound = in_one_breath(speech[text] for text in sentences)
    cues = list(Transcription(whisper, lambda seconds: None).cues([sound]))
    assert mistakes(words(" ".join(line for cue in cues for line in cue.lines)), " ".join(sentences)) <= 2


def test_silence_a_tone_noise_and_music_give_an_empty_file_and_a_warning(tmp_path, whisper_models):
    tone = np.sin(2 * np.pi * 440 * np.arange(5 * RATE) / RATE) / 2
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    source = record(tmp_path / "music.mkv", laid_out({5: tone, 10: noise, 15: music(15)}, seconds=30))
    result = run_task(TINY, source, tmp_path / "out", models=whisper_models, workers=1)
    assert (tmp_path / "out/node.vtt").read_text() == "WEBVTT\n\n"
    assert result.warnings == [phrase("task.subtitles.warning.noSpeech")]


def test_music_that_is_taken_for_a_voice_gets_no_words_and_is_named(
    tmp_path, one_sentence, whisper_models, monkeypatch
):
    monkeypatch.setattr("facestream.tasks.speech.transcribing.find_utterances", lambda _: [Utterance(2.5, music(2))])
    result = run_task(TINY, one_sentence, tmp_path / "out", models=whisper_models, workers=1)
    assert read_cues(tmp_path / "out/node.vtt") == []
    assert result.warnings == [phrase("task.subtitles.warning.unclear", seconds=2, time="00:00:02.500")]


def test_a_long_recording_is_searched_in_bounded_memory(speech):
    second = np.zeros(RATE, np.float32)
    tracemalloc.start()
    try:
        [found] = find_utterances(chain(repeat(second, 1200), [speech[TRAIN], second]))
        _, most_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found.start == pytest.approx(1200, abs=0.3)
    assert most_bytes < 1200 * second.nbytes / 2


def test_the_languages_that_are_accepted_are_the_models(whisper_models):
    published = (whisper_models / "whisper-tiny/generation_config.json").read_text()
    assert set(re.findall(r"<\|(\w+)\|>", published)) == LANGUAGES


def test_two_workers_convert_a_folders_model_at_once_with_no_network(
    tmp_path, one_sentence, whisper_models, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # The task must turn telemetry off by itself.
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    watched = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o"]
    workers = {
        name: in_new_process(one_sentence, tmp_path / name, whisper_models, *watched, tmp_path / f"{name}.log")
        for name in "ab"
    }
    assert [worker.communicate()[0] for worker in workers.values()] == ["", ""]
    for name in workers:
        assert read_cues(tmp_path / name / "node.vtt")[0][2] == words(PASSPORT)
        assert "AF_INET" not in (tmp_path / f"{name}.log").read_text()
    kept = [path.parent for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert kept == [tmp_path / "cache/facestream/compiled"]


def test_with_no_folder_the_model_comes_from_the_hub(tmp_path, one_sentence):
    run_task(TINY, one_sentence, tmp_path / "out", workers=1)
    assert read_cues(tmp_path / "out/node.vtt")[0][2] == words(PASSPORT)


def test_a_hub_that_refuses_is_named_with_the_way_round_it(tmp_path, one_sentence, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        said, _ = in_new_process(one_sentence, tmp_path / "out", None).communicate()
        hub.shutdown()
    assert said.startswith("no_speech_model cannot download")
    assert "--local-dir DIR/whisper-tiny" in said


def test_a_folder_that_lacks_a_file_or_holds_another_is_refused(tmp_path, one_sentence, whisper_models):
    folder = tmp_path / "models/whisper-tiny"
    shutil.copytree(whisper_models / folder.name, folder, copy_function=os.symlink)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(FacestreamError, match=r"lacks whisper-tiny/tokenizer\.json") as missing:
        run_task(TINY, one_sentence, tmp_path / "out", models=folder.parent)
    (folder / "tokenizer.json").write_text("{}")
    with pytest.raises(FacestreamError, match=r"tokenizer\.json is damaged") as damaged:
        run_task(TINY, one_sentence, tmp_path / "out", models=folder.parent)
    assert missing.value.code == damaged.value.code == "no_speech_model"
    assert list((tmp_path / "out").iterdir()) == []
