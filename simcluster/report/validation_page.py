"""The page of `simcluster validate`, which opens with its verdict."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from simcluster.report.blocks import Block, KeyFigure, NamedPlot, Section, Sheet
from simcluster.report.evidence import evidence_blocks
from simcluster.report.html import page
from simcluster.report.plots import validation as plots
from simcluster.report.style import Image, Plot, png
from simcluster.report.text import counted, percent
from simcluster.report.waterfall import (
    NOTABLE_ERROR,
    NOTABLE_REGRET,
    in_points,
    job_name,
    too_noisy,
    waterfall_blocks,
)
from simcluster.store.outputs import why_not_ours, write_files
from simcluster.units import format_duration
from simcluster.validation.evidence import Evidence
from simcluster.validation.folder import holds_results
from simcluster.validation.waterfall import JobWaterfall, Waterfalls

_TITLE, _MOST_JOBS = "Check of the Young/Daly formula", 4


def validation_blocks(found: Evidence | Waterfalls) -> list[Block]:
    """Return the tables and sentences that `simcluster validate` prints."""
    return list(evidence_blocks(found) if isinstance(found, Evidence) else waterfall_blocks(found))


def validation_plots(found: Evidence | Waterfalls) -> dict[str, bytes]:
    """Return the plots of `simcluster validate`, as PNG bytes by file name."""
    return {name: png(draw()) for name, draw in _drawers(found).items()}


def _drawers(found: Evidence | Waterfalls) -> dict[str, Callable[[], Plot]]:
    """Return the function that draws each plot of a validation, by file name."""
    if isinstance(found, Evidence):
        return {
            "agreement.png": partial(plots.agreement, found.checks),
            "departures.png": partial(plots.departures, found.departures),
            "first_order.png": plots.first_order_map,
        }
    return {_plot_name(found, job): partial(plots.waterfall, found, job) for job in found.results}


def _plot_name(found: Waterfalls, job: JobWaterfall) -> str:
    number = found.results.index(job) + 1
    return f"waterfall-{number}.png" if len(found.results) > 1 else "waterfall.png"


def _page_path(folder: Path) -> Path:
    """Return the folder's report.html, or validation.html if that name is a run's or a user's."""
    taken = holds_results(folder) or why_not_ours(folder / "report.html", "report")
    return folder / ("validation.html" if taken else "report.html")


def write_page(found: Evidence | Waterfalls, folder: Path) -> Path:
    """Write the plots and the page of a validation, and return the page's path."""
    sheet, path = verdict(found), _page_path(folder)
    images = {name: Image.of("", draw) for name, draw in _drawers(found).items()}
    others = [plot for plot in map(NamedPlot, images) if plot not in sheet.blocks]
    text = page(sheet, [Section("The evidence", [*validation_blocks(found), *others])], images)
    files = {folder / name: image.png for name, image in images.items()}
    write_files(files, "validate", optional=files)
    write_files({path: text}, "report")  # A later run into this folder may then replace it.
    return path


def verdict(found: Evidence | Waterfalls) -> Sheet:
    """Return the first sheet of a validation: whether to trust the simulator, and the formula."""
    sheet = _of_checks(found) if isinstance(found, Evidence) else _of_scenario(found)
    runs, seed = found.provenance["replications"], found.provenance["seed"]
    return sheet._replace(footer=f"{counted(runs, 'replication')} · seed {seed}")


def _of_checks(found: Evidence) -> Sheet:
    count, agreeing = len(found.checks), sum(check.agrees for check in found.checks)
    headline = f"The simulator passes all {count:,} checks"
    if not found.agrees:
        headline = f"The simulator fails {count - agreeing:,} of {count:,} checks: this is a bug"
    levels = [(each.title.lower(), level) for each in found.departures for level in each.levels]
    cause, worst = max(levels, key=lambda each: abs(each[1].error))
    case, dearest = max(levels, key=lambda each: each[1].regret.loss.mean)
    passed = f"{agreeing:,} of {count:,}"
    figures = [
        KeyFigure("Checks passed", passed, tone="good" if found.agrees else "bad"),
        KeyFigure("The formula’s largest error", in_points(worst.error), f"with {cause}"),
        KeyFigure(
            "The most that its interval loses", in_points(dearest.regret.loss.mean), f"with {case}"
        ),
    ]
    sentences = [
        "Each check compares the simulator with a formula, a published figure or its second "
        "engine, in a case where they must agree.",
        f"In {counted(len(found.departures), 'experiment')}, one of Young’s and Daly’s assumptions "
        "is then broken, to show how far their formula is from the simulated goodput, and how much "
        "goodput is lost by saving at the interval that it advises.",
    ]
    plot = NamedPlot("departures.png")
    return Sheet(_TITLE, "simcluster", headline, figures, sentences, blocks=[plot])


def _of_scenario(found: Waterfalls) -> Sheet:
    jobs = sorted(found.results, key=lambda job: -abs(job.error))
    worst, several = jobs[0], len(jobs) > 1
    if not found.agrees:
        headline = "The simulator disagrees with the formula where that holds: this is a bug"
    elif too_noisy(worst):
        headline = "These replications are too few to judge the Young/Daly calculator"
    elif abs(worst.error) < NOTABLE_ERROR:
        headline = "The Young/Daly calculator is right here, to half a point of goodput"
    else:
        verb, size = "overstates" if worst.error > 0 else "understates", in_points(worst.error)
        headline = f"The Young/Daly calculator {verb} goodput by {'up to ' * several}{size}"
    figures = [
        KeyFigure(
            "Simulated goodput", percent(worst.simulated.mean, 1), job_name(found, worst) * several
        ),
        KeyFigure("The calculator’s goodput", percent(worst.calculator, 1), "by Daly’s formula"),
    ]
    if regret := worst.regret:
        interval = format_duration(regret.calculator_interval_s)
        is_notable = regret.loss.mean >= NOTABLE_REGRET
        loss = f"loses {in_points(regret.loss.mean)} to" if is_notable else "as good as"
        figures.append(KeyFigure("Its checkpoint interval", interval, f"{loss} the best"))
    sentences = [f"{job_name(found, job)}: " * several + job.advice for job in jobs[:_MOST_JOBS]]
    plot = NamedPlot(_plot_name(found, worst))
    return Sheet(_TITLE, found.name, headline, figures, sentences, blocks=[plot])
