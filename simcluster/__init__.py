"""A Monte Carlo simulator of goodput on large GPU training clusters. `api` has the functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from simcluster.errors import InputError, Problem, RunError
from simcluster.version import VERSION as __version__

# ruff: noqa: F405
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

if TYPE_CHECKING:
    from simcluster.api import *  # noqa: F403
    from simcluster.fit.analysis import LogAnalysis
    from simcluster.fit.summary import FitSummary
else:
    # These need SciPy's optimizers, which `api` does not wait for.
    _APART = {"FitSummary": "fit.summary", "LogAnalysis": "fit.analysis"}

    def __getattr__(name: str) -> object:
        """`api` is imported when first used, so that `--help` does not wait for NumPy."""
        if name not in __all__:
            raise AttributeError(f"module 'simcluster' has no attribute {name!r}")
        return getattr(import_module(f"simcluster.{_APART.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
