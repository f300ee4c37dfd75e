"""Following the journal, as shards, the console's roster and the events all do."""

from collections.abc import Iterator
from typing import NamedTuple

from facestream.store.contract import Store
from facestream.store.journal import Commit


class Stretch(NamedTuple):
    """Some commits that follow one another."""

    commits: list[Commit]
    reached: int
    """Where a follower who has dealt with these stands."""
    missed: bool
    """Whether commits before these are no longer kept, so that the follower's picture cannot be trusted."""


def follow(store: Store, reached: int) -> Iterator[Stretch]:
    """The applied commits after number `reached`, up to the present one, a few at a time."""
    position = store.position()
    while reached != position:
        commits = [commit for commit in store.commits_after(reached) if commit.number <= position]
        missed = not commits or commits[0].number != reached + 1
        if missed or any(commit.refitted for commit in commits):
            store.catch_up()
        if not commits:
            # The follower is ahead of a store that was restored from a copy, or all that it lacks has just expired.
            yield Stretch([], position, missed=True)
            return
        yield Stretch(commits, commits[-1].number, missed)
        reached = commits[-1].number
