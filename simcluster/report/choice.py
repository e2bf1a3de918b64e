"""The sentences and the table of a choice by cost, finish time, the deadline or a requirement."""

from collections import Counter
from collections.abc import Iterator, Sequence

from simcluster.decide.findings import LOWEST_IS_BEST, Check, Choice, Objective, Standing
from simcluster.decide.search_findings import BestValue
from simcluster.report.blocks import Block, Cell, Table, Text, quiet
from simcluster.report.gains import amount
from simcluster.report.text import MISSING, counted, label, listed, percent, quoted
from simcluster.stats.estimates import Estimate
from simcluster.units import format_duration

_BEST: dict[Objective, str] = {
    "goodput": "has the highest goodput",
    "cost": "is the cheapest",
    "finish": "finishes soonest",
    "deadline": "meets the deadline most often",
}
_STALLED = 0.01
MEASURES: dict[Objective, str] = {
    "goodput": "goodput",
    "cost": "cost",
    "finish": "finish time",
    "deadline": "the deadline",
}


def figure(by: Objective, value: float, *, gap: bool = False) -> str:
    """A value of an objective, or a difference of two, without the unit of a cost."""
    if by in ("cost", "finish"):
        return amount(value) if by == "cost" else format_duration(value)
    return f"{100 * value:.2g} points" if gap else percent(value, 2 if by == "goodput" else 1)


def objective(choice: Choice, standing: Standing) -> Estimate:
    """A policy's figure by the choice's objective."""
    own = (standing.goodput, standing.cost, standing.finish_s, standing.deadline_met)
    found = dict(zip(MEASURES, own, strict=True))[choice.by]
    assert found
    return found


def stalls(standing: Standing) -> bool:
    """Whether it does so little that its cost and time for all the work would mean nothing."""
    return not standing.finished and standing.goodput.mean < _STALLED


def cost_unit(choice: Choice) -> str:
    """`a run`, or `GPU-hours for each trillion tokens`."""
    each = "a run" if choice.cost_per == "run" else f"for each {choice.cost_per}"
    return each if choice.cost_in == "money" else f"GPU-hours {each}"


def headline(choice: Choice) -> Iterator[str]:
    """Which policy the objective and the requirements pick, and how sure that is."""
    first, *others = choice.policies
    bounds = listed(choice.require)
    if not choice.leaders:
        yield f"No policy meets {bounds}. The nearest is {quoted(first.policy)}, {_misses(first)}."
        return
    rivals = [each for each in others if all(check.met for check in each.checks)]
    among = f" of those that meet {bounds}" if len(rivals) < len(others) else ""
    score = _score(choice, first)
    if not rivals:
        yield f"Only {quoted(first.policy)} meets {bounds}, with {score}."
    elif len(choice.leaders) > 1:
        names = listed(list(map(quoted, choice.leaders)))
        yield f"By {MEASURES[choice.by]}, the data cannot separate {names}{among}: {score}."
    else:
        gap = rivals[0].behind
        noise = f" ±{figure(choice.by, gap.margin, gap=True)}" if gap.margin else ""
        lead = f"{figure(choice.by, abs(gap.mean), gap=True)}{noise}".replace(" points ±", " ±")
        lead += (
            f" {'less' if choice.by in LOWEST_IS_BEST else 'more'} than {quoted(rivals[0].policy)}"
        )
        lead = (
            f"{quoted(rivals[0].policy)} makes next to no progress" if stalls(rivals[0]) else lead
        )
        yield f"{quoted(first.policy)} {_BEST[choice.by]}{among}, with {score}: {lead}."
    yield from _close_calls(choice)


def over_sweep(choices: Sequence[Choice]) -> str:
    """Which policy is picked at how many points."""
    wins = Counter(each.leaders[0] if len(each.leaders) == 1 else None for each in choices)
    unmet = sum(not each.leaders for each in choices)
    tied, require = wins.pop(None, 0) - unmet, listed(choices[0].require)
    clauses = [f"{quoted(str(name))} is best for {count:,}" for name, count in wins.most_common()]
    clauses += [f"the data cannot separate the leaders for {tied:,}"] * (tied > 0)
    clauses += [f"no policy meets it for {unmet:,}"] * (unmet > 0)
    goal = f"By {MEASURES[choices[0].by]}" + (f", with {require}" if require else "")
    return f"{goal}, of {counted(len(choices), 'sweep point')}: {listed(clauses, 6)}."


def ends(choice: Choice) -> str:
    """The cheapest and the fastest, whatever the requirements."""
    by_name = {each.policy: each for each in choice.policies}
    cheap, names = by_name[choice.cheapest[0]], listed(list(map(quoted, choice.cheapest)))
    if choice.cost_in != "money" and choice.cheapest == choice.fastest == choice.leaders:
        return ""
    if stalls(cheap):
        return "No policy makes more than a little progress before the horizon."
    price = f"{amount(cheap.cost.mean)} {cost_unit(choice)}"
    if not choice.fastest:
        return f"The cheapest is {names}, at {price}."
    fast = by_name[choice.fastest[0]]
    if choice.cheapest == choice.fastest == choice.leaders and choice.by == "cost":
        return f"It is the fastest too, in {_time(cheap)}."
    if choice.cheapest == choice.fastest:
        return f"The cheapest and the fastest is {names}: {price}, in {_time(cheap)}."
    if cheap.policy in choice.fastest:
        return f"The cheapest is {names}, at {price}, in {_time(cheap)}, and none is faster."
    more = fast.cost.mean / cheap.cost.mean if cheap.cost.mean else 1.0
    dearer = f"{more:.2g} times as much" if more >= 1.5 else f"{100 * (more - 1):.2g}% more"
    return (
        f"The cheapest is {names}, at {price}, in {_time(cheap)}. The fastest is "
        f"{listed(list(map(quoted, choice.fastest)))}, in {_time(fast)}, and costs "
        f"{amount(fast.cost.mean)}, {dearer}."
    )


def value_answer(found: BestValue) -> Iterator[str]:
    """The best value of a key, beside the scenario as written."""
    choice, setting = found.choice, f"{found.key} {found.shown.text}"
    own = {each.policy: each for each in choice.policies}
    best, written, bounds = own["best"], own["as written"], listed(choice.require)
    if found.value is None:
        tried = f"from {found.curve[0].text} to {found.curve[-1].text}"
        yield f"No {found.key} {tried} meets {bounds}."
        yield f"The nearest is {found.shown.text}, {_misses(best)}."
        return
    among = f" of the values that meet {bounds}" if bounds else ""
    yield f"{setting} {_BEST[choice.by]}{among}, with {_score(choice, best)}."
    if _misses(best):
        yield f"In the final replications it fell just short, {_misses(best)}."
    yield (
        ", ".join(filter(None, (f"As written it has {_score(choice, written)}", _misses(written))))
        + "."
    )
    if found.at_an_end:
        yield "That is the last value that could be tried, so a better one may lie beyond it."


def table(choice: Choice, most: int, ranks: dict[str, int] | None = None) -> list[Block]:
    """A line for each policy, the best first."""
    sized = len({each.gpus for each in choice.policies}) > 1

    def line(own: Standing) -> list[Cell]:
        missed = [check for check in own.checks if not check.met]
        verdict = Text("no", "bad") if missed else Text("yes", "good")
        return [
            str(ranks[own.policy]) if ranks else "",
            Text(own.policy, "strong" if own.policy in choice.leaders else ""),
            f"{own.gpus:,}" * sized,
            percent(own.goodput.mean),
            MISSING if stalls(own) else amount(own.cost.mean),
            _time(own) if own.finish_s else "",
            percent(own.deadline_met.mean, 1) if own.deadline_met else "",
            verdict if own.checks else "",
        ]

    headers = ["", "policy", "GPUs", "goodput", "cost", "finish", "deadline met", "eligible"]
    lines = Table(headers, list(map(line, choice.policies[:most])), (0, *range(2, 7))).trimmed()
    unit = "that of a run" if choice.cost_per == "run" else f"for each {choice.cost_per}"
    unit += ", in GPU-hours" * (choice.cost_in != "money")
    notes = [f"The figures are means, and the cost is {unit}."]
    if any(each.finish_s and _time(each).startswith("~") for each in choice.policies):
        notes.append("“~”: some runs met the horizon, and are carried on at their pace so far.")
    if len(choice.policies) > most:
        notes.append(f"summary.json has {len(choice.policies) - most:,} more.")
    return [lines, quiet(" ".join(notes))]


def _score(choice: Choice, standing: Standing) -> str:
    value = figure(choice.by, objective(choice, standing).mean)
    return {
        "goodput": f"{value} goodput",
        "cost": f"a cost of {value} {cost_unit(choice)}",
        "finish": f"{value} to finish, on average",
        "deadline": f"{value} of runs on time",
    }[choice.by]


def _time(standing: Standing) -> str:
    assert standing.finish_s
    if stalls(standing):
        return "unfinished"
    return "~" * (standing.finished != 1) + format_duration(standing.finish_s.mean)


def _misses(standing: Standing) -> str:
    missed = [_checked(check) for check in standing.checks if not check.met]
    return f"with {listed(missed)}" if missed else ""


def _checked(check: Check) -> str:
    if check.value is None:
        return f"{label(check.figure)} past the horizon"
    by: Objective = "finish" if check.figure.startswith("finish") else "deadline"
    return f"{label(check.figure)} {figure('cost' if check.figure == 'cost' else by, check.value)}"


def _close_calls(choice: Choice) -> Iterator[str]:
    """The requirements that chance may have decided, for a policy that could change the answer."""
    first, sign = choice.policies[0], 1 if choice.by in LOWEST_IS_BEST else -1
    for own in choice.policies:
        matters = own is first or sign * own.behind.mean < 0
        open_ = [check for check in own.checks if not check.sure]
        if matters and open_ and all(check.met for check in own.checks if check.sure):
            yield (
                f"{quoted(own.policy)} is too near {open_[0].requirement} to be sure, with "
                f"{_checked(open_[0])}."
            )
