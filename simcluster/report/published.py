"""A plan beside the published runs: its odds with their other stops, and a table of those runs."""

from collections.abc import Iterator

from simcluster.record import Record
from simcluster.report.blocks import Cell, Section, Table, Text, quiet
from simcluster.report.odds import FEWEST_FOR_A_RANGE, chance
from simcluster.report.text import MISSING, joined, percent, quoted
from simcluster.report.view import ResultView
from simcluster.scenario.derived.published_runs import (
    CLASSES,
    RESTARTED,
    RUNS,
    PublishedRun,
    of_known_size,
)
from simcluster.scenario.parsing.other_stops import OTHER_STOPS
from simcluster.store.summary import TrainingRow


class OtherStopsFinding(Record):
    """What summary.json holds under `other_stops`, for the variant that the answer is about."""

    variant: int
    given: str | None
    """The scenario's own `other_stops`, or None if it does not say."""
    deadline_met: dict[str, float]
    """If it does not say, the chance that every job meets its deadline under each class."""
    finish_p90_s: dict[str, float | None]
    """Likewise, when 9 runs in 10 have finished. None if that is too far past the deadline."""


def finding(view: ResultView) -> OtherStopsFinding | None:
    """Return what summary.json holds under `other_stops`, or None if it has nothing there."""
    found = view.result.data.get(OTHER_STOPS)
    return OtherStopsFinding.model_validate(found) if found else None


def odds_by_class(view: ResultView) -> str:
    """Return a clause with the chance of being on time under each class, or "" if none is known."""
    if not (found := finding(view)) or not found.deadline_met:
        return ""
    automatic, manual = (chance(found.deadline_met[restarts]) for restarts in CLASSES)
    return (
        f"with the other stops that published runs had, the chance{_whose(view, found)} is "
        f"{automatic} if it restarts automatically and {manual} if people restart it "
        f"(set {OTHER_STOPS})"
    )


def _whose(view: ResultView, found: OtherStopsFinding) -> str:
    """Return ` for “daly” at gpus 2,048` in a sweep, where nothing else names the variant."""
    row = view.variants[found.variant][0]
    policy = f" for {quoted(str(row.policy))}" * view.compares
    return f"{policy} at {view.point(row)}" if view.axes else ""


def beyond_the_file(view: ResultView) -> str:
    """Say what the odds of a deadline leave out, or how few runs the other stops come from."""
    given = found.given if (found := finding(view)) else None
    if found and given in CLASSES:
        varies = any(OTHER_STOPS in axis.keys for axis in view.axes)
        return (
            f"The forecast{_whose(view, found) * varies} allows for hangs, loss spikes and other "
            f"stops, as in {len(of_known_size(given))} published runs that {RESTARTED[given]}."
        )
    if not leaves_out_stops(view):
        return ""
    by_class = f": {clause}" if (clause := odds_by_class(view)) else ""
    return f"The odds of being on time count only the stops that the file lists{by_class}."


def leaves_out_stops(view: ResultView) -> bool:
    """Return whether some job has a deadline, and the scenario says nothing of other stops."""
    plain = (row for row in view.training if OTHER_STOPS not in row.sources)
    return not ((found := finding(view)) and found.given) and any(r.deadline_s for r in plain)


def section(view: ResultView) -> Section:
    """Return the published runs by goodput, with the ends of the plan's range among them."""
    if not (found := finding(view)) or found.given == "none":
        return Section("")
    classes = [found.given] if found.given else CLASSES
    runs = [run for run in RUNS if run.restarts in classes and run.goodput]
    jobs = [row for row in view.training if row.variant == found.variant]
    row = max(jobs, key=lambda job: job.gpus or 0)
    lines = [*((run.goodput or 0.0, _cells(run)) for run in runs), *_ends(view, row)]
    ordered = [cells for _, cells in sorted(lines, key=lambda line: -line[0])]
    table = Table(["run", "restarts", "GPUs", "goodput", "source"], ordered, (2, 3))
    sizes = [run.gpus for run in runs if run.gpus]
    use = "the plan’s other stops come from" if found.given else "other_stops would draw on"
    caveat = (
        f"These are only {len(runs)} runs, and {use} the {len(sizes)} of known size, of which none "
        f"is above {max(sizes):,} GPUs. Sources define goodput in their own ways, and teams choose "
        "what to publish. Who restarted each job is model-labelled."
    )
    return Section("Beside published runs", [caveat, table])


def _cells(run: PublishedRun) -> list[Cell]:
    figure = "over " * run.at_least + f"{100 * (run.goodput or 0):.3g}%"
    source = run.source + " (second-hand)" * run.second_hand
    return [run.name, run.restarts, _size(run.gpus), figure, quiet(source)]


def _ends(view: ResultView, row: TrainingRow) -> Iterator[tuple[float, list[Cell]]]:
    """Yield the table's lines for the plan: the ends of its 90% range, or else its goodput."""
    spread, ends = row.goodput_spread, {"": row.goodput.mean}
    if row.replications >= FEWEST_FOR_A_RANGE and spread.p5 < spread.p95:
        ends = {": 1 run in 20 is above": spread.p95, ": 1 run in 20 is below": spread.p5}
    name = joined(", ", "This plan", view.name(row))
    for meaning, goodput in ends.items():
        texts = (name + meaning, "", _size(row.gpus), percent(goodput, 1), "simulated")
        yield goodput, [Text(text, "strong") for text in texts]


def _size(gpus: int | None) -> str:
    return f"{gpus:,}" if gpus else MISSING
