"""Writes docs/reference.md from the library's docstrings. A test fails while that page is out of date."""

import ast
import inspect
from dataclasses import fields, is_dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import facestream
from facestream import storm
from facestream.storm import testing

PAGE = Path(__file__).parents[1] / "docs/reference.md"
INTRODUCTION = """# Reference

`tools/write_reference.py` makes this page from the docstrings.
[Building on the topology](library.md) is the tutorial, and [Python](python.md) has `Site`.
"""
SECTIONS = [
    ("Faces with no store", facestream, "Recognizer FoundFace Comparison"),
    ("Sending frames", facestream, "Producer"),
    ("Training", facestream, "train TrainingResult"),
    ("Topologies", storm, "counting_topology topology_of Grouping"),
    ("Your own components", storm, "Stage Bolt Spout Record connect_redis"),
    ("Records", storm, "Label Frames Frame Paths Glimpse Faces Face Box Event Hashed Codes Shortlists Committed"),
    ("Stock components", storm, "FrameSpout DetectBolt EmbedBolt HashBolt SearchBolt WriterBolt EventsBolt"),
    ("Testing", testing, "LocalTopology"),
]
DOCUMENTED = {getattr(module, name) for _, module, names in SECTIONS for name in names.split()}


def signature(function):
    """The parameters' names and defaults."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def own_classes(kind):
    """The class, and those of its bases that are ours and have no entry of their own."""
    classes = [kind]
    for base in kind.__mro__[1:]:
        if base in DOCUMENTED:
            break
        if base.__module__.startswith("facestream"):
            classes.append(base)
    return classes[::-1]


def attribute_notes(kind):
    """The docstrings that follow a class's attributes, which Python does not keep."""
    (definition,) = ast.parse(inspect.getsource(kind)).body
    return {
        statement.target.id: following.value.value
        for statement, following in pairwise(definition.body)
        if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def members(kind):
    """Each public member's heading and docstring. Methods with no docstring are internal."""
    found = dict.fromkeys((field.name for field in fields(kind)), "") if is_dataclass(kind) else {}
    for base in own_classes(kind):
        found |= attribute_notes(base)
        for name, member in vars(base).items():
            function = getattr(member, "__func__", member)
            if name.startswith("_") or not getattr(function, "__doc__", None):
                continue
            if isinstance(member, property | cached_property):
                found[name] = member.__doc__
            elif inspect.isfunction(function):
                found[name + signature(function)] = function.__doc__
    return found


def entry(module, name):
    subject = getattr(module, name)
    is_called = inspect.isfunction(subject) or (subject.__init__.__qualname__ == f"{name}.__init__" and module != storm)
    call = signature(subject) if is_called and not is_dataclass(subject) else ""
    lines = [f"### {name}", f"`{module.__name__}.{name}{call}`", inspect.cleandoc(subject.__doc__)]
    if inspect.isclass(subject) and (rows := members(subject)):
        table = [f"| `{heading}` | {' '.join(text.split())} |" for heading, text in rows.items()]
        lines.append("\n".join(["| Member | |", "|---|---|", *table]))
    return "\n\n".join(lines)


def reference():
    parts = [INTRODUCTION.rstrip()]
    for title, module, names in SECTIONS:
        parts += [f"## {title}", *(entry(module, name) for name in names.split())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
