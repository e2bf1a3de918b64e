"""Closed forms for goodput, wall time and fault counts."""

# ruff: noqa: F401
from simcluster.analytic.formulas import (
    burst_dispersion,
    fixed_work_wall,
    lost_work_share,
    renewal_goodput,
    weibull_renewals,
    weibull_survival,
)
