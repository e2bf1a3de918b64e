"""A priority queue of numbered items by time, in an array. Ties go to the lower number.

An item's time can be changed or withdrawn in O(log n), unless the heap is `push_only`. An array of
zeros is an empty heap.
"""

import numpy as np

from simcluster.compiled import helper, inline
from simcluster.engines.kernel.intrinsics import unsigned
from simcluster.engines.kernel.state import IDLE, Integers

# The rows. Entries start at 1, and `PLACE` has each item's entry, or 0.
_TIME, _ITEM, PLACE = range(3)


def new_heaps(*shape: int, items: int, push_only: bool = False) -> Integers:
    """Return an empty heap for items below `items`, or an array of such heaps.

    A large one is much quicker if it is `push_only`, which does without `PLACE` and `set_time`.
    """
    return np.zeros((*shape, PLACE if push_only else PLACE + 1, items + 1), np.int64)


@inline
def size(heap: Integers) -> int:
    """Return how many items the heap holds."""
    return heap[_ITEM, 0]


@inline
def first_time(heap: Integers) -> int:
    """Return the heap's earliest time, or `IDLE` if it is empty."""
    return heap[_TIME, 1] if size(heap) else IDLE


@inline
def entry(heap: Integers, place: int) -> tuple[int, int]:
    """Return the item at an index of the heap, and its time. The earliest is at 0."""
    return heap[_ITEM, place + 1], heap[_TIME, place + 1]


@helper
def pop(heap: Integers) -> int:
    """Remove the heap's earliest item, and return it."""
    item = heap[_ITEM, 1]
    _remove(heap, 1)
    return item


@inline
def push(heap: Integers, item: int, time: int) -> None:
    """Add an item that is not yet in the heap."""
    heap[_ITEM, 0] += 1
    _sift(heap, size(heap), item, time)


@helper
def clear(heap: Integers) -> None:
    """Remove every item from the heap."""
    for place in range(1, size(heap) + 1):
        _note_place(heap, heap[_ITEM, place], 0)
    heap[_ITEM, 0] = 0


@helper
def set_time(heap: Integers, item: int, time: int) -> None:
    """Add an item, or change its time. A time of `IDLE` removes it, if it is there."""
    place = heap[PLACE, item]
    if time == IDLE:
        if place:
            _remove(heap, place)
    elif place:
        _sift(heap, place, item, time)
    else:
        push(heap, item, time)


@inline
def _remove(heap: Integers, place: int) -> None:
    last = size(heap)
    heap[_ITEM, 0] = last - 1
    _note_place(heap, heap[_ITEM, place], 0)
    if place < last:
        _sift(heap, place, heap[_ITEM, last], heap[_TIME, last])


@helper
def _sift(heap: Integers, place: int, item: int, time: int) -> None:
    """Sift an entry up or down the heap, starting from a free index."""
    last = size(heap)
    while place > 1 and not _precedes(heap, place >> 1, time, item):
        place = _move(heap, place >> 1, place)
    while 2 * place <= last:
        child = 2 * place
        if child < last:
            child += _precedes(heap, child + 1, *_at(heap, child))
        if not _precedes(heap, child, time, item):
            break
        place = _move(heap, child, place)
    heap[_TIME, place], heap[_ITEM, place] = time, item
    _note_place(heap, item, place)


@inline
def _precedes(heap: Integers, place: int, time: int, item: int) -> bool:
    own_time, own_item = _at(heap, place)
    return own_item < item if own_time == time else own_time < time


@inline
def _at(heap: Integers, place: int) -> tuple[int, int]:
    return heap[_TIME, unsigned(place)], heap[_ITEM, unsigned(place)]


@inline
def _move(heap: Integers, source: int, target: int) -> int:
    time, item = _at(heap, source)
    heap[_TIME, unsigned(target)], heap[_ITEM, unsigned(target)] = time, item
    _note_place(heap, item, target)
    return source


@inline
def _note_place(heap: Integers, item: int, place: int) -> None:
    if len(heap) > PLACE:
        heap[PLACE, item] = place
