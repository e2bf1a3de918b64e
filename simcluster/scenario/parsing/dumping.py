"""Turn a scenario back into settings, and into YAML with its defaults filled in.

A default that follows other keys is written as the word for it, such as `all` or `auto`, so
that it goes on following them in policies, sweeps and later overrides.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from simcluster.errors import InputError, Problem
from simcluster.scenario.model import (
    PHASES,
    SHARED_SECTIONS,
    STUDY_KEYS,
    TRAINING_SECTIONS,
    UNCERTAIN,
    Replay,
    Scenario,
    Source,
    Straggler,
)
from simcluster.scenario.model.declaration import (
    REQUIRED,
    Listed,
    Model,
    Shape,
    bare_value,
    child,
    shape_for,
)
from simcluster.scenario.model.tree import (
    NOWHERE,
    Items,
    KeyPath,
    Keys,
    Tree,
    dotted,
    find,
    from_python,
    item_names,
    nested,
    one_line,
    section_at,
)
from simcluster.scenario.parsing.caveats import perfect_scaling
from simcluster.scenario.parsing.document import Document
from simcluster.scenario.parsing.merging import (
    apply,
    conflict,
    job_sections,
    leaves,
    merge,
    with_setting,
)
from simcluster.scenario.parsing.yaml_text import write_yaml
from simcluster.units import format_duration


def dump(scenario: Scenario) -> str:
    """Return YAML that loads, from any folder, to the same scenario and the same variants."""
    tree = filled_settings(scenario)
    if policies := tree.get("policies"):
        tree["policies"] = _all_flat(policies)
    if together := find(tree, ("sweep", "together")):
        tree["sweep"] = tree["sweep"].replacing("together", _all_flat(together))
    return write_yaml(tree, _comments(scenario, tree))


def default_notes(scenario: Scenario) -> list[str]:
    """Return a sentence for each default that the scenario or any of its variants uses."""
    document = document_of(scenario)
    cases = [variant.scenario for variant in document.variants] or [scenario]
    users: dict[str, set[int]] = {}
    for number, case in enumerate(cases):
        for default in case.document.defaults if case.document else ():
            if default.note:
                users.setdefault(default.note, set()).add(number)
    notes = list(_notes_on_resizing(scenario, document))
    for note, numbers in users.items():
        share = f" This concerns {len(numbers):,} of the {len(cases):,} variants."
        notes.append(note + share * (len(numbers) < len(cases)))
    return notes


def _notes_on_resizing(scenario: Scenario, document: Document) -> Iterator[str]:
    """Yield what an override of the size did to the job's pace, and to an interval in steps."""
    if not document.scaled_from:
        return
    yield perfect_scaling(document.scaled_from)
    written, (job, *others) = find(document.tree, ("checkpoint", "interval")), scenario.jobs
    own = any(
        find(each, ("checkpoint", "interval")) for each in job_sections(document.tree).values()
    )
    if "step" in str(written) and not (own or others or document.variants):
        time = format_duration(job.seconds_of(cast(float, job.checkpoint.interval)))
        yield f"It still saves every {written}, which is now {time} of training."


def _with_defaults(document: Document) -> Keys:
    """Return the settings with each default written where it changes no variant.

    That is the top level if all variants use it, and else each policy that does at every point.
    """
    tree, variants = document.tree, document.variants
    used = [{d.path: d.setting for d in v.scenario.document.defaults} for v in variants]
    shared = {}
    for path, setting, _ in document.defaults:
        # A variant without a dead time has no such count, or has one of its own.
        absent = setting if path[-2:-1] == ("observed",) else None
        has_home = path[:1] != ("failures",) or find(tree, path[:-1]) is not None
        if setting and has_home and all(own.get(path, absent) == setting for own in used):
            shared[path] = setting
            tree = with_setting(tree, path, setting)
    policies = Keys(section_at(tree, "policies").entries())
    for name in dict.fromkeys(variant.policy for variant in variants if variant.policy):
        first, *rest = (own for v, own in zip(variants, used, strict=True) if v.policy == name)
        for path, setting in first.items():
            if path[-1:] == ("queue",):
                continue  # In a policy it would override one that the user later gives the job.
            if setting and path not in shared and all(own.get(path) == setting for own in rest):
                change = nested(path, from_python(setting))
                if conflict(tree, change, policies[name] or Keys(), nulls=True) is None:
                    policies[name] = merge(policies[name], change, Scenario, ())
    return tree.replacing("policies", policies)


def filled_settings(scenario: Scenario) -> Keys:
    """Return the scenario's settings as written, with every default that applies filled in."""
    document = document_of(scenario)
    written = _with_defaults(document)
    implied: dict[str, object] = {"name": scenario.name}
    if scenario.serving is None and written.get("jobs") is None:
        implied["job"] = {}
    tree = Keys([*_tree(implied).entries(), *written.only(*written.given()).entries()])
    # A default, once written, would take the place of a range's median.
    changes = [tree, *section_at(tree, "policies").values()]
    ranges = (each for change in changes for each in section_at(change, UNCERTAIN).items())
    unfilled = {name for name, entry in ranges if find(entry, ("times",)) is None}
    # A written 0 would silence the note that the key was left out.
    unfilled |= {dotted(path) for path, setting, _ in document.defaults if not setting}
    # Zeros would say something of recovery, and so keep its default from whatever needs it.
    base, *cases = (
        any(default.path[:1] == ("recovery",) for default in case.defaults)
        for case in (document, *(variant.scenario.document for variant in document.variants))
    )
    if (any(cases) and not base) or not any(find(tree, ("recovery", phase)) for phase in PHASES):
        unfilled |= {f"recovery.{phase}" for phase in PHASES}
    filled = _filled(tree.without(*STUDY_KEYS), Scenario, (), unfilled)
    assert isinstance(filled, Keys)
    if scenario.serving:
        filled = filled.without(*TRAINING_SECTIONS)
    return Keys([*filled.entries(), *(e for e in tree.entries() if e[0] in STUDY_KEYS and e[1])])


def _filled(tree: Tree, shape: Shape | None, path: KeyPath, unfilled: set[str]) -> Tree:
    if isinstance(tree, Items):
        named = zip(item_names(tree), tree.entries(), strict=True)
        return Items((_filled(v, child(shape, 0), (*path, n), unfilled), p) for n, (v, p) in named)
    in_job = path[:-1] == ("job",) or path[:-2] == ("jobs",)
    # A default in a job's own section would hide the top-level value.
    if not isinstance(tree, Keys) or (in_job and path[-1] in SHARED_SECTIONS):
        return tree
    given = tree.given()
    if isinstance(shape, type):
        defaults = _defaults(given, shape, path).items()
        given = {
            k: from_python(v) for k, v in defaults if dotted((*path, k)) not in unfilled
        } | given
        given = {key: given[key] for key in shape.declared if key in given}
    return Keys(
        (key, _filled(value, child(shape, key), (*path, key), unfilled), NOWHERE)
        for key, value in given.items()
    )


def _defaults(given: dict[str, Tree], shape: type[Model], path: KeyPath) -> dict[str, object]:
    defaults: dict[str, object] = {}
    skipped = shape.inapplicable(given)
    for name, key in shape.declared.items():
        has_rival = key.rivals & {*given, *defaults}
        if key.default not in (None, REQUIRED) and name not in skipped and not has_rival:
            defaults[name] = key.default
    if path == ("recovery",):
        defaults |= dict.fromkeys(PHASES, "0 s")
    if issubclass(shape, Source) and "log" in given:
        defaults["scope"] = "node"
    if shape is Straggler and "events" in given:
        defaults["lasts"] = "forever"
    return defaults


def _all_flat(changes: Tree) -> Tree:
    """Return a list of overrides, or overrides by name, each with dotted keys."""
    if isinstance(changes, Keys):
        return Keys((name, _flat(change), place) for name, change, place in changes.entries())
    assert isinstance(changes, Items)
    return Items((_flat(change), place) for change, place in changes.entries())


def _flat(change: Tree) -> Tree:
    """Return an override with dotted keys in place of nested sections, unless that is ambiguous."""
    if not isinstance(change, Keys) or not _flattens(change):
        return change
    return Keys((dotted(path), value, NOWHERE) for path, value in leaves(change, Scenario))


def _flattens(section: Keys) -> bool:
    return all(
        key == key.strip()
        and "." not in key
        and (not isinstance(value, Keys) or (value and _flattens(value)))
        for key, value in section.items()
    )


def _comments(scenario: Scenario, tree: Keys) -> dict[KeyPath, str]:
    """Return the stored copy's comments: what `auto` and `all` come to, and unwritten defaults."""
    meanings: dict[KeyPath, str] = {("run", "horizon"): format_duration(scenario.run.horizon)}
    meanings |= {("failures", source.name, "kind"): source.kind for source in scenario.failures}
    if scenario.jobs and scenario.cluster.sized and len(sections := job_sections(tree)) == 1:
        meanings[(*next(iter(sections)), "gpus")] = str(
            scenario.jobs[0].nodes * scenario.cluster.gpus_per_node
        )
    if scenario.serving:
        meanings["serving", "need"] = str(scenario.serving.need)
    words = {path: text for path, text in meanings.items() if find(tree, path) in ("auto", "all")}
    return words | {(): "\n".join(dict.fromkeys(_unwritten_defaults(scenario, tree)))}


def _unwritten_defaults(scenario: Scenario, tree: Keys) -> Iterator[str]:
    """Yield a line for each default that only some variants use, and that so has no place."""
    for variant in document_of(scenario).variants:
        for path, setting, _ in variant.scenario.document.defaults:
            homes = (tree, find(tree, ("policies", variant.policy or "")))
            names = (path, (dotted(path),))
            if setting and not any(find(home, name) for home in homes for name in names):
                value = one_line(from_python(setting))
                yield f"Variants that need {dotted(path)} take the default: {value}"


def document_of(scenario: Scenario) -> Document:
    """Return the settings that give this scenario: as written, or rebuilt if code changed it."""
    document: Document | None = scenario.document
    if document is None:
        document = Document(Keys(), scenario.name, NOWHERE, Path.cwd())
    if document.resolved == scenario:
        return document
    loaded, settings = document.resolved, settings_of(scenario)
    # No default follows these keys, so a change of them leaves the rest as it was written.
    if loaded and scenario == replace(loaded, name=scenario.name, run=scenario.run):
        before = settings_of(loaded)["run"]
        run = {key: value for key, value in settings["run"].items() if value != before[key]}
        tree = apply(document.tree, _tree({"name": scenario.name, "run": run}))
    else:
        _share_between_jobs(settings, scenario)
        _name_logs(settings, scenario, document)
        study = document.tree.only(*STUDY_KEYS, UNCERTAIN)
        tree = Keys([*_tree(settings).entries(), *study.entries()])
        document = replace(document, defaults=())
    return replace(document, tree=tree, resolved=None)


def settings_of(scenario: Scenario) -> dict[str, Any]:
    """Return every key of a scenario, except file names, as exact text in base units."""
    return _exact(scenario, Scenario)


def _tree(settings: dict[str, Any]) -> Keys:
    tree = from_python(settings)
    assert isinstance(tree, Keys)
    return tree


def _share_between_jobs(settings: dict[str, Any], scenario: Scenario) -> None:
    """Move the settings that all jobs share to the top level, where overrides expect them."""
    jobs = list((settings["jobs"] or {}).values())
    for section in SHARED_SECTIONS if jobs else ():
        owns = [job[section] for job in jobs]
        settings[section] = {
            key: value
            for key, value in owns[0].items()
            if all(key in own and own[key] == value for own in owns)
        }
        for job in jobs:
            job[section] = {k: v for k, v in job[section].items() if k not in settings[section]}
    if len(jobs) == 1 and len(scenario.jobs[0].span(scenario.cluster)) == scenario.cluster.nodes:
        jobs[0]["nodes"] = "all"


def _name_logs(settings: dict[str, Any], scenario: Scenario, document: Document) -> None:
    """Copy each replay's file name and options into `settings`, from those it was loaded from."""
    loaded = document.resolved.sources_by_path if document.resolved else {}
    for path, source in scenario.sources_by_path.items():
        if not isinstance(source.arrivals, Replay):
            continue
        before = loaded[path].arrivals if path in loaded else None
        same = isinstance(before, Replay) and before.log == source.arrivals.log
        if not same or not (written := section_at(document.tree, *path)):
            cause = "a log that was put in by code has no file to name"
            hint = "set it with override, by its path"
            raise InputError(Problem(cause, hint, dotted((*path, "log"))))
        own = settings[str(path[0])][source.name]
        own |= written.only(*Replay.declared).without(*own)


def _exact(value: Any, shape: Shape | None) -> Any:
    if value is None:
        return None
    if not isinstance(value, Model) and (bare := bare_value(shape)):
        return bare.exact_text(value)
    if isinstance(shape_for(value, shape), Listed):
        return [_exact(item, child(shape, 0)) for item in value]
    entries = value.to_keys() if isinstance(value, Model) else dict(value)
    return {key: _exact(inner, child(shape, key)) for key, inner in entries.items()}
