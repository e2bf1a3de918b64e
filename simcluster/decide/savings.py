"""Convert a difference in goodput to days, GPU-hours and money."""

from collections.abc import Sequence

from simcluster.decide.findings import Savings
from simcluster.stats.outcomes import do_the_same_work
from simcluster.store.summary import Row, TrainingRow
from simcluster.units import DAY, HOUR


def savings(own_rows: Sequence[Row], base_rows: Sequence[Row]) -> Savings:
    """Return what one variant saves against another, given the rows of the jobs to count."""
    rows, base = training_rows(own_rows), training_rows(base_rows)
    if not base:
        return Savings()
    price, base_price = rows[0].gpu_hour_cost, base[0].gpu_hour_cost
    paid, base_paid = (sum(row.paid_gpu_hours or 0 for row in each) for each in (rows, base))
    money, sized = None, rows[0].gpus and base[0].gpus
    if _finish_the_same_work(rows, base):
        if price is not None and base_price is not None:
            money = base_paid * base_price - paid * price
        days, hours = (_wall(base) - _wall(rows)) / DAY, base_paid - paid if sized else None
        return Savings(basis="sooner", days=days, gpu_hours=hours, money=money)
    useful, base_useful = _productive_gpu_hours(rows), _productive_gpu_hours(base)
    days = (useful / _gpu_hours(rows) - base_useful / _gpu_hours(base)) * _wall(base) / DAY
    if not sized:
        return Savings(basis="more_training", days=days, gpu_hours=None, money=None)
    # What the baseline's budget would buy under this policy.
    bought = useful * (base_paid / paid)
    if price is not None and base_price is not None and (price or not base_price):
        money = (bought * (base_price / price if price else 1.0) - base_useful) * base_price
    return Savings(basis="more_training", days=days, gpu_hours=bought - base_useful, money=money)


def training_rows(rows: Sequence[Row]) -> list[TrainingRow]:
    """Return the rows that are of training jobs, which for a serving result is none."""
    return [row for row in rows if isinstance(row, TrainingRow)]


def _finish_the_same_work(rows: list[TrainingRow], base: list[TrainingRow]) -> bool:
    finished = all(row.finished == 1 for row in (*rows, *base))
    tasks = ([row.task for row in each] for each in (rows, base))
    return finished and do_the_same_work(tasks)


def _gpu_hours(rows: list[TrainingRow]) -> float:
    return sum(row.task.gpus * row.wall_s / HOUR for row in rows)


def _wall(rows: list[TrainingRow]) -> float:
    """Return the wall time in seconds, for several jobs as the mean over their GPUs."""
    return _gpu_hours(rows) * HOUR / sum(row.task.gpus for row in rows)


def _productive_gpu_hours(rows: list[TrainingRow]) -> float:
    return sum(row.task.gpus * row.ledger_s["productive"] for row in rows) / HOUR
