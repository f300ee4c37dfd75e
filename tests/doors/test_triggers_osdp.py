"""The OSDP trigger, against libosdp's control panel over a pseudo-terminal."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import osdp
import pytest
from door_hardware import KEY, osdp_panel, outcome, wait_until

from facestream.doors.triggers import make_trigger
from facestream.doors.triggers.card_formats import card_bits
from facestream.doors.triggers.contract import TriggerError
from facestream.settings.triggers import OsdpTrigger

pytestmark = pytest.mark.doors


def trigger_for(panel, **changes):
    return closing(make_trigger(OsdpTrigger(**panel.settings | changes), "hall", "staff"))


def cards(panel):
    return [int(bits[1:-1], 2) for _, bits in panel.openings]


@pytest.mark.parametrize(
    ("settings", "card", "bits"),
    [
        ({"facility": 1}, 1, "1 00000001 0000000000000001 0"),
        ({"facility": 255}, 65535, "0 11111111 1111111111111111 1"),
        ({}, 0x030003, "0 00000011 0000000000000011 1"),
        ({"format": "wiegand34", "facility": 1}, 3, "1 0000000000000001 0000000000000011 1"),
        ({"format": "wiegand37", "facility": 0}, 1 << 17, "1 0000000000000000 0100000000000000000 0"),
        ({"format": "raw32"}, 0x80000001, "10000000 00000000 00000000 00000001"),
    ],
)
def test_a_card_has_its_formats_bits_and_is_never_cut_short(settings, card, bits):
    settings = OsdpTrigger(port="port", key=KEY, **settings)
    assert card_bits(card, settings) == bits.replace(" ", "")
    assert len(card_bits(settings.highest_card, settings)) == len(bits.replace(" ", ""))
    with pytest.raises(TriggerError, match="does not fit"):
        card_bits(settings.highest_card + 1, settings)


@pytest.mark.parametrize("key", [KEY, None])
def test_each_opening_is_one_card(key):
    with osdp_panel(key) as panel, trigger_for(panel, facility=7, manual_card=9) as trigger:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda card: outcome(trigger, 20, card), [1, 2, 2, 3])) == ["opened"] * 4
        assert outcome(trigger, card=None) == "no_card"
        assert outcome(trigger, card=65536) == "card_too_large"
        assert outcome(trigger, 0, card=4) == "trigger_late"
        assert outcome(trigger, card=5, by_hand=True) == "opened"
        assert (trigger.problem, panel.library.is_sc_active(0)) == (None, bool(key))
    assert sorted(cards(panel)) == [7 << 16 | card for card in (1, 2, 2, 3, 9)]
    assert outcome(trigger, card=1) == "trigger_unreachable"


@pytest.mark.parametrize("key", ["f" * 32, None])
def test_a_panel_without_the_key_gets_no_card(key):
    with osdp_panel(key) as panel, trigger_for(panel, key=KEY, secure=True) as trigger:
        wait_until(lambda: trigger.problem.code == "trigger_login")
        assert outcome(trigger, 1, card=1) == "trigger_login"
    assert panel.cards_on_wire == 0


def test_a_panel_that_starts_later_gets_no_earlier_card():
    with osdp_panel(started=False) as panel, trigger_for(panel) as trigger:
        assert outcome(trigger, 0.2, card=1) == trigger.problem.code == "trigger_unreachable"
        panel.start()
        assert outcome(trigger, 20, card=2) == "opened"
    assert cards(panel) == [2]


def test_a_panel_that_polls_again_later_gets_no_earlier_card():
    with osdp_panel() as panel, trigger_for(panel) as trigger:
        assert outcome(trigger, 20, card=1) == "opened"
        panel.is_cut = True
        assert outcome(trigger, 0.3, card=2) in ("trigger_unreachable", "trigger_unconfirmed")
        panel.is_cut = False
        assert outcome(trigger, 20, card=3) == "opened"
    assert cards(panel) == [1, 3]


def test_a_card_that_was_lost_on_the_wire_is_repeated_only_in_time():
    with osdp_panel() as panel, trigger_for(panel) as trigger, ThreadPoolExecutor(1) as pool:
        panel.loses_cards = True
        repeated = pool.submit(outcome, trigger, 20, card=1)
        wait_until(lambda: panel.cards_on_wire)
        panel.loses_cards = False
        assert repeated.result() == "opened"

        panel.loses_cards = True
        assert outcome(trigger, 0.7, card=2) == "trigger_unconfirmed"
        panel.loses_cards = False
        assert outcome(trigger, 30, card=3) == "opened"
    assert cards(panel) == [1, 3]


def test_a_port_is_taken_up_when_it_appears_and_by_one_door_only(tmp_path):
    with osdp_panel(started=False) as panel, trigger_for(panel, port=tmp_path / "port") as trigger:
        assert outcome(trigger, card=1) == "trigger_unreachable"
        assert "No such file" in str(trigger.problem)
        (tmp_path / "port").symlink_to(panel.settings["port"])
        panel.start()
        wait_until(lambda: trigger.problem is None)
        with trigger_for(panel) as second:
            assert outcome(second, card=2) == "trigger_unreachable"
            assert "another door" in str(second.problem)
        assert outcome(trigger, card=3) == "opened"
        assert outcome(trigger, by_hand=True) == "no_card"
    assert cards(panel) == [3]


def test_the_panel_cannot_change_the_key_but_may_use_the_buzzer():
    with osdp_panel() as panel, trigger_for(panel) as trigger:
        assert outcome(trigger, 20, card=1) == "opened"
        settled = []
        panel.library.set_command_completion_handler(lambda _address, _command, status: settled.append(status))
        panel.library.submit_command(0, osdp.commands.Buzzer(on_count=1, off_count=1, rep_count=1))
        panel.library.submit_command(0, osdp.commands.Status(type=osdp.StatusReportType.Local))
        panel.library.submit_command(0, osdp.commands.Keyset(data=bytes(range(16, 32))))
        wait_until(lambda: len(settled) == 3)
    assert [status.name for status in settled] == ["Ok", "Ok", "Failed"]
