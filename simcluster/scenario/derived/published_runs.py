"""The table of published training runs, and the stops that they show beyond a plain plan.

docs/background/published-figures.md gives the method and its limits.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean, stdev
from typing import Literal, NamedTuple, get_args

from scipy.special import stdtrit

from simcluster.scenario.derived.interval_rules import daly_interval
from simcluster.units import HOUR, MINUTE

Restarts = Literal["automatic", "manual"]
"""The class of a run: whether software or a person restarted the job after a stop."""
CLASSES: tuple[Restarts, ...] = get_args(Restarts)
RESTARTED = {"automatic": "restarted automatically", "manual": "people restarted"}
"""The words for each class, to follow "runs that"."""


class StopLengths(NamedTuple):
    """A lognormal fit to the lengths of some stops. The median is in seconds."""

    stops: int
    median: float
    sigma: float

    @property
    def mean(self) -> float:
        return self.median * math.exp(self.sigma**2 / 2)


class PublishedRun(NamedTuple):
    """A training run whose goodput or stops are public. None is a figure that is not known."""

    name: str
    organisation: str
    restarts: Restarts
    """Model-labelled, with the run's goodput in view."""
    gpus: int | None
    days: float | None
    goodput: float | None
    source: str
    at_least: bool = False
    """Whether the source gives the goodput only as a lower bound."""
    second_hand: bool = False
    """Whether the figures come from others' accounts of the source."""
    lengths: StopLengths | None = None


# fmt: off
RUNS = (
    PublishedRun("Llama 3 405B", "Meta", "automatic", 16384, 54, 0.90,
                 "arXiv 2407.21783, 3.3.4", at_least=True),
    PublishedRun("MegaScale", "ByteDance", "automatic", 10000, None, 0.90,
                 "arXiv 2402.15627, 6.3; on over 10,000 GPUs", at_least=True),
    PublishedRun("ByteRobust", "ByteDance", "automatic", 9600, 90, 0.97,
                 "arXiv 2509.16293"),
    PublishedRun("MAI-Base-1", "Microsoft", "automatic", 8192, 21, 0.90,
                 "the MAI-Thinking-1 report, 6.2; includes slow running", second_hand=True),
    PublishedRun("HLAT, automatic", "Amazon", "automatic", 4096, None, 0.988,
                 "the HLAT paper; uptime, on Trainium", second_hand=True),
    PublishedRun("GLM-65B, with DLRover", "Ant Group", "automatic", 1536, None, 0.95,
                 "DLRover's README and its post on Flash Checkpoint"),
    PublishedRun("Olmo 3 32B", "Ai2", "automatic", 1024, 44.5, 0.798,
                 "arXiv 2512.13961; from its tokens, pace and days, so with slow running"),
    PublishedRun("Olmo Hybrid 7B", "Ai2", "automatic", 512, 7, 0.97,
                 "Lambda's page on the model; active training time"),
    PublishedRun("Gemini 1.0", "Google", "automatic", None, None, 0.97,
                 "arXiv 2312.11805", second_hand=True),
    PublishedRun("Gemini 2.5", "Google", "automatic", None, None, 0.892,
                 "its report, 2.3; 93.4% computing, of which 4.5% was replayed"),
    PublishedRun("C4, after", "Alibaba", "automatic", None, None, 0.988,
                 "arXiv 2406.04594", second_hand=True),
    # Its faults may have been injected, so its goodput says nothing of how often stops come.
    PublishedRun("A 112-node run", "Google", "automatic", None, None, None,
                 "event_log.log in AI-Hypercomputer/resiliency",
                 lengths=StopLengths(22, 13 * MINUTE, 0.59)),
    PublishedRun("HLAT, by hand", "Amazon", "manual", 4096, None, 0.778,
                 "the HLAT paper; uptime, on Trainium", second_hand=True),
    PublishedRun("GLM-65B, without DLRover", "Ant Group", "manual", 1536, None, 0.69,
                 "DLRover's README and its post on Flash Checkpoint"),
    # The lengths are read off a plot of its progress, which hides stops of under an hour.
    PublishedRun("OPT-175B", "Meta", "manual", 992, 56, 0.59,
                 "its chronicles in facebookresearch/metaseq; 33 days of work",
                 lengths=StopLengths(16, 6.3 * HOUR, 1.27)),
    # The lengths are those of its node failures, until the relaunch.
    PublishedRun("GLM-130B", "Tsinghua", "manual", 768, 51, 0.847,
                 "its log in THUDM/GLM-130B; steps 6,000 to 48,100, of 88.5 s",
                 lengths=StopLengths(9, 2.6 * HOUR, 0.99)),
    PublishedRun("BLOOM", "BigScience", "manual", 384, 108, 0.924,
                 "bigscience-workshop/bigscience; steps 12,695 to 94,767, of 105 s"),
    PublishedRun("TinyLlama", "SUTD", "manual", 16, 118, 0.766,
                 "its README; from its tokens, pace and release dates"),
    PublishedRun("C4, before", "Alibaba", "manual", None, None, 0.688,
                 "arXiv 2406.04594", second_hand=True),
)
# fmt: on

GPU_MTBF, STALL, RECOVERY = 50_000 * HOUR, 30.0, 10 * MINUTE
"""The plain plan, which saves at Daly's interval. It stands for what a file usually lists."""
_LEAST_LOSS = 0.01
"""The share of its time that a run is taken to lose to other stops, even if it beat the plan."""


class OtherStops(NamedTuple):
    """The other stops of one class of runs."""

    low: float
    high: float
    """The ends of a 90% prediction interval for a new run's mean time between them, in seconds."""
    lengths: StopLengths

    @property
    def mtbf(self) -> float:
        """Median of a new run's mean time between other stops, in seconds."""
        return math.sqrt(self.low * self.high)


def of_known_size(restarts: str, runs: Sequence[PublishedRun] = RUNS) -> list[PublishedRun]:
    """Return the runs of a class that can be held against a plain plan."""
    return [run for run in runs if run.restarts == restarts and run.gpus and run.goodput]


@lru_cache(maxsize=64)
def calibrate(restarts: Restarts, runs: tuple[PublishedRun, ...] = RUNS) -> OtherStops:
    """Return the stops that these runs of a class show beyond a plain plan."""
    lengths = _pooled([run.lengths for run in runs if run.restarts == restarts and run.lengths])
    logs = [math.log(_mtbf(run, lengths.mean)) for run in of_known_size(restarts, runs)]
    count = len(logs)
    reach = float(stdtrit(count - 1, 0.95)) * stdev(logs) * math.sqrt(1 + 1 / count)
    return OtherStops(math.exp(fmean(logs) - reach), math.exp(fmean(logs) + reach), lengths)


def _pooled(fits: Sequence[StopLengths]) -> StopLengths:
    """Return the lognormal fit to all the stops of several fits together."""
    counts, logs = [fit.stops for fit in fits], [math.log(fit.median) for fit in fits]
    centre = fmean(logs, counts)
    squares = [fit.sigma**2 + (log - centre) ** 2 for fit, log in zip(fits, logs, strict=True)]
    return StopLengths(sum(counts), math.exp(centre), math.sqrt(fmean(squares, counts)))


def _mtbf(run: PublishedRun, length: float) -> float:
    """Return the time between other stops at which the plain plan has this run's goodput."""
    assert run.gpus and run.goodput
    target = min(run.goodput, _goodput(run.gpus, math.inf, length) * (1 - _LEAST_LOSS))
    low, high = 1.0, 1e10
    for _ in range(50):  # Bisection on the logarithm
        middle = math.sqrt(low * high)
        too_often = _goodput(run.gpus, middle, length) < target
        low, high = (middle, high) if too_often else (low, middle)
    return low


def _goodput(gpus: int, mtbf: float, length: float) -> float:
    """Return the goodput of the reference job on so many GPUs, if it also stops for other causes.

    Those stops come every `mtbf` seconds, and each lasts the usual recovery plus `length`.
    """
    rate = gpus / GPU_MTBF + 1 / mtbf
    interval = daly_interval(STALL, 1 / rate)
    up = math.expm1(rate * (interval + STALL)) / rate
    return interval / (up * (1 + rate * RECOVERY + length / mtbf))
