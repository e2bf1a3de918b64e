"""`optimize` with a key and a goal: the best value of those that meet the requirements.

The search looks to both sides until things get worse, and then closes in on its favourite. A value
that meets a requirement only within chance would often miss it in the final replications, so one
that meets it beyond chance comes first.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from simcluster import analytic
from simcluster.decide.candidates import AS_WRITTEN, BEST, Request, with_policies
from simcluster.decide.choice import choice_of
from simcluster.decide.contests import stored_outcomes
from simcluster.decide.key_curve import EVENTS, KeyCurve, Point
from simcluster.decide.objective import Objective
from simcluster.decide.ranking import rank
from simcluster.decide.search_findings import BestValue, ValuePoint
from simcluster.decide.trials import Trials, effort
from simcluster.decide.tuning import FLAT
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.key_info import KeyInfo
from simcluster.stats.outcomes import Outcomes, cost_basis
from simcluster.store.result import StoredResult

_PATIENCE = 3
"""A trial ends at this many times the time that its work should need, unless it is due later."""
_RUNS_FOR_A_CHANCE, _MOST_STEPS = 1024, 40

_Point = Point[Outcomes]
_Standing = tuple[float, bool, float]
"""The lowest is best: the shortfall from the requirements, any doubt of them, the objective."""


def best_value(
    scenario: Scenario, key: KeyInfo, goal: Objective, request: Request
) -> tuple[StoredResult, BestValue]:
    """Search along the key, and run the value found beside the scenario as written."""
    trials = Trials.sized_for(scenario, EVENTS, request.execution)
    if goal.counts_runs and trials.count > 1:
        trials = Trials(max(trials.count, _RUNS_FOR_A_CHANCE), request.execution)
    search = _Search(scenario, key, goal, trials)
    best, curve = search.run(), search.curve
    study = with_policies(scenario, {AS_WRITTEN: {}, BEST: best.settings})
    result = request.run(study, f"optimize --key {key.key}{goal.flags}", None)
    points, standings = curve.points, search.standings()
    samples = [point.sample for point in points]
    ends = {points[0].value: key.low, points[-1].value: key.high}
    return result, BestValue(
        question="value",
        key=key.key,
        value=None if standings[best.value][0] else best.value,
        shown=curve.described(best.value),
        written=None if key.value is None else curve.described(key.value),
        at_an_end=ends.get(best.value, best.value) != best.value != key.value,
        settings=best.settings,
        choice=choice_of(rank(list(stored_outcomes(result)), goal)),
        cost_per=cost_basis(samples),
        curve=[
            ValuePoint(
                **dict(curve.described(point.value)),
                objective=score.estimate(),
                eligible=not standings[point.value][0],
            )
            for point, score in zip(points, goal.scores(samples), strict=True)
        ],
        search_replications=trials.count,
    )


class _Search:
    def __init__(self, scenario: Scenario, key: KeyInfo, goal: Objective, trials: Trials) -> None:
        self._goal, self._trials = goal, trials
        self.curve = KeyCurve(scenario, key, trials.count, self._measure)

    def run(self) -> _Point:
        """The favourite, once nothing between it and its neighbours is left to try."""
        self.curve.explore(self._walk)
        for _ in range(_MOST_STEPS):
            points, best = self.curve.points, self._favourite()
            at = [point.value for point in points].index(best.value)
            beside = (points[n] for n in (at - 1, at + 1) if 0 <= n < len(points))
            if not list(filter(None, map(partial(self.curve.between, best), beside))):
                break
        return self._favourite()

    def standings(self) -> dict[float, _Standing]:
        """Of each value tried."""
        points, goal, found = self.curve.points, self._goal, {}
        for point, score in zip(points, goal.scores([p.sample for p in points]), strict=True):
            checks = [each.check(point.sample) for each in goal.requirements]
            found[point.value] = (
                goal.shortfall(point.sample, checks),
                not all(check.sure and check.met for check in checks),
                -score.merit,
            )
        return found

    def _measure(self, case: Scenario) -> Outcomes:
        # Starved of spares, fixed work would crawl on to the horizon, at great cost.
        due = [job.start + max([job.deadline or 0.0, *self._goal.times()]) for job in case.jobs]
        horizon = min(case.run.horizon, max(_PATIENCE * analytic.expected_end(case), *due))
        return self._trials([replace(case, run=replace(case.run, horizon=horizon))])[0]

    def _walk(self, last: _Point | None, numbers: Iterable[float]) -> None:
        """Try the numbers in turn, until two in a row gain nothing on a value that would do."""
        idle, most_effort = 0, 64 * effort(self.curve.scenario) + 1000
        for number in numbers:
            point = self.curve.at(number, most_effort)
            if point is None and last:
                point = self.curve.farthest(last.value, number, most_effort)
            if point is None or point is last:
                continue
            standings = self.standings()
            own, before = standings[point.value], standings[(last or point).value]
            idle, last = idle + 1 if own > before or (own == before and not own[1]) else 0, point
            if idle == 2:
                return

    def _favourite(self) -> _Point:
        """Of those as good as the best: the one that pays least, and then changes least."""
        standings, start = self.standings(), self.curve.start
        *eligibility, top = min(standings.values())
        slack = FLAT * (top if self._goal.by in ("cost", "finish") else 1.0)
        near = [
            point
            for point in self.curve.points
            if [*standings[point.value][:2]] == eligibility
            and standings[point.value][2] <= top + slack
        ]
        rates = {point.value: point.sample.hourly_bill() for point in near}
        if self._goal.by == "cost" and len(set(rates.values())) > 1:
            return min(near, key=lambda point: standings[point.value])
        return min(near, key=lambda p: (rates[p.value], abs(p.value - start)))
