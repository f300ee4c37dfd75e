"""A card's number as the bits that a reader reports."""

from facestream.doors.triggers.contract import TriggerError
from facestream.settings.triggers import CARD_FORMATS, OsdpTrigger


def card_bits(card: int, settings: OsdpTrigger) -> str:
    """Give them as a text of 0 and 1. Raises TriggerError if the number does not fit: cut short, it is another's."""
    if not 0 <= card <= settings.highest_card:
        raise TriggerError(
            f"the card number does not fit {settings.format}; the highest is {settings.highest_card}", "card_too_large"
        )
    facility_bits, number_bits = CARD_FORMATS[settings.format]
    bits = f"{(settings.facility or 0) << number_bits | card:0{facility_bits + number_bits}b}"
    if not settings.format.startswith("wiegand"):
        return bits
    # Of an odd number of bits, the middle one counts in both halves.
    half = (len(bits) + 1) // 2
    even_parity = bits[:half].count("1") % 2
    odd_parity = 1 - bits[-half:].count("1") % 2
    return f"{even_parity}{bits}{odd_parity}"
