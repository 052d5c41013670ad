"""Grids of line plots, as SVG."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

# Okabe and Ito's colours, which stay apart under colour blindness. Markers repeat the distinction.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK = COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000",
)  # fmt: skip
MARKERS = dict(zip(COLOURS, "os^DvPX", strict=True))
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "simcore",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e6e6e6",
}
WIDTH, LEFT, BOTTOM, LEGEND_ROW = 10.0, 0.8, 0.55, 0.23  # inches
MOST_TICKS = 8


class Series(NamedTuple):
    label: str
    x: Any
    y: Any
    se: Any = None  # drawn as a band of twice that
    colour: str = BLACK
    line: str = "-"
    marked: bool = True


class Panel(NamedTuple):
    title: str
    series: Sequence[Series]
    level: float | None = None  # a horizontal line


def _draw(axes: Any, panel: Panel, handles: dict[str, Any]) -> None:
    for series in panel.series:
        x, y = np.asarray(series.x, float), np.asarray(series.y, float)
        marker = MARKERS[series.colour] if series.marked else ""
        (line,) = axes.plot(
            x, y, color=series.colour, linestyle=series.line, marker=marker, markersize=3.5, linewidth=1.3
        )
        handles.setdefault(series.label, line)
        if series.se is not None:
            reach = 2 * np.nan_to_num(np.asarray(series.se, float))
            if len(x) > 1:
                axes.fill_between(x, y - reach, y + reach, color=series.colour, alpha=0.17, linewidth=0)
            else:
                axes.vlines(x, y - reach, y + reach, color=series.colour, alpha=0.5)
    if panel.level is not None:
        axes.axhline(panel.level, color="#666666", linewidth=0.8, zorder=1.8)
    axes.set_title(panel.title)


def _scale(axis: Any, logarithmic: bool, values: set[float]) -> None:
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(StrMethodFormatter("{x:.0e}" if logarithmic and not values else "{x:,.7g}"))
    if 0 < len(values) <= MOST_TICKS:
        axis.set_ticks(sorted(values))
    elif not logarithmic:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def grid(
    rows: Sequence[Sequence[Panel]],
    x_label: str,
    y_labels: Sequence[str],
    log_x: bool = False,
    log_y: bool = False,
    share_y: bool = True,
    from_zero: bool = False,
) -> str:
    """One label for each row. The margins are fixed, since measuring text would take most of the time."""
    with matplotlib.rc_context(STYLE):
        labels = list(
            dict.fromkeys(series.label for row in rows for panel in row for series in panel.series if series.label)
        )
        n_columns, titled_rows = len(rows[0]), any(panel.title for row in rows[1:] for panel in row)
        width = WIDTH if n_columns > 1 else 0.7 * WIDTH
        per_row = max(1, min(len(labels), int(width / (0.7 + 0.07 * max(map(len, labels), default=0)))))
        legend_rows = -(-len(labels) // per_row)
        top, per_row = 0.4 + LEGEND_ROW * legend_rows, -(-len(labels) // max(legend_rows, 1))
        height = top + BOTTOM + (2.7 if len(rows) == 1 else 1.75 + 0.25 * titled_rows) * len(rows)
        figure, handles = Figure((width, height)), dict[str, Any]()
        margins = {"left": LEFT / width, "right": 0.975, "bottom": BOTTOM / height, "top": 1 - top / height}
        margins |= {"wspace": 0.1 if share_y else 0.25, "hspace": 0.28 if titled_rows else 0.12}
        table = figure.subplots(
            len(rows), n_columns, sharex="col", sharey=share_y and "row", squeeze=False, gridspec_kw=margins
        )
        for own, row, y_label in zip(table, rows, y_labels, strict=True):
            for axes, panel in zip(own, row, strict=True):
                _draw(axes, panel, handles)
            own[0].set_ylabel(y_label)
            own[0].yaxis.set_label_coords(-0.58 * n_columns * 1.08 / (width - LEFT), 0.5)
            for axes in own[: 1 if share_y else None]:
                if log_y:
                    axes.set_yscale("log")
                elif from_zero:
                    axes.set_ylim(bottom=0)
                _scale(axes.yaxis, log_y, set())
        for column, axes in enumerate(table[-1]):
            if log_x:
                axes.set_xscale("log")
            _scale(axes.xaxis, log_x, {float(x) for row in rows for series in row[column].series for x in series.x})
            axes.set_xlabel(x_label)
        if labels:
            figure.legend(
                [handles[label] for label in labels], labels, loc="upper center", ncols=per_row, frameon=False
            )
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
