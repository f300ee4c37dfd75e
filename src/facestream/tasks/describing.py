"""What a task's template says of it: to the console, which makes a form of it, and in the manual."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, Field

from facestream.tasks.contract import Kind, Need, Task
from facestream.words import Language, words_in

_TYPES = {"integer": "whole number", "number": "number", "string": "text", "boolean": "true or false"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to", "exclusiveMaximum": "below"}


class TaskInfo(BaseModel):
    name: str
    needs: list[Need]
    gives: Kind = Field(description="With its default parameters.")
    answers: list[str]
    has_score: bool
    template: dict[str, Any] = Field(serialization_alias="schema", description="A JSON schema of its parameters.")


def describe_task(task: type[Task]) -> TaskInfo:
    return TaskInfo(
        name=task.name,
        needs=sorted(task.needs),
        gives=task.model_construct().gives(),
        answers=list(task.answers),
        has_score=task.score is not Task.score,
        template=task.model_json_schema(),
    )


def manual_of(tasks: Iterable[type[Task]]) -> str:
    """An entry for each task, in Markdown."""
    return "\n".join("".join(f"{line}\n" for line in _entry(describe_task(task))) for task in tasks)


def _entry(task: TaskInfo) -> Iterator[str]:
    # A package's task has no words, and is described by its docstring and its fields' descriptions.
    words = words_in(Language.EN).texts
    yield f"## {task.name}"
    yield ""
    yield words.get(f"task.{task.name}.about") or task.template.get("description", "")
    yield ""
    answers = f" Answers: {', '.join(f'`{answer}`' for answer in task.answers)}." if task.answers else ""
    yield f"Needs: {' and '.join(task.needs) or 'picture or sound'}. Gives: {task.gives}.{answers}"
    if parameters := task.template.get("properties"):
        yield ""
        yield "| Parameter | Values | Default | Meaning |"
        yield "|---|---|---|---|"
        for name, schema in parameters.items():
            about = words.get(f"task.{task.name}.{name}.about") or schema.get("description", "")
            yield f"| `{name}` | {_values(schema)} | {_default(task, name)} | {about} |"


def _values(schema: Mapping[str, Any]) -> str:
    # A parameter that can be left unset has null as its other type.
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if schema.get("type") == "array":
        return f"list, each a {_values(schema['items'])}"
    bounds = [f"{word} {schema[bound]:,.10g}" for bound, word in _BOUNDS.items() if bound in schema]
    return " ".join([_TYPES.get(schema.get("type", ""), "value"), *bounds])


def _default(task: TaskInfo, name: str) -> str:
    if name in task.template.get("required", ()):
        return "required"
    default = task.template["properties"][name].get("default")
    return "unset" if default in (None, []) else f"`{json.dumps(default)}`"
