"""The steps of a fit, in order: read the log, fit it, forecast, check, and write the scenario."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from simcluster.errors import InputError, Problem, about
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.checks import compare_goodput, compare_nodes_down, replay_needed
from simcluster.fit.forecast import FaultForecast
from simcluster.fit.scenario_file import lacks_size, scenario_text
from simcluster.fit.summary import FitSummary, summarize
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.file_formats import FRAME_NAME
from simcluster.logs.reader import read_log
from simcluster.measuring.readers.files import refuse_training_log
from simcluster.scenario.model import Scenario, limits
from simcluster.scenario.parsing.loading import ScenarioLike, as_scenario, loads
from simcluster.units import parse_count


def fit_file(
    source: Path | pd.DataFrame,
    nodes: int | str,
    options: LogOptions,
    base: ScenarioLike | None,
    *,
    goodput: bool,
    whole_log: bool,
    replay: bool,
) -> tuple[FitSummary, str, Scenario, LogAnalysis]:
    """Fit a fault log. Return its summary, its scenario as text and as loaded, and its analysis."""
    path = source if isinstance(source, Path) else Path(FRAME_NAME)
    if path is source and not (options.time or options.node or options.where):
        refuse_training_log(path)
    with about("nodes"):
        count, most = parse_count(nodes), limits.GPUS // 8
        if not 1 <= count <= most:
            raise InputError(Problem(f"a fleet cannot have {count:,} nodes", f"give 1 to {most:,}"))
    base = None if base is None else as_scenario(base)
    cluster = base.cluster if base else None
    if base and lacks_size(base):
        cluster = replace(base.cluster, nodes=count, sized=True)
    analysis = LogAnalysis.of(read_log(source, options, count), count, options, cluster)
    forecast = None if whole_log else FaultForecast.of(analysis)
    down = compared = replayed = None
    warnings: list[str] = []
    # The log is compared with the model of its own window, whatever the file will hold.
    whole = _loaded(scenario_text(analysis, path, base, None)) if goodput else None
    if whole:
        with _optional("nodes down at once", warnings):
            down = compare_nodes_down(analysis, analysis.sources)
        with _optional("goodput", warnings):
            compared = compare_goodput(whole, analysis)
    if replay and path is source and path.is_file():
        with _optional("nodes down at once", warnings):
            replayed = replay_needed(analysis, forecast, compared, down)
    text = scenario_text(analysis, path, base, replayed or forecast)
    summary = summarize(analysis, path.name, base, forecast, compared, down, replayed, warnings)
    return summary, text, _loaded(text), analysis


def _loaded(text: str) -> Scenario:
    try:
        return loads(text, name="fitted")
    except InputError as error:
        # The lines would be those of a text that the user has not seen.
        problems = [replace(p, file="the fitted scenario", line=None) for p in error.problems]
        raise InputError(*problems) from None


@contextmanager
def _optional(figure: str, warnings: list[str]) -> Iterator[None]:
    """Turn an `InputError` from a check into a warning, since the fit stands without the check."""
    try:
        yield
    except InputError as error:
        warnings.append(f"the model's {figure} could not be compared with the log's: {error}")
