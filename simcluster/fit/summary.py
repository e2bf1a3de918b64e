"""The figures of a fit as the records that `simcluster fit --json` prints. Times are seconds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field, SerializeAsAny

from simcluster.errors import argument
from simcluster.fit import counts, repairs, weibull
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.burst_sizes import BurstScale
from simcluster.fit.checks import Holdout, NodesDown, Replayed
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.forecast import FaultForecast
from simcluster.fit.model_choice import ModelComparison
from simcluster.fit.sources import FittedSource
from simcluster.fit.uncertainty import JsonEstimate, bound_of, count_interval, inverse
from simcluster.logs.grouping import group_leaders
from simcluster.record import Record
from simcluster.scenario.model import Delay, Scenario
from simcluster.stats.estimates import Estimate, certain
from simcluster.units import HOUR, MINUTE, format_duration

MERGE_WINDOWS = (0, MINUTE, 5 * MINUTE, HOUR)
_SUSPECT_SILENCE = 0.2
"""The share of the window past which a stretch without faults may be a hole in the log."""


class LogWindow(Record):
    """The time that the log covers. The dates are null if its times are bare numbers."""

    since: str | None = Field(serialization_alias="from")
    to: str | None
    length_s: float


class MergedFaults(Record):
    """The number of faults and their gap shape, with those within `merge_s` counted as one."""

    merge_s: float
    faults: int
    gap_shape: JsonEstimate | None


class ModelFit(Record):
    """How well a model gives the gaps between faults. Subclasses add its parameters."""

    bic: float
    """The model's BIC minus that of the exponential model."""
    largest_miss: float
    """The largest difference between the model's survival curve of gaps and the log's."""


class WeibullNodesFit(weibull.Lifetimes, ModelFit):
    """The fit of the model in which each node has Weibull lifetimes."""


class WeibullGapsFit(ModelFit):
    """The fit of the model in which the gaps between the cluster's faults are Weibull."""

    shape: float
    shape_bound: str | None
    """`at_least` or `at_most` where the shape is only the end of the range searched."""


class BurstsFit(ModelFit):
    """The fit of the model of bursts."""

    followers: JsonEstimate
    """The mean number of followers on the first of `scales`."""
    scales: list[BurstScale]
    lone_share: float


class ChosenModel(Record):
    """The model chosen for the whole log, with the reason for it and its failure sources."""

    kind: str
    reason: str
    sources: list[FittedSource]


class DurationSummary(Record, extra="allow"):
    """Repair or requeue times. Repairs also have their fitted `distribution` and its spread."""

    ended: int
    open: int
    median_s: JsonEstimate | None
    mean_s: JsonEstimate


class FitSummary(Record):
    """The figures of a fit as typed records, which `simcluster fit --json` prints."""

    log: str
    format: str
    columns: dict[str, str]
    nodes: int
    window: LogWindow
    running_node_hours: float | None
    """The node-hours that jobs ran for, or null unless the log is one of jobs."""
    faults: int
    node_mtbf_s: float
    gap_shape: float | None
    daily_dispersion: float | None
    intervals: dict[str, JsonEstimate | None]
    """`node_mtbf_s`, `gap_shape` and `daily_dispersion` with their confidence intervals."""
    per_1000_node_days: JsonEstimate
    causes: list[counts.CauseCount]
    trend: counts.Trend
    merge_windows: list[MergedFaults]
    models: dict[str, SerializeAsAny[ModelFit]] | None
    """Each candidate model's fit, or null with too few faults to compare them."""
    model: ChosenModel
    repairs: DurationSummary | None
    requeues: DurationSummary | None
    worst_nodes: counts.WorstNodes | None
    notes: list[str]
    warnings: list[str]
    base: str | None
    goodput: Holdout | None
    nodes_down: NodesDown | None
    forecast: FaultForecast | None
    """The forecast of the time after the log, or null with `--whole-log`."""
    replay: Replayed | None
    """Why the scenario replays the log in place of a model, or null if it does not."""


def summarize(
    analysis: LogAnalysis,
    name: str,
    base: Scenario | None,
    forecast: FaultForecast | None,
    goodput: Holdout | None,
    nodes_down: NodesDown | None,
    replay: Replayed | None,
    skipped: list[str],
) -> FitSummary:
    """Return the figures of a fit to the log `name`. `skipped` says why any check was not run."""
    log, fleet, choice, dates = analysis.log, analysis.fleet, analysis.choice, analysis.dates
    merged, trend = _merged(fleet, analysis.options.merge), counts.trend(fleet)
    since, to = (date.isoformat() for date in dates) if dates else (None, None)
    figures = {
        "node_mtbf_s": inverse(rate := counts.rate(fleet)),
        "gap_shape": (shape := merged[0].gap_shape),
        "daily_dispersion": (dispersion := counts.daily_dispersion(fleet)),
    }
    doubts = [] if replay else analysis.doubts(whole_log=not forecast)
    warnings = [*log.warnings, *doubts, *_warnings(analysis), *dict.fromkeys(skipped)]
    if trend.changes and not forecast and all(each.age == "steady" for each in choice.sources):
        warnings.append(
            f"the rate changes over the window, and with {argument('whole_log')} the scenario"
            " holds its average"
        )
    return FitSummary(
        log=name,
        format=log.format,
        columns=log.columns,
        nodes=analysis.nodes,
        window=LogWindow(since=since, to=to, length_s=log.length),
        running_node_hours=fleet.node_seconds / HOUR if log.usage else None,
        faults=fleet.faults,
        node_mtbf_s=fleet.node_mtbf,
        gap_shape=shape.mean if shape else None,
        daily_dispersion=dispersion.mean if dispersion else None,
        intervals=figures,
        per_1000_node_days=rate.scaled(counts.THOUSAND_DAYS),
        causes=counts.causes(fleet),
        trend=trend,
        merge_windows=merged,
        models=_models(choice.comparison) if choice.comparison else None,
        model=ChosenModel(kind=choice.kind, reason=choice.reason, sources=analysis.sources),
        repairs=_times(analysis.repairs, analysis.repair),
        requeues=_times(analysis.requeues, None),
        worst_nodes=counts.worst_nodes(log, analysis.nodes),
        notes=list(log.notes),
        warnings=warnings,
        base=base.name if base else None,
        goodput=goodput,
        nodes_down=nodes_down,
        forecast=forecast,
        replay=replay,
    )


def _merged(fleet: LoggedFleet, already: float) -> list[MergedFaults]:
    rows = []
    for window in MERGE_WINDOWS:
        if not window or window > already:
            times = fleet.log.times[group_leaders(fleet.log.times, window)]
            shape = weibull.gap_shape(times)
            rows.append(MergedFaults(merge_s=window or already, faults=len(times), gap_shape=shape))
    return rows


def _models(comparison: ModelComparison) -> dict[str, ModelFit]:
    histogram, bursts = comparison.histogram, comparison.bursts

    def scores(name: str) -> dict[str, Any]:
        misses = histogram.survival(comparison.models[name]) - histogram.observed()
        return {"bic": comparison.bic[name], "largest_miss": np.abs(misses).max()}

    models = {"exponential": ModelFit(**scores("exponential"))}
    if lifetimes := comparison.lifetimes:
        models["weibull"] = WeibullNodesFit(**scores("weibull"), **dict(lifetimes))
    shape = comparison.gap_shape
    models["weibull_gaps"] = WeibullGapsFit(
        **scores("weibull_gaps"), shape=shape.mean, shape_bound=bound_of(shape)
    )
    scales = _scales(comparison)
    models["bursts"] = BurstsFit(
        **scores("bursts"),
        followers=scales[0].followers,
        scales=scales,
        lone_share=bursts.lone_share,
    )
    return models


def _scales(comparison: ModelComparison) -> list[BurstScale]:
    """Return the blocks that fail whole, then the other bursts, with shares of all faults."""
    scales, shares = [], comparison.bursts.shares
    for whole, share in zip(comparison.whole, shares, strict=False):
        followers, count = whole.block.nodes - 1, count_interval(whole.count, 1.0)
        ends = count.scaled(share / whole.count)
        size, delay = certain(followers), Estimate.of(whole.delay)
        part = Estimate.of(share, ends.low, min(ends.high or 1, 1))
        scales.append(BurstScale(followers=size, delay_s=delay, share=part))
    rest = float(shares[len(scales) :].sum())
    others = comparison.burst_fit.scales(intervals=True) if comparison.burst_fit else []
    return scales + [each.model_copy(update={"share": each.share.scaled(rest)}) for each in others]


def _times(seen: repairs.KaplanMeier | None, delay: Delay | None) -> DurationSummary | None:
    if not seen:
        return None
    fitted: dict[str, Any] = {"distribution": delay.distribution} if delay else {}
    for key, spread in repairs.measured_spread(delay or Delay()).items():
        fitted |= {key: spread.mean, f"{key}_bound": bound_of(spread)}
    return DurationSummary(
        ended=seen.ended, open=seen.open, median_s=seen.median, mean_s=seen.mean, **fitted
    )


def _suspect_silence(fleet: LoggedFleet) -> float | None:
    """Return the length of a fault-free period long enough to be a hole in the log, or None."""
    gaps = np.diff(fleet.log.times, prepend=0.0, append=fleet.log.length)
    runner_up, longest = np.partition(gaps, -2)[-2:].tolist()
    much = longest > _SUSPECT_SILENCE * fleet.log.length or longest > 5 * runner_up
    return longest if much and longest > 10 * fleet.log.length / fleet.faults else None


def _warnings(analysis: LogAnalysis) -> Iterator[str]:
    """Yield a warning for each sign that the log is too thin, has a hole, or holds planned work."""
    fleet, comparison = analysis.fleet, analysis.choice.comparison
    if not comparison:
        yield analysis.choice.reason
    if silence := _suspect_silence(fleet):
        yield (
            f"{format_duration(silence)} of the window's {format_duration(fleet.log.length)} pass"
            " without a fault; if the log does not cover that time, narrow the window with"
            f" {argument('since')} and {argument('until')}"
        )
    if comparison and comparison.gap_shape.mean > 1 and not analysis.options.merge:
        others = [bic for name, bic in comparison.bic.items() if name != "weibull_gaps"]
        if comparison.bic["weibull_gaps"] < min(others) - 10:
            yield (
                "faults come more regularly than chance allows; if some rows are scheduled"
                f" maintenance, leave them out with {argument('where')}"
            )
