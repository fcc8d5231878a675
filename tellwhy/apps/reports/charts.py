"""Small charts, as SVG images in data URIs."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tellwhy.terminal import plain

_COLUMNS, _LONGEST_NAME = 3, 50
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "font.size": 9,
    "text.parse_math": False,  # users' names may hold dollar signs
}


@dataclass(frozen=True)
class Panel:
    series: Mapping[str, tuple[Sequence[float | str], Sequence[float]]]
    x: str
    y: str
    title: str = ""
    marks: Literal["-", "o-", "o"] = "-"
    shares: Literal["", "y", "xy"] = ""  # the axes that are shown as percentages
    log_x: bool = False
    diagonal: bool = False


def chart(panels: Sequence[Panel]) -> str:
    columns, rows = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    width, height = (5.5, 3.2) if len(panels) == 1 else (3.3, 2.4)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of letters that its font lacks
        figure = Figure((width * columns, height * rows), layout="constrained")
        for number, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number)
            axes.set(xlabel=panel.x, ylabel=panel.y, title=panel.title)
            for name, (xs, ys) in panel.series.items():
                axes.plot(xs, ys, panel.marks, label=name, markersize=4)
            if panel.diagonal:
                axes.plot([0, 1], [0, 1], ":", color="grey")
            if panel.log_x:
                axes.set_xscale("log")
            elif all(isinstance(x, int) for xs, _ in panel.series.values() for x in xs):
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            for axis in panel.shares:
                getattr(axes, f"{axis}axis").set_major_formatter(PercentFormatter(1))
            if 1 < len(panel.series) <= 12:
                axes.legend(frameon=panel.marks == "o")  # or its dots would pass for data
        return _as_uri(figure)


def bar_chart(
    names: Sequence[str],
    series: Mapping[str, Sequence[float]],
    ranges: Sequence[tuple[float, float]] = (),
) -> str:
    """Shares as bars, side by side for each name. The last series has the `ranges`, if any."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figure = Figure((7, 0.9 + 0.35 * len(names)), layout="constrained")
        axes, height = figure.add_subplot(), 0.8 / len(series)
        for number, (name, shares) in enumerate(series.items()):
            places = [at + (number + 0.5) * height - 0.4 for at in range(len(names))]
            axes.barh(places, shares, height, label=name)
        if ranges:
            axes.hlines(places, *zip(*ranges, strict=True), color="black")
        axes.set_yticks(range(len(names)), [plain(name)[:_LONGEST_NAME] for name in names])
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False)
        return _as_uri(figure)


def _as_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
