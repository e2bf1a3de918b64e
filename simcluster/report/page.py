"""Lays a result out as report.html, and writes it with its plots."""

import base64
from pathlib import Path
from typing import Any

from simcluster.decide.sweep.metrics import BEST_POLICY
from simcluster.report import (
    answer,
    choice,
    closed_forms,
    decisions,
    metrics,
    odds,
    racks,
    style,
    sweep,
    tables,
)
from simcluster.report.blocks import Block, Listing, NamedPlot, Section, Table, quiet
from simcluster.report.explorer import explorer
from simcluster.report.html import render
from simcluster.report.plots.kinds import KINDS, available, draw
from simcluster.report.text import counted
from simcluster.report.view import ResultView, mean
from simcluster.scenario.model.sets import SETS
from simcluster.store.outputs import remove_own, write_files
from simcluster.store.result import StoredResult
from simcluster.store.summary import Stopping
from simcluster.units import format_duration

_SIDE_BY_SIDE, _MOST_ROWS, _MOST_SOURCES, _FEW_ROWS = 5, 400, 40, 12
_EXPLORE = Section("Explore")
"""The template puts the explorer in it."""


def write_page(result: StoredResult, folder: Path, **asked: Any) -> Path:
    """Write report.html, and KIND.png for each plot. Nothing is replaced until all are drawn."""
    view = ResultView(result, wide=True, **asked)
    sections = _sections(view)
    plots = [block for part in sections for block in part.blocks if isinstance(block, NamedPlot)]
    pngs = {plot.kind: style.png(draw(view, plot.kind, variant=plot.variant)) for plot in plots}
    images = {
        kind: (KINDS[kind].shows, base64.b64encode(png).decode()) for kind, png in pngs.items()
    }
    opening = answer.sentences(view)
    parts = {"explore": _EXPLORE, "explorer": explorer(view) if view.axes else None}
    page = render(
        "report.html", view=view, opening=opening, sections=sections, images=images, **parts
    )
    files = {folder / f"{kind}.png": png for kind, png in pngs.items()}
    # The page holds every plot too, so nothing is lost if a PNG's name is taken.
    write_files({**files, folder / "report.html": page}, "report", optional=files)
    # A plot of an earlier run into this folder would pass for one of these results.
    remove_own((folder / f"{kind}.png" for kind in KINDS.keys() - pngs.keys()), "report")
    return folder / "report.html"


def _sections(view: ResultView) -> list[Section]:
    found = [_time(view) if view.training else _serving(view), *decisions.sections(view)]
    if view.axes:
        found = [*_sweep(view), *found]
    elif len(view.rows) > 1 and not (view.findings and view.compares):
        found.append(_comparison(view))
    if view.choice and not view.findings:
        costs = choice.table(view.choice, _MOST_ROWS)
        found.insert(0, Section("Cost and time", [NamedPlot("cost"), *costs]))
    elif view.choice and view.findings:
        found = [*found[1:], found[0]]
    found.append(racks.section(view))
    if "finish" in available(view):
        finish = Section("When it finishes", [NamedPlot("finish")])
        found = [*found, finish] if len(view.rows) > 1 else [finish, *found]
    found.append(odds.section(view, _SIDE_BY_SIDE))
    if "spread" in available(view):
        rows, note = view.thinned(view.training, _MOST_ROWS)
        table = _folded_if_long([tables.spread(view, rows)], note)
        found.append(Section("The spread of outcomes", [NamedPlot("spread"), *table]))
    if view.training:
        found.append(_closed_forms(view))
    if view.summary.traces:
        found.append(_timeline(view))
    return [
        section for section in (*found, _scenario(view)) if section.blocks or section is _EXPLORE
    ]


def _time(view: ResultView) -> Section:
    rows, note = view.featured(view.training, _SIDE_BY_SIDE)
    blocks: list[Block] = [NamedPlot("time"), tables.ledger(view, rows, explained=True)]
    if note:
        blocks.insert(1, quiet(f"The tables of this section show {note}."))
        every, left_out = view.thinned(view.training, _MOST_ROWS)
        table = tables.ledger_by_row(view, every)
        blocks.append(Section("The buckets of each row", [table], left_out, folded=True))
    faults = "faults, and the share of wall time that they cost" if len(rows) > 1 else ""
    folded = view.compares or bool(view.axes)  # so that the comparison is not pushed out of sight
    blocks += [
        Section("Faults by source", tables.sources(view, rows, _MOST_SOURCES), faults, folded),
        Section("The run", [metrics.table(view, rows, metrics.of_run)], "counts are means", folded),
        Section("For operators", [metrics.table(view, rows, metrics.for_operators)], "", folded),
    ]
    return Section("Where the time goes", blocks)


def _serving(view: ResultView) -> Section:
    rows, note = view.featured(view.serving, _SIDE_BY_SIDE)
    detail = Section("In detail", [metrics.table(view, rows, metrics.of_serving)], note)
    return Section("Availability", [NamedPlot("availability"), detail])


def _sweep(view: ResultView) -> list[Section]:
    """The findings, the explorer, and the plots and the table that need no script."""
    offered, rows = available(view), view.thinned(view.rows, _MOST_ROWS)
    kinds = [kind for kind in offered if kind in ("sweep", "heatmap")]
    if view.slice.metric.name == BEST_POLICY:
        kinds = ["heatmap"]
    kinds = ["interval"] if offered[0] == "interval" else kinds
    if "differences" in offered and not view.findings:  # `compare` has it in its own section
        kinds.append("differences")
    table = _folded_if_long(tables.results(view, *rows)) if len(view.rows) > _FEW_ROWS else []
    return [
        Section(
            "What the sweep shows", [*sweep.findings(view, 8), *sweep.few_rows(view, _FEW_ROWS)]
        ),
        _EXPLORE,
        Section("Plots of the sweep", [*map(NamedPlot, kinds), *table]),
    ]


def _comparison(view: ResultView) -> Section:
    plots = [NamedPlot("differences")] if "differences" in available(view) else []
    table = _folded_if_long(tables.results(view, *view.thinned(view.rows, _MOST_ROWS)), most=30)
    return Section("Policies" if view.compares else "Jobs", [*plots, *table])


def _closed_forms(view: ResultView) -> Section:
    rows, note = view.thinned(view.training, _MOST_ROWS)
    table = _folded_if_long([closed_forms.table(view, rows)], note)
    about = quiet(
        "“young” is the first-order formula. “daly” allows for faults during recovery, and “exact” "
        "also for detection and write lag. All three assume independent, exponential faults."
    )
    return Section(
        "The check against Young and Daly", [*closed_forms.verdicts(view), *table, about]
    )


def _timeline(view: ResultView) -> Section:
    traced = {each.variant for each in view.summary.traces}
    rows = [row for row in view.by_point_and_job(view.rows)[0] if row.variant in traced]
    note = quiet(
        "A close-up is chosen for its variety, so it may be busier than most of the run. "
        "“simcluster export DIR --perfetto” gives the whole trace to zoom through."
    )
    variant = max(rows, key=mean).variant if rows else None
    return Section("A timeline", [NamedPlot("timeline", variant), note])


def _scenario(view: ResultView) -> Section:
    made, text = view.summary.provenance, view.result.scenario_text
    facts = {
        "made by": made.made_by,
        "version": made.simcluster,
        "seed": str(view.summary.seed),
        "engine": ", ".join(dict.fromkeys(row.engine for row in view.rows)),
        "stopped": _why_stopped(view.summary.stopping),
        "code": made.code,
        "format": str(made.format),
        "python": made.python,
        "libraries": ", ".join(" ".join(library) for library in made.libraries.items()),
        **{f"log of {source}": digest for source, digest in made.logs.items()},
    }
    table = Table(["", ""], [[name, quiet(value)] for name, value in facts.items()])
    note = f"every default filled in, {counted(len(text.splitlines()), 'line')}"
    files = [Section("scenario.yaml", [Listing(text)], note, True)]
    files += [
        Section(f"schedules/{name}.py", [Listing(code)], "as it ran", True)
        for name, code in made.schedules.items()
    ]
    return Section("The scenario", [table, *files])


def _why_stopped(stop: Stopping) -> str:
    if stop.reason == "precision" and stop.precision:
        return f"when every 95% interval was within ±{100 * stop.precision:g} points"
    if stop.reason == "budget" and stop.budget_s:
        return f"at its budget of {format_duration(stop.budget_s)}"
    if stop.reason == "sets":
        return f"when more replications would only repeat the {SETS} sets of uncertain values"
    return (
        "after one run, as nothing is random" if stop.reason == "nothing_random" else "as planned"
    )


def _folded_if_long(blocks: list[Block], note: str = "", most: int = 8) -> list[Block]:
    """Fold a table of more than `most` lines away, so that the next section stays in sight."""
    lines = sum(len(block.rows) for block in blocks if isinstance(block, Table))
    if lines <= most:
        return blocks
    return [Section("The table", blocks, note or counted(lines, "line"), folded=True)]
