"""Weibull fits: of the gaps between the cluster's faults, and of each node's lifetimes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import optimize, special

from simcluster.fit.fleet import Codes, Floats, LoggedFleet
from simcluster.fit.uncertainty import (
    NORMAL_975,
    JsonEstimate,
    blocks_of,
    bound_of,
    jackknife,
    mark_bound,
    within_factor,
)
from simcluster.logs.grouping import stable_order
from simcluster.record import Record
from simcluster.stats.estimates import Estimate

FEWEST_GAPS = 10
SHAPES = (0.2, 10.0)
"""The range in which the shape of a lifetime is sought."""
_BIN = 0.005
"""Durations this close, as a share, are pooled. That moves a shape by about a millionth."""
_NEW_FLEET_MARGIN = 2.0
"""The log-likelihood by which a new fleet must beat one that has long been in service."""


class _Pooled(NamedTuple):
    """Durations in narrow bins: each bin's mean log and count, and each duration's bin."""

    logs: Floats
    counts: Floats
    bins: Codes


def _pooled(durations: Floats) -> _Pooled:
    logs = np.log(durations)
    bins = ((logs - logs.min(initial=0)) / _BIN).astype(np.int64)
    bins = (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
    counts = np.bincount(bins).astype(np.float64)
    return _Pooled(np.bincount(bins, logs) / counts, counts, bins)


def gap_shape(times: Floats) -> Estimate | None:
    """Return the fitted Weibull shape of the gaps between distinct times, or None if too few."""
    gaps = np.diff(times)
    if len(gaps) < FEWEST_GAPS:
        return None
    pool, blocks = _pooled(gaps), blocks_of(len(gaps))
    bins = len(pool.logs)
    by_block = np.bincount(blocks * bins + pool.bins, minlength=(blocks[-1] + 1) * bins)

    def shape(counts: Floats) -> Floats:
        logs, counts = pool.logs[counts > 0], counts[counts > 0]
        logs = logs - logs.max()
        mean = counts @ logs / counts.sum()

        def slope(log_shape: float) -> float:
            # Terms that would underflow are slow to work out, and add nothing.
            weights = counts * np.exp(np.maximum(math.exp(log_shape) * logs, -100))
            return float(math.exp(-log_shape) + mean - weights @ logs / weights.sum())

        low, high = np.log([0.01, 100])
        return np.exp([optimize.brentq(slope, low, high) if slope(high) < 0 else math.nan])

    (found,) = jackknife(shape, by_block.reshape(-1, bins) * 1.0)
    return found if math.isfinite(found.mean) else None


class Lifetimes(Record):
    """A Weibull fit of the time from each node's fault to the same node's next fault."""

    shape: JsonEstimate
    mtbf_s: JsonEstimate
    age: Literal["steady", "new"]
    """Whether the nodes had long been in service when the log began, or were new."""
    lifetimes_bic: float
    """The BIC of this fit minus that of exponential lifetimes."""


def lifetimes(fleet: LoggedFleet) -> Lifetimes:
    """Return the better Weibull fit of the nodes' lifetimes: as new, or as long in service."""
    of_fleet = _log_likelihood(fleet)
    old_fit, new_fit = (_maximum(partial(of_fleet, new=new), fleet) for new in (False, True))
    new = bool(new_fit.fun < old_fit.fun - _NEW_FLEET_MARGIN)
    best, log_likelihood = (new_fit if new else old_fit).x, partial(of_fleet, new=new)
    errors = _standard_errors(log_likelihood, best)
    mtbf, shape = map(within_factor, np.exp(best), NORMAL_975 * errors)
    mtbf, shape = mark_bound(_means(fleet), mtbf), mark_bound(SHAPES, shape)
    if bound_of(mtbf) or bound_of(shape):  # The curvature gives intervals only at a peak.
        mtbf, shape = (m.model_copy(update={"low": None, "high": None}) for m in (mtbf, shape))
    exponential = -optimize.minimize_scalar(
        lambda log_mean: -log_likelihood(np.array([log_mean, 0.0])),
        bounds=np.log(_means(fleet)),
    ).fun
    bic = math.log(fleet.faults) - 2 * (log_likelihood(best) - exponential)
    return Lifetimes(shape=shape, mtbf_s=mtbf, age="new" if new else "steady", lifetimes_bic=bic)


def _means(fleet: LoggedFleet) -> tuple[float, float]:
    """Return the range searched for a node's mean lifetime."""
    return fleet.node_mtbf * math.exp(-5), fleet.node_mtbf * math.exp(15)


_Likelihood = Callable[[Floats], float]


def _log_likelihood(fleet: LoggedFleet) -> Callable[..., float]:
    """Return the log-likelihood of the nodes' histories, as a function.

    It takes the logarithms of the mean and the shape, and whether the nodes began `new`.
    """
    order, length = stable_order(fleet.log.nodes), fleet.log.length
    times, is_first = fleet.log.times[order], np.diff(fleet.log.nodes[order], prepend=-1) > 0
    spared = fleet.nodes - int(is_first.sum())
    # The times before each node's first fault, between its faults, and after its last.
    spells = times[is_first], np.diff(times)[~is_first[1:]], length - times[np.roll(is_first, -1)]
    # A fault at 0 is one that defines the window, and says nothing of the time before it.
    firsts, inner, _ = survived = [_pooled(each[each > 0]) for each in spells]

    def log_likelihood(logs: Floats, new: bool) -> float:
        ended = (inner, firsts) if new else (inner,)
        log_mean, shape = logs[0], math.exp(logs[1])
        log_scale = log_mean - math.lgamma(1 + 1 / shape)
        total = sum(
            pool.counts @ (logs[1] - log_scale + (shape - 1) * (pool.logs - log_scale))
            for pool in ended
        )
        total -= sum(pool.counts @ np.exp(shape * (pool.logs - log_scale)) for pool in survived)
        if new:
            return total - spared * math.exp(shape * (math.log(length) - log_scale))
        # In a fleet long in service, the wait for a node's first fault has density S(t) / mean.
        quiet = log_no_fault(np.array([length]), math.exp(log_mean), shape)[0]
        return total - firsts.counts.sum() * log_mean + spared * quiet

    return log_likelihood


def _maximum(log_likelihood: _Likelihood, fleet: LoggedFleet) -> optimize.OptimizeResult:
    start = np.array([math.log(fleet.node_mtbf), 0.0])
    return optimize.minimize(
        lambda logs: -log_likelihood(logs),
        start,
        method="Nelder-Mead",
        bounds=np.log([_means(fleet), SHAPES]),
        options={"initial_simplex": start + 0.2 * np.eye(3, 2), "xatol": 1e-5},
    )


def _standard_errors(log_likelihood: _Likelihood, best: Floats, step: float = 1e-3) -> Floats:
    def curvature(a: Floats, b: Floats) -> float:
        corners = [log_likelihood(best + step * move) for move in (a + b, a - b, b - a, -a - b)]
        return (corners[1] + corners[2] - corners[0] - corners[3]) / (4 * step**2)

    information = np.array([[curvature(a, b) for a in np.eye(2)] for b in np.eye(2)])
    if not np.linalg.eigvalsh(information).min() > 0:
        return np.full(2, math.inf)
    return np.sqrt(np.diag(np.linalg.inv(information)))


def log_no_fault(spans: Floats, mean: float | Floats, shape: float) -> Floats:
    """Return the log of the chance of no fault in each span, for a stationary Weibull process."""
    x = (spans / mean * math.gamma(1 + 1 / shape)) ** shape
    below, above = special.gammainc(1 / shape, x), special.gammaincc(1 / shape, x)
    with np.errstate(divide="ignore"):
        return np.where(below < 0.5, np.log1p(-below), np.log(np.maximum(above, 1e-300)))


def new_fleet_rates(mean: float, shape: float, length: float, cells: int = 400) -> Floats:
    """Return a new node's expected faults in equal parts of `length`, by the renewal equation."""
    edges = np.linspace(0, length, 2 * cells + 1)
    failed = -np.expm1(-((edges / mean * math.gamma(1 + 1 / shape)) ** shape))
    at_ends, at_middles = failed[2::2], failed[1::2]
    faults = np.zeros(cells)
    for cell in range(cells):
        # Faults so far = first faults + those that follow each earlier fault, from mid-cell.
        earlier = faults[:cell] @ (1 - at_middles[cell:0:-1])
        faults[cell] = (at_ends[cell] - earlier) / max(1 - at_middles[0], 1e-12)
    return np.maximum(faults, 1e-12 * faults.max())
