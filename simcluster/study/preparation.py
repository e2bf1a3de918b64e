"""Check a scenario's variants before any of them runs, and say how many replications each gets."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from simcluster.analytic.features import is_random
from simcluster.engines.plan import make_plan
from simcluster.errors import InputError, Problem, Remark
from simcluster.scenario.derived.plugins import with_code
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.loading import variants as variants_of
from simcluster.scenario.parsing.loading import with_run
from simcluster.stats.rare_losses import RareLoss, least_error, unseen
from simcluster.store.journal import journal_key
from simcluster.study.execution import Engine, Execution, Simulator
from simcluster.study.provenance import key_of
from simcluster.study.rare_losses import rare_losses
from simcluster.study.replicate import prepare
from simcluster.timeline import Sampler, timeline_inputs

_VARIANTS_A_TASK = 12
"""Points with the same timelines share tasks up to this many variants. A point is never split."""


@dataclass(frozen=True)
class PreparedVariant:
    """One policy at one point of the sweep, checked and ready to run."""

    index: int
    policy: str | None
    point: dict[str, Any]
    """The swept values, as written."""
    values: dict[str, float | str]
    """The same in seconds, bytes and shares of 1."""
    scenario: Scenario
    key: str
    """A hash of all that decides its replications."""
    engine: str
    random: bool
    traces: int
    """How many of its replications to trace."""

    @property
    def journal_key(self) -> str:
        """What its chunks are stored under."""
        return journal_key(self.key, self.engine)

    @cached_property
    def _rare_losses(self) -> dict[str, list[RareLoss]]:
        return dict(zip(self.jobs, rare_losses(self.scenario), strict=True))

    def unseen_losses(self, job: str, count: int) -> list[RareLoss]:
        """The job's rare losses that so many replications are too few to show."""
        return unseen(self._rare_losses[job], count)

    def least_error(self, job: str, count: int, base: PreparedVariant | None = None) -> float:
        """The standard error that those give its goodput, or its difference from a base's."""
        theirs = base.unseen_losses(job, count) if base else ()
        return least_error(count, self.unseen_losses(job, count), theirs)

    @property
    def jobs(self) -> list[str]:
        """The job names of its rows."""
        return [job.name for job in self.scenario.jobs] or ["serving"]

    @property
    def ratio(self) -> tuple[str, str]:
        """The two columns whose sums make its goodput or availability."""
        return "available_s" if self.scenario.serving else "productive_s", "wall_s"

    @property
    def label(self) -> str:
        """Its policy and point in words, for messages. Empty if it has neither."""
        policy = [f"policy {self.policy}"] if self.policy is not None else []
        return ", ".join([*policy, *(f"{k} = {v}" for k, v in self.point.items())])


@dataclass(frozen=True)
class Study:
    """All the variants of one scenario, by point and then by policy."""

    scenario: Scenario
    variants: tuple[PreparedVariant, ...]
    engine: Engine
    cap: int | None
    """Replications asked for outright. They limit what `run.precision` may add."""

    @cached_property
    def points(self) -> list[list[PreparedVariant]]:
        """The policies at each point, the baseline first."""
        return [
            list(variants) for _, variants in groupby(self.variants, lambda variant: variant.point)
        ]

    @cached_property
    def random(self) -> bool:
        """Whether any variant draws anything at random. If none does, each runs once."""
        return any(variant.random for variant in self.variants)

    @property
    def serving(self) -> bool:
        """Whether its variants serve, and do not train."""
        return self.variants[0].scenario.serving is not None

    @property
    def precision(self) -> float | None:
        """`run.precision`, unless nothing is random."""
        return self.scenario.run.precision if self.random else None

    @property
    def budget(self) -> float | None:
        """`run.budget` in seconds, unless nothing is random."""
        return self.scenario.run.budget if self.random else None

    def limit(self, variant: PreparedVariant) -> float:
        """The most replications that a variant can get."""
        if not self.random:
            return 1
        return self.cap or float("inf") if self.precision else variant.scenario.run.replications

    @cached_property
    def highest_limit(self) -> float:
        """The most replications that any variant can get."""
        return max(map(self.limit, self.variants))

    @property
    def sure_count(self) -> int:
        """The replications that it reaches whatever its results, and however slow the machine."""
        return 1 if self.precision or self.budget else int(self.highest_limit)

    def replications(self, variant: PreparedVariant, count: int) -> int:
        """A variant's replications when the study stops at `count`."""
        return int(min(count, self.limit(variant)))

    def rows(self, count: int) -> int:
        """The rows of replications.parquet when the study stops at `count`."""
        return sum(
            self.replications(variant, count) * len(variant.jobs) for variant in self.variants
        )

    @cached_property
    def distinct(self) -> list[PreparedVariant]:
        """The variants to simulate: of those with one key, the one with the highest limit."""
        return list(
            {variant.key: variant for variant in sorted(self.variants, key=self.limit)}.values()
        )

    @cached_property
    def task_groups(self) -> list[list[PreparedVariant]]:
        """The distinct variants, in groups that run in the same tasks to share timelines."""
        simulated = {variant.index for variant in self.distinct}
        by_timelines: dict[Hashable, list[list[PreparedVariant]]] = {}
        for point in self.points:
            groups = by_timelines.setdefault(timeline_inputs(point[0].scenario), [[]])
            if len(groups[-1]) >= _VARIANTS_A_TASK:
                groups.append([])
            groups[-1] += (variant for variant in point if variant.index in simulated)
        return [group for groups in by_timelines.values() for group in groups if group]


def prepare_study(
    scenario: Scenario,
    *,
    replications: int | None = None,
    seed: int | None = None,
    engine: Engine = Execution.engine,
    traced: Collection[str] | None = None,
) -> Study:
    """The study of a scenario. If `traced` names some policies, only they get traces.

    Raises InputError for anything that would stop any variant from running.
    """
    scenario = with_run(scenario, replications, seed)
    simulator, variants = Execution(engine).simulator, []
    for index, each in enumerate(variants_of(scenario)):
        case = with_code(each.scenario)
        variants.append(
            PreparedVariant(
                index=index,
                policy=each.policy,
                point=dict(each.point),
                values=dict(each.values),
                scenario=case,
                key=key_of(case),
                engine=_engine_of(case, simulator),
                random=is_random(case),
                traces=case.run.traces if traced is None or each.policy in traced else 0,
            )
        )
    _check(scenario, variants, simulator)
    cap = None if replications is None else scenario.run.replications
    return Study(scenario, tuple(variants), engine, cap)


def _engine_of(scenario: Scenario, asked: Simulator) -> str:
    if scenario.serving:
        return "timeline"
    if asked == "simpy" or not any(job.checkpoint.schedule.code for job in scenario.jobs):
        return asked
    for name, why in (uncompiled := make_plan(scenario).uncompiled()).items():
        remark = f"The schedule {name} cannot be compiled, so SimPy runs it, far more slowly: {why}"
        warnings.warn(remark, Remark, stacklevel=1)
    return "simpy" if uncompiled else asked


def _check(scenario: Scenario, variants: Sequence[PreparedVariant], engine: Simulator) -> None:
    if len({variant.scenario.serving is None for variant in variants}) != 1:
        raise InputError(Problem("a study needs variants that all train, or all serve"))
    found: dict[tuple[str, str], Problem] = {}
    for variant in variants:
        for problem in _problems(scenario, variant.scenario, engine):
            found.setdefault((problem.key, problem.hint), replace(problem, variant=variant.label))
    if found:
        raise InputError(*found.values())


def _problems(base: Scenario, scenario: Scenario, engine: Simulator) -> Iterable[Problem]:
    for name in ("precision", "budget"):
        if getattr(scenario.run, name) != getattr(base.run, name):
            cause = "this stops the whole study, so a policy or a sweep cannot change it"
            yield Problem(cause, "set it once, under `run`", f"run.{name}")
    try:
        until = scenario.run.horizon if scenario.serving else prepare(scenario, engine).until
        Sampler(scenario, until)
    except InputError as error:
        yield from error.problems
