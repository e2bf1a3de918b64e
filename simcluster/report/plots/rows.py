"""The frame and labels of plots that have a horizontal line for each row."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from simcluster.report import style
from simcluster.report.text import label

MOST_ROWS = 30
_LONGEST_NAME = 52
_ROW_INCHES = 0.27


def row_figure(
    title: str, subtitle: str, names: Sequence[str], *, band: int = 0
) -> tuple[style.Plot, Axes]:
    """Return axes on which row n is at height n, counted from the top, with its name at the left.

    With `band`, every other group of so many rows is shaded, to lead the eye across.
    """
    plot, (axes,) = style.figure(title, subtitle, height=_ROW_INCHES * len(names) + 0.2)
    axes.set(ylim=(len(names) - 0.3, -0.7), yticks=[])
    axes.grid(axis="x")
    for row, name in enumerate(names):
        write_left(axes, row, name)
    for top in range(0, len(names), 2 * band) if 0 < band < len(names) else ():
        axes.axhspan(top - 0.5, top + band - 0.5, color=style.SHADE, linewidth=0, zorder=0)
    return plot, axes


def write_left(axes: Axes, height: float, name: str, **options: Any) -> None:
    """Write a user's name for a row, left of the axes."""
    _write(axes, -0.012, height, style.literal(name, _LONGEST_NAME), ha="right", **options)


def write_right(axes: Axes, height: float, text: str) -> None:
    """Write a row's figures, right of the axes."""
    _write(axes, 1.015, height, text)


def _write(axes: Axes, x: float, height: float, text: str, **options: Any) -> None:
    # Plain text is much quicker to make than a tick.
    options = {**style.LABEL, "va": "center_baseline", **options}
    axes.text(x, height, text, transform=axes.get_yaxis_transform(), **options)


def bucket_handles(buckets: Iterable[str]) -> list[Any]:
    """Return a legend entry for each bucket."""
    return [Patch(label=label(bucket), **style.fill(bucket)) for bucket in buckets]
