"""The HTML page that `simcluster measure --out` writes."""

import base64
from pathlib import Path
from typing import Any

from simcluster.measuring.findings import MeasuredRun
from simcluster.report.blocks import Section, Text, quiet
from simcluster.report.html import render
from simcluster.report.measure import measure_blocks, title
from simcluster.report.style import png


def report_files(run: MeasuredRun, plot: Any, folder: Path) -> dict[Path, str | bytes]:
    """Return the contents of `measured.html` and `steps.png` in a folder, by path."""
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
    return {folder / "steps.png": drawn, folder / "measured.html": text}
