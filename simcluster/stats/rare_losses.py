"""Intervals that allow for losses which are too rare for the replications to show.

A sample that never met a loss has no trace of it in its spread. So where the scenario implies one,
the standard error is at least what that loss alone would give. Its size is taken as uniform up to
its largest, as the work lost to a fault is.
"""

import math
from collections.abc import Iterable

from simcluster.record import Record

ENOUGH = 50
"""How often the replications must be expected to meet a loss for their spread to show it."""
NEGLIGIBLE_ERROR = 1e-5
"""A standard error too small to matter: a thousandth of a percentage point."""


class RareLoss(Record):
    """An event that few runs meet but that costs them much, such as a restart from zero."""

    cause: str
    """The event, in words that can follow "when"."""
    chance: float
    """The probability that one run meets the event."""
    share: float
    """The largest share of a run's time that the event can cost."""


def unseen(losses: Iterable[RareLoss], count: int) -> list[RareLoss]:
    """Return the losses that `count` replications are too few to show."""
    return [loss for loss in losses if count * loss.chance < ENOUGH]


def least_error(count: int, losses: Iterable[RareLoss], base: Iterable[RareLoss] = ()) -> float:
    """Return the standard error that rare losses give a mean, or its difference from a base.

    It is never more than their mean cost, which is all that missing them can get wrong.
    """
    ours, theirs = ({loss.cause: loss for loss in each} for each in (losses, base))
    variance = cost = 0.0
    for cause in ours | theirs:
        none = RareLoss(cause=cause, chance=0.0, share=0.0)
        pair = ours.get(cause, none), theirs.get(cause, none)
        rarer, other = sorted(pair, key=lambda loss: loss.chance)
        together, alone = rarer.chance, other.chance - rarer.chance
        variance += (together * (other.share - rarer.share) ** 2 + alone * other.share**2) / 3
        cost += (together * abs(other.share - rarer.share) + alone * other.share) / 2
    return min(math.sqrt(variance / count), cost)


def weighs_on(least: float, error: float | None) -> bool:
    """Return whether the error from rare losses is a third or more of a standard error."""
    return error is not None and least > max(error / 3, NEGLIGIBLE_ERROR)


def costliest(losses: Iterable[RareLoss]) -> RareLoss:
    """Return the loss with the highest mean cost."""
    return max(losses, key=lambda loss: loss.chance * loss.share)


def replications_to_show(loss: RareLoss) -> int:
    """Return how many replications it takes to show a loss, rounded up to two digits."""
    count = math.ceil(ENOUGH / loss.chance)
    unit: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // unit) * unit
