"""Turn any key that holds a number into a variable that a search can move."""

import math
from functools import cache

from simcluster.decide.candidates import in_words, keeping_defaults
from simcluster.decide.curve import Variable
from simcluster.decide.findings import Settings
from simcluster.decide.search_findings import KeyValue
from simcluster.decide.trials import effort
from simcluster.errors import InputError, Problem, argument
from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import find
from simcluster.scenario.parsing.dumping import filled_settings
from simcluster.scenario.parsing.key_info import KeyInfo
from simcluster.scenario.parsing.loading import override
from simcluster.study.replicate import prepare

_MOST_EVENTS = 100_000_000
"""The most events to simulate at any one value of a key, over all its replications."""
_DIGITS, _PRECISION, _LARGE_COUNT = 4, 1e-3, 1e7
_NEIGHBOURS = sorted(range(-16, 17), key=abs)
"""Offsets to try, the smallest first, when a value makes the scenario invalid."""
_SHARES = (0.0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1.0)
_USUAL = {"duration": 600, "size": 1e12, "bandwidth": 1e11, "count": 16, "rate": 1e-8, "share": 0.5}
"""The value at which a search starts, by kind, if the key has no value or is 0."""


class SearchedKey:
    """Writes values of one key into a scenario, rounded as a person would write them.

    Raises:
        InputError: The key holds no number, or sets only how the study is run.
    """

    def __init__(self, scenario: Scenario, info: KeyInfo) -> None:
        if info.kind == "other":
            vary = argument("vary", f"{info.key}=A,B", f'{{"{info.key}": [A, B]}}')
            hint = f"compare its choices with `compare` and {vary}"
            raise InputError(Problem("this key does not hold a number", hint, info.key))
        if info.key.startswith("run.") and info.key != "run.horizon":
            hint = "choose a key of the cluster, its faults or its jobs"
            raise InputError(Problem("this key sets only how the study is run", hint, info.key))
        self.scenario, self.info, self._case = scenario, info, cache(self._checked)
        # Work that is given in steps stays in steps, so that it still follows the step time.
        in_steps = "step" in str(find(filled_settings(scenario), tuple(info.key.split("."))))
        jobs = [job for job in scenario.jobs if info.key in ("job.work", f"jobs.{job.name}.work")]
        self._step_time = jobs[0].step_time if jobs and in_steps else None

    def text(self, value: float) -> str:
        """Return a value as a scenario would give it."""
        if self._step_time:
            return f"{round(value / self._step_time):,} steps"
        return in_words(self.info.kind, value, _DIGITS)

    def described(self, value: float | None) -> KeyValue | None:
        """Return a value with its text, or None for no value."""
        return None if value is None else KeyValue(value=value, text=self.text(value))

    def settings(self, value: float) -> Settings:
        """Return the override that gives the key this value. A distribution keeps its form."""
        written = self.info.write(value, _DIGITS)
        text = self.text(value) if isinstance(written, str) else written
        return keeping_defaults(self.scenario, {self.info.key: text})

    def variable(self, replications: int, high: float = math.inf) -> Variable:
        """Return the key as a variable, whose values are cheap enough for so many replications.

        Raises:
            InputError: No value of the key makes a valid scenario.
        """

        def set_to(value: float) -> Scenario:
            if isinstance(case := self._case(value), InputError):
                raise case
            if effort(case) * replications > _MOST_EVENTS and value != start:
                raise InputError(Problem("it would take too long to simulate", key=self.info.key))
            return case

        info, start = self.info, self._start()
        return Variable(
            start=start,
            low=info.low,
            high=min(info.high, high),
            snap=self._snap,
            set_to=set_to,
            precision=0.0 if info.kind == "count" else _PRECISION,
            patience=2,
            grid=tuple(filter(info.admits, _SHARES if info.kind == "share" else (0.0,))),
        )

    def _start(self) -> float:
        """Return the scenario's own value, or the valid value that is nearest to a usual one."""
        scenario, info = self.scenario, self.info
        usual = info.value or _USUAL.get(info.kind, 1.0)
        if not info.value and info.key.endswith("checkpoint.interval") and scenario.jobs:
            usual = min(intervals(scenario, scenario.jobs[0]).durable, scenario.run.horizon)
        tries = [self._rounded(usual * 2.0**power) for power in _NEIGHBOURS]
        for value in tries:
            if value and isinstance(self._case(value), Scenario):
                return value
        error = self._case(tries[0])
        assert isinstance(error, InputError)
        raise error

    def _rounded(self, number: float) -> float:
        info = self.info
        if self._step_time:
            return max(round(float(f"{number / self._step_time:.{_DIGITS}g}")), 1) * self._step_time
        if info.kind == "count":
            return info.round(float(f"{number:.{_DIGITS}g}") if number > _LARGE_COUNT else number)
        try:
            return info.read(in_words(info.kind, number, _DIGITS))
        except InputError:  # Out of range, as `_checked` will find.
            return number

    def _snap(self, number: float) -> float:
        value = self._rounded(number)
        steps = _NEIGHBOURS if self.info.kind == "count" else ()
        near = (self.info.round(value + step * self.info.step) for step in steps)
        return next((each for each in near if isinstance(self._case(each), Scenario)), value)

    def _checked(self, value: float) -> Scenario | InputError:
        try:
            case = override(self.scenario, self.settings(value))
            if not case.serving:
                prepare(case)
        except InputError as error:
            return error
        return case
