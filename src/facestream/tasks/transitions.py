"""Starting and ending a job. The caller holds its lock, and saves it afterwards."""

import secrets
from collections.abc import Callable
from typing import TypeAlias

from facestream.saving import save_privately
from facestream.tasks.endings import Ending
from facestream.tasks.folder import JobFolder
from facestream.tasks.outputs import are_whole, remove_drafts, remove_outputs
from facestream.tasks.records import Cause, Job, NodeState, Status
from facestream.times import wall_clock
from facestream.words import phrase

Starter: TypeAlias = Callable[[JobFolder, Job], None]
"""Sees to it that the job's present run is made: by the workers, or by the caller."""


def hand_over(folder: JobFolder, job: Job, start: Starter) -> None:
    """Give a job to another process. The nodes that were running begin again."""
    job.run = secrets.token_hex(8)
    job.status = Status.WAITING
    job.runner = None
    for name, state in job.nodes.items():
        if state.status is Status.RUNNING:
            job.nodes[name] = NodeState(runs=state.runs)
    remove_drafts(folder.outputs_of(job))
    start(folder, job)


def begin_attempt(folder: JobFolder, job: Job, start: Starter, *, afresh: bool = False) -> None:
    """Start a new job, or an ended one again. Unless `afresh`, a node whose outputs are there stays done."""
    outputs = folder.outputs_of(job)
    outdated: dict[str, NodeState] = {}
    for name in job.graph.sorter().static_order():
        state = job.nodes[name]
        # A node that runs again may give another answer.
        follows_outdated = any(edge.source in outdated for edge in job.graph.edges_into(name))
        if afresh or follows_outdated or state.status is not Status.DONE or not are_whole(outputs, state):
            outdated[name] = state
            job.nodes[name] = NodeState(runs=state.runs)
    folder.reserve_room(job.id)
    job.attempt += 1
    job.ended = None
    job.failure = None
    hand_over(folder, job, start)
    # Only now, since the start can be refused. A node may be skipped this time, and its old output must not stay.
    for state in outdated.values():
        remove_outputs(outputs, state)


def end(folder: JobFolder, job: Job, status: Status, failure: Cause | None = None) -> None:
    """End a job, and leave word of it for its home to announce."""
    job.status = status
    job.failure = failure
    job.ended = wall_clock()
    for state in job.nodes.values():
        if state.status is Status.WAITING and status is Status.FAILED:
            state.status = Status.SKIPPED
            state.skipped_for = phrase("job.skipped.failed")
        elif not state.status.has_ended:
            state.status = Status.CANCELLED
    remove_drafts(folder.outputs_of(job))
    folder.release_room(job.id)
    ending = Ending(
        job=job.id,
        run=job.run,
        stored=job.stored,
        ended=job.ended,
        attempt=job.attempt,
        file=job.name,
        graph=job.graph_name,
        status=status,
        cause=failure and failure.code,
        # A bug's traceback is not for every receiver of events.
        detail=failure and failure.detail.partition("\n")[0],
        nodes={name: state.status for name, state in job.nodes.items()},
        answers={name: state.answer for name, state in job.nodes.items() if state.answer},
    )
    path = folder.endings / f"{job.run}-{status}.json"
    save_privately(ending.model_dump_json().encode(), path, kind="ending", overwrite=True)
