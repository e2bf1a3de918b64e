"""What a decision is for: the objective of `--by`, and the requirements of `--require`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from simcluster.decide.findings import LOWEST_IS_BEST, Check, Objective
from simcluster.decide.outcomes import Outcomes
from simcluster.errors import InputError, Problem, about, argument
from simcluster.scenario.model import Scenario
from simcluster.stats.estimates import Estimate
from simcluster.units import (
    either,
    format_duration,
    nearest,
    parse_duration,
    parse_number,
    parse_share,
    quoted,
    refusal,
)

_QUANTILES = {"finish_time": 0.5, "finish_time_p90": 0.9, "finish_time_p99": 0.99}
_AT_LEAST = ("goodput", "deadline_met")
_PARSERS: dict[str, Callable[[str], float]] = {
    **dict.fromkeys(_AT_LEAST, parse_share),
    "cost": parse_number,
    **dict.fromkeys(_QUANTILES, lambda text: parse_duration(text, long=True)),
}
_SHORT_NAMES = {"deadline": "deadline_met", "finish": "finish_time"}
_FORM = re.compile(r"\s*([\w ]+?)\s*(>=?|≥|<=?|≤)\s*(\S.*?)\s*")
_EXAMPLE = 'write it in quotes, as in "deadline_met>=90%"'


class Requirement(NamedTuple):
    """A bound on one figure: a floor for goodput and the deadline, and a ceiling for the rest."""

    text: str
    figure: str
    bound: float

    def check(self, outcomes: Outcomes) -> Check:
        """How a candidate stands against it."""
        bound, at_least = self.bound, self.figure != "cost"
        if self.figure in _QUANTILES:
            # A quantile is within the bound if that share of the runs are.
            times, bound = outcomes.finish_times(), _QUANTILES[self.figure]
            estimate = outcomes.chance_of(times <= self.bound)
            value = float(np.quantile(times, bound, method="inverted_cdf"))
        else:
            estimate = self._estimate(outcomes)
            value = estimate.mean
        met, *at_ends = (
            end is not None and (end >= bound if at_least else end <= bound)
            for end in (estimate.mean, estimate.low, estimate.high)
        )
        return Check(
            requirement=self.text,
            figure=self.figure,
            value=value if math.isfinite(value) else None,
            met=met,
            sure=estimate.low is not None and at_ends == [met, met],
        )

    def shortfall(self, check: Check) -> float:
        """How far a candidate is from meeting it, as a share of the bound."""
        value = math.inf if check.value is None else check.value
        return 0.0 if check.met else abs(value - self.bound) / (self.bound or 1.0)

    def _estimate(self, outcomes: Outcomes) -> Estimate:
        if self.figure == "goodput":
            return outcomes.goodput.estimate()
        if self.figure == "deadline_met":
            return outcomes.chance_of(outcomes.on_time().useful)
        return (outcomes.cost("run", True) if outcomes.has_work else outcomes.bill()).estimate()


@dataclass(frozen=True)
class Goal:
    """The best by one objective, of those that meet every requirement."""

    by: Objective = "goodput"
    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def read(
        cls, by: str | None, require: str | Iterable[str] | None, usual: Objective
    ) -> Goal | None:
        """The goal that these arguments ask for, or None if neither is given."""
        texts = [require] if isinstance(require, str) else list(require or ())
        if by is None and not texts:
            return None
        chosen = [each for each in get_args(Objective) if each == str(by or usual).lower()]
        if not chosen:
            cause, hint = f"{quoted(by)} is no objective", f"write {either(get_args(Objective))}"
            raise InputError(Problem(cause, hint, argument("by")))
        with about("require"):
            return cls(chosen[0], tuple(map(_requirement, texts)))

    @property
    def lowest_is_best(self) -> bool:
        return self.by in LOWEST_IS_BEST

    @property
    def flags(self) -> str:
        """As a command would give it, after a space."""
        return f" --by {self.by}" + "".join(f' --require "{r.text}"' for r in self.requirements)

    @property
    def counts_runs(self) -> bool:
        """Whether it rests on a share of the runs, which takes many of them to tell."""
        figures = {each.figure for each in self.requirements}
        return self.by == "deadline" or bool(figures - {"goodput", "cost"})

    def shortfall(self, checks: Sequence[Check], outcomes: Outcomes) -> float:
        """How far a candidate is from meeting all the requirements. 0 if it meets them."""
        short = sum(map(Requirement.shortfall, self.requirements, checks))
        if short and self.counts_runs and outcomes.has_work:
            # Of those that are never on time, the quickest is nearest.
            return min(short, 1e3) + 1e-6 * math.log1p(outcomes.finish().mean)
        return short

    def times(self) -> list[float]:
        """The seconds within which its requirements want the work done."""
        return [each.bound for each in self.requirements if each.figure in _QUANTILES]

    def refuse_unless_answerable(self, cases: Sequence[Scenario]) -> None:
        """Raise InputError if some of these scenarios lack a figure that the goal needs."""
        needs = [("by", _SHORT_NAMES.get(self.by, self.by), 0.0)]
        needs += [("require", each.figure, each.bound) for each in self.requirements]
        prices = {case.cluster.gpu_hour_cost is not None for case in cases}
        for name, figure, bound in needs:
            with about(name):
                for case in cases:
                    _refuse_unless_known(case, figure, bound)
                if figure == "cost" and False in prices and (name == "require" or True in prices):
                    cause = "some policies have no price" if True in prices else "there is no price"
                    raise refusal(cause, "set cluster.gpu_hour_cost")


def _requirement(text: object) -> Requirement:
    if not (match := _FORM.fullmatch(str(text))):
        raise refusal(f"{quoted(text)} is not a figure, >= or <=, and a bound", _EXAMPLE)
    name = match[1].lower().replace(" ", "_")
    if (figure := _SHORT_NAMES.get(name, name)) not in _PARSERS:
        close = nearest(figure, _PARSERS)
        hint = f"did you mean {close}?" if close else f"write {either(_PARSERS)}"
        raise refusal(f"{quoted(match[1])} is not a figure that can be required", hint)
    sign = ">=" if figure in _AT_LEAST else "<="
    if (match[2][0] in ">≥") != (sign == ">="):
        raise refusal(f"this would ask for a worse {figure}", f"write {figure}{sign}{match[3]}")
    bound = _PARSERS[figure](match[3])
    if bound < 0 or (figure in _AT_LEAST and bound > 1):
        raise refusal(f"{quoted(match[3])} is out of range", "check the bound")
    return Requirement(f"{figure}{sign}{match[3]}", figure, bound)


def _refuse_unless_known(case: Scenario, figure: str, bound: float) -> None:
    if case.serving:
        raise refusal("serving is ranked by availability alone", "leave this out")
    longest = bound if figure in _QUANTILES else 0.0
    if figure in _QUANTILES and any(job.work is None for job in case.jobs):
        raise refusal("a job without work never finishes", "give every job work or tokens")
    if figure == "deadline_met" and not any(job.deadline for job in case.jobs):
        raise refusal("no job has a deadline", "set job.deadline")
    for job in case.jobs:
        due = (job.deadline or 0.0) if figure == "deadline_met" else longest
        if job.start + due > case.run.horizon:
            cause = f"the run ends at {format_duration(case.run.horizon)}, before the work is due"
            raise refusal(cause, "lengthen run.horizon")
