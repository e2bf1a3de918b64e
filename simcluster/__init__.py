"""A Monte Carlo simulator of goodput on large GPU training clusters.

Each public name is imported when it is first used, so that `--help` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from simcluster.version import VERSION as __version__

if TYPE_CHECKING:
    from simcluster.api.calc import calc
    from simcluster.api.decisions import compare, optimize, sensitivity
    from simcluster.api.fit import Fit, fit_log
    from simcluster.api.folders import check, read
    from simcluster.api.measure import Measurement, measure
    from simcluster.api.run import run
    from simcluster.api.validate import validate
    from simcluster.calculator.parameters import Value
    from simcluster.decide.findings import Contest
    from simcluster.errors import InputError, Problem, RunError
    from simcluster.fit.analysis import LogAnalysis
    from simcluster.fit.summary import FitSummary
    from simcluster.results import Result
    from simcluster.scenario.derived.plugins import Seen, schedule
    from simcluster.scenario.model import Scenario
    from simcluster.scenario.parsing.loading import ScenarioLike, Settings, load, loads, override
    from simcluster.study.execution import Engine, Progress

_PUBLIC = {
    "api.calc": "calc",
    "api.decisions": "compare optimize sensitivity",
    "api.fit": "Fit fit_log",
    "api.folders": "check read",
    "api.measure": "Measurement measure",
    "api.run": "run",
    "api.validate": "validate",
    "calculator.parameters": "Value",
    "decide.findings": "Contest",
    "errors": "InputError Problem RunError",
    "fit.analysis": "LogAnalysis",
    "fit.summary": "FitSummary",
    "results": "Result",
    "scenario.derived.plugins": "Seen schedule",
    "scenario.model": "Scenario",
    "scenario.parsing.loading": "ScenarioLike Settings load loads override",
    "study.execution": "Engine Progress",
}
"""The public names, by the module that defines them."""

_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = [
    "Contest",
    "Engine",
    "Fit",
    "FitSummary",
    "InputError",
    "LogAnalysis",
    "Measurement",
    "Problem",
    "Progress",
    "Result",
    "RunError",
    "Scenario",
    "ScenarioLike",
    "Seen",
    "Settings",
    "Value",
    "__version__",
    "calc",
    "check",
    "compare",
    "fit_log",
    "load",
    "loads",
    "measure",
    "optimize",
    "override",
    "read",
    "run",
    "schedule",
    "sensitivity",
    "validate",
]

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'simcluster' has no attribute {name!r}")
        return getattr(import_module(f"simcluster.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
