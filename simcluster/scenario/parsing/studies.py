"""Build a scenario and every variant that its policies and sweep make of it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, combinations, product

from simcluster.errors import InputError, Problem
from simcluster.scenario.model import HEADING_KEYS, STUDY_KEYS, UNCERTAIN, Scenario, limits
from simcluster.scenario.model.tree import KeyPath, Keys, dotted, section_at, size
from simcluster.scenario.parsing.build import build
from simcluster.scenario.parsing.defaults import left_out
from simcluster.scenario.parsing.document import Document, Variant
from simcluster.scenario.parsing.drawing import drawn_names, uncertainty_of
from simcluster.scenario.parsing.dumping import document_of
from simcluster.scenario.parsing.key_info import effective_values
from simcluster.scenario.parsing.merging import conflict
from simcluster.scenario.parsing.other_stops import resets
from simcluster.scenario.parsing.reading import Reader
from simcluster.scenario.parsing.resizing import with_work_as_set, with_work_gpus, work_sizes
from simcluster.scenario.parsing.spelling import POLICIES, TOGETHER
from simcluster.scenario.parsing.sweep import AxisValue, axis_path, changes_along, read_axes
from simcluster.scenario.parsing.uncertain import (
    names_in,
    overridden,
    read_entries,
    with_medians,
    without_entries,
)
from simcluster.units import printable, quoted
from simcluster.units.text import shortened

_EXAMPLES = 5
"""Most problems to report for one key, since one mistake can spoil hundreds of variants."""


def build_study(document: Document, earlier: Iterable[Problem] = ()) -> Scenario:
    """Return the base scenario, with its variants. Raises `InputError` with every problem."""
    study = Reader(document.tree, document.origin)
    policies, axes = _read_policies(study), read_axes(study)
    changes = [*policies.values(), *(change for axis in axes for change in changes_along(axis))]
    names = list(dict.fromkeys(n for tree in (document.tree, *changes) for n in names_in(tree)))
    base, reader = build_base(document, names)
    if not (policies or axes) or _too_many(policies, axes, study):
        _check_idle([base] if base else [], study)
        _raise_any([*earlier, *reader.problems, *study.problems])
        assert base is not None
        return base
    _check_overlaps(policies, axes, study)
    document = replace(document, own=base.document.own) if base else document
    parent = replace(document, left_out=document.left_out | left_out(base, reader.tree))
    variants, problems = _variants(parent, policies, axes, names, reader.problems)
    _check_idle([] if problems else [each.scenario for each in variants], study, base)
    if len({variant.scenario.serving is None for variant in variants}) > 1:
        cause = "some variants train and others serve, so their results cannot be compared"
        study.refuse(("policies",), cause, "put them in separate files")
    # What the base case merely lacks is no problem if every variant supplies it.
    _raise_any([*earlier, *reader.bad_values, *study.problems, *problems])
    base = base or variants[0].scenario
    document = replace(document, own=base.document.own, defaults=base.document.defaults)
    base = replace(base, document=None)
    return replace(base, document=replace(document, resolved=base, variants=tuple(variants)))


def build_base(document: Document, names: Sequence[str] = ()) -> tuple[Scenario | None, Reader]:
    """Return the scenario of some settings, ignoring policies and sweep, and their reader.

    `names` lists the entries of `uncertain` in the whole study.
    """
    reader = Reader(document.tree, document.origin)
    entries = read_entries(reader, names)
    try:
        reader.tree = with_medians(reader.tree, entries)
        scenario = build(reader, document)
        document = replace(document, own=document.own or scenario, defaults=tuple(reader.defaults))
        if scenario and entries:
            filled = replace(document, tree=reader.tree, resolved=scenario)
            uncertain = uncertainty_of(replace(scenario, document=filled), entries)
            scenario = replace(scenario, uncertain=uncertain)
    except InputError as error:
        reader.problems += error.problems
        return None, reader
    own = replace(document, resolved=scenario, variants=())
    return scenario and replace(scenario, document=own), reader


def unswept_values(scenario: Scenario) -> dict[str, float | str]:
    """Return what each swept key comes to without the sweep, if the file is whole without it."""
    document = document_of(scenario)
    axes = section_at(document.tree, "sweep").without(TOGETHER)
    if not axes or not (base := build_base(document)[0]):
        return {}
    found = effective_values(base, (axis_path(key, axis) for key, axis in axes.items()))
    return {key: value for key, value in zip(axes, found, strict=True) if value is not None}


def _check_idle(cases: list[Scenario], reader: Reader, base: Scenario | None = None) -> None:
    """Report a `times` entry of `uncertain` that multiplies nothing in any variant."""
    used = {name for case in (*cases, base) if case for name in drawn_names(case)}
    used |= {name for case in cases for name in case.document.given_way}
    for name in names_in(reader.tree) if cases else ():
        if name not in used:
            cause = "no such key holds a number above 0, so there is nothing to multiply"
            reader.refuse((UNCERTAIN, name), cause, "check the name, or give the key a value")


def _read_policies(reader: Reader) -> dict[str, Keys]:
    reader.entries("policies", POLICIES)
    policies = {}
    for name, change in section_at(reader.tree, "policies").items():
        if change is None or isinstance(change, Keys):
            policies[name] = change or Keys()
        else:
            hint = "write its settings, such as {checkpoint.interval: 1 h}, or {} for none"
            reader.refuse(("policies", name), f"{quoted(change)} does not fit here", hint)
    return policies


def _too_many(policies: dict[str, Keys], axes: list[list[AxisValue]], reader: Reader) -> bool:
    count = max(len(policies), 1) * math.prod(map(len, axes))
    most = min(limits.VARIANTS, limits.STUDY_VALUES // size(reader.tree.without(*STUDY_KEYS)))
    if count > most:
        shown = f"{count:,}" if count < 10**15 else "countless"
        cause = f"policies and points make {shown} variants, and this file's limit is {most:,}"
        reader.refuse(("sweep" if axes else "policies",), cause, "use fewer, or split the study")
    return count > most


def _check_overlaps(policies: dict[str, Keys], axes: list[list[AxisValue]], reader: Reader) -> None:
    changes = [(("policies", name), change) for name, change in policies.items()]
    swept = list(map(changes_along, axes))
    for path, change in [*changes, *((("sweep",), change) for change in chain(*swept))]:
        for name in sorted(change.keys() & HEADING_KEYS):
            reader.refuse((*path, name), "all variants share it", "remove it")
    for first, second in chain(*(product(one, other) for one, other in combinations(swept, 2))):
        if key := conflict(reader.tree, first, second) or resets(first, second):
            reader.refuse(("sweep", dotted(key)), "another axis sets it too", "keep one")
    for (path, change), at_point in product(changes, chain(*swept)):
        if key := conflict(reader.tree, at_point, change) or resets(at_point, change):
            cause = "the sweep sets it too, so this policy would ignore the swept values"
            reader.refuse((*path, *key), cause, "set it in only one of them")


def _variants(
    document: Document,
    policies: dict[str, Keys],
    axes: list[list[AxisValue]],
    uncertain: Sequence[str],
    known: list[Problem],
) -> tuple[list[Variant], list[Problem]]:
    """Return the variants and their problems. A problem that is not `known` names its variant."""
    variants = []
    by_place: dict[tuple[str, int | None], dict[Problem, Problem]] = {}
    names: list[str | None] = [*policies] or [None]
    sizes = work_sizes(document.tree)
    for entries, policy in product(product(*axes), names):
        point = {key: value for entry in entries for key, value in entry.point.items()}
        steps = [[entry.change for entry in entries], [policies[policy]] if policy else []]
        scenario, found = _build_changed(document, steps, uncertain, sizes)
        if scenario:
            # Where the file is incomplete by itself, its first variant stands for it.
            document = replace(document, own=scenario.document.own)
            sizes = sizes or work_sizes(scenario.document.tree)
            values = {key: value for entry in entries for key, value in entry.values.items()}
            variants.append(Variant(policy, point, values, scenario))
        for problem in found:
            here = by_place.setdefault((problem.key, problem.line), {})
            if problem not in here and len(here) < _EXAMPLES:
                shown = _labelled(problem, policy, point, document.tree)
                here[problem] = problem if problem in known else shown
    return variants, [problem for here in by_place.values() for problem in here.values()]


def _build_changed(
    document: Document,
    steps: list[list[Keys]],
    uncertain: Sequence[str],
    sizes: dict[KeyPath, int],
) -> tuple[Scenario | None, list[Problem]]:
    """Return the scenario after a point's changes and then a policy's, or else its problems."""
    tree, given_way = document.tree.without(*STUDY_KEYS), document.given_way
    try:
        for changes in steps:
            before = tree
            for change in changes:
                tree, gone = overridden(tree, change)
                given_way += tuple(gone)
            tree = with_work_as_set(before, tree, changes, sizes)
        tree = with_work_gpus(tree, sizes)
    except InputError as error:
        return None, list(error.problems)
    scenario, reader = build_base(replace(document, tree=tree, given_way=given_way), uncertain)
    # A `times` may be meant for other variants, and would be refused if this one ran alone.
    if scenario and (idle := set(names_in(tree)) - drawn_names(scenario)):
        own = replace(scenario.document, tree=without_entries(tree, list(idle)))
        scenario = replace(scenario, document=own)
    return scenario, reader.problems


def _labelled(
    problem: Problem, policy: str | None, point: dict[str, object], tree: Keys
) -> Problem:
    labels = [f"{key} = {value}" for key, value in point.items()]
    if policy is not None:
        line = tree["policies"].places[policy].line
        where = f" on line {line}" if line and line != problem.line else ""
        labels.insert(0, f"policy {policy}{where}")
    return replace(problem, variant=shortened(printable(", ".join(labels)), 300))


def _raise_any(problems: list[Problem]) -> None:
    ordered = sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0)
    if (more := len(ordered) - limits.PROBLEMS_SHOWN) > 1:
        ordered[limits.PROBLEMS_SHOWN :] = [Problem(f"and {more:,} more problems")]
    if ordered:
        raise InputError(*ordered)
