"""When a writer commits: often enough for prompt events, and seldom enough that many slices share a commit."""

import time
from collections.abc import Callable

COMMIT_SECONDS = 0.5
"""From the end of one commit until the next is due."""


class CommitLoop:
    """Paces a writer's commits. It has no thread: whoever feeds the writer calls it between slices, and when idle.

    If the housekeeping raises, so does the call that ran it, and the commit stays due.
    """

    def __init__(
        self,
        run_housekeeping: Callable[[], None],
        *,
        due_at_once: bool = True,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        """`run_housekeeping` commits, as the writer's does. `monotonic` gives the time in seconds.

        Without `due_at_once`, the first commit waits as long as any other.
        """
        self._run_housekeeping = run_housekeeping
        self._monotonic = monotonic
        self._due = monotonic() if due_at_once else monotonic() + COMMIT_SECONDS

    @property
    def seconds_until_due(self) -> float:
        """How long until the next commit is due, or 0 if it is."""
        return max(self._due - self._monotonic(), 0)

    def commit_if_due(self) -> bool:
        """Commit if it is time to, and say whether it was."""
        if self.seconds_until_due > 0:
            return False
        self.commit_now()
        return True

    def commit_now(self) -> None:
        """Commit, due or not, and begin the wait for the next."""
        self._run_housekeeping()
        # Counted from the end, so that a slow store still leaves time to add slices between commits.
        self._due = self._monotonic() + COMMIT_SECONDS
