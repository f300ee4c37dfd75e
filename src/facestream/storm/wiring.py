"""What can be told of a topology from its specs, before it runs."""

from collections.abc import Sequence
from typing import Any

from streamparse import Grouping

from facestream.errors import UsageError
from facestream.storm.record import Record
from facestream.storm.stage import Stage
from facestream.storm.stock.hashing import HashBolt
from facestream.storm.stock.publishing import EventsBolt
from facestream.storm.stock.searching import SearchBolt
from facestream.storm.stock.spout import FrameSpout
from facestream.storm.stock.writing import WriterBolt
from facestream.storm.streams import Codes


def check_wiring(specs: Sequence[Any]) -> None:
    """Raise `UsageError` for a bolt that could never settle a slice where it stands."""
    by_name = {spec.name: spec for spec in specs}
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
        if issubclass(kind, WriterBolt) and not _has_writers_inputs(spec, by_name):
            raise UsageError(f"{spec.name} must read straight from a HashBolt and a SearchBolt that is fed by that")
    for sole in (WriterBolt, EventsBolt):
        if sum(spec.par for spec in specs if issubclass(spec.component_cls, sole)) > 1:
            raise UsageError(f"a site can have only one task of {sole.__name__}")


def before_the_writer(specs: Sequence[Any]) -> set[str]:
    """Give the names of the components whose tuples can lead to the writer."""
    reaching = writers = _names_of(specs, WriterBolt)
    for _ in specs:
        reaching = reaching | {source for spec in specs if spec.name in reaching for source in _sources_of(spec)}
    return reaching - writers


def outside_the_count(specs: Sequence[Any]) -> set[str]:
    """Give the names of users' bolts that hear from beyond the writer, and for which no slice waits."""
    stock = _names_of(specs, WriterBolt) | _names_of(specs, EventsBolt)
    others = [spec for spec in specs if spec.name not in stock]
    holding_slices = _with_readers(before_the_writer(specs) | _names_of(specs, FrameSpout), others)
    return _with_readers(stock, others) - stock - holding_slices


def has_writer(specs: Sequence[Any]) -> bool:
    return bool(_names_of(specs, WriterBolt))


def _names_of(specs: Sequence[Any], kind: type) -> set[str]:
    return {spec.name for spec in specs if issubclass(spec.component_cls, kind)}


def _sources_of(spec: Any) -> set[str]:
    return {stream.componentId for stream in spec.inputs}


def _with_readers(names: set[str], specs: Sequence[Any]) -> set[str]:
    """Add those of `specs` that read from these components, directly or through each other."""
    for _ in specs:
        names = names | {spec.name for spec in specs if _sources_of(spec) & names}
    return names


def _has_writers_inputs(writer: Any, by_name: dict[str, Any]) -> bool:
    """A bolt in between could leave a slice's faces out of step with the shards' answers."""
    sources = [by_name[name] for name in _sources_of(writer)]
    hashing = _names_of(sources, HashBolt)
    searching = _names_of(sources, SearchBolt)
    is_one_of_each = len(hashing) == len(searching) == 1 and len(writer.inputs) == 2
    return is_one_of_each and _sources_of(by_name[searching.pop()]) == hashing


def _require(spec: Any, record: type[Record], inputs: dict[str, list[str]]) -> None:
    for source, fields in inputs.items():
        if not set(record.field_names()) <= set(fields):
            raise UsageError(f"{spec.name} takes {record.__name__}, but {source} gives a tuple of {', '.join(fields)}")
