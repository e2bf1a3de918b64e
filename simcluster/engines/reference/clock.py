"""Time in whole nanoseconds, and the order of things that happen at one instant."""

from collections.abc import Generator
from enum import IntEnum
from typing import Any

import simpy

Process = Generator[simpy.Event, Any, None]


class Priority(IntEnum):
    """The order in which events at the same instant are handled, lowest first."""

    SLOWDOWNS = 1
    TRANSFERS = 2
    PHASES = 3
    DUE = 4
    STOPS = 5
    REFILLS = 6
    HORIZON = 7
    NOTICES = 8
    FAULTS = 9
    SHARES = 10
    """Storage bandwidth is shared out last, since shares matter only once time passes."""


class Clock(simpy.Environment):
    """A SimPy environment whose timeouts have priorities."""

    now: int

    def after(self, delay: int, priority: Priority) -> simpy.Event:
        """Return a timeout of `delay` nanoseconds with a priority."""
        event = simpy.Event(self)
        event._ok, event._value = True, None
        self.schedule(event, priority, delay)  # type: ignore[arg-type]
        return event

    def at(self, time: int, priority: Priority) -> simpy.Event:
        """Return a timeout that ends at an absolute time, with a priority."""
        return self.after(time - self.now, priority)


class Signal:
    """Wakes whoever is waiting for something to change."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._event: simpy.Event | None = None

    def wait(self) -> simpy.Event:
        self._event = self._event or self._clock.event()
        return self._event

    def fire(self) -> None:
        if self._event:
            self._event.succeed()
            self._event = None
