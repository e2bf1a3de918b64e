"""Rank paired samples, claiming only the differences that the data supports.

Every pair gets a paired t test, with Holm's correction over all the pairs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simcluster.scenario.model.sets import SETS, SLICE
from simcluster.stats.samples import Sample

RISK = 0.05
"""The chance that a ranking separates any two policies that are in truth equal."""

_ROUNDING = 1e-14


@dataclass(frozen=True)
class Ranking:
    """The order of some policies, and which gaps are beyond chance. A policy is its index."""

    order: list[int]
    """The best mean first."""
    p: NDArray[np.float64]
    """The corrected p-value of any two."""

    def separates(self, one: int, other: int) -> bool:
        """Whether the gap between two policies is beyond chance."""
        return bool(self.p[one, other] < RISK)

    def tied_with(self, policy: int) -> list[int]:
        """The others that the data cannot tell from this one, best first."""
        return [each for each in self.order if each != policy and not self.separates(policy, each)]

    @property
    def leaders(self) -> list[int]:
        """The first, and all that may be as good."""
        return [self.order[0], *self.tied_with(self.order[0])]

    def ranks(self) -> Iterator[int]:
        """The rank of each in `order`. Those tied with the first of a group share its rank."""
        rank = 1
        for place, policy in enumerate(self.order, 1):
            rank = place if self.separates(self.order[rank - 1], policy) else rank
            yield rank


def rank(samples: Sequence[Sample], lowest_first: bool = False) -> Ranking:
    """Order the samples by their means, and test every pair."""
    means, count = np.array([each.mean for each in samples]), min(map(len, samples))
    pairs, p = np.triu_indices(len(means), 1), np.ones((len(means), len(means)))
    gaps = np.abs(means[pairs[0]] - means[pairs[1]])
    apart = gaps > _ROUNDING * max(1.0, means.max())
    if not any(each.random for each in samples):
        p[pairs] = np.where(apart, 0.0, 1.0)
    elif count > 1:
        from scipy.special import stdtr

        residuals = _residuals(samples, count)
        errors = np.maximum(_paired_errors(samples, residuals), 1e-300)
        tails = 2 * stdtr(residuals.shape[1] - 1, -gaps / errors)
        p[pairs] = holm(np.where(apart, tails, 1.0))
    order = np.argsort(means if lowest_first else -means, kind="stable")
    return Ranking(order.tolist(), np.minimum(p, p.T))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down correction, which holds however the tests depend on each other."""
    raw = np.asarray(p_values, float)
    order, corrected = np.argsort(raw), np.empty_like(raw)
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(corrected, 1.0)


def _residuals(samples: Sequence[Sample], count: int) -> NDArray[np.float64]:
    """For each sample, independent terms whose mean is its error, by the delta method."""
    totals: list[Any] = [each.totals(count) for each in samples]
    if count > SETS and any(each.uncertain for each in samples):
        slices = np.arange(count) % SETS // SLICE
        totals = [(np.bincount(slices, u), np.bincount(slices, s)) for u, s in totals]
    return np.array([(u - s * (u.sum() / s.sum())) / s.mean() for u, s in totals])


def _paired_errors(
    samples: Sequence[Sample], residuals: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The standard error of each sample less each later one."""
    count = residuals.shape[1]
    squares = [np.square(residuals[n + 1 :] - own).sum(axis=1) for n, own in enumerate(residuals)]
    errors = np.sqrt(np.concatenate(squares) / (count * (count - 1)))
    if any(each.rare_losses for each in samples):
        return np.maximum(
            errors, [one.least_error(other) for one, other in combinations(samples, 2)]
        )
    return errors
