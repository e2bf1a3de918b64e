"""The tables that `simcluster fit` prints."""

from collections.abc import Callable, Iterator, Sequence

from simcluster.fit.checks import Goodputs, Holdout, NodesDown
from simcluster.fit.counts import WorstNodes
from simcluster.fit.forecast import FaultForecast
from simcluster.fit.sources import FittedSource
from simcluster.fit.summary import (
    BurstsFit,
    DurationSummary,
    FitSummary,
    ModelFit,
    WeibullGapsFit,
    WeibullNodesFit,
)
from simcluster.fit.uncertainty import bound_of
from simcluster.report.blocks import Block, Cell, Section, Table, Text, Tone, quiet
from simcluster.report.text import MISSING, capitalized, counted, number, percent, points, shorten
from simcluster.stats.estimates import Estimate
from simcluster.units import format_duration

MODEL_LABELS = {
    "exponential": "exponential",
    "weibull": "Weibull nodes",
    "weibull_gaps": "Weibull gaps",
    "bursts": "bursts",
}
_FORMATS = {
    "table": "a table",
    "trace": "a JSON fault trace",
    "sacct": "Slurm's jobs",
    "sacctmgr": "Slurm's node events",
    "xid": "NVIDIA Xid lines",
}
_CAUSES_SHOWN, _LEMONS_SHOWN, _MISSES_SHOWN = 8, 5, 3


def fit_blocks(fit: FitSummary) -> Iterator[Block]:
    """Yield the sections that `simcluster fit` prints. Empty ones are not shown."""
    title = f"{fit.log}: {counted(fit.faults, 'fault')} on {counted(fit.nodes, 'node')}"
    yield Text(title, "strong")
    yield quiet(f"Read as {_FORMATS[fit.format]}. Ranges are 95% confidence intervals.")
    yield Section("Rate", [_rate(fit)])
    yield Section("Causes", [_causes(fit)] if fit.causes else [])
    note = "unmerged, independent faults give 1 for both figures"
    yield Section("Clustering in time", list(_clustering(fit)), note)
    yield Section(f"Model: {MODEL_LABELS[fit.model.kind]}", list(_models(fit)))
    yield from _times("Repair times", fit.repairs)
    yield from _times("Time from a fault until the requeued job starts", fit.requeues)
    if fit.worst_nodes:
        note = f"{fit.worst_nodes.failed:,} of {fit.nodes:,} failed"
        yield Section("Nodes", list(_nodes(fit.worst_nodes)), note)
    if fit.goodput:
        costs = f"the costs of {fit.base}" if fit.base else "assumed costs; give yours with --base"
        note = f"of {counted(fit.goodput.nodes, 'node')}, with {costs}"
        yield Section("Goodput", list(_goodput(fit.goodput)), note)
    if fit.nodes_down:
        assumed = fit.nodes_down.assumed_repair_s
        note = f"if every repair took {format_duration(assumed)}" if assumed else ""
        yield Section("Nodes down at once", [_nodes_down(fit.nodes_down)], note)
    if fit.forecast:
        note = "" if fit.replay else "what the scenario holds; --whole-log writes the model above"
        yield Section("Forecast", list(_forecast(fit.forecast, fit.node_mtbf_s)), note)
    if fit.replay:
        yield Section("Replay", [fit.replay.reason], "--no-replay writes the model instead")


def _ranged(figure: Estimate | None, show: Callable[[float], str] = number) -> str:
    if not figure:
        return MISSING
    if bound := bound_of(figure):
        return f"{bound.replace('_', ' ')} {show(figure.mean)}"
    if figure.low is None or figure.high is None or figure.low == figure.high:
        return show(figure.mean)
    return f"{show(figure.mean)} ({show(figure.low)} to {show(figure.high)})"


def _two_places(figure: Estimate | None) -> str:
    return _ranged(figure, "{:,.2f}".format)


def _rate(fit: FitSummary) -> Table:
    window, trend = fit.window, fit.trend
    covered = format_duration(window.length_s, 4)
    if window.since and window.to:
        covered += f", from {window.since[:16]} to {window.to[:16]}".replace("T", " ")
    rows, running = [("window", covered)], "running " if fit.running_node_hours else ""
    halves = f"{counted(trend.first_half, 'fault')} in the first half,"
    halves += f" {trend.second_half:,} in the second"
    if running:
        rows.append(("jobs ran for", f"{number(fit.running_node_hours)} node-hours"))
    verdict = "a change" if trend.changes else "no clear change"
    rows += [
        ("node MTBF", _ranged(fit.intervals["node_mtbf_s"], format_duration)),
        ("rate", f"{_ranged(fit.per_1000_node_days)} per 1,000 {running}node-days"),
        ("trend", f"{verdict}: × {_two_places(trend.ratio)}" if trend.ratio else verdict),
        ("", halves),
    ]
    return Table(("", ""), [*rows, ("", "of the running time")] if running else rows)


def _causes(fit: FitSummary) -> Table:
    def row(name: str, faults: int, rate: str) -> list[str]:
        return [shorten(name, 36), f"{faults:,}", percent(faults / fit.faults, 0), rate]

    shown = fit.causes[:_CAUSES_SHOWN]
    rows = [row(each.cause, each.faults, _ranged(each.per_1000_node_days)) for each in shown]
    if rest := sum(cause.faults for cause in fit.causes[_CAUSES_SHOWN:]):
        rows.append(row("others", rest, "see --json"))
    return Table(("cause", "faults", "share", "per 1,000 node-days"), rows, right=[1, 2])


def _clustering(fit: FitSummary) -> Iterator[Block]:
    if dispersion := fit.intervals["daily_dispersion"]:
        yield f"Variance ÷ mean of daily counts: {_two_places(dispersion)}"
    if fit.gap_shape:
        rows = []
        for row in fit.merge_windows:
            within = format_duration(row.merge_s) if row.merge_s else "the same instant"
            rows.append([within, f"{row.faults:,}", _two_places(row.gap_shape)])
        yield Table(("merged within", "faults left", "gap shape"), rows, right=[1])
        yield quiet("Gap shape is the Weibull shape of the gaps between faults.")


def _models(fit: FitSummary) -> Iterator[Block]:
    yield f"{capitalized(fit.model.reason)}."
    if not fit.models:
        return
    rows: list[Sequence[Cell]] = []
    for name, model in fit.models.items():
        tone: Tone = "strong" if name == fit.model.kind else ""
        bic, miss = f"{model.bic:,.1f}".replace("-", "−"), percent(model.largest_miss, 1)
        first, *rest = _parameters(model, fit.model.sources if tone else [])
        rows.append([Text(cell, tone) for cell in (MODEL_LABELS[name], bic, miss, first)])
        rows += [["", "", "", line] for line in rest]
    yield Table(("", "BIC", "largest error", "parameters"), rows, right=[1, 2])
    yield quiet(
        "Lower is better for BIC and for the largest error, which is in the share of gaps between"
        " faults of a given length or more. Followers are the further faults that the first of a"
        " burst brings."
    )


def _parameters(model: ModelFit, sources: list[FittedSource]) -> Iterator[str]:
    """Yield lines of a model's parameters. `sources` is empty unless the model was chosen."""
    if isinstance(model, WeibullNodesFit):
        age = "new at the start" if model.age == "new" else "long in service"
        yield f"shape {_two_places(model.shape)}, {age}"
    elif isinstance(model, WeibullGapsFit):
        bound = f"{model.shape_bound.replace('_', ' ')} " if model.shape_bound else ""
        yield f"shape {bound}{model.shape:.2f}; cannot scale with the cluster"
    elif isinstance(model, BurstsFit) and sources:
        for scale, source in zip(model.scales, sources, strict=False):
            share, delay = scale.share.mean, scale.delay_s
            part = f"{percent(share, 0)} with " if share < 1 else ""
            yield f"{part}{_ranged(scale.followers)} followers"
            when = f"after {_ranged(delay, format_duration)}" if delay.mean else "at once"
            within = source.burst.within if source.burst else source.scope
            yield f"  {when}" + ("" if within == "cluster" else f", in the same {within}")
        if model.lone_share:
            yield f"{percent(model.lone_share, 0)} of faults come alone"
    else:
        yield ""


def _times(title: str, times: DurationSummary | None) -> Iterator[Section]:
    if times:
        figures = {"median": times.median_s, "mean": times.mean_s}
        rows = [(name, _ranged(figure, format_duration)) for name, figure in figures.items()]
        still_open = f", {times.open:,} still open" if times.open else ""
        yield Section(title, [Table(("", ""), rows)], f"{times.ended:,} seen{still_open}")


def _nodes(worst: WorstNodes) -> Iterator[Block]:
    yield (
        f"The worst tenth of the nodes had {percent(worst.worst_tenth_share, 0)} of the faults."
        f" Chance alone would give the worst tenth {percent(worst.worst_tenth_share_by_chance, 0)}."
    )
    if not worst.lemons:
        yield "No single node failed more often than chance explains."
        return
    shown = worst.lemons[:_LEMONS_SHOWN]
    rows = [[shorten(each.node, 40), f"{each.faults:,}", f"{each.chance:.1g}"] for each in shown]
    if more := len(worst.lemons) - len(shown):
        rows.append([f"and {more:,} more, in --json", "", ""])
    yield Table(("more faults than chance explains", "faults", "p-value"), rows, right=[1, 2])


def _goodput(holdout: Holdout) -> Iterator[Block]:
    def column(title: str, case: Goodputs) -> list[str]:
        replay = case.replay.mean
        fitted, calculator = (
            MISSING if goodput is None else f"{percent(goodput)}  {points(goodput - replay)}"
            for goodput in (case.fitted.mean, case.calculator)
        )
        runs = " to ".join(map(percent, case.fitted_runs or ()))
        return [title, percent(replay), fitted, runs, calculator]

    labels = ["", "replayed log", "fitted model", "  95% of its runs", "closed form"]
    cases = {"whole log": holdout.whole_log, "second half": holdout.second_half}
    columns = [column(title, case) for title, case in cases.items() if case]
    headers, *rows = (row for row in zip(labels, *columns, strict=True) if any(row[1:]))
    yield Table(headers, rows)
    yield quiet("Signed figures are goodput minus that with the logged faults, in points.")
    if holdout.second_half:
        yield quiet("For the second half, the model and the closed form were fitted to the first.")


def _nodes_down(down: NodesDown) -> Table:
    figures = (down.mean, down.p99, down.peak)
    rows = [
        ["log", *(number(each.log) for each in figures)],
        ["fitted model", *(number(each.fitted) for each in figures)],
    ]
    if down.mean.fitted_runs:
        ranges = (" to ".join(map(number, each.fitted_runs or ())) for each in figures)
        rows.append(["  95% of its runs", *ranges])
    return Table(("", "mean", "99th percentile", "peak"), rows)


def _forecast(forecast: FaultForecast, mean_mtbf: float) -> Iterator[Block]:
    mtbf = forecast.node_mtbf_s
    ends = " to ".join(format_duration(end or 0.0) for end in (mtbf.low, mtbf.high))
    basis = (
        "the nodes' lifetimes and ages"
        if forecast.basis == "age"
        else "all faults, with recent ones weighted most"
    )
    if forecast.after_step_s:
        basis = (
            f"the last {format_duration(forecast.after_step_s, 2)}, since the rate changed abruptly"
        )
    rows = [
        ("node MTBF now", f"{format_duration(mtbf.mean)} (90%: {ends})"),
        ("rate now", f"× {mean_mtbf / mtbf.mean:.2f} of the log's mean"),
        ("based on", basis),
    ]
    yield Table(("", ""), rows)
    if not (test := forecast.backtest):
        yield quiet("The log is too short to test the forecast on.")
        return
    yield (
        f"Backtest on earlier parts of this log: the number of faults in the next"
        f" {format_duration(test.span_s, 2)} fell within the 90% range {test.held} of"
        f" {len(test.forecasts)} times."
    )
    missed = [
        [format_duration(each.at_s), f"{each.low:,} to {each.high:,}", f"{each.came:,}"]
        for each in test.forecasts
        if not each.held
    ]
    if missed:
        title = f"{'' if len(missed) <= _MISSES_SHOWN else 'last '}misses, by time into the log"
        yield Table((title, "forecast", "faults"), missed[-_MISSES_SHOWN:], right=[1, 2])
