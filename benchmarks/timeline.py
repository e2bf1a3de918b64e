"""What the timeline alone costs an event, beside NumPy drawing gaps and part numbers in bulk."""

import time
from collections.abc import Callable

import numpy as np

from simcluster.scenario.parsing.loading import loads
from simcluster.timeline import Sampler

EVENTS_A_BATCH = 20_000
BATCHES = 20
ROUNDS = 10

PLAIN = "cluster: {gpus: 16384}\nfailures: {gpu: {scope: gpu, mtbf: 50000 h%s}}"
MIXED = """
cluster: {gpus: 16384, nodes_per_rack: 2, racks_per_switch: 192}
failures:
  gpu: {scope: gpu, mtbf: 65000 h, shape: 0.7, age: 1 y}
  fabric: {scope: node, mtbf: 12 y, burst: {followers: 2, delay: 20 min, within: switch}}
  rack_power: {scope: rack, mtbf: 50 y}
stragglers: {thermal: {scope: rack, mtbf: 10 y, speed: 90%, lasts: 2 h}}"""

# Each with the most that it should cost, as a multiple of NumPy's time.
CASES = {
    "exponential, 16,384 GPUs": (PLAIN % "", 1.5),
    "exponential, 1,048,576 GPUs": (
        "cluster: {gpus: 1048576}\nfailures: {gpu: {scope: gpu, mtbf: 3200000 h}}",
        1.5,
    ),
    "Weibull, a year old": (PLAIN % ", shape: 0.7, age: 1 y", 10),
    "bursts": (PLAIN % ", burst: {followers: 2, delay: 20 min, within: rack}", 10),
    "Weibull, bursts, racks and slowdowns": (MIXED, 10),
}


def best_nanoseconds(draw: Callable[[int], int]) -> float:
    """CPU time an event in the best round. `draw` makes a batch and returns its events' count."""
    rounds = []
    for first in range(0, ROUNDS * BATCHES, BATCHES):
        start = time.process_time_ns()
        events = sum(draw(batch) for batch in range(first, first + BATCHES))
        rounds.append((time.process_time_ns() - start) / events)
    return min(rounds)


def numpy_floor() -> float:
    generator = np.random.default_rng(0)

    def draw(_: int) -> int:
        generator.exponential(size=EVENTS_A_BATCH)
        return len(generator.integers(16_384, size=EVENTS_A_BATCH))

    return best_nanoseconds(draw)


def timeline_cost(text: str) -> float:
    scenario = loads(f"{text}\ncheckpoint: {{interval: 19 min}}\nrun: {{horizon: 54 d}}")
    sampler = Sampler(scenario, scenario.run.horizon)
    size = int(EVENTS_A_BATCH / sampler.expected_events)

    def draw(batch: int) -> int:
        drawn = sampler.draw(range(batch * size, (batch + 1) * size))
        return len(drawn.faults) + len(drawn.slowdowns)

    return best_nanoseconds(draw)


if __name__ == "__main__":
    floor = numpy_floor()
    print(f"{'NumPy':38}{floor:6.1f} ns an event")
    for name, (text, target) in CASES.items():
        cost = timeline_cost(text)
        print(f"{name:38}{cost:6.1f} ns {cost / floor:5.1f} times NumPy (target {target})")
