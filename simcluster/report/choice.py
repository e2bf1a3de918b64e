"""The sentences and the table that give each policy's cost and finish time."""

from collections import Counter
from collections.abc import Iterator, Sequence

from simcluster.decide.findings import By, Choice, CostAndTime, RequirementCheck
from simcluster.report.gains import amount
from simcluster.report.odds import chance
from simcluster.report.text import MISSING, counted, label, listed, percent, quoted
from simcluster.units import format_duration

WINS: dict[By, str] = {
    "goodput": "has the highest goodput",
    "cost": "is the cheapest",
    "finish": "finishes soonest",
    "deadline": "meets the deadline most often",
}
MEASURES: dict[By, str] = {
    "goodput": "goodput",
    "cost": "cost",
    "finish": "finish time",
    "deadline": "the deadline",
}


def figure(by: By, value: float, *, gap: bool = False) -> str:
    """Format a value of an objective, or a `gap` between two. A cost is given without its unit."""
    if by in ("cost", "finish"):
        return amount(value) if by == "cost" else format_duration(value)
    if by == "deadline" and not gap and not 0.01 <= value <= 0.99:
        return chance(value)
    return f"{100 * value:.2g} points" if gap else percent(value, 2 if by == "goodput" else 1)


def names(policies: Sequence[str]) -> str:
    """Return the policies' names in quotes, as a list for a sentence."""
    return listed(list(map(quoted, policies)))


def cost_unit(choice: Choice) -> str:
    """Return the unit of a choice's costs: `a run`, or `GPU-hours for each trillion tokens`."""
    each = "a run" if choice.cost_per == "run" else f"for each {choice.cost_per}"
    return each if choice.cost_in == "money" else f"GPU-hours {each}"


def score(choice: Choice, policy: CostAndTime) -> str:
    """Return a policy's figure by the objective, to follow "with": `a cost of 8.75M a run`."""
    value = figure(choice.by, policy.figure(choice.by).mean)
    return {
        "goodput": f"{value} goodput",
        "cost": f"a cost of {value} {cost_unit(choice)}",
        "finish": f"{value} to finish, on average",
        "deadline": f"{value} of runs on time",
    }[choice.by]


def misses(policy: CostAndTime) -> str:
    """Return a clause with the figures that miss a requirement, `, with cost 9.2M`, or ""."""
    missed = [_checked(check) for check in policy.checks if not check.met]
    return f", with {listed(missed)}" if missed else ""


def close_calls(choice: Choice) -> Iterator[str]:
    """Yield a sentence for each policy so near a requirement that noise may decide the winner."""
    first, sign = choice.policies[0], 1 if choice.by in ("cost", "finish") else -1
    for own in choice.policies:
        matters = own is first or sign * own.behind.mean < 0
        unsure = [check for check in own.checks if not check.sure]
        if matters and unsure and all(check.met for check in own.checks if check.sure):
            yield (
                f"{quoted(own.policy)} is too near {unsure[0].requirement} to be sure, with "
                f"{_checked(unsure[0])}."
            )


def cheapest_and_fastest(choices: Sequence[Choice]) -> str:
    """Name the cheapest and the fastest policy, requirements aside, given each point's choice."""
    found = choices[0]
    if not found.cheapest or all(_adds_nothing(each) for each in choices):
        return ""
    if choices[1:]:
        fastest = tally([each.fastest[0] for each in choices if each.fastest], len(choices))
        cheapest = tally([each.cheapest[0] for each in choices], len(choices))
        return f"The cheapest is {cheapest}." + (fastest and f" The fastest is {fastest}.")
    if (cheap := found.of(found.cheapest[0])).stalls:
        return "No policy makes more than a little progress before the horizon."
    opening = f"The cheapest is {names(found.cheapest)}, at {cost_words(cheap)} {cost_unit(found)}"
    if not found.fastest:
        return f"{opening}."
    if cheap.policy in found.fastest:
        return f"{opening}, in {finish_words(cheap)}, and none is faster."
    fast, least = found.of(found.fastest[0]), cheap.figure("cost").mean
    more = fast.figure("cost").mean / least if least else 1.0
    dearer = f"{more:.2g} times as much" if more >= 1.5 else f"{100 * (more - 1):.2g}% more"
    return (
        f"{opening}, in {finish_words(cheap)}. The fastest is {names(found.fastest)}, in "
        f"{finish_words(fast)}, and costs {cost_words(fast)}{f', {dearer}' * bool(least)}."
    )


def _adds_nothing(found: Choice) -> bool:
    """Return whether the leader is also the cheapest and the fastest, with no price to add."""
    agree = found.leaders == found.cheapest == (found.fastest or found.cheapest)
    return agree and (found.by == "cost" or found.cost_in != "money")


def tally(policies: Sequence[str], points: int = 0, at: str = "at", noun: str = "point") -> str:
    """Count the `points` of a sweep at which each policy is named: `“a” at 3 points and …`."""
    counts = Counter(policies).most_common()
    if [count for _, count in counts] == [points]:
        return f"{quoted(policies[0])} {at} every {noun}"
    return listed([f"{quoted(name)} {at} {counted(count, noun)}" for name, count in counts])


def cost_words(own: CostAndTime) -> str:
    """Return a policy's mean cost without its unit, or "" if it has none."""
    if not own.cost:
        return ""
    return MISSING if own.stalls else amount(own.cost.mean)


def finish_words(own: CostAndTime) -> str:
    """Return a policy's mean finish time, after “~” if extrapolated, or "" without work."""
    if not own.finish_s:
        return ""
    extrapolated = "~" * (own.finished != 1)
    return "unfinished" if own.stalls else extrapolated + format_duration(own.finish_s.mean)


def _checked(check: RequirementCheck) -> str:
    if check.value is None:
        return f"{label(check.figure)} past the horizon"
    by = next(each for each in MEASURES if check.figure.startswith(each))
    return f"{label(check.figure)} {figure(by, check.value)}"
