"""SVG coordinates for the plot of a site's number of operations over time. They are percentages, to fit any width."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from har_to_tools.history.runs import Run

_MAX_TICK_INTERVALS = 4


@dataclass(frozen=True)
class Point:
    """The position of one run."""

    x: float
    y: float  # the size of the catalog; zero operations for a failed run
    seen_y: float  # the operations that this run saw
    run: Run


class Tick(NamedTuple):
    """A labelled grid line."""

    y: float
    operations: int


@dataclass(frozen=True)
class Plot:
    """Everything that a template needs to draw the plot."""

    points: list[Point]
    ticks: list[Tick]

    @property
    def good_points(self) -> list[Point]:
        """The points of the runs that updated the catalog."""
        return [point for point in self.points if point.run.operations is not None]

    @property
    def line(self) -> str:
        """The SVG path of the line. It has steps, because the catalog keeps its size between runs."""
        first, *rest = self.good_points
        steps = "".join(f"H{point.x}V{point.y}" for point in rest)
        return f"M{first.x} {first.y}{steps}H100"

    @property
    def area(self) -> str:
        """The SVG path of the area under the line."""
        return f"{self.line}V100H{self.good_points[0].x}Z"


def plot_runs(runs: list[Run]) -> Plot | None:
    """Lay out `runs`. Returns None if none of them produced a catalog."""
    max_operations = max((run.operations or 0 for run in runs), default=0)
    if not max_operations:
        return None
    interval = _tick_interval(max_operations)
    axis_max = interval * math.ceil(max_operations / interval)
    runs = sorted(runs, key=lambda run: run.started)  # the clocks of a fleet may differ
    start = runs[0].started
    time_span = (runs[-1].started - start) or 1

    def x_of(run: Run) -> float:
        return round(100 * (run.started - start) / time_span, 1)

    def y_of(operations: int) -> float:
        return round(100 - 100 * operations / axis_max, 1)

    points = [Point(x_of(run), y_of(run.operations or 0), y_of(run.seen), run) for run in runs]
    ticks = [Tick(y_of(operations), operations) for operations in range(0, axis_max + 1, interval)]
    return Plot(points, ticks)


def _tick_interval(maximum: int) -> int:
    """Return the smallest round interval (1, 2, 5, 10, 20, ...) that reaches `maximum` in a few ticks."""
    magnitude: int = 10 ** max(0, math.floor(math.log10(maximum / _MAX_TICK_INTERVALS)))
    intervals = (magnitude * factor for factor in (1, 2, 5, 10))
    return next(interval for interval in intervals if interval * _MAX_TICK_INTERVALS >= maximum)
