"""Saying what is wrong with a setting's value, and the nearest that would do, without showing a password."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import available_timezones

# A value at one of these can hold a password. So can anything under one of the tables.
_SECRET = (
    *("cameras", "address", "password", "web", "webhooks", "secret", "url", "cluster", "redis", "hdfs"),
    *("doors", "http", "mqtt", "osdp", "body", "key", "manual_card"),
    *("tasks", "database"),
    *("pool", "servers"),
    *("sso", "client_secret", "issuer"),
)
_SECRET_TABLES = {"options", "headers"}


def describe_fault(fault: Mapping[str, Any], hidden: Sequence[str] = ()) -> str:
    """Put one of pydantic's validation errors into a sentence. It quotes no value that is `hidden`, or may be."""
    names = [part for part in fault["loc"] if isinstance(part, str)]
    # Places in a list are counted from 1 for the user.
    where = ".".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    is_secret = names[-1] in _SECRET or _SECRET_TABLES.intersection(names) or fault["input"] in hidden
    if is_secret or isinstance(fault["input"], dict | list):
        return f"setting {where}: {fault['msg']}"
    nearest = _nearest_value(fault)
    advice = "" if nearest is None else f"; the nearest is {nearest!r}"
    return f"setting {where} = {fault['input']!r}: {fault['msg']}{advice}"


def _nearest_value(fault: Mapping[str, Any]) -> object:
    """Return a valid value near to the one given, or None.

    A number that is out of bounds gets none, since the message already names the bound.
    """
    given = str(fault["input"])
    context = fault.get("ctx", {})
    if fault["type"] == "multiple_of":
        return round(float(given) / context["multiple_of"]) * context["multiple_of"]
    if fault["type"] in ("int_parsing", "int_from_float", "float_parsing"):
        digits = re.search(r"\d+([.,]\d+)?", given)
        if digits is None:
            return None
        number = float(digits[0].replace(",", "."))
        return number if fault["type"] == "float_parsing" and not number.is_integer() else round(number)
    if fault["loc"] == ("timezone",):
        choices = sorted(available_timezones())
    else:
        # pydantic lists a setting's choices in quotes.
        choices = re.findall("'(.+?)'", context.get("expected", ""))
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(given.casefold(), folded, n=1, cutoff=0.4)
    return folded[nearest[0]] if nearest else None
