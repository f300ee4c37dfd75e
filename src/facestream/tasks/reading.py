"""A job as programs and the console see it."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from facestream.documents.retention import retention_of
from facestream.session.session import Session
from facestream.tasks.folder import JobFolder
from facestream.tasks.graphs import Graph
from facestream.tasks.media.info import MediaInfo
from facestream.tasks.records import Cause, Job, NodeState, Status


class JobRecord(BaseModel):
    id: str
    name: str = Field(description="The file's.")
    graph_name: str
    graph_version: int | None = Field(description="Null unless it was a saved graph.")
    graph: Graph = Field(description="As it was when the job was submitted.")
    status: Status
    attempt: int
    submitted_by: str
    submitted: datetime
    ended: datetime | None
    expires: datetime
    share_done: float
    failure: Cause | None
    media: MediaInfo | None
    nodes: dict[str, NodeState]


class LocalJobRecord(JobRecord):
    """For users of this machine."""

    folder: Path = Field(exclude=True)
    """Where its outputs are."""


def describe_job(session: Session, job: Job) -> JobRecord:
    return JobRecord(
        id=job.id,
        name=job.name,
        graph_name=job.graph_name,
        graph_version=job.graph_version,
        graph=job.graph,
        status=job.status,
        attempt=job.attempt,
        submitted_by=job.submitted_by.name,
        submitted=session.local(job.stored),
        ended=None if job.ended is None else session.local(job.ended),
        expires=session.local(job.stored + retention_of(session.store)),
        share_done=job.share_done,
        failure=job.failure,
        media=job.media,
        nodes=job.nodes,
    )


def describe_locally(session: Session, job: Job) -> LocalJobRecord:
    return LocalJobRecord(**dict(describe_job(session, job)), folder=JobFolder.of(session).outputs_of(job))
