"""Every code has words in both languages."""

import json
import re
from pathlib import Path

import facestream
from facestream.words import Language, phrase, words_in

SOURCE = Path(facestream.__file__).parent
ENGLISH = words_in(Language.EN).texts
CHINESE = words_in(Language.ZH).texts


def test_no_code_is_in_two_files():
    for language in Language:
        files = [json.loads(path.read_bytes()) for path in (SOURCE / "words" / language).iterdir()]
        assert len(words_in(language).texts) == sum(map(len, files))


def test_both_languages_have_the_same_codes_with_the_same_values():
    assert {code for code in ENGLISH if not code.endswith(".one")} == CHINESE.keys()
    values = re.compile("{.+?}").findall
    assert [code for code in CHINESE if set(values(CHINESE[code])) != set(values(ENGLISH[code]))] == []


def test_every_code_in_the_console_has_words():
    scripts = "".join(script.read_text() for script in SOURCE.rglob("*.js"))
    assert set(re.findall(r'\bt\("([^"]+)"', scripts)) - ENGLISH.keys() == set()


def test_a_phrase_is_put_into_words_with_its_values():
    visits = phrase("count.inAll", count=phrase("visits", n=1200))
    assert "1,200 visits" in words_in(Language.EN).say(visits)
    assert "1,200 次" in words_in(Language.ZH).say(visits)
    assert words_in(Language.EN)("visits", n=1) == "1 visit"
    assert words_in(Language.EN)("entry.removeTitle", name="{n} \\1") == "Remove {n} \\1?"
