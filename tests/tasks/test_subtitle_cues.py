"""What the task `subtitles` does without a model: its template, and the way from timed words to a file."""

import io
import subprocess
import sys

import av
import numpy as np
import pytest
from pydantic import ValidationError

from facestream.tasks.speech.cues import Cue, Word, as_cues, lingering, write_cues
from facestream.tasks.speech.transcribing import place_words
from facestream.tasks.speech.utterances import RATE, Utterance, in_passages
from facestream.tasks.stock.subtitles import Subtitles


def spoken(text, each=0.3):
    return [Word(n * each, (n + 1) * each, f" {word}") for n, word in enumerate(text.split())]


def utterance(start, seconds):
    return Utterance(start, np.ones(seconds * RATE, np.float32))


def written(cues, format):
    file = io.StringIO()
    assert write_cues(cues, file, format) == len(cues)
    return file.getvalue()


@pytest.mark.parametrize("language", ["English", "EN", "zh-CN", "xx", ""])
def test_an_unknown_language_is_refused(language):
    with pytest.raises(ValidationError) as refusal:
        Subtitles(language=language)
    assert [(fault["loc"], fault["type"]) for fault in refusal.value.errors()] == [(("language",), "unknown_language")]


def test_without_the_extra_a_graph_is_checked_and_running_names_the_extra():
    program = """
import sys
sys.modules.update(dict.fromkeys(["faster_whisper", "ctranslate2", "safetensors", "tokenizers"]))
from facestream.tasks.stock.subtitles import Subtitles
Subtitles(language="zh").run(None)
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert said.endswith("is missing; install the extra: pip install '.[subtitles]'\n")


def test_a_long_utterance_is_parted_at_its_sentences_into_even_lines():
    words = spoken("Please wait behind the yellow line until you are called. An officer will then check your passport.")
    assert list(as_cues(words)) == [
        Cue(0, pytest.approx(3), ["Please wait behind the yellow", "line until you are called."]),
        Cue(pytest.approx(3), pytest.approx(5.1), ["An officer will then check your passport."]),
    ]


@pytest.mark.parametrize("each", [0.2, 2])
def test_no_word_is_lost_and_no_cue_is_too_wide_or_too_long(each):
    text = " ".join(f"word{number}" for number in range(70))
    cues = list(as_cues(spoken(text, each)))
    assert " ".join(line for cue in cues for line in cue.lines) == text
    assert max(len(line) for cue in cues for line in cue.lines) <= 42
    assert max(cue.end - cue.start for cue in cues) <= 7


def test_chinese_characters_count_double_and_get_no_spaces():
    text = "请在黄线后面等候" * 4
    [cue] = as_cues([Word(n / 10, (n + 1) / 10, character) for n, character in enumerate(text)])
    assert cue.lines == [text[:16], text[16:]]


def test_a_cue_lingers_but_not_into_the_next_or_past_the_end():
    cues = [Cue(0, 0.2, ["a"]), Cue(5, 5.2, ["b"]), Cue(5.5, 8, ["c"]), Cue(9, 9.1, ["d"])]
    assert [cue.end for cue in lingering(cues, end=9.5)] == [1, 5.5, 8.3, 9.5]


def test_text_stays_text_in_both_formats():
    cues = list(as_cues([Word(3599.9996, 3661.5, " <b>R&D\n\n--> {\\an8}")]))
    assert written(cues, "vtt") == "WEBVTT\n\n01:00:00.000 --> 01:01:01.500\n&lt;b&gt;R&amp;D --&gt; {\\an8}\n\n"
    assert written(cues, "srt") == "1\n01:00:00,000 --> 01:01:01,500\n\u2039b\u203aR&D --\u203a (\\an8)\n\n"


@pytest.mark.parametrize("format", ["vtt", "srt"])
def test_ffmpeg_reads_what_is_written(format):
    content = written([Cue(1.5, 3, ["One", "two"]), Cue(70, 71.25, ["你好"])], format)
    with av.open(io.BytesIO(content.encode())) as container:
        packets = [(packet.pts, packet.duration, bytes(packet).decode()) for packet in container.demux() if packet.size]
    assert packets == [(1500, 1500, "One\ntwo"), (70_000, 1250, "你好")]


def test_words_go_back_to_their_times_in_the_recording_and_span_no_pause():
    words = [Word(0.25, 1.5, " one"), Word(1.5, 2.05, " two"), Word(1.75, 2.5, " three")]
    assert place_words(words, [utterance(10, 2), utterance(100, 3), utterance(200, 1)]) == [
        [Word(10.25, 11.5, " one"), Word(11.5, 12, " two")],
        [Word(100, 100.5, " three")],
        [],
    ]


def test_a_passage_holds_as_much_as_whisper_hears_at_once():
    passages = in_passages(utterance(100 * n, seconds) for n, seconds in enumerate([10, 20, 1, 28, 2]))
    assert [[each.seconds for each in passage] for passage in passages] == [[10, 20], [1, 28], [2]]


def test_an_utterance_is_halved_where_it_is_quietest():
    whole = utterance(50, 12)
    whole.samples[7 * RATE : 7 * RATE + RATE // 10] = 0
    first, second = whole.halves()
    assert [first.start, first.end, second.start, second.end] == pytest.approx([50, 57.05, 57.05, 62])
