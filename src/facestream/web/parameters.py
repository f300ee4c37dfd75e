"""Refusing a query parameter that a route does not take. Ignored, a misspelt filter would give everyone."""

from collections.abc import Iterator

from fastapi import Request
from fastapi.dependencies.models import Dependant

from facestream.errors import UsageError


def refuse_unknown_parameters(request: Request) -> None:
    """Raises UsageError, which names the unknown parameters and those that the route takes."""
    known = set(_query_names(request.scope["route"].dependant))
    if unknown := sorted(request.query_params.keys() - known):
        named = ", ".join(map(repr, unknown))
        taken = ", ".join(sorted(known)) or "none"
        raise UsageError(f"unknown query parameter {named}; this takes {taken}", "unknown_parameter")


def _query_names(dependant: Dependant) -> Iterator[str]:
    """The parameters of a route's function, and of all that it depends on."""
    for field in dependant.query_params:
        yield field.alias
    for inner in dependant.dependencies:
        yield from _query_names(inner)
