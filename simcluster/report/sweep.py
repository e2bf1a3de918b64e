"""The sentences and tables that say what a sweep shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from simcluster.decide.sweep.findings import AxisEffect, TargetRange
from simcluster.decide.sweep.grid import Axis, grouped, rows_at
from simcluster.decide.sweep.metrics import BEST_POLICY, SweepMetric
from simcluster.report import choice, tables
from simcluster.report.blocks import Block, Cell, Section, Table, Text, quiet
from simcluster.report.readings import capitalized, figure, size_of_change, target_words
from simcluster.report.text import MISSING, counted, listed, quoted, shorten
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
        opening = f"Of the {len(view.axes)} axes, {first.axis.short} moves {found.metric.title}"
        yield f"{opening} most: by {size}{f' for {held_words(whose)}' if whose else ''}{noise}."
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
    goal = goal[0].upper() + goal[1:]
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
            f"{figure(metric, limit.readings[at], view.decimals, 'unknown')} at {axis.labels[at]}"
            for at in sorted((edge - 1, edge), key=lambda step: step not in met)
        )
        where = f"where {axis.short} is {_steps_words(axis, met)} ({inside}, but {outside})"
    if others := {each: held[each] for each in view.axes if each is not axis}:
        where += f", at {held_words(others)}"
    unsure = any(each and each.contains(target) for each in limit.readings)
    return f"{goal} {where}.{' More replications could change that.' * unsure}"


def _steps_words(axis: Axis, steps: Sequence[int]) -> str:
    """Return some of an axis's values in words: `5 min or less`, `2 min to 5 min`, or a list."""
    labels = [shorten(label, _LONGEST_LABEL) for label in axis.labels]
    if not axis.numbers:
        return listed([labels[step] for step in steps])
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


def _name(view: ResultView, axis: Axis) -> str:
    return " / ".join(axis.keys) if view.wide and axis.keys else axis.short


def findings(view: ResultView, most: int) -> list[Section]:
    """Return the tables of what the sweep shows, for up to `most` policies."""
    return [effects(view), winners(view, most), limits(view, most)]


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
            label = shorten(effect.axis.labels[step], _LONGEST_LABEL)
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
    notes = {
        "“at most” is the largest change at any values of the other axes.": several,
        "“?”: the change may be sampling noise.": any(
            effect.may_be_noise for effect in found.effects
        ),
        f"“+”: the change leaves out values at which {found.metric.unknown}.": not all(
            effect.whole for effect in found.effects
        ),
    }
    note = " ".join(filter(notes.get, notes))
    blocks: list[Block] = [table, *([quiet(note)] if note else [])] if found.effects else []
    held = {axis: step for axis, step in found.held.items() if several or not axis.keys}
    start = "one axis at a time, from " if several else ""
    return Section(f"What moves {found.metric.title}", blocks, start + held_words(held))


def winners(view: ResultView, most: int) -> Section:
    """Return a table of the policies that lead somewhere, with the values that their wins lie in.

    It is empty if only one policy ever leads, since the headline says so.
    """
    best: dict[str, list[Row]] = defaultdict(list)
    tied = Counter[str]()
    rows = rows_at(view.rows, {job: view.sweep.held[job]} if (job := view.grid.job) else {})
    for row in rows if view.compares else ():
        if row.policy and row.policy in (leaders := view.slice.leaders(row)):
            tied[row.policy] += len(leaders) > 1
            best[row.policy] += [row] * (len(leaders) == 1)

    def line(policy: str) -> list[Cell]:
        steps = {axis: sorted(set(map(axis.step, best[policy]))) for axis in view.axes}
        only = (
            f"{a.short} {_steps_words(a, at)}" for a, at in steps.items() if 0 < len(at) < len(a)
        )
        return [
            policy,
            f"{len(best[policy]):,}",
            f"{tied[policy]:,}" * bool(tied[policy]),
            "; ".join(only),
        ]

    order = sorted(best, key=lambda policy: (-len(best[policy]), -tied[policy], policy))
    table = Table(
        ["", "best at", "tied at", "best only with"], list(map(line, order[:most])), (1, 2)
    )
    note = f"{ranked_by(view)}, of {counted(view.points, 'point')}"
    if job and view.slice.by_job:
        note += f", for {held_words({job: view.sweep.held[job]})}"
    if len(order) > most:
        note += f"; {len(order) - most} more lead less often"
    return Section("Which policy wins where", [table.trimmed()] if order[1:] else [], note)


def ranked_by(view: ResultView) -> str:
    """Return what the policies of a sweep are ranked by: `by cost with deadline_met>=90%`."""
    by, bounds = view.objective.by, listed(view.objective.require)
    words = f"by {view.measure if by == 'goodput' else choice.MEASURES[by]}"
    overall = view.grid.job and not view.slice.by_job
    return words + (bounds and f" with {bounds}") + " over all jobs" * bool(overall)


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
    notes = {
        f"One axis at a time, from {point}.": len(held) > 1,
        "“?”: at some value, more replications could change the answer.": any(
            each.unsure for each in found.limits if each.policy in shown
        ),
        f"These are the {most} policies that meet it most often.": len(ranked) > most,
    }
    note = " ".join(filter(notes.get, notes))
    blocks: list[Block] = [Table(["", *headers], lines), *([quiet(note)] if note else [])]
    if metric.name == "deadline_met":
        return Section(
            "Where the deadline is met", blocks, f"in {target_words(metric, target)} of runs"
        )
    return Section(f"Where {metric.title} is {target_words(metric, target)}", blocks)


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
    notes = [f"At {held_words(named)}."] if named else []
    notes += [f"Ranked {ranked_by(view)}."] * names_policy
    if chosen.target is not None:
        notes.append(f"“*” marks {target_words(metric, chosen.target)}.")
    if not names_policy and not all(map(metric.read, rows.values())):
        notes.append(f"“{MISSING}” is where {metric.unknown}.")
    for axis, steps in ((down, steps_down), (across, steps_across)):
        if axis and len(steps) < len(axis):
            notes.append(f"These are {len(steps)} of the {len(axis):,} values of {axis.short}.")
    table = Table(
        [_name(view, down), *headers], lines, () if names_policy else range(1, 1 + len(headers))
    )
    title = f"{capitalized(metric)} by {down.short}"
    blocks: list[Block] = [table, *([quiet(" ".join(notes))] if notes else [])]
    return Section(f"{title} and {across.short}" if across else title, blocks)


def best_policy(view: ResultView, row: Row) -> str:
    """Return the name of the best policy at a row's point, with `(tied)` if others may be too."""
    first, *tied = view.slice.leaders(row) or [NO_LEADER]
    return shorten(first, _LONGEST_LABEL) + " (tied)" * bool(tied)
