"""What task graphs register. This much is loaded at every site, so that any command expires their jobs."""

import logging
from collections.abc import Iterator

from facestream.documents.retention import Cutoff
from facestream.errors import ServiceError
from facestream.session.feature import Feature, Finding, Level
from facestream.session.session import Session
from facestream.tasks.endings import EndingKeeper, ending_events
from facestream.tasks.places import default_tasks_folder, tasks_folder

log = logging.getLogger("facestream")


def _sweep(session: Session, cutoff: Cutoff) -> None:
    # Jobs from before the settings named a folder must expire too.
    for root in {tasks_folder(session.settings), default_tasks_folder(session.settings)}:
        try:
            if root.is_dir():
                from facestream.tasks.upkeep import sweep_jobs

                sweep_jobs(session, root, cutoff)
        except (OSError, ServiceError) as error:
            # The folder's share may be away, or HDFS may be, which must not stop a report.
            log.warning("expired jobs cannot be deleted now: %s", error)


def _check(session: Session) -> Iterator[Finding]:
    try:
        if session.settings.tasks.watch or tasks_folder(session.settings).is_dir():
            from facestream.tasks.upkeep import check_jobs

            yield from check_jobs(session)
    except OSError as error:
        yield Finding("tasks", Level.PROBLEM, f"The folder of jobs cannot be read: {error}.")


def _usage(session: Session) -> dict[str, int]:
    if not tasks_folder(session.settings).is_dir():
        return {}
    from facestream.tasks.usage import usage_of_jobs

    return usage_of_jobs(session)


TASKS = Feature(
    "tasks",
    part=EndingKeeper,
    events=ending_events,
    checks=[_check],
    sweep=_sweep,
    usage=_usage,
    routes=["facestream.web.api.graphs:router", "facestream.web.api.jobs:router"],
    commands=["facestream.cli.tasks:task"],
)
