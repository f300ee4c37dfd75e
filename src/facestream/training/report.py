"""A training's report: one page that holds its plots, and no face."""

import base64
import io
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from facestream.chunks import in_chunks
from facestream.reports.page import templates_of
from facestream.saving import save_privately
from facestream.training.comparing import SCORES, Scores
from facestream.training.result import TrainingResult, notes_on, table_of, verdict_of
from facestream.words import Language

REPORT = "report.html"
_POINTS = 200
_BINS = 80


def write_report(result: TrainingResult, scores: Mapping[str, Scores], losses: Sequence[float], folder: Path) -> None:
    """`scores` are by their labels. The page names people's folders, so only its owner can read it."""
    plots = {
        "Returns missed at each false-match rate": _missed(scores),
        "Scores of pairs": _spread(scores),
    }
    if losses:
        plots["Loss in training"] = _losses(losses)
    template = templates_of("facestream.training", Language.EN).get_template(REPORT)
    page = template.render(
        result=result, verdict=verdict_of(result), table=table_of(result), notes=notes_on(result), plots=plots
    )
    save_privately(page.encode(), folder / REPORT, kind="report", overwrite=True)


def _missed(scores: Mapping[str, Scores]) -> str:
    axes = _new_axes("Share of pairs of strangers accepted", "Returns missed")
    for name, own in scores.items():
        rates = np.geomspace(min(3 / own.strangers.sum(), 0.01), 0.1, _POINTS)
        axes.semilogx(rates, [100 * own.missed(rate) for rate in rates], label=name)
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.set_ylim(bottom=0)
    axes.legend()
    return _as_address(axes)


def _spread(scores: Mapping[str, Scores]) -> str:
    axes = _new_axes("Score", "Share of the pairs")
    for number, name in enumerate(("Before", "After")):
        own = scores[name]
        returns, edges = np.histogram(own.returns, _BINS, (SCORES[0], SCORES[-1]))
        strangers = own.strangers.reshape(_BINS, -1).sum(axis=1)
        axes.stairs(100 * strangers / strangers.sum(), edges, color=f"C{number}", ls=":", label=f"{name}, strangers")
        axes.stairs(100 * returns / len(own.returns), edges, color=f"C{number}", label=f"{name}, returns")
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.set_ylim(top=1.4 * axes.get_ylim()[1])
    axes.set_xlim(-0.5, 1)
    axes.legend(ncols=2, fontsize="small")
    return _as_address(axes)


def _losses(losses: Sequence[float]) -> str:
    axes = _new_axes("Step", "Loss")
    runs = list(in_chunks(losses, ceil(len(losses) / _POINTS)))
    axes.plot(np.cumsum([len(run) for run in runs]), [fmean(run) for run in runs])
    axes.set_ylim(bottom=0)
    return _as_address(axes)


def _new_axes(across: str, up: str) -> Any:
    axes = Figure((6, 4), dpi=130, layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.grid(alpha=0.3)
    return axes


def _as_address(axes: Any) -> str:
    picture = io.BytesIO()
    axes.figure.savefig(picture, format="png")
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
