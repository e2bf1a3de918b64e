"""95% confidence intervals that hold although faults come in clusters.

Nearby faults are not independent, but long stretches of a log nearly are. So errors are measured
from how much the stretches differ.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer
from scipy import special

from simcluster.fit.fleet import Codes, Floats
from simcluster.stats.estimates import Estimate, student_t_975

BLOCKS = 20
NORMAL_975 = float(special.ndtri(0.975))
_NEAR_A_BOUND = 1.02


class AtBound(Estimate):
    """A parameter whose best fit is an end of the range searched, and so has no interval."""

    bound: Literal["at_least", "at_most"]


def bound_of(estimate: Estimate) -> str | None:
    """Return `at_least` or `at_most` if a fitted parameter is only a bound, and else None."""
    return estimate.bound if isinstance(estimate, AtBound) else None


def _as_json(estimate: Estimate) -> dict[str, Any]:
    parts = {"value": estimate.mean, "low": estimate.low, "high": estimate.high}
    return parts | ({"bound": bound} if (bound := bound_of(estimate)) else {})


JsonEstimate = Annotated[Estimate, PlainSerializer(_as_json)]
"""An estimate that goes into the JSON of a fit as `value`, `low`, `high` and perhaps `bound`."""


def mark_bound(searched: tuple[float, float], found: Estimate) -> Estimate:
    """Return a positive fitted parameter, as an `AtBound` if it is at an end of its search."""
    if found.mean < searched[0] * _NEAR_A_BOUND:
        return AtBound(mean=found.mean, bound="at_most")
    if found.mean > searched[1] / _NEAR_A_BOUND:
        return AtBound(mean=found.mean, bound="at_least")
    return found


def bound_warnings(what: str, found: Estimate, shown: str) -> list[str]:
    """Return a warning if a parameter of the scenario is only a bound, and else no warnings."""
    if not isinstance(found, AtBound):
        return []
    return [
        f"the log cannot pin down {what}: the scenario has {shown}, the limit of the range"
        f" searched, and the true value may be {'higher' if found.bound == 'at_least' else 'lower'}"
    ]


def within_factor(value: float, log_half_width: float) -> Estimate:
    """Return a positive estimate whose interval is symmetric on a log scale."""
    if not log_half_width < 20:
        return Estimate.of(value)
    return Estimate.of(value, value * math.exp(-log_half_width), value * math.exp(log_half_width))


def inverse(original: Estimate) -> Estimate:
    """Return the reciprocal of an estimate and of its interval, such as an MTBF from a rate."""
    low, high = original.low, original.high
    return Estimate.of(1 / original.mean, high and 1 / high, 1 / low if low else None)


def blocks_of(count: int) -> Codes:
    """Return the jackknife block of each of `count` consecutive items. A block has 5 or more."""
    return np.arange(count) * min(BLOCKS, max(count // 5, 2)) // max(count, 1)


def jackknife(estimate: Callable[[Floats], Floats], by_block: Floats) -> list[Estimate]:
    """Return the positive figures that `estimate` computes, with block jackknife intervals.

    `estimate` takes a sum of the rows of `by_block`: of all of them, or of all but one.
    """
    half_widths = student_t_975(len(by_block) - 1) * log_errors(estimate, by_block)
    whole = estimate(by_block.sum(axis=0))
    return [within_factor(*pair) for pair in zip(whole, half_widths, strict=True)]


def log_errors(estimate: Callable[[Floats], Floats], by_block: Floats) -> Floats:
    """Return the jackknife standard error of the logarithm of each figure that `estimate` gives."""
    total = by_block.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        left_out = np.log([estimate(total - row) for row in by_block])
        return np.sqrt((len(by_block) - 1) * left_out.var(axis=0))


def overdispersion(counts: Floats | Codes) -> float:
    """Return the variance of counts of equal mean over that of Poisson counts, and at least 1.

    The last axis holds the counts. Each row has a mean of its own.
    """
    rows = np.atleast_2d(counts)
    rows = rows[rows.sum(axis=1) > 0]
    degrees = rows.size - len(rows)
    if degrees < 1:
        return 1.0
    spread = float((rows.var(axis=1) / rows.mean(axis=1)).sum() * rows.shape[1] / degrees)
    if spread * degrees > special.chdtri(degrees, 0.05):
        # The spread is then itself an estimate, which Student's t allows for.
        spread *= (student_t_975(degrees) / NORMAL_975) ** 2
    return max(1.0, spread)


def count_interval(count: int, inflated: float) -> Estimate:
    """Return Garwood's exact Poisson interval, widened for a variance `inflated` times as large."""
    effective = count / inflated
    low = special.gammaincinv(effective, 0.025) if count else 0.0
    return Estimate.of(count, low * inflated, special.gammaincinv(effective + 1, 0.975) * inflated)
