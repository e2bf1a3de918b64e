"""The replications of one candidate: its goodput, cost and finish time, and paired differences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from simcluster.scenario.model import Scenario
from simcluster.stats.estimates import Estimate, Floats, Moments, chance, samples_of
from simcluster.stats.rare_losses import RareLoss, least_error, unseen
from simcluster.units import HOUR

Per = Literal["run", "trillion tokens", "productive GPU-hour"]
"""The unit of work that a cost is given for."""

LEAST_WORK = 1e-9
"""Stands in for no work at all, whose cost for each unit would be infinite."""


class Task(NamedTuple):
    """One job's size, its work in seconds, its pace, and its start in seconds from the run's."""

    gpus: int = 1
    work: float | None = None
    tokens_a_second: float | None = None
    start: float = 0.0


def tasks_of(scenario: Scenario) -> list[Task]:
    """Return the task of each job of a scenario. A serving scenario has one, with no work."""
    cluster = scenario.cluster
    return [
        Task(job.nodes * cluster.gpus_per_node, job.work, job.tokens_a_second(cluster), job.start)
        for job in scenario.jobs
    ] or [Task()]


class _Ratio(NamedTuple):
    """A figure as a numerator and a denominator, with a value of each for every replication."""

    top: Floats
    bottom: Floats
    kind: Literal["share", "chance", "amount"]
    """Less of an amount, such as money or time, is better."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The replications of one candidate, measured by one figure: at first, goodput or availability.

    Methods such as `cost` and `finish` return the same replications measured by another figure.
    Replication k of any two candidates met the same faults (common random numbers), so their
    differences are paired.
    """

    columns: Mapping[str, Floats]
    """By replication and job: `productive_s` (for serving, `available_s`) and `wall_s`.

    Cost and time also need `finished`, `paid_gpu_hours`, `cost` and `on_time`. One that does not
    apply is missing or NaN. `work_s` is the work that was drawn, where inputs are uncertain.
    """
    tasks: Sequence[Task]
    random: bool
    """False if every replication is bound to be the same, so that one is exact."""
    job_losses: Sequence[Sequence[RareLoss]] = ()
    """For each job, the losses that few runs meet."""
    uncertain: bool = False
    """Whether the replications take samples of the uncertain inputs, from the first on."""
    name: str = ""
    figure: _Ratio | None = None
    """None is goodput or availability."""

    def __len__(self) -> int:
        return len(self.columns["wall_s"])

    def of_job(self, *jobs: int) -> Outcomes:
        """Return the outcomes of one or more of the jobs alone, measured by their goodput."""
        columns = {name: column[:, jobs] for name, column in self.columns.items()}
        tasks = [self.tasks[n] for n in jobs]
        losses = [self.job_losses[n] for n in jobs if self.job_losses]
        return replace(self, columns=columns, tasks=tasks, job_losses=losses, figure=None)

    def with_work(self) -> Outcomes:
        """Return the outcomes of the jobs that have work to finish, or of all if none has."""
        jobs = [n for n, task in enumerate(self.tasks) if task.work]
        return self.of_job(*jobs) if 0 < len(jobs) < len(self.tasks) else self

    @property
    def priced(self) -> bool:
        """Whether the GPUs have a price."""
        return self._has("cost")

    @property
    def billed(self) -> bool:
        """Whether the GPU-hours are known, which they are not for serving or an unknown size."""
        return self._has("paid_gpu_hours")

    @property
    def has_deadline(self) -> bool:
        """Whether any job has a deadline."""
        return self._has("on_time")

    @property
    def has_work(self) -> bool:
        """Whether every job has a fixed amount of work, and does not just run to the horizon."""
        return all(task.work for task in self.tasks)

    @property
    def finished(self) -> float:
        """The share of the replications in which every job finished."""
        return float(self.columns["finished"].all(axis=1).mean())

    def finish_times(self) -> Floats:
        """Return when the last job finished in each replication, or infinity if it did not."""
        ends = self._of_tasks("start") + self.columns["wall_s"]
        return np.where(self.columns["finished"] > 0, ends, np.inf).max(axis=1)

    def hourly_bill(self) -> float:
        """Return what an hour of all the jobs costs, in money or, with no price, in GPU-hours."""
        paid = self.columns["cost" if self.priced else "paid_gpu_hours"].sum(axis=0)
        return float(f"{(paid / self.columns['wall_s'].sum(axis=0)).sum() * HOUR:.6g}")

    def goodput(self) -> Outcomes:
        """Measure by goodput or availability, with several jobs weighted by their GPUs."""
        return self if self.figure is None else replace(self, figure=None)

    def paid_goodput(self) -> Outcomes:
        """Measure by productive GPU-hours over all the GPU-hours paid for, spares included."""
        paid = self.columns["paid_gpu_hours"].sum(axis=1) * HOUR
        return self._measured(self._gpu_seconds("productive_s"), paid, "share")

    def cost(self, per: Per, in_money: bool) -> Outcomes:
        """Measure by the bill for a unit of work, in money or GPU-hours."""
        paid = self.columns["cost" if in_money else "paid_gpu_hours"].sum(axis=1)
        if per == "run":
            done, weight = self._progress()
            sizes = self._of_tasks("gpus") * self._of_tasks("work")
            paid, units = paid * weight, (done * sizes).sum(axis=1) / sizes.sum() * weight
        elif per == "trillion tokens":
            tokens = self.columns["productive_s"] * self._of_tasks("tokens_a_second")
            units = tokens.sum(axis=1) / 1e12
        else:
            units = self._gpu_seconds("productive_s") / HOUR
        return self._measured(paid, units, "amount")

    def bill(self) -> Outcomes:
        """Measure by the money that all the jobs cost, as far as they ran."""
        return self._measured(self.columns["cost"].sum(axis=1), np.ones(len(self)), "amount")

    def finish(self) -> Outcomes:
        """Measure by when the last job finishes. Unfinished work goes on at its pace so far."""
        done, weight = self._progress()
        spent = self._of_tasks("start") * done + self.columns["wall_s"]
        last = np.arange(len(self)), (spent / done).argmax(axis=1)
        return self._measured(spent[last] * weight, done[last] * weight, "amount")

    def on_time(self) -> Outcomes:
        """Measure by the chance that every job that has a deadline meets it."""
        return self.chance_of((self.columns["on_time"] != 0).all(axis=1))

    def chance_of(self, happened: np.ndarray) -> Outcomes:
        """Measure by the chance of an event, given whether each replication had it."""
        return self._measured(happened.astype(float), np.ones(len(self)), "chance")

    @cached_property
    def mean(self) -> float:
        """The figure over all replications, as a ratio of sums."""
        return float(self._ratio.top.sum() / self._ratio.bottom.sum())

    @property
    def lower_is_better(self) -> bool:
        """Whether the figure is a cost or a time."""
        return self._ratio.kind == "amount"

    @property
    def is_chance(self) -> bool:
        """Whether the figure is the probability of an event, such as meeting the deadline."""
        return self._ratio.kind == "chance"

    @property
    def merit(self) -> float:
        """The mean, negated for a cost or a time, so that higher is always better."""
        return -self.mean if self.lower_is_better else self.mean

    @property
    def scale(self) -> float:
        """The amount that a tolerance is a share of: the mean of a cost or a time, and else 1."""
        return self.mean if self.lower_is_better else 1.0

    def totals(self, count: int | None = None) -> tuple[Floats, Floats]:
        """Return the figure's numerator and denominator in the first `count` replications."""
        return self._ratio.top[:count], self._ratio.bottom[:count]

    def quantile(self, share: float) -> float:
        """Return the value of the figure that this share of the replications fall below."""
        return float(np.quantile(np.divide(*self.totals()), share))

    def estimate(self) -> Estimate:
        """Return the mean with its 95% confidence interval."""
        if self.is_chance:
            return chance(self.mean, len(self), self.random, self.uncertain)
        least = least_error(len(self), self.rare_losses)
        moments = Moments.of(*self.totals(), samples=samples_of(range(len(self)), self.uncertain))
        if self.random and (self.lower_is_better or self.mean > 1):
            return moments.ratio(least)
        return moments.share(self.random, least)

    def minus(self, base: Outcomes) -> Estimate:
        """Return this mean minus that of `base`, paired on the replications that both have."""
        count = min(len(self), len(base))
        samples = samples_of(range(count), self.uncertain or base.uncertain)
        moments = Moments.paired(self.totals(count), base.totals(count), samples)
        return moments.difference(self.random or base.random, self.least_error(base))

    def gain_over(self, base: Outcomes) -> Estimate:
        """Return the paired difference from `base`, signed so that above 0 is better."""
        return base.minus(self) if self.lower_is_better else self.minus(base)

    def beats(self, other: Outcomes, errors: float = 3.0) -> bool:
        """Return whether this mean is better by more than so many paired standard errors."""
        gap = self.gain_over(other)
        return gap.mean > errors * (gap.standard_error or 0.0) + 1e-12 * max(1.0, self.mean)

    @cached_property
    def rare_losses(self) -> list[RareLoss]:
        """The losses that these replications are too few to show, in the figure's own unit."""
        if self.is_chance or not any(self.job_losses):
            return []
        time = self.columns["wall_s"].sum(axis=0) * self._of_tasks("gpus")
        # A loss of some share of a run adds about that share to its time and to its bill.
        weights = time / time.sum() * self.scale
        return [
            RareLoss(cause=f"{loss.cause} ({job})", chance=loss.chance, share=loss.share * weight)
            for job, (losses, weight) in enumerate(zip(self.job_losses, weights, strict=True))
            for loss in unseen(losses, len(self))
        ]

    def least_error(self, base: Outcomes) -> float:
        """Return a floor on the standard error of the difference from `base`, for unseen losses."""
        return least_error(min(len(self), len(base)), self.rare_losses, base.rare_losses)

    @cached_property
    def _ratio(self) -> _Ratio:
        if self.figure is not None:
            return self.figure
        useful = "available_s" if "available_s" in self.columns else "productive_s"
        return _Ratio(self._gpu_seconds(useful), self._gpu_seconds("wall_s"), "share")

    def _measured(
        self, top: Floats, bottom: Floats, kind: Literal["share", "chance", "amount"]
    ) -> Outcomes:
        return replace(self, figure=_Ratio(top, np.maximum(bottom, LEAST_WORK), kind))

    def _has(self, column: str) -> bool:
        return column in self.columns and not np.isnan(self.columns[column][0]).all()

    def _of_tasks(self, field: str) -> Floats:
        return np.array([getattr(task, field) for task in self.tasks], float)

    def _gpu_seconds(self, column: str) -> Floats:
        return np.asarray((self.columns[column] * self._of_tasks("gpus")).sum(axis=1))

    def _progress(self) -> tuple[Floats, Floats]:
        """Return the share of its work that each job did, and a weight for each replication.

        In a ratio of sums, a run that the horizon cut short would count only by the share that it
        did. Its weight makes up the share that a run of its length and work does on average.
        """
        productive, wall = self.columns["productive_s"], self.columns["wall_s"]
        work = self.columns.get("work_s", self._of_tasks("work"))
        over = self.columns["finished"] > 0
        usual = wall * (productive.sum(axis=0) / wall.sum(axis=0))
        done, due = (
            np.where(over, 1, np.clip(x / work, LEAST_WORK, 1)) for x in (productive, usual)
        )
        return done, 1 / due.min(axis=1)


def do_the_same_work(candidates: Iterable[Iterable[Task]]) -> bool:
    """Return whether all the candidates' jobs have work, and it is the same amount of training."""
    distinct = set(map(tuple, candidates))
    return all(task.work for tasks in distinct for task in tasks) and not any(
        len(one) != len(other) or any(map(_differ, one, other))
        for one, other in combinations(distinct, 2)
    )


def _differ(one: Task, other: Task) -> bool:
    if one.work and other.work and one.tokens_a_second and other.tokens_a_second:
        tokens = one.work * one.tokens_a_second, other.work * other.tokens_a_second
        return not np.isclose(*tokens, rtol=0.01)
    return one.work == other.work and one.gpus != other.gpus


def cost_basis(candidates: Sequence[Outcomes]) -> Per:
    """Return the unit of work in which the costs of these candidates can be compared."""
    if do_the_same_work(each.tasks for each in candidates):
        return "run"
    counted = all(task.tokens_a_second for each in candidates for task in each.tasks)
    return "trillion tokens" if counted else "productive GPU-hour"
