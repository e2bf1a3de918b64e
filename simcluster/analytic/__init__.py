"""Closed forms for goodput, wall time and fault counts."""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from simcluster.analytic import serving
from simcluster.analytic.delays import jitter_speed
from simcluster.analytic.formulas import (
    burst_dispersion,
    daly_goodput,
    exact_goodput,
    fixed_work_wall,
    lost_work_share,
    renewal_goodput,
    weibull_renewals,
    weibull_survival,
    young_goodput,
)
from simcluster.analytic.job_terms import Terms, terms
from simcluster.scenario.derived.costs import pause_time, read_time, write_time
from simcluster.scenario.derived.interval_rules import (
    daly_interval,
    optimal_interval,
    young_interval,
)
from simcluster.scenario.derived.intervals import Intervals, intervals
from simcluster.scenario.derived.rates import nominal_mtbf, source_rate

if TYPE_CHECKING:
    from simcluster.analytic.forms import ClosedForms, Verdict, closed_forms, expected_end


def __getattr__(name: str) -> Any:
    if name not in ("ClosedForms", "Verdict", "closed_forms", "expected_end"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("simcluster.analytic.forms"), name)
