"""Carrying an unforeseen exception out of a worker, without the pictures, features or passwords that it may quote."""

import re
import traceback

from facestream.errors import FacestreamError

_LONGEST_MESSAGE = 1000
_PRIVATE = re.compile(
    r"""(?<!\w) b (['"]) (?: \\. | (?!\1) . )* \1?               # bytes
      | -?\d [\d.e+-]* (?: [\s,;\[\]()]+ -?[\d.] [\d.e+-]* ){5,}  # a run of numbers, longer than any array's shape
      | [A-Za-z0-9+/]{120,} =*                                    # base64 or hex
      | (?<=://) \S* (?=@)                                        # the login in an address
    """,
    re.VERBOSE,
)


class WorkerBugError(FacestreamError):
    """A worker failed through no fault of its input, which must not be blamed or set aside."""

    def about(self, name: str) -> "WorkerBugError":
        """Give the same error, with the name of the file that was in hand."""
        return WorkerBugError(f"{name}: {self}", self.code)


def as_bug(error: BaseException) -> WorkerBugError:
    """Make an error that is safe to show from any exception.

    It has the type, message and traceback of the exception and of those that caused it, but no local variable.
    """
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ if link.__suppress_context__ else link.__context__
    tracebacks = "\nThat led to:\n".join(map(_traceback_of, reversed(chain)))
    return WorkerBugError(f"a bug in facestream or its libraries, not a fault of the input:\n{tracebacks}", "bug")


def _traceback_of(error: BaseException) -> str:
    calls = "".join(traceback.format_tb(error.__traceback__))
    message = "".join(traceback.format_exception_only(error))[:_LONGEST_MESSAGE].rstrip()
    return f"Traceback (most recent call last):\n{calls}{_PRIVATE.sub('[left out]', message)}"
