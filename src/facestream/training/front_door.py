"""`facestream.train`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from facestream.errors import needs_extra
from facestream.ingest.plan import Progress
from facestream.settings import load_settings
from facestream.sources.discovery import PathLike
from facestream.texts import choice
from facestream.training.options import Options, Start
from facestream.training.result import TrainingResult

_LIBRARIES = ("tensorflow", "keras", "tensorboard", "onnx", "matplotlib", "tomli_w")


def train(
    photos: PathLike,
    out: PathLike,
    *,
    steps: int,
    start: str = "pack",
    batch: int = 32,
    learning_rate: float | None = None,
    seed: int = 0,
    workers: int = 1,
    progress: Progress | None = None,
    config: PathLike | None = None,
    **settings: Any,
) -> TrainingResult | None:
    """Train an embedder on a folder with a folder of photos for each person, and write a pack in the folder `out`.

    It fine-tunes the pack that the settings name, or with `start="resnet50"` trains a new network. Further keyword
    arguments are settings, such as `models` and `pack`. No store is opened. The same call goes on after any stop.
    Under TF_CONFIG, all machines but the first return None. Raises `FacestreamError` if the photos will not do.
    """
    options = Options(steps, batch, choice(Start, start, "start"), learning_rate, seed)
    options.check(workers)
    loaded = load_settings(config, **settings)
    # Only the workers load TensorFlow, and they start after all the photos are aligned.
    with needs_extra("train"):
        for library in _LIBRARIES:
            if not find_spec(library):
                raise ModuleNotFoundError(name=library)
        from facestream.training.stages import run_stages
    folder = Path(os.path.abspath(photos))  # noqa: PTH100 (the photos are listed under this form of it)
    return run_stages(folder, Path(out), options, workers, loaded, progress or Progress())
