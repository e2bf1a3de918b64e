"""Which nodes each job holds.

A job has a *slot* for each node that it needs. A replacement takes the slot of the node that it
replaces.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import simpy

from simcluster.engines.reference.clock import Clock, Priority, Process, Signal
from simcluster.timeline.records import Fault, Slowdown

Part = Fault | Slowdown


class Nodes:
    """A cluster with unlimited spares, where a failed part is replaced in place at once."""

    def slots_on(self, part: Part, slots: range) -> Iterable[int]:
        """Return those of `slots` that hold one of the part's nodes."""
        return range(max(part.first_node, slots.start), min(part.end_node, slots.stop))

    def vacant(self, slots: range) -> list[int]:
        return []

    def unbilled(self, slots: range) -> int:
        """Return how many of these slots cost nothing under `billing: held`."""
        return len(self.vacant(slots))

    def supply(self, slots: range) -> int:
        """Return how many of a replica group's vacant slots could be filled now."""
        return 0

    def next_return(self) -> int | None:
        return None

    def fill_group(self, slots: range) -> None:
        """Fill the vacant slots of a replica group, as far as the supply goes."""

    def swap_short_racks(self, slots: range) -> None:
        """Exchange the racks that cannot fill these slots for free ones, as far as they go."""

    def keep_out(self, part: Part, until: int) -> None:
        """Hand none of the part's nodes to a job before this time."""

    def release(self, slots: Iterable[int]) -> None:
        """Take the nodes out of these slots."""

    def give_back(self, slots: range) -> None:
        """Free all that a job held, since it has ended."""
        self.release(slots)

    def withdraw(self, slots: range) -> None:
        """Stop waiting for nodes for these slots."""


class _NodeRequest(NamedTuple):
    since: int
    first_slot: int
    slots: range
    served: simpy.Event


class NodePool(Nodes):
    """A finite stock: nodes leave for repair and come back, and jobs queue for them.

    `held` has the node that starts in each slot.
    """

    def __init__(
        self, clock: Clock, nodes: int, held: Iterable[int], on_fill: Callable[[range], None]
    ) -> None:
        self._clock, self._on_fill = clock, on_fill
        self._node_in = dict(enumerate(held))
        self._slot_of = {node: slot for slot, node in self._node_in.items()}
        self._free = set(range(nodes)) - self._slot_of.keys()
        self._vacant: set[int] = set()
        self._back_at: dict[int, int] = {}
        self._queue: list[_NodeRequest] = []
        self._changed = Signal(clock)
        self._known: tuple[int, list[int]] | None = None
        """The last result of `_on_offer` and its time, cached until the pool changes."""
        clock.process(self._serve())

    def slots_on(self, part: Part, slots: range) -> Iterable[int]:
        held = (self._slot_of.get(node, -1) for node in range(part.first_node, part.end_node))
        return (slot for slot in held if slot in slots)

    def vacant(self, slots: range) -> list[int]:
        if len(slots) < len(self._vacant):
            return [slot for slot in slots if slot in self._vacant]
        return sorted(slot for slot in self._vacant if slot in slots)

    def keep_out(self, part: Part, until: int) -> None:
        for node in range(part.first_node, part.end_node):
            self._back_at[node] = max(self._back_at.get(node, 0), until)
        self._known = None

    def release(self, slots: Iterable[int]) -> None:
        for slot in set(slots) - self._vacant:
            node = self._node_in.pop(slot)
            del self._slot_of[node]
            self._free.add(node)
            self._vacant.add(slot)
        self._known = None
        self._changed.fire()

    def supply(self, slots: range) -> int:
        return min(len(self.vacant(slots)), len(self._on_offer()))

    def next_return(self) -> int | None:
        now, returns = self._clock.now, (self._back_at.get(node, 0) for node in self._free)
        return min((time for time in returns if time > now), default=None)

    def fill(self, slots: range) -> None:
        """Put the lowest healthy free nodes in these slots' vacancies, as far as they go."""
        self._put(self.vacant(slots), self._on_offer())
        self._on_fill(slots)

    def fill_group(self, slots: range) -> None:
        self.fill(slots)

    def refill(self, slots: range) -> None:
        """Fill what vacancies a waiting job can without a turn in the queue."""

    def request(self, slots: range) -> simpy.Event:
        """Queue for nodes, and return an event that fires when all these slots are filled."""
        request = _NodeRequest(self._clock.now, slots.start, slots, self._clock.event())
        self._queue.append(request)
        self._changed.fire()
        return request.served

    def withdraw(self, slots: range) -> None:
        self._queue = [request for request in self._queue if request.slots != slots]

    def _on_offer(self) -> list[int]:
        """Return the nodes or racks that a job could be given now, lowest first."""
        if self._known is None or self._known[0] != self._clock.now:
            self._known = self._clock.now, self._find_offers()
        return self._known[1]

    def _find_offers(self) -> list[int]:
        return self._healthy(sorted(self._free))

    def _healthy(self, nodes: Iterable[int]) -> list[int]:
        """Return those of the nodes that are free and not in repair."""
        now = self._clock.now
        return [node for node in nodes if node in self._free and self._back_at.get(node, 0) <= now]

    def _put(self, slots: Iterable[int], nodes: Iterable[int]) -> None:
        for slot, node in zip(slots, nodes, strict=False):
            self._vacant.remove(slot)
            self._free.remove(node)
            self._slot_of[node], self._node_in[slot] = slot, node
            self._known = None

    def _serve(self) -> Process:
        while True:
            back = self.next_return() if self._queue else None
            change = self._changed.wait()
            yield change if back is None else change | self._clock.at(back, Priority.REFILLS)
            yield self._clock.after(0, Priority.REFILLS)
            has_turn = True
            for request in sorted(self._queue):
                self.refill(request.slots)
                if has_turn:
                    self.fill(request.slots)
                if self.vacant(request.slots):
                    has_turn = False
                else:
                    self._queue.remove(request)
                    request.served.succeed()
