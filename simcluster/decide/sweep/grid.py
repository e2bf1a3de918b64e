"""The rows of a study as a grid, whose axes are the swept keys, the policy and the job."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

from simcluster.decide.contests import contests
from simcluster.scenario.parsing.stored_sweep import StoredSweep
from simcluster.store.result import StoredResult
from simcluster.store.schemas import swept_column
from simcluster.store.summary import Row
from simcluster.units import format_bandwidth, format_duration, format_size
from simcluster.units.formats import format_in

T = TypeVar("T")
R = TypeVar("R", bound=Row)

_LOG_RATIO = 8
"""An axis whose ends are this many times apart, in growing steps, is logarithmic."""
_FORMATS: dict[str, Callable[[float, int], str]] = {
    "duration": format_duration,
    "size": format_size,
    "bandwidth": format_bandwidth,
    "share": lambda share, digits: format_in(share, {"": 0.01}, digits) + "%",
    "number": lambda number, digits: format_in(number, {"": 1}, digits),
}


@dataclass(frozen=True, eq=False)
class Axis:
    """One way in which rows differ. A *step* is an index into its values."""

    name: str
    """Its column in summary.csv. For keys that move together, that of the first."""
    short: str
    keys: tuple[str, ...]
    """The swept keys that move along it. The policy and the job have none."""
    labels: list[str]
    numbers: list[float] | None
    """Rising, in base units. None if some value is a word."""
    own: int
    """The step nearest the file's own value. Without one, the middle number or the first word."""
    step: Callable[[Row], int]

    def __len__(self) -> int:
        return len(self.labels)


Held = Mapping[Axis, int]
"""The step at which each of some axes is held."""


class Grid:
    """The axes of a result that have several values, and the rows along them."""

    def __init__(self, result: StoredResult) -> None:
        self.result, self.rows = result, list[Row](result.record.results)
        self._kinds = result.record.swept
        self.policy = self._named_axis("policy", result.record.policies)
        self.job = self._named_axis("job", [*dict.fromkeys(row.job for row in self.rows)])
        varying = [key for key in self._kinds if len({r.values.get(key) for r in self.rows}) > 1]
        by_axis = grouped(varying, lambda key: key in self.written.together or key)
        self.swept = [self._swept_axis(tuple(keys)) for keys in by_axis.values()]
        self.axes = [*self.swept, *filter(None, (self.policy, self.job))]

    @cached_property
    def written(self) -> StoredSweep:
        """The sweep as the scenario has it."""
        return StoredSweep(self.result.scenario_text)

    @cached_property
    def leaders(self) -> dict[tuple[int, str], list[int]]:
        """By each row's variant and job: the policies that may be best there, the highest first."""
        return {
            (rows[0].variant, contest.job): contest.ranking.leaders
            for contest in contests(self.result)
            if contest.job is not None
            for rows in contest.rows
        }

    def standing(self, row: Row) -> str:
        """`best` if its policy beats all others at its point beyond chance, `tied`, or nothing."""
        leaders = self.leaders.get((row.variant, row.job), []) if self.policy else []
        if not self.policy or self.policy.step(row) not in leaders:
            return ""
        return "tied" if leaders[1:] else "best"

    def text(self, key: str, value: Hashable) -> str:
        """A value of a swept key, as it was typed or in the units of its range."""
        return self._texts[key][value]

    def short(self, key: str) -> str:
        """The shortest end of a dotted key that no other swept key has."""
        parts = key.split(".")
        for start in reversed(range(1, len(parts) - (parts[-1] in ("mean", "min", "max")))):
            end = ".".join(parts[start:])
            if sum(other.endswith(f".{end}") for other in self._kinds) == 1:
                return end
        return key

    @cached_property
    def _texts(self) -> dict[str, dict[Any, str]]:
        return {key: self._texts_of(key, kind) for key, kind in self._kinds.items()}

    def _texts_of(self, key: str, kind: str) -> dict[Any, str]:
        typed: dict[Any, str] = {r.values.get(key): str(r.point.get(key, "–")) for r in self.rows}
        if kind == "count":
            return {v: f"{v:,}" if isinstance(v, int) else text for v, text in typed.items()}
        if kind in _FORMATS and self.written.is_range(key):
            units = self.written.units(key)
            for digits in range(3, 7):
                rounded = {
                    v: format_in(v, units, digits) if units else _FORMATS[kind](v, digits)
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

    def _own_step(self, keys: Sequence[str], stops: list[tuple[Any, ...]], numeric: bool) -> int:
        columns = map(_distances, map(self.written.own, keys), zip(*stops, strict=True))
        totals = [sum(each) for each in zip(*columns, strict=True)]
        usual = (len(stops) - 1) // 2 if numeric else 0
        return min(range(len(stops)), key=lambda step: (totals[step], abs(step - usual)))


def _distances(own: object, values: Sequence[Any]) -> list[float]:
    """How far each value is from `own`: under 1 for numbers, by their scale, and 1 for a word."""
    numbers = sorted({value for value in values if isinstance(value, int | float)})
    if not isinstance(own, int | float) or not numbers:
        return [float(value != own) for value in values]
    own = min(max(own, numbers[0]), numbers[-1])
    scale = math.log if is_logarithmic(numbers) else float
    span = 2 * (scale(numbers[-1]) - scale(numbers[0])) or 1
    return [abs(scale(v) - scale(own)) / span if v in numbers else 1.0 for v in values]


def is_logarithmic(numbers: Sequence[float] | None) -> bool:
    """Whether rising numbers are spaced more evenly on a logarithmic scale."""
    if not numbers or not 0 < _LOG_RATIO * numbers[0] <= numbers[-1]:
        return False
    gaps = [high - low for low, high in pairwise(numbers)]
    return max(gaps) > 2 * min(gaps)


def rows_at(rows: Iterable[R], held: Held) -> list[R]:
    """Those of the rows that are at the held steps."""
    return [row for row in rows if all(axis.step(row) == step for axis, step in held.items())]


def position(row: Row, keys: Iterable[str]) -> tuple[Hashable, ...]:
    """A row's values of these swept keys."""
    return tuple(row.values.get(key) for key in keys)


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> dict[Any, list[T]]:
    """The items by their key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
