"""The steps of a fit, in order: read the log, fit it, forecast, write the scenario, and test it."""

from dataclasses import replace
from pathlib import Path

from simcluster.errors import InputError, Problem, about
from simcluster.fit import backtest
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.forecast import Forecast
from simcluster.fit.holdout import Holdout, compare_goodput
from simcluster.fit.nodes_down import NodesDown, compare_nodes_down, misses
from simcluster.fit.scenario_file import scenario_text
from simcluster.fit.summary import FitSummary, summarize, summarize_forecast
from simcluster.logs import LogOptions, read_log
from simcluster.measuring.readers.files import refuse_training_log
from simcluster.scenario.model import Scenario, limits
from simcluster.scenario.parsing.loading import ScenarioLike, as_scenario, loads
from simcluster.units import parse_count, parse_duration


def fit_file(
    path: Path,
    nodes: int | str,
    options: LogOptions,
    base: ScenarioLike | None,
    *,
    goodput: bool,
    whole_log: bool,
) -> tuple[FitSummary, str, Scenario, LogAnalysis]:
    """Return the summary, the fitted scenario as text and as loaded, and the analysis."""
    if not (options.time or options.node or options.where):
        refuse_training_log(path)
    with about("nodes"):
        count, most = parse_count(nodes), limits.GPUS // 8
        if not 1 <= count <= most:
            raise InputError(Problem(f"{count:,} is no fleet", f"give 1 to {most:,}"))
    base = None if base is None else as_scenario(base)
    analysis = LogAnalysis.of(
        read_log(path, options, count), count, options, base.cluster if base else None
    )
    down = _nodes_down(analysis) if goodput else None
    forecast = None if whole_log else Forecast.of(analysis)
    tested = backtest.backtest(forecast) if forecast else None
    doubts = [*analysis.doubts(whole_log), *(misses(down) if isinstance(down, NodesDown) else ())]
    text = scenario_text(analysis, path.name, base, doubts + backtest.misses(tested), forecast)
    scenario, compared = _loaded(text), None
    if goodput:
        # The log is compared with the model of its own window, whatever the file is for.
        whole = _loaded(scenario_text(analysis, path.name, base, [], None))
        compared = _goodput(replace(whole, uncertain=None), analysis)
    outlook = summarize_forecast(forecast, tested, analysis.cluster) if forecast else None
    summary = summarize(analysis, path.name, base.name if base else None, compared, down, outlook)
    return summary, text, scenario, analysis


def merge_window(merge: float | str) -> float:
    """The argument `merge` in seconds."""
    with about("merge"):
        return parse_duration(merge if isinstance(merge, str) else f"{merge} s")


def _loaded(text: str) -> Scenario:
    try:
        return loads(text, name="fitted")
    except InputError as error:
        # The lines would be those of a text that the user has not seen.
        problems = [replace(p, file="the fitted scenario", line=None) for p in error.problems]
        raise InputError(*problems) from None


def _goodput(scenario: Scenario, analysis: LogAnalysis) -> Holdout | str:
    """The goodputs, or else why they cannot be simulated, which leaves the fit standing."""
    if scenario.serving:
        return "the base scenario has no training job"
    try:
        return compare_goodput(scenario, analysis.fleet, analysis.choice)
    except InputError as error:
        return str(error)


def _nodes_down(analysis: LogAnalysis) -> NodesDown | str:
    """The nodes down at once, or else why they cannot be simulated."""
    try:
        return compare_nodes_down(analysis)
    except InputError as error:
        return str(error)
