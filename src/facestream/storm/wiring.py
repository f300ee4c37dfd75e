"""What can be told of a topology from its specs, before it runs."""

from collections.abc import Sequence
from typing import Any

from streamparse import Grouping

from facestream.errors import UsageError
from facestream.storm.record import Record
from facestream.storm.stage import Stage
from facestream.storm.stock.publishing import EventsBolt
from facestream.storm.stock.searching import SearchBolt
from facestream.storm.stock.writing import WriterBolt
from facestream.storm.streams import Codes, Hashed, Shortlists


def check_wiring(specs: Sequence[Any]) -> None:
    """Raise `UsageError` for a bolt that could never settle a slice where it stands."""
    by_name = {spec.name: spec for spec in specs}
    writers_inputs = [Hashed.field_names(), Shortlists.field_names()]
    for spec in specs:
        kind = spec.component_cls
        inputs = {
            stream.componentId: by_name[stream.componentId].outputs[stream.streamId].output_fields
            for stream in spec.inputs
        }
        if issubclass(kind, Stage):
            if kind.takes is None:
                raise UsageError(f"{kind.__name__} must say what it takes and gives, as in Stage[Paths, Paths]")
            _require(spec, kind.takes, inputs)
        if issubclass(kind, SearchBolt):
            _require(spec, Codes, inputs)
            if any(grouping != Grouping.ALL for grouping in spec.inputs.values()):
                raise UsageError(f"every shard must see every code, so {spec.name} needs Grouping.ALL")
        if issubclass(kind, WriterBolt) and sorted(inputs.values()) != sorted(writers_inputs):
            raise UsageError(f"{spec.name} needs two inputs: a HashBolt and a SearchBolt")
    for sole in (WriterBolt, EventsBolt):
        if sum(spec.par for spec in specs if issubclass(spec.component_cls, sole)) > 1:
            raise UsageError(f"a site can have only one task of {sole.__name__}")


def outside_the_count(specs: Sequence[Any]) -> set[str]:
    """Give the names of users' bolts that hear only from beyond the writer. No slice waits for them."""
    stock = {spec.name for spec in specs if issubclass(spec.component_cls, WriterBolt | EventsBolt)}
    beyond = set(stock)
    for _ in specs:
        beyond |= {spec.name for spec in specs if spec.inputs and {s.componentId for s in spec.inputs} <= beyond}
    return beyond - stock


def has_writer(specs: Sequence[Any]) -> bool:
    return any(issubclass(spec.component_cls, WriterBolt) for spec in specs)


def _require(spec: Any, record: type[Record], inputs: dict[str, list[str]]) -> None:
    for source, fields in inputs.items():
        if not set(record.field_names()) <= set(fields):
            raise UsageError(f"{spec.name} takes {record.__name__}, but {source} gives a tuple of {', '.join(fields)}")
