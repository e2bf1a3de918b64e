"""A result's rows prepared for display: labelled, grouped, and cut down to what fits."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from simcluster.decide.contests import stored_outcomes
from simcluster.decide.findings import USUAL_ODDS, Choice, Contest
from simcluster.decide.search_findings import Sensitivity, TargetValue, findings_of
from simcluster.decide.sweep.findings import SweepFindings
from simcluster.decide.sweep.grid import Axis, Grid, Held, R, grouped, position, rows_at
from simcluster.decide.sweep.slices import Slice, choose, longest_first
from simcluster.ledger import LOSSES
from simcluster.report.input_names import input_name, requirements
from simcluster.report.text import NINES, abridged, counted, joined, listed, quoted, usual_decimals
from simcluster.scenario.model.tree import Keys
from simcluster.scenario.parsing.stored_sweep import stored_tree
from simcluster.stats.estimates import Floats
from simcluster.stats.outcomes import Outcomes
from simcluster.stats.quantiles import FinishTime, finish_time
from simcluster.store.parquet import to_floats
from simcluster.store.result import StoredResult
from simcluster.store.summary import Row, ServingRow, TrainingRow
from simcluster.units import format_duration

T = TypeVar("T")


class Detail(NamedTuple):
    """How much of a result to show."""

    brief: bool
    """Whether to show only the comparison and the time breakdown."""
    wide: bool
    """Whether tables have room for whole names and definitions."""
    columns: int
    """The most policies or sweep points to show side by side."""
    rows: int
    """The most lines in a table of variants."""
    plain: bool = False
    """Whether keys and requirements are in words, for a reader who has not seen the file."""


SCREEN = Detail(brief=True, wide=False, columns=4, rows=8)
VERBOSE = Detail(brief=False, wide=False, columns=4, rows=40)
NOTEBOOK = Detail(brief=True, wide=True, columns=5, rows=30)
PAGE = Detail(brief=False, wide=True, columns=5, rows=400)


class Overall(NamedTuple):
    """The figures of one job, or of several taken together in each replication."""

    goodput: float
    on_time: float | None
    """The share of the runs in which every deadline is met."""
    finish: FinishTime | None
    """Percentiles of the time at which the last job with work finishes."""
    mean_finish_s: float | None
    """None unless every run finishes."""

    @classmethod
    def of(cls, jobs: Outcomes) -> "Overall":
        """Return the figures of several jobs from their replications."""
        on_time = jobs.on_time().mean if jobs.has_deadline else None
        if not (timed := jobs.with_work()).has_work:
            return cls(jobs.mean, on_time, None, None)
        last = timed.finish_times()
        mean = float(last.mean()) if np.isfinite(last).all() else None
        return cls(jobs.mean, on_time, finish_time(last), mean)


class ResultView:
    """A stored result with what its tables and plots need: labels, the ranking and the sweep.

    `asked` has the arguments of `choose`, which pick a part of a sweep.
    """

    def __init__(self, result: StoredResult, detail: Detail = VERBOSE, **asked: Any) -> None:
        self.result, self.summary, self.detail = result, result.record, detail
        self.wide, self.brief, self.plain = detail.wide, detail.brief, detail.plain
        self.findings = findings_of(result)
        self.rows: list[Row] = list(self.summary.results)
        self.training = [row for row in self.rows if isinstance(row, TrainingRow)]
        """All the rows if the scenario trains, and otherwise none."""
        self.serving = [row for row in self.rows if isinstance(row, ServingRow)]
        self.measure = "goodput" if self.training else "availability"
        fewest = 0 if self.training else NINES
        self.decimals = max(usual_decimals([row.headline for row in self.rows]), fewest)
        self.jobs = list(dict.fromkeys(row.job for row in self.rows))
        self.policies = self.summary.policies
        self.compares = len(self.policies) > 1
        self.searched = bool(result.data.keys() & {"optimize", "sensitivity"})
        """Whether the policies are a search's own candidates, and not the user's."""
        self.grid = Grid(result, self.key if self.plain else None)
        self.axes, self.objective = self.grid.swept, self.grid.objective
        self.bounds = requirements(self.objective) if self.plain else listed(self.objective.require)
        """The requirements, to follow "meets". Empty if there are none."""
        self.asked = {name: value for name, value in asked.items() if value not in (None, {})}
        self._slice = choose(self.grid, **self.asked) if self.axes or self.asked else None
        self.points = self.rows[-1].variant // max(len(self.policies), 1) + 1

    def key(self, key: str, article: str = "") -> str:
        """Return a dotted key as it is or, in a plain view, in words after this article."""
        return joined(" ", article, input_name(key, self._scenario)) if self.plain else key

    @cached_property
    def _scenario(self) -> Keys:
        return stored_tree(self.result.scenario_text)

    def in_plain_words(self) -> "ResultView":
        """Return the plain view of the same result, without ranking the policies again."""
        plain = ResultView(self.result, self.detail._replace(plain=True), **self.asked)
        plain.grid.contests = self.grid.contests
        return plain

    @cached_property
    def variants(self) -> list[list[Row]]:
        """The rows of each variant, one for each of its jobs."""
        return self.summary.rows_by_variant()

    def overall(self, rows: Sequence[Row]) -> Overall:
        """Return the figures of one row, or of all the jobs of one variant."""
        row, *others = rows
        if others:
            return self._overall[row.variant]
        if not isinstance(row, TrainingRow):
            return Overall(mean(row), None, None, None)
        end = row.start_s + row.wall_s if row.finished == 1 else None
        return Overall(mean(row), row.deadline_met, row.finish_time_s, end)

    @cached_property
    def _overall(self) -> list[Overall]:
        return list(map(Overall.of, stored_outcomes(self.result)))

    def replications(self, rows: Sequence[Row], names: list[str]) -> list[dict[str, Floats]]:
        """Return these columns of each row's replications."""
        wanted, found = {row.variant for row in rows}, {}
        variants = self.variants[: 1 + max(wanted, default=-1)]
        sizes = [own[0].replications * len(own) for own in variants]
        for own, table in zip(
            variants, self.result.pieces("replications", names, sizes), strict=True
        ):
            for job, row in enumerate(own) if own[0].variant in wanted else ():
                columns = {name: to_floats(table[name], 0.0)[job :: len(own)] for name in names}
                found[row.variant, row.job] = columns
        return [found[row.variant, row.job] for row in rows]

    def cases(self, count: int) -> str:
        """Count rows in words: `9 sweep points`, `2 jobs` or `18 cases`."""
        noun = "job" if not self.axes else "sweep point" if len(self.jobs) == 1 else "case"
        return counted(count, noun)

    @property
    def slice(self) -> Slice:
        """The part of the sweep to show. Only a result with a sweep has one."""
        assert self._slice
        return self._slice

    @cached_property
    def sweep(self) -> SweepFindings:
        """The findings of the sweep. Only a result with a sweep has them."""
        return SweepFindings(self.slice)

    @cached_property
    def contests(self) -> list[Contest]:
        """The ranking of all jobs together at each point. Empty with only one policy."""
        return [overall for overall, *_ in self.grid.contests]

    @property
    def can_rank(self) -> bool:
        """False if something random ran only once, which gives no error to test a gap against."""
        return all(row.replications > 1 or not row.random for row in self.rows)

    @property
    def choice(self) -> Choice | None:
        """The costs and finish times of the user's policies. None for a sweep or a search."""
        single = self.compares and not self.searched and len(self.contests) == 1
        return self.contests[0].choice if single else None

    @cached_property
    def interval_axes(self) -> list[Axis]:
        """The axes that sweep nothing but the checkpoint interval."""
        return [a for a in self.axes if all(key.endswith("checkpoint.interval") for key in a.keys)]

    @cached_property
    def pay_differs(self) -> bool:
        """Whether a job pays for more spares in some rows, which goodput alone does not show."""
        billed = [row for row in self.training if row.billing == "all"]
        paid = {(row.job, round((row.paid_gpus or 1) / (row.gpus or 1), 9)) for row in billed}
        return len(paid) > len({job for job, _ in paid})

    @property
    def chooses_interval(self) -> bool:
        """Whether a sweep varies only the save interval, so that it has a best point."""
        only = self.axes and self.axes == self.interval_axes and len(self.jobs) == 1
        return bool(only and not self.slice.at)

    @cached_property
    def advised(self) -> list[Row]:
        """The recommended policy's rows at each point at which some policy is eligible."""
        if self.searched:
            return self.variants[self.main_row.variant]
        if not self.compares:
            return self.rows
        chosen = (each.shortlist[0] for each in self.contests if each.leaders)
        return [row for policy in chosen for row in self.variants[policy.variant]]

    @cached_property
    def main_row(self) -> Row:
        """A row of the variant that the first sheet is about, and that the details follow.

        That is what a search found, or else the recommended policy. In a sweep it is at the best
        save interval if nothing else varies, or else at the point nearest to the file's values.
        """
        found, grid = self.findings, self.grid
        if self.searched:
            missed = isinstance(found, TargetValue) and found.outcome != "reached"
            return self.variants[0 if missed or isinstance(found, Sensitivity) else 1][0]
        if self.chooses_interval and self.advised:
            return max(self.advised, key=self._merit_of_interval)
        held = self.slice.held(grid.policy, grid.job) if self.axes else {}
        return min(rows_at(self.rows, held) or self.rows, key=grid.preference)

    def _merit_of_interval(self, row: Row) -> tuple[float, ...]:
        """Return a key that orders save intervals as policies are: on time first, then the best."""
        chance, own_odds = self.overall([row]).on_time, self.objective.sets_odds
        odds = USUAL_ODDS if chance is None or own_odds else min(chance, USUAL_ODDS)
        merit = next(iter(self.grid.metrics.values())).merit(row)
        contest = self.grid.contest(row) if self.compares else None
        if contest and contest.choice and contest.weighs_cost:
            merit = -contest.choice.of(str(row.policy)).figure(contest.decided_by).mean
        return odds, merit, mean(row)

    def foremost(self, rows: Iterable[R]) -> R | None:
        """Return the row to show if there is room for one: of the main variant, if it has any."""
        main, preference = self.main_row.variant, self.grid.preference
        return min(rows, key=lambda row: (row.variant != main, preference(row)), default=None)

    def point(self, row: Row, axes: Iterable[Axis] | None = None) -> str:
        """Return a row's swept values, or those on `axes`: `gpus 4,096, bandwidth 500 GB/s`.

        In a plain view they can follow "with": `the number of GPUs at 4,096 and the …`.
        """
        phrases = []
        for axis in self.axes if axes is None else axes:
            for key in axis.keys:
                value = self.grid.text(key, row.values.get(key))
                if axis.has_names:
                    value = quoted(value)
                elif self.plain:
                    value = f"{'at' if value[:1].isdigit() else 'set to'} {value}"
                phrases.append(f"{'the ' * self.plain}{self.grid.short(key)} {value}")
        return listed(phrases, len(phrases)) if self.plain else ", ".join(phrases)

    def series(self, row: Row, fields: Iterable[str] | None = None) -> str:
        """Return a row's policy and job, or these `fields`, each if the result has several."""
        names = self._short_names
        return ", ".join(names[field][getattr(row, field)] for field in fields or names)

    @cached_property
    def _short_names(self) -> dict[str, dict[str, str]]:
        fields = {"policy": self.policies, "job": self.jobs}
        several = {field: names for field, names in fields.items() if len(names) > 1}
        width = 40 if len(several) + bool(self.axes) == 1 else 22
        return {field: abridged(names, width) for field, names in several.items()}

    def name(self, row: Row, axes: Iterable[Axis] | None = None) -> str:
        """Return a row's policy, job and swept values, or only the values on `axes`."""
        return joined(", ", self.series(row), self.point(row, axes))

    def varying(self, rows: Sequence[Row]) -> list[Axis]:
        """Return the swept axes along which these rows differ."""
        return [axis for axis in self.axes if len(set(map(axis.step, rows))) > 1]

    def names(self, rows: Sequence[Row]) -> list[str]:
        """Return the name of each row, without the swept values that all of them share."""
        axes = self.varying(rows)
        return [self.name(row, axes) for row in rows]

    def labels(self, rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
        """Return the headers, and each row's cells, of the columns that tell these rows apart."""
        keys, names = keys_of(self.varying(rows)), self._short_names
        cells = [
            [self.grid.text(key, row.values.get(key)) for key in keys]
            + [getattr(row, f) if self.wide else names[f][getattr(row, f)] for f in names]
            for row in rows
        ]
        return [*(keys if self.wide else map(self.grid.short, keys)), *names], cells

    def featured(self, rows: list[R], most: int) -> tuple[list[R], str]:
        """Return up to `most` rows to show in detail, and a note if some are left out.

        For a sweep, they are those at the point where its axes are held.
        """
        notes = []
        if len(rows) > most and self.axes:
            held = self.slice.held(self.grid.policy, self.grid.job)
            rows, notes = rows_at(rows, held), [f"at {held_words(held)}"]
        if len(rows) > most and self.compares and self.grid.job:
            held = {self.grid.job: self.slice.held()[self.grid.job] if self.axes else 0}
            rows, notes = rows_at(rows, held), [f"for {held_words(held)}", *notes]
        if len(rows) > most and self.compares:
            best = sorted(rows[1:], key=self.grid.preference)[: most - 1]
            rows = [rows[0], *sorted(best, key=self.grid.place)]
            notes.insert(0, f"the baseline and the {most - 1} best of the other policies")
        if len(rows) > most:
            lowest, *_, highest = sorted(rows, key=mean)
            notes.insert(0, f"the lowest and the highest {self.measure} of {len(rows):,} jobs")
            rows = [lowest, highest]
        return rows, _which(notes)

    def thinned(self, rows: list[R], most: int) -> tuple[list[R], str]:
        """Return up to `most` rows to list, and a note if some are left out.

        Policies alone come best first. A sweep keeps whole points, and holds one axis after
        another, so that the rows that are left can be compared.
        """
        if not self.axes and len(self.jobs) == 1:
            kept, note = self.featured(rows, most)
            return sorted(kept, key=self.grid.place), note
        if len(rows) <= most:
            return rows, ""
        if not self.axes:
            return rows[:most], f"the first {most} of {len(rows):,} rows"
        steps, kept, held = self.slice.held(), rows, {}
        axes = sorted(longest_first(self.axes), key=self._kept_free)
        while len(axes) > 1 and len(kept) > most:
            axis = axes.pop()
            held[axis] = steps[axis]
            kept = rows_at(kept, {axis: steps[axis]})
        notes = [f"at {held_words(held)}"] if held else []
        if len(kept) > most:
            points = sorted(grouped(kept, axes[0].step).items())
            if (count := most // max(len(point) for _, point in points)) < 2:
                return self.featured(rows, most)
            kept = [row for _, point in evenly(points, count) for row in point]
            notes.insert(0, f"{count} of the {len(points):,} values of {axes[0].short}")
        return kept, _which(notes)

    def _kept_free(self, axis: Axis) -> tuple[bool, ...]:
        return axis is not self.slice.x, axis is not self.slice.y, axis in self.slice.at

    def band(self, rows: Sequence[Row]) -> int:
        """Return how many rows of a plot to shade as one stripe, or 0 for no stripes."""
        if self.varying(rows):
            groups = grouped(rows, lambda row: position(row, self.summary.swept))
        else:
            groups = grouped(rows, lambda row: row.variant)
        size, *others = {len(group) for group in groups.values()}
        return size if 1 < size < len(rows) and not others else int(len(rows) > 6)

    def extent(self) -> str:
        """Return the study's size: `4,096 GPUs · 3 d · 2 policies · 60 replications · seed 0`."""
        phrases = []
        sizes = {(row.job, row.gpus) for row in self.training if row.gpus}
        if len(sizes) == len(self.jobs):
            phrases.append(counted(sum(gpus for _, gpus in sizes), "GPU"))
        walls = {row.wall_s for row in self.training or self.serving}
        if len(walls) == 1 and all(row.finished is None for row in self.training):
            phrases.append(format_duration(walls.pop()))
        if len(self.jobs) > 1:
            phrases.append(counted(len(self.jobs), "job"))
        if self.compares and not self.searched:
            phrases.append(counted(len(self.policies), "policy", "policies"))
        if self.axes:
            phrases.append(counted(self.points, "point"))
        if counts := [row.replications for row in self.rows if row.random]:
            fewest = f"{min(counts):,} to " if min(counts) < max(counts) else ""
            phrases += [fewest + counted(max(counts), "replication"), f"seed {self.summary.seed}"]
        return " · ".join(phrases if counts else [*phrases, "nothing random"])


def _which(notes: list[str]) -> str:
    """Join phrases that narrow the rows down into one that can follow "These are"."""
    words = ", ".join(notes)
    return f"the rows {words}" if words.startswith(("at ", "for ")) else words


def mean(row: Row) -> float:
    """Return a row's goodput or availability."""
    return row.headline.mean


def share(row: TrainingRow, *buckets: str) -> float:
    """Return the share of a row's wall time that is in these buckets."""
    return sum(row.ledger_s[bucket] for bucket in buckets) / row.wall_s


def losses_in(rows: Sequence[TrainingRow]) -> list[str]:
    """Return the buckets, productive aside, in which any of these rows spends time."""
    return [bucket for bucket in LOSSES if any(row.ledger_s[bucket] for row in rows)]


def keys_of(axes: Iterable[Axis]) -> list[str]:
    """Return the swept keys of these axes, in one list."""
    return [key for axis in axes for key in axis.keys]


def held_words(held: Held) -> str:
    """Return held values in words: `mtbf 50,000 h, restart 5 min, policy “async”`."""
    return ", ".join(
        f"{axis.short} {quoted(axis.labels[step]) if axis.has_names else axis.labels[step]}"
        for axis, step in held.items()
    )


def evenly(items: Sequence[T], most: int) -> list[T]:
    """Return up to `most` of the items, evenly spaced from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(step * (len(items) - 1) / (most - 1))] for step in range(most)]
