"""The tables and advice of `simcluster validate FILE`."""

import math
from collections.abc import Iterator

from simcluster.report.blocks import Block, Cell, Section, Table, Text, quiet
from simcluster.report.text import capitalized, counted, joined, percent, points
from simcluster.stats.estimates import Estimate
from simcluster.units import format_duration
from simcluster.validation.regret import Regret
from simcluster.validation.waterfall import JobWaterfall, Waterfalls

NOTABLE_ERROR = 0.005
NOTABLE_REGRET = 0.001
_BUG = "The simulator disagrees with the formula where that holds: this is a bug."


def waterfall_blocks(found: Waterfalls) -> Iterator[Block]:
    """Yield what `simcluster validate FILE` prints: each job's waterfall, intervals and advice."""
    runs = counted(found.provenance["replications"], "replication")
    for job in found.results:
        yield Section(job_name(found, job), [_steps(job)], f"{checkpoint_words(job)}, {runs}")
        yield _regret(job)
        if job.one_run:
            yield from ("", _central_values(job, *job.one_run))
        if job.agrees is False:
            yield from ("", Text(_BUG, "bad"))
        yield from ("", Text(job.advice, "strong"))


def _central_values(job: JobWaterfall, low: float, high: float) -> str:
    change = job.waterfall[-1].change
    return (
        f"Taking the uncertain inputs as exact {'overstates' if change < 0 else 'understates'} "
        f"goodput by {in_points(change)} on average, and hides its range: 9 runs in 10 get "
        f"{percent(low, 1)} to {percent(high, 1)}."
    )


def job_name(found: Waterfalls, job: JobWaterfall) -> str:
    """Return the scenario's name, with the policy, the point and the job of one waterfall."""
    policy = [f"policy {job.policy}"] if job.policy else []
    which = [f"job {job.job}"] if len({each.job for each in found.results}) > 1 else []
    point = [f"{key} {value}" for key, value in found.point.items()]
    return ", ".join([found.name, *policy, *point, *which])


def checkpoint_words(job: JobWaterfall) -> str:
    """Return how often a job saves: `a checkpoint every 20 min`, or `no checkpoints`."""
    interval = job.interval_s
    return f"a checkpoint every {format_duration(interval)}" if interval else "no checkpoints"


def _steps(job: JobWaterfall) -> Table:
    start, end = (Text(percent(each), "strong") for each in (job.calculator, job.simulated.mean))
    rows: list[list[Cell]] = [[Text("the calculator", "strong"), "", "", start]]
    for step in job.waterfall:
        noise = _noise(step.half_width)
        rows.append([step.cause, points(step.change), noise, percent(step.goodput)])
    noise = _noise(job.simulated.half_width)
    rows.append([Text("simulated", "strong"), points(-job.error), noise, end])
    return Table(("", "points", "±", "goodput"), rows, right=[1, 2, 3])


def _regret(job: JobWaterfall) -> Section:
    if not (regret := job.regret):
        why = "the calculator offers one only with faults, and a checkpoint pause above 0"
        return Section("The interval", [quiet(why)])
    best, best_interval = regret.best_goodput.mean, regret.best_interval_s or math.inf
    rows: list[list[Cell]] = [
        ["the best found", format_duration(best_interval), percent(best), "", ""]
    ]
    for name, interval, loss in (
        ("the calculator's", regret.calculator_interval_s, regret.loss),
        ("the scenario's", job.interval_s or math.inf, regret.own_loss),
    ):
        figures = format_duration(interval), percent(best - loss.mean)
        rows.append([name, *figures, points(loss.mean).lstrip("+"), _noise(loss.half_width)])
    table = Table(("", "interval", "goodput", "regret", "±"), rows, right=[1, 2, 3, 4])
    note = "regret is the goodput lost against the best interval, in points"
    if chance := 100 * regret.hindsight:
        note = f"a regret under {chance:.2g} points may be a fluke of the recorded faults"
    return Section("The interval", [table], note)


def _noise(half: float | None) -> Text:
    return quiet("" if half is None or half == math.inf else f"{100 * half:.2f}")


def with_advice(found: Waterfalls) -> Waterfalls:
    """Return a copy of the findings with each job's `advice` sentence filled in."""
    jobs = [job.model_copy(update={"advice": advice(job)}) for job in found.results]
    return found.model_copy(update={"results": jobs})


def advice(job: JobWaterfall) -> str:
    """Return one sentence on whether to trust the calculator's interval and its goodput."""
    on_interval = _on_interval(job.regret, job.interval_s or math.inf) if job.regret else ""
    return capitalized(joined("; ", on_interval, _on_goodput(job))) + "."


def too_noisy(job: JobWaterfall) -> bool:
    """Return whether sampling noise could hide or explain a notable error of the calculator."""
    return job.simulated.half_width > max(abs(job.error), NOTABLE_ERROR)


def _on_goodput(job: JobWaterfall) -> str:
    steps, error = job.waterfall, job.error
    theirs = f"the calculator's {percent(job.calculator, 1)}"
    if too_noisy(job):
        return f"it takes more replications to judge {theirs} goodput"
    if abs(error) < NOTABLE_ERROR:
        cancel = any(abs(step.change) > 2 * NOTABLE_ERROR for step in steps)
        caveat = ", but only because its errors cancel" if cancel else ""
        return f"{theirs} goodput for this scenario is within half a point{caveat}"
    cause = max(steps, key=lambda step: -step.change * error).cause
    ours = f"{percent(job.simulated.mean, 1)} goodput for the scenario as written"
    return f"plan on {ours}, not {theirs}, mostly because of {cause}"


def _on_interval(lost: Regret, interval: float) -> str:
    theirs, best = format_duration(lost.calculator_interval_s), lost.best_interval_s
    own = "no checkpoints" if interval == math.inf else f"your {format_duration(interval)}"
    loss, own_loss = lost.loss.mean, lost.own_loss.mean
    if _notable(lost.own_loss, lost):
        if _negligible(lost.loss) and own_loss - loss >= NOTABLE_REGRET:
            gain = f"{in_points(own_loss - loss)} over {own}"
            return f"checkpoint every {theirs}, as the calculator says, to gain {gain}"
        action = f"checkpoint every {format_duration(best)}" if best else "checkpoint rarely"
        gain = in_points(own_loss) + ("" if theirs == format_duration(interval) else f" over {own}")
        if _notable(lost.loss, lost):
            return f"{action}, not every {theirs} as the calculator says, to gain {gain}"
        if not _negligible(lost.loss):
            return f"{action} to gain {gain}"
    if _notable(lost.loss, lost):
        return f"keep to {own}, since the calculator's {theirs} would lose {in_points(loss)}"
    if _negligible(lost.loss):
        return f"the calculator's interval of {theirs} is as good as any"
    return f"these faults are too few to show a better interval than the calculator's {theirs}"


def _notable(loss: Estimate, lost: Regret) -> bool:
    """Return whether a loss is large enough to act on, and beyond sampling noise."""
    return loss.mean >= max(NOTABLE_REGRET, loss.half_width, lost.hindsight)


def _negligible(loss: Estimate) -> bool:
    """Return whether a loss is known to be small: both its mean and its uncertainty are."""
    return loss.mean < NOTABLE_REGRET and loss.half_width < NOTABLE_ERROR


def in_points(share: float) -> str:
    """Format the size of a difference in goodput: `2.7 points`, or `0.15 points`."""
    return f"{100 * abs(share):.{1 if abs(share) >= 0.01 else 2}f} points"
