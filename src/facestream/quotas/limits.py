"""The quotas themselves. They lie in the site's store, so that every process goes by a change at once."""

from dataclasses import dataclass, replace
from enum import StrEnum

from facestream.documents.collection import SiteValue
from facestream.errors import RefusedError, UsageError
from facestream.quotas.sizes import size_text
from facestream.session.audit import audited
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.words import Phrase, phrase

# The codes of the errors that keep footage from being counted.
CAMERA_QUOTA = "camera_quota"
STORAGE_QUOTA = "storage_quota"


class Resource(StrEnum):
    """What a quota limits. Each is a field of `Quotas`, and of `Usage`."""

    CAMERAS = "cameras"
    STORAGE = "storage"
    LISTINGS = "listings"
    JOBS = "jobs"

    def amount_text(self, amount: int) -> str:
        return size_text(amount) if self is Resource.STORAGE else f"{amount:,}"


@dataclass(frozen=True)
class Quotas:
    """The most that a site may use. None is no limit."""

    cameras: int | None = None
    storage: int | None = None
    """In bytes."""
    listings: int | None = None
    """On all of its watchlists together."""
    jobs: int | None = None
    """Those that run at once."""

    def of(self, resource: Resource) -> int | None:
        quota: int | None = getattr(self, resource)
        return quota


class QuotaError(RefusedError):
    """The site is at a quota. What it holds stays."""


_QUOTAS = SiteValue("quotas", Quotas)


def read_quotas(store: Store) -> Quotas:
    return _QUOTAS.get(store) or Quotas()


def set_quotas(session: Session, **changes: int | None) -> Quotas:
    """Set the quotas that are named, and return them all. None lifts one. Raises UsageError for one that is wrong.

    It needs no writer, and several processes may call it at once. A change is audited, and deletes nothing.
    """
    for name, quota in changes.items():
        if name not in list(Resource):
            raise UsageError(f"a quota is one of {', '.join(Resource)}, not {name!r}")
        if quota is not None and (isinstance(quota, bool) or not isinstance(quota, int) or quota < 0):
            raise UsageError(f"the quota of {name} is a whole number from 0, not {quota!r}")
    before = read_quotas(session.store)
    after = replace(before, **changes)
    details = [
        _describe_change(resource, before, after) for resource in Resource if before.of(resource) != after.of(resource)
    ]
    if not details:
        return before
    with audited(session, "change quotas", details=details):
        return _QUOTAS.update(session.store, lambda saved: replace(saved or Quotas(), **changes))


def _describe_change(resource: Resource, before: Quotas, after: Quotas) -> Phrase:
    def amount(quotas: Quotas) -> Phrase | str:
        quota = quotas.of(resource)
        return phrase("usage.unlimited") if quota is None else resource.amount_text(quota)

    return phrase("detail.quota", resource=Phrase(f"usage.{resource}"), before=amount(before), after=amount(after))
