"""Find the peak of goodput, and the flat range around it, along one positive number.

Near its top the curve is flatter than the noise, so the highest point tried is a poor guess. A
polynomial through the points around it is a good one, unless the curve has a corner or a step.
Then some point beats the polynomial's peak beyond chance, and the search closes in on that point.

A fault log is the exception. Every replication meets the same gaps, so its curve is jagged however
many replications there are. The jags are luck, so the search follows the trend through them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from simcluster.stats.outcomes import Outcomes

_DEGREE, _WINDOW, _ZOOMS = 4, 9, 5
_SCAN, _DENSE_WINDOW = 400, 41
"""The points for a jagged curve: over its whole range, and around its top."""


@dataclass
class Curve:
    """Goodput along one number from `low` to `high`, with the samples of the values tried."""

    low: float
    high: float
    snap: Callable[[float], float]
    """The nearest value that can be set."""
    measure: Callable[[Sequence[float]], list[Outcomes]]
    """Simulates these values, and returns a sample of each."""
    jagged: bool = False
    """Whether its small peaks are the luck of one fault log."""
    tried: dict[float, Outcomes] = field(default_factory=dict)

    def nearest(self, value: float) -> float:
        """The nearest value in range that can be set."""
        return value if value in self.tried else self.snap(min(max(value, self.low), self.high))

    def visit(self, values: Iterable[float]) -> list[float]:
        """Try the nearest values that can be set, and return them in order."""
        snapped = sorted(set(map(self.nearest, values)))
        new = [value for value in snapped if value not in self.tried]
        self.tried.update(zip(new, self.measure(new), strict=True))
        return snapped

    def highest(self) -> float:
        """The value with the highest mean so far."""
        return max(self.tried, key=lambda value: self.tried[value].mean)


def peak(curve: Curve, start: float, reach: int = 1) -> float:
    """The best value, or `start` if none makes a difference. It looks `reach` doublings away."""
    (start,) = curve.visit([start])
    _bracket(curve, start, reach)
    exact = _scan_if_exact(curve, start)
    top = curve.tried[curve.highest()]
    if not any(map(top.beats, curve.tried.values())):
        return start
    if curve.jagged:
        return _top_of_trend(curve, _top_of_trend(curve, curve.highest(), 3.0), 2.0)
    return _closest(curve) if exact else _fitted(curve)


def flat_range(curve: Curve, best: float, depth: float) -> tuple[float, float]:
    """The ends of the stretch around `best` that stays within `depth` of it, to about 1%."""
    (best,) = curve.visit([best])
    floor = curve.tried[best].mean - depth
    _scan_if_exact(curve, best)
    if curve.jagged and (trend := _trend(curve, best, 2.0, _DENSE_WINDOW)):
        values, heights = trend
        low, high = values[heights >= heights.max() - depth][[0, -1]].tolist()
        return (
            curve.nearest(low) if low > values[0] else _edge(curve, low, curve.low, floor),
            curve.nearest(high) if high < values[-1] else _edge(curve, high, curve.high, floor),
        )
    return _edge(curve, best, curve.low, floor), _edge(curve, best, curve.high, floor)


def _edge(curve: Curve, inside: float, bound: float, floor: float) -> float:
    inside, bound = curve.nearest(inside), curve.nearest(bound)
    reach, upwards = inside, bound > inside
    while inside != bound:
        reach *= 2.0 if upwards else 0.5
        (far,) = curve.visit([reach])
        for value in sorted(curve.tried, reverse=not upwards):
            if min(inside, far) <= value <= max(inside, far) and value != inside:
                if curve.tried[value].mean < floor:
                    return _between(curve, inside, value, floor)
                inside = value
    return inside


def _between(curve: Curve, inside: float, outside: float, floor: float) -> float:
    while abs(math.log(outside / inside)) > 0.01:
        (middle,) = curve.visit([math.sqrt(inside * outside)])
        if not min(inside, outside) < middle < max(inside, outside):
            break
        inside, outside = (
            (middle, outside) if curve.tried[middle].mean >= floor else (inside, middle)
        )
    return inside


def _scan_if_exact(curve: Curve, tried: float) -> bool:
    """With nothing random, a point costs one replication, and each small peak is a true gain."""
    exact = not curve.tried[tried].random and not curve.jagged
    if exact:
        curve.visit(np.geomspace(curve.low, curve.high, _SCAN).tolist())
    return exact


def _bracket(curve: Curve, start: float, reach: int) -> None:
    """Double and halve until the curve has fallen beyond chance on both sides, or ends."""
    ends = {0.5: start / 2**reach, 2.0: start * 2**reach}
    curve.visit(start * 2.0**power for power in range(-reach, reach + 1))
    while True:
        top = curve.tried[curve.highest()]
        further = {
            factor: end * factor
            for factor, end in ends.items()
            if curve.low < end < curve.high and not top.beats(curve.tried[curve.nearest(end)])
        }
        if not further:
            return
        curve.visit(further.values())
        ends |= further


def _fitted(curve: Curve) -> float:
    width = 2.0
    for _ in range(_ZOOMS):
        guess = _top_of_trend(curve, curve.highest(), width)
        if not any(sample.beats(curve.tried[guess]) for sample in curve.tried.values()):
            return guess
        width **= 1 / 3
    return curve.highest()


def _top_of_trend(curve: Curve, centre: float, width: float) -> float:
    trend = _trend(curve, centre, width, _DENSE_WINDOW if curve.jagged else _WINDOW)
    if trend is None:
        return curve.highest()
    values, heights = trend
    return curve.visit([float(values[heights.argmax()])])[0]


def _trend(
    curve: Curve, centre: float, width: float, points: int
) -> tuple[NDArray, NDArray] | None:
    """Close values around `centre` and their fitted heights. None if too few can be set."""
    window = _window(curve, centre, width, points)
    if len(window) <= _DEGREE + 1:
        return None
    means = [curve.tried[value].mean for value in window]
    fitted = np.polynomial.Polynomial.fit(np.log(window), means, _DEGREE)
    values = np.geomspace(window[0], window[-1], 401)
    return values, fitted(np.log(values))


def _closest(curve: Curve) -> float:
    width = (curve.high / curve.low) ** (2 / _SCAN)
    for _ in range(_ZOOMS):
        _window(curve, curve.highest(), width, _DENSE_WINDOW)
        width **= 1 / 10
    return curve.highest()


def _window(curve: Curve, centre: float, width: float, points: int) -> list[float]:
    low, high = max(centre / width, curve.low), min(centre * width, curve.high)
    return curve.visit(np.geomspace(low, high, points).tolist())
