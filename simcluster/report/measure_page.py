"""The HTML page that `simcluster measure --out` writes."""

import base64
from pathlib import Path
from typing import Any

from simcluster.errors import InputError, Problem, argument
from simcluster.measuring.findings import MeasuredRun
from simcluster.report.blocks import Section, Text, quiet
from simcluster.report.html import is_users, render
from simcluster.report.measure import measure_blocks, title
from simcluster.report.style import png
from simcluster.units import printable


def report_files(run: MeasuredRun, plot: Any, folder: Path) -> dict[Path, str | bytes]:
    """Return the contents of `measured.html` and `steps.png` in a folder, by path."""
    if is_users(page := folder / "measured.html"):
        cause = f"{printable(str(page))} exists, and simcluster did not write it"
        raise InputError(Problem(cause, "choose another folder", argument("out")))
    remarks = [*(Text(f"Warning: {w}", "bad") for w in run.warnings), *map(quiet, run.notes)]
    read = Section("How the log was read", remarks, f"as {run.format}")
    drawn = png(plot)
    text = render(
        "findings.html",
        title=title(run),
        heading=f"{title(run)}, as measured",
        blocks=[*measure_blocks(run, page=True), read],
        images={"steps": ("Steps against time", base64.b64encode(drawn).decode())},
    )
    return {folder / "steps.png": drawn, page: text}
