"""The stock of nodes for jobs that are bound to racks.

A *place* is a run of slots that one rack fills. Only that rack's other nodes are its spares.
"""

from collections.abc import Callable, Iterator

from simcluster.engines.plan import Plan
from simcluster.engines.reference.clock import Clock
from simcluster.engines.reference.nodes import NodePool, Part


class RackPool(NodePool):
    """A node pool that hands out whole racks, each only if it has enough healthy nodes."""

    def __init__(
        self,
        clock: Clock,
        plan: Plan,
        on_fill: Callable[[range], None],
        on_let_go: Callable[[range], None],
    ) -> None:
        self._size, self._need = size, need = plan.cluster.rack_nodes, plan.cluster.rack_slots
        slots = range(plan.jobs[-1].end_node)
        held = (slot // need * size + slot % need for slot in slots)
        super().__init__(clock, plan.cluster.nodes, held, on_fill)
        self._on_let_go, self._keeps_racks = on_let_go, plan.jobs[0].elastic.keeps_racks
        self._rack_in = {place: place for place in range(len(slots) // need)}
        self._place_of = dict(self._rack_in)
        self._free_racks = set(range(len(self._rack_in), plan.cluster.nodes // size))

    def refill(self, slots: range) -> None:
        """Fill vacancies from each rack's own spares, and release the racks that have too few."""
        for place in self._places(slots):
            if place in self._rack_in and self._is_short(place):
                self._let_go(place)
                self._on_let_go(self._slots_of(place))
            elif place in self._rack_in:
                self._put(self.vacant(self._slots_of(place)), self._spares(place))
        self._on_fill(slots)

    def fill(self, slots: range) -> None:
        """Give the job the lowest healthy free racks, in place of those that it has released."""
        for place, rack in zip(self._rackless(slots), self._on_offer(), strict=False):
            self._free_racks.remove(rack)
            self._rack_in[place], self._place_of[rack] = rack, place
            self._put(self._slots_of(place), self._spares(place))
        self._on_fill(slots)

    def supply(self, slots: range) -> int:
        if not self._keeps_racks:
            return min(len(self.vacant(slots)), self._need * len(self._on_offer()))
        return sum(min(len(vacant), len(spares)) for vacant, spares in self._gaps(slots))

    def fill_group(self, slots: range) -> None:
        for vacant, spares in self._gaps(slots) if self._keeps_racks else ():
            self._put(vacant, spares)
        self.fill(slots)

    def refill_elastic(self, part: Part, trains_on: Callable[[range], bool]) -> None:
        """Refill or swap the racks in which an elastic job has just lost nodes to a fault."""
        for rack in range(part.first_node // self._size, (part.end_node - 1) // self._size + 1):
            if (place := self._place_of.get(rack)) is None:
                continue
            slots = self._slots_of(place)
            if not self._keeps_racks:
                self.refill(slots)
            elif not trains_on(slots):
                self.swap_short_racks(slots)

    def swap_short_racks(self, slots: range) -> None:
        for place in self._places(slots) if self._keeps_racks else ():
            if self._is_short(place) and self._on_offer():
                self.refill(self._slots_of(place))
                self.fill(self._slots_of(place))

    def unbilled(self, slots: range) -> int:
        return self._need * len(self._rackless(slots))

    def give_back(self, slots: range) -> None:
        self.release(slots)
        for place in self._places(slots):
            if place in self._rack_in:
                self._let_go(place)

    def _let_go(self, place: int) -> None:
        rack = self._rack_in.pop(place)
        del self._place_of[rack]
        self._free_racks.add(rack)
        self.release(self._slots_of(place))

    def _find_offers(self) -> list[int]:
        free = sorted(self._free_racks)
        return [rack for rack in free if len(self._healthy(self._nodes_of(rack))) >= self._need]

    def _gaps(self, slots: range) -> Iterator[tuple[list[int], list[int]]]:
        """Yield, for each rack with vacancies among these slots, the vacancies and its spares."""
        for place in self._places(slots):
            own = self.vacant(self._slots_of(place))
            yield [slot for slot in own if slot in slots], self._spares(place)

    def _is_short(self, place: int) -> bool:
        return len(self._spares(place)) < len(self.vacant(self._slots_of(place)))

    def _spares(self, place: int) -> list[int]:
        return self._healthy(self._nodes_of(self._rack_in[place]))

    def _places(self, slots: range) -> list[int]:
        """Return the job's rack positions in which one of these slots is vacant."""
        return sorted({slot // self._need for slot in self.vacant(slots)})

    def _rackless(self, slots: range) -> list[int]:
        return [place for place in self._places(slots) if place not in self._rack_in]

    def _slots_of(self, place: int) -> range:
        return range(place * self._need, (place + 1) * self._need)

    def _nodes_of(self, rack: int) -> range:
        return range(rack * self._size, (rack + 1) * self._size)
