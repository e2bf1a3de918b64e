"""What the public functions return: stored results that can also rank and draw themselves."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simcluster import report
from simcluster.decide.contests import Contest, plain_contests
from simcluster.files import write_whole
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.loading import loads
from simcluster.store.result import StoredResult

if TYPE_CHECKING:  # Fitting needs SciPy's optimizers, which a run does not wait for.
    from simcluster.fit.analysis import LogAnalysis
    from simcluster.fit.summary import FitSummary
    from simcluster.measuring.findings import MeasuredRun
    from simcluster.measuring.training_log import TrainingLog


class Result(StoredResult):
    """What `run` returns and `read` reads. Each table is loaded when it is first used."""

    @classmethod
    def of(cls, stored: StoredResult) -> "Result":
        return cls(stored.data, stored.scenario_text, stored.sources, stored.folder, stored.reused)

    @cached_property
    def contests(self) -> list[Contest]:
        """The ranking of the policies at each point, for all jobs together and for each."""
        return plain_contests(self)

    def plot(self, *args: Any, **options: Any) -> Any:
        """A Matplotlib figure of these results: see `simcluster.report.plot`."""
        return report.plot(self, *args, **options)

    def _repr_html_(self) -> str:
        return report.notebook_html(self)


@dataclass(frozen=True, repr=False)
class Fit:
    """What `fit_log` returns: a log's figures, and a scenario made from them."""

    record: "FitSummary"
    """The figures of `data`, as typed records."""
    scenario_text: str
    """The scenario as commented YAML."""
    scenario: Scenario
    findings: "LogAnalysis"
    """The log as it was read, and the models that were fitted to it."""

    @cached_property
    def data(self) -> dict[str, Any]:
        """What `simcluster fit --json` prints."""
        return self.record.model_dump(by_alias=True)

    def plots(self) -> dict[str, Any]:
        """Figures of `faults` over time and, where the log allows, `gaps` and `repairs`."""
        from simcluster.report.plots.fit import fit_plots

        return fit_plots(self.findings)

    def write(self, *, scenario: Path | None = None, plots: Path | None = None) -> list[Path]:
        """Save the scenario as a file and the plots in a folder, and return the files."""
        contents: dict[Path, str | bytes] = {Path(scenario): self.scenario_text} if scenario else {}
        if plots:
            from simcluster.report.style import png

            contents |= {Path(plots, f"{name}.png"): png(p) for name, p in self.plots().items()}
        return _write_all(contents)

    def __repr__(self) -> str:
        record = self.record
        return f"<Fit of {record.log}: {record.faults:,} faults, {record.model.kind}>"


@dataclass(frozen=True, repr=False)
class Measurement:
    """What `measure` returns: a real run's figures, and a scenario made from them."""

    record: "MeasuredRun"
    """The figures of `data`, as typed records."""
    scenario_text: str
    """The scenario as commented YAML."""
    _log: "TrainingLog"

    @cached_property
    def data(self) -> dict[str, Any]:
        """What `simcluster measure --json` prints."""
        return self.record.model_dump()

    @cached_property
    def scenario(self) -> Scenario:
        """The scenario, ready for `run` or `compare`."""
        return loads(self.scenario_text, name="measured")

    def plot(self) -> Any:
        """A Matplotlib figure of steps against time, with every stop marked."""
        from simcluster.report.plots.steps import steps_plot

        time, step, _ = self._log.steps
        return steps_plot(self.record, time - self._log.span[0], step)

    def write(
        self, *, scenario: str | Path | None = None, out: str | Path | None = None
    ) -> list[Path]:
        """Save the scenario as a file and the report in the folder `out`, and return the files."""
        from simcluster.report.measure_page import report_files

        contents = report_files(self.record, self.plot(), Path(out)) if out else {}
        return _write_all(({Path(scenario): self.scenario_text} if scenario else {}) | contents)

    def __repr__(self) -> str:
        record = self.record
        return f"<Measurement: goodput {record.goodput:.1%}, {record.interruptions:,} stops>"


def _write_all(contents: Mapping[Path, str | bytes]) -> list[Path]:
    for path, content in contents.items():
        with suppress(OSError):  # Writing says what is wrong.
            path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    return list(contents)
