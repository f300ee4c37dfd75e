"""Drawing error curves to a file."""

from pathlib import Path
from typing import Any

from facestream.accuracy.pairs import PairsResult
from facestream.accuracy.stream import StreamResult
from facestream.errors import FacestreamError, UsageError, needs_extra

_FORMATS = (".png", ".svg", ".pdf")


class Chart:
    """One chart of an error curve, saved at `path`.

    Make it before the evaluation, so that minutes of work do not end at a wrong name or a missing extra.
    """

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in _FORMATS:
            raise UsageError(f"the plot {path} must end in one of {', '.join(_FORMATS)}")
        if not path.parent.is_dir():
            raise FacestreamError(f"{path.parent}: there is no such folder")
        with needs_extra("plots"):
            from matplotlib.figure import Figure
        self._path = path
        self._figure = Figure((7, 4.5), dpi=130, layout="constrained")
        self._axes: Any = self._figure.add_subplot()

    def draw_pairs(self, result: PairsResult) -> None:
        """Draw pairs of one person rejected against pairs of different people accepted, and save the chart."""
        percentages = [(100 * x, 100 * y) for x, y in result.curve if x and y]
        # The curve ends where every pair is accepted.
        percentages.append((100, 0))
        accepted, rejected = zip(*percentages, strict=True)
        self._axes.plot(accepted, rejected)
        self._axes.set_xscale("log")
        title = f"{result.pairs:,} pairs: accuracy {result.accuracy:.2%}"
        self._save(title, "Pairs of different people accepted", "Pairs of one person rejected")

    def draw_stream(self, result: StreamResult) -> None:
        """Draw missed returns against wrong links at each `false_match_rate` tried, and save the chart."""
        points = {p.false_match_rate: (100 * p.wrong_person, 100 * p.missed_return) for p in result.curve}
        self._axes.plot(*zip(*points.values(), strict=True), marker="o", label="false_match_rate, as labelled")
        self._axes.plot(*points[result.false_match_rate], "o", markersize=10, label="This site's setting")
        for rate, point in points.items():
            self._axes.annotate(f"{rate:g}", point, xytext=(8, 4), textcoords="offset points")
        self._axes.margins(0.12)
        self._axes.set_xlim(left=0)
        self._axes.legend()
        crowd = f" among {result.strangers:,} synthetic strangers" if result.strangers else ""
        title = f"{result.visits:,} visits of {result.people:,} people{crowd}"
        self._save(title, "Visits credited to the wrong person", "Returns missed")

    def _save(self, title: str, across: str, up: str) -> None:
        self._axes.set(title=title, xlabel=across, ylabel=up)
        self._axes.set_ylim(bottom=0)
        self._axes.grid(alpha=0.3)
        for axis in (self._axes.xaxis, self._axes.yaxis):
            axis.set_major_formatter("{x:g}%")
        self._figure.savefig(self._path)
