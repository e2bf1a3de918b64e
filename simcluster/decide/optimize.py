"""`optimize`: choose among its searches, and store what the search finds."""

from __future__ import annotations

from simcluster.decide.best_interval import best_interval
from simcluster.decide.best_spares import SPARES, best_spares, require_useful_spares
from simcluster.decide.best_value import best_value
from simcluster.decide.candidates import Request, errors_naming, how_to_set, one_variant
from simcluster.decide.choice import choice_of
from simcluster.decide.contests import stored_outcomes
from simcluster.decide.key_curve import require_a_number
from simcluster.decide.objective import Objective
from simcluster.decide.ranking import rank
from simcluster.decide.search_findings import Findings, store_findings
from simcluster.decide.target_value import target_value
from simcluster.errors import InputError, Problem, about, argument
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.key_info import KeyInfo, describe_key
from simcluster.store.result import StoredResult
from simcluster.units import parse_share, refusal

_INTERVALS = ("checkpoint.interval", "job.checkpoint.interval")
_SEARCHED_BY_GOODPUT = (
    "The search followed goodput: on the same GPUs, its best interval also has the lowest mean "
    "cost and finish time. Only the candidates in the table were weighed by the objective."
)


def optimize(
    scenario: Scenario,
    key: str | None,
    target: float | str | None,
    goal: Objective | None,
    policy: str | None,
    request: Request,
) -> StoredResult:
    """A study with the best interval, the best value of a key or the value that meets `target`."""
    scenario, notes = one_variant(scenario, policy)
    info = None if key is None else describe_key(scenario, key)
    findings: Findings
    if goal and target is None:
        goal.validate([scenario])
    if target is not None:
        with about("target"):
            if goal:
                hint = f"write it as a requirement, as in {argument('require', 'goodput>=95%')}"
                raise refusal("it cannot be given with an objective or a requirement", hint)
            if not 0 < (share := parse_share(target)) <= 1:
                raise refusal("it must be above 0 and at most 100%", "write a share such as 95%")
            if info is None:
                hint = f"name one, as in {argument('key', 'storage.bandwidth')}"
                raise refusal("a target needs a key to move", hint)
        require_a_number(info)
        notes += _interval_stays(scenario, info)
        with errors_naming("key"):
            result, findings = target_value(scenario, info, share, request)
    elif info is None or info.key in _INTERVALS:
        result, findings = best_interval(scenario, request)
        if goal:
            choice = choice_of(rank(list(stored_outcomes(result)), goal))
            findings = findings.model_copy(update={"choice": choice})
            notes += [_SEARCHED_BY_GOODPUT] * (goal.by != "goodput")
    elif goal:
        require_a_number(info)
        if info.key in SPARES:
            require_useful_spares(scenario, info.key)
        notes += _interval_stays(scenario, info)
        with errors_naming("key"):
            result, findings = best_value(scenario, info, goal, request)
    elif info.key in SPARES:
        result, findings = best_spares(scenario, info.key, request)
    else:
        cause = "only the checkpoint interval and spares have a best value of their own"
        hint = f"add the goodput to reach, as in {argument('target', '95%')}"
        hint += f", or an objective, as in {argument('by', 'cost')}"
        raise InputError(Problem(cause, hint, info.key))
    if goal:
        goal.store(result)
    store_findings(result, findings, notes)
    return result


def _interval_stays(scenario: Scenario, key: KeyInfo) -> list[str]:
    fixed = any(not isinstance(job.checkpoint.interval, str) for job in scenario.jobs)
    if not fixed or key.key.endswith(".interval") or ".recovery." in f".{key.key}":
        return []
    how = how_to_set("checkpoint.interval", "optimal")
    return [f"The checkpoint interval stays as written. With {how} it follows the key."]
