"""Checks a fitted model against its log by simulation, and has the log replayed if it misses.

Goodput is compared on the whole log, and on its second half with that half held out of the fit.
The nodes down at once are compared too, since they decide the spares and goodput cannot show them:
with enough spares, ten faults at once cost a job as much as one.
"""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from simcluster.analytic.features import is_random
from simcluster.analytic.forms import closed_forms
from simcluster.errors import InputError, Problem
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.fleet import Codes, Floats, LoggedFleet
from simcluster.fit.forecast import FaultForecast
from simcluster.fit.model_choice import choose
from simcluster.fit.neighbours import NodeBlock, positions
from simcluster.fit.sources import FittedSource
from simcluster.fit.uncertainty import JsonEstimate
from simcluster.ledger import NS
from simcluster.logs.grouping import joined_ranges, stable_order
from simcluster.logs.reader import for_replay
from simcluster.record import Record
from simcluster.scenario.derived.intervals import with_intervals_fixed
from simcluster.scenario.model import Delay, Failure, Reentry, Replay, Run, Scenario
from simcluster.stats import estimates
from simcluster.stats.estimates import Estimate
from simcluster.study.replicate import replicate
from simcluster.timeline import Sampler
from simcluster.units import DAY, format_duration

_SIMULATED_FAULTS = 600_000
"""How many faults to simulate for one figure, which is enough for 0.01 of a point of goodput."""
_MOST_GOODPUT_RUNS, _MOST_DOWN_RUNS, _FEWEST_FOR_A_RANGE = 1000, 200, 100
_NOTABLE_GOODPUT = 0.005
_NOTABLE_SHARE, _NOTABLE_NODES = 0.15, 2
"""A model must miss by both this share and this many nodes to change a pool of spares."""
_MOMENTS = 20_000
"""The number of moments at which the nodes down are counted."""
_PARTS = 50
_OPENING = 0.2
"""The share of a log that shows at which rate it began."""


class Goodputs(Record):
    """The goodput of the replayed log, of the model and of the closed form, over one period."""

    replay: JsonEstimate
    fitted: JsonEstimate
    fitted_runs: list[float] | None
    """The middle 95% of the model's single runs, within which a log should lie."""
    calculator: float | None

    @property
    def agrees(self) -> bool:
        """Whether the replay lies within the model's runs, or within half a point of its mean."""
        replay, fitted = self.replay.mean, self.fitted.mean
        low, high = self.fitted_runs or (fitted, fitted)
        return low <= replay <= high or abs(fitted - replay) < _NOTABLE_GOODPUT


class Holdout(Record):
    """The check of a model's goodput against the log's, which is `goodput` in the JSON of a fit."""

    nodes: int = Field(exclude=True)
    """The size of the simulated cluster."""
    whole_log: Goodputs
    second_half: Goodputs | None
    """The goodputs in the log's second half, with model and closed form fitted to the first."""


def compare_goodput(written: Scenario, analysis: LogAnalysis) -> Holdout:
    """Return the simulated goodputs. `written` is the scenario with the whole log's model."""
    if written.serving:
        raise InputError(Problem("the base scenario has no training job", ""))
    fleet, written, later = analysis.fleet, replace(written, uncertain=None), None
    # A replay keeps neighbours together where the model does, or a local tier would differ.
    block = min(analysis.choice.blocks, default=None)
    whole = _side_by_side(written, fleet, fleet, block)
    log, middle = fleet.log, fleet.log.length / 2
    halves = log.between(0, middle), log.between(middle, log.length)
    first, second = (replace(fleet, log=half) for half in halves)
    if first.faults and second.faults:
        cluster, sources = choose(first).on(written.cluster, fleet.nodes)
        aged = [source.aged_by(middle) for source in sources]
        forecast = _with_sources(replace(written, cluster=cluster), aged)
        later = _side_by_side(forecast, first, second, block)
    return Holdout(nodes=written.cluster.nodes, whole_log=whole, second_half=later)


def _side_by_side(
    fitted: Scenario, known: LoggedFleet, judged: LoggedFleet, block: NodeBlock | None
) -> Goodputs:
    length = judged.log.length
    horizon = length // DAY * DAY if length > 100 * DAY else length
    # Each job meets the whole log, at intervals that stay the same when the faults are swapped.
    fixed = with_intervals_fixed(fitted).jobs
    jobs = tuple(replace(job, work=None, start=0.0, deadline=None) for job in fixed)
    fitted = replace(fitted, jobs=jobs, run=replace(fitted.run, horizon=horizon))
    nodes = fitted.cluster.nodes_with_spares
    log = for_replay(judged.log, judged.nodes)
    replay = Replay(log, judged.nodes, 0.0 if nodes <= judged.nodes else "random")
    replay = replace(replay, positions=positions(judged, block) if block else None)
    # Faults at one instant stop a job once, and the calculator is given the benefit of that.
    stops = known.faults if known.has_coarse_clock else known.distinct_times
    plain = FittedSource(name="faults", mtbf_s=known.node_seconds / stops)

    expected = judged.faults * max(nodes / judged.nodes, 1)
    replications = min(math.ceil(_SIMULATED_FAULTS / expected), _MOST_GOODPUT_RUNS)
    goodput, runs = _simulated(fitted, replications)
    # A log without repair times is given the model's, or its replay would need no spares.
    repair = fitted.failures[0].repair if np.isnan(judged.log.repairs).all() else None
    replayed = replace(fitted, failures=(Failure("log", "node", replay, repair=repair),))
    return Goodputs(
        replay=_simulated(replayed, replications)[0],
        fitted=goodput,
        fitted_runs=runs,
        calculator=_calculated(_with_sources(fitted, [plain])),
    )


def _with_sources(scenario: Scenario, sources: list[FittedSource]) -> Scenario:
    """Return the scenario with other failure sources, which keep its repair time."""
    repair = scenario.failures[0].repair
    named = sorted(sources, key=lambda source: source.name)
    return replace(scenario, failures=tuple(source.as_failure(repair) for source in named))


def _simulated(scenario: Scenario, replications: int) -> tuple[Estimate, list[float] | None]:
    """Return the goodput of all jobs, weighted by nodes, and the middle 95% of single runs."""
    random = is_random(scenario)
    (ledgers,) = replicate([scenario], range(replications if random else 1))
    weights = np.array([job.nodes for job in scenario.jobs], dtype=np.float64)
    productive, wall = ledgers["productive"] @ weights, ledgers["wall"] @ weights
    if not random:
        return estimates.certain(float(productive[0] / wall[0])), None
    return estimates.ratio(productive, wall), _middle_95(productive / wall)


def _middle_95(runs: Floats) -> list[float] | None:
    return np.quantile(runs, [0.025, 0.975]).tolist() if len(runs) >= _FEWEST_FOR_A_RANGE else None


def _calculated(scenario: Scenario) -> float | None:
    """Return the closed-form goodput: exact where that formula holds, and Daly's elsewhere."""
    total = 0.0
    for job in scenario.jobs:
        forms = closed_forms(scenario, job)
        if (goodput := forms.daly if forms.exact is None else forms.exact) is None:
            return None
        total += goodput * job.nodes
    return total / sum(job.nodes for job in scenario.jobs)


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
    analysis: LogAnalysis, sources: list[FittedSource], start: float = 0.0
) -> NodesDown:
    """Return the nodes down in the log from `start` on, and in simulated runs of `sources`."""
    fleet, log = analysis.fleet, analysis.fleet.log
    log = log.between(start, log.length) if start else log
    assumed = None if analysis.repair else min(DAY, log.length / 20)
    repair = analysis.repair or Delay(assumed or 0.0)
    lasts = np.nan_to_num(log.repairs, nan=repair.mean)
    if analysis.repair:
        lasts[log.unrepaired] = log.length
    seen = _nodes_down(log.times, lasts, log.nodes, log.length)

    cluster = replace(analysis.cluster, nodes=fleet.nodes, spare_nodes=0, reentry=Reentry())
    cluster = replace(cluster, open_repairs="none")  # A log shows none from before its window.
    failures = tuple(source.as_failure(repair) for source in sources)
    sampler = Sampler(Scenario("fitted", cluster, Run(log.length), (), failures), log.length)
    count = min(math.ceil(_SIMULATED_FAULTS / len(log.times)), _MOST_DOWN_RUNS)
    runs = np.array([_nodes_down_in_run(sampler, run) for run in range(count)])
    mean, p99, peak = (
        DownFigure(log=figure, fitted=np.median(drawn), fitted_runs=_middle_95(drawn))
        for figure, drawn in zip(seen, runs.T, strict=True)
    )
    low, high = p99.fitted_runs or (p99.fitted, p99.fitted)
    close = abs(p99.fitted - p99.log) <= max(_NOTABLE_SHARE * p99.log, _NOTABLE_NODES)
    agrees = close or low <= p99.log <= high
    return NodesDown(assumed_repair_s=assumed, mean=mean, p99=p99, peak=peak, agrees=agrees)


def _nodes_down_in_run(sampler: Sampler, run: int) -> Floats:
    faults = sampler.draw(range(run, run + 1)).faults
    sizes = faults["end_node"] - faults["first_node"]
    nodes = joined_ranges(faults["first_node"], sizes)
    times, lasts = (np.repeat(faults[name] / NS, sizes) for name in ("time", "repair"))
    return _nodes_down(times, lasts, nodes, sampler.until_s)


def _nodes_down(times: Floats, lasts: Floats, nodes: Codes, length: float) -> Floats:
    """Return the mean, 99th percentile and peak of the nodes down. Faults are in time order."""
    order = stable_order(nodes)
    # With the nodes' histories end to end, one pass cuts the overlaps out of each node's repairs.
    shifts = nodes[order].astype(np.int64) * (_MOMENTS + 1)
    starts, ends = (
        shifts + np.ceil(np.minimum(each[order] * (_MOMENTS / length), _MOMENTS)).astype(np.int64)
        for each in (times, times + lasts)
    )
    ends = np.maximum.accumulate(ends)
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    began, ended = (np.bincount(each - shifts, minlength=_MOMENTS + 1) for each in (starts, ends))
    down = np.cumsum(began - ended)[:_MOMENTS]
    return np.array([down.mean(), np.quantile(down, 0.99, method="inverted_cdf"), down.max()])


class Replayed(Record):
    """Why the fitted scenario replays the log in place of a model, and which part of the log."""

    missed: Literal["nodes_down", "goodput"]
    log: float
    """The log's figure: its 99th percentile of nodes down at once, or its goodput."""
    fitted: float
    """The same figure for the model that the scenario would have held."""
    from_s: float
    """How far into the log's window the replayed part begins. It runs to the window's end."""

    @property
    def reason(self) -> str:
        """The sentences that tell a user why the log is replayed."""
        miss = f"its nodes down at once, which are up to {self.log:,.0f} for 99% of the time"
        if self.missed == "goodput":
            miss = f"its goodput of {self.log:.1%}"
        part = f" from {format_duration(self.from_s)} on, when it had its present fault rate"
        return f"The scenario replays the log{part * bool(self.from_s)}. No model matches {miss}."


def replay_needed(
    analysis: LogAnalysis,
    forecast: FaultForecast | None,
    goodput: Holdout | None,
    down: NodesDown | None,
) -> Replayed | None:
    """Return why the scenario should replay the log, or None if the model reproduces the log.

    `goodput` and `down` are the checks of the whole log's model, if they were made.
    """
    fleet, sources, start = analysis.fleet, analysis.sources, 0.0
    if forecast and (start := _start_of_present_rate(fleet, forecast)):
        sources = [source.aged_by(start - fleet.log.length) for source in forecast.sources]
    elif forecast:
        sources = [source.without_slow_bursts() for source in sources]
    if analysis.repair:
        if not down or start or sources != analysis.sources:
            down = compare_nodes_down(analysis, sources, start)
        if not down.agrees:
            p99 = down.p99
            return Replayed(missed="nodes_down", log=p99.log, fitted=p99.fitted, from_s=start)
    # A rate that has changed explains a miss on the whole log, and the forecast follows it.
    if goodput and not start and not (whole := goodput.whole_log).agrees:
        return Replayed(missed="goodput", log=whole.replay.mean, fitted=whole.fitted.mean, from_s=0)
    return None


def _start_of_present_rate(fleet: LoggedFleet, forecast: FaultForecast) -> float:
    """Return the time from which the log stands for the present, which is 0 unless its rate moved.

    A log that began at the present rate counts whole, since a bad spell in between may recur.
    """
    times, length, mtbf = fleet.log.times, fleet.log.length, forecast.node_mtbf_s
    opening = np.searchsorted(times, _OPENING * length) / _OPENING
    fewest, likeliest, most = fleet.node_seconds / np.array([mtbf.high, mtbf.mean, mtbf.low])
    if any(fewest <= faults <= most for faults in (fleet.faults, opening)):
        return 0.0
    if forecast.after_step_s and length - forecast.after_step_s <= times[-1]:
        return length - forecast.after_step_s
    starts = np.arange(_PARTS) * (length / _PARTS)
    starts = starts[starts <= times[-1]]
    faults = (fleet.faults - np.searchsorted(times, starts)) / (1 - starts / length)
    errors = np.abs(np.log(faults / likeliest))
    # The longest final part whose rate lies in the middle third of the forecast's range.
    close = errors <= max(np.log(most / fewest) / 6, errors.min())
    return float(starts[close][0])
