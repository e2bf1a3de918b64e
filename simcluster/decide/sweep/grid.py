"""The rows of a study as a grid, whose axes are the swept keys, the policy and the job."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, cast

from simcluster.decide.contests import contests
from simcluster.decide.findings import Contest
from simcluster.decide.objective import Objective
from simcluster.decide.sweep.metrics import SweepMetric, Unit, metrics_of
from simcluster.scenario.model.values import Quantity, write
from simcluster.scenario.parsing.spelling import CASE
from simcluster.scenario.parsing.stored_sweep import StoredSweep
from simcluster.stats.estimates import Estimate
from simcluster.store.old_folders import comparable_forms
from simcluster.store.result import StoredResult
from simcluster.store.schemas import swept_column
from simcluster.store.summary import Row, TrainingRow
from simcluster.units.formats import format_in

T = TypeVar("T")
R = TypeVar("R", bound=Row)

_LOG_RATIO = 8
"""An axis whose ends are this many times apart, in growing steps, is logarithmic."""


@dataclass(frozen=True, eq=False)
class Axis:
    """One way in which a result's rows differ. A *step* is an index into the axis's values."""

    name: str
    """The axis's column in summary.csv. Keys that move together take that of the first."""
    short: str
    keys: tuple[str, ...]
    """The swept keys that move along the axis. The policy and job axes have none."""
    labels: list[str]
    numbers: list[float] | None
    """The values in rising order and in base units, or None if any is a word."""
    own: int
    """The index of the value nearest the file's own, else of the middle number or first word."""
    step: Callable[[Row], int]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_names(self) -> bool:
        """Whether its labels are the user's own names: of policies, jobs or cases."""
        return self.keys in ((), (CASE,))


Held = Mapping[Axis, int]
"""Axes that are held fixed, each with the index of the value that it is held at."""


class Grid:
    """A result's rows arranged along its axes, with the ranking of the policies at each point.

    `namer` gives the short name of a swept key, in place of the key's own ending.
    """

    def __init__(self, result: StoredResult, namer: Callable[[str], str] | None = None) -> None:
        self._namer = namer
        self.result, self.rows = result, list[Row](result.record.results)
        self._kinds, self.objective = result.record.swept, Objective.of(result)
        self._texts = {key: self._texts_of(key, kind) for key, kind in self._kinds.items()}
        self.policy = self._named_axis("policy", result.record.policies)
        self.job = self._named_axis("job", [*dict.fromkeys(row.job for row in self.rows)])
        varying = [key for key in self._kinds if len({r.values.get(key) for r in self.rows}) > 1]
        by_axis = grouped(varying, lambda key: key in self.written.together or key)
        self.swept = [self._swept_axis(tuple(keys)) for keys in by_axis.values()]
        self.axes = [*self.swept, *filter(None, (self.policy, self.job))]

    @cached_property
    def written(self) -> StoredSweep:
        """The sweep as it is written in the stored scenario."""
        return StoredSweep(self.result.scenario_text)

    @cached_property
    def contests(self) -> list[list[Contest]]:
        """For each point, the ranking of all jobs and then of each. Empty with one policy."""
        by_point = grouped(
            contests(self.result), lambda each: self._point(each.policies[0].variant)
        )
        return list(by_point.values())

    def contest(self, row: Row, own_job: bool = False) -> Contest:
        """Return the ranking at a row's point: of all jobs, or of its `own_job` if that has one."""
        overall, *jobs = self.contests[self._point(row.variant)]
        return next((each for each in jobs if own_job and each.job == row.job), overall)

    def place(self, row: Row) -> int:
        """Return the position of a row's policy in the ranking at its point, from 0."""
        return self._places[row.variant] if self.policy else 0

    def preference(self, row: Row) -> int:
        """Return a row's `place`, or −1 if its policy is the one to choose at its point."""
        return -1 if row.variant in self._chosen else self.place(row)

    def mark(self, row: Row) -> str:
        """Return `best` if a row's policy wins at its point, `tied` if it may, and else "".

        The winner only `leads` where cost decides, or where another policy is `recommended`.
        """
        if not self.policy:
            return ""
        if row.policy not in (contest := self.contest(row)).leaders:
            return "recommended" * (row.policy == contest.instead)
        won = "leads" if contest.weighs_cost or contest.instead else "best"
        return won if contest.best else "tied"

    @cached_property
    def metrics(self) -> dict[str, SweepMetric]:
        """The figures that the result has, by name. The first is that of its objective."""
        metrics, by = metrics_of(self.rows), self.objective.by
        if "calculator_gap" in metrics:
            metrics["calculator_gap"] = self._where_comparable(metrics["calculator_gap"])
        if by == "deadline" and "deadline_met" in metrics:
            return {"deadline_met": metrics["deadline_met"]} | metrics
        if by not in ("cost", "finish") or not self.policy or not self.contests[0][0].choice:
            return metrics
        title = "mean finish time" if by == "finish" else self.contests[0][0].choice.cost_title
        unit: Unit = "seconds" if by == "finish" else "money"
        why = "the job makes almost no progress"
        return {
            "objective": SweepMetric("objective", title, unit, self._score, unknown=why)
        } | metrics

    def _where_comparable(self, gap: SweepMetric) -> SweepMetric:
        """Return the gap to Daly's formula, but for rows whose stored formula had other inputs."""

        def read(row: TrainingRow) -> Estimate | None:
            return None if comparable_forms(self.result.record, row)[1] is None else gap.read(row)

        return gap._replace(read=read)

    def _score(self, row: Row) -> Estimate | None:
        choice = self.contest(row, own_job=True).choice
        found = (own for own in (choice.policies if choice else ()) if own.policy == row.policy)
        return next((own.figure(self.objective.by) for own in found if not own.stalls), None)

    @cached_property
    def _places(self) -> dict[int, int]:
        return {
            e.variant: n for overall, *_ in self.contests for n, e in enumerate(overall.policies)
        }

    @cached_property
    def _chosen(self) -> set[int]:
        return {overall.shortlist[0].variant for overall, *_ in self.contests}

    def _point(self, variant: int) -> int:
        return variant // len(self.result.record.policies)

    def text(self, key: str, value: Hashable) -> str:
        """Return a value of a swept key, as it was typed or in the units of its range."""
        return self._texts[key][value]

    def short(self, key: str) -> str:
        """Return the shortest ending of a dotted key that no other swept key has."""
        if self._namer:
            return self._namer(key)
        parts = key.split(".")
        for start in reversed(range(1, len(parts) - (parts[-1] in ("mean", "min", "max")))):
            end = ".".join(parts[start:])
            if sum(other.endswith(f".{end}") for other in self._kinds) == 1:
                return end
        return key

    def _texts_of(self, key: str, kind: str) -> dict[Any, str]:
        typed: dict[Any, str] = {r.values.get(key): str(r.point.get(key, "–")) for r in self.rows}
        if kind == "count":
            return {v: f"{v:,}" if isinstance(v, int) else text for v, text in typed.items()}
        if kind not in ("rate", "other") and self.written.is_range(key):
            units = self.written.units(key)
            for digits in range(3, 7):
                rounded = {
                    v: format_in(v, units, digits)
                    if units
                    else write(cast(Quantity, kind), v, digits)
                    for v in typed
                    if isinstance(v, int | float)
                }
                if len(set(rounded.values())) == len(typed):
                    return rounded
        return typed

    def _named_axis(self, field: str, names: list[str]) -> Axis | None:
        steps = {name: step for step, name in enumerate(names)}
        axis = Axis(field, field, (), names, None, 0, lambda row: steps[getattr(row, field)])
        return axis if len(names) > 1 else None

    def _swept_axis(self, keys: tuple[str, ...]) -> Axis:
        stops: list[tuple[Any, ...]] = [*dict.fromkeys(position(row, keys) for row in self.rows)]
        numbers = sorted({stop[0] for stop in stops if isinstance(stop[0], int | float)})
        if numeric := len(numbers) == len(stops):
            stops.sort(key=lambda stop: stop[0])
        steps = {stop: step for step, stop in enumerate(stops)}
        by_variant = {row.variant: steps[position(row, keys)] for row in self.rows}
        return Axis(
            name=swept_column(keys[0]),
            short=" / ".join(map(self.short, keys)),
            keys=keys,
            labels=[" / ".join(map(self.text, keys, stop)) for stop in stops],
            numbers=numbers if numeric else None,
            own=self._own_step(keys, stops, numeric),
            step=lambda row: by_variant[row.variant],
        )

    def own(self, key: str) -> float | str | None:
        """Return the value that the plan has for a swept key, or None if that is unknown."""
        written = self.written.own(key)
        # A word such as `all` or `auto` stands for a number, unless it is itself swept.
        is_plain = written is not None and (written in self._texts[key] or type(written) is not str)
        return written if is_plain else self.result.record.unswept.get(key, written)

    def _own_step(self, keys: Sequence[str], stops: list[tuple[Any, ...]], numeric: bool) -> int:
        columns = map(_distances, map(self.own, keys), zip(*stops, strict=True))
        totals = [sum(each) for each in zip(*columns, strict=True)]
        usual = (len(stops) - 1) // 2 if numeric else 0
        return min(range(len(stops)), key=lambda step: (totals[step], abs(step - usual)))


def _distances(own: object, values: Sequence[Any]) -> list[float]:
    """Return each value's distance from `own`: under 1 for a number, and 1 for another word."""
    numbers = sorted({value for value in values if isinstance(value, int | float)})
    if own in ("forever", "unlimited", "never") and own not in values:
        own = math.inf
    if not isinstance(own, int | float) or not numbers:
        return [float(value != own) for value in values]
    own = min(max(own, numbers[0]), numbers[-1])
    scale = math.log if is_logarithmic(numbers) else float
    span = 2 * (scale(numbers[-1]) - scale(numbers[0])) or 1
    return [abs(scale(v) - scale(own)) / span if v in numbers else 1.0 for v in values]


def is_logarithmic(numbers: Sequence[float] | None) -> bool:
    """Return whether rising numbers are spaced more evenly on a logarithmic scale."""
    if not numbers or not 0 < _LOG_RATIO * numbers[0] <= numbers[-1]:
        return False
    gaps = [high - low for low, high in pairwise(numbers)]
    return max(gaps) > 2 * min(gaps)


def rows_at(rows: Iterable[R], held: Held) -> list[R]:
    """Return the rows that are at the held step of each held axis."""
    return [row for row in rows if all(axis.step(row) == step for axis, step in held.items())]


def position(row: Row, keys: Iterable[str]) -> tuple[Hashable, ...]:
    """Return a row's values of these swept keys."""
    return tuple(row.values.get(key) for key in keys)


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> dict[Any, list[T]]:
    """Group the items by their key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
