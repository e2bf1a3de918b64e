"""The columns of replications.parquet that follow from a price and a deadline."""

from collections.abc import Mapping

import numpy as np

from simcluster.stats.drivers import Floats
from simcluster.units import HOUR

BILL_COLUMNS = ("paid_gpu_hours", "cost", "on_time")
"""A table has the last two only if some variant has a price, or a deadline."""


def bill_columns(
    gpus: Floats, price: Floats, deadline: Floats, measured: Mapping[str, Floats]
) -> dict[str, Floats]:
    """Return paid GPU-hours, cost and whether the deadline was met, by replication and job.

    The column for a price or a deadline that is not given is NaN.
    """
    wall = measured["wall_s"]
    hours = gpus * (wall - measured.get("unbilled_s", 0.0)) / HOUR
    on_time = (wall <= deadline) * measured.get("finished", 0.0)
    return {
        "paid_gpu_hours": hours,
        "cost": hours * price,
        "on_time": np.where(np.isnan(deadline), np.nan, on_time),
    }
