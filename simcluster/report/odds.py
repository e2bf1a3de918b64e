"""What one real run may bring, and which of the inputs that nobody knows exactly decide it."""

from collections.abc import Sequence
from datetime import date, time

from simcluster.report.blocks import Cell, Section, Table, quiet
from simcluster.report.gains import amount
from simcluster.report.text import MISSING, listed, percent
from simcluster.report.view import ResultView
from simcluster.scenario.model.dates import day_by, instant
from simcluster.scenario.model.values import write
from simcluster.stats.drivers import LUCK
from simcluster.store.summary import Drawn, Row, TrainingRow
from simcluster.units import DAY, format_duration

FEWEST_FOR_A_RANGE = 20
_MOST_ENTRIES, _WORTH_NAMING = 12, 0.1
_TO_THE_MINUTE = 2 * DAY
"""For a shorter job, the day alone says too little."""
_BESIDE_GOODPUT = (".work", ".tokens", "_per_gpu_second", ".step_time", ".deadline", "_cost")
"""The endings of keys that move the finish or the bill, though goodput may not move at all."""


def range_of_one_run(row: Row, decimals: int) -> str:
    """`89.1% to 90.4%`: the middle 90% of the replications. Empty if they cannot show one."""
    if not row.spread or row.replications < FEWEST_FOR_A_RANGE or row.spread.p5 == row.spread.p95:
        return ""
    return f"{percent(row.spread.p5, decimals)} to {percent(row.spread.p95, decimals)}"


def finishing(row: TrainingRow) -> str:
    """When a job with work finishes, and whether in time. Empty for one without."""
    times = row.finish_time_s
    if not row.finished or times is None:
        return "" if row.finished is None else "The job does not finish before the horizon."
    if not row.random:
        sentence = f"The job finishes {_when(row, times.p50 or 0, 'on')}"
    else:
        known = [(share, s) for share, s in (("50%", times.p50), ("90%", times.p90)) if s]
        odds = [f"{share} {_when(row, seconds, 'by')}" for share, seconds in known]
        if row.finished < 1:
            odds.append(f"{'' if odds else 'only '}{percent(row.finished, 0)} by the horizon")
        sentence = f"The chance of having finished is {', and '.join(odds)}"
    if row.deadline_met is None:
        return f"{sentence}."
    if not row.random:
        return f"{sentence}, and {'meets' if row.deadline_met else 'misses'} {deadline(row)}."
    met, runs = percent(row.deadline_met, 0) + " of", row.replications
    if runs < 100:  # A percentage would claim more than so few runs can show.
        met = f"{round(row.deadline_met * runs)} of {runs}"
    return f"{sentence}. It meets {deadline(row)} in {met} runs."


def cost(row: TrainingRow) -> str:
    """What a run costs, or without a price the GPU-hours that its work takes."""
    hours = f"{amount(row.paid_gpu_hours)} GPU-hours"
    if row.cost is None and row.finished is None:
        return ""
    verb = f"takes {hours}" if row.cost is None else f"costs {amount(row.cost)} for {hours}"
    if row.finished is not None and row.finished < 1:
        return f"Up to the horizon it {verb}, and finishing would take more."
    varies = row.random and (row.finished is not None or bool(row.uncertain))
    return f"A run {verb}{', on average' * varies}."


def deadline(row: TrainingRow) -> str:
    """`its deadline of 30 d`, or `its deadline of 3 April`."""
    seconds = row.deadline_s or 0
    if not row.begins:
        return f"its deadline of {format_duration(seconds)}" + " from its start" * (row.start_s > 0)
    end = instant(row.begins, seconds)
    hour = "" if end.time() == time() else f" at {end:%H:%M}"
    return f"its deadline of {day_words(row, day_by(end))}{hour}"


def _when(row: TrainingRow, seconds: float, preposition: str) -> str:
    if not row.begins:
        return f"{'within' if preposition == 'by' else 'in'} {format_duration(seconds)}"
    end = instant(row.begins, seconds - row.start_s)
    hour = f" at {end:%H:%M}" if seconds < _TO_THE_MINUTE and end.time() != time() else ""
    return f"{preposition} {day_words(row, day_by(end))}{hour}"


def day_words(row: TrainingRow, day: date) -> str:
    """`3 April`, with its year unless the job begins in it."""
    year = "" if (row.begins or "").startswith(str(day.year)) else f" {day.year}"
    return f"{day.day} {_MONTHS[day.month - 1]}{year}"


_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
"""Not `strftime`'s, which follow the locale, in a sentence that does not."""


def doubt(view: ResultView) -> str:
    """Which input to measure first, or that the inputs were taken as exact."""
    rows = [row for row in view.leading(view.rows) if row.uncertain]
    if not any(row.uncertain for row in view.rows):
        return "The inputs were taken as exact: `uncertain` gives a range to a guess."
    if not any((shares := _mean_drivers(rows)).values()):
        return ""
    luck = shares.pop(LUCK)
    (name, share), *others = sorted(shares.items(), key=lambda each: -each[1])
    variance = f"of the variance of {view.measure}" + (", on average" if len(rows) > 1 else "")
    direct = [each for each in shares if each.endswith(_BESIDE_GOODPUT)]
    but = f" That leaves out what {listed(direct)} can do to the finish or the bill." * bool(direct)
    if share < luck:
        return f"Luck makes {luck:.0%} {variance}, more than any uncertain input does.{but}"
    large = "".join(f"{other} {part:.0%}, " for other, part in others[:2] if part >= _WORTH_NAMING)
    makes = f"it makes {share:.0%} {variance}, {large}and luck {luck:.0%}"
    return f"Measure {name} first: {makes}.{but}"


def _mean_drivers(rows: Sequence[Row]) -> dict[str, float]:
    known = [row.drivers for row in rows if row.drivers]
    names = dict.fromkeys(name for drivers in known for name in drivers)
    return {name: sum(each.get(name, 0.0) for each in known) / len(known) for name in names}


def section(view: ResultView, most: int) -> Section:
    """The range of each uncertain input, and its share of the variance in up to `most` rows."""
    rows, which = view.featured(view.rows, most)
    ranges = {name: drawn for row in reversed(rows) for name, drawn in row.uncertain.items()}
    mean = _mean_drivers(rows)
    names = sorted(ranges, key=lambda name: -mean.get(name, 0.0))[:_MOST_ENTRIES]

    def shares(name: str) -> list[Cell]:
        found = ((row.drivers or {}).get(name) for row in rows)
        return [MISSING if share is None else f"{share:.0%}" for share in found]

    lines: list[list[Cell]] = [[n, quiet(_range_words(ranges[n])), *shares(n)] for n in names]
    if mean:
        joint = [max(1 - sum((row.drivers or {}).values()), 0) * bool(row.drivers) for row in rows]
        lines.append([LUCK, quiet("when the faults fall"), *shares(LUCK)])
        if 0.005 <= max(joint) < 1:
            lines.append(["together", quiet("of several inputs"), *(f"{j:.0%}" for j in joint)])
    headers = ["", "90% range", *(view.names(rows) if len(view.rows) > 1 else ["share"])]
    note = f"share of the variance of {view.measure}" if mean else "too few runs to weigh them"
    table = Table(headers, lines, range(2, len(headers)))
    note += f", in {which}" if which else ""
    return Section("What is not known", [table] if ranges else [], note)


def _range_words(drawn: Drawn) -> str:
    if drawn.kind == "times":
        return f"×{drawn.p5:.3g} to ×{drawn.p95:.3g}"
    if drawn.kind == "duration":
        return f"{format_duration(drawn.p5)} to {format_duration(drawn.p95)}"
    return f"{write(drawn.kind, drawn.p5, 3)} to {write(drawn.kind, drawn.p95, 3)}"
