"""Tasks, and the graphs that are made of them."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from facestream.session.session import Session
from facestream.tasks import saved_graphs
from facestream.tasks.catalog import all_tasks
from facestream.tasks.checking import faults_of
from facestream.tasks.describing import TaskInfo, describe_task
from facestream.tasks.graph_files import as_toml, parse_graph, ready_graphs
from facestream.tasks.graphs import Graph
from facestream.web.api.access import SEEN, Officer, Served, Version
from facestream.web.downloads import saved_as
from facestream.words import Phrase

router = APIRouter(prefix="/api", tags=["tasks"])

_TOML: dict[str, Any] = {"requestBody": {"required": True, "content": {"application/toml": {}}}}


class ReadyGraph(BaseModel):
    name: str
    graph: Graph


class GraphRecord(ReadyGraph):
    version: int
    saved_by: str
    saved_at: datetime

    @staticmethod
    def of(session: Session, saved: saved_graphs.SavedGraph) -> "GraphRecord":
        return GraphRecord(**dict(saved) | {"saved_at": session.local(saved.saved_at)})


class Graphs(BaseModel):
    saved: list[GraphRecord]
    ready: list[ReadyGraph]


class GraphCheck(BaseModel):
    faults: list[Phrase]


@router.get("/tasks")
def list_tasks(_: Officer) -> list[TaskInfo]:
    return [describe_task(task) for task in all_tasks().values()]


@router.get("/graphs")
def list_graphs(service: Served, _: Officer) -> Graphs:
    with service.sites.reading() as site:
        saved = [GraphRecord.of(site.session, own) for own in saved_graphs.saved_graphs(site.session)]
    return Graphs(saved=saved, ready=[ReadyGraph(name=name, graph=graph) for name, graph in ready_graphs().items()])


@router.get("/graphs/{name}")
def get_graph(service: Served, _: Officer, name: str) -> GraphRecord:
    with service.sites.reading() as site:
        return GraphRecord.of(site.session, saved_graphs.saved_graph(site.session, name))


@router.put("/graphs/{name}")
def save_graph(
    service: Served,
    caller: Officer,
    name: str,
    graph: Graph,
    version: Annotated[int, Query(ge=0, description=f"0 for a new graph. {SEEN}")] = 0,
) -> GraphRecord:
    """A graph that cannot be run is refused with the code 'bad_graph', and its faults."""
    with service.sites.reading(caller.actor) as site:
        return GraphRecord.of(site.session, saved_graphs.save_graph(site.session, name, graph, version))


@router.delete("/graphs/{name}", status_code=204)
def delete_graph(service: Served, caller: Officer, name: str, version: Version = None) -> None:
    with service.sites.reading(caller.actor) as site:
        saved_graphs.delete_graph(site.session, name, version)


@router.get("/graphs/{name}/toml", response_class=Response, responses={200: {"content": {"application/toml": {}}}})
def download_graph(service: Served, _: Officer, name: str) -> Response:
    """A saved or a ready one."""
    with service.sites.reading() as site:
        found = saved_graphs.graph_named(site.session, name)
    return Response(as_toml(found.graph), headers=saved_as(f"{found.name}.toml"), media_type="application/toml")


@router.post("/graph-files", openapi_extra=_TOML)
async def read_graph_file(_: Officer, request: Request) -> Graph:
    """The body is a TOML file. Nothing is saved."""
    return await run_in_threadpool(parse_graph, await request.body())


@router.post("/graph-checks")
def check_graph(_: Officer, graph: Graph) -> GraphCheck:
    """What would keep a graph from being saved."""
    return GraphCheck(faults=faults_of(graph))
