"""The objective of a decision: the figure of `--by`, and the requirements of `--require`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import numpy as np

from simcluster.decide.findings import By, RequirementCheck
from simcluster.errors import InputError, Problem, about, argument
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.merging import GIVE_A_SIZE
from simcluster.stats.outcomes import Outcomes, cost_basis
from simcluster.store.result import StoredResult
from simcluster.units import (
    either,
    format_duration,
    parse_duration,
    parse_number,
    parse_share,
    quoted,
)
from simcluster.units.text import did_you_mean

_QUANTILES = {"finish_time": 0.5, "finish_time_p90": 0.9, "finish_time_p99": 0.99}
_AT_LEAST = ("goodput", "deadline_met")
_PARSERS: dict[str, Callable[[str], float]] = {
    **dict.fromkeys(_AT_LEAST, parse_share),
    "cost": parse_number,
    **dict.fromkeys(_QUANTILES, lambda text: parse_duration(text, long=True)),
}
_SHORT_NAMES = {"deadline": "deadline_met", "finish": "finish_time"}
_FORM = re.compile(r"\s*([\w ]+?)\s*(>=?|≥|<=?|≤)\s*(\S.*?)\s*")


class Requirement(NamedTuple):
    """A bound on one figure: a minimum for `goodput` and `deadline_met`, and else a maximum."""

    text: str
    figure: str
    bound: float

    def check(self, outcomes: Outcomes) -> RequirementCheck:
        """Return whether a candidate meets the requirement, and whether that is beyond noise."""
        bound, at_least = self.bound, self.figure != "cost"
        if self.figure in _QUANTILES:
            # A percentile is within the bound if that share of the runs are.
            times, bound = outcomes.finish_times(), _QUANTILES[self.figure]
            estimate = outcomes.chance_of(times <= self.bound).estimate()
            value = float(np.quantile(times, bound, method="inverted_cdf"))
        else:
            estimate = self._measure(outcomes).estimate()
            value = estimate.mean
        met, *at_ends = (
            end is not None and (end >= bound if at_least else end <= bound)
            for end in (estimate.mean, estimate.low, estimate.high)
        )
        return RequirementCheck(
            requirement=self.text,
            figure=self.figure,
            value=value if math.isfinite(value) else None,
            met=met,
            sure=estimate.low is not None and at_ends == [met, met],
        )

    def shortfall(self, check: RequirementCheck) -> float:
        """Return how far a candidate is from the bound, as a share of it, or 0 if it is met."""
        value = math.inf if check.value is None else check.value
        return 0.0 if check.met else abs(value - self.bound) / (self.bound or 1.0)

    def _measure(self, outcomes: Outcomes) -> Outcomes:
        if self.figure == "cost":
            return outcomes.cost("run", True) if outcomes.has_work else outcomes.bill()
        return outcomes.goodput() if self.figure == "goodput" else outcomes.on_time()


@dataclass(frozen=True)
class Objective:
    """The figure to optimize, `by`, and the requirements that a candidate must meet."""

    by: By = "goodput"
    requirements: tuple[Requirement, ...] = ()
    asked: bool = field(default=False, compare=False)
    """Whether the user gave it, so that a goodput is not merely the default."""
    by_given: bool = field(default=False, compare=False)
    """Whether the user gave `by`, and not only requirements."""

    @classmethod
    def read(
        cls, by: str | None, require: str | Iterable[str] | None, default: By = "goodput"
    ) -> Objective:
        """Parse the arguments `by` and `require`. Requirements alone rank by `default`."""
        texts = [require] if isinstance(require, str) else list(require or ())
        if by is None and not texts:
            return GOODPUT
        chosen = [each for each in get_args(By) if each == str(by or default).lower()]
        if not chosen:
            cause, hint = f"{quoted(by)} is not an objective", f"write {either(get_args(By))}"
            raise InputError(Problem(cause, hint, argument("by")))
        with about("require"):
            requirements = tuple(map(_requirement, texts))
        return cls(chosen[0], requirements, asked=True, by_given=by is not None)

    @classmethod
    def of(cls, result: StoredResult) -> Objective:
        """Return the objective that is stored with a result, or goodput if none is."""
        stored = result.data.get("objective") or {}
        return cls.read(stored.get("by"), stored.get("require"))

    @property
    def require(self) -> list[str]:
        """The text of each requirement."""
        return [each.text for each in self.requirements]

    @property
    def is_default(self) -> bool:
        """Whether the objective is goodput, with no requirement."""
        return self == GOODPUT

    @property
    def flags(self) -> str:
        """The command-line flags that give this objective, after a space."""
        return f" --by {self.by}" + "".join(f' --require "{text}"' for text in self.require)

    @property
    def counts_runs(self) -> bool:
        """Whether the objective rests on a share of the runs, which takes many runs to estimate."""
        figures = {each.figure for each in self.requirements}
        return self.by == "deadline" or bool(figures - {"goodput", "cost"})

    @property
    def sets_odds(self) -> bool:
        """Whether a requirement says how often the deadline must be met."""
        return any(each.figure == "deadline_met" for each in self.requirements)

    def times(self) -> list[float]:
        """Return the finish times, in seconds, that the requirements set as bounds."""
        return [each.bound for each in self.requirements if each.figure in _QUANTILES]

    def scores(self, candidates: Sequence[Outcomes]) -> list[Outcomes]:
        """Return each candidate measured by the objective. Costs share one unit."""
        if self.by == "cost":
            per, priced = cost_basis(candidates), all(each.priced for each in candidates)
            return [each.cost(per, priced) for each in candidates]
        if self.by == "finish":
            return [each.finish() for each in candidates]
        return [each.on_time() if self.by == "deadline" else each.goodput() for each in candidates]

    def checks(self, outcomes: Outcomes) -> list[RequirementCheck]:
        """Check a candidate against each requirement."""
        return [each.check(outcomes) for each in self.requirements]

    def shortfall(self, outcomes: Outcomes, checks: Sequence[RequirementCheck]) -> float:
        """Return how far a candidate with these checks is from the requirements, or 0 if met."""
        short = sum(map(Requirement.shortfall, self.requirements, checks))
        if short and self.counts_runs and outcomes.has_work:
            # Of those that are never on time, the quickest is nearest.
            return min(short, 1e3) + 1e-6 * math.log1p(outcomes.finish().mean)
        return short

    def validate(self, cases: Sequence[Scenario]) -> None:
        """Raise InputError if one of these scenarios lacks a figure that the objective needs."""
        needs = [("require", each.figure, each.bound) for each in self.requirements]
        if self.asked:
            needs.append(("by", _SHORT_NAMES.get(self.by, self.by), 0.0))
        prices = {case.cluster.gpu_hour_cost is not None for case in cases}
        for name, figure, bound in needs:
            with about(name):
                for case in cases:
                    _require_figure(case, figure, bound)
                if figure == "cost" and False in prices and (name == "require" or True in prices):
                    cause = "some policies have no price" if True in prices else "there is no price"
                    raise InputError(Problem(cause, "set cluster.gpu_hour_cost"))


GOODPUT = Objective()
"""The default objective. For serving, it stands for availability."""


def _requirement(text: object) -> Requirement:
    if not (match := _FORM.fullmatch(str(text))):
        cause = f"{quoted(text)} is not of the form FIGURE>=BOUND or FIGURE<=BOUND"
        raise InputError(Problem(cause, 'write it in quotes, as in "deadline_met>=90%"'))
    name = match[1].lower().replace(" ", "_")
    if (figure := _SHORT_NAMES.get(name, name)) not in _PARSERS:
        hint = did_you_mean(figure, _PARSERS) or f"write {either(_PARSERS)}"
        raise InputError(Problem(f"{quoted(match[1])} is not a figure that can be required", hint))
    sign = ">=" if figure in _AT_LEAST else "<="
    if (match[2][0] in ">≥") != (sign == ">="):
        hint = f"write {figure}{sign}{match[3]}"
        raise InputError(Problem(f"this would ask for a worse {figure}", hint))
    bound = _PARSERS[figure](match[3])
    if bound < 0 or (figure in _AT_LEAST and bound > 1):
        raise InputError(Problem(f"{quoted(match[3])} is out of range", "check the bound"))
    return Requirement(f"{figure}{sign}{match[3]}", figure, bound)


def _require_figure(case: Scenario, figure: str, bound: float) -> None:
    if case.serving:
        raise InputError(Problem("serving is ranked by availability alone", "leave this out"))
    if figure == "cost" and not case.cluster.sized:
        raise InputError(Problem("there is no cost, since cluster.gpus is unknown", GIVE_A_SIZE))
    if figure in _QUANTILES and any(job.work is None for job in case.jobs):
        hint = "give every job work or tokens"
        raise InputError(Problem("a job without work never finishes", hint))
    if figure == "deadline_met" and not any(job.deadline for job in case.jobs):
        raise InputError(Problem("no job has a deadline", "set job.deadline"))
    due = bound if figure in _QUANTILES else 0.0
    if figure == "deadline_met":
        due = max(job.start + (job.deadline or 0.0) for job in case.jobs)
    if due > case.run.horizon:
        cause = f"the run ends at {format_duration(case.run.horizon)}, before the work is due"
        raise InputError(Problem(cause, "lengthen run.horizon"))
