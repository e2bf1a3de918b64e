"""Compare a job's simulated goodput with the closed forms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simcluster.analytic.forms import Verdict, closed_forms
from simcluster.scenario.model import Scenario
from simcluster.stats.estimates import Estimate, Floats, ratio_from
from simcluster.stats.tally import Tally

_MOST_SCATTER = 3
"""The largest accepted ratio of the samples' squared errors to their sampling variance."""


def closed_form(
    scenario: Scenario, drawn: Sequence[Scenario], index: int, tally: Tally, goodput: Estimate
) -> Verdict:
    """Return the closed forms for a job, and whether its simulated goodput agrees with them.

    Young's and Daly's figures use the scenario's central values. With uncertain inputs, the exact
    one is the mean over the input samples that ran, so only sampling noise separates it from the
    goodput.
    """
    own, wall = closed_forms(scenario, scenario.jobs[index]), tally.mean("wall_s")
    if not scenario.uncertain or own.exact is None:
        return own.judge(goodput.mean, goodput.standard_error, wall, tally.count)
    forms = [closed_forms(each, each.jobs[index]) for each in drawn]
    if inexact := next((each for each in forms if each.exact is None), None):
        reason = f"with some of the uncertain values, {inexact.reason}"
        return replace(own, exact=None, reason=reason).judge(goodput.mean, None, wall, tally.count)
    exact, edge, variance = np.array([(f.exact, f.edge, f.stop_variance) for f in forms]).T
    walls, shares = tally.means("wall_s"), tally.shares()
    mean = replace(
        own,
        exact=float(np.average(exact, weights=shares * walls)),
        edge=float(np.average(edge, weights=shares)),
        stop_variance=float(np.average(variance, weights=shares * walls)),
    )
    gaps = tally.means("productive_s") / walls - exact
    verdict = mean.judge(goodput.mean, _noise_error(tally, gaps), wall, tally.count)
    if verdict.agrees and _scatter(tally, np.maximum(abs(gaps) - edge / walls, 0)):
        return verdict.model_copy(update={"agrees": False})
    return verdict


def _noise_error(tally: Tally, gaps: Floats) -> float | None:
    """Return the standard error of goodput due to random faults alone, with inputs held fixed."""
    if (within := tally.moments.within_sets()).by_set is None:
        return ratio_from(within).standard_error
    return float(gaps.std() / np.sqrt(len(gaps)))


def _scatter(tally: Tally, excess: Floats) -> bool:
    """Return whether the input samples miss their own formulas by more than noise explains."""
    sets = tally.by_set()
    squares = float(np.mean(sets.counts * excess**2))
    within = sets.within_variance
    return within is not None and squares > _MOST_SCATTER * within + 1e-18
