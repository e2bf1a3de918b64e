"""`sensitivity`: what each twofold improvement would gain, with the interval tuned again."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from simcluster.decide import candidates, tuning
from simcluster.decide.candidates import AS_WRITTEN, in_words, keeping_defaults, with_policies
from simcluster.decide.contests import choice_of, headline_field, stored_outcomes
from simcluster.decide.findings import Settings
from simcluster.decide.ranking import rank
from simcluster.decide.request import Request
from simcluster.decide.savings import savings, training_rows
from simcluster.decide.search_findings import Gain, ImprovementGain, Sensitivity, store_findings
from simcluster.decide.trials import QUICK, Trials
from simcluster.errors import InputError, Problem
from simcluster.scenario.model import UNCERTAIN, Failure, Renewal, Scenario, Straggler, limits
from simcluster.scenario.model.declaration import Better, Listed, Named, Shape, child, shape_for
from simcluster.scenario.model.hours import WEEK, gaps
from simcluster.scenario.model.tree import Items, KeyPath, Keys, Tree, dotted
from simcluster.scenario.parsing.drawing import drawn_names, entries_of
from simcluster.scenario.parsing.dumping import document_of, filled_settings
from simcluster.scenario.parsing.key_info import KeyInfo, describe_paths
from simcluster.scenario.parsing.loading import override
from simcluster.scenario.parsing.uncertain import with_medians
from simcluster.store.result import StoredResult
from simcluster.study.execution import Execution
from simcluster.units import HOUR

RETUNED = "re-tuned"


class Improvement(NamedTuple):
    """One key made twice as good, such as a halved restart time, with the overrides that do it."""

    key: str
    value: float
    improved: float
    change: str
    """The old and the new value as text: `6 min → 3 min`."""
    settings: Settings


def sensitivity(file: Scenario, policy: str | None, request: Request) -> StoredResult:
    """Return a study whose policies are the scenario, its re-tuning and each improvement."""
    (scenario, notes), objective = candidates.one_variant(file, policy), request.objective
    objective.validate([scenario])
    improved = _improved(scenario, request.execution, notes)
    policies: dict[str, Settings] = {AS_WRITTEN: {}}
    if tunable := tuning.is_tunable(scenario):
        policies[RETUNED] = _retuned(scenario, {}, request)
        notes += tuning.hindsight_notes(scenario)
    base, first = len(policies) - 1, len(policies)
    for number, (each, case) in enumerate(improved, 1):
        name = each.key if len(each.key) <= limits.NAME_LENGTH else f"improvement {number}"
        intervals = _retuned(case, policies[RETUNED], request) if tunable else {}
        policies[name] = each.settings | intervals
    sources: list[Failure | Straggler] = [*scenario.failures, *scenario.stragglers]
    if names := [source.name for source in sources if not isinstance(source.arrivals, Renewal)]:
        notes.append(f"Scripted and replayed sources have no rate to halve: {', '.join(names)}.")
    result = request.run(with_policies(scenario, policies), "sensitivity", {AS_WRITTEN})
    outcomes, rows = list(stored_outcomes(result)), result.record.rows_by_variant()
    scores = objective.scores(outcomes)

    def gain(index: int, over: int) -> Gain:
        own = scores[index]
        largest = max(training_rows(rows[index]), key=lambda row: row.task.gpus, default=None)
        return Gain(
            **headline_field(scenario.serving, own),
            gain=outcomes[index].minus(outcomes[over]),
            objective_gain=own.gain_over(scores[over]),
            **dict(savings(rows[index], rows[over])),
            interval_s=largest.interval_s if largest else None,
            settings=candidates.in_the_file(file, policy, policies[own.name]),
        )

    ranking, keys = rank(outcomes[first:], objective), [each.key for each, _ in improved]
    gains = [
        ImprovementGain(
            **improved[n][0]._asdict() | gain(first + n, base).model_dump(exclude_unset=True),
            indistinguishable_from=[keys[other] for other in ranking.tied_with(n)],
        )
        for n in ranking.order
    ]
    found = Sensitivity(
        as_written=gain(0, 0),
        retuned=gain(1, 0) if tunable else None,
        gains=gains,
        choice=choice_of(rank(outcomes, objective)) if objective.asked else None,
    )
    store_findings(result, found, notes)
    return result


def _improved(
    scenario: Scenario, execution: Execution, notes: list[str]
) -> list[tuple[Improvement, Scenario]]:
    """Return each improvement that changes the scenario, with the scenario that it makes.

    A key that was left at its default counts only if it changes a trial, since most do nothing.
    One that would take a range away is left out, with a note: certainty would pass for its gain.
    """
    found = []
    written = {dotted(path) for path, _ in _levers(document_of(scenario).tree, Scenario, ())}
    trials = Trials(scenario, QUICK, execution)

    def changes_a_trial(case: Scenario) -> bool:
        after, before = trials([case, scenario])
        return not np.array_equal(after.totals(), before.totals())

    for each in improvements(scenario):
        if (case := candidates.runnable(scenario, each.settings)) is None:
            continue
        if lost := drawn_names(scenario) - drawn_names(case):
            notes.append(f"{each.key} is left out, because its range is given as {min(lost)}.")
        elif case != scenario and (each.key in written or changes_a_trial(case)):
            found.append((each, case))
    if not found:
        cause = "the scenario has no delay, rate or bandwidth to improve"
        raise InputError(Problem(cause, "give it faults, a checkpoint's cost or recovery times"))
    return found


def _retuned(scenario: Scenario, before: Settings, request: Request) -> Settings:
    """Return the best intervals. Those from `before` stay unless beaten beyond a search's noise."""
    guess = tuning.at_first_guess(replace(scenario, document=None))
    trials = Trials(guess, QUICK, request.execution, request.objective)
    tuned, kept = tuning.tune(guess, trials), override(scenario, before)
    better = trials.prefers(tuned, kept)
    if request.objective.by == "deadline" and not (better or trials.prefers(kept, tuned)):
        # Level odds, as when no run is on time, must not hide a poor interval.
        better = Trials(guess, QUICK, request.execution).prefers(tuned, kept)
    return candidates.tuned_settings(scenario, tuned) if better else before


def improvements(scenario: Scenario) -> Iterator[Improvement]:
    """Yield each key that is declared better when higher or lower, made twice as good."""
    ranges = {entry.name: entry for entry in entries_of(scenario) if not entry.times}
    tree = with_medians(filled_settings(scenario), entries_of(scenario))
    levers = dict(_levers(tree, Scenario, ()))
    for path, info in describe_paths(scenario, levers).items():
        improve, entry = partial(_twice_as_good, info, levers[path]), ranges.get(info.key)
        value = entry.range.median if entry else info.value
        if value is None or info.value is None or (improved := improve(value)) == value:
            continue
        kind = entry.accepts.kind if entry else info.kind
        change = " → ".join(in_words(kind, each, 3) for each in (value, improved))
        settings = {info.key: info.write(improve(info.value))}
        if entry:
            settings[f"{UNCERTAIN}.{entry.name}"] = entry.range.written(entry.accepts, improve)
            change = f"median {change}"
        yield Improvement(info.key, value, improved, change, keeping_defaults(scenario, settings))
    yield from _cover_around_the_clock(scenario, tree)


def _cover_around_the_clock(scenario: Scenario, tree: Keys) -> Iterator[Improvement]:
    """Yield the improvement that lifts every `manual`'s working hours at once, if any has them."""
    at_work = [WEEK - sum(gaps(manual.hours)) for manual in scenario.manuals if manual.hours]
    if at_work:
        keys = [dotted(path) for path, _ in _levers(tree, Scenario, ()) if path[-1] == "hours"]
        name = keys[0] if len(keys) == 1 else "manual.hours"
        change = f"{min(at_work) / HOUR:.4g} h a week → around the clock"
        settings = keeping_defaults(scenario, dict.fromkeys(keys, "always"))
        yield Improvement(name, min(at_work), WEEK, change, settings)


def _twice_as_good(info: KeyInfo, better: Better, value: float) -> float:
    """Return half or double a value. A share goes half the way to 100%, and 0 spares become 1."""
    if better == "lower":
        return info.round(value / 2)
    if info.kind == "share":
        return (1 + value) / 2
    return min(max(2 * value, int(info.kind == "count")), info.high)


def _levers(tree: Tree, shape: Shape | None, path: KeyPath) -> Iterator[tuple[KeyPath, Better]]:
    """Yield the path of each key in these settings that can be improved, with its direction."""
    shape = shape_for(tree, shape)
    if isinstance(shape, Listed) and shape.named_by and isinstance(tree, Items):
        for item in tree:
            named = (*path, item[shape.named_by]) if shape.named_by in item else path
            yield from _levers(item, shape.item, named)
    for name, value in tree.items() if isinstance(tree, Keys) else ():
        key = shape.declared.get(name) if isinstance(shape, type) else None
        if not (key and key.better):
            yield from _levers(value, child(shape, name), (*path, name))
        elif isinstance(key.shape, Named):
            yield from (((*path, name, entry), key.better) for entry in value)
        else:
            yield (*path, "mtbf" if name == "observed" else name), key.better
