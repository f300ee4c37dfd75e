"""Every code has words in both languages."""

import ast
import json
import re
from pathlib import Path

import pytest

import facestream
from facestream import FacestreamError, errors
from facestream.accounts.accounts import Role
from facestream.cameras.states import CameraState
from facestream.errors import code_of
from facestream.people.marks import MarkKind
from facestream.people.notes import Outcome
from facestream.records import Flaw
from facestream.reports.people_lists import Show
from facestream.rules import Counted
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.listings import ListKind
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


def calls_in_source():
    """Each call, as the name of what is called and its arguments."""
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call):
                yield getattr(node.func, "id", None) or getattr(node.func, "attr", ""), node.args


def literals(node):
    """The texts that an argument can be, where the source spells them out."""
    if isinstance(node, ast.IfExp):
        return literals(node.body) | literals(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) and isinstance(node.value, str) else set()


def test_every_code_of_an_error_an_action_or_a_phrase_has_words():
    places = {"audit": 1, "audited": 1, "audit_list": 1, "audit_in_commit": 3, "_changing": 1, "_audit": 0}
    codes = {f"error.{code_of(kind('x'))}" for kind in (FacestreamError, *errors._GENERAL_CODES)}
    for name, arguments in calls_in_source():
        if name == "PydanticCustomError":
            codes |= {f"graph.fault.{code}" for code in literals(arguments[0])}
        elif (name.endswith("Error") or name == "__init__") and name != "OSError" and len(arguments) == 2:
            codes |= {f"error.{code}" for code in literals(arguments[1])}
        elif name == "failure":
            codes |= {f"error.{code}" for code in literals(arguments[2])}
        elif name in places:
            codes |= {f"action.{action}" for action in literals(arguments[places[name]])}
        elif name == "phrase":
            codes |= literals(arguments[0])
    assert {"error.held", "error.cross_site", "action.drop photo", "detail.cleared"} <= codes
    assert codes - CHINESE.keys() == set()


@pytest.mark.parametrize(
    ("prefix", "values"),
    [
        ("role.", Role),
        ("list.", Show),
        ("lists.", ListKind),
        ("state.", MarkKind),
        ("outcome.", Outcome),
        ("revision.is.", {*AlertStatus, *MarkKind} - {MarkKind.EXEMPT}),
        ("detail.alerts.", AlertStatus),
        ("camera.", CameraState),
        ("health.flaw.", Flaw),
        ("", Counted),
    ],
)
def test_every_value_that_is_shown_has_words(prefix, values):
    assert {f"{prefix}{value}" for value in values} - CHINESE.keys() == set()


def test_no_message_of_the_console_names_a_flag_of_the_command_line():
    # Only the command line makes those reports.
    console = [text for code, text in (*ENGLISH.items(), *CHINESE.items()) if not code.startswith("report.")]
    assert [text for text in console if re.search("--[a-z]", text)] == []
