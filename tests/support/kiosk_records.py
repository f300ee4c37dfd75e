"""Documents of the kiosks' collections, for the test that every collection is reached."""

from facestream.doors.kiosks.records import KIOSKS, PAIRING_CODES, SavedCode, SavedKiosk
from facestream.times import MINUTE


def fill_kiosk_collections(bench):
    code = SavedCode(door="front", label="", by="admin", expires=bench.now + 10 * MINUTE)
    PAIRING_CODES.put(bench.store, "0" * 64, code)
    kiosk = SavedKiosk(door="front", label="", by="admin", paired=bench.now, token_digest="1" * 64)
    KIOSKS.put(bench.store, "2" * 12, kiosk)
