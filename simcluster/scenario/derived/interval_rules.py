"""The formulas behind `interval: young`, `daly` and `optimal`, on plain numbers in seconds.

`delta` is the training time that one checkpoint costs, and `mtbf` is the job's.
"""

import math


def young_interval(delta: float, mtbf: float) -> float:
    """Return Young's first-order estimate of the best checkpoint interval, √(2δM)."""
    return math.sqrt(2 * delta * mtbf)


def daly_interval(delta: float, mtbf: float) -> float:
    """Return Daly's higher-order estimate of the best checkpoint interval.

    The kernel compiles this function, so it may call only `math`.
    """
    if delta >= 2 * mtbf:
        return mtbf
    ratio = delta / (2 * mtbf)
    return math.sqrt(2 * delta * mtbf) * (1 + math.sqrt(ratio) / 3 + ratio / 9) - delta


def mtbf_for_daly_interval(delta: float, interval: float) -> float:
    """Return the job MTBF for which Daly's formula gives this interval.

    The formula's first branch is a quadratic in √(δ/2M).
    """
    if delta == 0 or interval == math.inf:
        return math.inf
    excess = 9 * interval / delta
    root = 18 / (6 + excess + math.sqrt(excess * (excess + 12)))
    return delta / (2 * root * root) if root < 1 else interval


def optimal_interval(delta: float, mtbf: float) -> float:
    """Return the checkpoint interval that maximizes goodput under exponential faults.

    It is M(1 − e^−y), where y − 1 + e^−y = δ/M.
    """
    ratio = delta / mtbf
    if ratio < 1e-7:  # Daly's series is then good to the last digit, and the equation is not.
        return daly_interval(delta, mtbf)
    y = ratio + math.sqrt(2 * ratio)
    for _ in range(12):  # Newton's method, from above on a convex function
        y += (y + math.expm1(-y) - ratio) / math.expm1(-y)
    return -mtbf * math.expm1(-y)
