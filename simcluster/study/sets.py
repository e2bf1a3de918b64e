"""Run scenarios with uncertain inputs, one Latin hypercube sample of those inputs at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcluster.errors import InputError
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.sets import SETS
from simcluster.scenario.parsing.drawing import drawn_scenarios
from simcluster.serving.availability import replicate_serving

Columns = Mapping[str, NDArray[Any]]
"""Named arrays, each with a row for each replication."""


def sample_by_sample(
    run: Callable[[Sequence[Scenario], range], Sequence[Columns]],
    scenarios: Sequence[Scenario],
    replications: range,
) -> Sequence[Columns]:
    """Call `run` once for each sample of the uncertain inputs, and merge the rows in order."""
    if not any(scenario.uncertain for scenario in scenarios) or not replications:
        return run(scenarios, replications)
    drawn = list(map(drawn_scenarios, scenarios))
    found: list[dict[str, NDArray[Any]]] = [{} for _ in scenarios]
    for first in range(min(SETS, len(replications))):
        own = replications[first::SETS]
        cases = [each[own.start] for each in drawn]
        try:
            parts = run(cases, own)
        except InputError as error:
            uncertain, seed = next((s.uncertain, s.run.seed) for s in scenarios if s.uncertain)
            raise uncertain.blamed(error.problems, uncertain.draws_in(seed, own.start)) from None
        for whole, part in zip(found, parts, strict=True):
            for name, rows in part.items():
                if not first:
                    whole[name] = np.empty((len(replications), *rows.shape[1:]), rows.dtype)
                whole[name][first::SETS] = rows
    return found


def serve(scenarios: Sequence[Scenario], replications: range) -> Sequence[Columns]:
    """Simulate each serving scenario, and return its measures by replication."""
    return sample_by_sample(
        lambda cases, own: [replicate_serving(case, own) for case in cases], scenarios, replications
    )


def draws_of(scenario: Scenario) -> dict[str, NDArray[np.float64]]:
    """Return each uncertain input's value, or factor, in every Latin hypercube sample."""
    draws = scenario.uncertain.draws(scenario.run.seed) if scenario.uncertain else {}
    return {name: np.array(values) for name, values in draws.items()}
