"""This process's place among the workers that TF_CONFIG lists."""

import os
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError

from facestream.errors import UsageError

VARIABLE = "TF_CONFIG"
_EXAMPLE = '{"cluster": {"worker": ["one:2222", "two:2222"]}, "task": {"type": "worker", "index": 0}}'


class Task(BaseModel):
    type: Literal["chief", "worker"]
    index: NonNegativeInt


class Config(BaseModel):
    cluster: dict[Literal["chief", "worker"], list[str]]
    task: Task


@dataclass(frozen=True)
class Machine:
    number: int
    count: int

    @property
    def is_chief(self) -> bool:
        """The chief keeps the checkpoint and writes the pack."""
        return self.number == 0


def this_machine() -> Machine:
    """With no TF_CONFIG, it is the only one. Raises UsageError if that is malformed."""
    if not os.environ.get(VARIABLE):
        return Machine(number=0, count=1)
    try:
        config = Config.model_validate_json(os.environ[VARIABLE])
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise UsageError(f"{VARIABLE} must be like {_EXAMPLE}; {place or 'it'}: {fault['msg']}") from None
    tasks = [(kind, index) for kind in sorted(config.cluster) for index in range(len(config.cluster[kind]))]
    own = (config.task.type, config.task.index)
    if own not in tasks:
        raise UsageError(f"{VARIABLE} says that this is {own[0]} {own[1]}, which its cluster does not list")
    return Machine(number=tasks.index(own), count=len(tasks))
