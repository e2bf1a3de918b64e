"""`optimize`: pick the question that the arguments ask, and store its answer."""

from __future__ import annotations

from simcluster.decide.advice import in_the_file
from simcluster.decide.best_interval import best_interval
from simcluster.decide.best_value import (
    SPARES,
    best_spares,
    best_value,
    demand_of,
    require_useful_spares,
    target_value,
)
from simcluster.decide.candidates import Request, errors_naming, how_to_set, one_variant
from simcluster.decide.objective import Objective
from simcluster.decide.search_findings import Optimum, store_findings
from simcluster.decide.searched_key import SearchedKey
from simcluster.errors import InputError, Problem, about, argument
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.store.result import StoredResult
from simcluster.units import parse_share

_INTERVALS = ("checkpoint.interval", "job.checkpoint.interval")


def optimize(
    file: Scenario,
    key: str | None,
    target: float | str | None,
    objective: Objective | None,
    policy: str | None,
    request: Request,
) -> StoredResult:
    """Return a study of the best interval, a key's best value, or the value that meets `target`."""
    scenario, notes = one_variant(file, policy)
    info = None if key is None else describe_key(scenario, key)
    share = None if target is None else _read_target(target, key, objective)
    if objective and info and demand_of(info.key):
        objective = _for_a_demand(scenario, info.key, objective)
    if objective:
        objective.validate([scenario])
    found: Optimum
    if info is None or (share is None and info.key in _INTERVALS):
        result, found = best_interval(scenario, objective, request)
    else:
        searched = SearchedKey(scenario, info)
        with errors_naming("key"):
            result, found = _search_key(searched, share, objective, request)
        notes += _interval_stays(scenario, info.key) if share or objective else []
    if objective:
        objective.store(result)
    settings = in_the_file(file, policy, found.settings)
    store_findings(result, found.model_copy(update={"settings": settings}), notes)
    return result


def _search_key(
    key: SearchedKey, target: float | None, objective: Objective | None, request: Request
) -> tuple[StoredResult, Optimum]:
    name = key.info.key
    if target:
        return target_value(key, target, request)
    if name in SPARES:
        require_useful_spares(key.scenario, name)
    if objective:
        return best_value(key, objective, request)
    if name in SPARES:
        return best_spares(key, request)
    if demand_of(name):
        raise _needs_a_requirement(name)
    cause = "only the checkpoint interval and spares have a best value of their own"
    hint = f"add the goodput to reach, as in {argument('target', '95%')}"
    raise InputError(
        Problem(cause, f"{hint}, or an objective, as in {argument('by', 'cost')}", name)
    )


def _read_target(target: float | str, key: str | None, objective: Objective | None) -> float:
    with about("target"):
        if objective:
            cause = "it cannot be given with an objective or a requirement"
            hint = f"write it as a requirement, as in {argument('require', 'goodput>=95%')}"
        elif not 0 < (share := parse_share(target)) <= 1:
            cause, hint = "it must be above 0 and at most 100%", "write a share such as 95%"
        elif key is None:
            cause = "a target needs a key to move"
            hint = f"name one, as in {argument('key', 'storage.bandwidth')}"
        else:
            return share
        raise InputError(Problem(cause, hint))


def _for_a_demand(scenario: Scenario, key: str, objective: Objective) -> Objective:
    """Keep only the requirements, which alone limit the work. Finish times show where they bind."""
    if not objective.requirements:
        raise _needs_a_requirement(key)
    timed = all(job.work for job in scenario.jobs)
    return Objective("finish" if timed else "goodput", objective.requirements)


def _needs_a_requirement(key: str) -> InputError:
    cause = f"the search is for the {demand_of(key)} that meets a requirement, and none is given"
    hint = f"add one, as in {argument('require', 'deadline_met>=90%')}"
    return InputError(Problem(cause, hint, key))


def _interval_stays(scenario: Scenario, key: str) -> list[str]:
    fixed = any(not isinstance(job.checkpoint.interval, str) for job in scenario.jobs)
    if not fixed or key.endswith(".interval") or ".recovery." in f".{key}" or demand_of(key):
        return []
    how = how_to_set("checkpoint.interval", "optimal")
    return [f"The checkpoint interval stays as written. With {how} it follows the key."]
