"""Where Young's first-order goodput formula is off, measured against Daly's exact one."""

from scipy.optimize import brentq

from simcluster.analytic.formulas import daly_goodput, young_goodput
from simcluster.record import Record
from simcluster.scenario.derived.interval_rules import young_interval

ONE_POINT = 0.01


class Limit(Record):
    """A pause and a recovery time, as shares of the MTBF, where Young's goodput is 1 point off."""

    pause_over_mtbf: float
    recovery_over_mtbf: float


def shortfall(pause_over_mtbf: float, recovery_over_mtbf: float) -> float:
    """Return Daly's goodput minus Young's first-order goodput, at Young's interval."""
    terms = young_interval(pause_over_mtbf, 1), pause_over_mtbf, 1, recovery_over_mtbf
    return daly_goodput(*terms) - young_goodput(*terms)


def limits() -> list[Limit]:
    """Return, for a few pauses, the recovery time beyond which Young's goodput is 1 point off."""
    largest = brentq(lambda pause: shortfall(pause, 0) - ONE_POINT, 1e-6, 1)
    pauses = [pause for pause in (1e-5, 1e-4, 1e-3, 3e-3, 1e-2) if pause < largest]
    return [
        *(Limit(pause_over_mtbf=pause, recovery_over_mtbf=_longest(pause)) for pause in pauses),
        Limit(pause_over_mtbf=largest, recovery_over_mtbf=0.0),
    ]


def _longest(pause: float) -> float:
    return brentq(lambda recovery: shortfall(pause, recovery) - ONE_POINT, 0, 1)
