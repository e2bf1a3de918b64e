"""Sentences on what a single real run may bring: its goodput, its finish and its cost."""

from collections.abc import Sequence
from datetime import date, time

from simcluster.report.gains import amount
from simcluster.report.text import listed, percent, quoted
from simcluster.scenario.model.dates import day_by, instant
from simcluster.scenario.parsing.other_stops import OTHER_STOPS
from simcluster.store.summary import Row, TrainingRow
from simcluster.units import DAY, format_duration

FEWEST_FOR_A_RANGE = 20
_NEARLY_ALL = 0.99
_TO_THE_MINUTE = 2 * DAY
"""A job shorter than this has its finish given to the minute, and not only as a day."""


def range_of_one_run(row: Row, decimals: int) -> str:
    """Return the middle 90% of the runs' goodputs, as `89.1% to 90.4%`, or "" with too few runs."""
    if not row.spread or row.replications < FEWEST_FOR_A_RANGE or row.spread.p5 == row.spread.p95:
        return ""
    return f"{percent(row.spread.p5, decimals)} to {percent(row.spread.p95, decimals)}"


def finishing(row: TrainingRow, but: str = "") -> str:
    """Say when a job finishes, and whether it meets its deadline. Return "" if it has no work.

    `but` is a clause that qualifies the odds of meeting the deadline.
    """
    times = row.finish_time_s
    if not row.finished or times is None:
        return "" if row.finished is None else "The job does not finish within run.horizon."
    if not row.random:
        sentence = f"The job finishes {when(row, times.p50 or 0, 'on')}"
    else:
        known = [(share, s) for share, s in (("50%", times.p50), ("90%", times.p90)) if s]
        odds = [f"{share} {when(row, seconds, 'by')}" for share, seconds in known]
        if row.finished < 1:
            odds.append(f"{'' if odds else 'only '}{percent(row.finished, 0)} within run.horizon")
        sentence = f"The chance of having finished is {', and '.join(odds)}"
    if row.deadline_met is None:
        return f"{sentence}."
    if but:
        but = f" as written; {but}"
    elif row.random and row.deadline_met > _NEARLY_ALL and OTHER_STOPS not in row.sources:
        but = ", with only the stops that the file lists"
    if not row.random:
        return f"{sentence}, and {'meets' if row.deadline_met else 'misses'} {deadline(row)}{but}."
    met = share_of_runs(row.deadline_met, row.replications)
    return f"{sentence}. It meets {deadline(row)} in {met}{but}."


def phase_ends(row: TrainingRow) -> str:
    """Say when each phase of a job's work ends. Return "" if it has none."""
    if not row.phases:
        return ""
    preposition, count = "by" if row.random else "on", len(row.phases)

    def ends(quantile: str) -> list[str]:
        times = (getattr(phase.finish_time_s, quantile) for phase in row.phases.values())
        return [when(row, time, preposition) if time else "after run.horizon" for time in times]

    named = [f"{quoted(name)} {end}" for name, end in zip(row.phases, ends("p50"), strict=True)]
    if not row.random:
        return f"It ends phase {listed(named, count)}."
    nearly_all = listed(ends("p90"), count)
    return f"Half of the runs end phase {listed(named, count)}; 9 in 10 do so {nearly_all}."


def share_of_runs(share: float, runs: int) -> str:
    """Return `87% of runs`, `over 99% of runs` or, with under 100 runs, `17 of 20 runs`."""
    if runs < 100:  # A percentage would claim more than so few runs can show.
        return f"{round(share * runs)} of {runs} runs"
    return f"{chance(share)} of runs"


def chance(share: float) -> str:
    """Return a simulated chance as a percentage, but never as certain or impossible."""
    return "over 99%" if share > _NEARLY_ALL else "under 1%" if share < 0.01 else percent(share, 0)


def chance_in_table(share: float | None, random: bool) -> str:
    """Return a chance to one decimal, `all runs` and not 100%, or `yes` if nothing is random."""
    if share in (0, 1) and not random:
        return "yes" if share else "no"
    return "all runs" if share == 1 else percent(share, 1)


def cost(rows: Sequence[TrainingRow]) -> str:
    """Say what a run of these jobs costs in all or, without a price, the GPU-hours it takes."""
    hours = f"{amount(sum(row.paid_gpu_hours or 0 for row in rows))} GPU-hours"
    finished, first = [row.finished for row in rows if row.finished is not None], rows[0]
    if first.gpus is None or (first.cost is None and not finished):
        return ""
    money = amount(sum(row.cost or 0 for row in rows))
    verb = f"takes {hours}" if first.cost is None else f"costs {money} for {hours}"
    subject = f"run of the {len(rows):,} jobs" if rows[1:] else "run"
    if min(finished, default=1) < 1:
        return f"Within run.horizon a {subject} {verb}, and finishing would take more."
    varies = first.random and bool(finished or first.uncertain)
    return f"A {subject} {verb}{', on average' * varies}."


def deadline(row: TrainingRow) -> str:
    """Return a job's deadline in words: `its deadline of 30 d`, or `its deadline of 3 April`."""
    seconds = row.deadline_s or 0
    if not row.begins:
        return f"its deadline of {format_duration(seconds)}" + " from its start" * (row.start_s > 0)
    end = instant(row.begins, seconds)
    hour = "" if end.time() == time() else f" at {end:%H:%M}"
    return f"its deadline of {day_words(row, day_by(end))}{hour}"


def when(row: TrainingRow, seconds: float, preposition: str) -> str:
    """Return `by 3 April` or `within 30 d`, for a finish so many seconds from the run's start."""
    if not row.begins:
        preposition = "within" if preposition == "by" else "in"
    return f"{preposition} {finish_date(row, seconds)}"


def finish_date(row: TrainingRow, seconds: float) -> str:
    """Return a time from the run's start as a date if the run has one, or as a duration."""
    if not row.begins:
        return format_duration(seconds)
    end = instant(row.begins, seconds - row.start_s)
    hour = f" at {end:%H:%M}" if seconds < _TO_THE_MINUTE and end.time() != time() else ""
    return f"{day_words(row, day_by(end))}{hour}"


def day_words(row: TrainingRow, day: date) -> str:
    """Format a day as `3 April`, with its year unless the job begins in that year."""
    year = "" if (row.begins or "").startswith(str(day.year)) else f" {day.year}"
    return f"{day.day} {day:%B}{year}"
