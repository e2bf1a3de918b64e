"""What `compare` concludes, as the records that summary.json stores.

Goodput and availability are shares of 1. A field with a default is in the JSON only if it was set.
"""

from typing import Any, Literal

from simcluster.record import Record
from simcluster.stats.estimates import Estimate
from simcluster.store.summary import FinishTime

Settings = dict[str, Any]
"""Dotted scenario keys with their values, as `override` takes them."""
Objective = Literal["goodput", "cost", "finish", "deadline"]
LOWEST_IS_BEST: tuple[Objective, ...] = ("cost", "finish")
Per = Literal["run", "trillion tokens", "productive GPU-hour"]
"""What a cost is the cost of."""


class Savings(Record):
    """What a policy saves over one run, against another. Above 0 is better. Null for serving."""

    basis: Literal["sooner", "more_training"] | None = None
    """`sooner` where the same work always finishes, and otherwise `more_training`."""
    days: float | None = None
    gpu_hours: float | None = None
    """Of those paid for, so that spares count against the policy that holds them."""
    money: float | None = None
    """Null without `cluster.gpu_hour_cost`."""


class Measured(Record):
    """A finding with a goodput if its scenario trains, or an availability if it serves."""

    goodput: Estimate | None = None
    availability: Estimate | None = None

    @property
    def headline(self) -> Estimate:
        """Whichever of the two it has."""
        if (estimate := self.goodput or self.availability) is None:
            raise ValueError("a finding has neither a goodput nor an availability")
        return estimate


class Check(Record):
    """How one policy stands against one requirement."""

    requirement: str
    figure: str
    value: float | None
    """In seconds, money or shares of 1. Null for a finish time that is past the horizon."""
    met: bool
    sure: bool
    """Whether all of the 95% interval is on the same side of the bound."""


class Standing(Record):
    """What one policy costs and when it finishes, over all its jobs."""

    policy: str
    gpus: int
    goodput: Estimate
    cost: Estimate
    finish_s: Estimate | None
    """The mean, of the slowest job. Null without work."""
    finished: float | None
    """The share of runs that finish. Under 1, cost and time are extrapolated from the work done."""
    deadline_met: Estimate | None
    checks: list[Check]
    behind: Estimate
    """Its objective minus that of the first policy of the choice, paired."""


class Choice(Record):
    """Policies weighed by an objective. A list of names has all that chance cannot separate."""

    by: Objective
    require: list[str]
    cost_per: Per
    """`run` where all the policies do the same work."""
    cost_in: Literal["money", "GPU-hours"]
    leaders: list[str]
    """The best of those that meet every requirement. Empty if none does."""
    cheapest: list[str]
    fastest: list[str]
    """Both whatever the requirements. This is empty unless all do the same work."""
    policies: list[Standing]
    """The best first, and then those that miss a requirement, the nearest first."""

    @property
    def was_asked(self) -> bool:
        """Whether it follows anything but goodput."""
        return self.by != "goodput" or bool(self.require)


class RankedPolicy(Savings, Measured):
    """One policy in a ranking. Its difference and its savings are against the baseline."""

    policy: str
    rank: int
    """From 1. Policies that the data cannot separate share a rank."""
    indistinguishable_from: list[str]
    variant: int
    difference: Estimate
    p5: float
    """The goodput or availability that 5% of the replications fall below."""
    finish_time_s: FinishTime | None
    deadline_met: float | None
    ceiling: Estimate | None
    """The goodput of the same job if it knew every fault in advance."""
    headroom: Estimate | None
    """The ceiling minus this policy's goodput."""
    chance_best: float | None = None
    """The share of the sets of uncertain values for which it is best. Null with exact inputs."""
    expected_regret: float | None = None
    """What it loses, on average over those sets, to the policy that is best for each.

    Both are by the objective. They are null if that is the deadline, or with a requirement.
    """


class Pair(Record):
    """The paired test of two policies, by the objective. `higher` is the one that ranks higher."""

    higher: str
    lower: str
    difference: Estimate
    p: float
    """With Holm's correction over all the pairs of the ranking."""
    verdict: Literal["better", "indistinguishable"]


class PolicyRanking(Record):
    """The policies at one point of the sweep, best first."""

    point: dict[str, Any]
    job: str | None
    """Null is all of several jobs, weighted by their GPUs."""
    best: str | None
    """Null unless the first policy beats every other beyond chance."""
    policies: list[RankedPolicy]
    pairs: list[Pair]
    choice: Choice | None = None
    """If there is an objective or a requirement, or the policies differ in size or price."""


class StockPolicy(Record):
    """A policy that `compare` made up because it was given none."""

    settings: dict[str, str]
    assumed: str | None
    """The figures that it needs and the scenario does not give, in words."""


class Comparison(Record):
    """The findings of `compare`."""

    source: Literal["vary", "file", "stock"]
    """Where the policies came from."""
    stock: dict[str, StockPolicy]
    risk: float
    """The chance that a ranking separates two policies that are in truth equal."""
    rankings: list[PolicyRanking]
    """At each point: all the jobs together, and then, of several, each alone."""
