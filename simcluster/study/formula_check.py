"""Compare a job's simulated goodput with the closed forms."""

import math
from dataclasses import replace

import numpy as np

from simcluster.analytic.forms import ClosedForms, Verdict, closed_forms
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.drawing import by_sample
from simcluster.stats.estimates import Estimate, Floats
from simcluster.stats.tally import Tally

_MOST_SCATTER = 3
"""The largest accepted ratio of the samples' squared errors to their sampling variance."""


def closed_form(scenario: Scenario, index: int, tally: Tally, goodput: Estimate) -> Verdict:
    """Return the closed forms for a job, and whether its simulated goodput agrees with them.

    With uncertain inputs, each figure is the mean over the input samples that ran, weighted as the
    goodput is. A formula that is outside its domain for any of them has no figure.
    """
    wall, walls, shares = tally.mean("wall_s"), tally.means("wall_s"), tally.shares()
    if not scenario.uncertain:
        return _forms(scenario, index).judge(
            goodput.mean, goodput.standard_error, wall, tally.count
        )
    reasons = []

    def figures(case: Scenario) -> tuple[float | None, ...]:
        own = _forms(case, index)
        reasons.append(own.reason)
        return own.young, own.daly, own.exact, own.edge, own.stop_variance

    young, daly, exact, edge, variance = by_sample(scenario, len(shares), figures)

    def averaged(values: Floats) -> float | None:
        found = float(np.average(values, weights=shares * walls))
        return None if math.isnan(found) else found

    reason = next(filter(None, reasons), None)
    if reason and not all(reasons):
        reason = f"with some of the uncertain values, {reason}"
    mean = ClosedForms(
        young=averaged(young),
        daly=averaged(daly),
        exact=averaged(exact),
        reason=reason,
        edge=float(np.average(edge, weights=shares)),
        stop_variance=averaged(variance) or 0.0,
    )
    if mean.exact is None:
        return mean.judge(goodput.mean, None, wall, tally.count)
    gaps = tally.means("productive_s") / walls - exact
    verdict = mean.judge(goodput.mean, _noise_error(tally, gaps), wall, tally.count)
    if verdict.agrees and _scatter(tally, np.maximum(abs(gaps) - edge / walls, 0)):
        return verdict.model_copy(update={"agrees": False})
    return verdict


def _forms(scenario: Scenario, index: int) -> ClosedForms:
    forms = closed_forms(scenario, scenario.jobs[index])
    if scenario.jobs[index].elastic and scenario.failures:  # A fault does not roll such a job back.
        return replace(forms, young=None, daly=None)
    return forms


def _noise_error(tally: Tally, gaps: Floats) -> float | None:
    """Return the standard error of goodput due to random faults alone, with inputs held fixed."""
    if (within := tally.moments.within_samples()).by_sample is None:
        return within.ratio().standard_error
    return float(gaps.std() / np.sqrt(len(gaps)))


def _scatter(tally: Tally, excess: Floats) -> bool:
    """Return whether the input samples miss their own formulas by more than noise explains."""
    samples = tally.by_sample()
    squares = float(np.mean(samples.counts * excess**2))
    within = samples.within_variance
    return within is not None and squares > _MOST_SCATTER * within + 1e-18
