"""The options of a decision, each with its cost, its date and its odds, and their one table."""

from collections.abc import Sequence
from typing import NamedTuple

from simcluster.decide.findings import USUAL_ODDS, Choice, Contest, CostAndTime
from simcluster.decide.savings import training_rows
from simcluster.report import choice, odds
from simcluster.report.blocks import Block, Cell, Table, Text, footnote
from simcluster.report.text import MISSING, percent
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate
from simcluster.stats.quantiles import FinishTime
from simcluster.store.summary import Row, TrainingRow


class Alternative(NamedTuple):
    """One policy at one point of a sweep, over all its jobs."""

    rows: Sequence[Row]
    terms: CostAndTime
    """The cost and the finish. For serving, its `goodput` is the availability."""
    unit: str
    """The words that follow a cost: `a run`, or `GPU-hours for each trillion tokens`."""
    finish: FinishTime | None
    """Percentiles of the time at which all the work is done."""

    @property
    def name(self) -> str:
        """The policy's name, or "" in a scenario without policies."""
        return self.terms.policy

    @property
    def job(self) -> TrainingRow | None:
        """The first job that has work, whose calendar gives the dates, or None."""
        return next((row for row in training_rows(self.rows) if row.finish_time_s), None)

    @property
    def enough_runs(self) -> bool:
        """Whether there are enough replications to give a percentile."""
        return not self.rows[0].random or self.rows[0].replications >= odds.FEWEST_FOR_A_RANGE

    @property
    def promised_s(self) -> float | None:
        """The time by which 9 runs in 10 finish. None past the horizon, or with too few runs."""
        return self.finish.p90 if self.finish and self.enough_runs else None

    @property
    def promise_title(self) -> str:
        """The name of `promised_s`, which is a date only if the run has a calendar."""
        dated = any(row.begins for row in training_rows(self.rows))
        return "date to promise" if dated else "time to promise"

    @property
    def is_late(self) -> bool:
        """Whether the deadline is known to be met in under 90% of the runs."""
        return bool(self.terms.deadline_met and self.terms.deadline_met.mean < USUAL_ODDS)

    @property
    def deadline(self) -> str:
        """The deadline in words, as `the deadline of 3 April`, or "" if there is none."""
        due = {odds.deadline(row) for row in training_rows(self.rows) if row.deadline_s}
        return "every deadline" if len(due) > 1 else "".join(due).replace("its", "the", 1)

    @property
    def on_time(self) -> str:
        """The chance of meeting the deadline, as `87%`, or `yes` or `no` if nothing is random."""
        if not (met := self.terms.deadline_met):
            return "unknown" * bool(self.deadline)
        if not (row := self.rows[0]).random:
            return "yes" if met.mean else "no"
        return odds.share_of_runs(met.mean, row.replications).removesuffix(" runs").rstrip(" of")

    def date(self, seconds: float | None) -> str:
        """Return a time from the run's start as a date if the run has one, or as a duration."""
        if not self.job or seconds is None:
            return MISSING * bool(self.job)
        return odds.finish_date(self.job, seconds)


def ranked(view: ResultView, contest: Contest) -> dict[str, Alternative]:
    """Return the options of a ranking by name, the best by the objective first."""
    variants = (view.variants[entry.variant] for entry in contest.policies)
    judged = ([row for row in rows if contest.job in (None, row.job)] for rows in variants)
    return {str(rows[0].policy): of_rows(view, rows, contest.choice) for rows in judged}


def of_rows(view: ResultView, rows: Sequence[Row], found: Choice | None = None) -> Alternative:
    """Return one job, or all those of a variant, as an option.

    Its cost and finish are those that `found` ranked it by. Without that, unfinished work has none.
    """
    jobs, (goodput, on_time, finish, mean_finish_s) = training_rows(rows), view.overall(rows)
    if found:
        return Alternative(rows, found.of(str(rows[0].policy)), choice.cost_unit(found), finish)
    finished = min((row.finished for row in jobs if row.finished is not None), default=None)
    priced = any(row.cost is not None for row in jobs)
    bill = sum((row.cost if priced else row.paid_gpu_hours) or 0 for row in jobs)
    has_bill = (finished == 1 and bill > 0) or (finished is None and priced)
    terms = CostAndTime(
        policy=rows[0].policy or "",
        gpus=sum(row.gpus or 0 for row in jobs) or None,
        goodput=Estimate.of(goodput) if rows[1:] else rows[0].headline,
        cost=Estimate.of(bill) if has_bill else None,
        finish_s=None if mean_finish_s is None else Estimate.of(mean_finish_s),
        finished=finished,
        deadline_met=None if on_time is None else Estimate.of(on_time),
        checks=[],
        behind=Estimate.of(0),
    )
    return Alternative(rows, terms, "a run" if priced else "GPU-hours a run", finish)


def ranking(view: ResultView, contest: Contest, most: int) -> list[Block]:
    """Return the table of a ranking's first `most` options, with their ranks."""
    ranks = [str(entry.rank) for entry in contest.policies[:most]]
    blocks = table(view, [*ranked(view, contest).values()][:most], ranks, contest.recommended)
    more = len(contest.policies) - most
    return [*blocks, *footnote({f"summary.json has {more:,} more policies.": more > 0})]


def table(
    view: ResultView,
    options: Sequence[Alternative],
    labels: Sequence[str] = (),
    recommended: str | None = None,
    header: str = "",
    mean_finish: bool = True,
) -> list[Block]:
    """Return a table of options' costs, dates and odds, with a footnote on what they mean.

    `labels` fill a first column under `header`. The policy that is `recommended` is marked.
    Without `mean_finish`, that figure is given only where there is no date to promise.
    """
    sized, several = len({each.terms.gpus for each in options}) > 1, len(options) > 1
    costs = {choice.cost_words(each.terms) for each in options}

    def line(label: str, own: Alternative) -> list[Cell]:
        verdict = Text("" if own.terms.eligible else "not eligible", "bad")
        chosen = own.name == recommended
        with_mean = not own.promised_s or (mean_finish and own.rows[0].random)
        return [
            label,
            Text(own.name, "good" if chosen else ""),
            f"{own.terms.gpus:,}" if sized else "",
            percent(own.terms.goodput.mean, view.decimals),
            choice.cost_words(own.terms) if own.job or len(costs) > 1 else "",
            choice.finish_words(own.terms) if with_mean else "",
            own.date(own.promised_s),
            Text(own.on_time, "bad" if own.is_late else ""),
            Text("recommended", "good") if chosen and several else verdict,
        ]

    promise = min(each.promise_title for each in options)
    headers = [header, "policy", "GPUs", view.measure, "cost", "mean finish", promise]
    lines = list(map(line, labels or [""] * len(options), options))
    found = Table([*headers, "on time", ""], lines, range(2, 8)).trimmed()
    unit, deadlines = options[0].unit, {each.deadline for each in options}
    notes = {
        f"The deadline is {min(deadlines).partition(' of ')[2]}.": (
            len(deadlines) == 1 and " of " in min(deadlines)
        ),
        f"9 runs in 10 finish by the {promise}.": (
            promise in found.headers and options[0].rows[0].random
        ),
        f"Costs are {'in ' * ('GPU-hours' in unit)}{unit}.": (
            "cost" in found.headers and unit != "a run"
        ),
        "“~”: some runs were unfinished at run.horizon, and are extrapolated.": any(
            choice.finish_words(each.terms).startswith("~") for each in options
        ),
    }
    return [found, *footnote(notes)]
