"""The geometry of the plot of operations over time."""

import math
from dataclasses import dataclass

from har_to_tools.history.runs import Run


@dataclass(frozen=True)
class Point:
    x: float
    y: float  # of the catalog's size; the baseline for a run that failed
    seen_y: float
    run: Run


@dataclass(frozen=True)
class Plot:
    points: list[Point]
    ticks: list[tuple[float, int]]
    left: float
    right: float
    bottom: float

    @property
    def good(self) -> list[Point]:
        return [point for point in self.points if point.run.operations is not None]

    @property
    def line(self) -> str:
        """Steps, since the catalog keeps its size between runs."""
        first, *rest = self.good
        return f"M{first.x} {first.y}" + "".join(f"H{point.x}V{point.y}" for point in rest) + f"H{self.right}"

    @property
    def area(self) -> str:
        return f"{self.line}V{self.bottom}H{self.good[0].x}Z"


def plot(runs: list[Run], width: int, height: int, margin: int) -> Plot | None:
    """`runs` are newest first. None if no run gave a catalog."""
    most = max((run.operations or 0 for run in runs), default=0)
    if not most:
        return None
    unit: int = 10 ** max(0, math.floor(math.log10(most / 4)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 4 >= most)
    highest = step * math.ceil(most / step)
    left, right, top, bottom = margin, width - margin / 3, margin / 3, height - margin * 2 / 3
    start, span = runs[-1].started, runs[0].started - runs[-1].started

    def level(count: int) -> float:
        return round(bottom - (bottom - top) * count / highest, 1)

    points = [
        Point(
            round(left + (right - left) * (run.started - start) / (span or 1), 1),
            level(run.operations or 0),
            level(run.seen),
            run,
        )
        for run in reversed(runs)
    ]
    return Plot(points, [(level(count), count) for count in range(0, highest + 1, step)], left, right, bottom)
