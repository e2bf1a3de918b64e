"""Add replications where rare losses leave a ranking tied, unless the user fixed their number."""

from simcluster.decide.objective import Objective
from simcluster.decide.ranking import rank
from simcluster.decide.trials import effort, simulated
from simcluster.scenario.model import limits
from simcluster.scenario.model.tree import find
from simcluster.scenario.parsing.dumping import document_of
from simcluster.stats.rare_losses import costliest, replications_to_show, weighs_on
from simcluster.study.execution import Execution
from simcluster.study.preparation import PreparedVariant, Study

_MOST_EVENTS, _MOST_ROWS = 100_000_000, 1_000_000
"""The most events and result rows to add: some seconds of work, and tens of megabytes."""


def replications_needed(study: Study, objective: Objective, execution: Execution) -> int | None:
    """Return how many replications would settle ties left by rare losses, or None if no more.

    The number is capped so that the study stays quick, and the results then warn.
    """
    if _is_fixed(study):
        return None
    count = study.scenario.run.replications
    needed = max(
        (_at_point(point, objective, count, execution) for point in study.points), default=0
    )
    if not needed:
        return None
    events = sum(effort(variant.scenario) for variant in study.distinct)
    most = min(_MOST_EVENTS / (events + 1), _MOST_ROWS / study.rows(1), limits.REPLICATIONS)
    if needed <= most:
        return needed
    return int(most) // 1000 * 1000 if most > 2 * count else None


def _is_fixed(study: Study) -> bool:
    trees = (document_of(variant.scenario).tree for variant in study.variants)
    written = any(find(tree, ("run", "replications")) for tree in trees)
    return bool(written or study.cap or study.precision or study.budget)


def _at_point(
    point: list[PreparedVariant], objective: Objective, count: int, execution: Execution
) -> int:
    """Return the replications that one point needs, or 0, judged on the study's own first ones."""
    if not any(variant.unseen_losses(job, count) for variant in point for job in variant.jobs):
        return 0
    outcomes = simulated([variant.scenario for variant in point], range(count), execution)
    ranking, needed = rank(outcomes, objective), 0
    for one in {0, ranking.order[0]}:
        for other in ranking.tied_with(one):
            pair = ranking.scores[one], ranking.scores[other]
            least, error = pair[0].least_error(pair[1]), pair[0].minus(pair[1]).standard_error
            # The error of a cost or a time is negligible only as a share of its mean.
            unit = pair[0].mean if pair[0].lower_is_better else 1.0
            if error is not None and weighs_on(least / (unit or 1.0), error / (unit or 1.0)):
                losses = [loss for sample in pair for loss in sample.rare_losses]
                needed = max(needed, replications_to_show(costliest(losses)))
    return needed
