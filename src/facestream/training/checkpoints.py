"""Saving a training's state, and taking it up again. Only the chief, the first worker, keeps it."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import tensorflow as tf

from facestream.errors import FacestreamError
from facestream.saving import save_privately
from facestream.training.job import History
from facestream.training.network import Tensor
from facestream.training.trainer import Strategy


def save_checkpoint(path: Path, state: Sequence[Tensor], history: History) -> None:
    """The last one stays until this one is whole."""
    saved = io.BytesIO()
    np.savez(saved, *(variable.numpy() for variable in state), losses=history.losses, seconds=history.seconds)
    save_privately(saved.getvalue(), path, kind="checkpoint", overwrite=True)


def restore_checkpoint(path: Path, state: Sequence[Tensor]) -> History:
    """Set the variables from a checkpoint, if there is one. Raises `FacestreamError` if it is damaged."""
    # A worker that was killed as it saved leaves its draft.
    for draft in path.parent.glob("unfinished-checkpoint-*"):
        draft.unlink()
    if not path.exists():
        return History()
    try:
        with np.load(path) as saved:
            for number, variable in enumerate(state):
                variable.assign(saved[f"arr_{number}"])
            return History(saved["losses"].tolist(), saved["seconds"].tolist())
    except (ValueError, KeyError, EOFError, BadZipFile):
        raise FacestreamError(f"the checkpoint {path} is damaged; delete it to train from the first step") from None


def from_chief(strategy: Strategy, value: Tensor) -> Tensor:
    """Give every worker the value that the chief passes. All of them must call this."""
    value = tf.convert_to_tensor(value)

    def own_or_nothing(context: Any) -> Tensor:
        return value if context.replica_id_in_sync_group == 0 else tf.zeros_like(value)

    return strategy.reduce("SUM", strategy.experimental_distribute_values_from_function(own_or_nothing), axis=None)
