"""The objective as a function of one variable, simulated on demand. Every search runs on it.

Near its top a curve is flatter than the noise, so the best point tried is a poor estimate of the
optimum. A polynomial through the points around it is a good one, unless the curve has a corner or a
step. Then some point is significantly better than the polynomial's top, and the search zooms in.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from simcluster.decide.objective import Objective
from simcluster.decide.search_findings import TOLERANCES
from simcluster.decide.trials import Trials, effort
from simcluster.errors import InputError
from simcluster.scenario.model import Scenario
from simcluster.stats.estimates import Floats
from simcluster.stats.outcomes import Outcomes

FLAT = 0.001
"""Values within 0.1 point of the best share, or 0.1% of the best cost or time, are as good."""

Condition = Callable[[float], bool]

_STEPS = (2, 2, 2, 4, 4, 8, 16, 32)
"""The factors by which `bracket` widens the range, to a million times the start in all."""
_DEGREE, _WINDOW, _DENSE_WINDOW, _ZOOMS, _SCAN = 4, 9, 41, 5, 400
_MOST_EFFORT_ON_A_PLATEAU = 8
"""Where the curve is level, a walk stops before runs cost this many times those at the start."""
_MET, _BARELY_MET, _MISSED = 0.0, 0.5, 1.0


@dataclass(frozen=True, kw_only=True)
class Variable:
    """One number of a scenario that a search can change, between `low` and `high`."""

    start: float
    low: float
    high: float
    snap: Callable[[float], float]
    """Returns the nearest value that can be set."""
    set_to: Callable[[float], Scenario]
    """Returns the scenario with this value, or raises InputError if that cannot be simulated."""
    precision: float = 0.01
    """The relative width at which a bisection stops."""
    patience: int = 1
    """How many worse values in a row make `bracket` stop widening the range on that side."""
    grid: tuple[float, ...] = ()
    """Values to try whatever the start, such as 0, which no halving reaches."""
    scan: bool = False
    """Whether to try a dense grid over the range, as for a scenario with nothing random in it."""
    jagged: bool = False
    """Whether to follow only the fitted trend, as small peaks are noise from one replayed log."""


class Curve:
    """The outcomes at each value of a variable that has been tried, on common random numbers.

    The objective is by default that of the trials. `figure` measures outcomes in its place, as in
    `Outcomes.paid_goodput`.
    """

    def __init__(
        self,
        variable: Variable,
        trials: Trials,
        objective: Objective | None = None,
        figure: Callable[[Outcomes], Outcomes] | None = None,
    ) -> None:
        self.variable, self.trials, self.objective = variable, trials, objective or trials.objective
        self.low, self.high, self._figure = variable.low, variable.high, figure
        self.scores: dict[float, Outcomes] = {}
        """The outcomes at each value tried, measured by the objective."""
        self._shortfalls: dict[float, float] = {}
        self.start = self.nearest(variable.start)

    @property
    def values(self) -> list[float]:
        """The values tried, in rising order."""
        return sorted(self.scores)

    @property
    def best(self) -> float:
        """The value with the best mean, of those that come nearest to meeting the requirements."""
        return min(self.scores, key=lambda v: (self._shortfalls[v], -self.scores[v].merit))

    def nearest(self, value: float) -> float:
        """Return the nearest value in range that can be set."""
        if value in self.scores:
            return value
        return self.variable.snap(min(max(value, self.low), self.high))

    def visit(self, values: Iterable[float]) -> list[float]:
        """Simulate the nearest values that can be set, and return them in rising order."""
        return self._run(map(self.nearest, values))

    def add(self, cases: dict[float, Scenario]) -> None:
        """Simulate these scenarios as the points at these values, in or out of range."""
        for value, outcomes in zip(cases, self.trials(cases.values()), strict=True):
            self.scores[value] = self._figure(outcomes) if self._figure else outcomes
            self._shortfalls[value] = self._shortfall(outcomes)
        if cases and not self._figure:
            # All together, since costs must share one unit of work.
            scores = self.objective.scores(list(self.scores.values()))
            self.scores = dict(zip(self.scores, scores, strict=True))

    def meets(self, value: float) -> bool:
        """Return whether a value that was tried meets every requirement."""
        return self._shortfalls[value] < _MISSED

    def meets_as_surely(self, value: float, other: float) -> bool:
        """Return whether a value does at least as well as another against the requirements."""
        return self._shortfalls[value] <= self._shortfalls[other]

    def beats(self, value: float, other: float, errors: float = 3.0) -> bool:
        """Return whether a value is nearer to the requirements, or else significantly better."""
        nearer = self._shortfalls[other] - self._shortfalls[value]
        if abs(nearer) > FLAT or not self.meets(value):
            return nearer > FLAT
        return self.scores[value].beats(self.scores[other], errors)

    def is_beaten(self, value: float) -> bool:
        """Return whether the best value tried beats this one."""
        return self.beats(self.best, value)

    def as_good_as(self, best: float, tolerance: float) -> Condition:
        """Return a test for values within `tolerance` of `best`, relative for a cost or time."""
        floor = self.scores[best].merit - tolerance * self.scores[best].scale
        return lambda v: self.meets_as_surely(v, best) and self.scores[v].merit >= floor

    def bracket(self, too_far: Condition, reach: int = 1) -> None:
        """Try ever lower and higher values, until those on each side are `too_far` or at a limit.

        It begins with the start, and `reach` doublings and halvings of it.
        """
        around = [self.start * 2.0**power for power in range(-reach, reach + 1) if power]
        if self.variable.scan:
            around += np.geomspace(self.variable.low, self.variable.high, _SCAN).tolist()
        self._run([self.start, *self.variable.grid, *map(self.nearest, around)])
        for factor in _STEPS:
            further = [self._step(side, factor, too_far) for side in (-1, 1)]
            if not self._run(filter(None, further)):
                return

    def crossing(self, inside: float, side: int, holds: Condition) -> float:
        """Return the last value at which a condition holds, below (-1) or above (1) `inside`."""
        for value in self.values[::side]:
            if side * value > side * inside:
                if not holds(value):
                    return self._bisect(inside, value, lambda v: bool(self._run([v])) and holds(v))
                inside = value
        return inside

    def maximize(self, reach: int = 1) -> float:
        """Return the best value that meets the requirements, or else the nearest to meeting them.

        That is the start if no value makes a significant difference.
        """
        self.bracket(self.is_beaten, reach)
        if not any(map(self.is_beaten, self.scores)):
            return self.start if self.meets(self.start) else self.best
        if self.variable.scan:
            for zoom in range(_ZOOMS):
                width = (self.high / self.low) ** (2 / _SCAN * 0.1**zoom)
                self._window(self.best, width, _DENSE_WINDOW)
            return self.best
        self._close_in()
        if self.variable.jagged:
            top = self._top_of_trend(self._top_of_trend(self.best, 3.0), 2.0)
            if self.meets_as_surely(top, self.best):
                return top
        width = 2.0
        for _ in range(_ZOOMS):
            guess = self._at_requirement()
            if guess is None or self.is_beaten(guess):
                guess = self._top_of_trend(self.best, width)
            close = self.as_good_as(self.best, FLAT / 100)(guess)
            if close or not any(self.beats(value, guess) for value in self.scores):
                return guess
            if not self.meets(self.best) and self.best in (self.values[0], self.values[-1]):
                break
            width **= 1 / 3
        return self.best

    def flat_range(self, best: float) -> tuple[float, float]:
        """Return the lowest and highest values around `best` within `TOLERANCES` of it."""
        (best,), tolerance = self.visit([best]), TOLERANCES[self.objective.by]
        holds = self.as_good_as(best, tolerance)
        self.bracket(lambda value: not holds(value), reach=0)
        smooth = not self.objective.counts_runs and not self.objective.requirements
        if self.variable.jagged and smooth and (trend := self._trend(best, 2.0)):
            values, merits = trend
            flat = merits >= merits.max() - tolerance * self.scores[best].scale
            low, high = map(self.nearest, values[flat][[0, -1]].tolist())
            return (
                self.crossing(low, -1, holds) if flat[0] else low,
                self.crossing(high, 1, holds) if flat[-1] else high,
            )
        return self.crossing(best, -1, holds), self.crossing(best, 1, holds)

    def _run(self, values: Iterable[float]) -> list[float]:
        """Simulate exactly these values, and return those that can run, in rising order."""
        wanted = sorted(set(values))
        self.add({v: case for v in wanted if v not in self.scores and (case := self._case(v))})
        return [value for value in wanted if value in self.scores]

    def _shortfall(self, outcomes: Outcomes) -> float:
        """Grade outcomes against the requirements, the lowest being best.

        One that meets them only within its confidence interval would often miss them on fresh
        replications, so it comes after those that meet them surely.
        """
        checks = self.objective.checks(outcomes)
        if all(check.met for check in checks):
            return _MET if all(check.sure for check in checks) else _BARELY_MET
        return _MISSED + min(self.objective.shortfall(outcomes, checks), 1e3)

    def _case(self, value: float) -> Scenario | None:
        try:
            return self.variable.set_to(value)
        except InputError:
            return None

    def _step(self, side: int, factor: float, too_far: Condition) -> float | None:
        """Return the next value to try below (-1) or above (1) all others, or None to stop."""
        walked = [value for value in self.values[::side] if value]
        end, last = walked[-1], walked[-self.variable.patience :]
        if all(map(too_far, last)) and side * self.best <= side * end:
            return None
        if (value := self.nearest(end * factor**side)) in self.scores:
            return None
        before = walked[-2:][0]
        level = not self.beats(before, end) and not self.beats(end, before)
        usual = effort(self.variable.set_to(self.start)) if level else math.inf

        def worth_running(value: float) -> bool:
            case = self._case(value)
            return case is not None and effort(case) <= _MOST_EFFORT_ON_A_PLATEAU * usual + 100

        if not worth_running(value):
            value = end if self._case(value) else self._bisect(end, value, worth_running)
            self.low, self.high = (value, self.high) if side < 0 else (self.low, value)
        return value

    def _bisect(self, inside: float, outside: float, holds: Condition) -> float:
        while True:
            low, high = sorted((inside, outside))
            if high - low <= self.variable.precision * high + 1e-9 * self.start:
                return inside
            if not low < (middle := self.nearest(math.sqrt(low * high) or high / 2)) < high:
                return inside
            inside, outside = (middle, outside) if holds(middle) else (inside, middle)

    def _at_requirement(self) -> float | None:
        """Return the value at the edge of a requirement that rules out better ones, or None."""
        best, top = self.best, max(self.scores, key=lambda value: self.scores[value].merit)
        if not self.meets(best) or self.meets_as_surely(top, best):
            return None
        return self.crossing(best, 1 if top > best else -1, lambda v: self.meets_as_surely(v, best))

    def _close_in(self) -> None:
        """Try more values until the best one's neighbours are within a factor of 2.5 of it."""
        tried = 0
        while tried < (tried := len(self.scores)):
            values, best = self.values, self.best
            at = values.index(best)
            far = [v for v in values[max(at - 1, 0) : at + 2] if not best / 2.5 < v < 2.5 * best]
            self.visit(math.sqrt(best * value) for value in far if best and value)

    def _top_of_trend(self, centre: float, width: float) -> float:
        if trend := self._trend(centre, width):
            values, merits = trend
            return next(iter(self.visit([float(values[merits.argmax()])])), self.best)
        return self.best

    def _trend(self, centre: float, width: float) -> tuple[Floats, Floats] | None:
        """Return a polynomial fit around `centre`, as values and heights, or None if too few."""
        window = self._window(centre, width, _DENSE_WINDOW if self.variable.jagged else _WINDOW)
        if len(window) <= _DEGREE + 1:
            return None
        merits = [self.scores[value].merit for value in window]
        fitted = np.polynomial.Polynomial.fit(np.log(window), merits, _DEGREE)
        values = np.geomspace(window[0], window[-1], 401)
        return values, fitted(np.log(values))

    def _window(self, centre: float, width: float, points: int) -> list[float]:
        low, high = max(centre / width, self.low), min(centre * width, self.high)
        spread = np.geomspace(low, high, points).tolist() if centre else []
        return list(filter(None, self.visit(spread)))
