"""Write the candidates of a decision as overrides, which the user can also apply with `--set`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from simcluster.decide.findings import Settings
from simcluster.errors import InputError, Problem, argument, on_command_line
from simcluster.scenario.model import Interval, Scenario, values
from simcluster.scenario.model.tree import dotted, find
from simcluster.scenario.parsing.dumping import document_of, filled_settings
from simcluster.scenario.parsing.loading import override, variants
from simcluster.scenario.parsing.merging import job_sections
from simcluster.scenario.parsing.resizing import BATCH, SCALED, sets_key
from simcluster.study.assumptions import overridden_settings
from simcluster.study.preparation import prepare_study
from simcluster.units import HOUR, MINUTE, YEAR, format_duration, parse_duration, quoted
from simcluster.units.formats import format_in
from simcluster.units.text import either

AS_WRITTEN, BEST = "as written", "best"
"""The names of the policies for the scenario as written, and for the best that was found."""


def with_policies(scenario: Scenario, policies: Mapping[str, Settings]) -> Scenario:
    """Return the scenario with these policies in place of its own."""
    return override(scenario, {"policies": policies})


def one_variant(scenario: Scenario, policy: str | None) -> tuple[Scenario, list[str]]:
    """Return the scenario under one policy (by default the first) with no sweep, and notes."""
    notes = []
    if variants(scenario)[0].point:
        try:
            scenario, where = override(scenario, {"sweep": None}), "the file's own values"
        except InputError:
            where = "its first point"
        other = f"Choose another point with {how_to_set()}."
        notes.append(f"The sweep is left out, so this is for {where}. {other}")
    by_policy = {variant.policy: variant for variant in reversed(variants(scenario))}
    if policy is not None and policy not in by_policy:
        names = [name for name in reversed(by_policy) if name is not None]
        hint = f"write {either(names)}" if names else "the scenario has none, so leave this out"
        raise InputError(Problem(f"there is no policy {quoted(policy)}", hint, argument("policy")))
    chosen = variants(scenario)[0] if policy is None else by_policy[policy]
    if chosen.policy is not None:
        notes.append(f"This is for the policy “{chosen.policy}”.")
        if policy is None and len(by_policy) > 1:
            notes[-1] += f" Choose another with {argument('policy')}."
        for key in overridden_settings(scenario, chosen.policy):
            notes.append(f"That policy sets {key}, so {how_to_set()} did not change it.")
    return chosen.scenario, notes


def in_the_file(file: Scenario, policy: str | None, settings: Settings) -> Settings:
    """Return the settings for a policy as overrides of the file that holds it.

    They go inside the policy if its own keys would hide them, or another policy refuses them.
    """
    if (name := policy or variants(file)[0].policy) is None:
        return settings

    def effect(overrides: Settings) -> list[Scenario]:
        return [
            each.scenario for each in variants(override(file, overrides)) if each.policy == name
        ]

    whole = settings | _scaled_work(file, name, settings)
    inside = {f"policies.{name}.{key}": value for key, value in whole.items()}
    with suppress(InputError):
        if effect(settings) == effect(inside):
            return settings
    return inside


def _scaled_work(file: Scenario, policy: str, settings: Settings) -> Settings:
    """Return a policy's own work and step time, scaled to any new size that the settings give.

    A policy that sets both a size and work means that work at that size, so they go together.
    """
    tree = document_of(file).tree
    written = tree["policies"][policy]
    keys = ((*job, key) for job in job_sections(tree) for key in (*SCALED, BATCH))
    if not written or not any(sets_key(tree, written, key) for key in keys):
        return {}
    before = one_variant(file, policy)[0]
    paths = job_sections(document_of(before).tree)
    return {
        dotted((*path, key)): values.write("duration", getattr(new, key), 6)
        for path, old, new in zip(paths, before.jobs, override(before, settings).jobs, strict=True)
        for key in SCALED
        if getattr(new, key) != getattr(old, key)
        and new.nodes != old.nodes
        and not (key == "work" and find(document_of(before).tree, (*path, "tokens")))
    }


def keeping_defaults(scenario: Scenario, settings: Settings) -> Settings:
    """Return the settings, after any default time that they would otherwise switch off.

    A scenario gets a default recovery only while it gives no phase of one, so setting one phase
    would make the others free. Likewise a source's outage would take away its default repair.
    """
    kept = {}
    for path, setting, _ in document_of(scenario).defaults:
        if setting and path[-1] not in ("dead_time", "queue"):
            section = ".recovery." if path[0] == "recovery" else f".{dotted(path[:-1])}."
            keys = (key for key in settings if not key.endswith((".mtbf", ".rate")))
            if any(section in f".{key}" for key in keys):
                kept[dotted(path)] = setting
    return kept | settings


def runnable(scenario: Scenario, settings: Settings) -> Scenario | None:
    """Return the scenario with these settings, or None if it would be refused."""
    with suppress(InputError):
        prepare_study(case := override(scenario, settings))
        return case
    return None


def how_to_set(key: str = "", value: str = "") -> str:
    """Return the way to change a key, for a message: `--set`, or in Python, `override`."""
    if on_command_line.get():
        return argument("settings", f"{key}={value}" if key else "")
    return f'override(scenario, {{"{key}": "{value}"}})' if key else "`override`"


@contextmanager
def errors_naming(name: str) -> Iterator[None]:
    """Make errors in an override name this argument, and not the user's settings."""
    try:
        yield
    except InputError as error:
        ours, theirs = argument(name), argument("settings")
        problems = (replace(p, file=ours) if p.file == theirs else p for p in error.problems)
        raise InputError(*problems) from None


def for_every_job(scenario: Scenario, checkpoint: Settings) -> Settings:
    """Return settings that give every job these checkpoint keys, whether or not it has its own."""
    jobs, settings = job_sections(filled_settings(scenario)), {}
    for key, value in checkpoint.items():
        section = ("checkpoint", key.partition(".")[0])
        own = [path for path, job in jobs.items() if find(job, section) is not None]
        if len(own) < len(jobs):
            settings[f"checkpoint.{key}"] = value
        settings |= {f"{dotted(path)}.checkpoint.{key}": value for path in own}
    return settings


def for_every_tier(scenario: Scenario, interval: str) -> Settings:
    """Return settings that give this interval to every local tier whose checkpoints take time."""
    keys = {
        job.name: [
            f"{job.checkpoint.tier_key(t)}.interval" for t in job.checkpoint.local if t.stall
        ]
        for job in scenario.jobs
    }
    first, *others = keys.values()
    if all(own == first for own in others):
        return for_every_job(scenario, dict.fromkeys(first, interval))
    return {f"jobs.{job}.checkpoint.{key}": interval for job, own in keys.items() for key in own}


def tuned_settings(scenario: Scenario, tuned: Scenario) -> Settings:
    """Return the settings that give `scenario` the checkpoints of its tuned copy."""
    settings: Settings = {}
    for old, new in zip(scenario.jobs, tuned.jobs, strict=True):
        was, now, changes = old.checkpoint, new.checkpoint, Settings()
        if now.interval != was.interval:
            changes["interval"] = _written(now.interval)
        for tier, before in zip(now.local, was.local, strict=True):
            if tier != before:
                changes[f"{now.tier_key(tier)}.interval"] = _written(tier.interval)
        if now.schedule != was.schedule:
            changes["schedule"] = {"kind": "lazy", "shape": now.schedule.shape}
        if len(scenario.jobs) == 1:
            return for_every_job(scenario, changes)
        settings |= {f"jobs.{old.name}.checkpoint.{key}": value for key, value in changes.items()}
    return settings


def in_words(kind: values.Quantity, number: float, digits: int) -> str:
    """Format a value as people give it: a short delay in seconds, an MTBF in hours, or `15T`."""
    if kind == "duration" and 1 <= number < 10 * MINUTE and number % MINUTE:
        return f"{number:.{digits}g} s"
    if kind == "duration" and number and not number % (1000 * HOUR) and number % YEAR:
        return f"{number / HOUR:,.0f} h"
    if kind == "duration":
        return format_duration(number, digits)
    if kind == "number" and number >= 1e6:
        return format_in(number, {"M": 1e6, "B": 1e9, "T": 1e12}, digits).replace(" ", "")
    return values.write(kind, number, digits)


def _written(interval: Interval) -> str:
    """Format an interval as the answer does, or in seconds if that would round it."""
    if isinstance(interval, str):
        return interval
    words = format_duration(interval)
    return words if parse_duration(words) == interval else f"{interval:.12g} s"
