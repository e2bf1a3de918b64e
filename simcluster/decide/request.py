"""What `compare`, `optimize` and `sensitivity` share: the objective, and the final study."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simcluster.decide.objective import Objective
from simcluster.decide.ranking import rank
from simcluster.decide.trials import effort, simulated
from simcluster.scenario.model import Scenario, limits
from simcluster.scenario.model.tree import find
from simcluster.scenario.parsing.dumping import document_of
from simcluster.stats.rare_losses import costliest, replications_to_show, weighs_on
from simcluster.store.folder import NamedFolder
from simcluster.store.result import StoredResult
from simcluster.study.execution import Execution
from simcluster.study.preparation import PreparedVariant, Study, prepare_study
from simcluster.study.runner import run_prepared

_MOST_EVENTS, _MOST_ROWS = 100_000_000, 1_000_000
"""The most events and result rows to add: some seconds of work, and tens of megabytes."""


@dataclass(frozen=True)
class Request:
    """What a decision is judged by, and how to run the study that reports it."""

    objective: Objective
    replications: int | None
    """The number of replications, if the user gave one. The scenario already has it."""
    out: str | Path | NamedFolder | None
    execution: Execution

    def run(self, scenario: Scenario, command: str, traced: Collection[str] | None) -> StoredResult:
        """Run the study, and store the user's objective with it, so that its reports follow that.

        Traces are slow, so only `traced` policies get them, or all if None.
        """
        prepare = partial(prepare_study, scenario, engine=self.execution.engine, traced=traced)
        study = prepare(replications=self.replications)
        if more := self._replications_needed(study):
            study = prepare(replications=more)
        result = run_prepared(study, self.out, self.execution, command)
        if more:
            note = (
                f"It ran {more:,} replications, because the usual {scenario.run.replications:,} "
                "were too few to show a rare, costly event that could change the answer."
            )
            result.amend({"notes": [*result.record.notes, note]})
        if (objective := self.objective).asked:
            result.amend({"objective": {"by": objective.by, "require": objective.require}})
        return result

    def _replications_needed(self, study: Study) -> int | None:
        """Return the replications that would settle ties left by rare losses, or None if no more.

        The number is capped so that the study stays quick. One that the user fixed is left alone.
        """
        trees = (document_of(variant.scenario).tree for variant in study.variants)
        written = any(find(tree, ("run", "replications")) for tree in trees)
        if written or study.cap or study.precision or study.budget:
            return None
        count = study.scenario.run.replications
        if not (needed := max(self._needed_at(each, count) for each in study.points)):
            return None
        events = sum(effort(variant.scenario) for variant in study.distinct)
        most = min(_MOST_EVENTS / (events + 1), _MOST_ROWS / study.rows(1), limits.REPLICATIONS)
        if needed <= most:
            return needed
        return int(most) // 1000 * 1000 if most > 2 * count else None

    def _needed_at(self, point: list[PreparedVariant], count: int) -> int:
        """Return the replications that one point needs, or 0, judged on its first `count`."""
        if not any(variant.unseen_losses(job, count) for variant in point for job in variant.jobs):
            return 0
        outcomes = simulated([variant.scenario for variant in point], range(count), self.execution)
        ranking, needed = rank(outcomes, self.objective), 0
        for one in {0, ranking.order[0]}:
            for other in ranking.tied_with(one):
                pair = ranking.scores[one], ranking.scores[other]
                least, error = pair[0].least_error(pair[1]), pair[0].minus(pair[1]).standard_error
                # The error of a cost or a time is negligible only as a share of its mean.
                unit = pair[0].scale or 1.0
                if error is not None and weighs_on(least / unit, error / unit):
                    losses = [loss for sample in pair for loss in sample.rare_losses]
                    needed = max(needed, replications_to_show(costliest(losses)))
        return needed
