"""`simcluster.fit_log`: from a fault log to a scenario."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from simcluster.api.arguments import conditions, texts
from simcluster.errors import about
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.pipeline import fit_file
from simcluster.fit.summary import FitSummary
from simcluster.logs.fault_log import LogOptions
from simcluster.report.plots.fit import fit_plots
from simcluster.report.style import png
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.loading import ScenarioLike
from simcluster.store.outputs import forcing, write_files
from simcluster.units import parse_duration


@dataclass(frozen=True, repr=False)
class Fit:
    """A fault log's statistics and a scenario made from them, as `fit_log` returns."""

    record: FitSummary
    """The figures of `data`, as typed records."""
    scenario_text: str
    """The scenario as commented YAML."""
    scenario: Scenario
    findings: LogAnalysis
    """The log as it was read, and the models that were fitted to it."""
    _inputs: tuple[Path, ...]

    @cached_property
    def data(self) -> dict[str, Any]:
        """The statistics as plain data, as `simcluster fit --json` prints them."""
        return self.record.model_dump(by_alias=True)

    def plots(self) -> dict[str, Any]:
        """Return Matplotlib figures by name: `faults`, and if the log allows, `gaps`, `repairs`."""
        return fit_plots(self.findings)

    def write(
        self,
        *,
        scenario: str | Path | None = None,
        plots: str | Path | None = None,
        force: bool = False,
    ) -> list[Path]:
        """Save the scenario as a file and the plots in a folder, and return the files.

        A file that simcluster did not write, or another scenario, is replaced only with `force`.
        """
        files: dict[Path, str | bytes] = {Path(scenario): self.scenario_text} if scenario else {}
        editable = list(files)
        if plots:
            files |= {Path(plots, f"{name}.png"): png(p) for name, p in self.plots().items()}
        with forcing(force):
            return write_files(files, "fit", editable=editable, inputs=self._inputs)

    def __repr__(self) -> str:
        record = self.record
        return f"<Fit of {record.log}: {record.faults:,} faults, {record.model.kind}>"


def fit_log(
    path: str | os.PathLike[str] | pd.DataFrame,
    nodes: int | str,
    *,
    base: ScenarioLike | None = None,
    goodput: bool = True,
    whole_log: bool = False,
    replay: bool = True,
    since: object = None,
    until: object = None,
    merge: float | str = LogOptions.merge,
    time: str | None = None,
    node: str | None = None,
    end: str | None = None,
    downtime: str | None = None,
    cause: str | None = None,
    rows: str | None = None,
    where: Mapping[str, object] | None = None,
    states: str | Iterable[str] = LogOptions.states,
    timezone: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
) -> Fit:
    """Fit a model of faults to a log, and make a scenario for the time that comes next.

    The arguments that are not listed here are the flags of `simcluster fit` with the same names.

    Args:
        path: The log, in any format that `simcluster fit` reads, or a pandas DataFrame. The
            scenario of a DataFrame is always a model, since a replay needs a file.
        nodes: The size of the fleet, nodes that never failed included.
        base: A name, a path, a dict or a `Scenario` that supplies what a log does not hold, such
            as the cost of a checkpoint.
        goodput: Whether to simulate the log and the model, and compare their goodputs.
        whole_log: Make the scenario the model of the log's own window, and not a forecast.
        replay: Whether the scenario may replay the log, if no model reproduces it.
        since: When the log begins, as `--from`.
        until: When it ends, as `--to`.
        merge: Count faults this close, on any nodes, as one: seconds, or a duration.
    """
    with about("merge"):
        merge = parse_duration(merge if isinstance(merge, str) else f"{merge} s")
    options = LogOptions(
        time=time,
        node=node,
        end=end,
        downtime=downtime,
        cause=cause,
        rows=rows,
        where=conditions(where),
        states=tuple(part for each in texts(states) for part in each.split(",") if part.strip()),
        timezone=timezone,
        date_order=date_order,
        time_unit=time_unit,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
        merge=merge,
    )
    flags = {"goodput": goodput, "whole_log": whole_log, "replay": replay}
    if isinstance(path, pd.DataFrame):
        return Fit(*fit_file(path, nodes, options, base, **flags), ())
    return Fit(*fit_file(Path(path), nodes, options, base, **flags), (Path(path).absolute(),))
