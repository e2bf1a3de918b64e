"""A Monte Carlo simulator of goodput on large GPU training clusters.

Each public name is imported when it is first used, so that `--help` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from simcluster.version import VERSION as __version__

if TYPE_CHECKING:
    from simcluster.api.calc import calc as calc
    from simcluster.api.decisions import compare as compare
    from simcluster.api.decisions import optimize as optimize
    from simcluster.api.decisions import sensitivity as sensitivity
    from simcluster.api.fit import Fit as Fit
    from simcluster.api.fit import fit_log as fit_log
    from simcluster.api.measure import Measurement as Measurement
    from simcluster.api.measure import measure as measure
    from simcluster.api.run import run as run
    from simcluster.api.validate import validate as validate
    from simcluster.calculator.parameters import Value as Value
    from simcluster.decide.findings import Contest as Contest
    from simcluster.errors import InputError as InputError
    from simcluster.errors import Problem as Problem
    from simcluster.errors import RunError as RunError
    from simcluster.fit.analysis import LogAnalysis as LogAnalysis
    from simcluster.fit.summary import FitSummary as FitSummary
    from simcluster.results import Result as Result
    from simcluster.results import check as check
    from simcluster.results import read as read
    from simcluster.scenario.derived.plugins import Seen as Seen
    from simcluster.scenario.derived.plugins import schedule as schedule
    from simcluster.scenario.model import Scenario as Scenario
    from simcluster.scenario.parsing.loading import ScenarioLike as ScenarioLike
    from simcluster.scenario.parsing.loading import Settings as Settings
    from simcluster.scenario.parsing.loading import load as load
    from simcluster.scenario.parsing.loading import loads as loads
    from simcluster.scenario.parsing.loading import override as override
    from simcluster.study.execution import Engine as Engine
    from simcluster.study.execution import Progress as Progress

_PUBLIC = {
    "api.calc": "calc",
    "api.decisions": "compare optimize sensitivity",
    "api.fit": "Fit fit_log",
    "api.measure": "Measurement measure",
    "api.run": "run",
    "api.validate": "validate",
    "calculator.parameters": "Value",
    "decide.findings": "Contest",
    "errors": "InputError Problem RunError",
    "fit.analysis": "LogAnalysis",
    "fit.summary": "FitSummary",
    "results": "Result check read",
    "scenario.derived.plugins": "Seen schedule",
    "scenario.model": "Scenario",
    "scenario.parsing.loading": "ScenarioLike Settings load loads override",
    "study.execution": "Engine Progress",
}
"""The public names, by the module that defines them."""

_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = [*_HOMES, "__version__"]

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'simcluster' has no attribute {name!r}")
        return getattr(import_module(f"simcluster.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
