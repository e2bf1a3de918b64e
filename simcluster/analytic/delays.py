"""Expectations over random delays, and over the jitter of the GPUs' step times."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import NormalDist

from simcluster.scenario.model import Cluster, Delay, Job
from simcluster.scenario.model.per_sample import elementwise
from simcluster.scenario.model.sample_math import exp

_LARGEST_EXPONENT = 300.0
_NORMAL = NormalDist()


@lru_cache(maxsize=64)
@elementwise
def survival(delay: Delay, mtbf: float) -> float:
    """Return E[e^(−X/M)], the chance that no exponential fault strikes during a delay X."""
    mean = delay.mean / mtbf
    if mean == 0:
        return 1.0
    match delay.distribution:
        case "fixed":
            return exp(-mean)
        case "exponential":
            return 1 / (1 + mean)
        case "empirical":
            return math.fsum(math.exp(-time / mtbf) for time in delay.values) / len(delay.values)
        case "uniform":
            width = 2 * delay.half_width / mtbf
            return math.exp(width / 2 - mean) * (-math.expm1(-width) / width if width else 1.0)
        case "lognormal":
            location = math.log(mean) - delay.sigma**2 / 2
            return _log_scale_survival(location, delay.sigma, _NORMAL.pdf, -10, 10)
        case "weibull":
            location = math.log(mean) - math.lgamma(1 + 1 / delay.shape)
            return _log_scale_survival(location, 1 / delay.shape, _log_exponential_density, -40, 4)


def integrate(function: Callable[[float], float], low: float, high: float, step: float) -> float:
    """Integrate by the trapezoid rule, which converges fast if the function decays smoothly."""
    return step * math.fsum(function(low + i * step) for i in range(round((high - low) / step)))


def _log_exponential_density(z: float) -> float:
    return math.exp(z - math.exp(z))


def _log_scale_survival(
    location: float, scale: float, density: Callable[[float], float], low: float, high: float
) -> float:
    """Return E[e^−X] where ln X = location + scale × Z, and Z has the given density."""

    def weighted(z: float) -> float:
        return density(z) * math.exp(-math.exp(min(location + scale * z, _LARGEST_EXPONENT)))

    return min(1.0, integrate(weighted, low, high, 0.25 / max(1.0, scale)))


def jitter_speed(job: Job, cluster: Cluster) -> float:
    """Return the job's speed when each step waits for the slowest of its GPUs."""
    if not job.jitter:
        return 1.0
    return 1 / (1 + job.jitter * expected_maximum(job.nodes * cluster.gpus_per_node))


@cache
def expected_maximum(count: int) -> float:
    """Return the mean of the largest of `count` standard normal variables."""
    if count == 1:
        return 0.0

    def weighted(z: float) -> float:
        others_below = math.exp((count - 1) * math.log1p(-math.erfc(z / math.sqrt(2)) / 2))
        return z * count * _NORMAL.pdf(z) * others_below

    return integrate(weighted, -7.5, 12, 0.025)
