"""The look of every plot. Figures are made without pyplot, so they leave no global state.

Make a figure with `figure`, pass users' text through `literal`, and encode it with `png`.
A page takes an `Image`, for which the figure is drawn a second time at a phone's width.
"""

from __future__ import annotations

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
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
from simcluster.units import DAY, HOUR, MINUTE, YEAR, format_duration

INK, MUTED, GRID, SHADE = "#1c2128", "#5b6470", "#e0e3e8", "#f3f4f6"
ACCENT, GOOD, BAD = "#0072b2", "#0072b2", "#d55e00"
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2128")
"""Okabe and Ito's colours, for lines that are not buckets."""
COLOURS = (*SERIES, "#882255", "#44aa99", "#999933", "#332288", "#aa4499", "#8c564b", "#888888")
"""A colour for each policy, in the order of the file."""
SCALE = ("#fdf6d3", "#cdeab9", "#86cfbd", "#4fa9d0")
"""A heat map's colours, from worst to best. All are light enough to write on in `INK`."""
MARKERS, DASHES = "osD^vPX", ("-", "--", ":")
WIDE, NARROW, FONT_SIZE = 8.0, 3.8, 9.0
"""Widths in inches at which text stays legible on A4 and on a phone, and its size in points."""
_DPI = {WIDE: 160, NARROW: 190}
_width = ContextVar("width", default=WIDE)
LABEL: dict[str, Any] = {"size": FONT_SIZE, "color": INK}
DASHED: dict[str, Any] = {"color": INK, "linewidth": 0.8, "linestyle": (0, (3, 2))}
"""The look of a reference line, such as a deadline or a target."""
IDEAL: dict[str, Any] = {"color": MUTED, "linewidth": 1, "linestyle": "--"}
"""The look of a curve that is drawn for comparison, such as a steady rate."""
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": FONT_SIZE, "labelcolor": INK}
_LEGEND |= {"columnspacing": 1.2, "handletextpad": 0.5}
_ROUND_TIMES = (
    *(10.0**power for power in range(-9, 0)),
    *(count * unit for unit in (1, MINUTE) for count in (1, 3, 10, 30)),
    *(count * HOUR for count in (1, 3, 10)),
    *(count * DAY for count in (1, 3, 10, 30, 100)),
    *(10**power * YEAR for power in range(16)),
)
_NO_FONT = (
    "no installed font has all the letters of your names, so plots draw some as boxes; install one"
    " that does, such as Noto Sans CJK, and `simcluster report` draws them again"
)
_MISSING_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
"""Matplotlib's warnings on each letter that no font has, for which `_NO_FONT` stands."""


class Plot(Figure):
    """A Matplotlib figure that falls back on installed fonts, and that notebooks can show."""

    def draw(self, renderer: Any) -> None:
        """Draw it, taking letters that the usual font lacks from other installed fonts."""
        for text in self.findobj(Text):
            if not text.get_text().isascii():
                further = fallbacks(text.get_text())
                families = dict.fromkeys([*text.get_fontfamily(), *filter(None, further)])
                text.set_fontfamily(list(families))
                if None in further:
                    warnings.warn(_NO_FONT, Remark, stacklevel=1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _MISSING_GLYPH)
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return png(self)


class Image(NamedTuple):
    """A plot for a page: a description for those who cannot see it, and its pictures."""

    alt: str
    png: bytes
    """The file that goes beside the page."""
    wide_url: str
    narrow_url: str

    @classmethod
    def of(cls, alt: str, draw: Callable[[], Plot]) -> Image:
        """Return the image of a plot, calling `draw` once for each width.

        Without `alt`, the plot's title describes it.
        """
        token = _width.set(NARROW)
        try:
            narrow = pixels(draw())
        finally:
            _width.reset(token)
        wide = pixels(plot := draw())
        return cls(alt or plot.get_suptitle(), _encoded(wide, "png"), _url(wide), _url(narrow))


def is_narrow() -> bool:
    """Return whether figures are now being made for a phone."""
    return _width.get() == NARROW


def figure(
    title: str,
    subtitle: str = "",
    *,
    height: float = 2.3,
    columns: int = 1,
    rows: int = 1,
    **grid: Any,
) -> tuple[Plot, list[Axes]]:
    """Return a titled figure and its axes, which together are about `height` inches tall.

    On a phone, columns become rows. `grid` has further keywords for Matplotlib's `subplots`.
    """
    width, size = _width.get(), 11 if is_narrow() else 12
    if is_narrow() and columns > 1:
        height, rows, columns = (min(height / rows, 2) + 0.5) * rows * columns, rows * columns, 1
    heading = wrapped(shorten(title, 100), int((width - 0.2) * 72 / (0.62 * size)))
    note = wrapped(shorten(subtitle, 400), int((width - 0.2) * 72 / (0.55 * FONT_SIZE)))
    height += 0.9 + 0.2 * len(heading.splitlines()) + 0.16 * len(note.splitlines())
    plot = Plot(figsize=(width, height), dpi=_DPI[width], facecolor="white", layout="constrained")
    plot.get_layout_engine().set(w_pad=0.06, h_pad=0.06)  # type: ignore[union-attr, call-arg]
    FigureCanvasAgg(plot)
    body = plot.add_subfigure(plot.add_gridspec()[0])
    plot.suptitle(heading, x=0.002, ha="left", size=size, weight="bold", color=INK)
    body.suptitle(note, x=0.002, ha="left", size=FONT_SIZE, color=MUTED)
    return plot, list(map(_styled, body.subplots(rows, columns, squeeze=False, **grid).flat))


def _styled(axes: Axes) -> Axes:
    for side, spine in axes.spines.items():
        spine.set(visible=side == "bottom", color=MUTED, linewidth=0.6)
    axes.set(axisbelow=True, facecolor="white")
    axes.grid(axis="y")
    axes.tick_params(which="both", colors=MUTED, labelsize=FONT_SIZE, width=0.6, grid_color=GRID)
    axes.tick_params(axis="y", which="both", length=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=MUTED, size=FONT_SIZE, wrap=True)
    return axes


def width_of(axes: Axes) -> float:
    """Return about how many inches wide the axes will be, before the layout has been worked out."""
    return axes.get_position().width * _width.get()


def leave_room(axes: Axes, beside: float) -> None:
    """Tell `width_of` that labels will take so many inches beside axes that are alone in a row."""
    axes.set_position((0, 0, max(1 - beside / _width.get(), 0.1), 1))
    axes.set_in_layout(True)


def most_ticks(axis: Axis, most: int, label: str = "88.88%") -> int:
    """Return `most`, or fewer if an x axis lacks the room for so many labels like this one."""
    room = width_of(axis.axes) / (inches(label) + 0.2)
    return max(min(most, int(room)), 2) if axis is axis.axes.xaxis else most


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


def wrapped(text: str, width: int) -> str:
    """Return the text escaped as by `literal`, in lines of at most `width` characters."""
    return "\n".join(literal(line, width) for line in textwrap.wrap(without_folders(text), width))


def fill(bucket: str) -> dict[str, Any]:
    """Return the Matplotlib keywords that paint a bar in this bucket's colour and hatching."""
    look = BUCKETS[bucket]
    return {"facecolor": look.colour, "hatch": look.hatch, "edgecolor": "white", "linewidth": 0}


def series(index: int, nth: int = 0) -> dict[str, Any]:
    """Return the Matplotlib keywords of a line: its colour, marker and dashes.

    Lines of one `index` share a colour, and `nth` tells them apart.
    """
    turn, place = divmod(index, len(COLOURS))
    return {
        "color": COLOURS[place],
        "marker": MARKERS[(place + turn + nth) % len(MARKERS)],
        "linestyle": DASHES[(turn + nth) % len(DASHES)],
        "markersize": 4,
        "linewidth": 1.5,
    }


def legend(plot: Figure, handles: Sequence[Any] = ()) -> None:
    """Add a legend under the axes, where it hides nothing: of `handles`, or of what has a label."""
    labelled = (each for axes in plot.axes for each in axes.get_legend_handles_labels()[0])
    handles = handles or list({each.get_label(): each for each in labelled}.values())
    if not handles:
        return
    widest = max(inches(str(handle.get_label())) for handle in handles)
    columns = max(int(plot.get_figwidth() / (0.5 + widest)), 1)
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


def round_ticks(axis: Axis, most: int, label: str = "88.88%") -> MaxNLocator:
    """Return a locator of as many ticks as `most_ticks` allows, at round numbers."""
    return MaxNLocator(most_ticks(axis, most, label), steps=[1, 2, 5, 10])


def share_axis(axis: Axis, most: int) -> None:
    """Give an axis of shares of 1 up to `most` ticks, in percent."""
    axis.set_major_locator(round_ticks(axis, most))
    axis.set_major_formatter(percent_ticks())


def duration_axis(axis: Axis, most: int) -> None:
    """Label up to `most` round durations on a logarithmic axis in seconds."""
    low, high = axis.get_view_interval()
    times = [time for time in _ROUND_TIMES if low <= time <= high]
    if len(times) < 2:
        times = np.geomspace(low, high, 5)[1:-1].tolist()
    times = times[:: len(times) // most_ticks(axis, most, "30 min") + 1]
    axis.set_ticks(times, [format_duration(time) for time in times])
    axis.set_ticks([], minor=True)


def pixels(plot: Figure) -> np.ndarray:
    """Draw the figure, and return its rows of RGBA pixels."""
    canvas = FigureCanvasAgg(plot)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def png(plot: Figure) -> bytes:
    """Return the figure as a PNG file."""
    return _encoded(pixels(plot), "png")


def _url(picture: np.ndarray) -> str:
    """Return a data URL. Lossless WebP takes half the bytes of a PNG, and less time."""
    webp = _encoded(picture, "webp", lossless=True, method=1, quality=20)
    return f"data:image/webp;base64,{base64.b64encode(webp).decode()}"


def _encoded(picture: np.ndarray, kind: str, **options: Any) -> bytes:
    imsave(file := io.BytesIO(), picture, format=kind, dpi=_DPI[WIDE], pil_kwargs=options)
    return file.getvalue()
