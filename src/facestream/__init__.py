"""Count how often each person passed a site's cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facestream.errors import FacestreamError

if TYPE_CHECKING:
    from facestream.ingest.plan import Progress
    from facestream.ingest.producer import Producer
    from facestream.recognition.comparing import Comparison
    from facestream.recognition.recognizer import FoundFace, Recognizer
    from facestream.site import Site
    from facestream.training.front_door import train
    from facestream.training.result import TrainingResult

__all__ = [
    "Comparison",
    "FacestreamError",
    "FoundFace",
    "Producer",
    "Progress",
    "Recognizer",
    "Site",
    "TrainingResult",
    "train",
]
__version__ = "0.1.0.dev0"

_MODULES = {
    "Comparison": "recognition.comparing",
    "FoundFace": "recognition.recognizer",
    "Producer": "ingest.producer",
    "Progress": "ingest.plan",
    "Recognizer": "recognition.recognizer",
    "Site": "site",
    "TrainingResult": "training.result",
    "train": "training.front_door",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the index and the workers do not load all the rest."""
    if name not in _MODULES:
        raise AttributeError(f"module 'facestream' has no attribute {name!r}")
    return getattr(import_module(f"facestream.{_MODULES[name]}"), name)
