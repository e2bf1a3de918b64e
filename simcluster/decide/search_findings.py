"""What `optimize` and `sensitivity` conclude, as the records that summary.json stores.

Goodput and availability are shares of 1. A field with a default is in the JSON only if it was set.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from simcluster.decide.findings import Choice, Comparison, Savings, Scored, Settings
from simcluster.record import Record
from simcluster.stats.estimates import Estimate
from simcluster.stats.outcomes import Per
from simcluster.store.result import StoredResult


class TierInterval(Record):
    """The best interval of one of a job's several local tiers, and those within 0.1 point of it."""

    interval_s: float | None
    interval_steps: int | None
    flat_range_s: list[float | None] | None


class JobInterval(Record):
    """The best checkpoint settings of one job. A null interval is `never`, or no such tier."""

    job: str
    shape: float | None
    """Of a lazy schedule."""
    flat_range_s: list[float | None] | None
    """The shortest and longest interval within 0.1 point of the best. Null has no upper end."""
    local_flat_range_s: list[float | None] | None
    interval_s: float | None
    interval_steps: int | None
    local_interval_s: float | None
    local_interval_steps: int | None
    schedule: str
    goodput: Estimate
    tiers: dict[str, TierInterval] = Field(default_factory=dict)
    """Fastest first, if there are several. The fields for `local` are then the first one's."""


class IntervalPoint(Record):
    """An interval that the search tried, and its goodput minus that of the best."""

    interval_s: float
    difference: Estimate


class JobIntervalCurve(JobInterval):
    """A job's best settings, with its goodput at the intervals around them."""

    curve: list[IntervalPoint]


class OtherInterval(Savings):
    """The file's interval, Young's or Daly's. The savings are those of the best over it."""

    policy: str
    interval_s: float | None
    local_interval_s: float | None
    goodput: Estimate
    loses: Estimate
    """The best goodput minus this one."""


class BestInterval(JobInterval):
    """What `optimize` finds with no key: the largest job's settings, and all jobs' goodput."""

    question: Literal["interval"]
    settings: Settings
    others: list[OtherInterval]
    """The scenario as written comes first."""
    jobs: list[JobIntervalCurve]
    search_replications: int
    choice: Choice | None = None
    """If there is an objective or a requirement."""


class SparesPoint(Record):
    """A count of spares that the search tried."""

    value: int
    paid_goodput: Estimate


class SparesAsWritten(Savings):
    """The file's own count. Null is unlimited, which has no price and so no loss or savings."""

    value: int | None
    goodput: Estimate
    paid_goodput: Estimate | None = None
    loses: Estimate | None = None
    """The best paid goodput minus this one."""


class BestSpares(Record):
    """The findings of `optimize` for `cluster.spare_nodes` or `cluster.spare_racks`."""

    question: Literal["spares"]
    key: str
    value: int
    goodput: Estimate
    paid_goodput: Estimate
    flat_range: list[int]
    """The fewest and the most spares within 0.1 point of the best."""
    settings: Settings
    as_written: SparesAsWritten
    curve: list[SparesPoint]
    search_replications: int

    @property
    def noun(self) -> str:
        """What is counted."""
        return "spare rack" if self.key.endswith("racks") else "spare node"


class KeyValue(Record):
    """A value of a key, in seconds, bytes or shares of 1, and as a scenario would write it."""

    value: int | float
    text: str


class TargetPoint(Scored, KeyValue):
    """A value that the search tried."""


class TargetAsWritten(Scored):
    """The scenario as written. `at` is null if it gives the key no number."""

    at: KeyValue | None


class TargetValue(Scored):
    """The findings of `optimize` with a target. The goodput or availability is that at `shown`."""

    question: Literal["target"]
    key: str
    target: float
    outcome: Literal["reached", "always", "unreachable"]
    """Whether some, all or none of the values tried reach the target."""
    reachable: bool
    value: int | float | None
    """The value that just reaches the target, nearest to the file's own. Null unless `reached`."""
    shown: KeyValue
    """That value, or else the worst tried (`always`) or the best tried (`unreachable`)."""
    settings: Settings
    value_interval: list[KeyValue | None] | None
    """The 95% interval of `value`. An end is null where the curve is too flat to place it."""
    reached_in: list[list[KeyValue | None]]
    """The two ends of each range that reaches the target. Null is beyond the values tried."""
    monotone: bool
    as_written: TargetAsWritten
    curve: list[TargetPoint]
    search_replications: int


class ValuePoint(KeyValue):
    """A value that the search tried."""

    objective: Estimate
    eligible: bool
    """Whether it meets every requirement."""


class BestValue(Record):
    """The findings of `optimize` for a key with an objective or a requirement."""

    question: Literal["value"]
    key: str
    value: int | float | None
    """Null if no value that was tried meets the requirements."""
    shown: KeyValue
    """That value, or else the one that comes nearest."""
    written: KeyValue | None
    """The file's own, if it gives the key a number."""
    at_an_end: bool
    """Whether it is the last that could be tried on one side, and the key has room beyond it."""
    settings: Settings
    choice: Choice
    """Between the value and the scenario as written."""
    cost_per: Per
    """Of the curve."""
    curve: list[ValuePoint]
    search_replications: int


class Gain(Savings, Scored):
    """What one policy of a sensitivity study gains over the one that it starts from."""

    policy: str
    gain: Estimate
    interval_s: float | None
    """Of the largest job."""


class ImprovementGain(Gain):
    """The gain from making one key twice as good, on top of re-tuning the interval."""

    key: str
    value: int | float
    improved: int | float
    change: str
    """The two values as a scenario would write them: `6 min → 3 min`."""
    indistinguishable_from: list[str]


class Sensitivity(Record):
    """The findings of `sensitivity`."""

    as_written: Gain
    retuned: Gain | None
    """The gain from the best interval alone. Null if there is no interval to tune."""
    gains: list[ImprovementGain]
    """The largest first."""


Findings = Comparison | BestInterval | BestSpares | TargetValue | BestValue | Sensitivity

_OPTIMA: dict[str, type[Findings]] = {
    "interval": BestInterval,
    "spares": BestSpares,
    "target": TargetValue,
    "value": BestValue,
}
_AT_THE_TOP = (
    *("interval_s", "goodput", "flat_range_s", "availability", "paid_goodput"),
    *("key", "value", "target", "reachable"),
)
"""The findings of `optimize` that summary.json repeats at its top level, where it has them."""


def store_findings(result: StoredResult, findings: Findings, notes: Sequence[str] = ()) -> None:
    """Add findings to summary.json, and put `notes` before the study's own."""
    found = findings.model_dump(mode="json", exclude_unset=True)
    if isinstance(findings, Comparison | Sensitivity):
        fields = {"compare" if isinstance(findings, Comparison) else "sensitivity": found}
    else:
        fields = {key: found[key] for key in _AT_THE_TOP if key in found} | {"optimize": found}
    result.amend({"notes": [*notes, *result.record.notes], **fields})


def findings_of(result: StoredResult) -> Findings | None:
    """The findings stored in a result, or None for a plain run."""
    if found := result.data.get("compare"):
        return Comparison.model_validate(found)
    if found := result.data.get("optimize"):
        return _OPTIMA[found["question"]].model_validate(found)
    if found := result.data.get("sensitivity"):
        return Sensitivity.model_validate(found)
    return None
