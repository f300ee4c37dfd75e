"""What `doctor` says of a site's quotas."""

from collections.abc import Iterator, Sequence

from facestream.errors import ServiceError
from facestream.quotas.limits import Quotas, Resource, read_quotas
from facestream.quotas.usage import measure_usage
from facestream.session.feature import Feature, Finding, Level
from facestream.session.session import Session

_NEARLY_FULL = 0.9
# Using every place is no fault. A full storage is, since nothing is counted.
_WHEN_REACHED = {
    Resource.CAMERAS: (Level.ADVICE, "no further camera is counted"),
    Resource.STORAGE: (Level.PROBLEM, "no footage is counted and no job starts until there is room"),
    Resource.LISTINGS: (Level.ADVICE, "nobody more can be enrolled"),
    Resource.JOBS: (Level.ADVICE, "further jobs wait their turn"),
}


def check_quotas(session: Session, features: Sequence[Feature]) -> Iterator[Finding]:
    """Yield a finding for each quota that is set."""
    if read_quotas(session.store) == Quotas():
        return
    try:
        usage = measure_usage(session, features)
    except ServiceError as error:
        yield Finding("quotas", Level.PROBLEM, f"The site's usage cannot be measured: {error}")
        return
    for resource in Resource:
        if (quota := usage.quotas.of(resource)) is None:
            continue
        used = usage.of(resource)
        text = f"{resource.capitalize()}: {resource.amount_text(used)} of {resource.amount_text(quota)}."
        if resource in usage.reached:
            level, effect = _WHEN_REACHED[resource]
            yield Finding("quotas", level, f"{text} The quota is reached, so {effect}.")
        elif resource is Resource.STORAGE and used >= _NEARLY_FULL * quota:
            yield Finding("quotas", Level.ADVICE, f"{text} Counting stops at the quota.")
        else:
            yield Finding("quotas", Level.FINE, text)
