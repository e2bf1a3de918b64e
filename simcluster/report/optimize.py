"""The answers and tables of `optimize`: the best interval, the best spares, or a target's value."""

import shlex
from collections.abc import Iterator

from simcluster.decide.search_findings import (
    BestInterval,
    BestSpares,
    BestValue,
    JobInterval,
    KeyValue,
    OtherInterval,
    SparesAsWritten,
    TargetValue,
)
from simcluster.report import choice
from simcluster.report.blocks import Block, Cell, NamedPlot, Section, Table, Text, quiet
from simcluster.report.gains import (
    SAVINGS_HEADERS,
    gap_cells,
    gap_words,
    is_gain,
    savings_cells,
    savings_note,
    savings_words,
    share_words,
)
from simcluster.report.text import counted, interval_words, listed, percent, usual_decimals
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate

_NEXT_TO_NOTHING = 0.0005
_BEYOND_CHANCE = 3
"""Standard errors, as in the search."""
_PLOT, _BEST = NamedPlot("optimum"), Text("best", "strong")


def sections(
    view: ResultView, found: BestInterval | BestSpares | TargetValue | BestValue
) -> list[Section]:
    """The optimum beside the scenario as written, and then the flags that apply it."""
    if isinstance(found, BestInterval):
        parts = [_intervals(view, found), _jobs(view, found)]
        if found.choice:
            parts.append(
                Section("By the objective", choice.table(found.choice, len(view.policies)))
            )
    elif isinstance(found, BestValue):
        parts = [Section("The best value", [_PLOT, *choice.table(found.choice, 2)])]
    else:
        parts = [_spares(view, found) if isinstance(found, BestSpares) else _target(view, found)]
    usable = not isinstance(found, TargetValue) or found.outcome == "reached"
    usable = usable and not (isinstance(found, BestValue) and found.value is None)
    settings = [f"{key}={_yaml(value)}" for key, value in found.settings.items() if usable]
    blocks: list[Block] = [Text(f"--set {shlex.quote(each)}", "code") for each in settings]
    if view.rows[0].random:
        count = counted(found.search_replications, "other replication")
        blocks.append(quiet(f"The search ran on {count}, so it cannot flatter these."))
    return [*parts, Section("To use it" if settings else "The search", blocks)]


def _yaml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {each}" for key, each in value.items()) + "}"
    return str(value)


def interval_answer(found: BestInterval) -> Iterator[str]:
    """How often to checkpoint, how much that matters, and what Young's and Daly's rules lose."""
    goodput, (written, *rules) = share_words(found.goodput), found.others
    if len(found.jobs) > 1:
        yield f"With each job’s best interval, goodput over all jobs is {goodput}."
    else:
        yield f"{_instruction(found)}: goodput is {goodput}."
        main = (
            "durable " if found.local_interval_s else "" if found.schedule == "fixed" else "first "
        )
        local = [(f"{name} ", tier.flat_range_s) for name, tier in found.tiers.items()]
        local = local or [("local ", found.local_flat_range_s)]
        for tier, ends in (*local, (main, found.flat_range_s)):
            if ends and ends[0] != ends[1]:
                yield f"Any {tier}interval {_span(ends)} is within 0.1 point of that."
    if is_gain(written.loses):
        gain = f"It gains {gap_words(written.loses)} on the file as written"
        yield ": ".join(filter(None, (gain, savings_words(written)))) + "."
    if rules and written.loses.low is not None:
        losses = (f"{rule.policy.capitalize()}’s interval {_loss(rule.loses)}" for rule in rules)
        yield f"{'; '.join(losses)}."


def _instruction(job: JobInterval) -> str:
    every = interval_words(job.interval_s, job.interval_steps)
    if job.local_interval_s is not None or job.tiers:
        local = ", ".join(
            f"to {name} every {interval_words(tier.interval_s, tier.interval_steps)}"
            for name, tier in job.tiers.items()
            if tier.interval_s
        )
        if not local:
            local = "locally every " + interval_words(
                job.local_interval_s, job.local_interval_steps
            )
        durable = "never durably" if job.interval_s is None else f"durably every {every}"
        shape = "" if job.shape is None else f", with shape {job.shape:g}"
        start = "" if job.schedule == "fixed" else f", as the {job.schedule} schedule starts{shape}"
        return f"Checkpoint {local}, and {durable}{start}"
    if job.shape is not None:
        return f"The best {job.schedule} schedule starts at {every}, with shape {job.shape:g}"
    if job.schedule != "fixed":
        return f"Start the {job.schedule} schedule at {every}"
    return "Never checkpoint" if job.interval_s is None else f"Checkpoint every {every}"


def _span(ends: list[float | None]) -> str:
    low, high = map(interval_words, ends)
    if ends[1] is None:
        return f"from {low} up"
    return f"close to {low}" if low == high else f"from {low} to {high}"


def _loss(loses: Estimate) -> str:
    if is_gain(loses):
        return f"loses {gap_words(loses)}"
    if _beats_the_best(loses):
        return f"is better by {gap_words(loses)}"
    if loses.margin > _NEXT_TO_NOTHING:
        return "cannot be told from it"
    return "loses next to nothing" if loses.mean else "loses nothing"


def _beats_the_best(loses: Estimate) -> bool:
    """A strict test, since a rule that is as good as the best wins half of all samples."""
    beyond_chance = loses.excludes_zero and -loses.mean > _BEYOND_CHANCE * (
        loses.standard_error or 0
    )
    return beyond_chance and -loses.mean >= 1e-4


def _intervals(view: ResultView, found: BestInterval) -> Section:
    losses = [other.loses for other in found.others]
    decimals = max(usual_decimals(losses), view.decimals)

    def line(name: Cell, each: BestInterval | OtherInterval) -> list[Cell]:
        intervals = [interval_words(each.interval_s), _local(each.local_interval_s)]
        goodput = percent(each.goodput.mean, view.decimals)
        return [name, *(intervals if len(found.jobs) == 1 else ["", ""]), goodput]

    lines = [[*line(_BEST, found), *[""] * 5]]
    for other in found.others:
        gain = [*gap_cells(other.loses, decimals), *savings_cells(other)]
        lines.append([*line(other.policy, other), *gain])
    headers = ["", "interval", "local", "goodput", "best gains", "95%", *SAVINGS_HEADERS]
    table = Table(headers, lines, range(1, 9)).trimmed()
    note = savings_note(found.others)
    if any(gap.mean < 0 and gap.margin for gap in losses) and not any(map(_beats_the_best, losses)):
        note += " The gains below 0 are within chance."
    return Section("The best interval", [_PLOT, table, quiet(note)])


def _local(interval_s: float | None) -> str:
    return "" if interval_s is None else interval_words(interval_s)


def _jobs(view: ResultView, found: BestInterval) -> Section:
    lines = [
        [
            job.job,
            interval_words(job.interval_s, job.interval_steps),
            ", ".join(_local(tier.interval_s) for tier in job.tiers.values())
            or _local(job.local_interval_s),
            "" if job.shape is None else f"{job.shape:g}",
            percent(job.goodput.mean, view.decimals),
            _span(job.flat_range_s) if job.flat_range_s else "",
        ]
        for job in found.jobs
    ]
    headers = ["job", "interval", "local", "shape", "goodput", "within 0.1 point"]
    return Section("Each job", [Table(headers, lines, range(1, 5)).trimmed()] if lines[1:] else [])


def spares_answer(found: BestSpares) -> Iterator[str]:
    """How many spares to keep, and which counts are nearly as good."""
    paid, (low, high) = share_words(found.paid_goodput), found.flat_range
    count = counted(found.value, found.noun) if found.value else f"no {found.noun}s"
    yield f"Keep {count}: goodput over all GPUs paid for is {paid}."
    if low < high:
        yield f"Any count from {low:,} to {high:,} is within 0.1 point of that."


def _spares(view: ResultView, found: BestSpares) -> Section:
    def line(name: Cell, each: BestSpares | SparesAsWritten) -> list[Cell]:
        shares = (each.goodput.mean, each.paid_goodput.mean if each.paid_goodput else None)
        gain: list[Cell] = [""] * 4
        if isinstance(each, SparesAsWritten) and each.loses:
            gain = [*gap_cells(each.loses, view.decimals), *savings_cells(each)[1:]]
        count = "unlimited" if each.value is None else f"{each.value:,}"
        return [name, count, *(percent(share, view.decimals) for share in shares), *gain]

    lines = [line(_BEST, found), line("as written", found.as_written)]
    headers = ["", "spares", "goodput", "paid for", "best gains", "95%", *SAVINGS_HEADERS[1:]]
    note = quiet("“paid for” and the gains count the spares’ GPU-hours too.")
    table = Table(headers, lines, range(1, len(headers))).trimmed()
    return Section("The best count of spares", [_PLOT, table, note])


def target_answer(view: ResultView, found: TargetValue) -> Iterator[str]:
    """The values of the key that reach the target, or that all or none of them do."""
    key, shown, measure, estimate = found.key, found.shown.text, view.measure, found.headline
    target, score = f"{100 * found.target:.10g}%", share_words(estimate)
    tried = f"from {found.curve[0].text} to {found.curve[-1].text}"
    if len({point.headline.mean for point in found.curve}) == 1:
        yield f"{key} does not move {measure} here: it is {score} with every value {tried}."
        reaches = "reaches" if found.outcome == "always" else "misses"
        yield f"That {reaches} the target of {target}, whatever this key is."
    elif found.outcome == "reached":
        ranges = listed([_range(*ends) for ends in found.reached_in])
        yield f"For {measure} {target}, {key} must be {ranges}."
        yield f"At {shown}, {measure} is {score}.{_doubt(*found.value_interval or (None, None))}"
    elif found.outcome == "always":
        yield f"{measure.capitalize()} reaches {target} with any {key} that was tried, {tried}."
        yield f"At worst, with {shown}, it is {score}."
    else:
        yield f"{measure.capitalize()} {target} is unreachable by {key} alone."
        yield f"Of the values {tried}, the best is {shown}, with {measure} {score}."
    if found.outcome != "reached" and (estimate.low or 0) < found.target < (estimate.high or 0):
        yield "That is too close to the target to be sure: more replications would settle it."
    if not found.monotone:
        yield f"{measure.capitalize()} both rises and falls with this key."


def _range(low: KeyValue | None, high: KeyValue | None) -> str:
    if low and high:
        return low.text if low.text == high.text else f"from {low.text} to {high.text}"
    return f"{low.text} or more" if low else f"{high and high.text} or less"


def _doubt(low: KeyValue | None, high: KeyValue | None) -> str:
    if not (low and high):
        return " The curve is too flat there to place the value well: add replications."
    between = f" Chance leaves the exact value between {low.text} and {high.text}."
    return "" if low.text == high.text else between


def _target(view: ResultView, found: TargetValue) -> Section:
    written = found.as_written
    lines: list[list[Cell]] = [
        ["as written", written.at.text if written.at else "", share_words(written.headline)],
        [Text(view.policies[1], "strong"), found.shown.text, share_words(found.headline)],
    ]
    return Section("The target", [_PLOT, Table(["", found.key, view.measure], lines, (1, 2))])


def value_answer(found: BestValue) -> Iterator[str]:
    """The best value of a key, beside the scenario as written."""
    setting = f"{found.key} {found.shown.text}"
    own = {each.policy: each for each in found.choice.policies}
    best, written, bounds = own["best"], own["as written"], listed(found.choice.require)
    if found.value is None:
        tried = f"from {found.curve[0].text} to {found.curve[-1].text}"
        yield f"No {found.key} {tried} meets {bounds}."
        yield f"The nearest is {found.shown.text}, {choice.misses(best)}."
        return
    among = f" of the values that meet {bounds}" if bounds else ""
    score = choice.score(found.choice, best)
    yield f"{setting} {choice.WINS[found.choice.by]}{among}, with {score}."
    if choice.misses(best):
        yield f"In the final replications it fell just short, {choice.misses(best)}."
    yield (
        ", ".join(
            filter(
                None,
                (
                    f"As written it has {choice.score(found.choice, written)}",
                    choice.misses(written),
                ),
            )
        )
        + "."
    )
    if found.at_an_end:
        yield "That is the last value that could be tried, so a better one may lie beyond it."
