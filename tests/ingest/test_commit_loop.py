"""The pace of commits, on a clock that the tests move."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from facestream.errors import ServiceError
from facestream.ingest.runner import Feed, Runner
from facestream.writer.commit_loop import CommitLoop


class FakeWriter:
    def __init__(self):
        self.now = 100.0
        self.commit_seconds = 0
        self.is_away = False
        self.commits = []

    def run_housekeeping(self):
        if self.is_away:
            raise ServiceError("the store is away")
        self.commits.append(self.now)
        self.now += self.commit_seconds

    def loop(self, **options):
        return CommitLoop(self.run_housekeeping, monotonic=lambda: self.now, **options)


@pytest.fixture
def writer():
    return FakeWriter()


@pytest.mark.parametrize(("due_at_once", "commits"), [(True, [100, 100.5, 101]), (False, [100.5, 101])])
def test_it_commits_every_half_second(writer, due_at_once, commits):
    loop = writer.loop(due_at_once=due_at_once)
    said_due = []
    for eighth in range(10):
        writer.now = 100 + eighth / 8
        if loop.commit_if_due():
            said_due.append(writer.now)
    assert writer.commits == said_due == commits


def test_a_slow_commit_still_leaves_time_for_slices(writer):
    writer.commit_seconds = 3
    loop = writer.loop()
    assert loop.commit_if_due()
    assert loop.seconds_until_due == 0.5
    assert not loop.commit_if_due()


def test_an_early_commit_puts_off_the_next(writer):
    loop = writer.loop(due_at_once=False)
    writer.now = 100.25
    assert loop.seconds_until_due == 0.25
    loop.commit_now()
    assert writer.commits == [100.25]
    assert loop.seconds_until_due == 0.5


def test_a_long_pause_owes_only_one_commit(writer):
    loop = writer.loop()
    writer.now = 200
    assert loop.seconds_until_due == 0
    assert [loop.commit_if_due(), loop.commit_if_due()] == [True, False]


def test_a_commit_that_fails_stays_due(writer):
    loop = writer.loop()
    writer.is_away = True
    with pytest.raises(ServiceError):
        loop.commit_if_due()
    writer.is_away = False
    assert loop.commit_if_due()


def test_a_count_commits_while_many_short_jobs_give_it_nothing_to_write(monkeypatch):
    """Requests are served with the commits, so a door and an officer wait for them."""
    monkeypatch.setattr("facestream.writer.commit_loop.COMMIT_SECONDS", 0.05)
    sink = Mock()
    commits_seen = []

    def work(_):
        time.sleep(0.02)
        commits_seen.append(sink.run_housekeeping.call_count)
        return SimpleNamespace(damaged=False, products=[])

    with ThreadPoolExecutor(1) as threads:
        pool = SimpleNamespace(size=1, submit=lambda work, job, stream: threads.submit(work, job))
        feed = Feed("camera", 0, iter([SimpleNamespace(start=0)] * 20))
        Runner(sink, pool, work, Mock(), threading.Event()).run([feed])
    assert commits_seen[-1] > 0
