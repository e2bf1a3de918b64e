"""`FittedSource`, a failure source as a fit finds it, forecasts it and writes it."""

import math
from typing import Literal, Self

from pydantic import Field

from simcluster.record import Record
from simcluster.scenario.model import Burst, Delay, Failure, Renewal
from simcluster.units import DAY

SLOW_BURSTS = 3 * DAY
"""Bursts with a longer delay are a drift of the rate, which a forecast gives as a range."""


class FittedBurst(Record):
    """The mean number of faults that follow a first one, their mean delay, and where they land."""

    followers: float
    delay_s: float
    within: str = "cluster"


class FittedSource(Record):
    """A failure source of the fitted scenario. The defaults are independent faults of nodes."""

    name: str
    scope: str = "node"
    nodes: int = 1
    """The number of nodes that one of the source's faults strikes."""
    mtbf_s: float
    shape: float = 1.0
    age: Literal["steady", "new"] = "steady"
    age_s: float | None = None
    """The nodes' age, or null if they have long been in service and `age` is `steady`."""
    burst: FittedBurst | None = None
    doubts: list[str] = Field(default=[], exclude=True)
    """A warning for each of the parameters that the log could not pin down."""

    @property
    def has_slow_bursts(self) -> bool:
        return bool(self.burst and self.burst.delay_s >= SLOW_BURSTS)

    def without_slow_bursts(self) -> Self:
        """Return the source without bursts that last for days: those are a drift in its rate."""
        return self.model_copy(update={"burst": None}) if self.has_slow_bursts else self

    def aged_by(self, seconds: float, mtbf_factor: float = 1.0) -> Self:
        """Return the source with its nodes older by `seconds`, and its MTBF times a factor."""
        age = None if self.age_s is None else self.age_s + float(seconds)
        return self.model_copy(update={"mtbf_s": self.mtbf_s * mtbf_factor, "age_s": age})

    def as_failure(self, repair: Delay | None) -> Failure:
        """Return the source as a scenario holds it, with this repair time."""
        burst = Burst(b.followers, b.delay_s, b.within) if (b := self.burst) else None
        age = math.inf if self.age_s is None else self.age_s
        arrivals = Renewal(self.mtbf_s, self.shape, age, burst)
        return Failure(self.name, self.scope, arrivals, repair=repair)
