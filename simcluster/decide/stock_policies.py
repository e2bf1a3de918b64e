"""The policies that `compare` tries when it is given none."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from simcluster.analytic import job_terms
from simcluster.decide.candidates import AS_WRITTEN, for_every_job, for_every_tier, with_policies
from simcluster.decide.findings import Settings
from simcluster.errors import InputError
from simcluster.scenario.derived.intervals import with_intervals_fixed
from simcluster.scenario.derived.rates import nominal_mtbf
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import dotted
from simcluster.scenario.parsing.dumping import filled_settings
from simcluster.scenario.parsing.loading import variants
from simcluster.scenario.parsing.merging import job_sections
from simcluster.study.preparation import prepare_study
from simcluster.units import format_duration

_LOCAL_STALL_S, _LOCAL_RESTORE_S = 2.0, 30.0
_SCHEDULES: dict[str, Settings] = {
    "lazy": {"schedule": {"kind": "lazy", "shape": 0.8}},
    "adaptive": {"schedule": {"kind": "adaptive", "memory": 20}},
}


class Stock(NamedTuple):
    """The settings of one built-in policy, and what it assumes."""

    settings: Settings
    assumed: str | None = None
    """The figures that the policy needs and the scenario does not give, in words."""


def stock_policies(scenario: Scenario) -> tuple[dict[str, Stock], list[str]]:
    """Return the stock policies that can run at every point and differ, and notes on the rest."""
    policies, seen = {AS_WRITTEN: Stock({})}, [_behaviour(scenario)]
    left_out: dict[str, list[str]] = defaultdict(list)
    for name, policy in _serving() if scenario.serving else _training(scenario):
        try:
            trial = with_policies(scenario, {name: policy.settings})
            prepare_study(trial)
        except InputError as error:
            left_out[error.problems[0].cause].append(name)
            continue
        if (behaviour := _behaviour(trial)) in seen:
            left_out[f"it is the same as “{list(policies)[seen.index(behaviour)]}”"].append(name)
        else:
            policies[name] = policy
            seen.append(behaviour)
    notes = [
        f"Left out of the stock policies: {', '.join(names)} ({why})."
        for why, names in left_out.items()
    ]
    return policies, notes


def _behaviour(scenario: Scenario) -> list[Scenario]:
    """Return the variants with named intervals in seconds, so that equal policies compare equal."""
    return [with_intervals_fixed(variant.scenario) for variant in variants(scenario)]


def _serving() -> Iterator[tuple[str, Stock]]:
    for placement in ("packed", "spread"):
        yield placement, Stock({"serving.placement": placement})


def _training(scenario: Scenario) -> Iterator[tuple[str, Stock]]:
    checkpoints = [job.checkpoint for job in scenario.jobs]
    tiered = any(checkpoint.local for checkpoint in checkpoints)
    fixed = {"schedule": "fixed"} if any(c.schedule.kind != "fixed" for c in checkpoints) else {}

    def policy(assumed: str | None = None, **keys: object) -> Stock:
        return Stock(for_every_job(scenario, fixed | keys), assumed)

    yield "hourly", policy(interval="1 h")
    if all(nominal_mtbf(scenario, job) == math.inf for job in scenario.jobs):
        yield "never", policy(interval="never")
    elif tiered:
        yield "one tier", policy(interval="daly", local=None)
        for name in checkpoints[0].tier_names:
            yield f"without {name}", Stock(for_every_job(scenario, {f"local.{name}": None}))
        for name, keys in {"daly": {}, **_SCHEDULES}.items():
            settings = policy(interval="daly", **keys).settings
            yield name, Stock(settings | for_every_tier(scenario, "daly"))
    else:
        yield "young", policy(interval="young")
        yield "daly", policy(interval="daly")
        for name, keys in _SCHEDULES.items():
            yield name, policy(interval="daly", **keys)
        keys, assumed = _two_tiers(scenario)
        yield "two-tier", policy(assumed, **keys)
    if any(checkpoint.mode == "sync" for checkpoint in checkpoints):
        no_drag = "a background write does not slow training"
        assumed_drag = None if all(checkpoint.drag for checkpoint in checkpoints) else no_drag
        yield "async", policy(assumed_drag, mode="async", interval="daly")
    jobs = dict(
        zip(map(dotted, job_sections(filled_settings(scenario))), scenario.jobs, strict=True)
    )
    if any(failure.notice for failure in scenario.failures):
        for answer in ("ignore", "now", "batch", "save"):
            yield f"notices: {answer}", Stock({f"{key}.on_notice": answer for key in jobs})
    if unsaved := [key for key, job in jobs.items() if job.allocation and not job.allocation.save]:
        yield "save at the limit", Stock({f"{key}.allocation.save": "true" for key in unsaved})


def _two_tiers(scenario: Scenario) -> tuple[Settings, str]:
    """Return settings that add a local tier, never slower than the durable one, and their words."""
    job = max(scenario.jobs, key=lambda job: job.nodes)
    terms = job_terms.terms(scenario, job)
    durable_restore = terms.read + (job.recovery.restore.mean if job.recovery.restore else 0)
    stall = format_duration(min(_LOCAL_STALL_S, terms.pause))
    restore = format_duration(min(_LOCAL_RESTORE_S, durable_restore))
    tier = {"interval": "daly", "stall": stall, "restore": restore, "replica": "node"}
    local = {f"local.{key}": value for key, value in tier.items()}
    assumed = f"a local checkpoint pauses the job for {stall} and restores in {restore}"
    if durable_restore <= _LOCAL_RESTORE_S:
        assumed += ", as a durable one does"
    return {"interval": "daly", **local}, assumed
