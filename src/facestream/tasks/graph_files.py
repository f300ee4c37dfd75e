"""Graphs as TOML, and the ready ones."""

import math
import tomllib
from pathlib import Path

import webencodings
from pydantic import ValidationError

from facestream.errors import UsageError, needs_extra
from facestream.tasks.checking import GraphError
from facestream.tasks.graphs import Graph
from facestream.words import phrase

MOST_BYTES = 100_000
# In a checkout it is a link to conf/graphs.
_READY = Path(__file__).with_name("ready")


def parse_graph(content: bytes) -> Graph:
    """Raises GraphError if it does not have a graph's shape. Its nodes and edges are not checked."""
    if len(content) > MOST_BYTES:
        raise GraphError([phrase("graph.fault.fileTooLarge", n=MOST_BYTES // 1000)])
    try:
        text, _ = webencodings.decode(content, "utf-8", "strict")
        return Graph.model_validate(tomllib.loads(text, parse_float=_finite_or_text))
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            # Places in a list are counted from 1 for the user.
            where = ".".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
            code = {"extra_forbidden": "unknownKey", "missing": "missingKey"}.get(fault["type"], "badKey")
            faults.append(phrase(f"graph.fault.{code}", key=where) if where else phrase("graph.fault.tooDeep"))
        raise GraphError(faults) from None
    except RecursionError:
        raise GraphError([phrase("graph.fault.tooDeep")]) from None
    except ValueError as error:
        raise GraphError([phrase("graph.fault.notToml", why=str(error))]) from None


def read_graph(path: Path) -> Graph:
    try:
        with path.open("rb") as file:
            return parse_graph(file.read(MOST_BYTES + 1))
    except OSError as error:
        raise UsageError(f"cannot read the graph {path.absolute()}: {error.strerror}", "no_graph") from None


def as_toml(graph: Graph) -> str:
    with needs_extra("tasks"):
        import tomli_w
    return tomli_w.dumps(graph.model_dump(exclude_defaults=True, exclude_none=True))


def ready_graphs() -> dict[str, Graph]:
    return {path.stem: read_graph(path) for path in sorted(_READY.glob("*.toml"))}


def _finite_or_text(number: str) -> float | str:
    """JSON would turn `nan` and `inf` into null, which passes for a parameter that is not set. Text is refused."""
    return float(number) if math.isfinite(float(number)) else number
