"""Simulate a scenario at values of one of its keys, for the searches that move any key."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from simcluster import analytic
from simcluster.decide.candidates import in_words
from simcluster.decide.findings import Settings
from simcluster.decide.search_findings import KeyValue
from simcluster.decide.trials import effort
from simcluster.errors import InputError, Problem, argument
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.key_info import KeyInfo, describe_key
from simcluster.scenario.parsing.loading import override
from simcluster.study.replicate import prepare

_Found = TypeVar("_Found")

EVENTS, _MOST_EVENTS = 500_000, 100_000_000
"""To see at the scenario's own value, and at any one value."""
_DIGITS, _CLOSE_ENOUGH = 4, 1e-3
_HALVINGS_TO_A_LIMIT = 14
_DOUBLINGS = (1, 2, 3, 4, 6, 8, 11, 15, 20)
_SHARES = (*(n / 10 for n in range(11)), 0.001, 0.01, 0.03, 0.95, 0.99, 0.999)
_USUAL = {"duration": 600, "size": 1e12, "bandwidth": 1e11, "count": 16, "rate": 1e-8}
"""Where to start with a key that has no value, or 0."""


class Point(NamedTuple, Generic[_Found]):
    """One value of the key, the settings that give it, and what its replications came to."""

    value: float
    settings: Settings
    sample: _Found


class KeyCurve(Generic[_Found]):
    """The values of one key that have been tried. `measure` runs `count` replications of each."""

    def __init__(
        self, scenario: Scenario, key: KeyInfo, count: int, measure: Callable[[Scenario], _Found]
    ) -> None:
        self.scenario, self.key, self.count, self._measure = scenario, key, count, measure
        self.refusal: InputError | None = None
        self._points: dict[float, Point[_Found]] = {}

    @property
    def points(self) -> list[Point[_Found]]:
        """The values tried, in rising order."""
        return [self._points[value] for value in sorted(self._points)]

    def at(self, number: float, most_effort: float = math.inf) -> Point[_Found] | None:
        """Simulate the key at `number`, rounded. None if that is invalid, or too costly to run."""
        if (case := self._case(number, most_effort)) is None:
            return None
        value = describe_key(case, self.key.key).value
        value = self.key.round(number) if value is None else value
        point = Point(value, self._settings(number), self._measure(case))
        return self._points.setdefault(value, point)

    def farthest(self, valid: float, refused: float, most_effort: float) -> Point[_Found] | None:
        """The last point that can be simulated on the way from one number to another."""
        start = valid
        for _ in range(_HALVINGS_TO_A_LIMIT):
            if (middle := self.key.round((valid + refused) / 2)) in (valid, refused):
                break
            valid, refused = (
                (middle, refused) if self._case(middle, most_effort) else (valid, middle)
            )
        return None if valid == start else self.at(valid)

    def _settings(self, number: float) -> Settings:
        written = self.key.write(number, _DIGITS)
        return {self.key.key: self.described(number).text if isinstance(written, str) else written}

    def _case(self, number: float, most_effort: float) -> Scenario | None:
        try:
            case = override(self.scenario, self._settings(number))
            if effort(case) > min(most_effort, _MOST_EVENTS / self.count):
                return None
            if not case.serving:
                prepare(case)
        except InputError as error:
            self.refusal = self.refusal or error
            return None
        return case

    def between(self, one: Point[_Found], other: Point[_Found]) -> Point[_Found] | None:
        """A new point near the middle. None if the two are close, or nothing between can run."""
        low, high = sorted((one.value, other.value))
        if high - low <= _CLOSE_ENOUGH * high and self.key.kind != "count":
            return None
        middle = math.sqrt(low * high) or high / 2
        steps = range(1, 65) if self.key.kind == "count" else ()
        near = (middle + side * step * self.key.step for step in steps for side in (1, -1))
        for number in map(self.key.round, (middle, *near)):
            if low < number < high and (point := self.at(number)) and low < point.value < high:
                return point
        return None

    def described(self, value: float) -> KeyValue:
        """A value with its text."""
        return KeyValue(value=value, text=in_words(self.key.kind, value, _DIGITS))

    @property
    def start(self) -> float:
        """The scenario's own value, or a usual one."""
        scenario, key = self.scenario, self.key
        if not key.value and key.key.endswith("checkpoint.interval") and scenario.jobs:
            return min(analytic.intervals(scenario, scenario.jobs[0]).durable, scenario.run.horizon)
        return key.value or _USUAL.get(key.kind, 1.0)

    def explore(self, walk: Callable[[Point[_Found] | None, Iterable[float]], None]) -> None:
        """Try the whole range of a share, or have `walk` go from the start far to each side."""
        key, start = self.key, self.start
        first = self.at(start)
        if key.kind == "share":
            for share in filter(key.admits, _SHARES):
                self.at(share)
        for side, bound in ((-1, key.low), (1, key.high)) if key.kind != "share" else ():
            numbers = [min(max(start * 2.0 ** (side * n), key.low), key.high) for n in _DOUBLINGS]
            walk(first, filter(key.admits, dict.fromkeys(numbers + [bound] * (bound == 0))))
        if len(self._points) < 2:
            cause = "no other value of it can be simulated"
            raise self.refusal or InputError(Problem(cause, "choose another key", key.key))


def require_a_number(key: KeyInfo) -> None:
    """Raise InputError unless the key is one that a search can move."""
    if key.kind == "other":
        vary = argument("vary", f"{key.key}=A,B", f'{{"{key.key}": [A, B]}}')
        hint = f"compare its choices with `compare` and {vary}"
        raise InputError(Problem("this key does not hold a number", hint, key.key))
    if key.key.startswith("run.") and key.key != "run.horizon":
        hint = "choose a key of the cluster, its faults or its jobs"
        raise InputError(Problem("this key sets only how the study is run", hint, key.key))
