"""Ratios of sums, such as goodput, and paired differences of them, with 95% confidence intervals.

The standard errors come from the delta method: a ratio's error is, to first order, the mean of
(numerator − ratio × denominator) over the mean denominator. Replications that share a sample of
uncertain values are not independent, so there the unit is a slice of the Latin hypercube sample.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from simcluster.record import Record
from simcluster.scenario.model.hypercube import SAMPLES, SLICE

Floats = NDArray[np.float64]
SampleNumbers = NDArray[np.int64] | None
Ratio = Sequence[Floats]
"""A numerator and a denominator, with a value of each for every replication."""
_Z = 1.959964


def samples_of(replications: range, uncertain: object) -> SampleNumbers:
    """Return each replication's Latin hypercube sample, or None without uncertain inputs."""
    return np.arange(replications.start, replications.stop) % SAMPLES if uncertain else None


class Estimate(Record):
    """An estimated figure and its 95% confidence interval.

    The ends are null if there is no interval, as after one random replication. They equal the mean
    if nothing is random.
    """

    mean: float
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None

    @classmethod
    def of(cls, mean: float, low: float | None = None, high: float | None = None) -> Self:
        """Return an estimate with this interval. An end that is not finite is left out."""
        low, high = (None if x is None or not math.isfinite(x) else float(x) for x in (low, high))
        return cls(mean=float(mean), low=low, high=high, standard_error=None)

    @property
    def half_width(self) -> float:
        """Half the width of the interval, or infinity if there is none."""
        return math.inf if self.low is None or self.high is None else (self.high - self.low) / 2

    @property
    def margin(self) -> float:
        """The half-width to print or draw, which is 0 if there is no interval."""
        return 0.0 if self.half_width == math.inf else self.half_width

    @property
    def excludes_zero(self) -> bool:
        """Whether there is an interval, and 0 is outside it."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high

    def contains(self, value: float) -> bool:
        """Return whether there is an interval, and this value lies strictly inside it."""
        return self.low is not None and self.high is not None and self.low < value < self.high

    def scaled(self, factor: float) -> Self:
        """Return the estimate and its interval times a factor that is not negative."""
        parts = {name: getattr(self, name) for name in Estimate.model_fields}
        return self.model_copy(update={name: x and x * factor for name, x in parts.items()})


@dataclass(frozen=True)
class Moments:
    """The means and centred cross products of some columns. Adding two pools their rows."""

    count: int = 0
    means: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    products: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    by_sample: NDArray[np.float64] | None = None
    """With uncertain inputs: the count of rows in each sample, and then each column's sum in it."""

    @classmethod
    def of(cls, *columns: ArrayLike, samples: SampleNumbers = None) -> Moments:
        """Return the moments of columns of equal length. `samples` has the sample of each row."""
        values, by_sample = np.array(columns, dtype=np.float64), None
        if samples is not None:
            by_sample = np.array(
                [np.bincount(samples, each, SAMPLES) for each in (None, *values)], np.float64
            )
        # Measured from its first value, a constant column has a variance of exactly 0.
        origin = values[:, 0].copy()
        values -= origin[:, None]
        shift = values.mean(axis=1)
        values -= shift[:, None]
        # Not a matrix product, whose rounding would depend on how many threads BLAS has.
        return cls(
            values.shape[1], origin + shift, np.einsum("ik,jk->ij", values, values), by_sample
        )

    @classmethod
    def paired(cls, own: Ratio, base: Ratio, samples: SampleNumbers = None) -> Moments:
        """Return the moments of a base ratio and the changes from it, so small gaps stay exact."""
        return cls.of(*base, *map(np.subtract, own, base), samples=samples)

    def __add__(self, other: Moments) -> Moments:
        if not self.count:
            return other
        count = self.count + other.count
        gap = other.means - self.means
        between = np.outer(gap, gap) * (self.count * other.count / count)
        means = self.means + gap * (other.count / count)
        by_sample = (
            None
            if self.by_sample is None or other.by_sample is None
            else self.by_sample + other.by_sample
        )
        return Moments(count, means, self.products + other.products + between, by_sample)

    def within_samples(self) -> Moments:
        """Return the moments without the spread between samples, leaving that of the faults."""
        if self.by_sample is None or self.count < 2 * SAMPLES:
            return self
        counts = self.by_sample[0]
        gaps = self.by_sample[1:] / counts - self.means[:, None]
        within = self.products - np.einsum("ik,jk,k->ij", gaps, gaps, counts)
        return replace(
            self, products=within * (self.count - 1) / (self.count - SAMPLES), by_sample=None
        )

    def ratio(self, least: float = 0.0) -> Estimate:
        """Estimate a ratio of sums, from the moments of its numerator and its denominator."""
        top, bottom = self.means
        return self._estimate(top / bottom, [1 / bottom, -top / bottom**2], least)

    def share(self, random: bool, least: float = 0.0) -> Estimate:
        """Estimate a ratio such as goodput, with an interval kept within 0 and 1."""
        if not random:
            return certain(float(self.means[0] / self.means[1]))
        estimate = self.ratio(least)
        if estimate.low is None or estimate.high is None:
            return estimate
        within = {"low": max(estimate.low, 0.0), "high": min(estimate.high, 1.0)}
        return estimate.model_copy(update=within)

    def difference(self, random: bool = True, least: float = 0.0) -> Estimate:
        """Estimate a difference of ratios, from `paired` moments. It is exact unless `random`."""
        base_top, base_bottom, top_change, bottom_change = self.means
        top, bottom = base_top + top_change, base_bottom + bottom_change
        by_top, by_bottom = 1 / bottom, -top / bottom**2
        weights = [by_top - 1 / base_bottom, by_bottom + base_top / base_bottom**2]
        weights += [by_top, by_bottom]
        mean = float((top_change - bottom_change * base_top / base_bottom) / bottom)
        return self._estimate(mean, weights, least) if random else certain(mean)

    def _estimate(self, mean: float, weights: list[float], least: float) -> Estimate:
        """Return the interval of a figure whose error is a weighted sum of the means' errors.

        Its standard error is at least `least`, which comes from `rare_losses.least_error`.
        """
        if self.by_sample is not None and self.count > SAMPLES:
            slices = self.by_sample[1:].reshape(-1, SLICE, SLICE).sum(axis=2) * (SLICE / self.count)
            return Moments.of(*slices)._estimate(mean, weights, least)
        if self.count < 2:
            return Estimate.of(mean)
        squares = max(0.0, float(np.einsum("i,ij,j", weights, self.products, weights)))
        error = max(math.sqrt(squares / (self.count * (self.count - 1))), least)
        mean, half = float(mean), student_t_975(self.count - 1) * error
        return Estimate(mean=mean, low=mean - half, high=mean + half, standard_error=error)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Estimate:
    """Estimate Σ numerator ÷ Σ denominator, from a value of each for every replication."""
    return Moments.of(numerator, denominator).ratio()


def chance(share: float, runs: int, random: bool, uncertain: object) -> Estimate:
    """Estimate a probability from a share of the runs, with Wilson's score interval."""
    if not random:
        return certain(share)
    # Replications that share a sample of the uncertain inputs count as one.
    count = min(runs, SAMPLES) if uncertain else runs
    spread, variance = _Z**2 / count, share * (1 - share)
    half = math.sqrt(spread * variance + spread**2 / 4)
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    low, high = min(max(low, 0.0), share), max(min(high, 1.0), share)
    return Estimate(mean=share, low=low, high=high, standard_error=math.sqrt(variance / count))


def certain(mean: float) -> Estimate:
    """Return an estimate with no error, as when nothing in a scenario is random."""
    return Estimate(mean=mean, low=mean, high=mean, standard_error=0.0)


def student_t_975(degrees: int) -> float:
    """Return the 97.5th percentile of Student's t, which scales a 95% confidence interval."""
    return float(stdtrit(degrees, 0.975))
