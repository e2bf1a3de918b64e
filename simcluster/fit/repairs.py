"""Estimates how long nodes stay out, allowing for repairs that had not ended when the log did."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from simcluster.fit.fleet import Floats
from simcluster.fit.uncertainty import NORMAL_975, bound_of, mark_bound, within_factor
from simcluster.logs.fault_log import FaultLog
from simcluster.scenario.model import Delay
from simcluster.stats.estimates import Estimate, student_t_975

FEWEST_FOR_A_SHAPE = 20
_FEWEST_FOR_AN_INTERVAL = 5
_SIGMAS, _SHAPES = (0.05, 3.0), (0.2, 10.0)


@dataclass(frozen=True)
class KaplanMeier:
    """The Kaplan–Meier estimate of a distribution of durations, some of which are censored."""

    ended: int
    open: int
    values: Floats
    counts: tuple[Floats, Floats]
    """How many of each value had ended, and how many were open."""
    survival: Floats
    """The chance of lasting longer than each value."""
    median: Estimate | None
    """The median, or None if over half of the durations were still open."""
    mean: Estimate
    """The mean, restricted to the longest duration seen."""


def durations(values: Floats, ended: NDArray[np.bool_]) -> KaplanMeier:
    """Return the distribution of durations. Those that have not `ended` are lower bounds."""
    distinct, counts = np.unique(values, return_counts=True)
    endings = counts - np.bincount(np.searchsorted(distinct, values[~ended]), minlength=len(counts))
    at_risk = np.cumsum(counts[::-1])[::-1]
    survival = np.cumprod(1 - endings / at_risk)
    greenwood = np.where(at_risk > endings, endings / at_risk / np.maximum(at_risk - endings, 1), 0)
    areas = np.diff(distinct, prepend=0.0) * np.append(1.0, survival[:-1])
    mean, count = float(areas.sum()), int(ended.sum())

    def reaching(level: float) -> float:
        below = np.flatnonzero(survival <= level + 1e-12)
        return float(distinct[below[0]]) if len(below) and 0 < level < 1 else math.inf

    median = None
    if (middle := reaching(0.5)) < math.inf:
        # Where the curve steps to exactly a half, as it does for an even count, go halfway on.
        beyond = reaching(0.5 - 1e-9)
        reach = NORMAL_975 * 0.5 * math.sqrt(max(greenwood[distinct <= middle].sum(), 1 / count))
        value = (middle + beyond) / 2 if beyond < math.inf else middle
        median = Estimate.of(value, reaching(0.5 + reach), reaching(0.5 - reach))
    spread = math.inf
    if count >= _FEWEST_FOR_AN_INTERVAL and mean > 0:
        variance = ((mean - np.cumsum(areas)) ** 2) @ greenwood * count / (count - 1)
        spread = student_t_975(count - 1) * math.sqrt(variance) / mean
    tallies, average = (endings, counts - endings), within_factor(mean, spread)
    return KaplanMeier(count, len(values) - count, distinct, tallies, survival, median, average)


def repair_times(log: FaultLog, resolution: float) -> tuple[KaplanMeier, Delay] | None:
    """Return the log's repair times and the distribution that fits them, or None if it has none."""
    ended = np.isfinite(log.repairs)
    if not ended.any():
        return None
    known = ended | log.unrepaired
    values, ended = np.where(ended, log.repairs, log.length - log.times)[known], ended[known]
    seen = durations(values, ended)
    mean = seen.mean.mean
    if np.ptp(values[ended]) == 0:
        return seen, Delay(mean)
    if seen.ended < FEWEST_FOR_A_SHAPE:
        return seen, Delay(mean, "exponential")
    return seen, _best_delay(seen, min(resolution, mean / 10))


def _best_delay(seen: KaplanMeier, shortest: float) -> Delay:
    """Return the distribution with the lowest BIC, or a fixed delay if repairs hardly vary.

    The mean is not fitted: it sets how many nodes are out.
    """
    mean, edges = seen.mean.mean, np.append(0.0, np.geomspace(shortest, seen.values[-1], 100))
    bins = np.digitize(seen.values, edges) - 1
    whole, cut = (np.bincount(bins, counts, len(edges)) for counts in seen.counts)

    def deviance(delay: Delay) -> float:
        reaching = survival(delay, edges)
        logs = np.log(np.maximum([-np.diff(reaching, append=0), reaching], 1e-300))
        return float(-2 * (whole @ logs[0] + cut @ logs[1]))

    sigma = optimize.minimize_scalar(
        lambda sigma: deviance(Delay(mean, "lognormal", sigma=sigma)), bounds=_SIGMAS
    ).x
    shape = optimize.minimize_scalar(
        lambda shape: deviance(Delay(mean, "weibull", shape=shape)), bounds=_SHAPES
    ).x
    penalty = math.log(whole.sum())
    penalties = {
        Delay(mean, "exponential"): 0.0,
        Delay(mean, "lognormal", sigma=float(sigma)): penalty,
        Delay(mean, "weibull", shape=float(shape)): penalty,
    }
    best = min(penalties, key=lambda delay: deviance(delay) + penalties[delay])
    narrowest = {("sigma", "at_most"), ("shape", "at_least")}
    alike = any((key, bound_of(x)) in narrowest for key, x in measured_spread(best).items())
    return Delay(mean) if alike else best


def measured_spread(delay: Delay) -> dict[str, Estimate]:
    """Return a delay's sigma or shape by key, marked if it is an end of the range searched."""
    if delay.distribution == "lognormal":
        return {"sigma": mark_bound(_SIGMAS, Estimate.of(delay.sigma))}
    if delay.distribution == "weibull":
        return {"shape": mark_bound(_SHAPES, Estimate.of(delay.shape))}
    return {}


def survival(delay: Delay, times: Floats) -> Floats:
    """Return the chance that a fitted delay lasts longer than each of these times."""
    if delay.distribution == "fixed":
        return (times < delay.mean) * 1.0
    if delay.distribution == "lognormal":
        with np.errstate(divide="ignore"):
            return special.ndtr(-np.log(times / delay.mean) / delay.sigma - delay.sigma / 2)
    return np.exp(-((times / delay.mean * math.gamma(1 + 1 / delay.shape)) ** delay.shape))
