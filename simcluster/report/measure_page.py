"""The HTML page that `simcluster measure --out` writes."""

from collections.abc import Callable, Iterator
from pathlib import Path

from simcluster.measuring.findings import MeasuredRun
from simcluster.report import daily
from simcluster.report.blocks import KeyFigure, NamedPlot, Section, Sheet, Text, Tone, quiet
from simcluster.report.html import page
from simcluster.report.measure import forecast_sentences, goodput_sentence, measure_sections, title
from simcluster.report.odds import chance
from simcluster.report.style import Image, Plot
from simcluster.report.text import percent
from simcluster.units import format_duration

_MOST_FIGURES, _MOST_WARNINGS = 4, 3
_SAFE = 0.9
"""A deadline that is met with a lower chance is shown as at risk."""


def report_files(
    run: MeasuredRun, steps: Callable[[], Plot], forecasts: Callable[[], Plot], folder: Path
) -> dict[Path, str | bytes]:
    """Return the contents of `measured.html` and `steps.png` in a folder, by path."""
    images, sections = {"steps": Image.of("", steps)}, list(daily.comparison(run))
    if compares := run.forecast and run.forecast.earlier:
        images["forecasts"] = Image.of("", forecasts)
        sections.append(Section("Progress", [NamedPlot("steps")]))
    remarks = [*(Text(f"Warning: {w}", "bad") for w in run.warnings), *map(quiet, run.notes)]
    sections += measure_sections(run, page=True)
    sections.append(Section("How the log was read", remarks, f"as {run.format}"))
    sheet = _sheet(run, NamedPlot("forecasts" if compares else "steps"))
    text = page(sheet, [each for each in sections if each.blocks], images)
    return {folder / "steps.png": images["steps"].png, folder / "measured.html": text}


def _sheet(run: MeasuredRun, plot: NamedPlot) -> Sheet:
    """Lead with a job that is down or has finished, else with the forecast, else with goodput."""
    status, is_news = daily.status_sentence(run), run.status in ("down", "unknown", "finished")
    said = [
        status * is_news,
        *forecast_sentences(run),
        goodput_sentence(run),
        status * (not is_news),
    ]
    headline, *sentences = filter(None, [*said, daily.verdict(run).text])
    window = f"From {daily.to_the_minute(run.since)} to {daily.to_the_minute(run.until)}. "
    return Sheet(
        title="Measured run",
        name=title(run),
        headline=headline,
        figures=list(_figures(run))[:_MOST_FIGURES],
        sentences=sentences,
        warnings=run.warnings[:_MOST_WARNINGS],
        blocks=[plot],
        footer=window * bool(run.since)
        + "Goodput is the share of the time that went to steps that were kept."
        + " A forecast knows only the kinds of stop that the log has seen." * bool(run.forecast),
    )


def _figures(run: MeasuredRun) -> Iterator[KeyFigure]:
    """Yield the key figures, the most pressing first."""
    if run.down_for_s:
        yield KeyFigure("Down for", format_duration(run.down_for_s), "with no progress", "bad")
    if (ahead := run.forecast) and ahead.steps_left:
        late = ahead.at(0.9)
        day = late.date[:10] if late.date else daily.time_left(late)
        yield KeyFigure("Finish to promise", day, "with a 90% chance")
        if (met := ahead.deadline_met) is not None:
            tone: Tone = "good" if met >= _SAFE else "bad"
            yield KeyFigure("On time", chance(met), f"for {daily.deadline_words(run)}", tone)
        if ahead.slip_s is not None:
            moved = f"of the median, in {daily.since_earlier(run)}"
            yield KeyFigure("Slip", daily.signed(ahead.slip_s), moved)
    bound = "at most, " * ("goodput" in run.unknown)
    yield KeyFigure(
        "Goodput", percent(run.goodput, 1), f"{bound}over {format_duration(run.wall_s)}"
    )
    yield KeyFigure(
        "Interruptions", f"{run.interruptions:,}", "uncertain" * ("stops" in run.unknown)
    )
    yield KeyFigure("Step time", format_duration(run.step_time_s, 4), "without pauses")
