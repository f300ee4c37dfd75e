"""Pairing a tablet to a door: an admin makes a code, and the tablet trades it for a token."""

import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from facestream.doors.kiosks.records import KIOSKS, PAIRING_CODES, SavedCode, SavedKiosk
from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.texts import valid_text
from facestream.times import MINUTE

CODE_MINUTES = 10
LONGEST_LABEL = 64
# Crockford's base 32, which has no letters that look like digits. Twelve of them are 60 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOK_ALIKES = str.maketrans("OIL", "011")
_GROUPS = 3
_GROUP_LENGTH = 4
_ID_LENGTH = 12
_ID = re.compile(f"[0-9a-f]{{{_ID_LENGTH}}}")


@dataclass(frozen=True)
class PairingCode:
    code: str
    door: str
    expires: datetime


@dataclass(frozen=True)
class PairedKiosk:
    id: str
    door: str
    label: str
    by: str
    """The admin who made its code."""
    paired: datetime


def make_code(session: Session, door: str, label: str = "") -> PairingCode:
    """Make a code that pairs one tablet to `door`, and end the door's earlier code. It cannot be read again.

    Raises NotFoundError unless the settings have a kiosk door of that name, and UsageError for a bad label.
    """
    require_kiosk_door(session, door)
    label = valid_text(label).strip()
    if len(label) > LONGEST_LABEL or not label.isprintable():
        raise UsageError(f"a tablet's label is at most {LONGEST_LABEL} printable characters", "bad_kiosk_label")
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(_GROUP_LENGTH)) for _ in range(_GROUPS))
    code = "-".join(groups)
    saved = SavedCode(door=door, label=label, by=session.actor.name, expires=session.clock() + CODE_MINUTES * MINUTE)
    audit(session, "make pairing code", details=[door, label])
    earlier = [key for key, other in PAIRING_CODES.scan(session.store).items() if other.door == door]
    PAIRING_CODES.put_many(session.store, {**dict.fromkeys(earlier), _digest_of_code(code): saved})
    return PairingCode(code, door, session.local(saved.expires))


def pair(session: Session, code: str) -> str:
    """Use up a code, and return the new kiosk's token. Raises RefusedError if the code is wrong, used or expired."""
    key = _digest_of_code(code)
    saved = PAIRING_CODES.get(session.store, key)
    # The lower limit keeps a clock that is set back from making a code last.
    if saved is None or not 0 < saved.expires - session.clock() <= (CODE_MINUTES + 1) * MINUTE:
        raise _refuse_code(session)
    PAIRING_CODES.put(session.store, key, None)
    # The id follows from the code, so of two tablets that send one code at once, only the first is stored.
    kiosk_id = _digest(key)[:_ID_LENGTH]
    token = f"{kiosk_id}.{secrets.token_urlsafe(32)}"
    kiosk = SavedKiosk(
        door=saved.door, label=saved.label, by=saved.by, paired=session.clock(), token_digest=_digest(token)
    )

    def unless_paired(other: SavedKiosk | None) -> SavedKiosk:
        if other:
            raise _refuse_code(session)
        return kiosk

    KIOSKS.update(session.store, kiosk_id, unless_paired)
    # If this fails, nobody is given the token.
    audit(session, "pair kiosk", details=[saved.door, saved.label, kiosk_id])
    return token


def kiosk_for(session: Session, token: str) -> PairedKiosk | None:
    """The kiosk for which a token stands, if it still does."""
    kiosk_id = token.partition(".")[0]
    saved = _saved(session, kiosk_id)
    if saved is None or not secrets.compare_digest(saved.token_digest, _digest(token)):
        return None
    return _described(session, kiosk_id, saved)


def list_kiosks(session: Session, door: str | None = None) -> list[PairedKiosk]:
    """The tablets of one door, or of all, the oldest first."""
    stored = KIOSKS.scan(session.store)
    kiosks = (_described(session, key, saved) for key, saved in stored.items() if door in (None, saved.door))
    return sorted(kiosks, key=lambda kiosk: kiosk.paired)


def unpair(session: Session, kiosk_id: str) -> PairedKiosk:
    """End a kiosk's token, and return what it was. Raises NotFoundError."""
    saved = _saved(session, kiosk_id)
    if saved is None:
        raise NotFoundError(f"there is no kiosk {kiosk_id!r}; 'facestream kiosk list' names them", "no_kiosk")
    audit(session, "unpair kiosk", details=[saved.door, saved.label, kiosk_id])
    KIOSKS.put(session.store, kiosk_id, None)
    return _described(session, kiosk_id, saved)


def require_kiosk_door(session: Session, door: str) -> None:
    """Raise NotFoundError unless the settings have a kiosk door of this name."""
    names = [own.name for own in session.settings.doors if own.kiosk]
    if door not in names:
        known = f"they have {', '.join(names)}" if names else "add one under [[doors]], with kiosk = true"
        raise NotFoundError(f"the settings have no kiosk door {door!r}; {known}", "no_kiosk_door")


def _refuse_code(session: Session) -> RefusedError:
    """Log a refusal, and return its error. It does not say which of the three causes it was."""
    refusal = RefusedError("the pairing code is wrong, used or expired", "wrong_code")
    audit(session, "pair kiosk", failure=refusal)
    return refusal


def _saved(session: Session, kiosk_id: str) -> SavedKiosk | None:
    return KIOSKS.get(session.store, kiosk_id) if _ID.fullmatch(kiosk_id) else None


def _described(session: Session, kiosk_id: str, saved: SavedKiosk) -> PairedKiosk:
    return PairedKiosk(kiosk_id, saved.door, saved.label, saved.by, session.local(saved.paired))


def _digest_of_code(typed: str) -> str:
    """The same in any letter case, with any spaces or dashes, and at a Chinese keyboard's full width."""
    plain = unicodedata.normalize("NFKC", valid_text(typed)).upper().translate(_LOOK_ALIKES)
    return _digest("".join(filter(str.isalnum, plain)))


def _digest(secret: str) -> str:
    return hashlib.sha256(valid_text(secret).encode()).hexdigest()
