"""The sentences and tables that say what a sweep shows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from simcluster.decide.sweep.findings import AxisEffect, TargetRange
from simcluster.decide.sweep.grid import Axis, grouped, rows_at
from simcluster.decide.sweep.metrics import BEST_POLICY, SweepMetric
from simcluster.report import choice, tables
from simcluster.report.blocks import Cell, Section, Table, Text, footnote, quiet
from simcluster.report.readings import figure, size_of_change, target_words
from simcluster.report.text import MISSING, capitalized, counted, listed, quoted, shorten
from simcluster.report.view import ResultView, evenly, held_words
from simcluster.store.summary import Row

NO_LEADER = "none eligible"
_LONGEST_LABEL, _MOST_ACROSS = 24, 5


def sentences(view: ResultView) -> Iterator[str]:
    """Yield sentences on which axis matters most, and where the deadline or target is met."""
    found = view.sweep
    if len(view.axes) > 1 and found.effects and (first := found.effects[0]).swing:
        size = size_of_change(found.metric, first.swing, view.decimals)
        size = size if first.whole else f"at least {size}"
        noise = ", which may be noise" if first.may_be_noise else ""
        whose = {axis: step for axis, step in found.held.items() if not axis.keys}
        opening = f"Of the {len(view.axes)} axes, {'the ' * view.plain}{first.axis.short} moves"
        size += f" for {held_words(whose)}" * bool(whose)
        yield f"{opening} {found.metric.title} most: by {size}{noise}."
    if found.target and (limit := found.first_limit):
        yield _limit_sentence(view, limit, *found.target)


def _limit_sentence(
    view: ResultView, limit: TargetRange, metric: SweepMetric, target: float
) -> str:
    axis, met, held, job = limit.axis, limit.met, view.sweep.held, view.grid.job
    whose = f" of {held_words({job: held[job]})}" if job else ""
    goal = f"{metric.title}{whose} is {target_words(metric, target)}"
    if metric.name == "deadline_met":
        goal = f"the deadline{whose} is met in {target_words(metric, target)} of runs"
    if met and view.compares:
        goal = f"with {quoted(str(limit.policy))}, {goal}"
    goal = capitalized(goal)
    if not met:
        named = [each for each in (job, *view.slice.at) if each and not each.keys]
        rows = rows_at(view.rows, {each: held[each] for each in named})
        if not (count := sum(metric.meets(row, target) for row in rows)):
            return f"{goal} in none of the {len(rows):,} variants."
        point = held_words({each: held[each] for each in view.axes})
        only = f"{goal} in only {count:,} of the {len(rows):,} variants"
        return f"{only}, all of which need two or more keys changed from {point}."
    where = f"for every {axis.short} tried"
    if len(met) < len(axis):
        edge = next(step for step in range(1, len(axis)) if (step in met) != (step - 1 in met))
        inside, outside = (
            f"{figure(metric, limit.readings[at], view.decimals, 'unknown')} at {_label(axis, at)}"
            for at in sorted((edge - 1, edge), key=lambda step: step not in met)
        )
        name = "the " * view.plain + axis.short
        where = f"where {name} is {_steps_words(axis, met)} ({inside}, but {outside})"
    if others := {each: held[each] for each in view.axes if each is not axis}:
        point = view.point(rows_at(view.rows, others)[0], others)
        where += f", {'with' if view.plain else 'at'} {point}"
    unsure = any(each and each.contains(target) for each in limit.readings)
    return f"{goal} {where}.{' More replications could change that.' * unsure}"


def _steps_words(axis: Axis, steps: Sequence[int]) -> str:
    """Return some of an axis's values in words: `5 min or less`, `2 min to 5 min`, or a list."""
    labels = [_label(axis, step) for step in range(len(axis))]
    if not axis.numbers:
        return listed([labels[step] for step in steps], last="or")
    phrases = []
    for _, run in groupby(enumerate(steps), lambda each: each[1] - each[0]):
        first, *_, last = [step for _, step in run] * 2
        if first == last:
            phrases.append(labels[first])
        elif first == 0:
            phrases.append(f"up to {labels[last]}")
        else:
            end = "or more" if last == len(axis) - 1 else f"to {labels[last]}"
            phrases.append(f"{labels[first]} {end}")
    return listed(phrases)


def _label(axis: Axis, step: int) -> str:
    label = axis.labels[step]
    return quoted(label) if axis.has_names else shorten(label, _LONGEST_LABEL)


def _name(view: ResultView, axis: Axis) -> str:
    return " / ".join(axis.keys) if view.wide and axis.keys else axis.short


def few_rows(view: ResultView, most: int) -> list[Section]:
    """Return a table of all the rows if they are few, or else of the policies at one point."""
    rows, which = view.rows, ""
    if len(rows) > most and not (view.compares or view.grid.job):
        return [slice_table(view, most, _MOST_ACROSS)]
    if len(rows) > most:
        rows, which = view.featured(rows, most)
    if view.brief and len(view.axes) > 1 and view.sweep.effects:
        point = held_words({axis: view.sweep.held[axis] for axis in view.axes})
        which = which.replace(point, "the same point")
    return [Section(view.measure.capitalize(), tables.results(view, rows), which)]


def effects(view: ResultView) -> Section:
    """Return a table of how far the chosen figure moves along each axis."""
    found = view.sweep

    def cells(effect: AxisEffect) -> list[Cell]:
        ends: list[Cell] = []
        for step, reading in (effect.lowest, effect.highest):
            label = _label(effect.axis, step)
            ends += [figure(found.metric, reading, view.decimals), quiet(f"at {label}")]
        swing, most = (
            size_of_change(found.metric, size, view.decimals).removesuffix(" points")
            for size in (effect.swing, effect.most)
        )
        mark = "+" * (not effect.whole) + "?" * effect.may_be_noise
        return [_name(view, effect.axis), *ends, Text(swing + mark, "strong"), most * several]

    several = len(view.axes) > 1
    unit = "points" if found.metric.unit in ("share", "points") else "moves"
    headers = ["", "lowest", "", "highest", "", unit, "at most"]
    table = Table(headers, list(map(cells, found.effects)), (1, 3, 5, 6)).trimmed()
    noisy, whole = any(e.may_be_noise for e in found.effects), all(e.whole for e in found.effects)
    notes = {
        "“at most” is the largest change at any values of the other axes.": several,
        "“?”: the change may be sampling noise.": noisy,
        f"“+”: the change leaves out values at which {found.metric.unknown}.": not whole,
    }
    blocks = [table, *footnote(notes)] if found.effects else []
    held = {axis: step for axis, step in found.held.items() if several or not axis.keys}
    start = "one axis at a time, from " if several else ""
    return Section(f"What moves {found.metric.title}", blocks, start + held_words(held))


def winners(view: ResultView, most: int) -> Section:
    """Return a table of the policies that lead somewhere, with the values that their wins lie in.

    It is empty if only one policy ever leads, since the headline says so.
    """
    rows = rows_at(view.rows, {job: view.sweep.held[job]} if (job := view.grid.job) else {})
    leading = [row for row in rows if view.compares and row.policy in view.slice.leaders(row)]
    ranked = []
    for policy, own in grouped(leading, lambda row: row.policy).items():
        best = [row for row in own if len(view.slice.leaders(row)) == 1]
        steps = {axis: sorted(set(map(axis.step, best))) for axis in view.axes}
        only = [f"{a.short} {_steps_words(a, s)}" for a, s in steps.items() if 0 < len(s) < len(a)]
        counts = [f"{len(best):,}", f"{len(own) - len(best):,}" * (len(own) > len(best))]
        ranked.append((-len(best), -len(own), [policy, *counts, "; ".join(only)]))
    lines = [line for *_, line in sorted(ranked)]
    table = Table(["", "best at", "tied at", "best only with"], lines[:most], (1, 2)).trimmed()
    note = f"{ranked_by(view)}, of {counted(view.points, 'point')}"
    if job and view.slice.by_job:
        note += f", for {held_words({job: view.sweep.held[job]})}"
    if len(lines) > most:
        note += f"; {len(lines) - most} more lead less often"
    return Section("Which policy wins where", [table] if lines[1:] else [], note)


def ranked_by(view: ResultView) -> str:
    """Return what the policies of a sweep are ranked by: `by cost with deadline_met>=90%`."""
    by, bounds = view.objective.by, view.bounds
    words = f"by {view.measure if by == 'goodput' else choice.MEASURES[by]}"
    overall = view.grid.job and not view.slice.by_job
    words += (bounds and f" with {bounds}") + " over all jobs" * bool(overall)
    return words + " (not always the one to choose)" * any(each.instead for each in view.contests)


def limits(view: ResultView, most: int) -> Section:
    """Return a table of the values at which the target is met, for up to `most` policies."""
    if not (found := view.sweep).target:
        return Section("")
    by_policy = grouped(found.limits, lambda limit: limit.policy)
    ranked = sorted(by_policy, key=lambda name: -sum(len(each.met) for each in by_policy[name]))
    shown = [name for name in by_policy if name in ranked[:most]]
    cells = {(each.axis, each.policy): _limit_cell(each) for each in found.limits}
    lines = [
        [_name(view, a), *(cells.get((a, name), MISSING) for name in shown)] for a in view.axes
    ]
    headers = [shorten(name, _LONGEST_LABEL) if view.compares else "" for name in shown]
    metric, target = found.target
    held = {axis: step for axis, step in found.held.items() if axis is not view.grid.policy}
    point = "the same point" if found.effects else held_words(held)
    unsure = any(each.unsure for each in found.limits if each.policy in shown)
    notes = {
        f"One axis at a time, from {point}.": len(held) > 1,
        "“?”: at some value, more replications could change the answer.": unsure,
        f"These are the {most} policies that meet it most often.": len(ranked) > most,
    }
    blocks, words = [Table(["", *headers], lines), *footnote(notes)], target_words(metric, target)
    if metric.name == "deadline_met":
        return Section("Where the deadline is met", blocks, f"in {words} of runs")
    return Section(f"Where {metric.title} is {words}", blocks)


def _limit_cell(limit: TargetRange) -> Cell:
    words = "all" if len(limit.met) == len(limit.axis) else _steps_words(limit.axis, limit.met)
    return Text((words or "none") + " ?" * limit.unsure, "" if limit.met else "quiet")


def slice_table(view: ResultView, most_down: int, most_across: int) -> Section:
    """Return a table of the chosen figure, with `x` down the side and a second axis across."""
    chosen, grid = view.slice, view.grid
    metric, down = chosen.metric, chosen.x
    names_policy = metric.name == BEST_POLICY
    across = chosen.second() if names_policy else chosen.second(grid.policy, grid.job)
    held = chosen.held(down, across, grid.policy if names_policy else None)
    steps_down = evenly(range(len(down)), most_down)
    steps_across = evenly(range(len(across)), most_across) if across else [0]
    rows = {(down.step(r), across.step(r) if across else 0): r for r in rows_at(view.rows, held)}

    def cell(row: Row | None) -> Cell:
        if row and names_policy:
            return best_policy(view, row)
        reading = metric.read(row) if row else None
        met = row and chosen.target is not None and metric.meets(row, chosen.target)
        return Text("*" * bool(met) + figure(metric, reading, view.decimals), "good" if met else "")

    cells = [[cell(rows.get((line, each))) for each in steps_across] for line in steps_down]
    lines = [[down.labels[step], *each] for step, each in zip(steps_down, cells, strict=True)]
    headers = [shorten(across.labels[n], _LONGEST_LABEL) if across else "" for n in steps_across]
    named = {a: step for a, step in held.items() if a.keys or a in chosen.at or not names_policy}
    known = names_policy or all(map(metric.read, rows.values()))
    notes: dict[str, object] = {
        f"At {held_words(named)}.": named,
        f"Ranked {ranked_by(view)}.": names_policy,
        f"“*” marks {target_words(metric, chosen.target or 0)}.": chosen.target is not None,
        f"“{MISSING}” is where {metric.unknown}.": not known,
    }
    for axis, steps in ((down, steps_down), (across, steps_across)):
        if axis and len(steps) < len(axis):
            notes[f"These are {len(steps)} of the {len(axis):,} values of {axis.short}."] = True
    numbers = () if names_policy else range(1, 1 + len(headers))
    title = f"{capitalized(metric.title)} by {down.short}" + (
        f" and {across.short}" if across else ""
    )
    return Section(title, [Table([_name(view, down), *headers], lines, numbers), *footnote(notes)])


def best_policy(view: ResultView, row: Row) -> str:
    """Return the name of the best policy at a row's point, with `(tied)` if others may be too."""
    first, *tied = view.slice.leaders(row) or [NO_LEADER]
    return shorten(first, _LONGEST_LABEL) + " (tied)" * bool(tied)
