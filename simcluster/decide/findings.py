"""The records of a ranking, as `Result.contests` returns them and `compare` stores them.

Goodput and availability are shares of 1. A field with a default is in the JSON only if it was set.
"""

import math
from typing import Any, Literal

from pydantic import computed_field

from simcluster.record import Record
from simcluster.stats.estimates import Estimate
from simcluster.stats.outcomes import Per
from simcluster.stats.quantiles import FinishTime

Settings = dict[str, Any]
"""Dotted scenario keys with their values, as `override` takes them."""
By = Literal["goodput", "cost", "finish", "deadline"]
"""The figures that an objective can rank by."""
USUAL_ODDS = 0.9
"""A deadline counts as met where this share of the runs meet it, unless the user says otherwise."""


class Savings(Record):
    """What a policy saves over one run, against another. Above 0 is better. Null for serving."""

    basis: Literal["sooner", "more_training"] | None = None
    """`sooner` where the same work always finishes, and otherwise `more_training`."""
    days: float | None = None
    gpu_hours: float | None = None
    """Paid GPU-hours, so that spares count against the policy that holds them."""
    money: float | None = None
    """Null without `cluster.gpu_hour_cost`."""


class Scored(Record):
    """Base of the JSON records that hold a goodput for training, or an availability for serving."""

    goodput: Estimate | None = None
    availability: Estimate | None = None

    @property
    def headline(self) -> Estimate:
        """The goodput, or for serving, the availability."""
        if (estimate := self.goodput or self.availability) is None:
            raise ValueError("a finding has neither a goodput nor an availability")
        return estimate


class RequirementCheck(Record):
    """Whether one policy meets one requirement."""

    requirement: str
    figure: str
    value: float | None
    """The figure, in seconds, money or shares of 1. Null for a finish time past the horizon."""
    met: bool
    sure: bool
    """Whether the whole 95% confidence interval is on one side of the bound."""


class CostAndTime(Record):
    """What one policy costs and when it finishes, over all its jobs."""

    policy: str
    gpus: int | None
    goodput: Estimate
    cost: Estimate | None
    """Null, like `gpus`, if `cluster.gpus` is unknown."""
    finish_s: Estimate | None
    """The mean time at which the last job finishes. Null without work."""
    finished: float | None
    """The share of runs that finish. Under 1, cost and time are extrapolated from the work done."""
    deadline_met: Estimate | None
    checks: list[RequirementCheck]
    behind: Estimate
    """The policy's figure by the objective minus that of the first-ranked policy, paired."""

    def figure(self, by: By) -> Estimate:
        """Return the figure that an objective ranks by."""
        others = {"cost": self.cost, "finish": self.finish_s, "deadline": self.deadline_met}
        return others.get(by) or self.goodput

    @property
    def eligible(self) -> bool:
        """Whether the policy meets every requirement."""
        return all(check.met for check in self.checks)

    @property
    def stalls(self) -> bool:
        """Whether the policy does so little work that an extrapolated cost would mean nothing."""
        return not self.finished and self.goodput.mean < 0.01


class Choice(Record):
    """A ranking of policies with their costs and times. Each list of winners includes ties."""

    by: By
    require: list[str]
    asked: bool = False
    """Whether the user gave this objective, so that a goodput is not merely the default."""
    cost_per: Per
    """The unit of work that costs are given for: `run` if all the policies do the same work."""
    cost_in: Literal["money", "GPU-hours"] | None
    """Null if there are no costs, because `cluster.gpus` is unknown."""
    leaders: list[str]
    """The best of the policies that meet every requirement. Empty if none does."""
    cheapest: list[str]
    """The cheapest policies, whether or not they meet the requirements."""
    fastest: list[str]
    """The policies that finish first, requirements aside. Empty unless all do the same work."""
    policies: list[CostAndTime]
    """The best first, and then those that miss a requirement, the nearest first."""

    def of(self, policy: str) -> CostAndTime:
        """Return the cost and the finish time of the policy with this name."""
        return next(each for each in self.policies if each.policy == policy)

    @property
    def cost_title(self) -> str:
        """The costs' name in a heading: `cost of a run`, or `GPU-hours per trillion tokens`."""
        what = "cost" if self.cost_in == "money" else "GPU-hours"
        return f"{what} of a run" if self.cost_per == "run" else f"{what} per {self.cost_per}"


class RankedPolicy(Savings, Scored):
    """One policy in a ranking. Its `difference` in goodput and its savings are on the baseline."""

    policy: str
    rank: int
    """The place, from 1. Policies that do not differ significantly share one."""
    indistinguishable_from: list[str]
    variant: int
    difference: Estimate
    p5: float
    """The goodput or availability that 5% of the replications fall below."""
    finish_time_s: FinishTime | None
    deadline_met: float | None
    """The share of runs in which every job meets its deadline."""
    ceiling: Estimate | None = None
    """The goodput of the same job if it knew every fault in advance. Only `compare` finds it."""
    headroom: Estimate | None = None
    """The ceiling minus this policy's goodput."""
    chance_best: float | None = None
    """The share of the uncertain inputs' samples in which this policy is best by the objective.

    It is null with exact inputs, with a requirement, and when ranking by the deadline.
    """
    expected_regret: float | None = None
    """What this policy loses, on average over those samples, to the best policy for each."""


class Pair(Record):
    """The paired t test of two policies, by the objective. `higher` is the one that ranks first."""

    higher: str
    lower: str
    difference: Estimate
    p: float
    """The p-value, with Holm's correction for testing every pair of the ranking."""
    verdict: Literal["better", "indistinguishable"]


class Contest(Record):
    """The policies at one point of a sweep, ranked for one job or for all jobs together."""

    point: dict[str, Any]
    """The swept values, as written."""
    job: str | None
    """The job that is ranked, or None for several together, weighted by their GPUs."""
    best: str | None
    """The policy that is significantly better than every other, or None."""
    policies: list[RankedPolicy]
    """Each policy with its rank and its figures, the best first."""
    pairs: list[Pair]
    """The paired tests: of every pair from `compare`, and otherwise those of the first policy."""
    choice: Choice | None = None
    """Costs and finish times, given an objective or policies that differ in size, pace or price."""

    @property
    def leaders(self) -> list[str]:
        """The first policy and those tied with it. Empty if none meets the requirements."""
        first = self.policies[0]
        return self.choice.leaders if self.choice else [first.policy, *first.indistinguishable_from]

    @property
    def weighs_cost(self) -> bool:
        """Whether cost, or else time, decides: sizes, paces or prices differ, and `by` is unset."""
        if not (choice := self.choice) or choice.asked:
            return False
        return choice.by == "goodput" and bool(choice.cheapest or choice.fastest)

    @property
    def decided_by(self) -> By:
        """The figure that the recommendation follows among the policies that are on time."""
        if self.choice and self.weighs_cost:
            return "cost" if self.choice.cheapest else "finish"
        return self.choice.by if self.choice else "goodput"

    @property
    def on_time_first(self) -> list[RankedPolicy]:
        """The policies that meet the deadline in 90% of the runs, by `decided_by`, then the rest.

        The late ones follow with the likeliest first, and those that miss a requirement are last.
        """

        def place(own: RankedPolicy) -> tuple[bool, float, float]:
            terms, chance = self.choice and self.choice.of(own.policy), self._chance(own) or 0.0
            finish = own.finish_time_s.p50 if own.finish_time_s else None
            finish = terms.finish_s.mean if terms and terms.finish_s else finish
            if terms and not terms.eligible:
                return True, 0.0, 0.0
            return (
                (False, -1.0, 0.0) if chance >= USUAL_ODDS else (False, -chance, finish or math.inf)
            )

        order = self._by_merit()
        return order if self._chance(order[0]) is None else sorted(order, key=place)

    @property
    def shortlist(self) -> list[RankedPolicy]:
        """The policies in the order in which to choose them.

        That is `on_time_first`, unless a requirement sets the odds to meet.
        """
        checks = self.choice.policies[0].checks if self.choice else []
        own_odds = any(check.figure == "deadline_met" for check in checks)
        return self._by_merit() if own_odds else self.on_time_first

    @computed_field  # type: ignore[prop-decorator]
    @property
    def recommended(self) -> str | None:
        """The policy to choose. None if none is eligible, or one random run cannot rank them."""
        ranked = all(own.headline.low is not None for own in self.policies)
        return self.shortlist[0].policy if self.leaders and ranked else None

    @property
    def instead(self) -> str | None:
        """The recommended policy if it is not among the leaders, because they are late or dear."""
        return None if (name := self.recommended) in self.leaders else name

    @property
    def late_leader(self) -> RankedPolicy | None:
        """The leader if it is late, or else the cheapest if that is late and cost decides.

        It is None if the user's own odds lead to another choice than 90% would.
        """
        heeded = self.leaders and self.shortlist[0] is self.on_time_first[0]
        firsts = [self.policies[0], self._by_merit()[0]] if heeded else []
        return next(filter(self.is_late, firsts), None)

    def is_late(self, policy: RankedPolicy) -> bool:
        """Return whether a policy is known to meet the deadline in under 90% of the runs."""
        return (chance := self._chance(policy)) is not None and chance < USUAL_ODDS

    def _chance(self, policy: RankedPolicy) -> float | None:
        met = self.choice.of(policy.policy).deadline_met if self.choice else None
        return met.mean if met else policy.deadline_met

    def costs_more(self, policy: str, other: str) -> bool:
        """Return whether one policy's cost is above another's by more than both their margins."""
        ours, theirs = (self.choice and self.choice.of(name).cost for name in (policy, other))
        return bool(ours and theirs and ours.mean - ours.margin > theirs.mean + theirs.margin)

    def _by_merit(self) -> list[RankedPolicy]:
        """Return the ranking, but by cost where that decides or clearly settles a tie for first."""
        if not (choice := self.choice):
            return self.policies
        if not self.weighs_cost:
            names = [name for name in self.leaders if self.costs_more(self.leaders[0], name)]
            costs = {name: choice.of(name).figure("cost").mean for name in names}
            return sorted(self.policies, key=lambda own: costs.get(own.policy, math.inf))

        def place(own: RankedPolicy) -> tuple[int, float]:
            terms = choice.of(own.policy)
            if not terms.eligible:
                return 2, 0.0
            if own.policy in choice.cheapest and choice.fastest:  # Noise must not pick a later one.
                return 0, terms.figure("finish").mean
            return 1, terms.figure(self.decided_by).mean

        return sorted(self.policies, key=place)

    def lead_over(self, policy: str) -> Estimate | None:
        """Return the first policy's figure minus another's, or None if that is not eligible."""
        names = self.policies[0].policy, policy
        return next((p.difference for p in self.pairs if (p.higher, p.lower) == names), None)


class StockPolicy(Record):
    """A built-in policy that `compare` tries when it is given none."""

    settings: dict[str, str]
    assumed: str | None
    """The figures that the policy needs and the scenario does not give, in words."""


class Comparison(Record):
    """The findings of `compare`."""

    source: Literal["vary", "file", "stock"]
    """Where the policies came from."""
    stock: dict[str, StockPolicy]
    risk: float
    """The chance that a ranking separates two policies that are in truth equal."""
    rankings: list[Contest]
    """At each point: all the jobs together, and then, if there are several, each alone."""
