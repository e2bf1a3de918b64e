"""Run the replications of uncertain scenarios set by set, and say what each of them drew."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcluster.errors import InputError
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.sets import SETS
from simcluster.scenario.parsing.drawing import drawn_scenarios
from simcluster.serving import replicate_serving

Columns = Mapping[str, NDArray[Any]]
"""Arrays with a row for each replication."""


def set_by_set(
    run: Callable[[Sequence[Scenario], range], Sequence[Columns]],
    scenarios: Sequence[Scenario],
    replications: range,
) -> Sequence[Columns]:
    """What `run` gives for each scenario, where each replication takes its own set of values."""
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
    """The measures of each serving scenario."""
    return set_by_set(
        lambda cases, own: [replicate_serving(case, own) for case in cases], scenarios, replications
    )


def draws_of(scenario: Scenario) -> dict[str, NDArray[np.float64]]:
    """For each entry of `uncertain`, its value or its factor in each set."""
    draws = scenario.uncertain.draws(scenario.run.seed) if scenario.uncertain else {}
    return {name: np.array(values) for name, values in draws.items()}
