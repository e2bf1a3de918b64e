"""The look of every plot. Figures are made without pyplot, so they leave no global state.

Make a figure with `figure`, pass users' text through `literal`, and encode it with `png`.
"""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike
from rich.cells import cell_len

from simcluster.errors import Remark
from simcluster.files import without_folders
from simcluster.ledger import BUCKETS
from simcluster.report.fonts import fallbacks
from simcluster.report.text import shorten
from simcluster.units import DAY, HOUR, MINUTE

INK, MUTED, GRID, SHADE = "#1c2128", "#5b6470", "#e0e3e8", "#f3f4f6"
ACCENT, GOOD, BAD = "#0072b2", "#0072b2", "#d55e00"
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2128")
"""Okabe and Ito's colours, for lines that are not buckets."""
MARKERS = "osD^vPX"
WIDTH, DPI, FONT_SIZE = 9.0, 150, 9.0
LABEL: dict[str, Any] = {"size": FONT_SIZE, "color": INK}
DASHED: dict[str, Any] = {"color": INK, "linewidth": 0.8, "linestyle": (0, (3, 2))}
"""The look of a reference line, such as a deadline or a target."""
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": FONT_SIZE, "labelcolor": INK}
_SUBTITLE_WIDTH = 130
_NO_FONT = (
    "no installed font has all the letters of your names, so plots draw some as boxes; install one"
    " that does, such as Noto Sans CJK, and `simcluster report` draws them again"
)


class Plot(Figure):
    """A Matplotlib figure that falls back on installed fonts, and that notebooks can show."""

    def draw(self, renderer: Any) -> None:
        """Draw it, taking letters that the usual font lacks from other installed fonts."""
        for text in self.findobj(lambda artist: isinstance(artist, Text)):
            assert isinstance(text, Text)
            if not text.get_text().isascii():
                fonts, enough = fallbacks(text.get_text())
                families = [*text.get_fontfamily(), *(font.family_name for font in fonts)]
                text.set_fontfamily(list(dict.fromkeys(families)))
                if not enough:
                    warnings.warn(_NO_FONT, Remark, stacklevel=1)
        with _missing_glyphs_allowed():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return png(self)


def figure(
    title: str,
    subtitle: str = "",
    *,
    height: float = 3.0,
    columns: int = 1,
    rows: int = 1,
    **grid: Any,
) -> tuple[Plot, list[Axes]]:
    """Return a titled figure and its axes, which together are about `height` inches tall.

    `grid` has further keywords for Matplotlib's `subplots`.
    """
    lines = textwrap.wrap(literal(subtitle, 3 * _SUBTITLE_WIDTH), _SUBTITLE_WIDTH)
    size = WIDTH, height + 1.1 + 0.2 * len(lines)
    plot = Plot(figsize=size, dpi=DPI, facecolor="white", layout="constrained")
    plot.get_layout_engine().set(w_pad=0.12, h_pad=0.06)  # type: ignore[union-attr, call-arg]
    FigureCanvasAgg(plot)
    body = plot.add_subfigure(plot.add_gridspec()[0])
    plot.suptitle(literal(title, 80), x=0.015, ha="left", size=12, weight="bold", color=INK)
    body.suptitle("\n".join(lines), x=0.015, ha="left", size=FONT_SIZE, color=MUTED)
    return plot, list(map(_styled, body.subplots(rows, columns, squeeze=False, **grid).flat))


def _styled(axes: Axes) -> Axes:
    for side, spine in axes.spines.items():
        spine.set(visible=side == "bottom", color=MUTED, linewidth=0.6)
    axes.set(axisbelow=True, facecolor="white")
    axes.tick_params(which="both", colors=MUTED, labelsize=FONT_SIZE, width=0.6, grid_color=GRID)
    axes.tick_params(axis="y", which="both", length=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=MUTED, size=FONT_SIZE)
    return axes


def width_of(axes: Axes) -> float:
    """Return about how many inches wide the axes will be, before the layout has been worked out."""
    return axes.get_position().width * WIDTH


def inches(label: str) -> float:
    """Return about how wide a label is drawn, in inches."""
    return cell_len(label) * 0.6 * FONT_SIZE / 72


def boxes(axes: Axes, *sides: ArrayLike, **paint: Any) -> None:
    """Draw rectangles, given arrays of their left, right, lower and upper sides, as one artist."""
    left, right, lower, upper = np.broadcast_arrays(*map(np.atleast_1d, sides))
    corners = np.array([(left, lower), (right, lower), (right, upper), (left, upper)], float)
    outline = Outline.make_compound_path_from_polys(corners.transpose(2, 0, 1))
    axes.add_artist(PathPatch(outline, in_layout=False, **paint))


def literal(text: object, width: int = 40) -> str:
    """Return the text shortened to `width`, and escaped so that Matplotlib reads no math in it."""
    return shorten(without_folders(str(text)), width).replace("$", r"\$")


def fill(bucket: str) -> dict[str, Any]:
    """Return the Matplotlib keywords that paint a bar in this bucket's colour and hatching."""
    look = BUCKETS[bucket]
    return {"facecolor": look.colour, "hatch": look.hatch, "edgecolor": "white", "linewidth": 0}


def series(index: int) -> dict[str, Any]:
    """Return the Matplotlib keywords of a plot's nth line: its colour, marker and dashes."""
    turn, place = divmod(index, len(SERIES))
    return {
        "color": SERIES[place],
        "marker": MARKERS[(place + turn) % len(MARKERS)],
        "linestyle": ("-", "--", ":")[turn % 3],
        "markersize": 4,
        "linewidth": 1.5,
    }


def legend(axes: Axes, **options: Any) -> None:
    """Add a legend without a frame. `options` are Matplotlib's."""
    axes.legend(**_LEGEND | options)


def legend_below(plot: Plot, handles: Sequence[Any]) -> None:
    """Add a legend under the axes, and make the figure taller to hold it."""
    columns = int(WIDTH / (0.6 + max(inches(handle.get_label()) for handle in handles)))
    plot.set_figheight(plot.get_figheight() + 0.15 + 0.2 * math.ceil(len(handles) / columns))
    plot.legend(handles=handles, loc="outside lower center", ncols=columns, **_LEGEND)


def time_unit(seconds: float) -> tuple[float, str]:
    """Return the seconds in and the name of the unit, such as hours, for an axis this long."""
    units = ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes"))
    return next((unit for unit in units if seconds > 2 * unit[0]), (1.0, "seconds"))


def percent_ticks() -> FuncFormatter:
    """Return a tick formatter that shows fractions as percentages."""
    return FuncFormatter(lambda share, _: f"{round(100 * share, 8):.8g}%".replace("-", "−"))


def points_axis(axis: Axis, most: int) -> None:
    """Give an axis of differences of shares up to `most` ticks, in signed percentage points."""

    def signed(difference: float, _: int) -> str:
        points = round(100 * difference, 8)
        return f"{points:+.8g}".replace("-", "−") if points else "0"

    share_axis(axis, most)
    axis.set_major_formatter(FuncFormatter(signed))


def share_axis(axis: Axis, most: int) -> None:
    """Give an axis of shares of 1 up to `most` ticks, in percent."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(percent_ticks())


@contextmanager
def _missing_glyphs_allowed() -> Iterator[None]:
    """Silence Matplotlib's warning on each letter that no font has. `Plot` gives one for all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def png(plot: Figure) -> bytes:
    """Return the figure as a PNG file."""
    encoded = io.BytesIO()
    plot.savefig(encoded, format="png", dpi=DPI, facecolor="white")
    return encoded.getvalue()
