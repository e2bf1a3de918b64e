"""Checks a fit by how many nodes are down at once, which decides how many spares are needed.

Goodput cannot show that: with enough spares, ten faults at once cost a job as much as one.
"""

import math
from dataclasses import replace

import numpy as np

from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.fleet import Codes, Floats
from simcluster.ledger import NS
from simcluster.logs.table import stable_order
from simcluster.record import Record
from simcluster.scenario.model import Delay, Failure, Reentry, Run, Scenario
from simcluster.timeline import Sampler
from simcluster.units import DAY

_MOMENTS = 20_000
"""The number of moments at which the nodes down are counted. It must fit in 16 bits."""
_MOST_RUNS, _FEWEST_FOR_A_RANGE, _FAULTS_IN_ALL = 200, 100, 600_000
_NOTABLE_SHARE, _NOTABLE_NODES = 0.15, 2
"""A model must miss by both this share and this many nodes to change a pool of spares."""


class DownFigure(Record):
    """One statistic of the nodes down at once, in the log and in runs of the model."""

    log: float
    fitted: float
    """The median of the model's runs."""
    fitted_runs: list[float] | None
    """The middle 95% of the model's runs, or None if there were too few runs."""


class NodesDown(Record):
    """The nodes down at once in a log and in its model: `nodes_down` in the JSON of a fit."""

    assumed_repair_s: float | None
    """The length assumed for every repair, if the log gives no repair times."""
    mean: DownFigure
    p99: DownFigure
    """The 99th percentile over time, which is about the best size for a pool of spares."""
    peak: DownFigure
    agrees: bool


def compare_nodes_down(
    analysis: LogAnalysis, failures: tuple[Failure, ...], start: float = 0.0
) -> NodesDown:
    """Return the nodes down in the log from `start` on, and in simulated runs of `failures`."""
    fleet, log = analysis.fleet, analysis.fleet.log
    log = log.between(start, log.length) if start else log
    assumed = None if analysis.repair else min(DAY, log.length / 20)
    repair = analysis.repair or Delay(assumed or 0.0)
    lasts = np.nan_to_num(log.repairs, nan=repair.mean)
    if analysis.repair and log.details:
        lasts[log.details.unrepaired] = log.length
    seen = _figures(log.times, lasts, log.nodes, log.length)

    cluster = replace(analysis.cluster, nodes=fleet.nodes, spare_nodes=0, reentry=Reentry())
    cluster = replace(cluster, open_repairs="none")  # A log shows none from before its window.
    failures = tuple(replace(failure, repair=repair) for failure in failures)
    sampler = Sampler(Scenario("fitted", cluster, Run(log.length), (), failures), log.length)
    count = min(math.ceil(_FAULTS_IN_ALL / len(log.times)), _MOST_RUNS)
    runs = np.array([_of_run(sampler, run) for run in range(count)])
    mean, p99, peak = (
        DownFigure(
            log=figure,
            fitted=np.median(drawn),
            fitted_runs=np.quantile(drawn, [0.025, 0.975]).tolist()
            if count >= _FEWEST_FOR_A_RANGE
            else None,
        )
        for figure, drawn in zip(seen, runs.T, strict=True)
    )
    low, high = p99.fitted_runs or (p99.fitted, p99.fitted)
    close = abs(p99.fitted - p99.log) <= max(_NOTABLE_SHARE * p99.log, _NOTABLE_NODES)
    agrees = close or low <= p99.log <= high
    return NodesDown(assumed_repair_s=assumed, mean=mean, p99=p99, peak=peak, agrees=agrees)


def _of_run(sampler: Sampler, run: int) -> Floats:
    faults = sampler.draw(range(run, run + 1)).faults
    sizes = faults["end_node"] - faults["first_node"]
    nodes = np.repeat(faults["end_node"] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    times, lasts = (np.repeat(faults[name] / NS, sizes) for name in ("time", "repair"))
    return _figures(times, lasts, nodes, sampler.until_s)


def _figures(times: Floats, lasts: Floats, nodes: Codes, length: float) -> Floats:
    """Return the mean, 99th percentile and peak of the nodes down. Faults are in time order."""
    starts, ends = (
        np.ceil(np.minimum(each * (_MOMENTS / length), _MOMENTS)).astype(np.int64)
        for each in (times, times + lasts)
    )
    # With the nodes' histories end to end, one pass cuts the overlaps out of each node's repairs.
    packed = (nodes << 32 | starts << 16 | ends)[stable_order(nodes)]
    shifts = packed >> 32 << 16
    starts, ends = packed >> 16, shifts | packed & 0xFFFF
    ends = np.maximum.accumulate(ends)
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    began, ended = (np.bincount(each - shifts, minlength=_MOMENTS + 1) for each in (starts, ends))
    down = np.cumsum(began - ended)[:_MOMENTS]
    return np.array([down.mean(), np.quantile(down, 0.99, method="inverted_cdf"), down.max()])
