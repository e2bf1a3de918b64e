"""Turn the journal of a finished study into replications.parquet and the rows of summary.json."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simcluster.ledger import PHASE_END
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.scenario.parsing.drawing import by_sample, drawn_scenarios
from simcluster.serving.availability import summarize_serving
from simcluster.stats.drivers import variance_shares
from simcluster.stats.estimates import Estimate, Moments, certain, samples_of
from simcluster.stats.outcomes import tasks_of
from simcluster.stats.tally import Tally
from simcluster.store import schemas
from simcluster.store.journal import Chunk, Journal, blocks
from simcluster.store.parquet import TableWriter
from simcluster.store.schemas import BILL_COLUMNS, ColumnTypes
from simcluster.store.summary import Drawn, Row, ServingRow, TableRecord, TrainingRow
from simcluster.study.bills import bills, phase_tokens
from simcluster.study.labels import Labels, draws_of
from simcluster.study.metrics import training_metrics
from simcluster.study.preparation import PreparedVariant, Study


def summarize(
    study: Study, journal: Journal, count: int, sink: Path | pa.NativeFile
) -> tuple[list[Any], TableRecord]:
    """Write the first `count` replications of every variant to `sink`.

    Returns the rows of `results`, and the size and checksums of the table.
    """
    labels, measures = Labels(study), _measures(study)
    schema = labels.schema(measures | dict.fromkeys(labels.drawn, pa.float64()))
    results: list[Row] = []
    with TableWriter(sink, schema) as writer:
        for point in study.points:
            rows = []
            for variant in point:
                replications = range(study.replications(variant, count))
                tallies = _tallies(variant, len(replications))
                for block in blocks(replications, len(tallies)):
                    chunk = journal.read(variant.journal_key, block)
                    if not study.serving:
                        billed = bills(variant.scenario, chunk)
                        billed |= phase_tokens(variant.scenario, chunk)
                        chunk = replace(chunk, columns={**chunk.columns, **billed})
                    writer.write(_columns(variant, chunk, labels, measures))
                    for job, tally in enumerate(tallies):
                        tally.add({k: v[:, job] for k, v in chunk.columns.items()}, len(block))
                jobs = enumerate(variant.jobs)
                rows.append({name: _row(variant, n, tallies[n]) for n, name in jobs})
            results += _with_differences(journal, point, rows)
    return results, writer.record


def _tallies(variant: PreparedVariant, count: int) -> list[Tally]:
    """Return an empty tally for each job of a variant that has `count` replications."""
    useful, jobs = variant.ratio[0], len(variant.jobs)
    if not variant.scenario.uncertain:
        return [Tally(useful, jobs) for _ in variant.jobs]
    tasks = by_sample(variant.scenario, min(count, SAMPLES), lambda case: chain(*tasks_of(case)))
    return [Tally(useful, jobs, own) for own in np.split(tasks, jobs)]


def stored_moments(
    journal: Journal, replications: range, variant: PreparedVariant, base: PreparedVariant | None
) -> dict[str, Moments]:
    """Return each job's moments of goodput, or of its paired difference from `base`."""
    found: dict[str, Moments] = defaultdict(Moments)

    def times(of: PreparedVariant, block: range) -> dict[str, Any]:
        chunk = journal.read(of.journal_key, block, of.ratio)
        return {job: [chunk[name][:, n] for name in of.ratio] for n, job in enumerate(of.jobs)}

    for block in blocks(replications, len(variant.jobs)):
        own = times(variant, block)
        theirs = own if base is None else times(base, block)
        samples = samples_of(
            block, variant.scenario.uncertain or (base and base.scenario.uncertain)
        )
        for job in own.keys() & theirs.keys():
            if base is None:
                found[job] += Moments.of(*own[job], samples=samples)
            else:
                found[job] += Moments.paired(own[job], theirs[job], samples)
    return found


def _measures(study: Study) -> ColumnTypes:
    if study.serving:
        return schemas.SERVING_MEASURES
    sources = {source.name for variant in study.variants for source in variant.scenario.failures}
    jobs = [job for variant in study.variants for job in variant.scenario.jobs]
    tiers = dict.fromkeys(name for job in jobs for name in job.checkpoint.tier_names)
    priced = any(each.scenario.cluster.gpu_hour_cost is not None for each in study.variants)
    uncertain = any(each.scenario.uncertain for each in study.variants)
    has_work = any(job.work for job in jobs)
    applies = (True, priced, any(job.deadline for job in jobs), uncertain and has_work)
    ends = (schemas.phase_column(phase.name) for job in jobs for phase in job.phases)
    optional = dict.fromkeys([*ends, *compress(BILL_COLUMNS, applies)], pa.float64())
    return schemas.training_measures(sorted(sources), tiers) | optional


def _columns(
    variant: PreparedVariant, chunk: Chunk, labels: Labels, measures: ColumnTypes
) -> dict[str, Any]:
    replications = np.arange(chunk.replications.start, chunk.replications.stop)
    jobs = np.tile(np.arange(chunk.jobs), len(replications))
    numbers = np.repeat(replications, chunk.jobs)
    columns = labels.columns(variant, numbers, jobs) | labels.draws(variant, numbers)
    zeros = np.zeros(len(jobs))
    for name in measures:
        absent = zeros + np.nan if name.startswith(PHASE_END) else zeros
        columns[name] = chunk.columns.get(name, absent).ravel()
    return columns


def _row(variant: PreparedVariant, job: int, tally: Tally) -> Row:
    scenario, name = variant.scenario, variant.jobs[job]
    losses = variant.unseen_losses(name, tally.count)
    headline = tally.moments.share(variant.random, variant.least_error(name, tally.count))
    common: dict[str, Any] = {
        "job": name,
        "policy": variant.policy,
        "point": variant.point,
        "values": {key: "unlimited" if v == np.inf else v for key, v in variant.values.items()},
        "variant": variant.index,
        "engine": variant.engine,
        "replications": tally.count,
        "random": variant.random,
        "key": variant.key,
        "interval_method": "rare_losses" if losses else "student",
        "rare_losses": losses,
        **_uncertainty(scenario, tally),
    }
    if scenario.serving:
        found = _serving_metrics(scenario, tally)
        return ServingRow(
            **common, **found, availability=headline, availability_spread=tally.spread()
        )
    return TrainingRow(**common, **training_metrics(scenario, job, tally, headline))


def _uncertainty(scenario: Scenario, tally: Tally) -> dict[str, Any]:
    if not scenario.uncertain:
        return {}
    ranges = {
        entry.name: Drawn(
            kind="times" if entry.times else entry.accepts.kind,
            p5=entry.at(0.05),
            p50=entry.range.median,
            p95=entry.at(0.95),
        )
        for entry in scenario.uncertain.entries
    }
    draws = draws_of(scenario)
    figures = [name for name in tally.figures if name != "cost" or scenario.cluster.sized]
    shares = {name: variance_shares(draws, tally.by_sample(name)) for name in figures}
    return {"uncertain": ranges, "drivers": shares.pop("goodput")} | {
        f"{name}_drivers": found for name, found in shares.items()
    }


def _serving_metrics(scenario: Scenario, tally: Tally) -> dict[str, Any]:
    names = list(schemas.SERVING_MEASURES)
    found = summarize_serving(scenario, {name: tally.mean(name) for name in names})
    if not scenario.uncertain:
        return found
    # These rest on the scenario's values, or are not linear in the means.
    means, shares = np.array(list(map(tally.means, names))).T, tally.shares()
    samples = [
        summarize_serving(drawn_scenarios(scenario)[sample], dict(zip(names, own, strict=True)))
        for sample, own in enumerate(means)
    ]
    for name in ("independent_availability", "request_delay_s_per_year"):
        found[name] = np.average([each[name] for each in samples], weights=shares)
    for standby in found["failover_s"]:
        times = [each["failover_s"][standby] for each in samples]
        found["failover_s"][standby] = np.average(times, weights=shares)
    return found


def _with_differences(
    journal: Journal, point: list[PreparedVariant], rows: list[dict[str, Row]]
) -> Iterator[Row]:
    """Yield one sweep point's rows, with paired differences from the baseline and from the best."""

    @cache
    def differences(own: int, other: int) -> dict[str, Estimate]:
        variant, base = point[own], point[other]
        if variant is base:
            return dict.fromkeys(variant.jobs, certain(0.0))
        count = min(row.replications for n in (own, other) for row in rows[n].values())
        random = variant.random or base.random
        return {
            job: moments.difference(random, variant.least_error(job, count, base))
            for job, moments in stored_moments(journal, range(count), variant, base).items()
        }

    for own, by_job in enumerate(rows):
        for job, row in by_job.items():
            if row.policy is None:
                yield row
                continue
            rivals = [index for index, theirs in enumerate(rows) if job in theirs]
            best = max(rivals, key=lambda index: rows[index][job].headline.mean)
            gaps = {
                "difference": differences(own, 0).get(job),
                "behind_best": differences(own, best)[job],
            }
            yield row.model_copy(update=gaps)
