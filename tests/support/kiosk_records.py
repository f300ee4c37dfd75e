"""Documents of the kiosks' collections, for tests whose settings have no door."""

from facestream.doors.kiosks import pairing
from facestream.doors.kiosks.records import PAIRING_CODES, SavedCode
from facestream.times import MINUTE


def _put_code(bench, code):
    saved = SavedCode(door="front", label="", by="admin", expires=bench.now + MINUTE)
    PAIRING_CODES.put(bench.store, pairing._digest_of_code(code), saved)


def paired_token(bench):
    _put_code(bench, "USED")
    return pairing.pair(bench.opened.session, "USED")


def fill_kiosk_collections(bench):
    paired_token(bench)
    _put_code(bench, "UNUSED")
