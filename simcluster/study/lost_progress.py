"""Warnings that name why a job restarts from zero, or does not finish its work."""

from collections.abc import Iterator

from simcluster.scenario.derived.rates import chance_above
from simcluster.scenario.model import Job, Scenario, limits
from simcluster.store.summary import TrainingRow
from simcluster.study.assumptions import Warned
from simcluster.units import format_duration

_OFTEN, _SELDOM = 0.05, 0.005
"""Restarts from zero in a run: enough for a warning, and few enough for its advice."""


def lost_progress(scenario: Scenario, job: Job, row: TrainingRow) -> Iterator[Warned]:
    """Yield a warning if the job did not finish, or else if it keeps too few checkpoints."""
    retention = _too_few_kept(scenario, job, row)
    if row.finished is not None and row.finished < 1:
        unfinished = round((1 - row.finished) * row.replications)
        share = f" in {unfinished:,} of {row.replications:,} replications" if row.random else ""
        cause, why = ("keep", f"It {retention}") if retention else _why_unfinished(job, row)
        yield f"unfinished {cause}", f"the job did not finish{share}. {why}"
    elif retention:
        yield "restarts_from_zero", f"the job {retention}"


def _why_unfinished(job: Job, row: TrainingRow) -> tuple[str, str]:
    """Return a word for the main cause, and a sentence with what to change."""
    shares = {bucket: time / row.wall_s for bucket, time in row.ledger_s.items()}
    limit = job.allocation.limit if job.allocation and not job.allocation.save else None
    if (waiting := shares["waiting_for_nodes"]) > 0.5:
        return "spares", f"It waits for nodes {waiting:.0%} of the time, so it needs more spares."
    if limit and (row.interval_s is None or row.interval_s >= limit):
        return "limit", "Each allocation ends before its first save: shorten checkpoint.interval."
    if row.counts["ended_tainted"] >= (1 - (row.finished or 0)) / 2:
        return "tainted", (
            "Silent corruption had yet to be detected when the run ended. "
            "A longer run.horizon would let the job redo that work."
        )
    if (lost := shares["lost_work"]) > 0.5:
        change = "shorten checkpoint.interval"
        if row.counts["failed_checkpoints"] > row.counts["checkpoints"]:
            change = "most of its saves fail, as checkpoint.fails says"
        return "rollbacks", f"It spends {lost:.0%} of its time on work that is lost: {change}."
    if shares["productive"] < 0.1:
        bucket = max(shares, key=shares.__getitem__)
        return bucket, f"It spends {shares[bucket]:.0%} of its time in `{bucket}`."
    return "horizon", "A longer run.horizon would let it."


def _too_few_kept(scenario: Scenario, job: Job, row: TrainingRow) -> str:
    """Return a sentence about the job, less its subject, if `checkpoint.keep` loses its work."""
    interval, keep = row.interval_s, job.checkpoint.keep
    if interval is None or (restarts := row.counts["restarts_from_zero"]) < _OFTEN:
        return ""

    def expected(kept: int) -> tuple[float, float]:
        """Return the restarts a run from silent corruption, and from unreadable checkpoints."""
        span = max(kept - 1, 0.5) * interval
        latent = ((row.sources[f.name].faults, f.latent) for f in scenario.failures if f.latent)
        silent = sum(faults * chance_above(delay, span) for faults, delay in latent)
        return silent, row.counts["recoveries"] * job.checkpoint.corrupt**kept

    silent, corrupt = expected(keep)
    if silent + corrupt < _OFTEN:
        return ""
    cause = f"all of the {keep:,} checkpoints that it keeps are corrupt"
    if silent > corrupt:
        cause = (
            "silent corruption is detected after the last clean checkpoint has been deleted: it "
            f"keeps {keep:,}, which cover {format_duration(keep * interval)} of work"
        )
    enough = next((n for n in range(keep + 1, limits.KEEP + 1) if sum(expected(n)) < _SELDOM), None)
    advice = f"Raise checkpoint.keep to {enough:,}." if enough else "No checkpoint.keep is enough."
    return f"restarts from zero {float(f'{restarts:.2g}'):,g} times a run, when {cause}. {advice}"
