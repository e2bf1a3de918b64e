"""Writes the page and plots of a folder that `simcluster validate` wrote."""

import base64
from pathlib import Path

from simcluster.report.blocks import Block, NamedPlot
from simcluster.report.evidence import evidence_blocks, evidence_plots
from simcluster.report.html import render
from simcluster.report.waterfall import waterfall_blocks, waterfall_plots
from simcluster.store.outputs import why_not_ours, write_files
from simcluster.validation.evidence import Evidence
from simcluster.validation.folder import holds_results
from simcluster.validation.waterfall import Waterfalls


def validation_blocks(found: Evidence | Waterfalls) -> list[Block]:
    """Return the tables and sentences that `simcluster validate` prints."""
    return list(evidence_blocks(found) if isinstance(found, Evidence) else waterfall_blocks(found))


def validation_plots(found: Evidence | Waterfalls) -> dict[str, bytes]:
    """Return the plots of `simcluster validate`, as PNG bytes by file name."""
    return evidence_plots(found) if isinstance(found, Evidence) else waterfall_plots(found)


def write_page(found: Evidence | Waterfalls, folder: Path) -> Path:
    """Write the plots and report.html, or validation.html if that name is a run's or a user's."""
    pngs = validation_plots(found)
    images = {name: (name, base64.b64encode(png).decode()) for name, png in pngs.items()}
    blocks = [*validation_blocks(found), *map(NamedPlot, images)]
    titles = {"title": "Validation", "heading": "How far Young and Daly can be trusted"}
    page = render("findings.html", blocks=blocks, images=images, **titles)
    taken = holds_results(folder) or why_not_ours(folder / "report.html", "validate")
    path = folder / ("validation.html" if taken else "report.html")
    plots = {folder / name: png for name, png in pngs.items()}
    write_files({**plots, path: page}, "validate", optional=plots)
    return path
