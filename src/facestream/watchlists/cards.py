"""A listing's card number, which a door reports to the site's panel. It is a credential, so no error quotes one."""

import re
import unicodedata

from facestream.errors import UsageError

# The highest whole number that every reader of JSON keeps exactly.
HIGHEST_CARD = 2**53 - 1
# A spreadsheet keeps 15 digits of a number, and turns the rest to zeros.
_ROUNDED_FROM = 10**15
_DIGITS = re.compile(r"0*([0-9]{1,16})(?:\.0+)?")


def card_number(given: object) -> int:
    """Read a number as it is printed on a card or exported, such as 0012345 or 12345.0. Raises UsageError."""
    found = _DIGITS.fullmatch(unicodedata.normalize("NFKC", str(given)).strip())
    if not found or not 1 <= int(found[1]) <= HIGHEST_CARD:
        raise UsageError(f"a card number is decimal digits alone, from 1 to {HIGHEST_CARD}", "bad_card")
    return int(found[1])


def optional_card(given: int | str | None) -> int | None:
    return None if given is None else card_number(given)


def card_in_cell(cell: object) -> int:
    """Read a spreadsheet's cell. Raises UsageError, also for a number that the spreadsheet may have rounded."""
    if isinstance(cell, int | float) and cell >= _ROUNDED_FROM:
        raise UsageError("a spreadsheet rounds a card number of over 15 digits; store it as text", "rounded_card")
    return card_number(cell)
