"""What is wrong with a graph, by the names of its nodes and parameters."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError
from typing import Any

from pydantic import ValidationError

from facestream.errors import UsageError
from facestream.tasks.catalog import all_tasks, find_task
from facestream.tasks.contract import Kind, Need, Task
from facestream.tasks.graphs import DONE, Edge, Graph
from facestream.texts import valid_text
from facestream.words import Language, Phrase, phrase, words_in

MOST_NODES = 50
MOST_EDGES = 200
# It becomes a file's name.
_NODE_NAME = re.compile(r"\w[\w-]{0,39}")
_HOLDS = {Kind.VIDEO: {Need.PICTURE, Need.SOUND}, Kind.AUDIO: {Need.SOUND}}
_BOUNDS = {"greater_than": "gt", "greater_than_equal": "ge", "less_than": "lt", "less_than_equal": "le"}


class GraphError(UsageError):
    def __init__(self, faults: Sequence[Phrase]) -> None:
        self.faults = list(faults)
        told = " ".join(map(words_in(Language.EN).say, faults))
        super().__init__(f"the graph is refused. {told}", "bad_graph")


def require_sound_graph(graph: Graph) -> None:
    """Raises GraphError, with every fault that the graph has."""
    if faults := faults_of(graph):
        raise GraphError(faults)


def faults_of(graph: Graph) -> list[Phrase]:
    if not graph.nodes:
        return [phrase("graph.fault.empty")]
    if len(graph.nodes) > MOST_NODES or len(graph.edges) > MOST_EDGES:
        return [phrase("graph.fault.tooLarge", nodes=MOST_NODES, edges=MOST_EDGES)]
    faults = list(_name_faults(graph))
    tasks: dict[str, Task] = {}
    for name, node in graph.nodes.items():
        if (kind := find_task(node.task)) is None:
            nearest = _nearest(node.task, all_tasks())
            faults.append(phrase("graph.fault.noTask", node=name, task=node.task, nearest=nearest))
            continue
        try:
            tasks[name] = graph.task_of(name)
        except ValidationError as error:
            faults += (_parameter_fault(name, kind, fault) for fault in error.errors())
    for edge in graph.edges:
        faults += _edge_faults(graph, tasks, edge)
    inputs = Counter(edge.target for edge in graph.edges if edge.when is None)
    faults += (phrase("graph.fault.severalInputs", node=node) for node, count in inputs.items() if count > 1)
    try:
        graph.sorter().prepare()
    except CycleError as error:
        cycle = error.args[1]
        faults.append(phrase("graph.fault.cycle", node=cycle[0], nodes=" → ".join(cycle)))
    return faults


def _name_faults(graph: Graph) -> Iterator[Phrase]:
    seen = set()
    for name in graph.nodes:
        if not _NODE_NAME.fullmatch(name):
            yield phrase("graph.fault.badName", node=valid_text(name))
        # Some disks cannot tell their outputs apart.
        elif name.casefold() in seen:
            yield phrase("graph.fault.sameName", node=name)
        seen.add(name.casefold())


def _parameter_fault(node: str, task: type[Task], fault: Mapping[str, Any]) -> Phrase:
    """Put one of pydantic's faults into a phrase."""
    kind = fault["type"]
    place = {"node": node, "parameter": str(fault["loc"][0])} if fault["loc"] else {"node": node}
    # A template's own check has words of its own, unless it is a package's.
    own_code = f"graph.fault.{kind}"
    has_words = own_code in words_in(Language.EN).texts
    why = phrase(own_code) if has_words else fault["msg"].removeprefix("Value error, ")
    if not fault["loc"]:
        return phrase("graph.fault.ofNode", **place, why=why)
    if kind == "extra_forbidden":
        nearest = _nearest(place["parameter"], [*task.model_fields, "optional"])
        return phrase("graph.fault.noParameter", **place, nearest=nearest)
    if kind == "missing":
        return phrase("graph.fault.unset", **place)
    if kind in _BOUNDS:
        why = phrase(f"graph.fault.{_BOUNDS[kind]}", n=fault["ctx"][_BOUNDS[kind]])
    elif kind == "literal_error":
        why = phrase("graph.fault.choice", choices=", ".join(re.findall("'(.+?)'", fault["ctx"]["expected"])))
    return phrase("graph.fault.ofParameter", **place, why=why)


def _edge_faults(graph: Graph, tasks: Mapping[str, Task], edge: Edge) -> Iterator[Phrase]:
    ends = {"source": edge.source, "target": edge.target}
    for end in ends.values():
        if end not in graph.nodes:
            yield phrase("graph.fault.noNode", **ends, missing=end, nearest=_nearest(end, graph.nodes))
    source = tasks.get(edge.source)
    target = tasks.get(edge.target)
    if source is None or target is None:
        return
    if edge.when is not None:
        answers = (DONE, *source.answers)
        if edge.when not in answers:
            yield phrase("graph.fault.noAnswer", **ends, when=edge.when, answers=", ".join(answers))
    elif source.gives() not in _HOLDS or not target.needs <= _HOLDS[source.gives()]:
        yield phrase("graph.fault.misfit", **ends, kind=phrase(f"graph.kind.{source.gives()}"))
    elif target.takes_original_only:
        yield phrase("graph.fault.originalOnly", **ends)


def _nearest(given: str, names: Collection[str]) -> str:
    return difflib.get_close_matches(given, names, n=1, cutoff=0)[0]
