"""The sentences and tables of `optimize`, for each question that it answers."""

import shlex
from collections.abc import Iterator

from simcluster.decide.findings import By, Choice, CostAndTime, Settings
from simcluster.decide.savings import training_rows
from simcluster.decide.search_findings import (
    TOLERANCES,
    AsWritten,
    BestInterval,
    BestSpares,
    BestValue,
    JobInterval,
    KeyValue,
    Optimum,
    OtherInterval,
    TargetValue,
)
from simcluster.report import choice, options
from simcluster.report.blocks import Block, Cell, Listing, NamedPlot, Section, Table, Text, quiet
from simcluster.report.gains import (
    SAVINGS_HEADERS,
    gap_cells,
    gap_words,
    is_gain,
    savings_cells,
    savings_note,
    savings_words,
)
from simcluster.report.text import (
    counted,
    interval_words,
    joined,
    listed,
    percent,
    usual_decimals,
    with_margin,
)
from simcluster.report.trainer import trainer_section
from simcluster.report.view import ResultView
from simcluster.scenario.model.tree import Place, from_python, one_line
from simcluster.stats.estimates import Estimate
from simcluster.store.summary import TrainingRow
from simcluster.units import format_duration

_NEXT_TO_NOTHING = 0.0005
_SIGNIFICANT_ERRORS = 3
_PLOT, _BEST = NamedPlot("optimum"), Text("best", "strong")


def sections(view: ResultView, found: Optimum) -> list[Section]:
    """Return the optimum beside the scenario as written, and then the flags that apply it."""
    if isinstance(found, BestInterval):
        parts = [_intervals(view, found), _jobs(view, found)]
        advised = {job.job: job.trainer for job in found.jobs if job.trainer}
        parts += [trainer_section(own, job * (len(advised) > 1)) for job, own in advised.items()]
    elif isinstance(found, BestValue):
        parts = [Section("The best value", [_PLOT, *_alternatives(view, found.choice)])]
    else:
        parts = [_spares(view, found) if isinstance(found, BestSpares) else _target(view, found)]
    usable = isinstance(found, BestInterval) or found.value is not None
    blocks = set_flags(found.settings) if usable else []
    title = "To use it" if blocks else "The search"
    if view.rows[0].random:
        count = counted(found.search_replications, "separate replication")
        blocks.append(quiet(f"The search used {count}, so its noise biases no figure here."))
    return [*parts, Section(title, blocks)]


def answer(view: ResultView, found: Optimum) -> Iterator[str]:
    """Yield the sentences that open the summary of `optimize`."""
    if isinstance(found, TargetValue):
        return _target_answer(view, found)
    if isinstance(found, BestSpares):
        return _spares_answer(found)
    if isinstance(found, BestValue):
        return _value_answer(view, found)
    return _interval_answer(view, found)


def set_flags(settings: Settings) -> list[Block]:
    """Return a `--set` flag for each setting, quoted for a shell."""
    texts = (
        f"{key}={one_line(from_python(value, Place())) if isinstance(value, dict) else value}"
        for key, value in settings.items()
    )
    return [Listing(f"--set {shlex.quote(text)}") for text in texts]


def tolerance_words(by: By) -> str:
    """Format the tolerance within which intervals are equally good: `0.1 point`, or `0.1%`."""
    return f"{100 * TOLERANCES[by]:g}{'%' if by in ('cost', 'finish') else ' point'}"


def _interval_answer(view: ResultView, found: BestInterval) -> Iterator[str]:
    """Yield how often to checkpoint, how much that matters, and what other intervals lose."""
    several, (written, *rules) = len(found.jobs) > 1, found.others
    advice = "Use each job’s own best interval" if several else _instruction(found)
    goodput = f"goodput{' over all jobs' * several} is {with_margin(found.goodput)}"
    if not found.choice:
        yield f"{advice}: {goodput}."
    elif any(check.sure and not check.met for check in found.choice.of("best").checks):
        yield f"No checkpoint interval meets {view.bounds}."
        yield f"{advice} to come nearest{choice.misses(found.choice.of('best'))}."
        return
    else:
        yield from _verdict(joined(" to meet ", advice, view.bounds), found.choice)
    main = "durable " if found.local_interval_s else "" if found.schedule == "fixed" else "first "
    local = [(f"{name} ", tier.flat_range_s) for name, tier in found.tiers.items()]
    ranges = [*(local or [("local ", found.local_flat_range_s)]), (main, found.flat_range_s)]
    for tier, ends in () if several else ranges:
        if ends and ends[0] != ends[1]:
            within = tolerance_words(found.by)
            yield f"Any {tier}interval {_span(ends)} is within {within} of the best."
    if not found.settings:
        yield "The file already has the best interval that the search found."
    if found.choice:
        return
    if is_gain(written.loses):
        gain = f"It gains {gap_words(written.loses)} over the file’s own interval"
        yield joined(": ", gain, savings_words(written)) + "."
    if rules and written.loses.low is not None:
        losses = (f"{rule.policy.capitalize()}’s interval {_loss(rule.loses)}" for rule in rules)
        yield f"{'; '.join(losses)}."


def _value_answer(view: ResultView, found: BestValue) -> Iterator[str]:
    """Yield the best value of a key, and how it compares with the scenario as written."""
    key, shown, bounds = view.key(found.key), found.shown.text, view.bounds
    if found.value is None:
        yield f"No {key} from {found.curve[0].text} to {found.curve[-1].text} meets {bounds}."
        yield f"The nearest is {shown}{choice.misses(found.choice.of('best'))}."
        return
    if found.demand:
        time = f", or {format_duration(found.value)}" * shown.endswith("steps")
        extreme = "largest" if view.plain and found.demand == "most" else found.demand
        claim = f"The {extreme} {key} that meets {bounds} is {shown}{time}"
    else:
        among = bounds and f" of the values that meet {bounds}"
        setting = f"Setting the {key} to {shown}" if view.plain else f"{key} {shown}"
        claim = f"{setting} {choice.WINS[found.choice.by]}{among}"
    yield from _verdict(claim, found.choice)
    if found.demand:
        yield "That value is cautious: it leaves a margin for the search’s sampling error."
    if found.at_an_end:
        yield "That is the last value that could be tried, so a better one may lie beyond it."


def _verdict(claim: str, found: Choice) -> Iterator[str]:
    """Yield a claim about the best candidate with its figure, and then the file's own figure."""

    def clause(policy: CostAndTime) -> str:
        figure = choice.figure(found.by, policy.figure(found.by).mean)
        return {
            "goodput": f"goodput is {figure}",
            "cost": f"it costs {figure} {choice.cost_unit(found)}",
            "finish": f"the work takes {figure} on average",
            "deadline": f"{figure} of runs meet the deadline",
        }[found.by]

    best, written = found.of("best"), found.of("as written")
    yield f"{claim}: {clause(best)}."
    if not best.eligible:
        yield f"On fresh replications that fell just short{choice.misses(best)}."
    fails = ", but it misses a requirement" * (not written.eligible)
    yield f"As written, {clause(written)}{fails}{choice.misses(written)}."


def _instruction(job: JobInterval) -> str:
    every = interval_words(job.interval_s, job.interval_steps)
    local = [
        f"to {name} every {interval_words(t.interval_s, t.interval_steps)}"
        for name, t in job.tiers.items()
        if t.interval_s
    ]
    if job.local_interval_s and not local:
        local = [f"locally every {interval_words(job.local_interval_s, job.local_interval_steps)}"]
    shape = "" if job.shape is None else f", with shape {job.shape:g}"
    if local:
        durable = "never durably" if job.interval_s is None else f"durably every {every}"
        start = "" if job.schedule == "fixed" else f", as the {job.schedule} schedule starts{shape}"
        return f"Checkpoint {', '.join(local)}, and {durable}{start}"
    if job.schedule != "fixed":
        return f"Start the {job.schedule} schedule at {every}{shape}"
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
        return "is within noise of the best"
    return "loses next to nothing" if loses.mean else "loses nothing"


def _beats_the_best(loses: Estimate) -> bool:
    """Return whether Young's or Daly's interval beats the search's by 3 standard errors."""
    least = max(_SIGNIFICANT_ERRORS * (loses.standard_error or 0), 1e-4)
    return loses.excludes_zero and -loses.mean >= least


def _alternatives(view: ResultView, found: Choice, intervals: bool = False) -> list[Block]:
    """Return the cost, the date and the odds of the best candidate, and then of the others."""
    ways = [options.of_rows(view, rows, found) for rows in view.variants]
    ways.sort(key=lambda way: way.name != "best")
    jobs = [row for way in ways for row in training_rows(way.rows) if intervals]
    labels = [listed([*filter(None, _interval_cells(row))]) for row in jobs]
    return options.table(view, ways, [] if view.jobs[1:] else labels, header="interval")


def _interval_cells(each: TrainingRow | BestInterval | OtherInterval) -> list[str]:
    return [interval_words(each.interval_s), _local(each.local_interval_s)]


def _intervals(view: ResultView, found: BestInterval) -> Section:
    if found.choice:
        return Section("The best interval", [_PLOT, *_alternatives(view, found.choice, True)])
    losses = [other.loses for other in found.others]
    decimals = max(usual_decimals(losses), view.decimals)

    def cells(each: BestInterval | OtherInterval) -> list[str]:
        intervals = ["", ""] if found.jobs[1:] else _interval_cells(each)
        return [*intervals, percent(each.goodput.mean, view.decimals)]

    lines: list[list[Cell]] = [[_BEST, *cells(found)]]
    for other in found.others:
        gain = [*gap_cells(other.loses, decimals), *savings_cells(other)]
        lines.append([other.policy, *cells(other), *gain])
    note = "Each row shows what changing from its interval to the best one gains. "
    note += savings_note(found.others)
    if any(gap.mean < 0 and gap.margin for gap in losses) and not any(map(_beats_the_best, losses)):
        note += " The gains below 0 are within noise."
    headers = ["", "interval", "local", "goodput", "gain of best", "95%", *SAVINGS_HEADERS]
    table = Table(headers, lines, range(1, len(headers))).trimmed()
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
    within = f"within {tolerance_words(found.by)}"
    headers = ["job", "interval", "local", "shape", "goodput", within]
    return Section("Each job", [Table(headers, lines, range(1, 5)).trimmed()] if lines[1:] else [])


def _spares_answer(found: BestSpares) -> Iterator[str]:
    """Yield how many spares to keep, and which counts are nearly as good."""
    paid, (low, high) = with_margin(found.paid_goodput), found.flat_range
    noun = "spare rack" if found.key.endswith("racks") else "spare node"
    count = counted(found.value, noun) if found.value else f"no {noun}s"
    yield f"Keep {count}: goodput over all GPUs paid for is {paid}."
    if low < high:
        yield f"Any count from {low:,} to {high:,} is within 0.1 point of the best."


def _spares(view: ResultView, found: BestSpares) -> Section:
    def cells(each: BestSpares | AsWritten) -> list[str]:
        shares = (each.headline.mean, each.paid_goodput.mean if each.paid_goodput else None)
        count = "unlimited" if each.value is None else f"{each.value:,}"
        return [count, *(percent(share, view.decimals) for share in shares)]

    own = found.as_written
    gain = [*gap_cells(own.loses, view.decimals), *savings_cells(own)[1:]] if own.loses else []
    lines: list[list[Cell]] = [[_BEST, *cells(found)], ["as written", *cells(own), *gain]]
    headers = ["", "spares", "goodput", "paid goodput", "gain of best", "95%", *SAVINGS_HEADERS[1:]]
    note = quiet("Paid goodput is training over all GPU-hours paid for, spares included.")
    table = Table(headers, lines, range(1, len(headers))).trimmed()
    return Section("The best count of spares", [_PLOT, table, note])


def _target_answer(view: ResultView, found: TargetValue) -> Iterator[str]:
    """Yield the values of the key that reach the target, or that all or none of them do."""
    key, shown, measure, estimate = found.key, found.shown.text, view.measure, found.headline
    subject, target, score = (
        measure.capitalize(),
        f"{100 * found.target:.10g}%",
        with_margin(estimate),
    )
    tried = f"from {found.curve[0].text} to {found.curve[-1].text}"
    if len({point.headline.mean for point in found.curve}) == 1:
        always = f"{score} with every value {tried}"
        yield f"{view.key(key, 'The')} does not move {measure} here: it is {always}."
        reaches = "reaches" if found.outcome == "always" else "misses"
        yield f"That {reaches} the target of {target}, whatever this key is."
    elif found.outcome == "reached":
        ranges = listed([_range(*ends) for ends in found.reached_in])
        yield f"For {measure} {target}, {view.key(key, 'the')} must be {ranges}."
        yield f"At {shown}, {measure} is {score}."
        low, high = found.value_interval or (None, None)
        if not (low and high):
            yield "The key has too little effect there to place the value well: add replications."
        elif low.text != high.text:
            yield f"The 95% confidence interval of that value is {low.text} to {high.text}."
    elif found.outcome == "always":
        yield f"{subject} reaches {target} with any {view.key(key)} that was tried, {tried}."
        yield f"At worst, with {shown}, it is {score}."
    else:
        yield f"{subject} {target} is unreachable by {view.key(key, 'the')} alone."
        yield f"Of the values {tried}, the best is {shown}, with {measure} {score}."
    if found.outcome != "reached" and estimate.contains(found.target):
        yield "That is too close to the target to be sure: more replications would settle it."
    if not found.monotone:
        yield f"{subject} both rises and falls with this key."


def _range(low: KeyValue | None, high: KeyValue | None) -> str:
    if low and high:
        return low.text if low.text == high.text else f"from {low.text} to {high.text}"
    return f"{low.text} or more" if low else f"{high and high.text} or less"


def _target(view: ResultView, found: TargetValue) -> Section:
    written = found.as_written
    lines: list[list[Cell]] = [
        ["as written", written.at.text if written.at else "", with_margin(written.headline)],
        [Text(view.policies[1], "strong"), found.shown.text, with_margin(found.headline)],
    ]
    return Section("The target", [_PLOT, Table(["", found.key, view.measure], lines, (1, 2))])
