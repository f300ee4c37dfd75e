"""A site's quotas of cameras, storage, listings and running jobs, and how much of each it uses."""

from facestream.quotas.limits import QuotaError, Quotas, Resource, read_quotas, set_quotas
from facestream.quotas.sizes import parse_size, size_text
from facestream.quotas.usage import Usage, measure_usage

__all__ = [
    "QuotaError",
    "Quotas",
    "Resource",
    "Usage",
    "measure_usage",
    "parse_size",
    "read_quotas",
    "set_quotas",
    "size_text",
]
