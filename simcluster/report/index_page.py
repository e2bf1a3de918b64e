"""The overview of several results, a line for each: as index.html, and for the terminal."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from simcluster.report import closed_forms, leaders
from simcluster.report.blocks import Cell, Listing, Section, Sheet, Table, quiet
from simcluster.report.console import show
from simcluster.report.html import render
from simcluster.report.sheet import first_sheet
from simcluster.report.text import clean, counted, joined, listed, margin, percent, shorten
from simcluster.report.view import ResultView, mean
from simcluster.store.outputs import require_replaceable, why_not_ours, write_files
from simcluster.store.result import StoredResult


def index_path(folder: Path) -> Path:
    """Return index.html, or simcluster-index.html if the user has an index of their own there.

    Raises:
        InputError: Both names are taken.
    """
    taken = why_not_ours(folder / "index.html", "report")
    path = folder / ("simcluster-index.html" if taken else "index.html")
    require_replaceable([path], "report")
    return path


def write_index(
    results: Sequence[StoredResult],
    folder: str | Path,
    failures: Mapping[str, str] | None = None,
    verdicts: Mapping[Path, Sheet] | None = None,
) -> Path:
    """Write a page with each result's answer, linked to its report, and return its path.

    `failures` has a message for each scenario that gave no result. `verdicts` has the first sheet
    of each page of `validate`, by the page's path.
    """
    folder, path = Path(folder), index_path(Path(folder))
    entries = [
        (name, view.result.folder and view.result.folder / "report.html", first_sheet(view))
        for name, view in _named_views(results)
    ]
    entries += [(page.resolve().parent.name, page, own) for page, own in (verdicts or {}).items()]
    linked = [(name, page and _link(page, folder), sheet) for name, page, sheet in entries]
    write_files({path: render("index.html", entries=linked, failures=failures or {})}, "report")
    return path


def print_index(results: Sequence[StoredResult], failures: Mapping[str, str]) -> None:
    """Print one table of the results, then each scenario that failed, with its message."""
    named = _named_views(results)
    measures = {view.measure for _, view in named}
    measure = "goodput" if "goodput" in measures else "availability"
    headers = ["scenario", measure, "95%", "best policy", "vs exact", "warnings", "made by"]
    commands = [view.summary.provenance.command.split()[0] for _, view in named]
    lines = [
        [name, *_cells(view), command if set(commands) != {"run"} else ""]
        for (name, view), command in zip(named, commands, strict=True)
    ]
    table = Table(headers, lines, (1, 2, 5)).trimmed()
    notes = ["for serving, the figure is availability"] if len(measures) > 1 else []
    if any(view.searched for _, view in named):
        notes.append("optimize and sensitivity show the file as written")
    failed = [
        Listing(clean(message if message.startswith(name) else f"{name}: {message}"))
        for name, message in failures.items()
    ]
    show(
        Section(
            f"{counted(len(named), 'scenario')} finished",
            [table] if named else [],
            "; ".join(notes),
        ),
        Section(f"{counted(len(failed), 'scenario')} failed", failed),
    )


def _cells(view: ResultView) -> list[Cell]:
    """Return a result's line: the leading policy and its goodput, as a range over points and jobs.

    A search's candidates may be out of anybody's reach, so it shows the file as written.
    """
    rows = view.variants[0] if view.searched else [r for r in view.rows if not view.grid.place(r)]
    if len(rows) == 1:
        score = percent(mean(rows[0]), view.decimals)
        within = margin(rows[0].headline, view.decimals)
    else:
        ends = (percent(end(map(mean, rows)), view.decimals - 1) for end in (min, max))
        score, within = "–".join(dict.fromkeys(ends)), ""
    warnings = str(len(view.summary.warnings) or "")
    return [score, quiet(within), best_policy(view), closed_forms.overall(view), warnings]


def best_policy(view: ResultView) -> Cell:
    """Name the policy that leads at every point, and the one to choose if that is another."""
    if not view.compares or view.searched:
        return ""
    if not (unbeaten := leaders.unbeaten(view.contests)):
        return quiet("it depends" if any(c.leaders for c in view.contests) else "none is eligible")
    rivals = len({name for contest in view.contests for name in contest.leaders}) - 1
    notes = (
        [joined(" with ", f"by {view.objective.by}", view.bounds)]
        if view.contests[0].choice
        else []
    )
    notes += [f"tied with {rivals}"] if rivals else []
    notes += ["late"] * any(each.is_late(each.policies[0]) for each in view.contests)
    chosen = (c.recommended for c in view.contests if c.recommended != c.policies[0].policy)
    others = list(dict.fromkeys(filter(None, chosen)))
    instead = f"; choose {listed([shorten(name, 24) for name in others], 2, 'or')}" * bool(others)
    instead += " at some points" * bool(others and len({c.recommended for c in view.contests}) > 1)
    return shorten(unbeaten[0], 24) + f" ({', '.join(notes)})" * bool(notes) + instead


def _named_views(results: Sequence[StoredResult]) -> list[tuple[str, ResultView]]:
    """Return each result's view with its scenario's name, or its folder's if names repeat."""
    counts, named = Counter(result.record.name for result in results), []
    for result in results:
        name, folder = result.record.name, result.folder
        named.append(
            (folder.resolve().name if folder and counts[name] > 1 else name, ResultView(result))
        )
    return named


def _link(page: Path, index_folder: Path) -> str | None:
    try:
        relative = Path(os.path.relpath(page.resolve(), index_folder.resolve()))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return None
    return quote(os.fsencode(relative.as_posix()))
