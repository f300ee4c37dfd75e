"""What nearly every operation needs."""

import getpass
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from facestream.rules import Rulebook
from facestream.settings import Settings
from facestream.sources.discovery import printable
from facestream.store.contract import Store
from facestream.times import Clock, Time, to_datetime


class Actor(NamedTuple):
    """Whom the audit log names."""

    name: str
    via: str
    """'local' for the command line and Python; otherwise how they logged in, and from where."""


def local_actor() -> Actor:
    """The system's user who runs this process."""
    try:
        return Actor(printable(getpass.getuser()), "local")
    except (KeyError, OSError):
        return Actor(f"uid {os.getuid()}", "local")


@dataclass(frozen=True)
class Session:
    """An open store, with the settings and the clock to read it by, and who is acting."""

    store: Store
    settings: Settings
    clock: Clock
    actor: Actor

    @cached_property
    def rulebook(self) -> Rulebook:
        """What makes visits, crossings and flags of a person's sightings."""
        return self.settings.make_rulebook()

    def local(self, moment: Time) -> datetime:
        """The moment in the site's zone."""
        return to_datetime(moment, self.settings.timezone)
