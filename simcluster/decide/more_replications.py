"""Give a decision more replications where rare losses leave it open, unless the user fixed them."""

from simcluster.decide.ranking import rank
from simcluster.decide.trials import effort, simulated
from simcluster.scenario.model import limits
from simcluster.scenario.model.tree import find
from simcluster.scenario.parsing.dumping import document_of
from simcluster.stats.rare_losses import costliest, replications_to_show, weighs_on
from simcluster.study.execution import Execution
from simcluster.study.preparation import PreparedVariant, Study

_MOST_EVENTS, _MOST_ROWS = 100_000_000, 1_000_000
"""Over all variants: some seconds of simulating, and some tens of megabytes of results."""


def replications_needed(study: Study, execution: Execution) -> int | None:
    """How many replications would show the losses that leave a gap open. None if it has enough.

    Where so many would take too long it is fewer, and the results then warn.
    """
    if _is_fixed(study):
        return None
    count = study.scenario.run.replications
    needed = max((_at_point(point, count, execution) for point in study.points), default=0)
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


def _at_point(point: list[PreparedVariant], count: int, execution: Execution) -> int:
    """The study's own replications decide, so that stopping here gives the verdict seen here."""
    if not any(variant.unseen_losses(job, count) for variant in point for job in variant.jobs):
        return 0
    samples = simulated([variant.scenario for variant in point], range(count), execution)
    ranking, needed = rank(samples), 0
    for one in {0, ranking.order[0]}:
        for other in ranking.tied_with(one):
            pair = samples[one], samples[other]
            if weighs_on(pair[0].least_error(pair[1]), pair[0].minus(pair[1]).standard_error):
                losses = [loss for sample in pair for loss in sample.rare_losses]
                needed = max(needed, replications_to_show(costliest(losses)))
    return needed
