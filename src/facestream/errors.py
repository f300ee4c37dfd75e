"""Errors whose message is written for the user."""


class FacestreamError(Exception):
    """Something failed; the message names the cause."""


class UsageError(FacestreamError):
    """An argument or a setting is wrong."""


class UnreadableError(FacestreamError):
    """One input cannot be counted; the others still can."""
