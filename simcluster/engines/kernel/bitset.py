"""An ordered set of numbers below 64⁴, in an array, with every operation in constant time.

Row 0 has a bit for each number. Each further row has a bit for each word below that is not 0.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from simcluster.compiled import helper, inline
from simcluster.engines.kernel.intrinsics import unsigned
from simcluster.engines.kernel.state import IDLE, Integers

_ROWS = 4


def new_bitset(numbers: int) -> Integers:
    """Return an empty set that can hold the numbers below `numbers`."""
    return np.zeros((_ROWS, numbers // 64 + 2), np.int64)


@helper
def add(bits: Integers, number: int) -> None:
    """Add a number to the set."""
    for row in range(_ROWS):
        bits[row, unsigned(number >> 6)] |= 1 << (number & 63)
        number >>= 6


@helper
def discard(bits: Integers, number: int) -> bool:
    """Remove a number from the set, and return whether it was there."""
    if not bits[0, unsigned(number >> 6)] >> (number & 63) & 1:
        return False
    for row in range(_ROWS):
        bits[row, unsigned(number >> 6)] ^= 1 << (number & 63)
        number >>= 6
        if bits[row, unsigned(number)]:
            break
    return True


@helper
def first_from(bits: Integers, start: int) -> int:
    """Return the lowest member that is at least `start`, or `IDLE`."""
    number = start
    for row in range(_ROWS):
        word = bits[row, unsigned(number >> 6)] >> (number & 63)
        if word:
            number += trailing_zeros(word)
            for below in range(row - 1, -1, -1):
                number = (number << 6) + trailing_zeros(bits[below, unsigned(number)])
            return number
        number = (number >> 6) + 1
    return IDLE


@inline
def is_empty(bits: Integers) -> bool:
    """Return whether the set has no member."""
    return bits[_ROWS - 1, 0] == 0


@helper
def take_first(bits: Integers) -> int:
    """Remove the set's lowest member, and return it."""
    number = 0
    for row in range(_ROWS - 1, -1, -1):
        number = (number << 6) + trailing_zeros(bits[row, unsigned(number)])
    discard(bits, number)
    return number


@helper
def clear(bits: Integers) -> None:
    """Remove every member of the set."""
    while not is_empty(bits):
        take_first(bits)
