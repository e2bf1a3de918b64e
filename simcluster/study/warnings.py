"""The warnings and notes of summary.json: where a correct result may still mislead."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from simcluster.analytic.formulas import burst_dispersion
from simcluster.scenario.derived.costs import write_time
from simcluster.scenario.model import Failure, Job, Renewal, Replay, Scenario
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.scenario.parsing.other_stops import OTHER_STOPS
from simcluster.stats.rare_losses import (
    NEGLIGIBLE_ERROR,
    costliest,
    least_error,
    replications_to_show,
    weighs_on,
)
from simcluster.store.summary import Caveat, Row, ServingRow, Traced, TrainingRow
from simcluster.study import assumptions
from simcluster.study.assumptions import Warned
from simcluster.study.lost_progress import lost_progress
from simcluster.study.preparation import PreparedVariant, Study
from simcluster.study.provenance import replays
from simcluster.study.stopping import Outcome
from simcluster.study.traces import MOST_TRACED_VARIANTS
from simcluster.units import format_duration

_FEW_OUTAGES = 30
_FAR = 1.2
"""The ratio beyond which two counts differ enough for a warning."""


def study_warnings(study: Study, outcome: Outcome, results: Sequence[Row]) -> list[Caveat]:
    """Return each warning once, worded for the first row that raises it, with all such rows."""
    first: dict[str, str] = {}
    concerned: dict[str, list[int]] = defaultdict(list)
    baselines = {variant.index: point[0] for point in study.points for variant in point}
    rivals: dict[tuple[int, str], list[Row]] = defaultdict(list)
    for row in results:
        rivals[baselines[row.variant].index, row.job].append(row)
    for number, numbered in groupby(enumerate(results), lambda pair: pair[1].variant):
        variant, rows = study.variants[number], dict(numbered)
        training = [row for row in rows.values() if isinstance(row, TrainingRow)]
        shared = list(_pairing(study, variant, baselines[number]))
        shared += _busy_storage(variant.scenario, training) if training else ()
        for job, (index, row) in enumerate(rows.items()):
            found = [*_sampling(row), *shared, *_logs(variant.scenario)]
            found += _rare_losses(row, rivals[baselines[number].index, row.job])
            if training:
                found += _training(variant.scenario, variant.scenario.jobs[job], training[job])
            for code, message in found:
                whose = f"job {row.job}" if len(rows) > 1 and code != "busy_storage" else ""
                place = ", ".join(filter(None, [variant.label, whose]))
                text = f"For {place}, {message}" if place else message[0].upper() + message[1:]
                first.setdefault(code, text)
                concerned[code].append(index)
    general = (*_cut_short(study, outcome), *assumptions.of_study(study))
    return [
        *(_caveat(code, message, range(len(results))) for code, message in general),
        *(_caveat(code, first[code] + _also(own, results), own) for code, own in concerned.items()),
    ]


def study_notes(study: Study, outcome: Outcome, traced: list[Traced]) -> Iterator[str]:
    """Yield remarks that need no action, such as that the scenario ran only once."""
    if not study.random:
        yield "Nothing in this scenario is random, so it ran once."
    elif outcome.count == 1:
        yield "One replication of a random scenario gives no confidence interval."
    if outcome.reason == "precision":
        yield (
            f"After {outcome.count:,} replications, every 95% confidence interval is within "
            f"±{100 * (study.precision or 0):g} points."
        )
    yield from assumptions.ranges_given_way(study)
    if cuts := [trace.cut_at_s for trace in traced if trace.cut_at_s is not None]:
        which = f"{len(cuts):,} of the {len(traced):,} traces cover{'s' * (len(cuts) == 1)}"
        which = "The trace covers" if len(traced) == 1 else which
        extent = format_duration(min(cuts)) + (" or more" if len(cuts) > 1 else "")
        yield f"{which} only the start of the run, {extent}: a full trace would be too large."
    last = traced[-1].variant if traced else len(study.variants)
    if any(variant.traces and variant.index > last for variant in study.points[0]):
        yield (
            f"Only the first {MOST_TRACED_VARIANTS} policies are traced. "
            "To trace another, run it on its own."
        )
    if last < study.points[-1][0].index:
        yield "Only the first point of the sweep is traced. To trace another, run it on its own."
    for name, replay in replays(variant.scenario for variant in study.variants).items():
        yield from (f"The log of {name}: {note}" for note in replay.log.notes)


def _caveat(code: str, message: str, rows: Iterable[int]) -> Caveat:
    return Caveat(code=code.partition(" ")[0], message=message, rows=list(rows))


def _also(rows: list[int], results: Sequence[Row]) -> str:
    """Return a sentence on the rows that a warning concerns besides its first, or ""."""
    others, total = len(rows) - 1, len(results)
    more = "every other row" if len(rows) == total else f"{others:,} more of {total:,} rows"
    return f" This also concerns {more}." if others else ""


def _cut_short(study: Study, outcome: Outcome) -> Iterator[Warned]:
    """Yield a warning if the study ended without the replications or precision asked for."""
    if outcome.reason == "budget":
        goal = "run.precision was met" if study.precision else "run.replications was reached"
        yield (
            "budget",
            f"run.budget ended the run at {outcome.count:,} replications, before {goal}. "
            "The same command adds more.",
        )
    elif outcome.reason == "sets":
        yield (
            "precision",
            f"run.precision cannot be met. After {outcome.count:,} replications, the error that "
            f"is left comes from drawing only {SAMPLES} samples of the uncertain inputs, and more "
            "replications reuse the same samples.",
        )
    elif outcome.reason == "replications" and study.precision:
        ended = f"The run ended at the {outcome.count:,} replications asked for"
        yield "precision", f"{ended}, before run.precision was met."


def _sampling(row: Row) -> Iterator[Warned]:
    outages = row.outages * row.replications if isinstance(row, ServingRow) else math.inf
    if row.random and outages < _FEW_OUTAGES:
        yield (
            "few_outages",
            f"only {outages:.0f} outages came up in all, so the confidence interval of "
            "availability is too narrow. Add replications, or lengthen run.horizon.",
        )
    elif row.random and row.headline.standard_error == 0:
        yield (
            "no_spread",
            f"all {row.replications:,} replications came out the same, so the confidence "
            "interval has no width. Rare events may not have occurred: more replications "
            "would show them.",
        )


def _rare_losses(row: Row, rivals: list[Row]) -> Iterator[Warned]:
    """Yield a warning if unseen rare losses set a row's interval, or leave a comparison open."""
    if not row.rare_losses:
        return
    count = row.replications
    own = least_error(count, row.rare_losses)
    best = max(rivals, key=lambda rival: rival.headline.mean)
    gaps = [(rivals[0], row.difference), (best, row.behind_best)]
    gaps += [(rival, rival.difference) for rival in rivals if row is rivals[0]]
    gaps += [(rival, rival.behind_best) for rival in rivals if row is best]
    leaves_open = any(
        weighs_on(least_error(count, row.rare_losses, rival.rare_losses), gap.standard_error)
        for rival, gap in gaps
        if gap and not gap.excludes_zero and own > least_error(count, rival.rare_losses)
    )
    if leaves_open or NEGLIGIBLE_ERROR < own == row.headline.standard_error:
        loss = costliest(row.rare_losses)
        yield (
            f"rare_losses {loss.cause} {loss.share == 1}",
            f"about one run in {float(f'{1 / loss.chance:.2g}'):,.0f} loses up to "
            f"{100 * loss.share:.3g}% of its time, when {loss.cause}. {count:,} replications are "
            "too few to show that, so the confidence intervals are widened for it. It would take "
            f"{replications_to_show(loss):,}.",
        )


def _pairing(study: Study, variant: PreparedVariant, baseline: PreparedVariant) -> Iterator[Warned]:
    if variant.random and variant.scenario.run.seed != baseline.scenario.run.seed:
        yield (
            "unpaired",
            "run.seed differs from the baseline's, so the two get different faults, and their "
            "difference is far noisier than it need be. Set the seed once, under `run`.",
        )
    elif study.limit(variant) != study.limit(baseline):
        yield (
            "unpaired",
            "run.replications differs from the baseline's, so the paired difference uses only the "
            "replications that both have, and may not equal the gap between the two goodputs.",
        )


def _logs(scenario: Scenario) -> Iterator[Warned]:
    for source in scenario.sources:
        for warning in source.arrivals.log.warnings if isinstance(source.arrivals, Replay) else ():
            yield f"log {source.name} {warning}", f"in the log of {source.name}, {warning}."


def _training(scenario: Scenario, job: Job, row: TrainingRow) -> Iterator[Warned]:
    yield from assumptions.of_job(scenario, job, row)
    yield from _slow_writes(job, row, write_time(job, scenario.storage))
    yield from lost_progress(scenario, job, row)
    for failure in scenario.failures:
        yield from _fault_rate(scenario, job, failure, row)
    yield from _absorbed_faults(scenario, row)
    if (closed := row.closed_form).agrees is False:
        yield (
            "disagrees",
            f"the simulated goodput, {row.goodput.mean:.4%}, is further from the exact "
            f"formula's {closed.exact:.4%} than chance explains. Please report this scenario.",
        )


def _absorbed_faults(scenario: Scenario, row: TrainingRow) -> Iterator[Warned]:
    """Yield a warning if it matters whether a rate from the user counts faults or interruptions."""
    given = (failure.arrivals for failure in scenario.failures if failure.name != OTHER_STOPS)
    has_rate = any(isinstance(each, Renewal) and each.observed is None for each in given)
    faults, interruptions = row.counts["faults"], row.counts["interruptions"]
    absorbed = faults - interruptions
    # Faults in a wait or a planned stop say nothing of how the rate was measured.
    deaf = row.ledger_s["detection"] + row.ledger_s["reschedule"]
    waits = sum(row.ledger_s[bucket] for bucket in ("waiting_for_nodes", "manual", "planned"))
    waits += row.sources[OTHER_STOPS].loss_s if OTHER_STOPS in row.sources else 0
    if has_rate and waits <= deaf and absorbed > (_FAR - 1) * interruptions and absorbed >= 3:
        yield (
            "absorbed_faults",
            f"{faults:,.0f} faults made only {interruptions:,.0f} interruptions: the "
            "rest came together, or while the job was already down. `mtbf` is taken as the time "
            "between faults. If yours comes from a count of interruptions, give that count as "
            "`observed` instead. One that `measure` wrote is right as it is.",
        )


def _slow_writes(job: Job, row: TrainingRow, write: float) -> Iterator[Warned]:
    interval, background = row.interval_s, job.checkpoint.mode == "async"
    if interval is not None and write > interval * (1 + 1e-9):
        effect = "the job spends longer saving than training"
        if background:
            skips = job.checkpoint.overlap == "skip"
            effect = "checkpoints are skipped" if skips else "the job waits for every write"
        yield (
            "slow_write",
            f"a checkpoint takes {format_duration(write)} to write, longer than its interval of "
            f"{format_duration(interval)}, so {effect}. Lengthen it, or add bandwidth.",
        )
    elif (skipped := row.counts["skipped_checkpoints"]) > 0.05 * row.counts["checkpoints"]:
        yield (
            "slow_write",
            f"{skipped:,.0f} checkpoints were skipped because the one before "
            "was still being written. Lengthen the interval, or add bandwidth.",
        )


def _fault_rate(
    scenario: Scenario, job: Job, failure: Failure, row: TrainingRow
) -> Iterator[Warned]:
    source, arrivals = row.sources[failure.name], failure.arrivals
    seen, expected = source.faults, source.expected_faults
    heeded = failure.notice is not None and job.swaps_on_notice
    if not isinstance(arrivals, Renewal) or not expected or heeded:
        return
    if arrivals.observed and arrivals.observed.dead_time is None:
        return  # the mtbf was worked out from a count, at the fleet's age
    if arrivals.lemons and scenario.cluster.reentry.catches and seen < expected:
        return  # catching lemon nodes is meant to lower the rate
    if job.allocation and row.ledger_s["manual"] and seen < expected:
        return  # no fault strikes once the allocation has ended in a wait for a person
    dispersion = burst_dispersion(arrivals.burst.followers) if arrivals.burst else 1
    noise = math.sqrt(max(seen, expected) * dispersion / row.replications)
    if abs(seen - expected) > 5 * noise and not 1 / _FAR <= seen / expected <= _FAR:
        why = ""
        if arrivals.shape != 1 and arrivals.age < math.inf:
            why = " Parts of this Weibull shape and age do not yet fail at their long-run MTBF."
        yield (
            f"fault_rate {failure.name}",
            f"the source {failure.name} made {seen:,.4g} faults a run, where the rate that you "
            f"gave would make {expected:,.4g}.{why}",
        )


def _busy_storage(scenario: Scenario, rows: list[TrainingRow]) -> Iterator[Warned]:
    jobs = list(zip(scenario.jobs, rows, strict=True))
    span = max(job.start + row.wall_s for job, row in jobs) - min(job.start for job, _ in jobs)
    # A fixed write_time uses no shared bandwidth, so those of several jobs do not add up.
    shared = [row for job, row in jobs if job.checkpoint.size or not job.checkpoint.write_time]
    busy = max(
        sum((row.storage.busy or 0) * row.wall_s for row in shared) / span,
        sum((row.storage.read_busy or 0) * row.wall_s for row in rows) / span,
        *(row.storage.busy or 0 for row in rows),
    )
    if busy > 0.5:
        yield (
            "busy_storage",
            f"the storage is busy {busy:.0%} of the time. Data loading and other users, which "
            "the scenario leaves out, would slow its checkpoints.",
        )
